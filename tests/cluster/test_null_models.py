import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from scipy.stats import norm, rankdata

from entrospace import choose_k, find_clusters
from entrospace.cluster.copula import CopulaTest, compute_normal_scores, fit_latent_correlation
from entrospace.cluster.curves import compute_curve_z_score
from entrospace.cluster.dip import compute_dip_z_score
from entrospace.synthetic.backgrounds import SMOOTH


@pytest.mark.parametrize("distribution", ["normal", "uniform", "exponential", "standard_cauchy"])
def test_dip_is_shallow_for_unimodal_samples(distribution):
    for size in (50, 1000, 100_000):
        scores = getattr(default_rng(size), distribution)(size=size)
        for levels in ([0.25, 0.75], [0.45, 0.95]):
            assert compute_dip_z_score(scores, *np.quantile(scores, levels)) < 3.2


def test_dip_grows_as_root_of_sample_size():
    scores = default_rng(0).normal(size=40_000) + np.tile([0, 4], 20_000)
    ratio = compute_dip_z_score(scores, 0, 4) / compute_dip_z_score(scores[:2500], 0, 4)
    assert ratio == pytest.approx(4, rel=0.15)


def test_curve_limits_dip_to_that_of_its_parameter():
    rng = default_rng(0)
    x = rng.uniform(0, 4 * np.pi, 1000)
    limbs = (x // np.pi).astype(int)
    wave = np.array([x, np.sin(x) + rng.normal(0, 0.1, 1000)])
    blobs = rng.normal([limbs * np.pi, limbs % 2], [[1], [0.1]])
    assert compute_curve_z_score(wave, limbs) < 2.5
    assert compute_curve_z_score(blobs, limbs) == np.inf


def test_normal_scores_match_scipy():
    columns = default_rng(0).integers(8, size=(3, 50)).astype(float)
    expected = norm.ppf((rankdata(columns, axis=1) - 0.5) / 50)
    np.testing.assert_allclose(compute_normal_scores(columns), expected)


@pytest.mark.parametrize("rho", [-0.6, 0, 0.5, 0.9])
def test_latent_correlation_is_recovered_from_flags_ratings_and_numbers(rho):
    x, y = default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 20_000).T
    pairs = [(x > 0.5, y > -0.3), (np.digitize(x, [-1, 0, 1]), y > 0), (np.exp(x), y**3)]
    for pair in pairs:
        estimate = fit_latent_correlation(np.array(pair, dtype=float))[0, 1]
        assert estimate == pytest.approx(rho, abs=0.03)


@pytest.mark.parametrize("kind", ["factors", "trait_flags"])
def test_bootstrap_p_values_are_valid_under_null(kind):
    tables = [SMOOTH[kind](default_rng(seed), (100, 6)) for seed in range(30)]
    tests = [CopulaTest(table, np.arange(6), 1.0, 0) for table in tables]
    assert sum(test.test_gaussian_factors() <= 0.1 for test in tests) <= 6


def test_latent_trait_in_many_flags_gives_few_clusters():
    def draw_flags(rng):
        trait = rng.normal(size=(60, 1)) * rng.uniform(1, 3, 20)
        return trait + rng.logistic(size=(60, 20)) > rng.normal(size=20)

    assert sum(choose_k(draw_flags(default_rng(seed))).k > 1 for seed in range(100, 120)) <= 1


def test_bimodal_margins_alone_are_no_clusters():
    rng = default_rng(0)
    values = np.cbrt(rng.normal(size=(500, 1)) + 0.6 * rng.normal(size=(500, 6)))
    assert choose_k(values).k > 1
    assert not find_clusters(values)


@pytest.mark.parametrize("kind", ["wave", "funnel", "hinge", "logistic"])
def test_curves_give_few_clusters(kind):
    tables = [
        SMOOTH[kind](default_rng(seed), (size, 2)) for size in (100, 300) for seed in range(5)
    ]
    assert sum(bool(find_clusters(table)) for table in tables) <= 1
    assert sum(choose_k(table).k > 1 for table in tables[::2]) <= 1


@pytest.mark.parametrize("kind", ["wave", "funnel"])
def test_long_curves_beside_noise_give_few_clusters(kind):
    tables = [SMOOTH[kind](default_rng(seed), (4000, 4)) for seed in range(6)]
    assert sum(choose_k(table).k > 1 for table in tables) <= 1


def test_cells_of_contingency_table_are_no_clusters():
    rng = default_rng(0)
    levels = rng.integers(4, size=(1500, 6))
    levels[:, 1] = np.where(rng.random(1500) < 0.4, levels[:, 0], levels[:, 1])
    frame = pd.DataFrame(np.array(list("wxyz"))[levels])
    assert not find_clusters(frame)
    assert choose_k(frame.iloc[:, :3]).k == 1


@pytest.mark.parametrize(("row_count", "distance"), [(30, 15), (60, 7)])
def test_finds_uncorrelated_blobs_in_small_table(row_count, distance):
    centres = distance * np.array([[0, 0], [1, 0], [0.5, 0.87]])[np.arange(row_count) % 3]
    assert [len(find_clusters(default_rng(seed).normal(centres))) for seed in range(4)] == [3] * 4


def test_finds_blobs_on_a_diagonal():
    centres = np.outer(np.arange(300) % 3, [7, 7])
    assert [len(find_clusters(default_rng(seed).normal(centres))) for seed in range(4)] == [3] * 4


def test_wide_gap_is_significant_with_few_rows():
    centres = np.outer(np.arange(15) % 2, [25] * 3)
    assert [choose_k(default_rng(seed).normal(centres)).k for seed in range(4)] == [2] * 4
