"""Rows sorted by bin, and counting by those groups for sparse contingency tables."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrospace.information.kernel.codes import BATCH, Array
from entrospace.information.kernel.compiling import compiled
from entrospace.information.kernel.statistics import (
    MARGIN,
    PairCounts,
    Scratch,
    compute_c_log_c,
    record_margins,
    summarize_margin,
)
from entrospace.runtime.threads import map_in_threads


class SortedRows(NamedTuple):
    """Per variable: the rows sorted by code, and each code's start, count and margin summary."""

    orders: Array
    starts: Array
    counts: Array
    margins: Array


def sort_rows(
    codes: Array, sizes: Array, members: Array, out: PairCounts, threaded: bool
) -> SortedRows:
    """Sort the rows by the code of each of the variables `members`."""
    max_size = int(sizes[members].max())
    length = codes.shape[1] + BATCH * (max_size + 1)
    by_bin = SortedRows(
        np.empty((len(members), length), np.uint16 if length < 2**16 else np.uint32),
        np.empty((len(members), max_size + 2), np.int64),
        np.zeros((len(members), max_size + 2), np.int64),
        np.empty(len(members), MARGIN),
    )
    step = 1 + 2**18 // length
    map_in_threads(
        lambda i: _sort_by_code(codes, sizes, members, i, min(i + step, len(members)), by_bin, out),
        range(0, len(members), step),
        worthwhile=threaded,
    )
    return by_bin


@compiled
def _sort_by_code(
    codes: Array,
    sizes: Array,
    members: Array,
    first: int,
    last: int,
    by_bin: SortedRows,
    out: PairCounts,
) -> None:
    """Run a counting sort. Each code's rows are padded to whole batches with a sentinel row."""
    for i in range(first, last):
        code, size = codes[members[i]], sizes[members[i]]
        order, starts, count = by_bin.orders[i], by_bin.starts[i], by_bin.counts[i]
        for c in code:
            count[c] += 1
        summarize_margin(count[1 : size + 1], by_bin.margins[i], out)
        end = 0
        for c in range(size + 2):
            starts[c] = end + count[c]
            end = starts[c] + -starts[c] % BATCH
            for index in range(starts[c], end):
                order[index] = len(code)
        for offset in range(len(code)):
            row = uint64(len(code) - 1 - offset)
            starts[code[row]] -= 1
            order[uint64(starts[code[row]])] = row


@compiled
def count_by_groups(
    codes: Array,
    sizes: Array,
    x: int,
    others: Array,
    order: Array,
    starts: Array,
    count: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Count one row of each table at a time, and visit only its non-zero cells."""
    for y in others:
        joint, line, code = np.int64(0), scratch.buffers[0], codes[y]
        for b in range(sizes[y]):
            line[b + 1] = scratch.y[b] = 0
        for a in range(sizes[x]):
            scratch.x[a] = 0
            indices = range(starts[a + 1], starts[a + 1] + count[a + 1])
            for index in indices:
                c = code[order[index]]
                if c:
                    joint += compute_c_log_c(line[c] + 1, out) - compute_c_log_c(line[c], out)
                    line[c] += 1
                    scratch.x[a] += 1
                    scratch.y[c - 1] += 1
            for index in indices:
                line[code[order[index]]] = 0
        record_margins(x, y, joint, sizes, scratch, out)
