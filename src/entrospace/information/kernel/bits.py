"""Bitset counting, for many variables of few bins.

A tile holds the bins of several variables as one-hot bits, `WIDTH` per row. Summing the rows of one
bin of x with carry-save adders gives one row of x's table with each of those variables.
"""

# mypy: disable-error-code="untyped-decorator"

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import uint64

from entrospace.information.kernel.codes import BATCH, Array, allocate_aligned
from entrospace.information.kernel.compiling import compiled, inlined, inner
from entrospace.information.kernel.groups import SortedRows
from entrospace.information.kernel.intrinsics import (
    BYTES,
    STRIDE,
    WIDTH,
    add_digits,
    add_multiple,
    clear_bits,
    load_row,
)
from entrospace.information.kernel.resolutions import (
    TileResolutions,
    plan_tile_resolutions,
    record_coarser,
    record_coarser_tile,
)
from entrospace.information.kernel.statistics import (
    PairCounts,
    Scratch,
    allocate_scratch,
    record_margins,
    record_pair,
    sum_tile_columns,
)

MAX_BITSET_BINS = 56  # with more, counting by cells is as fast as by bits
MAX_PRODUCT_ROWS = 2**32 // MAX_BITSET_BINS  # a column's sum of bin indices takes four bytes


def iter_tile_ranges(sizes: Array, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Yield ranges of the variables `first` to `last` whose bins fit in `WIDTH` bits.

    The last variables have the most partners, so their tiles are full and come first.
    """
    before = np.append(0, sizes.cumsum())
    while last > first:
        start = max(first, int(before.searchsorted(before[last] - WIDTH)))
        yield start, last
        last = start


def count_tile(
    codes: Array,
    sizes: Array,
    members: Array,
    by_bin: SortedRows,
    rows: int,
    out: PairCounts,
    products: Array,
    first: int,
    last: int,
) -> None:
    """Count `members[first:last]` against each other, and against every member before them.

    `products`, unless empty, receives each pair's sum of bin index products, indexed as `out.g`.
    That needs at most `MAX_PRODUCT_ROWS` rows.
    """
    tile = allocate_aligned(((codes.shape[1] + 1) * BYTES,), np.uint8)
    table = allocate_aligned((MAX_BITSET_BINS + 1, STRIDE), np.uint32)
    totals, moments = allocate_aligned((2, WIDTH), np.uint32)
    _set_bits(codes, sizes, members[first:last], by_bin.counts[first:last], tile, totals)
    scratch = allocate_scratch(MAX_BITSET_BINS, out)
    shifts = out.shifts[:, members[first:last]] if len(out.shifts) > 1 else out.shifts
    plan = plan_tile_resolutions(sizes[members[first:last]], shifts, totals, MAX_BITSET_BINS)
    buffers = tile, totals, table, table.ravel(), np.empty(WIDTH, np.int64), moments, plan, scratch
    _count_by_bits(sizes, members, rows, first, last, by_bin, *buffers, out, products)


@compiled
def _set_bits(
    codes: Array, sizes: Array, members: Array, counts: Array, tile: Array, totals: Array
) -> None:
    """Assign each bin a column c, which is bit c // BYTES of byte c % BYTES, and its total."""
    for chunk in range(0, codes.shape[1], 512):
        before = 0
        for j, y in enumerate(members):
            for b in range(sizes[y]):
                totals[before + b] = counts[j, b + 1]
            code = codes[y]
            for i in range(uint64(chunk), uint64(min(chunk + 512, len(code)))):
                column = uint64(before - 1) + code[i]
                bit = uint64(code[i] > 0) << (column // uint64(BYTES) & uint64(7))
                tile[i * uint64(BYTES) + column % uint64(BYTES)] |= bit
            before += sizes[y]


@compiled
def _count_by_bits(
    sizes: Array,
    members: Array,
    rows: int,
    first: int,
    last: int,
    by_bin: SortedRows,
    tile: Array,
    totals: Array,
    table: Array,
    flat_table: Array,
    joints: Array,
    moments: Array,
    plan: TileResolutions,
    scratch: Scratch,
    out: PairCounts,
    products: Array,
) -> None:
    for i in range(last - (not out.information)):
        x, xs = members[i], by_bin.counts[i, 1 : sizes[members[i]] + 1]
        _fill_tile_table(tile, totals, by_bin.orders[i], by_bin.starts[i], len(xs) + 1, table)
        stop = uint64(0)
        sum_tile_columns(table, xs, WIDTH, joints, out)
        if len(products):
            for c in range(WIDTH):
                moments[c] = 0
            for a in range(1, len(xs)):
                add_multiple(moments, moments, a, table[a + 1])
        for j in range(first, last):
            y = members[j]
            start, stop = stop, stop + uint64(sizes[y])
            if j < i + (not out.information):
                continue
            joint = np.int64(0)
            for c in range(start, stop):
                joint += joints[c]
            if len(products):
                product = 0
                for c in range(start, stop):
                    product += np.int64(c - start) * moments[c]
                products[uint64(out.starts[x] + y)] = product
            if by_bin.margins[i].rows == rows and by_bin.margins[j].rows == rows:
                ys = by_bin.counts[j, 1 : sizes[y] + 1]
                record_pair(x, y, joint, by_bin.margins[i], by_bin.margins[j], xs, ys, scratch, out)
            else:
                for c in range(start, stop):
                    scratch.y[c - start] = totals[c] - table[0, c]
                for a in range(len(xs)):
                    total = 0
                    for c in range(start, stop):
                        total += table[a + 1, c]
                    scratch.x[a] = total
                record_margins(x, y, joint, sizes, scratch, out)
                if len(out.shifts) > 1:
                    corner = STRIDE + np.int64(start)
                    record_coarser(x, y, flat_table, corner, STRIDE, sizes, scratch, out)
        if len(out.shifts) > 1 and by_bin.margins[i].rows == rows:
            record_coarser_tile(i, first, members, sizes, rows, by_bin, table, plan, scratch, out)


@inlined
def _fill_tile_table(
    tile: Array, totals: Array, order: Array, starts: Array, height: int, table: Array
) -> None:
    """Fill a row of `table` for each code of x. The modal code's row follows by subtraction."""
    modal_code = 0
    for a in range(height):
        if starts[a + 1] - starts[a] > starts[modal_code + 1] - starts[modal_code]:
            modal_code = a
    rest = table[modal_code]
    add_multiple(rest, totals, 0, totals)
    for a in range(height):
        if a != modal_code:
            row = table[a]
            for c in range(WIDTH):
                row[c] = 0
            for start in range(starts[a], starts[a + 1], 256 - BATCH):
                _add_rows(tile, order, start, min(start + 256 - BATCH, starts[a + 1]), row)
            add_multiple(rest, rest, -1, row)


@inner
def _add_rows(tile: Array, order: Array, start: int, stop: int, row: Array) -> None:
    """Add to `row` how many of the rows `order[start:stop]`, fewer than 256, have each bit set.

    The counts are held as eight planes of binary digits, and a tree of adders takes each batch.
    """
    d1 = d2 = d4 = d8 = d16 = d32 = d64 = d128 = clear_bits()
    for i in range(start, stop, BATCH):
        d1, d2, d4, first = _add_eight_rows(d1, d2, d4, tile, order, i)
        d1, d2, d4, second = _add_eight_rows(d1, d2, d4, tile, order, i + 8)
        d8, carry = _add_bits(d8, first, second)
        d16, carry = d16 ^ carry, d16 & carry
        d32, carry = d32 ^ carry, d32 & carry
        d64, d128 = d64 ^ carry, d128 | (d64 & carry)
    add_digits(row, (d1, d2, d4, d8, d16, d32, d64, d128))


@inlined
def _add_eight_rows(d1: Any, d2: Any, d4: Any, tile: Array, order: Array, i: int) -> Any:
    d1, a = _add_two_rows(d1, tile, order, i)
    d1, b = _add_two_rows(d1, tile, order, i + 2)
    d2, first = _add_bits(d2, a, b)
    d1, a = _add_two_rows(d1, tile, order, i + 4)
    d1, b = _add_two_rows(d1, tile, order, i + 6)
    d2, second = _add_bits(d2, a, b)
    d4, carry = _add_bits(d4, first, second)
    return d1, d2, d4, carry


@inlined
def _add_two_rows(d1: Any, tile: Array, order: Array, i: int) -> Any:
    return _add_bits(d1, load_row(tile, order[uint64(i)]), load_row(tile, order[uint64(i + 1)]))


@inlined
def _add_bits(digit: Any, a: Any, b: Any) -> Any:
    """Return the sum bit and the carry bit of a full adder."""
    odd = a ^ b
    return digit ^ odd, (a & b) | (digit & odd)
