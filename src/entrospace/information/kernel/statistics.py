"""Reduction of a contingency table to its MCE, its mutual information and its G statistic.

Sums of c log c are kept in fixed point. Integer addition is associative, so every counting method,
on any number of threads, gives the same bits.
"""

# mypy: disable-error-code="untyped-decorator"

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from entrospace.arrays import Floats, Singles
from entrospace.information.kernel.codes import Array
from entrospace.information.kernel.compiling import expanded, inlined, inner
from entrospace.information.kernel.intrinsics import LOOKUP_COLUMNS, sum_lookups

MAX_LOOKUP_COUNT = 2**16  # c log c of a larger count is computed
MIN_DENSE_CELL_ROWS = 10  # expected rows from which a series gives a cell's term of E[G]
# From one expected row that term is smooth, so a large table evaluates it once for each group of
# margins within this relative tolerance. E[G] then errs by less than 0.3%.
MIN_GROUPED_DEGREES, MARGIN_TOLERANCE = 49, 1 / 6

# What the statistics need from a margin. `first` and `second` sum 1 / fraction and its square, and
# `key` is a hash of the counts.
MARGIN = np.dtype(
    [(name, "i8") for name in ("rows", "bin_count", "c_log_c", "min_count", "key")]
    + [("first", "f8"), ("second", "f8")],
    align=True,
)
_NO_SHIFTS = np.zeros((1, 0), np.int8)


class PairCounts(NamedTuple):
    """The results for pairs of variables x < y.

    `matrix` holds the MCE, or with `information` the mutual information. `g`, its `null_mean`,
    `degrees` and `rows` hold a pair at `starts[x] + y`. Arrays that were not requested are empty.
    `c_log_c` is a lookup table of c log c, times `unit`.

    `shifts` is resolutions by variables: at each resolution, a variable's bin is its counted bin
    shifted right by that many bits. `g`, `null_mean` and `degrees` have a line per resolution.
    """

    matrix: Floats
    information: bool
    starts: NDArray[np.int64]
    shifts: NDArray[np.int8]
    g: Singles
    null_mean: Singles
    degrees: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    c_log_c: NDArray[np.int64]
    unit: float


class Scratch(NamedTuple):
    """One thread's buffers: a table's two margins, their summaries, and space for sums.

    For each resolution, `cached_keys` holds the latest margins' hashes and `null_means` their E[G].
    """

    x: Array
    y: Array
    margins: Array
    buffers: Array
    cached_keys: Array
    null_means: Array


def allocate_counts(
    rows: int,
    starts: Array,
    *,
    side: int,
    pairs: int,
    information: bool = False,
    shifts: Array = _NO_SHIFTS,
) -> PairCounts:
    """Allocate zeroed results: a matrix of `side` variables and the tests of `pairs` pairs."""
    return PairCounts(
        np.zeros((side, side)),
        information,
        starts,
        shifts,
        np.zeros(len(shifts) * pairs, np.float32),
        np.zeros(len(shifts) * pairs, np.float32),
        np.zeros(len(shifts) * pairs, np.uint32),
        np.zeros(pairs, np.uint32),
        *_tabulate_c_log_c(rows),
    )


@lru_cache(maxsize=8)
def _tabulate_c_log_c(rows: int) -> tuple[NDArray[np.int64], float]:
    """Tabulate c log c in fixed point, with the largest unit at which its sums cannot overflow."""
    unit = 2.0 ** (61 - math.frexp(rows * math.log(rows + 1) + 1)[1])
    counts = np.arange(min(rows, MAX_LOOKUP_COUNT) + 1)
    return (counts * np.log(counts.clip(1)) * unit).astype(np.int64), unit


def allocate_scratch(bin_count: int, out: PairCounts) -> Scratch:
    """Allocate buffers for variables of up to `bin_count` bins."""
    lines = np.empty((6, bin_count + 1), np.int64)
    cache = np.zeros((len(out.shifts), 2), np.int64), np.zeros(len(out.shifts))
    return Scratch(lines[0], lines[1], np.empty(2, MARGIN), lines[2:], *cache)


@inlined
def compute_c_log_c(count: int, out: PairCounts) -> Any:
    """Compute c log c in fixed point."""
    if count < len(out.c_log_c):
        return out.c_log_c[uint64(count)]
    return np.int64(count * math.log(count) * out.unit)


@inner
def sum_tile_columns(table: Array, xs: Array, width: int, joints: Array, out: PairCounts) -> None:
    """Sum c log c down the first `width` columns of a tile's table, whose row totals are `xs`."""
    max_count, lookup = 0, out.c_log_c
    for count in xs:
        max_count = max(max_count, count)
    if max_count >= len(lookup):
        for c in range(width):
            joints[c] = 0
            for a in range(len(xs)):
                joints[c] += compute_c_log_c(table[a + 1, c], out)
        return
    for c in range(uint64(0), uint64(width), uint64(LOOKUP_COLUMNS)):
        sum_lookups(table, c, len(xs), lookup, joints)


@inlined
def summarize_margin(counts: Array, margin: Any, out: PairCounts) -> None:
    """Fill a `MARGIN` from the counts of its bins."""
    rows = bin_count = total = 0
    for count in counts:
        rows, bin_count = rows + count, bin_count + (count > 0)
        total += compute_c_log_c(count, out)
    margin.rows, margin.bin_count, margin.c_log_c = rows, bin_count, total
    if len(out.g):
        min_count, first, second, key = rows, 0.0, 0.0, 1
        for count in counts:
            key = key * 0x2545F4914F6CDD1D + count
            if count:
                min_count = min(min_count, count)
                first, second = first + rows / count, second + (rows / count) ** 2
        margin.min_count, margin.first, margin.second, margin.key = min_count, first, second, key


