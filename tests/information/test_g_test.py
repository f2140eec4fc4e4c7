import pickle

import numpy as np
import pytest
from scipy.stats import binom, chi2_contingency, hypergeom

from entrospace.information.association import LINK, BinnedVariables, Strip
from entrospace.information.pairs import pair_statistics


def run_g_tests(bins):
    return Strip.from_statistics(BinnedVariables.from_bins(bins), pair_statistics(bins))


def find_significant_pairs(bins, level):
    return run_g_tests(bins).encode_pairs(level)[np.triu_indices(len(bins), 1)] >= LINK


def compute_p_values(bins):
    return run_g_tests(bins).test_pairs(*np.triu_indices(len(bins), 1))[0]


NULLS = {
    "even": lambda rng, shape: rng.integers(0, 5, shape),
    "halves": lambda rng, shape: rng.permuted(np.indices(shape)[1] % 2, axis=1),
    "rare flags": lambda rng, shape: rng.random(shape) < 0.02,
    "a few rows a cell": lambda rng, shape: rng.integers(0, 9, shape),
    "one common level": lambda rng, shape: (rng.random(shape) < 0.05) * rng.integers(1, 60, shape),
    "many rare levels": lambda rng, shape: np.minimum(rng.zipf(1.7, shape), 300),
    "missing": lambda rng, shape: rng.integers(-1, 3, shape),
}


@pytest.mark.parametrize("null", NULLS)
def test_g_test_controls_level_in_extreme_tail(null):
    bins = NULLS[null](np.random.default_rng(0), (700, 300)).astype(np.int16)
    for level in 1e-2, 1e-4, 1e-6:
        assert find_significant_pairs(bins, level).sum() <= binom.isf(1e-3, 700 * 699 // 2, level)


@pytest.mark.parametrize("level", [0.5, 1e-2, 1e-5])
def test_screening_bounds_match_p_values(level):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 150)) + 0.7 * rng.normal(size=150)
    bins = np.clip(values + 1, -1, rng.integers(0, 6, (120, 1))).astype(np.int16)
    expected = compute_p_values(bins) <= level
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(find_significant_pairs(bins, level), expected)


def test_dense_table_matches_scipy_g_test():
    bins = np.random.default_rng(0).integers(0, 6, (2, 20_000), dtype=np.int16)
    counts = np.histogram2d(*bins, bins=6)[0]
    expected = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert compute_p_values(bins) == pytest.approx(expected, 0.01)


@pytest.mark.parametrize(("ones", "shared"), [(1, 1), (4, 4), (4, 3), (10, 6), (40, 20)])
def test_rare_indicators_approximate_fisher_exact_test(ones, shared):
    first = np.arange(200) < ones
    bins = np.int16([first, np.roll(first, ones - shared)])
    exact = hypergeom.sf(shared - 1, 200, ones, ones)
    assert exact <= compute_p_values(bins)[0] <= 4 * exact


def test_pairs_are_listed_as_in_squareform_and_survive_pickling():
    bins = np.random.default_rng(0).integers(0, 3, (6, 50), dtype=np.int16)
    pairs = pickle.loads(pickle.dumps(pair_statistics(bins)))
    expected = [pair_statistics(bins[[x, y]]).g[0] for x, y in np.transpose(np.triu_indices(6, 1))]
    np.testing.assert_array_equal(pairs.g, expected)
