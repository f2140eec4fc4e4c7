import pickle
from dataclasses import FrozenInstanceError, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.special import ndtr
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrospace import SubspaceClusterer, as_table, choose_k, find_clusters, subspace_clusters
from entrospace.cluster import selection
from entrospace.cluster.search import greedy, sample
from entrospace.subspaces.match import cell_match
from entrospace.synthetic.backgrounds import INDEPENDENT, SMOOTH
from entrospace.synthetic.subspaces import ClusterRecipe as Recipe


def make_truth(variables, rows):
    return SimpleNamespace(variables=[f"V{j + 1}" for j in variables], rows=np.array(rows))


def keep_columns(values):
    """Name every column, since those with repeated fill values are otherwise skipped."""
    return as_table(values, columns=[f"V{j + 1}" for j in range(values.shape[1])])


def compute_match(values, truth):
    """Cell match, which neither asks for the partner of a turned cluster nor punishes it."""
    partners = {getattr(cluster, "partner", None) for cluster in truth}
    clusters = [
        SimpleNamespace(variables=set(c.variables) - partners, rows=c.rows)
        for c in find_clusters(values)
    ]
    return cell_match(clusters, truth)


@pytest.fixture
def small():
    return subspace_clusters(rows=2000, density=0.2)


SHARING = [Recipe((1, 2, 3), 1000, 1.0), Recipe((6, 7, 8), 1000, -0.5, shares=0.5)]
FAR_SHARING = [Recipe((1, 2, 3, 4), 1000, 3.0), Recipe((6, 7, 8), 1000, -2.0, shares=0.5)]
BROAD_BOX = [Recipe((1, 2, 3, 4, 5), 500, 0.5, sd=0.5, shape="box")]
BOXES = [Recipe((1, 2, 3), 500, 0.5, shape="box"), Recipe((3, 6, 7, 8), 500, sd=0.1, shape="box")]


@pytest.mark.parametrize(
    ("settings", "min_score"),
    [
        ({}, 0.97),
        ({"position": 2}, 0.97),
        ({"density": 0.05}, 0.85),
        ({"position": 2, "density": 0.05}, 0.85),
        ({"position": 2, "rotation": 45}, 0.9),
        ({"rotation": 45}, 0.9),
        ({"position": 2, "density": 3}, 0.97),
        ({"clusters": SHARING}, 0.9),
        ({"clusters": FAR_SHARING}, 0.9),
        ({"clusters": [Recipe((1, 2, 3, 4), 4000, 0.5, sd=0.02)]}, 0.97),
        ({"clusters": BOXES}, 0.9),
        ({"clusters": BROAD_BOX, "background": "uniform"}, 0.8),
        ({"background": "heavy_tailed"}, 0.97),
        ({"background": "two_mode"}, 0.97),
    ],
)
def test_recovers_planted_clusters(settings, min_score):
    for seed in range(3):
        data = subspace_clusters(**settings, random_state=seed)
        assert compute_match(data.values, data.truth) >= min_score


@pytest.mark.parametrize("position", [0, 2])
def test_selects_exact_variables_of_notes_clusters(position):
    data = subspace_clusters(position=position)
    clusters = find_clusters(data.values)
    assert [c.variables for c in clusters] == [c.variables for c in reversed(data.truth)]


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_returns_empty_for_independent_columns(kind):
    shapes = [(200, 10), (2000, 10)] * 5
    rng = np.random.default_rng(0)
    assert sum(bool(find_clusters(INDEPENDENT[kind](rng, shape))) for shape in shapes) <= 1


TRANSFORMS = {
    "uniform margins": ndtr,
    "cubes": lambda x: x**3,
    "rounded": lambda x: np.round(4 * x),
    "cut at zero": lambda x: np.maximum(x, 0),
}
SMOOTH_TABLES = SMOOTH | {
    name: lambda rng, shape, transform=transform: transform(SMOOTH["correlated"](rng, shape))
    for name, transform in TRANSFORMS.items()
}


@pytest.mark.parametrize("kind", SMOOTH_TABLES)
def test_returns_empty_for_smooth_dependence(kind):
    shapes = [(45, 6), (300, 6), (1000, 2), (1000, 5), (60, 100)] * 2
    rng = np.random.default_rng(0)
    assert sum(bool(find_clusters(SMOOTH_TABLES[kind](rng, shape))) for shape in shapes) <= 1


