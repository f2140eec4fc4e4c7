import numpy as np
import pytest
from scipy.stats import binom, kruskal, rankdata

from entrospace.information.rank_test import compute_rank_p_value, compute_rank_statistic


@pytest.mark.parametrize("seed", range(5))
def test_statistic_matches_kruskal_wallis_without_ties(seed):
    rng = np.random.default_rng(seed)
    categories = rng.choice([-1, 0, 2, 3, 5], 300, p=[0.1, 0.6, 0.25, 0.03, 0.02])
    values = rng.normal(size=300) + (categories == 3)
    complete = categories >= 0
    bins = np.zeros(300, int)
    bins[complete] = rankdata(values[complete], "ordinal") - 1
    groups = [values[categories == level] for level in np.unique(categories[complete])]
    statistic, degrees = compute_rank_statistic(categories, bins)
    assert statistic == pytest.approx(kruskal(*groups).statistic, rel=0.003)
    assert degrees == len(groups) - 1


@pytest.mark.parametrize("zero_fraction", [0, 0.9, 0.98])
def test_p_value_keeps_level_with_rare_categories_and_ties(zero_fraction):
    rng, trial_count = np.random.default_rng(0), 1000
    categories = np.repeat(np.arange(6), [380, 10, 5, 2, 2, 1])
    bins = np.maximum(np.arange(400) - int(400 * zero_fraction), 0) // 4
    p_values = np.array(
        [compute_rank_p_value(categories, rng.permutation(bins)) for _ in range(trial_count)]
    )
    for alpha in 0.05, 0.005:
        assert (p_values <= alpha).sum() <= binom.ppf(0.99, trial_count, alpha)


def test_p_value_is_one_without_variation():
    assert compute_rank_p_value(np.array([0, 1, -1]), np.array([3, 3, 0])) == 1
