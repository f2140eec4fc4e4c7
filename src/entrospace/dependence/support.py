"""The columns, scale and direction of the strongest dependence. They do not affect the p-value."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Singles
from entrospace.dependence.chi_square import ScalePairStatistic
from entrospace.dependence.directions import DirectionStatistic
from entrospace.dependence.permutations import PermutationScheme
from entrospace.dependence.scales import ContrastBasis, Scale
from entrospace.dependence.single_index import Direction, fit_single_index

# Finer clusterings always capture a little more of a strong dependence. A simpler pair is reported
# instead if it has this fraction of their log Bayes factor.
PARSIMONY_FRACTION = 0.8
# Leverage dispersion of a pair of Gaussian contrasts. Penalties below it would decide between
# strong dependences by the shapes of their contrasts, so the report ignores them.
GAUSSIAN_DISPERSION = 4


@dataclass(frozen=True)
class Support:
    """Where in one table the dependence is strongest."""

    columns: tuple[Hashable, ...] = ()
    clusters: int = 1
    direction: Direction | None = None


def locate_dependence(
    x: ContrastBasis,
    y: ContrastBasis,
    pairs: ScalePairStatistic,
    searches: list[DirectionStatistic],
    scheme: PermutationScheme,
) -> tuple[Support, Support]:
    """Report the best pair of clusterings, or the best direction if it improves on that pair."""
    identity, allowance = np.arange(scheme.unit_count)[None], GAUSSIAN_DISPERSION / len(scheme.rows)
    log_factors = pairs.compute_log_factors(identity, allowance)[:, :, 0]
    log_odds = log_factors + pairs.log_prior[:, :, 0]
    scales = _select_scale_pair(x, y, log_factors, float(log_factors.flat[log_odds.argmax()]))
    supports = [Support(scale.columns, scale.clusters) for scale in scales]
    if not searches:
        return supports[0], supports[1]

    odds = [(s.compute_log_factors(identity, allowance) + s.log_prior)[:, :, 0] for s in searches]
    search, index_odds = max(zip(searches, odds, strict=True), key=lambda pair: pair[1].max())
    shape, response = divmod(int(index_odds.argmax()), index_odds.shape[1])
    clusters, fit = search.fit_index(identity, shape, response)
    side, other = (1, 0) if search.inverse else (0, 1)
    other_basis, response_scale = (x, y)[other], search.responses[response]
    # For a strong dependence the odds of a direction exceed n R**2 / 2, which is the pairs' scale.
    score = min(float(index_odds.max()), len(search.rows) * fit.r_squared / 2)
    score *= len(scheme.rows) / len(search.rows)
    threshold = float(log_odds.max())
    if len(scales[side].columns) >= len(search.predictors.names):
        # A joint clustering singles out no column, so it suffices to match it on the same response.
        same = [s.start == response_scale.start and s.size <= 2 for s in other_basis.scales]
        threshold = PARSIMONY_FRACTION * log_odds.compress(same, axis=side).max(initial=0)
    if score <= threshold:
        return supports[0], supports[1]

    if PARSIMONY_FRACTION * score > log_odds.max():
        supports[other] = Support(response_scale.columns, response_scale.clusters)
    if predictors := other_basis.predictors:
        # One round of alternating regressions finds a direction on both sides.
        values = predictors.get_values(search.rows)
        reverse = fit_single_index(values, predictors.names, fit.fitted, None, 3)
        is_spread = max(len(reverse.significant_columns), len(supports[other].columns)) > 1
        if is_spread and reverse.r_squared >= PARSIMONY_FRACTION * fit.r_squared:
            supports[other] = Support(reverse.significant_columns, 2, reverse.weights)
            clusters, fit = search.fit_index(identity, shape, response, reverse.fitted)
    supports[side] = Support(fit.significant_columns, clusters, fit.weights)
    return supports[0], supports[1]


def _select_scale_pair(
    x: ContrastBasis, y: ContrastBasis, log_factors: Singles, best: float
) -> tuple[Scale, Scale]:
    """Select the fewest columns, then the fewest clusters, with nearly the `best` log factor."""
    j, i = np.nonzero(log_factors >= PARSIMONY_FRACTION * max(best, 0) - 1e-4)
    widths = [np.array([len(scale.columns) for scale in side.scales]) for side in (x, y)]
    sizes = [np.array([scale.size for scale in side.scales]) for side in (x, y)]
    keys = (-log_factors[j, i], sizes[0][i] * sizes[1][j], widths[0][i] + widths[1][j])
    first = np.lexsort(keys)[0]
    return x.scales[i[first]], y.scales[j[first]]
