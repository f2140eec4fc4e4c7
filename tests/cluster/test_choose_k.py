import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from entrospace.cluster.choice import choose_k
from entrospace.cluster.density_curve import estimate_density_curve, split_at_dips
from entrospace.synthetic.spectra import generate_mixture

QUICK = {"k_max": 6, "runs": 2}


def draw_gaussians(centres, sizes, spreads=1.0):
    truth = np.repeat(np.arange(len(centres)), sizes)
    centres = np.array(centres, dtype=float)[truth]
    spreads = np.broadcast_to(spreads, truth.max() + 1)[truth, None]
    return np.random.default_rng(0).normal(centres, spreads), truth


@pytest.mark.parametrize(
    "layout",
    [
        ([[0], [5], [10]], 150),
        ([[0, 0], [4, 0], [0, 4], [4, 4]], 250),
        ([[0, 0], [6, 0], [6, 2]], [1000, 40, 40], [1, 0.2, 0.2]),
        ([[6 * i, 6 * j] for i in range(4) for j in range(4)], 40),
        (12 * np.eye(5, 100) + np.random.default_rng(0).normal(size=(5, 100)), 60),
        ([[0, 0], [7, 7]], 6000),
    ],
    ids=["line", "overlapping", "uneven", "sixteen", "wide", "sampled"],
)
def test_counts_and_labels_planted_clusters(layout):
    values, truth = draw_gaussians(*layout)
    choice = choose_k(values, runs=2)
    assert choice.k == truth.max() + 1
    assert adjusted_rand_score(truth, choice.labels) > 0.85
    assert (np.diff(np.bincount(choice.labels)) <= 0).all()
    assert (choice.evidence["p_value"] <= 0.05).sum() == choice.k - 1
    assert max(choice.p_values) <= 0.05
    assert (choice.predict(values) == choice.labels).all()


UNIMODAL = {
    "round": lambda rng, n, d: rng.normal(size=(n, d)),
    "elongated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "box": lambda rng, n, d: rng.random((n, d)),
    "skewed": lambda rng, n, d: rng.gamma(2, size=(n, d)),
    "counts": lambda rng, n, d: rng.poisson(4, (n, d)),
}


@pytest.mark.parametrize("kind", UNIMODAL)
def test_returns_one_for_unimodal_data(kind):
    rng = np.random.default_rng(0)
    draws = [UNIMODAL[kind](rng, n, d) for n in (150, 600) for d in (1, 2, 3, 5, 10)]
    assert np.mean([choose_k(values, **QUICK).k == 1 for values in draws]) >= 0.9


def draw_factor_model(rng, rows, columns):
    loadings = rng.uniform(0.5, 0.9, columns)
    own = rng.normal(size=(rows, columns)) * np.sqrt(1 - loadings**2)
    return rng.normal(size=(rows, 1)) * loadings + own


MARGINS = {
    "numbers": lambda rng, x: x,
    "ratings": lambda rng, x: np.digitize(x, [-1.3, -0.5, 0.4, 1.2]),
    "skewed": lambda rng, x: np.exp(x),
    "heavy": lambda rng, x: x / np.sqrt(rng.chisquare(3, (len(x), 1))),
}


@pytest.mark.parametrize("kind", MARGINS)
def test_returns_one_for_factor_models(kind):
    rng = np.random.default_rng(1)
    shapes = [(45, 6), (50, 200), (200, 10), (800, 20)] * 5
    assert sum(choose_k(MARGINS[kind](rng, draw_factor_model(rng, *s))).k > 1 for s in shapes) <= 2


@pytest.mark.parametrize("columns", [1, 2, 4, 12])
@pytest.mark.parametrize("levels", [[True, False], ["red", "green", "blue", "grey"]])
def test_returns_one_for_independent_categories(levels, columns):
    frame = pd.DataFrame(np.random.default_rng(columns).choice(levels, (600, columns)))
    assert choose_k(frame).k == 1


def test_finds_latent_classes_of_categories():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [150, 100, 60])
    usual = rng.choice(list("abc"), (3, 12))[truth]
    answers = np.where(rng.random(usual.shape) < 0.8, usual, rng.choice(list("abc"), usual.shape))
    assert adjusted_rand_score(truth, choose_k(pd.DataFrame(answers)).labels) > 0.9


