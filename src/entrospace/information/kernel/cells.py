"""Direct counting: each row increments one cell of the pair's contingency table."""

# mypy: disable-error-code="untyped-decorator"

import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba import uint64

from entrospace.information.kernel.codes import BATCH, Array
from entrospace.information.kernel.compiling import compiled, expanded, inlined
from entrospace.information.kernel.groups import count_by_groups, sort_rows
from entrospace.information.kernel.intrinsics import LANES, count_batch, sum_lanes, sum_lines
from entrospace.information.kernel.resolutions import record_coarser
from entrospace.information.kernel.statistics import (
    PairCounts,
    Scratch,
    allocate_scratch,
    compute_c_log_c,
    record_margins,
)

# A larger table is counted in bytes, which hold a cell if few rows share it. Four-byte counts are
# faster while they fit in the L1 cache, except on Zen 5.
MAX_CACHED_CELLS = 1024 if get_host_cpu_name() == "znver5" else 8192
MAX_BYTE_CELL_ROWS = 128
MIN_CUBE_ROWS_PER_CELL = 4  # of a two-way table; they amortize summing out a cube
MAX_CUBE_ROWS = 2**16 - 1  # a cube has two-byte counts
MAX_CUBE_BINS = 24  # a larger cube would exceed the L1 cache


def count_by_cells(
    codes: Array, sizes: Array, by_bits: Array, min_y: int, out: PairCounts, first: int, last: int
) -> None:
    """Count the pairs x < y with y >= `min_y`, except bitset pairs.

    Calls whose ranges `first` to `last` partition the variables count every such pair once.
    """
    max_size = int(sizes.max())
    capacity = min((max_size + 1) ** 2, max(2**16, codes.shape[1]))
    table, scratch = np.empty(capacity + LANES, np.uint32), allocate_scratch(max_size, out)
    suits_cubes = MIN_CUBE_ROWS_PER_CELL * (max_size + 1) ** 2 <= codes.shape[1] <= MAX_CUBE_ROWS
    if suits_cubes and max_size <= MAX_CUBE_BINS and not by_bits.any():
        cube = np.empty((max_size + 1) ** 3 + LANES, np.uint16)
        _count_by_cubes(codes, sizes, min_y, first, last, cube, table, scratch, out)
        return
    sparse = capacity > max(MAX_CACHED_CELLS, codes.shape[1] / MAX_BYTE_CELL_ROWS)
    byte_table = np.empty(capacity, np.uint8) if sparse else None
    _count_tables(
        codes, sizes, by_bits, min_y, first, last, table[:capacity], byte_table, scratch, out
    )
    if (max_size + 1) ** 2 == capacity:
        return
    for x in range(first, last):
        later = np.arange(max(min_y, x + (not out.information)), len(sizes))
        if len(others := later[(sizes[x] + 1) * (sizes[later] + 1) > capacity]):
            orders, starts, counts, _ = sort_rows(codes, sizes, np.array([x]), out, False)
            count_by_groups(codes, sizes, x, others, orders[0], starts[0], counts[0], scratch, out)


