import itertools
import math

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from entrospace import as_table, find_clusters, subspace_clusters
from entrospace.cluster.search.densities import Gaussian, Margins
from entrospace.cluster.search.greedy import search_subspaces
from entrospace.cluster.search.sample import draw_sample
from entrospace.cluster.search.seeds import RankGrid
from entrospace.cluster.search.significance import (
    Population,
    _test_copula_fit,
    compute_independence_p_value,
    run_scan_test,
)
from entrospace.cluster.search.variables import select_narrow_variables, select_rotated_variables
from entrospace.synthetic.backgrounds import SMOOTH
from entrospace.synthetic.subspaces import ClusterRecipe


def search_table(values):
    sample = draw_sample(as_table(values), np.arange(len(values)), 0)
    return search_subspaces(sample, 0.05, np.ones(values.shape[1]), 0)


@pytest.mark.parametrize("seed", range(5))
def test_best_window_score_matches_brute_force(seed):
    values = default_rng(seed).normal(size=(2, 420))
    values[:, :40] = 0.3 * seed + values[:, :40] / 20
    values[0, 400:] = np.nan
    grid = RankGrid(values)
    x, y = grid.codes[:, :400]
    assert np.bincount(x[np.argsort(values[0, :400])]).tolist() == [25] * 16
    scores = []
    for width in (2, 4):
        starts = range(0, grid.size - width + 1, width // 2)
        for a, b in itertools.product(starts, starts):
            counts = []
            for pad in (0, width):
                in_x, in_y = (
                    np.abs(np.arange(16) + 0.5 - s - width / 2) < width / 2 + pad for s in (a, b)
                )
                counts += [(in_x[x] & in_y[y]).sum(), in_x.mean() * in_y.mean()]
            observed, area, outer, outer_area = counts
            expected = area * max(400, (outer - observed) / (outer_area - area))
            if observed > expected:
                ratio = observed * math.log(observed / expected) - observed + expected
                scores.append(ratio - 2 * math.log(len(starts)))
    assert grid.scan_pairs(np.array([[0, 1]]), 1).scores[0] == pytest.approx(max(scores))


def test_extension_adds_cluster_variables():
    values = default_rng(0).normal(size=(10, 5000))
    values[:5, :30] = 0.5 + values[:5, :30] / 30
    grid = RankGrid(values)
    seed = grid.extend_windows(grid.scan_pairs(np.array([[0, 1]]), 4), 0)[0]
    assert sorted(seed.variables) == [0, 1, 2, 3, 4]
    assert (seed.rows < 30).mean() > 0.9


def test_variable_selection_needs_nearly_all_members():
    inside, others = default_rng(0).uniform(-0.5, 0.5, (2, 4, 200))
    inside[0] /= 20
    inside[1, :100] /= 20
    inside[3] = inside[2] + inside[3] / 20
    assert select_narrow_variables(inside, np.ones(200), others).tolist() == [
        True,
        False,
        False,
        False,
    ]
    assert select_rotated_variables(inside, others).tolist() == [False, False, True, True]


def test_scan_test_accepts_cluster_and_rejects_stretch_of_curve():
    rng = default_rng(0)
    values = rng.normal(size=(3, 3000))
    values[:, :100] = 1 + values[:, :100] / 30
    cluster = Population(values, np.arange(3000) < 100)
    x = rng.uniform(-5, 5, 3000)
    crest = Population(np.array([x, rng.normal(np.sin(x), 0.1)]), np.abs(x - np.pi / 2) < 0.7)
    assert run_scan_test(cluster, cluster, 10, 1.0, rng).log_p_value < -100
    assert run_scan_test(cluster, cluster, 10, 0.01, rng).log_p_value == 0
    assert run_scan_test(crest, crest, 10, 1.0, rng).log_p_value == 0


def test_sample_drops_discrete_columns_and_point_masses():
    rng = default_rng(0)
    amounts = rng.lognormal(size=1000) * (rng.random(1000) < 0.4)
    table = as_table(np.c_[rng.integers(5, size=1000), amounts, rng.normal(size=1000).round(1)])
    sample = draw_sample(table, np.arange(1000), 0)
    cells = dict(zip(sample.units.columns.tolist(), sample.values, strict=True))
    assert set(cells) == {1, 2}
    assert (np.isnan(cells[1]) == (amounts[sample.rows] == 0)).all()
    assert len(np.unique(cells[2])) == 1000


@pytest.mark.parametrize("seed", range(5))
def test_bins_follow_ranks_of_remaining_values(seed):
    rng = default_rng(seed)
    values = rng.standard_cauchy((3, rng.integers(20, 5000)))
    values[0, 0], values[1, rng.random(values.shape[1]) < 0.2] = 0, np.nan
    grid = RankGrid(values)
    values[1:, rng.random(values.shape[1]) < 0.3] = np.nan
    grid.update_bins(values, np.array([1, 2]))
    for column, codes in zip(values, grid.codes, strict=True):
        present = ~np.isnan(column)
        assert (codes[~present] == grid.size).all()
        assert (np.diff(codes[present][column[present].argsort()].astype(int)) >= 0).all()
        assert np.ptp(np.bincount(codes[present], minlength=grid.size)) <= 1


@pytest.mark.parametrize("dimension", [1, 2, 7, 20])
def test_weighted_gaussian_matches_scipy(dimension):
    rng = default_rng(dimension)
    columns = rng.normal(size=(dimension, dimension)) @ rng.normal(size=(dimension, 20_000))
    columns += rng.normal(3, 1, columns.shape)
    weights = rng.uniform(0.1, 1, 20_000)
    covariance = np.cov(columns, aweights=weights, bias=True)
    expected = multivariate_normal(columns @ weights / weights.sum(), covariance)
    actual = Gaussian.fit(columns, weights).compute_log_density(columns[:, :50])
    np.testing.assert_allclose(actual, expected.logpdf(columns[:, :50].T), rtol=1e-4)


def test_gaussian_of_inconsistent_pairwise_correlations_is_finite():
    columns = np.tile(default_rng(0).normal(size=300), (3, 1))
    columns[0, :100], columns[1, 100:200], columns[2, 200:] = np.nan, np.nan, np.nan
    columns[2, :100] *= -1
    assert np.isfinite(Gaussian.fit(columns).compute_log_density(columns)).all()


@pytest.mark.parametrize("size", [25, 70, 1000])
def test_margins_match_numpy_interpolation(size):
    rng = default_rng(size)
    margins, cells = Margins.fit(rng.lognormal(size=(1, size))), rng.normal(1, 5, (1, 200))
    logs, scores = margins.evaluate_cells(cells)
    np.testing.assert_allclose(
        logs[0], np.interp(cells[0], margins.knots[0], margins.log_heights[0])
    )
    np.testing.assert_allclose(scores[0], np.interp(cells[0], margins.knots[0], margins.scores[0]))


def test_copula_fit_has_its_level_and_rejects_curves():
    def count_rejections(kind, is_correlated=True):
        tables = (SMOOTH[kind](default_rng(seed), (300, 3)).T for seed in range(100))
        return sum(_test_copula_fit(table, is_correlated=is_correlated) < 0.05 for table in tables)

    assert count_rejections("correlated_skewed") <= 9
    assert count_rejections("correlated_skewed", is_correlated=False) == 100
    assert min(map(count_rejections, ["wave", "funnel", "hinge", "parabola"])) > 90


@pytest.mark.parametrize(
    ("rows", "size", "sd", "width", "centre"),
    [(500, 150, 0.25, 3, 1), (2000, 600, 0.4, 4, 1), (2000, 400, 0.4, 5, 1.5)],
)
def test_finds_broad_cluster(rows, size, sd, width, centre):
    recipe = ClusterRecipe(tuple(range(1, width + 1)), size, centre, sd)
    for seed in range(3):
        data = subspace_clusters(rows=rows, variables=10, clusters=[recipe], random_state=seed)
        model = search_table(data.values)
        (component,) = model.components
        assert sorted(model.units.columns[component.variables]) == list(range(width))
        truth = np.isin(range(rows), data.truth[0].rows)
        assert adjusted_rand_score(truth, model.predict(data.values)) > 0.75


@pytest.mark.parametrize("seed", [21, 23, 24])
def test_prefers_rotated_cluster_to_its_projection(seed):
    rng = default_rng(seed)
    values = rng.normal(size=(3000, 15))
    values[:450, :3] = 0.5 + values[:450, :3] / 20
    values[:, :6] = values[:, :6] @ np.linalg.qr(rng.normal(size=(6, 6))).Q
    assert adjusted_rand_score(np.arange(3000) < 450, search_table(values).predict(values)) > 0.95


@pytest.mark.parametrize("shape", [(1000, 30), (5000, 8)])
def test_core_of_heavy_tailed_table_is_no_cluster(shape):
    for rng in map(default_rng, range(3)):
        values = SMOOTH["factors"](rng, shape) / np.sqrt(rng.chisquare(3, (shape[0], 1)))
        assert not search_table(values).components


@pytest.mark.parametrize("kind", ["wave", "funnel", "hinge", "logistic"])
def test_curves_rarely_give_subspace_clusters(kind):
    shapes = [(rows, 2) for rows in (50, 100, 200, 300, 1000)] * 8 + [(20_000, 6)]
    rng = default_rng(0)
    assert sum(bool(search_table(SMOOTH[kind](rng, shape)).components) for shape in shapes) <= 2


def test_union_of_two_blobs_is_no_background():
    for rng in map(default_rng, range(5)):
        centres = rng.uniform(-10, 10, (5, 10))
        centres[4, :3] = centres[3, :3]
        labels = np.arange(150) % 5
        assert adjusted_rand_score(labels, find_clusters(rng.normal(centres[labels])).labels) > 0.9


def test_independence_p_value_has_its_level_and_sees_a_parabola():
    tables = default_rng(0).normal(size=(200, 6, 200)) / 4
    tables[default_rng(1).random(tables.shape) < 0.1] = np.nan
    assert sum(compute_independence_p_value(table) < 0.05 for table in tables) <= 15
    tables[:, 1] += 4 * tables[:, 0] ** 2 - 0.25
    assert max(map(compute_independence_p_value, tables[:20])) < 0.001


@pytest.mark.parametrize("responses", [2, 3, 7])
def test_neck_of_funnel_with_several_responses_is_rarely_a_cluster(responses):
    def has_cluster(rng, rows):
        x = rng.random((rows, 1))
        return bool(search_table(np.c_[x, x * rng.normal(size=(rows, responses))]).components)

    rng = default_rng(0)
    assert sum(has_cluster(rng, rows) for rows in [60, 100, 200, 400, 1000] * 8) <= 2


def test_total_of_columns_does_not_hide_rotated_cluster():
    rng = default_rng(0)
    values = rng.normal(size=(3000, 15))
    values[:450, :3] = 0.5 + values[:450, :3] / 20
    values = values @ np.linalg.qr(rng.normal(size=(15, 15))).Q
    values = np.c_[values, values[:, :3].sum(axis=1)]
    assert adjusted_rand_score(np.arange(3000) < 450, search_table(values).predict(values)) > 0.95
