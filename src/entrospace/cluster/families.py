"""The six families of clusterers. Each takes points, a number of clusters and a seed."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import laplacian
from sklearn import config_context
from sklearn.cluster import HDBSCAN, KMeans, k_means
from sklearn.manifold import spectral_embedding
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from entrospace.cluster.points import Points, sample_rows
from entrospace.errors import InputError
from entrospace.information.discretization import discretize
from entrospace.information.labels import Codes, combine_columns

Method = Callable[[Points, int, int], Codes]

# Eigenvalues of a normalised Laplacian lie from 0 to 2; those this close differ by rounding.
TIED_EIGENVALUES = 1e-9

_skip_validation = partial(config_context, assume_finite=True, skip_parameter_validation=True)


def fit_kmeans(points: Points, k: int, seed: int, start: str = "k-means++") -> Codes:
    """Run one start of k-means, initialized by "k-means++" or "random"."""
    return _fit_on_sample(KMeans(k, init=start, n_init=1, random_state=seed), points, 20_000 + k)


def fit_gaussian_mixture(points: Points, k: int, seed: int) -> Codes:
    """Run one start of a Gaussian mixture, with diagonal covariances if rows are few."""
    shape = "full" if len(points) >= 2 * k * points.shape[1] else "diag"
    model = GaussianMixture(k, covariance_type=shape, reg_covar=1e-4, random_state=seed)
    return _fit_on_sample(model, points, 10_000 + k)


def fit_ward(points: Points, k: int, seed: int) -> Codes:
    """Cut Ward's linkage into k clusters."""
    return _extend_by_nearest(
        lambda sample: fcluster(ward(sample), k, "maxclust"), points, 2000 + k
    )


def fit_hdbscan(points: Points, k: int, seed: int) -> Codes:
    """Run HDBSCAN with a minimum cluster size of n / 4k. It chooses the number of clusters."""

    def label_sample(sample: Points) -> Any:
        min_size = min(max(5, len(sample) // (4 * k)), len(sample))
        return HDBSCAN(min_size, min_samples=min(min_size, 10), copy=True).fit_predict(sample)

    return _extend_by_nearest(label_sample, points, 2000)


def fit_spectral(points: Points, k: int, seed: int) -> Codes:
    """Run spectral clustering on the 10-nearest-neighbour graph, as scikit-learn does."""

    def label_sample(sample: Points) -> Any:
        affinity, embedding = _build_neighbour_graph(sample.tobytes(), len(sample), k)
        rng = np.random.RandomState(seed)
        if embedding is None:
            embedding = _embed_graph(affinity, k, rng)
        else:
            rng.uniform(size=len(sample))  # the solver's start, so that a seed means the same
        return k_means(embedding, k, n_init=10, random_state=rng)[1]

    return _extend_by_nearest(label_sample, points, 2000 + k)


@lru_cache(maxsize=1)
def _build_neighbour_graph(content: bytes, rows: int, k: int) -> tuple[Any, Points | None]:
    """Build the graph and, unless it depends on the seed, its embedding, once for all restarts.

    It depends on the seed if eigenvalues k and k + 1 tie, as with more than k connected components.
    """
    points = np.frombuffer(content).reshape(rows, -1)
    nearest = kneighbors_graph(points, min(10, rows), include_self=True)
    affinity = (nearest + nearest.T) / 2
    if rows <= k + 1:
        return affinity, None
    vectors = _embed_graph(affinity, k + 1, np.random.RandomState(0))
    values = (vectors * (laplacian(affinity) @ vectors)).sum(axis=0)
    return affinity, vectors[:, :k] if values[k] - values[k - 1] > TIED_EIGENVALUES else None


def _embed_graph(affinity: Any, dimensions: int, rng: np.random.RandomState) -> Any:
    with warnings.catch_warnings():
        # Well separated clusters are expected to be disconnected.
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        return spectral_embedding(
            affinity, n_components=dimensions, random_state=rng, drop_first=False
        )


def assign_grid_cells(points: Points, k: int, seed: int) -> Codes:
    """Label the cells of an equal-count grid: about k in all, and at least two per column."""
    bin_count = max(2, round(k ** (1 / points.shape[1])))
    return combine_columns(discretize(column, n_classes=bin_count) for column in points.T)


FAMILIES: dict[str, Method] = {
    "centroid": fit_kmeans,
    "mixture": fit_gaussian_mixture,
    "hierarchical": fit_ward,
    "density": fit_hdbscan,
    "graph": fit_spectral,
    "grid": assign_grid_cells,
}
# The families that use no random numbers, so that one run stands for all restarts.
DETERMINISTIC = ("hierarchical", "density", "grid")
ALIASES = {
    "kmeans": "centroid",
    "gmm": "mixture",
    "gaussianmixture": "mixture",
    "ward": "hierarchical",
    "agglomerative": "hierarchical",
    "hdbscan": "density",
    "dbscan": "density",
    "spectral": "graph",
    "classes": "grid",
}


def resolve_family_name(name: str) -> str:
    """Resolve `name` or its alias to a family.

    >>> resolve_family_name("K-Means")
    'centroid'
    """
    key = "".join(filter(str.isalnum, name.lower()))
    if (family := ALIASES.get(key, key)) not in FAMILIES:
        raise InputError(f"unknown clusterer {name!r}; the families are {', '.join(FAMILIES)}")
    return family


def _fit_on_sample(model: Any, points: Points, limit: int) -> Codes:
    """Fit `model` to at most `limit` rows, and let it label all."""
    with _skip_validation():
        if len(points) <= limit:
            return np.asarray(model.fit_predict(points), dtype=np.intp)
        model.fit(points[sample_rows(points, limit)])
        parts = np.array_split(points, len(points) // limit)
        return np.concatenate([model.predict(part) for part in parts], dtype=np.intp)


def _extend_by_nearest(label_sample: Callable[[Points], Any], points: Points, limit: int) -> Codes:
    """Label at most `limit` rows, and give each other row the label of the nearest of them."""
    sample = points[sample_rows(points, limit)]
    with _skip_validation():
        labels = np.asarray(label_sample(sample), dtype=np.intp)
    if len(points) <= limit:
        return labels
    nearest = NearestNeighbors(n_neighbors=1).fit(sample).kneighbors(points, return_distance=False)
    return np.asarray(labels[nearest[:, 0]])
