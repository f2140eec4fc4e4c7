"""Discretization by equal counts (quantiles) or nested means, as in section 2 of Carr's notes."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numba import uint64
from numpy.typing import ArrayLike, NDArray

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError
from entrospace.information.buckets import discretize_by_buckets
from entrospace.runtime.jit import jit
from entrospace.runtime.threads import map_in_threads
from entrospace.tables.column_types import convert_column
from entrospace.tables.frames import convert_to_pandas
from entrospace.tables.table import Table

Bins = NDArray[np.signedinteger[Any]]

ROWS_PER_CELL = 35
MAX_UNCOMPILED_WORK = 2**15  # rows times edges, up to which NumPy beats compilation
CACHE_BYTES = 2**25  # bytes of a last-level cache
TRANSPOSED_ROWS = 2**10  # rows that are transposed at a time
CHUNK = 2**16  # values that are discretized at a time, and stay in cache


def compute_bin_count(rows: int, method: str = "equal_count") -> int:
    """Compute the notes' bin count, which leaves 35 rows in an average cell, but at least two.

    >>> compute_bin_count(2000, "equal_count"), compute_bin_count(2000, "nested_means")
    (7, 4)
    """
    check_classing(method, None)
    return round_bin_count(max(2, math.isqrt(rows // ROWS_PER_CELL)), method)


def round_bin_count(count: int, method: str) -> int:
    """Round `count` down to one that `method` takes: a power of two for nested means."""
    return count if method == "equal_count" else 1 << (count.bit_length() - 1)


def discretize(x: ArrayLike, *, method: str = "equal_count", n_classes: int | None = None) -> Ints:
    """Discretize one variable into ordered classes, as in section 2 of Carr's notes.

    Parameters
    ----------
    x : 1-D array or Series
        Numbers or dates. Categories are classes already.
    method : {"equal_count", "nested_means"}, default "equal_count"
        Give the classes equally many values, or split every class at its mean, round after round.
    n_classes : int, optional
        The number of classes; a power of two for nested means. By default it is the notes' count
        for the n values that are present: sqrt(n / 35), rounded down, and at least two.

    Returns
    -------
    ndarray of int
        The class of each value, counted from 0, and -1 where it is missing.

    Examples
    --------
    >>> discretize([5, 1, None, 2, 90]).tolist()
    [1, 0, -1, 0, 1]
    """
    x = convert_to_pandas(x)
    if np.ndim(x) != 1:
        raise InputError(f"x must be one column of values, got {np.ndim(x)} dimensions")
    try:
        column = convert_column(pd.Series(x))
    except TypeError as error:
        raise InputError(f"x cannot be discretized: {error}") from None
    if column.parse_error:
        raise InputError(f"x is {column.parse_error}")
    table = Table(("x",), column.values[:, None], {"x": column.levels} if column.levels else {}, {})
    return discretize_table(table, method, n_classes).ravel().astype(np.intp)


def discretize_table(
    table: Table,
    method: str = "equal_count",
    n_classes: int | None = None,
    *,
    rows: Ints | None = None,
) -> Bins:
    """Discretize every variable. The result is variables by rows, with -1 for missing.

    Each variable's edges come from its own non-missing values. `rows` are the ascending indices
    of the rows to use.
    """
    check_classing(method, n_classes)
    selected = slice(None) if rows is None or len(rows) == len(table.values) else rows
    length, variables = len(table.values[selected, :0]), len(table.names)
    count = int(n_classes or compute_bin_count(length, method))
    max_bins = max([count, *map(len, table.levels.values())])
    bins: Bins = np.empty((variables, length), np.min_scalar_type(-max_bins))
    categorical, min_cell_rows = table.categorical, 0 if n_classes else ROWS_PER_CELL

    step = 1 + CHUNK // max(length, 1)
    if table.values.flags.c_contiguous and table.values.nbytes > CACHE_BYTES:
        step = max(step, 4)  # each pass over a table stored by rows reads all of it from memory

    def bin_chunk(first: int) -> None:
        block, out = _make_contiguous(table.values[selected, first : first + step].T), bins[first:]
        is_categorical = categorical[first : first + step]
        for j in np.flatnonzero(is_categorical):
            out[j] = np.nan_to_num(block[j], nan=-1)
        if (pending := ~is_categorical).any() and count <= length:
            discretize_by_buckets(block, pending, method, count, min_cell_rows, out)
        for j in np.flatnonzero(pending):
            column = block[j].copy()  # writable, which spares a second compilation
            _assign_bins(column, _find_edges(np.sort(column), method, n_classes), out[j])

    map_in_threads(bin_chunk, range(0, variables, step), worthwhile=length * variables > 500_000)
    return bins


def _make_contiguous(columns: Floats) -> Floats:
    """Return `columns` in C order, copying in pieces that stay in cache."""
    if columns.flags.c_contiguous and columns.dtype == np.float64:
        return columns
    block = np.empty(columns.shape)
    for start in range(0, columns.shape[1], TRANSPOSED_ROWS):
        block[:, start : start + TRANSPOSED_ROWS] = columns[:, start : start + TRANSPOSED_ROWS]
    return block


def check_classing(method: str, n_classes: int | None) -> None:
    if method not in ("equal_count", "nested_means"):
        raise InputError(f"classing must be 'equal_count' or 'nested_means', got {method!r}")
    if n_classes is None:
        return
    if not isinstance(n_classes, int | np.integer) or n_classes < 2:
        raise InputError(f"n_classes must be an integer of at least 2, got {n_classes!r}")
    if method == "nested_means" and n_classes & (n_classes - 1):
        raise InputError(f"n_classes must be a power of two for nested means, got {n_classes}")


def _find_edges(ordered: Floats, method: str, n_classes: int | None) -> Floats:
    """Compute the maximum of each bin but the last."""
    ordered = ordered[: ordered.searchsorted(np.nan)]
    count = int(n_classes or compute_bin_count(len(ordered), method))
    if not len(ordered):
        return ordered
    return (_find_quantiles if method == "equal_count" else _find_nested_means)(ordered, count)


def _get_value_edges(ordered: Floats) -> Floats:
    """Return all distinct values but the largest: the edges that give each value its own bin."""
    return ordered[:-1][ordered[1:] != ordered[:-1]]  # type: ignore[no-any-return]


def _compute_edge_ranks(length: int, count: int) -> Ints:
    """Compute the sorted index of the minimum, and then of each bin's maximum."""
    return np.maximum(np.rint(np.arange(count + 1) * length / count).astype(np.intp) - 1, 0)


