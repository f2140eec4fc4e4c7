"""Bins of any integer type and memory order, encoded for the counting kernel."""

import math
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from entrospace.errors import InputError
from entrospace.information.kernel.compiling import compiled
from entrospace.runtime.threads import map_in_threads

Array = NDArray[Any]

CACHE_LINE = 64  # bytes
WORD = 8  # byte codes in a 64-bit word
BATCH = 16  # rows that one step of a counting loop takes


def allocate_aligned(shape: tuple[int, ...], dtype: type) -> Array:
    """Allocate zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def encode_bins(bins: Array, threaded: bool) -> tuple[Array, NDArray[np.int64]]:
    """Return the codes and each variable's bin count, which includes empty bins.

    A code is the bin plus one, so 0 is missing. Missing values pad the last batch of rows. Codes
    are bytes if all fit.
    """
    rows = bins.shape[1]
    if bins.dtype.kind not in "iu":
        raise InputError(f"classes must be integers, got dtype {bins.dtype}")
    codes, bounds = _make_codes(bins, np.uint8, threaded)
    if bounds.max(initial=0) >= 2**8:
        codes, bounds = _make_codes(bins, np.uint16, threaded)
    sizes = np.where(bounds < 2**16, codes.max(axis=1, initial=0), bounds)
    # A large code indicates non-consecutive or negative labels.
    for j in (sizes > max(16, math.isqrt(rows))).nonzero()[0]:
        labels, renumbered = np.unique(bins[j], return_inverse=True)
        if labels[0] < -1:
            raise InputError(f"classes must be at least 0, or -1 for missing, got {labels[0]}")
        sizes[j] = np.count_nonzero(labels >= 0)
        if sizes[j] >= 2**16:
            codes = codes.astype(np.uint32, copy=False)
        codes[j, :rows] = renumbered + (labels[0] >= 0)
    return codes, sizes.astype(np.int64)


def _make_codes(bins: Array, dtype: type, threaded: bool) -> tuple[Array, Array]:
    """Return the codes truncated to `dtype`, and the bitwise OR of each variable's full codes."""
    variables, rows = bins.shape
    codes: Array = np.empty((variables, rows + -rows % BATCH), dtype)
    codes[:, rows:] = 0
    source = bins.view()
    source.flags.writeable = False  # so that one compiled version serves both kinds of array
    if bins.dtype == np.int8 and bins.flags.c_contiguous and bins.min(initial=0) >= -1:
        np.add(bins.view(np.uint8), 1, out=codes[:, :rows])  # avoids compilation
        return codes, np.zeros(variables, np.uint64)
    is_row_major = bins.flags.f_contiguous and not bins.flags.c_contiguous and dtype is np.uint8
    step = WORD * max(128, 2**17 // max(variables, 1))
    starts = range(0, rows, step)
    bounds = np.zeros((len(starts), variables), np.uint64)

    def copy_chunk(i: int) -> None:
        start, stop = starts[i], min(starts[i] + step, rows)
        if is_row_major:
            buffer = np.empty(variables, np.uint64)
            _copy_rows(source.T, start, stop, codes.view(np.uint64), buffer, bounds[i])
        else:
            _copy_columns(source, start, stop, codes, bounds[i])

    map_in_threads(copy_chunk, range(len(starts)), worthwhile=threaded)
    return codes, np.bitwise_or.reduce(bounds)


@compiled
def _copy_columns(bins: Array, start: int, stop: int, codes: Array, bounds: Array) -> None:
    """Copy a range of rows in cache-sized chunks, and update `bounds`."""
    for chunk in range(start, stop, 1024):
        for j in range(len(bins)):
            bound = bounds[j]
            for i in range(uint64(chunk), uint64(min(chunk + 1024, stop))):
                code = uint64(np.int64(bins[j, i]) + 1)
                codes[j, i] = code
                bound |= code
            bounds[j] = bound


@compiled
def _copy_rows(
    bins: Array, start: int, stop: int, words: Array, buffer: Array, bounds: Array
) -> None:
    """Transpose rows of `bins` (rows by variables) into little-endian words of byte codes."""
    for i in range(start, stop, WORD):
        for j in range(len(buffer)):
            word = bound = uint64(0)
            for k in range(WORD):
                code = uint64(np.int64(bins[uint64(min(i + k, stop - 1)), j]) + 1)
                word, bound = word | code << uint64(8 * k), bound | code
            buffer[j] = word
            bounds[j] |= bound
        mask = ~uint64(0) >> uint64(8 * max(0, i + WORD - stop))
        for j in range(len(buffer)):
            words[j, uint64(i) // uint64(WORD)] = buffer[j] & mask
