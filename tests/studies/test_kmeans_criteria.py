from itertools import permutations

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score, homogeneity_score, silhouette_score

from entrospace import stability
from entrospace.studies.kmeans import criteria
from entrospace.studies.kmeans.lloyd import fit_kmeans
from entrospace.synthetic.spectra import HIGH, LOW, generate_mixture

IRIS = load_iris().data


def generate_points(seed, count=4, separation=3, rows=150, **shape):
    rng = np.random.default_rng(seed)
    return generate_mixture(count, separation, rng, **shape).sample_points(rows, rng)[0]


@pytest.mark.parametrize("dimensions", [1, 3, 50])
def test_best_start_matches_sklearn(dimensions):
    # A large offset would cancel in single precision if the points were not centred.
    points = generate_points(0, separation=6, dimensions=dimensions) + 1e9
    fits = criteria.fit_best_start(points, 4, 30, np.random.default_rng(0))
    expected = KMeans(4, n_init=30, random_state=0).fit(points)
    assert adjusted_rand_score(fits.labels[0], expected.labels_) == 1
    assert fits.inertias[0] == pytest.approx(expected.inertia_, rel=1e-4)


@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_single_starts_reach_optimum_as_often_as_sklearn(init):
    points, runs = generate_points(1, count=6, separation=7, dimensions=2), 300
    subsets = np.tile(np.arange(len(points)), (runs, 1))
    actual = fit_kmeans(points, 6, subsets, np.random.default_rng(0), init=init).inertias
    models = (KMeans(6, init=init, n_init=1, random_state=seed) for seed in range(runs))
    expected = np.array([model.fit(points).inertia_ for model in models])
    rates = [np.mean(inertias < 1.01 * expected.min()) for inertias in (actual, expected)]
    assert rates[0] == pytest.approx(rates[1], abs=0.1)
    assert (rates[0] < 0.7) == (init == "random")


@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_fit_kmeans_accepts_fewer_distinct_points_than_k(init):
    points = np.repeat([[0.0], [5]], 4, axis=0)
    fits = fit_kmeans(points, 5, np.arange(8)[None], np.random.default_rng(0), init=init)
    assert adjusted_rand_score(fits.labels[0], points[:, 0]) == 1
    assert fits.inertias[0] == 0


@pytest.mark.parametrize("seed", range(3))
def test_indices_match_sklearn_on_shared_rows(seed):
    labels = np.random.default_rng(seed).integers(-1, [[2], [3], [5], [1]], size=(4, 60))
    tables = criteria.tabulate_runs(labels)
    pairs = [(x[both], y[both]) for x, y in permutations(labels, 2) for both in [(x | y) >= 0]]
    # GIGR is 0 for a constant y, where homogeneity is 1.
    gigr = [homogeneity_score(y, x) * (len(set(y)) > 1) for x, y in pairs]
    assert criteria.compute_gigr(tables) == pytest.approx(gigr, abs=1e-9)
    rand = [adjusted_rand_score(x, y) for x, y in pairs]
    assert criteria.compute_adjusted_rand(tables) == pytest.approx(rand, abs=1e-9)


def test_subsample_stability_matches_library():
    points = generate_points(2, count=2, separation=2.5, rows=300)
    labels = criteria.run_subsamples(points, 2, 40, np.random.default_rng(0))
    assert ((labels >= 0).sum(axis=1) == 240).all()
    expected = stability(points, KMeans(2, n_init=5), under="resample", runs=40).mean
    assert expected < 0.99
    actual = criteria.compute_gigr(criteria.tabulate_runs(labels)).mean()
    assert actual == pytest.approx(expected, abs=0.03)


def test_gap_statistic_matches_r_cluster():
    # cluster 2.1.6: clusGap(iris, kmeans, 5, B = 200, d.power = 2, nstart = 10, iter.max = 50)
    actual, _ = criteria.compute_gap_statistic(IRIS, 5, 100, np.random.default_rng(0))
    assert actual == pytest.approx([0.082, 0.590, 0.874, 1.004, 1.045], abs=0.025)


def test_prediction_strength_matches_r_fpc():
    # fpc 2.2-12: prediction.strength(iris, 2, 5, M = 200, runs = 5)
    rng = np.random.default_rng(0)
    actual = [criteria.compute_prediction_strength(IRIS, k, 400, rng) for k in range(2, 6)]
    assert actual == pytest.approx([0.974, 0.782, 0.575, 0.559], abs=0.025)


@pytest.mark.parametrize("seed", range(3))
def test_compute_silhouettes_matches_sklearn(seed):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(60, 3)), np.append(2 * rng.integers(3, size=59), 9)
    actual = criteria.compute_silhouettes(points, np.array([labels, 0 * labels]), rng)
    assert actual == pytest.approx([silhouette_score(points, labels), 0])


@pytest.mark.parametrize("dimensions", [3, 200])
def test_matched_gaussian_has_same_covariance_spectrum(dimensions):
    points = generate_points(0, separation=8, rows=100, dimensions=dimensions)
    reference = criteria.sample_matched_gaussian(points, np.random.default_rng(0))
    actual, expected = (np.linalg.eigvalsh(np.cov(x.T))[::-1] for x in (reference, points))
    assert actual == pytest.approx(expected[: len(actual)])
    assert actual.sum() == pytest.approx(expected.sum())


@pytest.mark.parametrize("dimensions", [1, 2, 50])
@pytest.mark.parametrize("seed", range(3))
def test_mixture_has_requested_separation_sizes_and_widths(dimensions, seed):
    rng = np.random.default_rng(seed)
    mixture = generate_mixture(6, 5, rng, dimensions=dimensions, size_ratio=10, width_ratio=4)
    points, labels = mixture.sample_points(60_000, rng)
    assert LOW <= points.min() < points.max() <= HIGH
    clusters = [points[labels == label] for label in range(6)]
    sizes, centres = np.bincount(labels), np.array([c.mean(axis=0) for c in clusters])
    widths = np.array([c.var(axis=0).mean() ** 0.5 for c in clusters])
    assert sizes.max() / sizes.min() == pytest.approx(10, rel=0.01)
    assert widths.max() / widths.min() == pytest.approx(4, rel=0.05)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag([np.inf] * 6)
    nearest = (2 * distances / (widths[:, None] + widths)).min(axis=1)
    assert ((nearest > 0.95 * 5) & (nearest < 1.3 * 5)).all()


def test_bayes_classifier_maximizes_posterior():
    rng = np.random.default_rng(0)
    mixture = generate_mixture(4, 1.5, rng, dimensions=3, size_ratio=10, width_ratio=4)
    points, _ = mixture.sample_points(500, rng)
    components = zip(mixture.centres, mixture.widths, mixture.weights, strict=True)
    posteriors = [w * multivariate_normal(mean, sd**2).pdf(points) for mean, sd, w in components]
    assert (mixture.classify_points(points) == np.argmax(posteriors, axis=0)).all()