def _find_quantiles(ordered: Floats, count: int) -> Floats:
    """Compute edges at the ranks round(j n / count). A value on two edges gets its own bin."""
    edges = ordered[_compute_edge_ranks(len(ordered), count)]
    repeats = edges[1:] == edges[:-1]
    repeats[0] &= round(len(ordered) / count) > 1  # a first bin of one value is no point mass
    if count == 1 or not repeats.any():
        return edges[1:-1]
    if len(distinct_edges := _get_value_edges(ordered)) < count:
        return distinct_edges
    point_masses = np.unique(edges[1:][repeats])
    cuts: list[Any] = [
        [0, len(ordered)],
        ordered.searchsorted(point_masses),
        ordered.searchsorted(point_masses, "right"),
    ]
    parts = [ordered[a:b] for a, b in pairwise(np.unique(np.concatenate(cuts)))]
    sizes, distinct = np.array([(len(part), len(_get_value_edges(part)) + 1) for part in parts]).T
    quotas = np.ones(len(parts), dtype=int)
    for _ in range(count - len(parts)):
        quotas[np.where(quotas < distinct, sizes / quotas, 0).argmax()] += 1
    upper_edges = [
        [*_find_quantiles(part, quota), part[-1]] for part, quota in zip(parts, quotas, strict=True)
    ]
    return np.concatenate(upper_edges)[:-1]


