import numpy as np
import pytest
from scipy.stats import binom

from entrospace import as_table, subspace_clusters, table_mce
from entrospace.information.discretization import discretize_table
from entrospace.information.kernel import count_pairs
from entrospace.subspaces.threshold import estimate_mce_null, find_low_mce_blocks
from entrospace.synthetic.backgrounds import INDEPENDENT

both_classings = pytest.mark.parametrize("classing", ["equal_count", "nested_means"])


def find_blocks_by_threshold(values, classing, rng, alpha=0.05):
    bins = discretize_table(as_table(values), classing)
    null = estimate_mce_null(bins, alpha, int(rng.integers(2**31)))
    return sorted(
        part.tolist() for part in find_low_mce_blocks(count_pairs(bins).matrix, bins, null)
    )


@both_classings
@pytest.mark.parametrize("position", [0, 2])
def test_threshold_recovers_both_subspaces_of_the_notes(classing, position):
    rng, expected = np.random.default_rng(0), [[2, 3, 4], [7, 8, 9, 10, 11]]
    tables = (subspace_clusters(position=position, random_state=seed).values for seed in range(10))
    assert sum(find_blocks_by_threshold(x, classing, rng) == expected for x in tables) >= 8


@both_classings
@pytest.mark.parametrize("background", ["normal", "skewed", "missing"])
def test_threshold_has_false_alarm_rate_alpha(classing, background):
    rng = np.random.default_rng(0)
    tables = (INDEPENDENT[background](rng, (700, 5)) for _ in range(150))
    count = sum(bool(find_blocks_by_threshold(x, classing, rng, alpha=0.2)) for x in tables)
    low, high = binom.interval(0.999, 150, 0.2)
    assert low <= count <= high


def test_threshold_matches_quantile_of_independent_permutations():
    rng = np.random.default_rng(0)
    bins = rng.choice(4, size=(2, 300), p=[0.1, 0.2, 0.3, 0.4]).astype(np.int8)
    tables = (np.histogram2d(bins[0], rng.permutation(bins[1]), 4)[0] for _ in range(2000))
    values = np.array([table_mce(table) for table in tables])
    threshold = estimate_mce_null(bins, 0.2, 0, permutations=999).threshold
    assert np.mean(values < threshold) == pytest.approx(0.2, abs=0.07)


def test_too_few_permutations_give_no_significant_pair():
    bins = np.tile(np.arange(400, dtype=np.int16) % 4, (3, 1))
    null = estimate_mce_null(bins, 0.01, 0, permutations=19)
    assert find_low_mce_blocks(count_pairs(bins).matrix, bins, null) == []