def test_ignores_independent_flag():
    values, truth = draw_gaussians([[0, 0, 0], [6, 6, 0]], 200)
    frame = pd.DataFrame(values, columns=list("abc")).assign(flag=np.tile([True, False], 200))
    choice = choose_k(frame)
    assert adjusted_rand_score(truth, choice.labels) == 1
    assert choice.variables == (("a", "b"), ("a", "b"))


@pytest.mark.parametrize("rows", [400, 1500])
def test_finds_moons_and_rings(rows):
    moons = make_moons(rows, noise=0.06, random_state=1)
    rings = make_circles(rows, noise=0.04, factor=0.5, random_state=1)
    for values, truth in (moons, rings):
        assert adjusted_rand_score(truth, choose_k(values).labels) > 0.98


def test_wine_labels_are_invariant_to_order_units_and_outlier():
    values, truth = load_wine(return_X_y=True)
    labels, rng = choose_k(values).labels, np.random.default_rng(0)
    assert adjusted_rand_score(truth, labels) > 0.8
    rows = rng.permutation(len(values))
    moved = rng.permutation(values[rows] * 10 ** rng.uniform(-3, 3, 13) + 17, axis=1)
    assert adjusted_rand_score(labels[rows], choose_k(moved).labels) == 1
    values[7, 4] *= 100
    assert adjusted_rand_score(labels, choose_k(values).labels) > 0.9


def test_returns_one_for_duplicates_and_random_walks():
    noise = np.random.default_rng(0).normal(size=(600, 5))
    copies, walks = choose_k(np.repeat(noise[:40], 15, axis=0)), choose_k(noise.cumsum(axis=0))
    assert (copies.k, walks.k, copies.series, walks.series) == (1, 1, False, True)


def test_predict_labels_new_rows():
    values = draw_gaussians([[0, 0], [8, 0], [0, 8]], [200, 150, 100])[0]
    choice = choose_k(pd.DataFrame(values, columns=["a", "b"]))
    new = pd.DataFrame({"b": [0, 0.5, 9, np.nan, np.nan], "a": [0, 8, -1, 9, np.nan]})
    assert choice.predict(new).tolist() == [0, 1, 2, 1, -1]


def test_keeps_uniform_squares_whole():
    square = np.random.default_rng(0).uniform(-1, 1, (2000, 2)) @ [[1, 1], [-1, 1]]
    square[:1000, 0] += 4.5
    assert choose_k(square).k == 2