@compiled
def _count_tables(
    codes: Array,
    sizes: Array,
    by_bits: Array,
    min_y: int,
    first: int,
    last: int,
    table: Array,
    byte_table: Array | None,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    for x in range(first, last):
        overflowed = False
        for y in range(max(min_y, x + (not out.information)), len(sizes)):
            stride = sizes[y] + 1
            cells = (sizes[x] + 1) * stride
            if cells > len(table) or (by_bits[x] and by_bits[y]):
                continue
            # A table too large for the L1 cache may fit as bytes, unless a count overflows.
            in_bytes = False
            if byte_table is not None and cells > MAX_CACHED_CELLS and not overflowed:
                _fill_table(byte_table[:cells], stride, codes[x], codes[y])
                total = 0
                for cell in range(cells):
                    table[cell] = byte_table[cell]
                    total += byte_table[cell]
                in_bytes = total == codes.shape[1]
                overflowed = not in_bytes
            if not in_bytes:
                _fill_table(table[:cells], stride, codes[x], codes[y])
            _record_table(x, y, table, sizes, scratch, out)


@compiled
def _count_by_cubes(
    codes: Array,
    sizes: Array,
    min_y: int,
    first: int,
    last: int,
    cube: Array,
    table: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Count up to three pairs in one three-way table, whose last variable is `first` to `last`.

    With variables numbered from 1, the triples (i, j, i xor j) hold each pair once: they are a
    Steiner triple system. Where the third variable does not exist, two pairs share a table.
    """
    for z in range(max(first, min_y), last):
        pending, stop = -1, z + out.information
        for y in range(stop + 1):
            x = ((y + 1) ^ (z + 1)) - 1
            is_triple = y < stop and 0 <= x < len(sizes) and max(x, y) >= min_y
            if y == stop:
                x, pair_count = pending, int(pending >= 0)
            elif is_triple:
                pair_count = 3 * (x < y)
            elif pending < 0:
                pending, pair_count = y, 0
            else:
                x, pending, pair_count = pending, -1, 2
            if pair_count:
                _count_cube(codes, sizes, x, min(y, z), z, pair_count, cube, table, scratch, out)


@expanded
def _count_cube(
    codes: Array,
    sizes: Array,
    x: int,
    y: int,
    z: int,
    pair_count: int,
    cube: Array,
    table: Array,
    scratch: Scratch,
    out: PairCounts,
) -> None:
    """Record the first `pair_count` of the pairs (x, z), (y, z) and (x, y)."""
    line = sizes[z] + 1
    plane = line * (sizes[y] + 1)
    for cell in range(plane * (sizes[x] + 1)):
        cube[cell] = 0
    lines = codes[x], codes[y], codes[z]
    for row in range(0, codes.shape[1], BATCH):
        count_batch(cube, lines, (plane, line, 1), row)
    for pair in range(pair_count):
        u, v = (y if pair == 1 else x), (y if pair == 2 else z)
        stride, step = (line, plane) if pair == 1 else (plane, line)
        width = sizes[v] + 1
        for a in range(sizes[u] + 1):
            if pair < 2:
                sum_lines(cube, a * stride, step, sizes[x + y - u] + 1, table, a * width)
            else:
                for b in range(width):
                    table[uint64(a * width + b)] = sum_lanes(cube, a * plane + b * line, line)
        _record_table(u, v, table, sizes, scratch, out)


@expanded
def _record_table(
    x: int, y: int, table: Array, sizes: Array, scratch: Scratch, out: PairCounts
) -> None:
    """Record a pair from its contingency table, whose first row and column count missing values."""
    joint = _reduce_table(table, sizes[x], sizes[y], scratch.x, scratch.y, out)
    record_margins(x, y, joint, sizes, scratch, out)
    if len(out.shifts) > 1:
        record_coarser(x, y, table, sizes[y] + 2, sizes[y] + 1, sizes, scratch, out)


@inlined
def _reduce_table(
    table: Array, height: int, width: int, rows: Array, columns: Array, out: PairCounts
) -> int:
    """Return a table's sum of c log c, and fill its margins. Index 0 counts missing values."""
    joint = 0
    for b in range(width):
        columns[b] = 0
    for a in range(height):
        total, bits, row = 0, 0, table[(a + 1) * (width + 1) + 1 :]
        for b in range(width):
            total += row[b]
            bits |= row[b]
            columns[b] += row[b]
        rows[a] = total
        if bits < len(out.c_log_c):  # the same sums, without a check for each cell
            for b in range(width):
                joint += out.c_log_c[row[b]]
        else:
            for b in range(width):
                joint += compute_c_log_c(row[b], out)
    return joint


@inlined
def _fill_table(table: Array, stride: int, x: Array, y: Array) -> None:
    """Count one contingency table."""
    for cell in range(len(table)):
        table[cell] = 0
    if len(table) > 2**16:
        for row in range(len(x)):
            table[x[row] * uint64(stride) + y[row]] += 1
    else:
        for row in range(0, len(x), BATCH):
            count_batch(table, (x, y), (stride, 1), row)