@pytest.mark.parametrize("kind", [*SMOOTH_TABLES, "two-mode margins"])
def test_subspace_search_returns_empty_for_long_smooth_tables(kind):
    draw = SMOOTH_TABLES.get(kind, lambda rng, shape: np.cbrt(SMOOTH["correlated"](rng, shape)))
    for shape in [(2000, 2), (10_000, 3), (5000, 8)]:
        table = as_table(draw(np.random.default_rng(0), shape))
        drawn = sample.draw_sample(table, np.arange(shape[0]), 0)
        assert not greedy.search_subspaces(drawn, 0.05, np.ones(shape[1]), 0).components


def test_returns_empty_for_heavy_tailed_ranks():
    rng = np.random.default_rng(0)
    values = SMOOTH["correlated"](rng, (10_000, 3)) / rng.exponential(size=(10_000, 1)) ** 0.5
    assert not find_clusters(values.argsort(axis=0).argsort(axis=0) / 10_000)


def test_returns_empty_for_low_noise_sine_wave():
    rng = np.random.default_rng(0)
    for x in rng.uniform(-5, 5, (3, 2000)):
        assert not find_clusters(np.c_[x, rng.normal(np.sin(x), 0.05)])


def test_finds_cluster_near_mode_of_skewed_background():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=(5000, 8))
    values[:200, :3] = rng.normal(0.2, 0.05, (200, 3))
    assert compute_match(values, [make_truth(range(3), range(200))]) > 0.7


def test_is_invariant_to_row_and_column_order():
    rng = np.random.default_rng(0)
    centres = rng.uniform(-5, 5, (6, 4))
    frame = pd.DataFrame(rng.normal(centres[np.arange(600) % 6]).round(1))

    def get_cells(data):
        return {
            (frozenset(c.variables), frozenset(data.index[c.rows])) for c in find_clusters(data)
        }

    assert get_cells(frame) == get_cells(frame.iloc[rng.permutation(600), ::-1]) != set()


def test_returns_empty_for_curve_in_five_variables():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, (2000, 1)) ** [1, 2, 3, 1, 2] + rng.normal(0, 0.05, (2000, 5))
    assert not find_clusters(values)


@pytest.mark.parametrize("kind", ["correlated", "correlated_heavy"])
def test_finds_cluster_in_correlated_background(kind):
    rng = np.random.default_rng(0)
    tables = np.array([SMOOTH[kind](rng, (5000, 8)) for _ in range(3)])
    tables[:, :150, 2:5] = rng.normal(0.5, 0.04, (3, 150, 3))
    assert (
        np.mean([compute_match(values, [make_truth([2, 3, 4], range(150))]) for values in tables])
        > 0.9
    )


@pytest.mark.parametrize("variables", [8, 30])
def test_separates_nested_and_overlapping_subspaces(variables):
    rng = np.random.default_rng(variables)
    values, half = rng.random((1500, variables)), variables // 2

    def add_cluster(columns, rows):
        offsets = rng.uniform(-0.03, 0.03, (len(rows), len(columns)))
        values[np.ix_(rows, columns)] = rng.uniform(0.05, 0.95, len(columns)) + offsets
        return make_truth(columns, rows)

    truth = [add_cluster(range(half), range(300)), make_truth(range(half + 3), range(150))]
    add_cluster(range(half, half + 3), range(150))
    truth += [
        add_cluster(rng.permutation(variables)[: half + 1], range(i, i + 150))
        for i in range(300, 1200, 150)
    ]
    assert compute_match(values, truth) > 0.95


@pytest.mark.parametrize(
    "centres",
    [
        [[0, 0], [6, 6]],
        [[0, 0], [15, 2]],
        [[5, 8], [-2, 5.5], [11, 4]],
        [[0, 9], [-7, 9], [-4, -2]],
        [[4, -1], [-5, 7], [8, 6], [6, -9], [-6, 1]],
        [[0, 0, 0, 0], [3, 3, 2, 2], [12, 10, 12, 9]],
        [[0, 10, 20], [10, 30, 0], [20, 0, 30], [30, 20, 10]],
    ],
)
def test_finds_groups_of_small_table(centres):
    labels = np.arange(100 * len(centres)) % len(centres)
    values = np.random.default_rng(0).normal(np.array(centres)[labels])
    clusters = find_clusters(values)
    assert sorted(np.bincount(labels[c.rows]).argmax() for c in clusters) == list(
        range(len(centres))
    )
    assert all(np.bincount(labels[c.rows]).max() > 0.93 * max(100, len(c.rows)) for c in clusters)


