"""The encoded table that all methods take as input."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints, Mask
from entrospace.errors import InputError
from entrospace.tables import frames
from entrospace.tables.column_types import MAX_EXACT_INTEGER, Origin, encode_new_values
from entrospace.tables.display import Displayable
from entrospace.tables.parsing import format_duration


@dataclass(frozen=True)
class Table(Displayable):
    """The usable columns of a user's data.

    `values` is rows by variables, in either memory order, and must not be written to. NaN is
    missing. A categorical column holds codes from 0, which index its `levels`. A column in
    `origins` holds offsets from its origin: days for dates, seconds for durations, and units
    for integers too large for a float.

    `columns` lists the usable and the skipped columns in their original order, and
    `given` those that were excluded too. `index` is the data's index, or the rows' positions.
    `keys` and `constants` list the columns that were skipped as identifiers, and as constant.

    A column in `ordinal` holds the ranks of those levels, and is not categorical. `roles` names the
    "subject", "time" and "count" columns, or a "group" of subjects that stays a variable.
    `subjects` and `times` have one entry for each row.
    `design` is the `SampleDesign`, once `sampling.design.attach_design` has fixed it.
    """

    names: tuple[Hashable, ...]
    values: Floats
    levels: dict[Hashable, tuple[str, ...]] = field(default_factory=dict)
    skipped: dict[Hashable, str] = field(default_factory=dict)
    columns: tuple[Hashable, ...] = ()
    origins: dict[Hashable, Origin] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    index: pd.Index[Any] = field(default_factory=lambda: pd.RangeIndex(0))
    given: tuple[Hashable, ...] = ()
    keys: list[Hashable] = field(default_factory=list)
    constants: list[Hashable] = field(default_factory=list)
    ordinal: dict[Hashable, tuple[str, ...]] = field(default_factory=dict)
    roles: dict[str, Hashable] = field(default_factory=dict)
    subjects: Ints | None = None
    times: Floats | None = None
    design: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if len(self.index) != len(self.values):
            object.__setattr__(self, "index", pd.RangeIndex(len(self.values)))

    @property
    def categorical(self) -> Mask:
        """Mask of the categorical variables."""
        if not self.levels:
            return np.zeros(len(self.names), dtype=bool)
        return np.array([name in self.levels for name in self.names], dtype=bool)

    def select(self, names: Sequence[Hashable]) -> Table:
        """Select the variables `names`, in that order."""
        indices = {name: j for j, name in enumerate(self.names)}
        values = self.values[:, [indices[name] for name in names]]
        levels = {name: self.levels[name] for name in names if name in self.levels}
        origins = {name: self.origins[name] for name in names if name in self.origins}
        table = replace(self, names=tuple(names), values=values, levels=levels, origins=origins)
        return replace(table, skipped={}, columns=table.names, keys=[], constants=[], design=None)

    def take(self, rows: Ints | list[int]) -> Table:
        """Select `rows` by position."""
        subjects = None if self.subjects is None else self.subjects[rows]
        times = None if self.times is None else self.times[rows]
        table = replace(self, values=self.values[rows], index=self.index[rows], times=times)
        return replace(table, subjects=subjects, design=self.design and self.design.take(rows))

    def concat_columns(self, other: Table) -> Table:
        """Append the variables of `other`, numbering the repeated names."""
        names = frames.make_unique_names(self.names + other.names)
        new = dict(zip(other.names, names[len(self.names) :], strict=True))
        levels = self.levels | {new[name]: item for name, item in other.levels.items()}
        origins = self.origins | {new[name]: item for name, item in other.origins.items()}
        return replace(
            Table(names, np.hstack([self.values, other.values]), levels, origins=origins),
            roles=other.roles | self.roles,
            subjects=other.subjects if self.subjects is None else self.subjects,
            times=other.times if self.times is None else self.times,
        )

    def encode_rows(self, new: Any) -> Table:
        """Encode the rows `new` with this table's variables, levels and origins.

        A DataFrame's columns are matched by name and an array's by position. Unseen levels are NaN.

        >>> from entrospace import as_table
        >>> table = as_table(pd.DataFrame({"x": [0.5, 2.0], "kind": ["a", "b"]}))
        >>> table.encode_rows(pd.DataFrame({"kind": ["b", "c"], "x": [7, 8]})).values.tolist()
        [[7.0, 1.0], [8.0, nan]]
        """
        if isinstance(new, Table):
            if new.names == self.names and new.levels == self.levels:
                return new
            raise InputError("the new rows must be a DataFrame or an array, got another Table")
        data, names = frames.resolve_column_names(new)
        given = self.given or self.names
        if not isinstance(data, pd.DataFrame) or (
            given == frames.make_positional_names(len(given)) and not set(names) & set(given)
        ):
            if len(names) not in (len(given), len(self.names)):
                raise InputError(f"the new rows have {len(names)} columns, not {len(given)}")
            names = given if len(names) == len(given) else self.names
        indices = {name: j for j, name in enumerate(names)}
        if absent := [name for name in self.names if name not in indices]:
            raise InputError(f"the new rows lack the columns {', '.join(map(repr, absent[:8]))}")
        frame = pd.DataFrame(data, copy=False).iloc[:, [indices[name] for name in self.names]]
        levels = self.levels | self.ordinal
        values = None if levels or self.origins else frames.extract_float_array(frame)
        if values is None:
            values = np.empty(frame.shape, order="F")
            for j, (name, (_, series)) in enumerate(zip(self.names, frame.items(), strict=True)):
                try:
                    values[:, j] = encode_new_values(
                        series, levels.get(name), self.origins.get(name)
                    )
                except TypeError as error:
                    raise InputError(f"column {name!r} of the new rows: {error}") from None
        table = replace(self, values=values, index=frame.index, notes=())
        return replace(table, roles={}, subjects=None, times=None, design=None)

    def to_frame(self) -> pd.DataFrame:
        """Decode the levels and dates, and number the rows from 0."""
        frame = pd.DataFrame(self.values)
        for j, name in enumerate(self.names):
            if name in self.levels or name in self.origins or name in self.ordinal:
                frame[j] = frame[j].map(partial(self.format_value, name), na_action="ignore")
        return frame.set_axis(pd.Index(self.names, tupleize_cols=False), axis=1)

    def describe_usable_columns(self) -> str:
        """Explain that fewer than two columns are usable, with the first skip reasons."""
        usable = f"only {self.names[0]!r}" if self.names else "none"
        reasons = [f"{name!r} ({reason})" for name, reason in list(self.skipped.items())[:8]]
        return f"the table has {usable}" + (f"; skipped: {', '.join(reasons)}" if reasons else "")

    def format_value(self, name: Hashable, value: float, digits: int = 4) -> str:
        """Format an encoded `value` of variable `name` as a level, a date or a number."""
        origin = self.origins.get(name)
        if not np.isfinite(value):
            return str(value)
        if name in self.levels:
            return self.levels[name][round(value)]
        if levels := self.ordinal.get(name):
            return levels[min(max(round(value), 0), len(levels) - 1)]
        if isinstance(origin, pd.Timestamp):
            offset = np.timedelta64(round(value * 86_400), "s")
            timestamp = origin.to_datetime64().astype("M8[s]") + offset
            return str(timestamp).replace("T", " ").removesuffix(" 00:00:00")
        if isinstance(origin, pd.Timedelta):
            return format_duration(value)
        if origin is not None:
            return str(origin + round(value))
        integer_digits = len(f"{abs(value):.0f}") if abs(value) < 1e15 else 0
        return f"{value:.{max(digits, integer_digits)}g}"

    def format_range(self, name: Hashable, low: float, high: float) -> tuple[str, str]:
        """Format `low` and `high` with enough digits to differ, up to the data's precision."""
        if name not in self.origins:
            sample = self.values[:: 1 + len(self.values) // 1000, self.names.index(name)]
            sample = sample[np.abs(sample) < MAX_EXACT_INTEGER]
            if exact := [n for n in range(8) if (np.round(sample, n) == sample).all()]:
                low, high = round(float(low), exact[0]) + 0, round(float(high), exact[0]) + 0
        span, size = float(high) - float(low), max(abs(low), abs(high))
        digits = int(np.clip(np.log10(size / span) + 3, 4, 17)) if 0 < span < np.inf else 4
        first, last = (self.format_value(name, end, digits) for end in (low, high))
        if span > 30 and isinstance(self.origins.get(name), pd.Timestamp):
            return first.split()[0], last.split()[0]
        return first, last
