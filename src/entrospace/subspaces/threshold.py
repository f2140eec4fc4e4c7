"""Blocks of low MCE, read from the matrix itself as in Carr's notes, with a permutation threshold.

The threshold is the single-step min-statistic procedure of Westfall and Young (1993). It controls
the family-wise error rate if all variables are independent.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from entrospace.arrays import Floats, Ints
from entrospace.information.association import FULL, LINK, BinnedVariables
from entrospace.information.discretization import Bins
from entrospace.information.kernel import count_pairs
from entrospace.subspaces.graph import PairGraph
from entrospace.subspaces.splitting import partition_graph

MIN_PERMUTATIONS = 19


class MceNull(NamedTuple):
    """The MCE below which a pair is significant, and the median MCE of independent pairs."""

    threshold: float
    median: float


def estimate_mce_null(
    bins: Bins, alpha: float, seed: int, permutations: int | None = None
) -> MceNull:
    """Estimate the `alpha` quantile of the matrix's minimum under column-wise permutations.

    By default, `permutations` is the smallest number that allows `alpha`, and at least 19. With too
    few for `alpha`, no pair is significant.
    """
    margins = tuple(tuple(np.bincount(line.astype(np.intp) + 1).tolist()) for line in bins)
    permutations = permutations or max(MIN_PERMUTATIONS, math.ceil(1 / alpha) - 1)
    minima, median = _simulate_null(margins, seed, permutations)
    rank = math.floor(alpha * (permutations + 1) + 1e-9)
    return MceNull(minima[rank - 1] if rank else 0.0, median)


@lru_cache(maxsize=128)  # equal-count bins give all tables of one shape the same margins
def _simulate_null(
    margins: tuple[tuple[int, ...], ...], seed: int, permutations: int
) -> tuple[list[float], float]:
    """Return the sorted minima of permuted matrices, and the median of the last.

    Each margin counts the missing values, and then the rows of each bin.
    """
    rng, dtype = np.random.default_rng(seed), np.min_scalar_type(-max(map(len, margins)))
    bins = np.array(
        [np.arange(-1, len(counts) - 1, dtype=dtype).repeat(counts) for counts in margins]
    )
    # A random cyclic shift of a permuted variable is another permutation, and costs only a copy.
    windows = sliding_window_view(np.tile(rng.permuted(bins, axis=1), 2), bins.shape[1], axis=1)
    upper, minima = ~np.tri(len(bins), dtype=bool), []
    for _ in range(permutations):
        shifts = rng.integers(bins.shape[1], size=len(bins))
        pairs = np.nan_to_num(
            count_pairs(windows[np.arange(len(bins)), shifts]).matrix[upper], nan=1
        )
        minima.append(float(pairs.min(initial=1)))
    return sorted(minima), float(np.median(pairs)) if len(pairs) else 1.0


def find_low_mce_blocks(mce: Floats, bins: Bins, null: MceNull) -> list[Ints]:
    """Link the pairs with an MCE below the threshold, and split the graph as `find_blocks` does.

    A pair's strength is Linfoot's coefficient of its drop below the median, converted to nats.
    """
    drop = np.nan_to_num(null.median - mce).clip(0) * math.log(max(2, int(bins.max(initial=0)) + 1))
    codes = (np.sqrt(-np.expm1(-2 * drop)) * FULL + 0.5).astype(np.uint16)
    codes += (mce < null.threshold) * np.uint16(LINK)
    np.fill_diagonal(codes, 0)
    members = np.arange(len(bins))
    return partition_graph(
        PairGraph(BinnedVariables.from_bins(bins), codes, members, 1, [], 0, None)
    )