def test_finds_forty_groups():
    values, labels = make_blobs(1600, 5, centers=40, center_box=(-100, 100), random_state=0)
    assert adjusted_rand_score(labels, find_clusters(values).labels) > 0.95


def test_finds_setosa():
    assert list(range(50)) in [c.rows.tolist() for c in find_clusters(load_iris().data)]


def test_returns_empty_for_ties():
    rng = np.random.default_rng(0)
    same_point = rng.normal(size=(2000, 5))
    same_point[:300, :3] = 0
    zero_together = rng.lognormal(size=(3000, 4)) * (rng.random((3000, 1)) < 0.3)
    missing_together = np.where(rng.random((2000, 1)) < 0.3, np.nan, rng.normal(size=(2000, 4)))
    copied_rows = np.repeat(rng.normal(size=(200, 4)), 12, axis=0)
    answers = np.digitize(SMOOTH["correlated"](rng, (3000, 6)), [-1, -0.5, 0, 0.2, 1])
    for values in (same_point, zero_together, missing_together, copied_rows, answers):
        assert not find_clusters(values)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e300,
        lambda x: x * 1e-300,
        lambda x: x * 1e8 + 1e18,
        lambda x: x * np.logspace(-7, 7, 15),
        lambda x: x.round(2),
        lambda x: np.asfortranarray(x, dtype=np.float32),
    ],
)
def test_is_invariant_to_units_and_rounding(small, change):
    values = change(small.values)
    assert compute_match(values, small.truth) > 0.97
    assert all(0 < spread < np.inf for c in find_clusters(values) for spread in c.spread)


def test_members_include_missing_values_and_exclude_infinities(small):
    rows, values = small.truth[1].rows, small.values.copy()
    values[rows[:30], 7], values[rows[30:35], 8], values[rows[35:40], 9] = np.nan, np.inf, -1e308
    clusters = find_clusters(keep_columns(values))[0]
    assert np.isin(rows[:30], clusters.rows).all()
    assert not np.isin(rows[30:40], clusters.rows).any()
    assert clusters.centre == pytest.approx([0.5] * 5, abs=0.01)


def test_reports_names_indices_and_units_of_frame(small):
    frame = pd.DataFrame(small.values * 10 + 3, columns=range(100, 115), index=range(2000, 0, -1))
    frame.insert(0, "kind", np.where(small.values[:, 7] > 0.4, "high", "low"))
    frame.insert(1, "constant", 1.0)
    clusters = find_clusters(frame)
    assert [c.variables for c in clusters] == [(107, 108, 109, 110, 111), (102, 103, 104)]
    assert clusters[0].rows.tolist() == small.truth[1].rows.tolist()
    cells = frame.iloc[clusters[0].rows][list(clusters[0].variables)]
    listed = clusters.to_frame().query("cluster == 1")
    np.testing.assert_allclose(listed["centre"], cells.mean())
    np.testing.assert_allclose(listed["spread"], cells.std())
    assert "1: Cluster(300 rows in 107, 108, 109, 110 and 111" in repr(clusters)


