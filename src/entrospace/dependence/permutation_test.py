"""The permutation test of independence behind `table_gigr`.

Its statistic is a mixture Bayes factor over all pairs of clusterings and over directions. The whole
search is repeated in each permutation, so the level is exact whatever the approximations inside.
"""

import math
from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.dependence.chi_square import ScalePairStatistic
from entrospace.dependence.directions import DirectionStatistic
from entrospace.dependence.permutations import BATCH_ELEMENTS, PermutationScheme
from entrospace.dependence.scales import ContrastBasis
from entrospace.dependence.support import Support, locate_dependence

# Log statistics within this tolerance are equal up to rounding in single precision.
TIE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class PermutationResult:
    """P-value of independence, and the support of the dependence in x and in y."""

    p_value: float = 1.0
    supports: tuple[Support, Support] = (Support(), Support())


def run_permutation_test(
    x: ContrastBasis,
    y: ContrastBasis,
    scheme: PermutationScheme,
    permutation_count: int,
    rng: np.random.Generator,
) -> PermutationResult:
    """Compute the fraction of permutations, the identity included, that reach the observed data."""
    pairs = ScalePairStatistic(x, y, scheme)
    searches = [
        DirectionStatistic(first, second, scheme, rng, inverse=inverse)
        for first, second, inverse in ((x, y, False), (y, x, True))
        if first.predictors
    ]
    step, batches = max(BATCH_ELEMENTS // scheme.unit_count, 1), []
    for start in range(0, permutation_count + 1, step):
        orders = scheme.draw_orders(min(step, permutation_count + 1 - start), rng)
        if not start:
            orders[0] = np.arange(scheme.unit_count)
        pooled = [_evaluate_in_batches(search, orders) for search in searches]
        batches.append(np.logaddexp.reduce([_evaluate_in_batches(pairs, orders), *pooled]))
    log_odds = np.concatenate(batches)
    threshold = log_odds[0] - TIE_TOLERANCE * max(abs(log_odds[0]), 1)
    return PermutationResult(
        float(np.mean(log_odds >= threshold)), locate_dependence(x, y, pairs, searches, scheme)
    )


def _evaluate_in_batches(
    statistic: ScalePairStatistic | DirectionStatistic, orders: Ints
) -> Floats:
    batches = np.array_split(orders, math.ceil(len(orders) / statistic.batch_size))
    return np.concatenate([statistic.compute_log_odds(batch) for batch in batches])
