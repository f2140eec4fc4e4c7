"""Baselines from scikit-learn, each in a strong form that needs no tuning."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from entrospace.errors import InputError
from entrospace.execution.methods.structure import Indices, Matrix, Structure, Subspace
from entrospace.studies.kmeans.criteria import compute_silhouettes
from entrospace.studies.recovery.problem import Problem
from entrospace.studies.recovery.settings import AtLeastTwo

# Beyond these, more components mostly add noise to distances and parameters to covariances.
_MAX_COMPONENTS = 30
# A mixture stops growing once this many more components in a row have not lowered its BIC.
_MAX_NON_IMPROVING_STEPS = 4
# The densest point is sought among this many rows, by the distance to this many neighbours.
_DENSITY_ROWS, _NEIGHBOURS = 2000, 10


def run_kmeans(problem: Problem, k: AtLeastTwo = 3) -> Structure:
    return Structure(labels=_fit_kmeans(_get_points(problem), k, problem.seed))


def run_silhouette(problem: Problem, k_max: AtLeastTwo = 16) -> Structure:
    """Run k-means with three starts, at the k with the highest silhouette (Rousseeuw, 1987)."""
    points = _reduce_dimensions(problem)
    labels = np.array([_fit_kmeans(points, k, problem.seed, starts=3) for k in range(2, k_max + 1)])
    widths = compute_silhouettes(points, labels, np.random.default_rng(problem.seed))
    return Structure(labels=labels[widths.argmax()])


def run_mixture(problem: Problem, k_max: AtLeastTwo = 16) -> Structure:
    """Fit the Gaussian mixture with the lowest BIC, over its size and four covariance types."""
    points = _reduce_dimensions(problem)
    best, labels = np.inf, np.zeros(len(points), np.intp)
    for covariance in ("full", "tied", "diag", "spherical"):
        bics: list[float] = []
        for k in range(1, min(k_max, len(points)) + 1):
            # A floor under the variances keeps a component from collapsing on tied values.
            model = GaussianMixture(
                k, covariance_type=covariance, reg_covar=1e-3, random_state=problem.seed
            )
            bics.append(_fit_model(model, points).bic(points))
            if bics[-1] < best:
                best, labels = bics[-1], model.predict(points)
            if np.argmin(bics) < len(bics) - _MAX_NON_IMPROVING_STEPS:
                break
    return Structure(labels=labels)


def run_hdbscan(problem: Problem, min_cluster_size: AtLeastTwo | None = None) -> Structure:
    """Run HDBSCAN. By default a cluster has at least 2% of the rows, and at least 5."""
    points = _reduce_dimensions(problem)
    size = min(min_cluster_size or max(5, len(points) // 50), len(points))
    return Structure(labels=HDBSCAN(size, min_samples=min(size, 5), copy=True).fit_predict(points))


def run_block_kmeans(problem: Problem) -> Structure:
    """Run 2-means inside each block, as the notes suggest. The tighter part is the cluster."""
    subspaces = []
    for block in problem.blocks:
        values = _select_block(problem, block)
        rows = _select_tighter(values, _fit_kmeans(values, 2, problem.seed))
        subspaces.append(Subspace(block.variables, rows))
    return Structure(subspaces, has_rows=True)


def run_block_mixture(problem: Problem) -> Structure:
    """Fit two Gaussians in each block, initialized as the whole block and as its mode."""
    subspaces = []
    for block in problem.blocks:
        if (key := tuple(sorted(block.variables))) not in problem.fitted:
            values = _select_block(problem, Subspace(key))
            problem.fitted[key] = _select_tighter(values, _fit_mode_mixture(values, problem.seed))
        subspaces.append(Subspace(block.variables, problem.fitted[key]))
    return Structure(subspaces, has_rows=True)


def _fit_mode_mixture(values: Matrix, seed: int) -> Indices:
    subsample = values[np.random.default_rng(seed).permutation(len(values))[:_DENSITY_ROWS]]
    distances = KDTree(values).query(subsample, [min(_NEIGHBOURS, len(values))])[0][:, 0]
    unit = np.eye(values.shape[1])
    model = GaussianMixture(
        2,
        tol=1e-6,
        init_params="random_from_data",
        weights_init=[0.05, 0.95],
        means_init=[subsample[distances.argmin()], values.mean(axis=0)],
        precisions_init=[unit / (distances.min() ** 2 + 1e-6), unit],
        random_state=seed,
    )
    return np.asarray(_fit_model(model, values).predict(values))


def _select_block(problem: Problem, block: Subspace) -> Matrix:
    return problem.standardized[:, [problem.names.index(name) for name in block.variables]]


def _select_tighter(values: Matrix, labels: Indices) -> Indices:
    parts = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return min(parts, key=lambda rows: float(values[rows].var(axis=0).sum()))


def _get_points(problem: Problem) -> Matrix:
    if not problem.points.shape[1]:
        raise InputError("every column is constant")
    return problem.points


def _reduce_dimensions(problem: Problem) -> Matrix:
    if min((points := _get_points(problem)).shape) <= _MAX_COMPONENTS:
        return points
    return np.asarray(PCA(_MAX_COMPONENTS, random_state=problem.seed).fit_transform(points))


def _fit_kmeans(values: Matrix, k: int, seed: int, starts: int = 1) -> Indices:
    model = KMeans(min(k, len(values)), n_init=starts, random_state=seed)
    return np.asarray(_fit_model(model, values).labels_)


def _fit_model(model: KMeans | GaussianMixture, values: Matrix) -> KMeans | GaussianMixture:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(values)
