"""Detect numbers such as -99 that stand for a missing value."""

import numpy as np

from entrospace.arrays import Floats, Mask
from entrospace.tables.column_types import Column

_MAGNITUDES = [
    *(10**digits - offset for digits in range(2, 10) for offset in (1, 2, 3)),
    *(int(digit * count) for digit in "78" for count in range(2, 6)),
    *(99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99),
]
_TYPE_LIMITS = [-(2**15), 2**15 - 1, 1 - 2**15, 2**16 - 1, -(2**31), 2**31 - 1, 1 - 2**31]
# Fill values of netCDF, GRIB and raster files, such as 1e20 and -3.4e38, are at least this large.
_MIN_FILL_VALUE = 1e20
SENTINELS = np.array(
    [-1, -7, -8, -9, -9.9, -9.99, *_TYPE_LIMITS, *_MAGNITUDES, *np.negative(_MAGNITUDES)]
)
# A sentinel is further from the nearest other value than both of these.
_MIN_STANDARD_DEVIATIONS, _MIN_DISTANCE = 3, 5
_JOINED_ROWS = 64


def find_sentinel_extremes(values: Floats) -> Mask:
    """Mark the columns whose minimum or maximum is in `SENTINELS`, or may be a fill value."""
    extremes = np.array([_reduce_rows(np.fmin, values), _reduce_rows(np.fmax, values)])
    return np.asarray(
        (np.isin(extremes, SENTINELS) | (abs(extremes) >= _MIN_FILL_VALUE)).any(axis=0)
    )


def _reduce_rows(function: np.ufunc, values: Floats) -> Floats:
    """Reduce along axis 0. Short rows are first joined, as NumPy has a large cost for each."""
    if (
        values.ndim == 2
        and values.flags.c_contiguous
        and values.shape[1] < _JOINED_ROWS < len(values)
    ):
        whole = len(values) - len(values) % _JOINED_ROWS
        joined = function.reduce(values[:whole].reshape(whole // _JOINED_ROWS, -1))
        values = np.vstack([joined.reshape(_JOINED_ROWS, -1), values[whole:]])
    return np.asarray(function.reduce(values))


def describe_sentinels(column: Column) -> str | None:
    """Describe a column's repeated sentinels that lie far from its other values, if it has any."""
    values = column.values
    if column.levels is not None or column.origin is not None or not find_sentinel_extremes(values):
        return None
    values = values[np.isfinite(values)]
    extremes = [values.min(initial=np.inf), values.max(initial=-np.inf)]
    is_sentinel = np.isin(values, [*SENTINELS, *(x for x in extremes if abs(x) >= _MIN_FILL_VALUE)])
    others = values[~is_sentinel]
    if not len(others) or (low := others.min()) == (high := others.max()):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        margin = max(_MIN_STANDARD_DEVIATIONS * others.std(), _MIN_DISTANCE)
    # Below a column that is never negative, the sign sets a sentinel apart on any scale.
    lower_bound = max(low - margin, -_MIN_DISTANCE) if low >= 0 else low - margin
    sentinels = values[is_sentinel & ((values < lower_bound) | (values > high + margin))]
    codes = np.unique(sentinels)
    if len(sentinels) == len(codes):  # Single outliers form no point mass.
        return None
    listed = ",".join(repr(float(code)).removesuffix(".0") for code in codes)
    return (
        f"{len(sentinels):,} rows hold {listed}, far from its other values ({low:g} to {high:g}); "
        f"if that means missing, give --missing={listed} (NaN in a DataFrame)"
    )