def test_uses_dates_unless_in_bursts(small):
    frame = pd.DataFrame(small.values, columns=small.names)
    frame["V8"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["V8"] * 300, unit="D")
    seasons = 365 * np.digitize(frame["V9"], [0.3, 0.7]) + np.arange(2000) % 20
    frame["V9"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(seasons, unit="D")
    assert find_clusters(frame)[0].variables == ("V8", "V10", "V11", "V12")


def test_result_is_frozen_and_deterministic(small):
    clusters = find_clusters(small.values.round(2))
    assert clusters == find_clusters(small.values.round(2))
    with pytest.raises(FrozenInstanceError):
        clusters[0].p_value = 1
    with pytest.raises(ValueError, match="read-only"):
        clusters[0].rows[0] = 1


def test_reports_cluster_only_if_p_value_is_within_alpha():
    values = subspace_clusters(clusters=[Recipe((1, 2, 3), 40, sd=0.02)]).values
    (cluster,) = find_clusters(values)
    assert 0 < cluster.p_value < 0.05
    assert find_clusters(values, alpha=2 * cluster.p_value)
    assert not find_clusters(values, alpha=cluster.p_value / 2)


@pytest.mark.parametrize("alpha", [0, 1, -1, np.nan])
def test_rejects_alpha_outside_unit_interval(small, alpha):
    with pytest.raises(ValueError, match="alpha"):
        find_clusters(small.values, alpha=alpha)


@pytest.mark.parametrize("shape", [(1, 3), (3, 3), (12, 40), (500, 1)])
def test_returns_empty_for_tiny_tables(shape):
    clusters = find_clusters(np.random.default_rng(0).normal(size=shape))
    assert (len(clusters), repr(clusters), len(clusters.to_frame())) == (0, "No clusters", 0)


def draw_corrupted_table(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (rng.integers(2, 5), rng.integers(2, 7)))
    values = rng.normal(centres[rng.integers(len(centres), size=rng.integers(20, 400))])
    values = values.round(rng.choice([0, 1, 9]))
    for value in rng.choice([np.nan, np.inf, 0, 1e200], 2):
        values[rng.random(values.shape) < 0.2 * rng.random()] = value
    return values


@pytest.fixture(scope="module")
def corrupted_results():
    return [
        (find_clusters(keep_columns(values)), values)
        for values in map(draw_corrupted_table, range(24))
    ]


def test_detects_clusters_in_most_corrupted_tables(corrupted_results):
    assert sum(bool(clusters) for clusters, _ in corrupted_results) > 12


def test_result_is_consistent_for_corrupted_tables(corrupted_results):
    assert any(clusters for clusters, _ in corrupted_results)
    for clusters, values in corrupted_results:
        assert clusters.predict(values).tolist() == clusters.labels.tolist()
        for position, cluster in enumerate(clusters):
            assert len(cluster.variables) == len(cluster.centre) == len(cluster.spread) > 0
            assert np.isfinite([cluster.centre, cluster.spread]).all()
            assert (np.diff(cluster.rows) > 0).all()
            assert np.isin(np.flatnonzero(clusters.labels == position), cluster.rows).all()
            assert cluster.p_value <= 0.05


def test_assigns_all_rows_of_sampled_table(monkeypatch):
    monkeypatch.setattr(sample, "ROW_LIMITS", (2000, 2000))
    data = subspace_clusters()
    assert compute_match(data.values, data.truth) > 0.97


def test_finds_rare_cluster_in_long_table():
    data = subspace_clusters(rows=100_000, clusters=[Recipe((3, 4, 5), 100, sd=0.02)])
    assert compute_match(data.values, data.truth) > 0.8


def test_searches_roughest_variables_of_wide_table(monkeypatch):
    monkeypatch.setattr(sample, "MAX_VARIABLES", 30)
    monkeypatch.setattr(selection, "MAX_VARIABLES", 30)
    data = subspace_clusters(rows=2000, variables=300, density=0.2)
    assert compute_match(data.values, data.truth) > 0.97


def test_finds_cluster_with_more_variables_than_rows():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 200))
    values[:60, :120] = rng.normal(1, 0.1, (60, 120))
    assert compute_match(values, [make_truth(range(120), range(60))]) > 0.97


def test_finds_last_cluster_without_window():
    rng = np.random.default_rng(0)
    values = rng.random((900, 4))
    values[:450, :3] = rng.normal([0.2, 0.3, 0.8], 0.02, (450, 3))
    values[450:800, 1:] = rng.normal([0.7, 0.2, 0.5], 0.02, (350, 3))
    values[800:, :2] = rng.normal([0.6, 0.5], 0.02, (100, 2))
    truth = [((0, 1, 2), range(450)), ((1, 2, 3), range(450, 800)), ((0, 1), range(800, 900))]
    assert compute_match(values, [make_truth(*each) for each in truth]) > 0.98


def test_nested_cluster_has_parent_and_own_labels():
    rng = np.random.default_rng(0)
    values = rng.random((2000, 8))
    values[:400, :3] = rng.normal(0.3, 0.01, (400, 3))
    values[:150, 3:6] = rng.normal(0.8, 0.01, (150, 3))
    clusters = find_clusters(values)
    assert [(len(c.variables), c.parent) for c in clusters] == [(3, None), (6, 0)]
    assert (clusters.labels == np.repeat([1, 0, -1], [150, 250, 1600])).mean() > 0.995


def test_subspace_clusters_have_separate_p_values():
    recipes = [Recipe((1, 2, 3), 300, 1.0), Recipe((5, 6, 7), 40, -1.0, sd=0.02)]
    large, small = find_clusters(subspace_clusters(clusters=recipes).values)
    assert large.p_value < 1e-200 < 1e-100 < small.p_value < 0.05


