"""Proposing rows: overdense windows of two variables, each extended greedily to a box in more.

A window need not be significant, so a cluster's evidence adds up over all its variables. Scores
are log-likelihood ratios, less the log of the number of windows tried.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from entrospace.arrays import Floats, Ints
from entrospace.runtime.jit import jit
from entrospace.runtime.threads import map_chunks, map_in_threads

type Codes = NDArray[np.uint8]
type Shorts = NDArray[np.uint16]
type Counts = NDArray[np.int32]

# Limits of cost: the bins, the variables of a box, the rows that extend it, and the work of a task.
MAX_BINS, MAX_BOX_VARIABLES, MAX_BOX_ROWS, TASK_COST = 64, 5, 2000, 30_000_000
# A lower score than this would often narrow a box by chance.
MIN_BOX_GAIN = 2.0


class Seed(NamedTuple):
    """The `rows` of a box in some `variables`, its `score`, and the `kind` of its window."""

    score: float
    variables: Ints
    rows: Ints
    kind: int = 0


class Windows(NamedTuple):
    """Windows by decreasing score.

    A box is two variables, their first bins, the width, and a kind: the width again, or 0 at an
    edge of the grid, where any strong dependence piles up rows.
    """

    scores: Floats
    boxes: Ints


class RankGrid:
    """Equal-count bins of `values`, variables by rows, that leave a row in an average cell.

    `codes` holds each cell's bin, or `size` if it is missing. Under independence, all windows of
    one width have the same expected count.
    """

    def __init__(self, values: Floats) -> None:
        self.size = min(MAX_BINS, 1 << max(3, math.isqrt(values.shape[1]).bit_length() - 1))
        self.codes = np.empty(values.shape, np.uint8)
        self._row_codes = np.empty(values.shape[::-1], np.uint8)
        # The first `_lengths[j]` entries of `_order[j]` are the rows with a value, by rank.
        self._order = np.empty(values.shape, np.int32)
        self._lengths = np.full(len(values), values.shape[1])

        def sort_rows(part: slice) -> None:
            # With the row's index in the last bits of each value, sort does the work of argsort in
            # half the time. NaN would lose those bits.
            keys = np.fmin(values[part], np.finfo(float).max, order="C")
            bits, mask = keys.view(np.int64), (1 << values.shape[1].bit_length()) - 1
            bits &= ~mask
            bits |= np.arange(values.shape[1])
            keys.sort(axis=1)
            np.bitwise_and(bits, mask, out=self._order[part], casting="unsafe")

        map_chunks(sort_rows, values.shape, 1)
        self.update_bins(values, np.arange(len(values)))

    def update_bins(self, values: Floats, variables: Ints) -> None:
        """Bin `variables` anew, after more of their `values` have become NaN."""
        values = np.ascontiguousarray(values)
        _assign_bins(values, variables, self.size, self._order, self._lengths, self.codes)
        self._row_codes[:, variables] = self.codes[variables].T

    def scan_pairs(self, pairs: Ints, count: int) -> Windows:
        """Find each pair's best windows at each width, and keep the best `count` of all."""
        # About `e ** -score / 4` windows of an independent pair reach a score.
        min_score = math.log(len(pairs) / count) - 3
        shape = self.size.bit_length() - 3, 2, max(1, min(4, 500 // len(pairs)))

        def scan_batch(batch: Ints) -> Windows:
            scores = np.full((len(batch), *shape), min_score)
            corners = np.empty((*scores.shape, 2), np.uint8)
            tables = np.empty((2, (self.size + 1) ** 2), np.int32)
            cells = np.empty(1024, np.uint16)
            _scan_pairs(self.codes, batch, self.size, cells, tables[0], tables[1], scores, corners)
            index = pair, level, is_edge, _ = np.nonzero(scores > min_score)
            width = 2 << level
            boxes = np.column_stack([batch[pair], corners[index], width, width * (1 - is_edge)])
            return Windows(scores[index], boxes)

        step = max(16, TASK_COST // (self.codes.shape[1] + self.size**2))
        batches = [pairs[start : start + step] for start in range(0, len(pairs), step)]
        parts = map_in_threads(scan_batch, batches, worthwhile=len(batches) > 1)
        scores, boxes = map(np.concatenate, zip(*parts, strict=True))
        return select_windows(scores, boxes, count)

    def extend_windows(self, windows: Windows, min_score: float) -> list[Seed]:
        """Extend each window, and list the boxes that reach `min_score`."""
        rows, variables, table, sums = self._allocate_buffers()
        grid, seeds, index = (self._row_codes, self._order, self._lengths), list[Seed](), -1
        while True:
            index, score, size, count = _find_next_box(
                *grid, *windows, index + 1, min_score, rows, variables, table, sums
            )
            if index == len(windows.scores):
                return seeds
            kind = windows.boxes[index, 5]
            seeds.append(Seed(score, variables[:count].copy(), np.sort(rows[:size]), kind))

    def extend_rows(self, members: Ints) -> Seed:
        """Find the best box among `members`."""
        rows, variables, *scratch = self._allocate_buffers()
        rows[: len(members)] = members
        gain, size, count = _extend_box(self._row_codes, len(members), 0, rows, variables, *scratch)
        return Seed(gain, variables[:count], rows[:size])

    def _allocate_buffers(self) -> tuple[Ints, Ints, Shorts, Shorts]:
        """Allocate a box's rows and variables, and two flat tables of bins by variables."""
        rows = np.empty(self.codes.shape[1] + 1, np.intp)
        table, sums = np.empty((2, (self.size + 1) * len(self.codes)), np.uint16)
        return rows, np.empty(MAX_BOX_VARIABLES, np.intp), table, sums


def select_windows(scores: Floats, boxes: Ints, count: int) -> Windows:
    """Select the best `count` windows and the best few of each kind, by decreasing score."""
    order = np.argsort(-scores, kind="stable")
    kept, kinds = np.arange(len(order)) < count, boxes[order, 5]
    for kind in np.flatnonzero(np.bincount(kinds)):
        kept[np.flatnonzero(kinds == kind)[:4]] = True
    return Windows(scores[order[kept]], boxes[order[kept]])


@jit(error_model="numpy", _nrt=False)
def _assign_bins(
    values: Floats, variables: Ints, size: int, order: Counts, lengths: Ints, codes: Codes
) -> None:
    """Drop the rows without a value from `order`, and fill `codes`, for some `variables`."""
    for j in variables:
        length = 0
        for rank in range(lengths[j]):
            order[j, uint64(length)] = row = order[j, rank]
            length += not math.isnan(values[j, uint64(row)])
        lengths[j] = length
        for row in range(codes.shape[1]):
            codes[j, row] = size
        for code in range(size):
            for rank in range(code * length // size, (code + 1) * length // size):
                codes[j, uint64(order[j, uint64(rank)])] = code


@jit(error_model="numpy", _nrt=False)
def _scan_pairs(
    codes: Codes,
    pairs: Ints,
    size: int,
    cells: Shorts,
    table: Counts,
    sums: Counts,
    scores: Floats,
    corners: Codes,
) -> None:
    """Raise `scores`, pairs by widths by inner and edge by slots, and record the windows' corners.

    `table` holds a pair's counts in rows of `side + 1`, and `sums` those of each 2 x 2 window, of
    which every other one is a cell at the next width.
    """
    for k in range(len(pairs)):
        x, y, side, total = pairs[k, 0], pairs[k, 1], size, codes.shape[1]
        for cell in range(len(table)):
            table[cell] = 0
        for start in range(0, total, len(cells)):
            done, length = uint64(start), uint64(min(len(cells), total - start))
            for i in range(length):
                cells[i] = (size + 1) * codes[x, done + i] + codes[y, done + i]
            for i in range(length):
                table[cells[i]] += 1
        for a in range(size + 1):
            total -= table[a * (size + 1) + size] + table[size * (size + 1) + a] * (a < size)
            table[a * (size + 1) + size] = 0
        for level in range(scores.shape[1]):
            stride, fullest = uint64(side + 1), np.int32(0)
            for i in range(uint64((side - 1) * (side + 1) - 1)):
                right = i + uint64(1)
                sums[i] = table[i] + table[right] + table[i + stride] + table[right + stride]
                fullest = max(fullest, sums[i])
            mean = 4 * total / side**2 + 1e-9
            min_count = _compute_count_bound(
                mean, max(scores[k, level, 0, 0] + 2 * math.log(side - 1), 2.0)
            )
            if fullest > min_count:
                _score_windows(table, sums, side, min_count, mean, level, scores[k], corners[k])
            side //= 2
            for a in range(side):
                source, target = uint64(2 * a) * stride, uint64(a * (side + 1))
                for b in range(uint64(side)):
                    table[target + b] = sums[source + b + b]
                table[target + uint64(side)] = 0


@jit(error_model="numpy", _nrt=False)
def _score_windows(
    table: Counts,
    sums: Counts,
    side: int,
    min_count: int,
    mean: float,
    level: int,
    scores: Floats,
    corners: Codes,
) -> None:
    """Score the local maxima of `sums` above `min_count`. Each may replace the lowest slot.

    A window's expected count is the larger of `mean` and the mean of the ring of windows around
    it, so smooth dependence scores low.
    """
    stride, last = side + 1, side - 2
    for i in range((side - 1) * stride - 1):
        observed = sums[uint64(i)]
        if observed <= min_count:
            continue
        a, b = i // stride, i % stride
        if b > last or observed < max(
            max(sums[i - stride * (a > 0)], sums[i + stride * (a < last)]),
            max(sums[i - (b > 0)], sums[i + (b < last)]),
        ):
            continue
        ring, area = -observed, -4
        for s in range(max(a - 2, 0), min(a + 4, side)):
            for t in range(max(b - 2, 0), min(b + 4, side)):
                ring, area = ring + table[uint64(s * stride + t)], area + 1
        expected = max(mean, 4 * ring / area)
        if observed <= expected:
            continue
        score = observed * math.log(observed / expected) - observed + expected
        score -= 2 * math.log(side - 1)
        edge, slot = int(min(a, b) == 0 or max(a, b) == last), 0
        for other in range(scores.shape[2]):
            if scores[level, edge, other] < scores[level, edge, slot]:
                slot = other
        if score > scores[level, edge, slot]:
            scores[level, edge, slot] = score
            corners[level, edge, slot, 0], corners[level, edge, slot, 1] = a << level, b << level


@jit(error_model="numpy", _nrt=False)
def _find_next_box(
    codes: Codes,
    order: Counts,
    lengths: Ints,
    scores: Floats,
    boxes: Ints,
    start: int,
    min_score: float,
    rows: Ints,
    variables: Ints,
    table: Shorts,
    sums: Shorts,
) -> tuple[int, float, int, int]:
    """Extend the windows from index `start` on, until a box reaches `min_score`.

    Returns its index and score, and its lengths in `rows` and `variables`.
    """
    bins = len(table) // codes.shape[1] - 1
    for index in range(start, len(boxes)):
        size, count = _select_rows(codes, order, lengths, boxes[index], bins, rows, variables)
        gain, size, count = _extend_box(codes, size, count, rows, variables, table, sums)
        if scores[index] + gain >= min_score:
            return index, scores[index] + gain, size, count
    return len(boxes), 0.0, 0, 0


@jit(error_model="numpy", _nrt=False)
def _select_rows(
    codes: Codes, order: Counts, lengths: Ints, box: Ints, bins: int, rows: Ints, variables: Ints
) -> tuple[int, int]:
    """Write a window's rows and variables, and return their lengths."""
    x, y, first_x, first_y, width = box[0], box[1], box[2], box[3], box[4]
    variables[0], variables[1], size = x, y, 0
    for rank in range(first_x * lengths[x] // bins, (first_x + width) * lengths[x] // bins):
        rows[uint64(size)] = row = order[x, uint64(rank)]
        size += uint64(codes[uint64(row), y] - first_y) < uint64(width)
    return size, len(box[:2])


@jit(error_model="numpy", _nrt=False)
def _extend_box(
    codes: Codes, size: int, count: int, rows: Ints, variables: Ints, table: Shorts, sums: Shorts
) -> tuple[float, int, int]:
    """Narrow the first `size` of `rows` to their best interval in a further variable, repeatedly.

    `codes` is rows by variables, and the box starts with `count` of `variables`. Returns the gain
    in score and both new lengths. `table` and `sums` are as in `_scan_pairs`, in one dimension.
    """
    stride, gain = codes.shape[1], 0.0
    bins = len(table) // stride - 1
    while count < len(variables):
        best, variable, first, width = MIN_BOX_GAIN, -1, 0, 0
        side, total = bins, min(size, MAX_BOX_ROWS)
        for cell in range(len(table)):
            table[cell] = 0
        for i in range(total):
            row = uint64(rows[i])
            for k in range(uint64(stride)):
                table[uint64(codes[row, k]) * uint64(stride) + k] += 1
        for v in range(count):
            for b in range(bins):
                table[b * stride + variables[v]] = 0
        while side >= 4:
            fullest = np.uint16(0)
            for k in range(uint64((side - 1) * stride)):
                sums[k] = table[k] + table[k + uint64(stride)]
                fullest = max(fullest, sums[k])
            penalty = math.log(stride * side)
            min_count = _compute_count_bound(2 * total / side, (best + penalty) * (1 - 2 / side))
            for cell in range((side - 1) * stride if fullest > min_count else 0):
                observed = np.intp(sums[uint64(cell)])
                if observed <= min_count:
                    continue
                low, j, ring, area = cell // stride, cell % stride, -observed, -2
                for b in range(max(low - 2, 0), min(low + 4, side)):
                    ring, area = ring + table[b * stride + j], area + 1
                n = total - np.intp(table[bins * stride + j])
                expected = max(2 * n / side, 2 * ring / area)
                if observed <= expected:
                    continue
                ratio = observed * math.log(observed / expected) - penalty
                ratio += (n - observed) * math.log((n - observed + 1e-9) / (n - expected))
                if ratio > best:
                    best, variable, first, width = ratio, j, low * bins // side, 2 * bins // side
            side //= 2
            for b in range(side):
                source, target = uint64(2 * b * stride), uint64(b * stride)
                for k in range(uint64(stride)):
                    table[target + k] = sums[source + k]
        if variable < 0:
            break
        kept = 0
        for i in range(size):
            rows[kept] = rows[i]
            kept += first <= codes[rows[i], variable] < first + width
        gain, size, variables[count], count = gain + best, kept, variable, count + 1
    return gain, size, count


@jit(error_model="numpy", _nrt=False)
def _compute_count_bound(mean: float, ratio: float) -> int:
    """Compute a count up to which the Poisson log-likelihood ratio is below `ratio`."""
    return int(mean + math.sqrt(2 * ratio * mean) + ratio / 8)
