"""The resolutions at which the G test runs: one fine discretization, and its successive halvings.

The most powerful bin count follows a cluster's width, which is unknown, more than the row count.
"""

import math

import numpy as np
from numpy.typing import NDArray

from entrospace.arrays import Mask
from entrospace.information.discretization import Bins, compute_bin_count

Shifts = NDArray[np.int8]

MIN_BINS = 4  # two cannot detect a parabola, and three only a centred one
MIN_ROWS_PER_CELL = 3  # in an average cell, at the minimum bin count
# Fewer bins than this are doubled for narrow clusters, if that leaves enough rows in a cell.
MIN_FINE_BINS, MIN_FINE_ROWS_PER_CELL = 12, 7


def choose_bin_counts(rows: int, classing: str) -> tuple[int, int]:
    """Return the bin count that is counted, and the one from which strengths are estimated.

    The second is the notes' count, raised to detect a curve; for nested means it is rounded up to
    a power of two. The first is equal to it, or twice as large.

    >>> [choose_bin_counts(rows, "equal_count") for rows in (100, 2000, 10_000)]
    [(4, 4), (14, 7), (16, 16)]
    """
    count = max(compute_bin_count(rows), min(MIN_BINS, math.isqrt(rows // MIN_ROWS_PER_CELL)))
    if classing == "nested_means":
        count = 1 << (count - 1).bit_length()
    is_doubled = count < MIN_FINE_BINS and rows >= MIN_FINE_ROWS_PER_CELL * (2 * count) ** 2
    return count << is_doubled, count


def list_resolutions(bin_count: int) -> list[int]:
    """List `bin_count` and its halves, rounded up, down to four.

    >>> list_resolutions(53), list_resolutions(3)
    ([53, 27, 14, 7, 4], [3])
    """
    counts = [bin_count]
    while (half := (counts[-1] + 1) // 2) >= MIN_BINS:
        counts.append(half)
    return counts


def compute_shifts(bins: Bins, ordered: Mask, bin_count: int) -> Shifts:
    """Compute how often each variable's adjacent bins are merged, resolutions by variables.

    Unordered variables are never merged, and others only while they exceed a resolution's count.
    """
    max_bins = np.where(ordered, bins.max(axis=1, initial=0), 0)
    shifts = [np.zeros(len(bins), np.int8)]
    for count in list_resolutions(bin_count)[1:]:
        shifts.append(shifts[-1] + (max_bins >> shifts[-1] >= count))
    return np.array(shifts)
