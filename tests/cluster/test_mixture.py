import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

from entrospace.cluster.kmeans import compute_silhouette, fit_kmeans
from entrospace.cluster.latent_classes import Levels, fit_latent_classes
from entrospace.cluster.mixture import fit_mixture
from entrospace.cluster.search.densities import Background, Gaussian

COVARIANCE = np.array([[1, 0.6, -0.3], [0.6, 2, 0.2], [-0.3, 0.2, 0.5]])


def test_em_labels_match_scikit_learn():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3 // 2
    points = rng.multivariate_normal([0, 0, 0], COVARIANCE, 3000) + 2 * truth[:, None]
    initial = np.where(rng.random(3000) < 0.2, 1 - truth, truth)
    mixture, responsibilities = fit_mixture(points, initial, np.zeros((3, 3)))
    labels = responsibilities.argmax(axis=0)
    reference = GaussianMixture(2, means_init=[[0] * 3, [2] * 3], random_state=0)
    assert (labels == reference.fit_predict(points)).mean() > 0.98  # Ours have t tails.
    assert (labels == mixture.predict(points)).mean() > 0.999


def test_em_does_not_keep_arbitrary_labels_in_many_dimensions():
    points, initial = np.random.default_rng(0).normal(size=(60, 25)), np.arange(60) % 2
    labels = fit_mixture(points, initial, np.zeros((25, 25)))[1].argmax(axis=0)
    assert (labels == initial).mean() < 0.8


@pytest.mark.parametrize("dimension", [1, 4, 12])
def test_mixture_distances_match_mahalanobis(dimension):
    rng = np.random.default_rng(dimension)
    points = rng.normal(size=(20_000, dimension)) @ np.triu(np.ones((dimension, dimension)))
    ties = np.zeros((dimension, dimension))
    mixture = fit_mixture(points, np.zeros(len(points), dtype=int), ties)[0]
    precision = np.linalg.inv(np.atleast_2d(np.cov(points.T)))
    expected = cdist(points[:50], points.mean(axis=0, keepdims=True), "mahalanobis", VI=precision)
    assert mixture.compute_distances(points[:50])[0] == pytest.approx(expected[:, 0] ** 2, 0.01)


def test_latent_classes_recover_rates_and_bayes_labels():
    rng, rates = np.random.default_rng(0), np.array([[0.1] * 4 + [0.5] * 4, [0.8] * 4 + [0.2] * 4])
    truth = np.arange(6000) % 2
    flags = rng.random((6000, 8)) < rates[truth]
    levels = Levels.from_columns(np.arange(8), np.ones(8, dtype=bool))
    model = fit_latent_classes(levels, levels.encode_rows(flags - 0.5), flags[:, 0] * 1)[0]
    assert np.exp(model.log_rates[:, 1::2]) == pytest.approx(rates, abs=0.03)
    bayes = np.where(flags[:, None], rates, 1 - rates).prod(axis=2).argmax(axis=1)
    assert (model.predict(flags - 0.5) == bayes).mean() > 0.99


def test_kmeans_inertia_matches_scikit_learn():
    points = make_blobs(500, 4, centers=5, random_state=0)[0]
    inertia = fit_kmeans(points, 5, 8, np.random.default_rng(0))[1]
    assert inertia == pytest.approx(KMeans(5, n_init=8, random_state=0).fit(points).inertia_, 1e-3)


def test_silhouette_matches_definition():
    points, labels = make_blobs(60, 3, centers=3, cluster_std=3, random_state=0)
    squares, widths = cdist(points, points, "sqeuclidean"), []
    np.fill_diagonal(squares, np.nan)
    for row, label in zip(squares, labels, strict=True):
        distances = [np.nanmean(row[labels == k]) ** 0.5 for k in range(3)]
        within, between = distances.pop(label), min(distances)
        widths.append((between - within) / max(within, between))
    assert compute_silhouette(points, labels) == pytest.approx(np.mean(widths))


@pytest.mark.parametrize("missing", range(3))
def test_gaussian_density_marginalizes_missing_value(missing):
    columns = np.random.default_rng(0).multivariate_normal([1, 1, 1], COVARIANCE, 5000).T
    row, kept = np.array([0.3, -1.0, 2.0]), np.arange(3) != missing
    margin = multivariate_normal(columns[kept].mean(axis=1), np.cov(columns[kept], ddof=0))
    density = Gaussian.fit(columns).compute_log_density(np.where(kept, row, np.nan)[:, None])
    assert density[0] == pytest.approx(margin.logpdf(row[kept]))


@pytest.mark.parametrize("covariance", [np.eye(3), COVARIANCE])
def test_background_approximates_normal_density(covariance):
    distribution = multivariate_normal(np.zeros(3), covariance, seed=0)
    background, points = Background.fit(distribution.rvs(20_000).T), distribution.rvs(500)
    errors = background.compute_log_density(points.T) - distribution.logpdf(points)
    assert np.median(np.abs(errors)) < 0.15
