import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, pearsonr, spearmanr

from entrospace import as_table
from entrospace.information import association, kernel
from entrospace.information.association import LINK, BinnedVariables, iter_strips
from entrospace.information.mce import build_labelled_matrix, mce_matrix
from entrospace.sampling.design import build_sample_design
from entrospace.subspaces.graph import PairGraph
from entrospace.synthetic.backgrounds import INDEPENDENT


def discretize_variables(data):
    table = as_table(data)
    return BinnedVariables.from_table(table, build_sample_design(table), "equal_count")


@pytest.fixture(scope="module")
def mixed():
    """Related numbers, ratings and words, some with missing values."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 90)) + rng.random(90) * rng.normal(size=(150, 1))
    values[:, 1::3] = values[:, 1::3].round()
    values[:, :88:4][values[:, 2::4] + rng.normal(size=(150, 1)) > 1] = np.nan
    return discretize_variables(
        pd.DataFrame(values).astype({1: str, 7: str}).replace(r"\.0", "a", regex=True)
    )


@pytest.mark.parametrize("background", INDEPENDENT)
@pytest.mark.parametrize("rows", [30, 150])
def test_pair_test_controls_level_in_extreme_tail(background, rows):
    tested = discretize_variables(INDEPENDENT[background](np.random.default_rng(0), (rows, 350)))
    pairs = len(tested) * (len(tested) - 1) // 2
    for level in 1e-3, 1e-5:
        links = sum((strip.encode_pairs(level) >= LINK).sum() for strip in iter_strips(tested))
        assert links <= binom.isf(1e-3, pairs, level)


def test_correlations_use_complete_rows(mixed):
    (strip,) = iter_strips(mixed)
    classes = mixed.scores.classes
    for x, y in mixed.starts[[[0, 2], [0, 4], [3, 8], [2, 3]]]:
        both = classes[[x, y]].min(axis=0) >= 0
        assert strip.r[x, y] == pytest.approx(pearsonr(*classes[[x, y]][:, both])[0], abs=1e-5)


def test_weighted_trend_p_value_approximates_spearman():
    x = np.random.default_rng(1).normal(size=(200, 2))
    x[:, 1] += 0.3 * x[:, 0]
    (strip,) = iter_strips(discretize_variables(x))
    p = strip.test_pairs(np.array([0]), np.array([1]))[0][0] * association.TREND_WEIGHT
    assert np.log10(p) == pytest.approx(np.log10(spearmanr(x).pvalue), rel=0.1)


@pytest.mark.parametrize("level", [0.3, 1e-2, 1e-5])
def test_screening_bounds_match_p_values(mixed, level):
    (strip,) = iter_strips(mixed)
    x, y = np.triu_indices(len(mixed), 1)
    expected = strip.test_pairs(x, y)[0] <= level
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(strip.encode_pairs(level)[x, y] >= LINK, expected)


@pytest.mark.parametrize("bits_from", [0, 10**9])
def test_graph_is_invariant_to_strip_size(mixed, monkeypatch, bits_from):
    one = PairGraph.from_variables(mixed, 0.05)
    monkeypatch.setattr(kernel, "MIN_BITSET_WORK", bits_from)
    monkeypatch.setattr(association, "STRIP_PAIRS", 100)
    monkeypatch.setattr(association, "WIDTH", 64)
    many = PairGraph.from_variables(mixed, 0.05)
    assert (bool(one.single_strip), bool(many.single_strip)) == (True, False)
    np.testing.assert_allclose(many.codes, one.codes, atol=2)
    x, y = np.nonzero(one.codes[:20] >= LINK)
    np.testing.assert_allclose(
        many.compute_p_values(x, y)[0], one.compute_p_values(x, y)[0], rtol=1e-3
    )


@pytest.mark.parametrize(("rows", "width"), [(2000, 5), (2000, 900), (20_000, 90)])
def test_every_counting_method_gives_bin_correlations(rows, width):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)) * rng.normal(size=width)
    values[:, 1], values[:, 2] = values[:, 1] > 1, values[:, 2].round()
    table = as_table(values)
    variables = BinnedVariables.from_table(table, build_sample_design(table), "equal_count")
    expected = np.triu(np.corrcoef(variables.fine_bins), 1)
    for strip in iter_strips(variables):
        np.testing.assert_allclose(
            strip.r, expected[: strip.last, strip.first : strip.last], atol=1e-4
        )


def test_strips_fill_the_mce_matrix(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5100, 40))
    values[:300, ::7], values[:, 5] = np.nan, 1
    table = as_table(values)
    variables = BinnedVariables.from_table(table, build_sample_design(table), "equal_count")
    monkeypatch.setattr(association, "STRIP_PAIRS", 100)
    mce = np.zeros((len(variables.indicator),) * 2)
    assert len(list(iter_strips(variables, mce=mce))) > 1
    assert build_labelled_matrix(mce, ~variables.indicator, table).equals(mce_matrix(values))
