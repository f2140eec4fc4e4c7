"""Coarser contingency tables, as sums of adjacent rows and columns of a counted one."""

# mypy: disable-error-code="untyped-decorator"

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrospace.information.kernel.codes import Array, allocate_aligned
from entrospace.information.kernel.compiling import inlined, inner
from entrospace.information.kernel.groups import SortedRows
from entrospace.information.kernel.intrinsics import STRIDE, WIDTH, add_multiple
from entrospace.information.kernel.statistics import (
    MARGIN,
    PairCounts,
    Scratch,
    compute_c_log_c,
    record_g,
    sum_tile_columns,
    summarize_margin,
)


@inner
def record_coarser(
    x: int,
    y: int,
    table: Array,
    start: int,
    stride: int,
    sizes: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Record G at each further resolution of `out.shifts`, overwriting the table of `x` by `y`.

    Its cell (a, b) is `table[start + a * stride + b]`.
    """
    height, width = sizes[x], sizes[y]
    for resolution in range(1, len(out.shifts)):
        x_shift = out.shifts[resolution, x] - out.shifts[resolution - 1, x]
        y_shift = out.shifts[resolution, y] - out.shifts[resolution - 1, y]
        if not x_shift and not y_shift:
            continue
        xs, ys = (
            scratch.x[: (height + x_shift) >> x_shift],
            scratch.y[: (width + y_shift) >> y_shift],
        )
        joint = _merge_cells(table, start, stride, height, width, xs, ys, out)
        height, width = len(xs), len(ys)
        a, b = scratch.margins[0], scratch.margins[1]
        summarize_margin(xs, a, out)
        summarize_margin(ys, b, out)
        information = max(0, compute_c_log_c(a.rows, out) - a.c_log_c + joint - b.c_log_c)
        record_g(
            out.starts[min(x, y)] + max(x, y), resolution, information, a, b, xs, ys, scratch, out
        )


@inlined
def _merge_cells(
    table: Array,
    start: int,
    stride: int,
    height: int,
    width: int,
    xs: Array,
    ys: Array,
    out: PairCounts,
) -> int:
    """Merge adjacent bins in place to the lengths of the margins; return the sum of c log c."""
    joint, x_shift, y_shift = 0, len(xs) < height, len(ys) < width
    for b in range(len(ys)):
        ys[b] = 0
    for a in range(len(xs)):
        # A bin without a partner reads itself twice, and masks the second value.
        has_lower = x_shift & (2 * a + 1 < height)
        upper = start + (a << x_shift) * stride
        lower, target, total = upper + has_lower * stride, start + a * stride, 0
        for b in range(len(ys)):
            has_right = y_shift & (2 * b + 1 < width)
            left = b << y_shift
            right = left + has_right
            count = table[uint64(upper + left)] + has_lower * table[uint64(lower + left)]
            count += has_right * (
                table[uint64(upper + right)] + has_lower * table[uint64(lower + right)]
            )
            table[uint64(target + b)] = count
            total, ys[b] = total + count, ys[b] + count
            joint += compute_c_log_c(count, out)
        xs[a] = total
    return joint


class TileResolutions(NamedTuple):
    """How the columns of a bitset tile merge. Each array has a line per resolution.

    Column c sums the columns `left[c]` and `right[c]` of the previous resolution, where `WIDTH`
    stands for none. The tile's variable j has the columns from `starts[j]`, with the `totals` of
    its bins and their summary in `margins[j]`. `lines` and `joints` are buffers.
    """

    left: Array
    right: Array
    starts: Array
    totals: Array
    margins: Array
    lines: Array
    joints: Array


def plan_tile_resolutions(
    sizes: Array, shifts: Array, totals: Array, height: int
) -> TileResolutions:
    """Plan the merges of a tile whose variables have these `sizes`, `shifts` and bin `totals`.

    Its tables have up to `height` rows.
    """
    starts = np.zeros((len(shifts), len(sizes) + 1), np.int64)
    left, right = np.full((2, len(shifts), WIDTH), WIDTH, np.uint32)
    merged = np.zeros((len(shifts), WIDTH + 1), np.int64)
    starts[0, 1:], merged[0, :WIDTH] = sizes.cumsum(), totals
    for r in range(1, len(shifts)):
        shift = (shifts[r] - shifts[r - 1]).astype(np.int64)
        sizes = (sizes + shift) >> shift
        starts[r, 1:], owner = sizes.cumsum(), np.arange(len(sizes)).repeat(sizes)
        first = starts[r - 1, owner] + ((np.arange(len(owner)) - starts[r, owner]) << shift[owner])
        has_right = (shift[owner] > 0) & (first + 1 < starts[r - 1, owner + 1])
        left[r, : len(owner)], right[r, : len(owner)] = first, np.where(has_right, first + 1, WIDTH)
        merged[r, :WIDTH] = merged[r - 1, left[r]] + merged[r - 1, right[r]]
    margins = np.zeros((len(shifts), len(sizes)), MARGIN)
    buffers = allocate_aligned((height, STRIDE), np.uint32), np.empty(WIDTH, np.int64)
    return TileResolutions(left, right, starts, merged, margins, *buffers)


@inner
def record_coarser_tile(
    i: int,
    first: int,
    members: Array,
    sizes: Array,
    rows: int,
    by_bin: SortedRows,
    table: Array,
    plan: TileResolutions,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Do as `record_coarser` for `members[i]` with a tile's variables without missing values.

    Their margins are the same for all pairs, and the rows of `table` merge for all at once.
    """
    x, lines, joints, a = members[i], plan.lines, plan.joints, scratch.margins[0]
    xs = scratch.x[: sizes[x]]
    for row in range(len(xs)):
        xs[row] = by_bin.counts[i, row + 1]
    for r in range(1, len(out.shifts)):
        shift, height = out.shifts[r, x] - out.shifts[r - 1, x], len(xs)
        left, right, starts = plan.left[r], plan.right[r], plan.starts[r]
        merged_height = (height + shift) >> shift
        for row in range(merged_height):
            upper = row << shift
            if shift and upper + 1 < height:
                xs[row] = xs[upper] + xs[upper + 1]
                add_multiple(lines[row], table[upper + 1], 1, table[upper + 2])
            else:
                xs[row] = xs[upper]
                add_multiple(lines[row], table[upper + 1], 0, table[upper + 1])
        xs = xs[:merged_height]
        for row in range(merged_height):
            line, target = lines[row], table[row + 1]
            for c in range(uint64(starts[-1])):
                target[c] = line[left[c]] + line[right[c]]
        sum_tile_columns(table, xs, starts[-1], joints, out)
        summarize_margin(xs, a, out)
        for j in range(max(0, i + 1 - first), len(starts) - 1):
            if by_bin.margins[first + j].rows < rows:
                continue
            ys, b = plan.totals[r, starts[j] : starts[j + 1]], plan.margins[r, j]
            if not b.rows:
                summarize_margin(ys, b, out)
            information = compute_c_log_c(rows, out) - a.c_log_c - b.c_log_c
            for c in range(uint64(starts[j]), uint64(starts[j + 1])):
                information += joints[c]
            pair = out.starts[x] + members[first + j]
            record_g(pair, r, max(0, information), a, b, xs, ys, scratch, out)
