"""Maximum conditional entropy (MCE) of Guo et al., as in section 3 of Carr's notes."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from entrospace.arrays import Floats, Mask
from entrospace.errors import InputError
from entrospace.information.discretization import discretize_table
from entrospace.information.kernel import count_pairs
from entrospace.tables.columns import as_table
from entrospace.tables.frames import convert_to_pandas, make_positional_names, make_unique_names
from entrospace.tables.limits import check_size
from entrospace.tables.table import Table


def table_mce(counts: ArrayLike) -> float:
    """Compute the maximum conditional entropy (MCE) of a contingency table.

    It is the larger of H(X|Y) and H(Y|X), each over the log of the occupied classes it predicts.

    Parameters
    ----------
    counts : 2-D array
        The rows that fall in each class of X and of Y. No count may be negative.

    Returns
    -------
    float
        0 if each variable determines the other, and 1 if they are independent and their classes
        are equally full. NaN if fewer than two rows, or two columns, hold any counts.

    Examples
    --------
    >>> table_mce([[5, 0], [0, 5]]), table_mce([[5, 5], [5, 5]])
    (0.0, 1.0)
    """
    table = np.asarray(counts, dtype=float)
    if table.ndim != 2:
        raise InputError(f"counts must be a two-way table, got {table.ndim} dimensions")
    if not np.isfinite(table).all() or (table < 0).any():
        raise InputError("counts must not be negative, infinite or missing")
    if not table.any():
        raise InputError("counts is empty: expected at least one count above 0")
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return np.nan
    return max(
        compute_scaled_conditional_entropy(table), compute_scaled_conditional_entropy(table.T)
    )


def compute_scaled_conditional_entropy(table: Floats) -> float:
    """Compute H(column | row) over the log of the number of columns."""
    i, j = np.nonzero(table)
    entropy = (table[i, j] * np.log(table.sum(axis=1)[i] / table[i, j])).sum() / table.sum()
    return min(1.0, float(entropy / np.log(table.shape[1])))


def mce_matrix(
    data: Any, *, classing: str | None = "equal_count", n_classes: int | None = None
) -> pd.DataFrame:
    """Compute the maximum conditional entropy (MCE) of every pair of columns.

    Uneven classes lower the MCE just as dependence does, so draw conclusions from `find_blocks`.

    Parameters
    ----------
    data : DataFrame, 2-D array or Table
        Rows by variables. A pair uses the rows on which both are present.
    classing : {"equal_count", "nested_means", None}, default "equal_count"
        How numbers are cut into classes; see `discretize`. With None they are classes already:
        integers from 0, with -1 or NaN for missing.
    n_classes : int, optional
        The number of classes. By default it is the notes', which leaves 35 rows in a cell.

    Returns
    -------
    DataFrame
        Variables by variables: 0 if each determines the other, near 1 if they are unrelated.
        The pairs of a constant or otherwise unusable column are NaN.

    Examples
    --------
    >>> mce_matrix([[0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1]], classing=None).round(9)
         V1   V2   V3
    V1  0.0  0.0  1.0
    V2  0.0  0.0  1.0
    V3  1.0  1.0  0.0
    """
    if classing is not None:
        table = as_table(data)
        bins = discretize_table(table, classing, n_classes)
        if table.skipped:  # counted as empty, which avoids copying a large matrix
            indices = np.flatnonzero([name in table.skipped for name in _get_column_names(table)])
            bins = np.insert(bins, indices - np.arange(len(indices)), -1, axis=0)
        names = _to_index(_get_column_names(table))
    elif n_classes is not None:
        raise InputError(f"n_classes={n_classes} requires a classing, got classing=None")
    else:
        bins, names = _read_bins(convert_to_pandas(data))
    return pd.DataFrame(count_pairs(bins).matrix, index=names, columns=names, copy=False)


def build_labelled_matrix(mce: Floats, is_variable: Mask, table: Table) -> pd.DataFrame:
    """Label the lines `is_variable` of `mce` as the usable columns, and add NaN for the skipped."""
    names = _to_index(_get_column_names(table))
    if table.skipped or not is_variable.all():
        usable = np.array([name not in table.skipped for name in names])
        counted, mce = mce, np.full((len(names), len(names)), np.nan)
        for row, line in zip(np.flatnonzero(usable), np.flatnonzero(is_variable), strict=True):
            mce[row, usable] = counted[line, is_variable]
        np.fill_diagonal(mce, 0)
    return pd.DataFrame(mce, index=names, columns=names, copy=False)


def _get_column_names(table: Table) -> tuple[Any, ...]:
    return table.columns or (*table.names, *table.skipped)


def _to_index(names: Any) -> pd.Index[Any]:
    return pd.Index(list(names))  # type: ignore[no-any-return]


@lru_cache(maxsize=8)
def _make_positional_index(count: int) -> pd.Index[Any]:
    """Make the index V1, V2, ... Uncached, it takes a tenth of a small matrix's time."""
    return _to_index(make_positional_names(count))


def _read_bins(data: Any) -> tuple[Any, pd.Index[Any]]:
    """Return `data` as integer bins, variables by rows, and its column names."""
    values = data.to_numpy() if isinstance(data, pd.DataFrame) else np.asarray(data)
    if values.ndim != 2 or not len(values):
        raise InputError("data must be a DataFrame or a 2-D array, with at least one row")
    check_size(*values.shape)
    if not isinstance(data, pd.DataFrame):
        names = _make_positional_index(values.shape[1]).copy()
    elif not (names := data.columns).is_unique:
        names = _to_index(make_unique_names(names))
    if values.dtype.kind == "b":
        values = values.view(np.int8)
    if values.dtype.kind not in "iuf":  # categories, text or nullable types among the columns
        table = as_table(pd.DataFrame(data).set_axis(names, axis=1), columns=list(names))
        values = np.full(values.shape, np.nan, order="F")
        values[:, names.get_indexer(_to_index(table.names))] = table.values
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), -1, values)
        integral = ((values == np.floor(values)) & np.isfinite(values)).all(axis=0)
        if not integral.all():
            raise InputError(
                f"classing=None needs integer classes, but {names[int(integral.argmin())]!r} holds "
                "other numbers; choose 'equal_count' or 'nested_means'"
            )
        values = values.astype(np.int64)
    return values.T, names