def test_predict_labels_new_rows(small):
    clusters = pickle.loads(
        pickle.dumps(find_clusters(pd.DataFrame(small.values, columns=small.names)))
    )
    other = subspace_clusters(rows=2000, density=0.2, random_state=1)
    truth = np.full(2000, -1)
    truth[other.truth[1].rows], truth[other.truth[0].rows] = 0, 1
    shuffled = pd.DataFrame(other.values, columns=other.names).iloc[:, ::-1]
    assert (clusters.predict(shuffled) == truth).mean() > 0.995
    assert clusters.predict(other.values[:0]).tolist() == []


def test_cluster_equality_compares_rows(small):
    cluster = find_clusters(small.values)[0]
    assert cluster == replace(cluster, rows=cluster.rows.copy())
    assert cluster != replace(cluster, rows=cluster.rows + 1)


def test_skips_partition_without_residual_dependence(small, monkeypatch):
    monkeypatch.delattr(selection, "fit_candidate")
    assert len(find_clusters(small.values)) == 2
    assert not find_clusters(np.random.default_rng(0).normal(size=(2000, 10)))


def test_ignores_independent_categories(small):
    frame = pd.DataFrame(small.values, columns=small.names)
    frame["site"] = np.random.default_rng(0).choice(list("abcd"), 2000)
    frame["flag"] = np.random.default_rng(1).random(2000) < 0.3
    assert compute_match(frame, small.truth) > 0.97


def draw_latent_classes(rows=400):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 3
    answers = np.where(
        rng.random((rows, 12)) < 0.85,
        rng.permuted(np.tile([[0], [1], [2]], 12), axis=0)[labels],
        rng.integers(3, size=(rows, 12)),
    )
    return pd.DataFrame(np.array(["no", "yes", "maybe"])[answers]), labels


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        load_wine(return_X_y=True),
        draw_latent_classes(),
        make_moons(500, noise=0.05, random_state=0),
        make_circles(500, noise=0.04, factor=0.4, random_state=0),
    ],
    ids=["wine", "categories", "moons", "rings"],
)
def test_groups_match_choose_k(data, labels):
    clusters = find_clusters(data)
    assert adjusted_rand_score(labels, clusters.labels) > 0.8
    assert adjusted_rand_score(choose_k(data, k_max=32).labels, clusters.labels) == 1
    assert clusters == find_clusters(data)


def test_nested_cluster_keeps_group_labels():
    rng = np.random.default_rng(0)
    labels = np.arange(3000) % 2
    values = rng.normal(size=(3000, 8))
    values[:, :4] += 6 * labels[:, None]
    values[:160:2, 5:] = rng.normal(0.5, 0.02, (80, 3))
    clusters = find_clusters(values)
    assert adjusted_rand_score(labels, clusters.labels) > 0.99
    assert [c.parent for c in clusters] == [None, None, clusters.labels[0]]
    assert np.isin(clusters[2].rows, range(0, 160, 2)).mean() > 0.95


def test_returns_empty_for_duplicates_and_random_walks():
    rng = np.random.default_rng(0)
    for _ in range(3):
        values = rng.normal(size=(1000, 6))
        assert not find_clusters(np.vstack([values, values[rng.integers(20, size=400)]]))
        assert not find_clusters(values.cumsum(axis=0))


@parametrize_with_checks([SubspaceClusterer()])
def test_clusterer_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(6))
def test_numbers_equal_groups_like_choose_k(seed):
    rng = np.random.default_rng(seed)
    data = 4 * rng.normal(size=(2, 10))[np.arange(60) % 2] + rng.normal(size=(60, 10))
    assert find_clusters(data).labels.tolist() == choose_k(data).labels.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_finds_large_cluster_beside_correlated_columns(seed):
    data = np.random.default_rng(seed).normal(size=(500, 8))
    data[:100, :3] = 1 + data[:100, :3] / 20
    data[:, 7] += data[:, 6]
    (cluster,) = find_clusters(data)
    assert cluster.variables == ("V1", "V2", "V3")
    assert len(np.setxor1d(cluster.rows, np.arange(100))) <= 2


@pytest.mark.parametrize(
    ("rows", "variables", "centres", "sd", "seed"),
    [(3000, 50, 8, 4, 0), (3000, 50, 8, 4, 7), (25_000, 10, 5, 1, 1), (25_000, 10, 5, 1, 2)],
)
def test_reports_no_slice_of_a_group(rows, variables, centres, sd, seed):
    values, _ = make_blobs(rows, variables, centers=centres, cluster_std=sd, random_state=seed)
    assert len(find_clusters(values)) == centres