def test_k_max_merges_closest_clusters():
    values, truth = draw_gaussians([[0], [5], [40], [45]], 200)
    assert adjusted_rand_score(truth // 2, choose_k(values, k_max=2).labels) == 1
    assert choose_k(values, k_max=1).k == 1


def test_skips_k_above_distinct_points():
    choice = choose_k(np.repeat([[0, 0], [1, 5], [7, 2]], 30, axis=0), k_max=5)
    assert choice.to_frame()["k"].tolist() == [1, 2, 3]
    assert choice.skipped == dict.fromkeys([4, 5], "the data has only 3 distinct points")


@pytest.mark.parametrize("data", [np.ones((30, 2)), [[0.5, 1]], [0.5, 3], np.eye(4, 50)])
def test_returns_one_for_tiny_tables(data):
    assert choose_k(data).k == 1


def test_handles_repeated_constant_and_incomplete_columns():
    values, truth = draw_gaussians([[0, 0], [8, 8], [16, 16]], 100)
    frame = pd.DataFrame(values, columns=["a", "b"]).assign(copy=values[:, 0], site="A")
    frame.loc[::7, "b"] = np.nan
    frame.loc[0, ["a", "copy"]] = np.nan
    choice = choose_k(frame, **QUICK)
    assert (choice.k, choice.labels[0], choice.skipped_columns) == (3, -1, {"site": "constant"})
    assert adjusted_rand_score(truth[1:], choice.labels[1:]) > 0.98


def test_is_invariant_to_thread_count():
    values = draw_gaussians([[0, 0], [3, 0], [0, 3]], 400)[0]
    with threadpool_limits(1):
        one = choose_k(values, **QUICK)
    with threadpool_limits(2):
        two = choose_k(values, **QUICK)
    assert one.evidence.equals(two.evidence)
    assert (one.labels == two.labels).all()


def test_density_curve_matches_normal_density():
    grid, density = estimate_density_curve(np.random.default_rng(0).normal(size=100_000))
    np.testing.assert_allclose(density, multivariate_normal.pdf(grid), atol=0.02)


@pytest.mark.parametrize(("count", "separation"), [(1, 8), (2, 100), (5, 3.5), (5, 30)])
def test_split_at_dips_recovers_natural_clusters(count, separation):
    rng = np.random.default_rng(0)
    points, truth = generate_mixture(count, separation, rng).sample_points(5000, rng)
    values = points[:, 0]
    labels = split_at_dips(values)
    assert labels.max() + 1 == count
    assert adjusted_rand_score(truth, labels) > 0.84
    assert (np.diff(labels[values.argsort()]) >= 0).all()


@pytest.mark.parametrize("item_count", [6, 8, 10])
def test_finds_three_latent_classes_of_reliable_flags(item_count):
    rng, truth = np.random.default_rng(item_count), np.arange(600) % 3
    patterns = np.arange(item_count) < np.array([[0], [item_count // 2], [item_count]])
    flags = patterns[truth] ^ (rng.random((600, item_count)) < 0.05)
    choice = choose_k(pd.DataFrame(np.where(flags, "yes", "no")))
    assert choice.k == 3
    assert adjusted_rand_score(truth, choice.labels) > 0.85


def test_get_labels_gives_nested_levels_around_chosen_partition():
    values, truth = draw_gaussians([[0, 0], [7, 0], [30, 30]], [100, 80, 60])
    values[0] = np.nan
    choice = choose_k(values, k_max=8)
    assert choice.get_labels().tolist() == choice.get_labels(3).tolist() == choice.labels.tolist()
    assert adjusted_rand_score(truth[1:] // 2, choice.get_labels(2)[1:]) == 1
    for k in range(2, 9):
        coarse, fine = choice.get_labels(k - 1), choice.get_labels(k)
        assert fine[0] == -1
        assert set(fine[1:]) == set(range(k))
        assert len(set(zip(coarse[1:], fine[1:], strict=True))) == k
        assert (np.diff(np.bincount(fine[1:])) <= 0).all()
    with pytest.raises(ValueError, match="k must be at most 8, got 9: k_max is 8"):
        choice.get_labels(9)


def test_get_labels_gives_candidate_that_is_not_significant():
    values, truth = draw_gaussians([[0] * 4, [1.1] * 4], 20)
    choice = choose_k(values)
    assert (choice.k, choice.separations, set(choice.labels)) == (1, (), {0})
    assert choice.p_values[0] > 0.05
    assert choice.get_labels().max() + 1 == choice.candidate_k > 1
    assert adjusted_rand_score(truth, choice.get_labels()) > 0.2


def test_splits_blobs_along_uniform_columns_in_at_most_alpha_of_tables():
    ks = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        blobs = rng.normal(np.array([[0, 0], [8, 0], [0, 8]])[np.arange(201) % 3])
        ks.append(choose_k(np.c_[blobs, rng.random((201, 1 + seed % 2))], **QUICK).k)
    assert ks.count(3) >= 57


@pytest.mark.parametrize("class_count", [2, 7])
def test_counts_latent_classes_of_flags(class_count):
    rng, truth = np.random.default_rng(0), np.arange(700) % class_count
    flags = (rng.random((class_count, 24)) < 0.5)[truth] ^ (rng.random((700, 24)) < 0.1)
    choice = choose_k(flags)
    assert choice.k == class_count
    assert adjusted_rand_score(truth, choice.labels) > 0.95


def test_regimes_of_dated_series_are_not_split_by_date():
    rng, regimes = np.random.default_rng(0), np.arange(1200) // 30 % 2
    frame = pd.DataFrame(rng.normal(size=(1200, 3)) + 8 * regimes[:, None], columns=list("abc"))
    choice = choose_k(frame.assign(date=pd.date_range("2020-01-01", periods=1200)))
    assert choice.series
    assert adjusted_rand_score(regimes, choice.get_labels()) == 1
