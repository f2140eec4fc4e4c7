"""A Kruskal-Wallis test that keeps its level with rare categories and heavy ties.

Each category contributes its squared standardized rank sum to H. If ties skew the ranks, that
term has a heavier tail in a small category than the chi-square limit allows. It is therefore
capped at the deviance 2 n I(mean), where I is the Cramér rate function of the ranks. Without ties
the cap is never lower than the term, and the statistic is H itself.
"""

import numpy as np
from scipy.special import chdtrc, logsumexp

from entrospace.arrays import Floats, Ints

# Exponential tilts of the standardized ranks over which the rate function is maximized. The grid
# gives a lower bound, so the test stays conservative; a ratio of 1.1 loses at most 0.3%.
_TILTS = np.outer([-1, 1], np.geomspace(1e-4, 100, 146)).ravel()


def compute_rank_statistic(categories: Ints, bins: Ints) -> tuple[float, int]:
    """Compute the capped Kruskal-Wallis statistic and its degrees of freedom.

    `categories` are unordered codes and `bins` ordered codes, both from 0 with -1 for missing.
    """
    complete = (categories >= 0) & (bins >= 0)
    categories, bins = categories[complete], bins[complete]
    bin_sizes, category_sizes = np.bincount(bins), np.bincount(categories)
    if min(np.count_nonzero(bin_sizes), np.count_nonzero(category_sizes)) < 2:
        return 0.0, 0
    row_count, occupied = len(bins), category_sizes > 0
    fractions = bin_sizes / row_count
    ranks = fractions.cumsum() - fractions / 2 - 0.5
    ranks /= np.sqrt(fractions @ ranks**2)
    means = np.bincount(categories, ranks[bins])[occupied] / category_sizes[occupied]
    rates = _compute_rate_function(means, ranks[bin_sizes > 0], fractions[bin_sizes > 0])
    statistic = category_sizes[occupied] @ np.minimum(means**2, 2 * rates)
    return float(statistic * (1 - 1 / row_count)), len(means) - 1


def compute_rank_p_value(categories: Ints, bins: Ints, design_effect: float = 1) -> float:
    """Compute the p-value of `compute_rank_statistic`, divided by `design_effect`."""
    statistic, degrees = compute_rank_statistic(categories, bins)
    return float(chdtrc(degrees, statistic / design_effect)) if degrees else 1.0


def _compute_rate_function(means: Floats, values: Floats, probabilities: Floats) -> Floats:
    """Compute sup_t (t * mean - log E[exp(t * value)]) for each of `means`."""
    cumulants = logsumexp(np.outer(_TILTS, values) + np.log(probabilities), axis=1)
    return np.asarray((np.outer(means, _TILTS) - cumulants).max(axis=1, initial=0))
