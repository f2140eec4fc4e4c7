"""The compiled scan statistic: the most overdense rank window of each pair of variables."""

import math
from functools import lru_cache

import numpy as np
from numba import float32, uint64
from numpy.typing import NDArray
from scipy.special import gammaln

from entrospace.arrays import Floats, Ints, Singles
from entrospace.runtime.jit import jit

Counts = NDArray[np.int32]
Codes = NDArray[np.int8]

# Arrays of spans are padded to a multiple of this, so that vector loops leave no remainder.
LANES = 64
MIN_G = 2e-6  # a smaller statistic is rounding error


def find_densest_windows(classes: Codes, size: int, pairs: Ints) -> Floats:
    """Compute -log of the uncorrected p-value of each pair's window with the largest G.

    `classes` is variables by rows, with `size` bins and -1 for missing.
    """
    spans, tables = list_spans(size), np.zeros((len(pairs), 4), dtype=np.intp)
    cells, total = np.empty(1024, np.uint16), np.empty((size + 1, size + 1), np.int32)
    centred = np.zeros(size + 2, np.float32)
    strips = np.zeros((size + 2, len(spans) + -len(spans) % LANES), np.float32)
    buffers = cells, total.ravel(), total, centred, strips, strips[-1]
    _scan_pairs(classes, spans, _tabulate_x_log_x(classes.shape[1]), pairs, *buffers, tables)
    evidence, has_window = np.zeros(len(pairs)), tables[:, 0] > 0
    evidence[has_window] = _compute_hypergeometric_log_tail(*tables[has_window].T)
    return evidence


def list_spans(size: int) -> Ints:
    """List each span's first bin and the bin after its last.

    Spans are 1, 2, 4, ... bins wide, up to half of `size`, and overlap by half.
    """
    return np.array(
        [
            (low, low + width)
            for width in (1 << level for level in range(size.bit_length() - 1))
            for low in range(0, size - width + 1, max(1, width // 2))
        ]
    )


@lru_cache(maxsize=1)
def _tabulate_x_log_x(max_count: int) -> Floats:
    counts = np.arange(max_count + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1)), dtype=float)


@jit(error_model="numpy", _nrt=False)
def _scan_pairs(
    classes: Codes,
    spans: Ints,
    logs: Floats,
    pairs: Ints,
    cells: NDArray[np.uint16],
    flat: Counts,
    total: Counts,
    centred: Singles,
    strips: Singles,
    weights: Singles,
    tables: Ints,
) -> None:
    """Find each pair's best window, and write its count, its two margins and the rows to `tables`.

    `logs` is x log x. From `cells` to `weights` is scratch space; `flat` is a view of `total`. This
    is one function of plain loops because numba then compiles it in a third of the time.
    """
    size, count, one = uint64(len(total) - 1), uint64(len(spans)), uint64(1)
    for k in range(len(pairs)):
        x, y = pairs[k, 0], pairs[k, 1]
        for cell in range(len(flat)):
            flat[cell] = 0
        for start in range(0, classes.shape[1], len(cells)):
            done, length = uint64(start), uint64(min(len(cells), classes.shape[1] - start))
            for i in range(length):
                cells[i] = len(total) * (classes[x, done + i] + 1) + classes[y, done + i] + 1
            for i in range(length):
                flat[cells[i]] += 1
        # Row and column 0 took the missing values. They become the zeros of running sums, after
        # which `total[a, b]` counts the rows below class a of x and class b of y.
        total[0, 0] = 0
        for a in range(one, size + one):
            total[0, a] = total[a, 0] = 0
        for a in range(size):
            running = 0
            for b in range(size + one):
                running += total[a + one, b]
                total[a + one, b] = running + total[a, b]
        rows = total[size, size]
        one_row = 1 / (rows + 1e-9)
        for t in range(count):
            second = total[size, spans[t, 1]] - total[size, spans[t, 0]]
            weights[t] = 1 / math.sqrt(second * (1 - second * one_row) + 1e-9)
        # `strips[a, t]` is the excess of the rows below class a of x in span t of y, over its sd.
        for a in range(one, size + one):
            fraction = float32(total[a, size] * one_row)
            for b in range(size + one):
                centred[b] = float32(total[a, b]) - fraction * float32(total[size, b])
            for b in range(size):  # The spans of one and of two classes lie side by side.
                strips[a, b] = (centred[b + one] - centred[b]) * weights[b]
            for b in range(size):
                strips[a, b + size] = (centred[b + one + one] - centred[b]) * weights[b + size]
            for t in range(size + size - one, count):
                excess = centred[uint64(spans[t, 1])] - centred[uint64(spans[t, 0])]
                strips[a, t] = excess * weights[t]
        threshold = MIN_G
        for s in range(count):
            left, right = uint64(spans[s, 0]), uint64(spans[s, 1])
            first = total[right, size] - total[left, size]
            # Pearson's statistic needs no logarithm, and is never below half of G.
            limit = float32(math.sqrt(threshold * first * one_row * (1 - first * one_row) / 2))
            has_candidate = False
            for t in range(uint64(len(weights))):
                has_candidate |= strips[right, t] - strips[left, t] > limit
            for t in range(count * uint64(has_candidate)):
                if strips[right, t] - strips[left, t] <= limit:
                    continue
                low, high = uint64(spans[t, 0]), uint64(spans[t, 1])
                both = total[right, high] - total[right, low] - total[left, high] + total[left, low]
                second = total[size, high] - total[size, low]
                if both <= first * one_row * second:  # a rounding error passed a tiny limit
                    continue
                value = logs[both] + logs[first - both] + logs[second - both] + logs[rows]
                value += logs[rows - first - second + both] - logs[first] - logs[rows - first]
                value = 2 * (value - logs[second] - logs[rows - second])
                if value > threshold:
                    threshold, tables[k, 0], tables[k, 1] = value, both, first
                    tables[k, 2], tables[k, 3] = second, rows


def _compute_hypergeometric_log_tail(both: Ints, first: Ints, second: Ints, rows: Ints) -> Floats:
    """Compute -log P(count >= `both`), hypergeometric, for `both` above its expectation."""
    cells = np.array([both, rows - first - second + both, first - both, second - both], dtype=float)
    margins = np.array([first, second, rows - first, rows - second])
    log_term = (gammaln(margins + 1) - gammaln(cells + 1)).sum(axis=0) - gammaln(rows + 1)
    tail, term, active, steps = np.ones(len(rows)), np.ones(len(rows)), np.arange(len(rows)), 0
    while len(active):
        i = np.arange(steps, steps := 2 * steps + 16)[:, None]
        a, d, b, c = cells[:, active]
        terms = term * np.cumprod((b - i) * (c - i) / ((a + i + 1) * (d + i + 1)), axis=0)
        tail[active] += terms.sum(axis=0)
        active, term = active[terms[-1] > 1e-9], terms[-1, terms[-1] > 1e-9]
    return np.maximum(0, -log_term - np.log(tail))  # type: ignore[no-any-return]
