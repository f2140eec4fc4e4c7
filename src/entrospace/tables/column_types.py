"""Encode a column of any dtype as floats: numbers, dates, or category codes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from entrospace.arrays import Floats, Mask
from entrospace.tables import parsing

MAX_EXACT_INTEGER = 2**53
Origin = int | pd.Timestamp | pd.Timedelta


@dataclass(frozen=True)
class Column:
    """A column as floats. `parse_error` locates the invalid cells, which were set to NaN."""

    values: Floats
    levels: tuple[str, ...] | None = None
    origin: Origin | None = None
    parse_error: str | None = None
    note: str | None = None


def convert_column(series: pd.Series[Any]) -> Column:
    """Encode `series` by its dtype. Raise `TypeError` if it is neither ordered nor categorical."""
    dtype = series.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return _convert_dates(series.dt.to_timestamp())
    if isinstance(dtype, pd.CategoricalDtype) or dtype.kind == "b":
        return encode_categories(series)
    if dtype.kind == "c":
        raise TypeError("complex numbers have no order")
    if dtype.kind == "M":
        return _convert_dates(series)
    if dtype.kind == "m":
        seconds = series.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
        return Column(seconds, origin=pd.Timedelta(0))
    if dtype.kind not in "iuf":
        return _convert_objects(series)
    values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    if dtype.kind in "iu" and (np.abs(values) >= MAX_EXACT_INTEGER).any():
        integers = series.dropna().to_numpy(dtype=f"{dtype.kind}8")
        return Column(_compute_offsets(integers, ~np.isnan(values), 1), origin=int(integers.min()))
    return Column(values)


def encode_categories(series: pd.Series[Any]) -> Column:
    """Encode `series` as indices into its sorted levels."""
    try:
        codes, levels = pd.factorize(series, sort=True)
    except TypeError:
        codes, levels = pd.factorize(series.map(str, na_action="ignore"), sort=True)
    return Column(np.where(codes < 0, np.nan, codes), levels=tuple(map(str, levels.tolist())))


def encode_new_values(
    series: pd.Series[Any], levels: tuple[str, ...] | None, origin: Origin | None
) -> Floats:
    """Encode `series` with fitted `levels` or a fitted `origin`. Unseen levels become NaN."""
    if levels is not None:
        column = encode_categories(series)
        # The normalized key maps 1 to the level 1.0, and " a" to the level "a".
        code = {_normalize_level(level): j for j, level in enumerate(levels)}
        code |= {level: j for j, level in enumerate(levels)}
        codes = [code.get(x, code.get(_normalize_level(x), np.nan)) for x in column.levels or ()]
        return np.array([*codes, np.nan])[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
    if series.isna().all():
        return np.full(len(series), np.nan)
    column = convert_column(series.astype(object) if series.dtype == "category" else series)
    is_date = isinstance(origin, pd.Timestamp)
    if column.parse_error:
        raise TypeError(column.parse_error)
    if column.levels is not None or isinstance(column.origin, pd.Timestamp) != is_date:
        raise TypeError(f"expected {'dates' if is_date else 'numbers'}, got dtype {series.dtype}")
    shift: Any = (column.origin or 0) - (origin or 0)  # type: ignore[operator]
    return column.values + float(shift / pd.Timedelta(days=1) if is_date else shift)


def _normalize_level(level: str) -> str:
    return " ".join(level.split()).removesuffix(".0")


def _compute_offsets(integers: NDArray[Any], present: Mask, unit: int) -> NDArray[Any]:
    """Convert int64 values to float offsets from their minimum, in `unit`, without new ties."""
    uniques, inverse = np.unique(integers, return_inverse=True)
    unsigned = uniques.view(np.uint64)
    bits = ((unsigned - unsigned[:1]) / unit).view(np.int64)
    # Positive floats sort as their bits do, so this separates those that rounding made equal.
    steps = np.arange(len(bits))
    bits = np.maximum.accumulate(bits - steps) + steps
    values = np.full(len(present), np.nan)
    values[present] = bits.view(np.float64)[inverse]
    return values


def _convert_dates(series: pd.Series[Any]) -> Column:
    dates = pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_localize(None)
    present = ~np.isnat(dates.to_numpy())
    day = int(np.timedelta64(1, "D") // np.timedelta64(1, dates.unit))
    ticks = dates.to_numpy()[present].view(np.int64)
    return Column(_compute_offsets(ticks, present, day), origin=dates.min())


def _convert_objects(series: pd.Series[Any]) -> Column:
    """Infer the type of a column of text or objects, parsing each unique value once."""
    try:
        codes, uniques = pd.factorize(series)
    except TypeError, NotImplementedError:
        raise TypeError("its cells hold lists or other collections") from None
    tokens = pd.Series([" ".join(str(value).split()) for value in uniques.tolist()], dtype=object)
    counts = np.bincount(codes + 1, minlength=len(tokens) + 1)[1:]
    conventions = parsing.Conventions()

    def locate_cell(index: Any) -> str:
        return f"data row {(codes == index).argmax() + 1} holds {tokens[index][:40]!r}"

    try:
        inferred = parsing.infer_column(tokens, counts, conventions)
    except parsing.AmbiguousCellError as error:
        raise TypeError(f"{locate_cell(error.index)}, which {error.ambiguity}") from None
    note = None
    if not inferred and len(padded := parsing.select_padded_codes(tokens)):
        note = f"{padded.iloc[0]!r} has a leading zero, so the column is read as categories"
    if inferred and inferred[0].dtype.kind != "b":
        values, invalid = inferred
        column = convert_column(expand_codes(values, codes))
        if not (invalid_count := counts[invalid.index].sum()):
            return replace(column, note=parsing.describe_assumption(tokens, values, conventions))
        kind = {"M": "dates", "m": "durations"}.get(values.dtype.kind, "numbers")
        if invalid_count < max(5, counts[values.index].sum() / 50) or len(values) > 10:
            more = f" (and {invalid_count - 1:,} more rows hold text)" if invalid_count > 1 else ""
            return replace(column, parse_error=f"{kind}, but {locate_cell(invalid.index[0])}{more}")
        # A scale such as 0, 1, 2, "3 or more".
        note = f"it mixes {kind} with {invalid.iloc[0]!r}, so it is read as categories"
    column = encode_categories(tokens.where(tokens != ""))
    return Column(np.append(column.values, np.nan)[codes], column.levels, note=note)


def expand_codes(uniques: pd.Series[Any], codes: NDArray[Any]) -> pd.Series[Any]:
    """Look up each code in the index of `uniques`. An absent code gives a missing value."""
    return uniques.reindex(codes).reset_index(drop=True)