def test_finds_tiny_cluster_beside_large_groups():
    values, _ = make_blobs(100_000, 10, centers=5, random_state=1)
    values[:60] = np.random.default_rng(0).normal(0, 0.1, (60, 10))
    assert find_clusters(values)[-1].rows.tolist() == list(range(60))


@pytest.mark.parametrize(("rows", "correlation"), [(10_000, 0.1), (10_000, 0.4), (200_000, 0.1)])
def test_finds_tight_cluster_in_two_correlated_variables(rows, correlation):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(rows, 6))
        values[:, 4] = correlation * values[:, 3] + (1 - correlation**2) ** 0.5 * values[:, 4]
        values[: rows // 50, 3:5] = rng.normal(-1, 0.05, (rows // 50, 2))
        (cluster,) = find_clusters(values)
        assert cluster.variables == ("V4", "V5")
        assert np.mean(cluster.rows < rows // 50) > 0.7
        assert np.isin(range(rows // 50), cluster.rows).mean() > 0.8


@pytest.mark.parametrize(
    ("size", "centres", "min_score"),
    [(450, [0, 0.5, 1, 2], 0.95), (150, [0] * 12, 0.6), (150, np.linspace(0.1, 2, 12), 0.6)],
    ids=["large", "small at the centre", "small elsewhere"],
)
def test_finds_rotated_cluster_and_its_directions(size, centres, min_score):
    scores = []
    for seed, centre in enumerate(centres):
        rng = np.random.default_rng(seed)
        values, rotation = rng.normal(size=(3000, 15)), np.linalg.qr(rng.normal(size=(15, 15))).Q
        values[:size, :3] = centre + 0.05 * values[:size, :3]
        units = rng.uniform(1, 5, 15)
        clusters = find_clusters(values @ rotation * units)
        scores.append(adjusted_rand_score(np.arange(3000) < size, clusters.labels))
        for cluster in clusters:
            np.testing.assert_allclose(
                cluster.directions @ cluster.directions.T, np.eye(3), atol=1e-9
            )
            columns = [int(name[1:]) - 1 for name in cluster.variables]
            angles = subspace_angles(cluster.directions.T, (rotation[:3] / units)[:, columns].T)
            assert np.degrees(angles).max() < 10
    assert np.mean(scores) > min_score


def test_axis_parallel_cluster_has_no_directions(small):
    assert [(c.directions, c.separation) for c in find_clusters(small.values)] == [
        (None, "separated")
    ] * 2


@pytest.mark.parametrize(("size", "centre", "sd", "width"), [(24, 0, 0.05, 5), (96, 0.5, 0.2, 10)])
def test_accumulates_evidence_over_all_variables(size, centre, sd, width):
    recipe = Recipe(tuple(range(1, width + 1)), size, centre, sd)
    tables = [subspace_clusters(clusters=[recipe], random_state=seed) for seed in range(3)]
    assert np.mean([compute_match(data.values, data.truth) for data in tables]) > 0.8


def test_marks_overlapping_classes():
    rng, labels = np.random.default_rng(0), np.arange(1000) % 2
    noise = rng.normal(size=(1000, 10))
    for distance, separation in ((2.5, "overlapping"), (6, "separated")):
        clusters = find_clusters(noise + labels[:, None] * distance / 10**0.5)
        assert [cluster.separation for cluster in clusters] == [separation] * 2
        assert adjusted_rand_score(labels, clusters.labels) > 0.5


def test_ignores_banded_copy_of_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(SMOOTH["correlated"](rng, (600, 3)), columns=["age", "a", "b"])
    frame["band"] = pd.cut(frame["age"], [-9, -0.5, 0.5, 9], labels=["young", "mid", "old"]).astype(
        str
    )
    assert not find_clusters(frame)
    assert (
        choose_k(frame).get_labels().tolist() == choose_k(frame.iloc[:, :3]).get_labels().tolist()
    )


def test_counts_subjects_and_not_their_visits():
    def count_tables(**columns):
        rng = np.random.default_rng(0)
        tables = rng.normal(size=(5, 30, 1, 5)) + 0.15 * rng.normal(size=(5, 30, 10, 5))
        frames = [pd.DataFrame(table.reshape(300, 5)).assign(**columns) for table in tables]
        return sum(bool(find_clusters(frame)) for frame in frames)

    assert count_tables(subject_id=np.repeat(np.arange(30), 10)) == 0
    assert count_tables() == 5
