"""Select and encode the usable columns of a table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError
from entrospace.tables import frames, identifiers
from entrospace.tables.column_types import Column, convert_column, encode_categories
from entrospace.tables.identifiers import SkipReason, has_identifier_name
from entrospace.tables.limits import check_size
from entrospace.tables.ordinal import encode_ordinal_columns
from entrospace.tables.roles import assign_roles
from entrospace.tables.sentinels import describe_sentinels, find_sentinel_extremes
from entrospace.tables.table import Table


def as_table(
    data: Any,
    *,
    columns: Sequence[Hashable] | None = None,
    exclude: Sequence[Hashable] = (),
    categorical: Sequence[Hashable] = (),
    ordinal: Mapping[Any, Sequence[Any]] | None = None,
    subject_column: Hashable | None = None,
    time_column: Hashable | None = None,
    count_column: Hashable | None = None,
) -> Table:
    """Encode the usable columns of a DataFrame or a 2-D array, as every method receives them.

    Parameters
    ----------
    data : DataFrame, array or Table
        Shape (rows, columns). A `Table` is returned unchanged.
    columns : sequence, optional
        Columns to use, even if they look like identifiers.
    exclude : sequence
        Columns to omit.
    categorical : sequence
        Columns to encode as categories, even if they look like identifiers.
    ordinal : mapping, optional
        The levels of ordered columns, lowest first. An ordered pandas categorical needs no entry.
    subject_column : name, optional
        Column that names each row's subject. The default is a repeating identifier, if any.
    time_column : name, optional
        Column that orders the rows in time. It is not analysed itself.
    count_column : name, optional
        Column of the number of cases that a row stands for. Each row is repeated that often.

    Returns
    -------
    Table
        The `values` as floats, with their `names`, and the reason for each `skipped` column.

    Examples
    --------
    >>> as_table(pd.DataFrame({"x": [0.5, 2, 1], "site": "A", "kind": list("aba")})).skipped
    {'site': 'constant'}
    """
    options = {"subject": subject_column, "time": time_column, "count": count_column}
    roles = {role: name for role, name in options.items() if name is not None}
    if isinstance(data, Table):
        if columns is not None or len(exclude) or len(categorical) or ordinal or roles:
            raise InputError("options that name columns must be omitted if data is a Table")
        return data
    data, names = frames.resolve_column_names(data)
    notes = tuple(getattr(data, "attrs", {}).get("reading_notes", ()))
    check_sentinels = not getattr(data, "attrs", {}).get("sentinels_are_values")
    given, declared = names, set(frames.require_known_columns(categorical, names))
    chosen = [] if columns is None else frames.require_known_columns(columns, names)
    source, excluded = data, frames.require_known_columns(exclude, names)
    frames.require_known_columns([*roles.values(), *(ordinal or ())], names)
    if columns is not None or excluded:
        requested = set(names if columns is None else chosen) - set(excluded)
        positions = [j for j, name in enumerate(names) if name in requested]
        names = tuple(names[j] for j in positions)
        data = data.iloc[:, positions] if isinstance(data, pd.DataFrame) else data[:, positions]
    check_size(*data.shape)
    if not len(data):
        raise InputError("the table has no rows")
    data, ordered = encode_ordinal_columns(data, names, ordinal or {}, declared)
    values = None if declared else frames.extract_float_array(data)
    if values is None and len(header_rows := _find_header_rows(pd.DataFrame(data), names)):
        data = pd.DataFrame(data).copy()
        data.iloc[header_rows] = None
        notes += (f"Data row {header_rows[0] + 1} repeats the header, and counts as missing.",)
    trusted = declared.union(chosen, ordered)
    table = _build_table(data, values, names, declared, trusted, check_sentinels)
    index = data.index if isinstance(data, pd.DataFrame) else table.index
    table = replace(table, notes=notes + table.notes, index=index, given=given, ordinal=ordered)
    return assign_roles(table, source, roles, declared.union(chosen, excluded, ordinal or ()))


def _find_header_rows(frame: pd.DataFrame, names: tuple[Hashable, ...]) -> Ints:
    """Find the rows that repeat the column names, if the other rows hold a numeric column."""
    rows = np.arange(len(frame) if len(names) > 1 else 0)
    if any(dtype.kind != "O" or dtype == "category" for dtype in frame.dtypes):
        return rows[:0]
    for j, name in enumerate(names):
        rows = rows[frame.iloc[rows, j].isin([str(name)]).to_numpy()]
        if not len(rows):
            return rows
    others = frame.iloc[np.delete(np.arange(len(frame)), rows)[:100]].astype(str)
    is_number = others.apply(pd.to_numeric, errors="coerce").notna()
    return rows if (is_number.mean() > 0.5).any() else rows[:0]


def _screen_columns(values: Floats, names: tuple[Hashable, ...]) -> list[int]:
    """List the columns that may have to be skipped, cheaply, mostly from their first rows."""
    head = values[:8]
    constant = np.flatnonzero(~(np.fmin.reduce(head) < np.fmax.reduce(head)))
    sample = values[:1024, constant]
    constant = constant[~(np.fmin.reduce(sample) < np.fmax.reduce(sample))]
    integer = np.flatnonzero(~(head > np.floor(head)).any(axis=0))
    is_counter = (head[1:, integer] == head[:-1, integer] + 1).all(axis=0)
    named = [j for j in integer.tolist() if has_identifier_name(names[j])]
    extreme = np.flatnonzero(find_sentinel_extremes(values)).tolist()
    return sorted({*extreme, *constant.tolist(), *integer[is_counter].tolist(), *named})


def _find_skip_reason(
    name: Hashable, column: Column, trusted: bool, check_sentinels: bool
) -> SkipReason | None:
    values = column.values
    if column.parse_error and not trusted:
        remedy = "correct that, give it in --missing, or declare the column categorical"
        return SkipReason(f"{column.parse_error}; {remedy}")
    lowest = np.fmin.reduce(values)
    if np.isnan(lowest):
        return SkipReason("empty")
    if lowest == np.fmax.reduce(values):
        return SkipReason("constant", is_constant=True)
    if trusted or isinstance(column.origin, pd.Timestamp):
        return None
    if column.levels is not None:
        return identifiers.detect_text_identifier(name, column.levels, int((values >= 0).sum()))
    # Offsets from an origin start at 0 without being row numbers.
    if column.origin and not has_identifier_name(name):
        return None
    reason = identifiers.detect_numeric_identifier(name, values)
    if not reason and check_sentinels and (sentinels := describe_sentinels(column)):
        return SkipReason(f"{sentinels}; otherwise name the column in --columns")
    return reason


def _build_table(
    data: Any,
    numbers: Floats | None,
    names: tuple[Hashable, ...],
    categorical: set[Hashable],
    trusted: set[Hashable],
    check_sentinels: bool,
) -> Table:
    """Convert and screen the columns. `numbers` is `data` as floats, if it needs no conversion."""
    frame = pd.DataFrame(data if numbers is None else None)
    values = np.empty(frame.shape, order="F") if numbers is None else numbers
    reasons: dict[Hashable, SkipReason] = {}
    levels, origins, notes = {}, {}, []
    for j in range(len(names)) if numbers is None else _screen_columns(numbers, names):
        name = names[j]
        convert = encode_categories if name in categorical else convert_column
        try:
            column = convert(frame.iloc[:, j]) if numbers is None else Column(numbers[:, j])
        except TypeError as error:
            reasons[name] = SkipReason(str(error))
            continue
        if reason := _find_skip_reason(name, column, name in trusted, check_sentinels):
            reasons[name] = reason
            continue
        if numbers is None:
            values[:, j - len(reasons)] = column.values
        if column.levels is not None:
            levels[name] = column.levels
        if column.origin is not None:
            origins[name] = column.origin
        invalid = column.parse_error and f"{column.parse_error}; such cells count as missing"
        sentinels = check_sentinels and name in trusted and describe_sentinels(column)
        notes += [f"Column {name}: {note}." for note in (invalid, sentinels, column.note) if note]
    kept = tuple(name for name in names if name not in reasons) if reasons else names
    if reasons and numbers is None:
        values = values[:, : len(kept)]
    elif reasons:
        values = values[:, [name not in reasons for name in names]]
    skipped = {name: reason.message for name, reason in reasons.items()}
    table = Table(kept, values, levels, skipped, names, origins, tuple(notes))
    keys = [name for name, reason in reasons.items() if reason.is_key]
    return replace(table, keys=keys, constants=[n for n in reasons if reasons[n].is_constant])
