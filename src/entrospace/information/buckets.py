"""Discretization of continuous columns in linear time, without a full sort.

Values are distributed over many buckets of equal width. Only the buckets that hold an edge are
then ordered. The bins equal those of `discretization`, which handles the columns refused here.
"""

# mypy: disable-error-code="untyped-decorator"

from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from entrospace.arrays import Floats, Mask
from entrospace.information.kernel.compiling import inner
from entrospace.runtime.jit import jit

ROWS_PER_BUCKET, MAX_BUCKETS_PER_BIN = 4, 256
SAMPLE_ROWS_PER_BIN = 8  # the buckets cover a sample's range, and the outer ones take the rest
EPSILON = float(np.finfo(float).eps)


class _Buffers(NamedTuple):
    """Each row's bucket; each bucket's start in `ordered`, and a number for temporary use.

    `ordered` holds the values by bucket. The last bucket is that of missing values. `cuts` are the
    bins' starts in `ordered`, and `edges[1:]` their upper edges.
    """

    buckets: NDArray[np.uint16]
    starts: NDArray[np.int64]
    cursors: NDArray[np.int64]
    ordered: Floats
    cuts: NDArray[np.int64]
    edges: Floats


def discretize_by_buckets(
    columns: Floats, pending: Mask, method: str, count: int, min_cell_rows: int, bins: NDArray[Any]
) -> None:
    """Write the `bins` of the `pending` lines of `columns`, and clear their flags.

    A line stays pending if ties or a long tail need a full sort. It gets `count` bins, or fewer if
    its values that are present would leave under `min_cell_rows` in a cell of a table.
    """
    length = columns.shape[1]
    size = min(1 + length // ROWS_PER_BUCKET, MAX_BUCKETS_PER_BIN * count, 2**16 - 1)
    buffers = _Buffers(
        np.empty(length, np.uint16),
        np.empty(size + 2, np.int64),
        np.empty(size + 2, np.int64),
        np.empty(length),
        np.empty(count + 1, np.int64),
        np.empty(count + 1),
    )
    columns = columns.view()
    columns.flags.writeable = False  # so that one compiled version serves both kinds of array
    _discretize_columns(columns, pending, method == "nested_means", min_cell_rows, buffers, bins)


@jit(_nrt=False, error_model="numpy")
def _discretize_columns(
    columns: Floats,
    pending: Mask,
    by_means: bool,
    min_cell_rows: int,
    buffers: _Buffers,
    bins: NDArray[Any],
) -> None:
    starts, cursors, size = buffers.starts, buffers.cursors, len(buffers.starts) - 2
    sample_size = SAMPLE_ROWS_PER_BIN * len(buffers.cuts)
    for j in range(len(columns)):
        column, low, high = columns[j], np.inf, -np.inf
        for i in range(0, len(column), 1 + len(column) // sample_size):
            if abs(column[i]) < np.inf:
                low, high = min(low, column[i]), max(high, column[i])
        scale = size / (high - low)
        if not pending[j] or scale <= 0 or scale == np.inf:
            continue
        _count_buckets(column, low, scale, buffers)
        count = len(buffers.cuts) - 1
        while count > 2 and min_cell_rows * count * count > starts[size]:
            count = count // 2 if by_means else count - 1
        for b in range(size + 1):
            cursors[b] = starts[b] if by_means else -1
        if count > starts[size] or not (by_means or _open_rank_buckets(count, buffers)):
            continue
        _distribute_values(column, buffers)
        if by_means:
            pending[j] = not _find_mean_edges(count, low, scale, buffers)
        else:
            pending[j] = not _find_rank_edges(count, buffers)
        if not pending[j]:
            _assign_bins(column, count, low, scale, buffers, bins[j])


@inner
def _count_buckets(column: Floats, low: float, scale: float, buffers: _Buffers) -> None:
    """Fill `buckets` and `starts`."""
    buckets, starts, size = buffers.buckets, buffers.starts, len(buffers.starts) - 2
    for b in range(len(starts)):
        starts[b] = 0
    for i in range(len(column)):
        buckets[i] = _find_bucket(column[i], low, scale, size)
    for i in range(len(column)):
        starts[buckets[i]] += 1
    total = 0
    for b in range(len(starts)):
        starts[b], total = total, total + starts[b]


@inner
def _distribute_values(column: Floats, buffers: _Buffers) -> None:
    """Copy to `ordered` the values of the open buckets, whose cursors are not negative."""
    for i in range(len(column)):
        bucket = buffers.buckets[i]
        if buffers.cursors[bucket] >= 0:
            buffers.ordered[uint64(buffers.cursors[bucket])] = column[i]
            buffers.cursors[bucket] += 1


@inner
def _assign_bins(
    column: Floats, count: int, low: float, scale: float, buffers: _Buffers, bins: NDArray[Any]
) -> None:
    """Search each value's bin, from the lowest one of its bucket."""
    lowest, edges, first, size = buffers.cursors, buffers.edges, 0, len(buffers.starts) - 2
    edges[count], lowest[size] = np.inf, 0
    for index in range(1, count + 1):
        stop = _find_bucket(edges[index], low, scale, size) + 1
        for b in range(first, stop):
            lowest[b] = index
        first = stop
    for i in range(len(column)):
        index = lowest[buffers.buckets[i]]
        while edges[uint64(index)] < column[i]:
            index += 1
        bins[i] = index - 1


@inner
def _find_bucket(value: float, low: float, scale: float, size: int) -> Any:
    """Map values to buckets in their order, and NaN to `size`."""
    position = (value - low) * scale
    position = 0.0 if position < 0 else size - 1.0 if position > size - 1 else position
    return np.int32(position if position == position else size)


@inner
def _open_rank_buckets(count: int, buffers: _Buffers) -> bool:
    """Set `cuts` to the edges' ranks, and open their buckets. Return False if they are too full."""
    starts, present, b, work = buffers.starts, buffers.starts[-2], 0, 0
    for index in range(count + 1):
        buffers.cuts[index] = rank = max(int(np.rint(index * present / count)) - 1, 0)
        while starts[b + 1] <= rank:
            b += 1
        work += starts[b + 1] - starts[b]
        buffers.cursors[b] = starts[b]
    return bool(work <= 2 * present + 16 * count)


@inner
def _find_rank_edges(count: int, buffers: _Buffers) -> bool:
    """Select the values at the ranks `cuts` (Hoare's algorithm). Return False if two are equal."""
    starts, ordered, edges, b = buffers.starts, buffers.ordered, buffers.edges, 0
    for index in range(count + 1):
        rank = buffers.cuts[index]
        while starts[b + 1] <= rank:
            b += 1
        first, last = starts[b], starts[b + 1] - 1
        while first < last:
            pivot, i, j = ordered[(first + last) // 2], first, last
            while i <= j:
                while ordered[i] < pivot:
                    i += 1
                while ordered[j] > pivot:
                    j -= 1
                if i <= j:
                    ordered[i], ordered[j], i, j = ordered[j], ordered[i], i + 1, j - 1
            first, last = (i if j < rank else first), (j if rank < i else last)
        edges[index] = ordered[rank]
        if index and edges[index] == edges[index - 1]:
            return False
    return True


@inner
def _find_mean_edges(count: int, low: float, scale: float, buffers: _Buffers) -> bool:
    """Split every bin at its mean. Return False if a value is within rounding error of one."""
    starts, ordered, cuts, size = buffers.starts, buffers.ordered, buffers.cuts, len(buffers.starts)
    cuts[0], cuts[count], step = 0, starts[-2], count
    while step > 1:
        for index in range(0, count, step):
            first, stop = cuts[index], cuts[index + step]
            total, magnitude = _sum_values(ordered[first:stop])
            mean, error = total / (stop - first), 2 * EPSILON * magnitude + 1e-300
            if not error < np.inf:
                return False
            cut = max(first, starts[_find_bucket(mean - error, low, scale, size - 2)])
            end = min(stop, starts[_find_bucket(mean + error, low, scale, size - 2) + 1])
            for i in range(cut, end):
                if abs(ordered[i] - mean) <= error:
                    return False
                if ordered[i] < mean:
                    ordered[i], ordered[cut], cut = ordered[cut], ordered[i], cut + 1
            cuts[index + step // 2], buffers.edges[index + step // 2] = cut, mean
        step //= 2
    return True


@njit(no_cpython_wrapper=True, _nrt=False, fastmath={"reassoc"})
def _sum_values(values: Floats) -> tuple[float, float]:
    """Sum the values, and their magnitudes, in any order."""
    total = magnitude = 0.0
    for i in range(len(values)):
        total, magnitude = total + values[i], magnitude + abs(values[i])
    return total, magnitude
