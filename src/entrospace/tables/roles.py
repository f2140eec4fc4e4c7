"""Columns that describe the sample and measure nothing: subjects, times and counts."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError
from entrospace.tables.column_types import convert_column
from entrospace.tables.limits import MAX_CELLS, MAX_ROWS
from entrospace.tables.subjects import Evidence, find_grouping_columns, matches_name
from entrospace.tables.table import Table

_FREQUENCY = r"n|freq(uency)?|(n|no|num(ber)?) (of )?(obs|people|respondents)"
_COUNT = r"counts?|num(ber)?|(n|no|num(ber)?) (of )?cases"  # these also name responses
MAX_FACTORS, MAX_NUMERIC_LEVELS = 32, 12  # in a table of counts, and of a factor coded as numbers


def assign_roles(
    table: Table, data: Any, roles: Mapping[str, Hashable], reserved: set[Hashable]
) -> Table:
    """Read the columns of `data` that `roles` names, and look for subjects outside `reserved`."""

    def get_column(name: Hashable) -> pd.Series[Any]:
        if name in index_levels:
            return pd.Series(data.index.get_level_values(name))
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, copy=False)
        return frame.iloc[:, table.given.index(name)]

    index_names = data.index.names if isinstance(data, pd.DataFrame) else []
    index_levels = [name for name in index_names if isinstance(name, str)]
    index_levels = [name for name in index_levels if [*index_names, *table.given].count(name) == 1]

    if len(set(roles.values())) < len(roles):
        raise InputError(f"expected a different column for each role, got {dict(roles)}")
    reasons: dict[Hashable, str] = {}
    if "subject" not in roles and isinstance(data, pd.DataFrame):
        names = [
            name for name in table.given if name not in reserved and name not in roles.values()
        ]
        groups = find_grouping_columns(table, names + index_levels, get_column)
        if identifiers := [name for name in groups if groups[name] > Evidence.GROUP]:
            roles = {**roles, "subject": identifiers[0]}
            reasons = dict.fromkeys(identifiers, "an identifier, whose values repeat")
        elif groups and "count" not in roles:
            roles = {**roles, "group": (name := next(iter(groups)))}
            table = replace(table, subjects=encode_subjects(get_column(name), len(data)))
    if "time" not in roles and index_names:
        dates = (data.index.get_level_values(k) for k in range(len(index_names)))
        for level in dates:
            if isinstance(level, pd.DatetimeIndex) and level.nunique() > 1 and not level.hasnans:
                table = replace(table, times=encode_times(level, len(level)))
    if not roles:
        return table
    table, row_count = replace(table, roles=dict(roles)), len(table.values)
    if "subject" in roles:
        subjects = encode_subjects(get_column(roles["subject"]), row_count, "subject_column")
        table = replace(table, subjects=subjects)
        reasons[roles["subject"]] = f"an identifier of {subjects.max() + 1:,} subjects"
    keys = [name for name in reasons if name in table.columns and name not in table.keys]
    if "time" in roles:
        column = get_column(roles["time"])
        if levels := table.ordinal.get(roles["time"]):
            column = column.astype(str).astype(pd.CategoricalDtype(list(levels), ordered=True))
        times = encode_times(column, row_count, "time_column")
        table = replace(table, times=times)
        reasons[roles["time"]] = "the time of each row"
    table = _skip_columns(replace(table, keys=[*table.keys, *keys]), reasons)
    if "count" in roles:
        counts = pd.to_numeric(get_column(roles["count"]), errors="coerce")
        return _repeat_rows(table, roles["count"], counts.to_numpy(float, na_value=np.nan))
    return table


def encode_subjects(labels: Any, row_count: int, parameter: str = "subjects") -> Ints:
    """Number the subjects from 0. A row without a label gets -1; if most do, each its own."""
    codes, levels = pd.factorize(_to_series(labels, row_count, parameter))
    if (missing := codes < 0).mean() > 0.5:
        codes[missing] = len(levels) + np.arange(missing.sum())
    if codes.max() < 1:
        raise InputError(f"{parameter}: expected at least two subjects, got one")
    return codes


def encode_times(times: Any, row_count: int, parameter: str = "times") -> Floats:
    """Convert dates, durations, numbers or ordered categories to floats in the same order."""
    series = _to_series(times, row_count, parameter)
    try:
        column = convert_column(series)
    except TypeError as error:
        raise InputError(f"{parameter}: {error}") from None
    if column.levels is not None and not getattr(series.dtype, "ordered", False):
        raise InputError(f"{parameter}: expected dates or numbers, got {column.levels[0]!r}")
    if len(missing := np.flatnonzero(np.isnan(column.values))):
        raise InputError(
            f"{parameter}: expected a time in every row; row {missing[0] + 1} has none"
        )
    if (column.values == column.values[0]).all():
        raise InputError(f"{parameter}: expected at least two different times, got one")
    return column.values


def expand_counts(table: Table, reserved: Collection[Hashable] = ()) -> Table:
    """Expand a contingency table in long format to one row for each case.

    It has a column, not in `reserved`, named as a frequency, beside two or more factors whose
    combinations never repeat and fill a quarter of their grid. An unreplicated experiment has the
    same layout, so a name that may be its response only gets a note.
    """
    if table.roles.keys() - {"group"} or table.design or not 2 < len(table.names) <= MAX_FACTORS:
        return table
    for j, name in enumerate(table.names):
        is_number = name not in (*table.levels, *table.origins, *reserved)
        if is_number and matches_name(f"{_FREQUENCY}|{_COUNT}", name):
            counts, factors = table.values[:, j], pd.DataFrame(table.values).drop(columns=j)
            sizes = factors.nunique().to_numpy(float)
            if (
                (np.delete(table.categorical, j) | (sizes <= MAX_NUMERIC_LEVELS)).all()
                and sizes.prod() <= 4 * len(counts)
                and not factors.duplicated().any()
                and _is_count(counts).all()
                and counts.sum() <= _compute_row_limit(table)
            ):
                note = f"If {name} is the number of cases in a row, give it as the count column."
                if matches_name(_FREQUENCY, name):
                    table = _repeat_rows(replace(table, roles={}, subjects=None), name, counts)
                    note = f"If {name} is a measurement, list it among the columns to use."
                return replace(table, notes=tuple(dict.fromkeys([*table.notes, note])))
    return table


def _to_series(values: Any, row_count: int, parameter: str) -> pd.Series[Any]:
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    if (shape := np.shape(values)) != (row_count,):
        raise InputError(
            f"{parameter}: expected {row_count:,} values, one a row, got shape {shape}"
        )
    return pd.Series(values)


def _is_count(values: Floats) -> Any:
    return np.isfinite(values) & (values >= 0) & (values == np.floor(values))


def _compute_row_limit(table: Table) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(len(table.names), 1))


def _repeat_rows(table: Table, name: Hashable, counts: Floats) -> Table:
    if len(invalid := np.flatnonzero(~_is_count(counts))):
        got = f"{counts[invalid[0]]:g} in data row {invalid[0] + 1} of {name!r}"
        raise InputError(f"count_column: expected integers from 0, got {got}")
    if not 0 < counts.sum() <= (limit := _compute_row_limit(table)):
        raise InputError(f"count_column: expected 1 to {limit:,} cases, got {counts.sum():,.0f}")
    note = f"Column {name} holds counts: {len(counts):,} rows stand for {counts.sum():,.0f} cases."
    table = replace(table, roles=table.roles | {"count": name}, notes=(*table.notes, note))
    rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
    return _skip_columns(table, {name: "the number of cases in each row"}).take(rows)


def _skip_columns(table: Table, reasons: Mapping[Hashable, str]) -> Table:
    reasons = {name: reason for name, reason in reasons.items() if name in table.columns}
    if set(reasons) & set(table.names):
        kept = table.select([name for name in table.names if name not in reasons])
        table = replace(
            table, names=kept.names, values=kept.values, levels=kept.levels, origins=kept.origins
        )
    return replace(table, skipped=table.skipped | reasons, design=None)