def _find_nested_means(ordered: Floats, count: int) -> Floats:
    """Split every bin at its mean, recursively.

    A bin of one distinct value cannot be split. Once its mean would repeat an edge, its unused
    splits go to the largest of the other bins.
    """
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < count:
        return _get_value_edges(ordered)
    # Infinities have no part in any mean, and fall into the outer bins.
    ordered = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    if ordered[0] == ordered[-1]:
        return ordered[:1]
    ends, repeated = [0, len(ordered)], False
    edges = {ordered[-1]}
    for _ in range(count.bit_length() - 1):
        for start, stop in pairwise(ends.copy()):
            mean, cut = _split_at_mean(ordered[start:stop])
            repeated |= mean in edges and not cut
            edges.add(mean)
            ends += [start + cut] if cut else []
        ends.sort()
    while repeated and len(ends) <= count:
        mixed = [(b - a, a, b) for a, b in pairwise(ends) if ordered[a] < ordered[b - 1]]
        if not mixed:
            break
        _, start, stop = max(mixed)
        ends = sorted([*ends, start + _split_at_mean(ordered[start:stop])[1]])
    return ordered[np.array(ends[1:-1], dtype=np.intp) - 1]


@jit()
def _split_at_mean(ordered: Floats) -> tuple[float, int]:
    """Return the mean, and the number of values at or below it: 0 if all are equal.

    The summation is compensated (TwoSum), so that a tie with the mean is decided exactly.
    """
    if ordered[0] == ordered[-1]:
        return ordered[0], 0
    scale = 2.0**-64 if max(-ordered[0], ordered[-1]) > 1e280 else 1.0
    total = error = 0.0
    for value in ordered:
        term = value * scale
        grown = total + term
        kept = grown - total
        error += (total - (grown - kept)) + (term - kept)
        total = grown
    # Half the bits of the quotient times the count is exact, and so is what it leaves over.
    spread = total / len(ordered) * (2.0**32 + 1)
    rough = spread - (spread - total / len(ordered))
    mean = (rough + (total - rough * len(ordered) + error) / len(ordered)) / scale
    cut, beyond = 1, len(ordered)
    while cut < beyond:
        middle = (cut + beyond) // 2
        if ordered[middle] > mean or ordered[middle] == ordered[-1]:
            beyond = middle
        else:
            cut = middle + 1
    return mean, cut


def _assign_bins(column: Floats, edges: Floats, bins: Bins) -> None:
    """Write to `bins` how many of the `edges` lie below each value, or -1 if it is missing."""
    if len(edges) * len(column) <= MAX_UNCOMPILED_WORK:
        bins[:] = np.where(np.isnan(column), -1, edges.searchsorted(column))
        return
    padded = np.full(1 << len(edges).bit_length(), np.inf)
    padded[: len(edges)] = edges
    _bisect_edges(column, padded, np.empty(512, np.uint64), bins)


@jit(_nrt=False)
def _bisect_edges(column: Floats, edges: Floats, below: NDArray[np.uint64], bins: Bins) -> None:
    """Count the `edges`, padded to a power of two, that lie below each value.

    The bisection is branchless and advances a buffer `below` of values together, which is several
    times as fast as `np.searchsorted`. Its first four steps are vector comparisons with 15 edges.
    """
    for start in range(0, len(column), len(below)):
        chunk, step = column[start : start + len(below)], uint64(max(1, len(edges) // 16))
        for i in range(len(chunk)):
            below[i] = 0
        for coarse in range(step, uint64(len(edges)), step):
            edge = edges[coarse - uint64(1)]
            for i in range(len(chunk)):
                below[i] += step * uint64(edge < chunk[i])
        step >>= uint64(1)
        while step:
            for i in range(len(chunk)):
                below[i] += step * uint64(edges[below[i] + step - uint64(1)] < chunk[i])
            step >>= uint64(1)
        for i in range(len(chunk)):
            bins[uint64(start + i)] = -1 if chunk[i] != chunk[i] else np.int64(below[i])
