import numpy as np
import pytest
from scipy import stats

from entrospace.evaluation.ranks import (
    compute_critical_difference,
    compute_friedman_p_value,
    compute_paired_p_value,
    compute_ranks,
)
from entrospace.evaluation.superiority import compute_significance


@pytest.mark.parametrize("method_count", range(2, 7))
def test_friedman_p_value_matches_conover_formula_with_ties(method_count):
    scores = np.random.default_rng(method_count).integers(4, size=(9, method_count))
    centred = stats.rankdata(scores, axis=1) - (method_count + 1) / 2
    statistic = (method_count - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    expected = stats.chi2.sf(statistic, method_count - 1)
    assert compute_friedman_p_value(compute_ranks(scores)) == pytest.approx(expected)


def test_friedman_p_value_is_one_for_all_ties():
    assert compute_friedman_p_value(compute_ranks([[0.3, 0.1 + 0.2]] * 30)) == 1


@pytest.mark.parametrize(("methods", "q"), [(2, 1.960), (3, 2.343), (5, 2.728), (10, 3.164)])
def test_critical_difference_matches_nemenyi_table(methods, q):
    expected = q * (methods * (methods + 1) / (6 * 12)) ** 0.5
    assert compute_critical_difference(methods, 12) == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize("seed", range(3))
def test_paired_p_value_matches_scipy(seed):
    first, second = np.random.default_rng(seed).random((2, 7))
    assert compute_paired_p_value(first - second) == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )


def test_constant_differences_use_sign_test_only_for_binary_score():
    assert compute_paired_p_value([-0.5] * 6) == 0
    assert compute_paired_p_value([-1] * 6, yes_or_no=True) == pytest.approx(
        stats.binomtest(0, 6).pvalue
    )


def test_significance_applies_holm_correction():
    differences = [np.ones(count) for count in (2, 8, 7, 1)]
    tests = compute_significance(differences, yes_or_no=True)
    assert list(tests["corrected_p"]) == pytest.approx([1, 4 / 2**7, 3 / 2**6, 1])
    assert list(tests["significant"]) == [False, True, True, False]
