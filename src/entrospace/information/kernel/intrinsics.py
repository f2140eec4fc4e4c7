"""Vector operations that numba lacks. LLVM splits them into the vectors that the CPU has."""

# mypy: disable-error-code="untyped-decorator"

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from entrospace.information.kernel.codes import BATCH

WIDTH = 256  # one-hot bits that are added at once
BYTES = WIDTH // 8
STRIDE = WIDTH + 16  # between a tile's rows of counts, which then fall in different cache sets
LOOKUP_COLUMNS = 8  # sums that are held in registers at once
LANES = 32  # two-byte counts that are added at once


class _Bits(types.Type):  # type: ignore[misc]
    """`WIDTH` bits in registers."""


_bits = _Bits("Bits")
_WORDS = ir.VectorType(ir.IntType(64), WIDTH // 64)
register_model(_Bits)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _define_operator(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _bits if a == b == _bits else None)
    lower_builtin(operation, _bits, _bits)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")


def _get_ptr(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _broadcast_scalar(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(0))


@intrinsic
def clear_bits(_: Any) -> Any:
    """Return a vector of zero bits."""
    return _bits(), lambda *_: _WORDS(0)


@intrinsic
def count_batch(_: Any, table: Any, lines: Any, strides: Any, row: Any) -> Any:
    """Count `BATCH` rows from `row` on, each in the cell sum(lines[k][row] * strides[k]).

    `lines` is a tuple of code arrays. Cells are computed in one vector, and must be below 2**16.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        narrow, wide = (
            ir.VectorType(ir.IntType(size), BATCH) for size in (lines[0].dtype.bitwidth, 16)
        )
        word, cells = ir.IntType(64), wide(0)
        for k, kind in enumerate(lines):
            line, stride = (builder.extract_value(argument, k) for argument in args[1:3])
            codes = builder.load(_get_ptr(context, builder, kind, line, args[3], narrow), align=1)
            if narrow != wide:
                codes = (builder.zext if narrow.element.width < 16 else builder.trunc)(codes, wide)
            factor = _broadcast_scalar(builder, builder.trunc(stride, wide.element), wide)
            cells = builder.add(cells, builder.mul(codes, factor))
        # Extracting four cells at a time is faster.
        words = builder.bitcast(cells, ir.VectorType(word, BATCH // 4))
        counts = context.make_array(table)(context, builder, args[0]).data
        for i in range(BATCH // 4):
            packed = builder.extract_element(words, word(i))
            for lane in range(4):
                cell = builder.and_(builder.lshr(packed, word(16 * lane)), word(0xFFFF))
                count = builder.load(address := builder.gep(counts, [cell]))
                builder.store(builder.add(count, count.type(1)), address)

    return types.void(table, lines, strides, types.int64), emit


@intrinsic
def load_row(_: Any, tile: Any, row: Any) -> Any:
    """Load one row of a tile, which must be aligned to `BYTES`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        byte = builder.mul(args[1], args[1].type(BYTES))
        return builder.load(_get_ptr(context, builder, tile, args[0], byte, _WORDS), align=BYTES)

    return _bits(tile, types.int64), emit


@intrinsic
def add_digits(_: Any, row: Any, digits: Any) -> Any:
    """Add to `row` the numbers whose binary digits are the eight planes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        planes = [builder.extract_value(args[1], i) for i in range(8)]
        # Transposing 8 x 8 bits turns the planes into bytes, one for each count.
        for step, byte in ((4, 0x0F), (2, 0x33), (1, 0x55)):
            shift, mask = _WORDS(step), _WORDS(byte * 0x0101010101010101)
            for i in (i for i in range(8) if not i & step):
                low, high = planes[i], planes[i + step]
                swap = builder.and_(builder.xor(builder.lshr(low, shift), high), mask)
                planes[i] = builder.xor(low, builder.shl(swap, shift))
                planes[i + step] = builder.xor(high, swap)
        narrow, wide = (ir.VectorType(ir.IntType(size), BYTES) for size in (8, 32))
        for i, plane in enumerate(planes):
            address = _get_ptr(context, builder, row, args[0], ir.IntType(64)(BYTES * i), wide)
            counts = builder.zext(builder.bitcast(plane, narrow), wide)
            builder.store(builder.add(builder.load(address, align=4), counts), address, align=4)

    return types.void(row, digits), emit


@intrinsic
def add_multiple(_: Any, target: Any, base: Any, factor: Any, addend: Any) -> Any:
    """Set `target` to `base + factor * addend`, in `WIDTH` four-byte counts. They may be one."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = ir.VectorType(ir.IntType(32), BYTES)
        factors = _broadcast_scalar(builder, builder.trunc(args[2], vector.element), vector)
        for start in map(ir.IntType(64), range(0, WIDTH, BYTES)):
            result, first, second = (
                _get_ptr(context, builder, kind, args[i], start, vector)
                for i, kind in ((0, target), (1, base), (3, addend))
            )
            product = builder.mul(builder.load(second, align=4), factors)
            builder.store(builder.add(builder.load(first, align=4), product), result, align=4)

    return types.void(target, base, types.int64, addend), emit


@intrinsic
def sum_lookups(_: Any, table: Any, first: Any, height: Any, lookup: Any, sums: Any) -> Any:
    """Set `sums[c]` to the sum of `lookup[table[1 : height + 1, c]]`.

    It takes the `LOOKUP_COLUMNS` columns c from `first` on. The rows of `table` are `STRIDE` long.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        word = ir.IntType(64)
        counts, values, results = (
            context.make_array(kind)(context, builder, args[i]).data
            for i, kind in ((0, table), (3, lookup), (4, sums))
        )
        totals = [cgutils.alloca_once_value(builder, word(0)) for _ in range(LOOKUP_COLUMNS)]
        with cgutils.for_range(builder, args[2]) as loop:
            row = builder.gep(counts, [builder.add(args[1], builder.mul(loop.index, word(STRIDE)))])
            for c, total in enumerate(totals):
                count = builder.zext(builder.load(builder.gep(row, [word(STRIDE + c)])), word)
                # An atomic load is not vectorized, and scalar loads are faster than gathers.
                value = builder.load_atomic(builder.gep(values, [count]), "unordered", 8)
                builder.store(builder.add(builder.load(total), value), total)
        for c, total in enumerate(totals):
            builder.store(
                builder.load(total), builder.gep(results, [builder.add(args[1], word(c))])
            )

    return types.void(table, types.int64, types.int64, lookup, sums), emit


@intrinsic
def sum_lines(_: Any, source: Any, start: Any, step: Any, count: Any, target: Any, at: Any) -> Any:
    """Sum `count` lines of `LANES` counts, `step` apart from `start` on, into `target[at:]`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        narrow, wide = (ir.VectorType(ir.IntType(size), LANES) for size in (16, 32))
        total = cgutils.alloca_once_value(builder, narrow(0))
        with cgutils.for_range(builder, args[3]) as loop:
            index = builder.add(args[1], builder.mul(loop.index, args[2]))
            line = builder.load(_get_ptr(context, builder, source, args[0], index, narrow), align=2)
            builder.store(builder.add(builder.load(total), line), total)
        address = _get_ptr(context, builder, target, args[4], args[5], wide)
        builder.store(builder.zext(builder.load(total), wide), address, align=4)

    integer = types.int64
    return types.void(source, integer, integer, integer, target, integer), emit


@intrinsic
def sum_lanes(_: Any, source: Any, start: Any, count: Any) -> Any:
    """Sum the `count` two-byte counts from `start` on, which are at most `LANES`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), LANES)
        line = builder.load(_get_ptr(context, builder, source, args[0], args[1], vector), align=2)
        limit = _broadcast_scalar(builder, builder.trunc(args[2], vector.element), vector)
        kept = builder.icmp_signed("<", vector(list(range(LANES))), limit)
        kind = ir.FunctionType(vector.element, [vector])
        name = f"llvm.vector.reduce.add.v{LANES}i16"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [builder.select(kept, line, vector(0))])

    return types.uint16(source, types.int64, types.int64), emit