@inlined
def record_pair(
    x: int,
    y: int,
    joint: int,
    a: Any,
    b: Any,
    xs: Array,
    ys: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Record a pair from its cells' sum of c log c, and its margins `xs` and `ys` as `a`, `b`."""
    testable = a.bin_count > 1 and b.bin_count > 1
    information = max(0, compute_c_log_c(a.rows, out) - a.c_log_c + joint - b.c_log_c)
    if len(out.matrix):
        value = np.nan
        if out.information:
            value = information / out.unit / a.rows
        elif testable:
            # H(X|Y) is (b.c_log_c - joint) / rows, and log k is (k log k) / k.
            x_given_y = float(b.c_log_c - joint) * a.bin_count / compute_c_log_c(a.bin_count, out)
            y_given_x = float(a.c_log_c - joint) * b.bin_count / compute_c_log_c(b.bin_count, out)
            value = min(1.0, max(x_given_y, y_given_x) / a.rows)
        out.matrix[uint64(x), uint64(y)] = out.matrix[uint64(y), uint64(x)] = value
    if len(out.g):
        pair = out.starts[x] + y
        out.rows[uint64(pair)] = a.rows
        record_g(pair, 0, information, a, b, xs, ys, scratch, out)


@inlined
def record_g(
    pair: int,
    resolution: int,
    information: int,
    a: Any,
    b: Any,
    xs: Array,
    ys: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Record G at `resolution`, and at all coarser ones until `record_coarser` replaces it."""
    testable = a.bin_count > 1 and b.bin_count > 1
    degrees, null_mean = (a.bin_count - 1) * (b.bin_count - 1) * testable, 0.0
    if testable:
        # Equal-count bins give most pairs the same margins.
        keys = scratch.cached_keys[resolution]
        if keys[0] != a.key or keys[1] != b.key:
            keys[0], keys[1] = a.key, b.key
            scratch.null_means[resolution] = _compute_null_mean(a, b, xs, ys, scratch.buffers, out)
        null_mean = scratch.null_means[resolution]
    g = 2 * information / out.unit
    for line in range(resolution, len(out.shifts)):
        index = uint64(pair + line * len(out.rows))
        out.g[index], out.null_mean[index] = g, null_mean
        out.degrees[index] = min(degrees, 2**32 - 1)


@inlined
def record_margins(
    x: int, y: int, joint: int, sizes: Array, scratch: Scratch, out: PairCounts
) -> None:
    """Record a pair whose margins are in `scratch`."""
    xs, ys = scratch.x[: sizes[x]], scratch.y[: sizes[y]]
    summarize_margin(xs, scratch.margins[0], out)
    summarize_margin(ys, scratch.margins[1], out)
    record_pair(x, y, joint, scratch.margins[0], scratch.margins[1], xs, ys, scratch, out)


@expanded
def _compute_null_mean(
    a: Any, b: Any, xs: Array, ys: Array, buffers: Array, out: PairCounts
) -> float:
    """Compute E[G] under independence, given the margins `xs` and `ys` summarized as `a`, `b`."""
    degrees, min_product = (a.bin_count - 1) * (b.bin_count - 1), a.min_count * b.min_count
    if min_product >= MIN_DENSE_CELL_ROWS * a.rows:
        # Williams' correction, with the next term of its series.
        terms = (a.first - 1) * (b.first - 1) + (a.second - a.first) * (b.second - b.first) / a.rows
        return float(degrees + terms / (6 * a.rows))
    tolerance = MARGIN_TOLERANCE * (min_product >= a.rows and degrees >= MIN_GROUPED_DEGREES)
    return float(
        _compute_sparse_null_mean(xs, ys, a.rows, tolerance, buffers, out.c_log_c, out.unit)
    )


@inner
def _compute_sparse_null_mean(
    xs: Array, ys: Array, rows: int, tolerance: float, buffers: Array, table: Array, unit: float
) -> float:
    """Compute E[G] under independence given the margins, where cells are hypergeometric."""
    mean = 0.0
    y_groups = _group_counts(ys, tolerance, buffers[2], buffers[3])
    for i in range(_group_counts(xs, tolerance, buffers[0], buffers[1])):
        for j in range(y_groups):
            r, s = buffers[0, i] / buffers[1, i], buffers[2, j] / buffers[3, j]
            expected = r * s / rows
            if expected >= MIN_DENSE_CELL_ROWS:
                spread = (1 - r / rows) * (1 - s / rows)
                skew = (1 - 2 * r / rows) * (1 - 2 * s / rows)
                higher = (spread / 2 - skew / 3 + spread**2 / (6 * expected)) / expected
                cell = spread * (rows / (rows - 1) + higher)
            else:
                c = int(max(0, r + s - rows))
                weight, total, moment = 1.0, 0.0, 0.0
                while weight > 1e-8 * total:
                    total += weight
                    moment += weight * table[c]
                    weight *= (r - c) * (s - c) / (float(c + 1) * (rows - r - s + c + 1))
                    c += 1
                cell = 2 * (moment / (total * unit) - expected * math.log(expected))
            mean += cell * buffers[1, i] * buffers[3, j]
    return mean


@inlined
def _group_counts(counts: Array, tolerance: float, sums: Array, sizes: Array) -> int:
    """Sum the positive counts in groups of a relative `tolerance`; return the number of groups."""
    length = 0
    for count in counts:
        i = 0
        while i < length and abs(count * sizes[i] - sums[i]) > tolerance * sums[i]:
            i += 1
        if i < length:
            sums[i], sizes[i] = sums[i] + count, sizes[i] + 1
        elif count:
            sums[i], sizes[i] = count, 1
            length += 1
    return length
