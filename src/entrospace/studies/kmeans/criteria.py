"""Criteria for the number of k-means clusters. docs/kmeans.md has the formulas."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import entr

from entrospace.arrays import Floats, Ints
from entrospace.information import adjusted_indices
from entrospace.studies.kmeans.lloyd import Fits, Initialization, fit_kmeans

# Starts of k-means++ in a fit that stands for the optimum. Restart stability uses single starts.
START_COUNT = 5
# The subsample of Ben-Hur, Elisseeff and Guyon (2002), and of `stability(under="resample")`.
SUBSAMPLE_FRACTION = 0.8
# The lower of the two thresholds that Tibshirani and Walther (2005) propose.
MIN_PREDICTION_STRENGTH = 0.8
MAX_SILHOUETTE_ROWS = 2000


def run_restarts(
    points: Floats, k: int, runs: int, rng: Generator, init: Initialization = "k-means++"
) -> Ints:
    """Run k-means on all points from `runs` single starts."""
    subsets = np.tile(np.arange(len(points)), (runs, 1))
    return fit_kmeans(points, k, subsets, rng, init=init).labels


def fit_best_start(points: Floats, k: int, start_count: int, rng: Generator) -> Fits:
    """Fit k-means once to all points, keeping the start of least inertia."""
    return fit_kmeans(points, k, np.arange(len(points))[None], rng, start_count=start_count)


def run_subsamples(points: Floats, k: int, runs: int, rng: Generator) -> Ints:
    """Fit k-means to `runs` subsamples. A row outside a run's subsample has the label -1."""
    orders = _permute_rows(len(points), runs, rng)
    included, excluded = np.split(orders, [round(SUBSAMPLE_FRACTION * len(points))], axis=1)
    labels = fit_kmeans(points, k, included, rng, start_count=START_COUNT).labels
    np.put_along_axis(labels, excluded, -1, axis=1)
    return labels


def tabulate_runs(labels: Ints) -> Floats:
    """Build the contingency table of each ordered pair of runs, on the rows that both label."""
    (runs, row_count), k = labels.shape, labels.max() + 1
    indicators = (
        (labels[:, None] == np.arange(k)[:, None]).astype(np.float32).reshape(-1, row_count)
    )
    counts = (indicators @ indicators.T).reshape(runs, k, runs, k).swapaxes(1, 2)
    return np.asarray(counts[~np.eye(runs, dtype=bool)], dtype=float)


def compute_gigr(tables: Floats) -> Floats:
    """Compute GIGR, I(X;Y) / H(Y), of contingency tables with X and Y on the last two axes."""
    joint = tables / tables.sum(axis=(-2, -1), keepdims=True)
    h_x, h_y = (entr(joint.sum(axis=axis)).sum(axis=-1) for axis in (-1, -2))
    information = h_x + h_y - entr(joint).sum(axis=(-2, -1))
    ratios: Floats = np.divide(information, h_y, out=np.zeros_like(h_y), where=h_y > 1e-12)
    return ratios.clip(0, 1)


def compute_adjusted_rand(tables: Floats) -> Floats:
    """Compute the adjusted Rand index (Hubert and Arabie 1985) of contingency tables."""
    cells = tables.reshape(*tables.shape[:-2], -1)
    return adjusted_indices.compute_adjusted_rand(cells, tables.sum(axis=-1), tables.sum(axis=-2))


def compute_prediction_strength(points: Floats, k: int, runs: int, rng: Generator) -> float:
    """Compute prediction strength (Tibshirani and Walther 2005), the mean over `runs` test sets.

    For each cluster of the test half, take the fraction of its pairs that the centres of the
    training half also assign to one cluster. The strength is the minimum over the clusters.
    """
    size = len(points) // 2
    halves = _permute_rows(len(points), -(-runs // 2), rng)[:, : 2 * size].reshape(-1, size)
    labels = fit_kmeans(points, k, halves, rng, start_count=START_COUNT).labels
    strengths = []
    for test, rows in enumerate(halves):
        training = test ^ 1
        cells = k * labels[test, rows] + labels[training, rows]
        counts = np.bincount(cells, minlength=k * k).reshape(k, k)
        sizes = counts.sum(axis=1)
        # A singleton has no pairs.
        pair_counts = (sizes * (sizes - 1))[sizes > 1]
        fractions = (counts * (counts - 1)).sum(axis=1)[sizes > 1] / pair_counts
        strengths.append(fractions.min() if len(fractions) else 0)
    return float(np.mean(strengths))


def compute_gap_statistic(
    points: Floats, k_max: int, runs: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Compute the gap statistic (Tibshirani, Walther and Hastie 2001) and its standard error.

    Both are given for k from 1 to `k_max`. The `runs` reference samples are uniform in the bounding
    box of the principal components.
    """

    def compute_log_inertias(sample: Floats) -> Floats:
        fits = (fit_best_start(sample, k, START_COUNT, rng) for k in range(1, k_max + 1))
        return np.log([max(fit.inertias[0], np.finfo(float).tiny) for fit in fits])

    scores = compute_principal_components(points)
    box = scores.min(axis=0), scores.max(axis=0)
    references = [compute_log_inertias(rng.uniform(*box, scores.shape)) for _ in range(runs)]
    errors = np.std(references, axis=0) * np.sqrt(1 + 1 / runs)
    return np.mean(references, axis=0) - compute_log_inertias(scores), errors


def apply_gap_rule(gaps: Floats, errors: Floats) -> int:
    """Select the first k whose gap is within one standard error of the next.

    The rule as published stops at 1 on collinear clusters, where two are no better than one. So a
    k counts only if its gap is the maximum, or one standard error above that of a single cluster.

    >>> apply_gap_rule(np.array([0.2, 0.1, 0.9, 0.95, 1.2]), np.full(5, 0.1))
    3
    >>> apply_gap_rule(np.array([0.2, 0.1, 0.15]), np.full(3, 0.1))
    1
    """
    is_plateau = np.append(gaps[:-1] >= (gaps - errors)[1:], True)
    return 1 + int(np.argmax(is_plateau & (gaps >= min(gaps[0] + errors[0], gaps.max()))))


def compute_silhouettes(points: Floats, labellings: Ints, rng: Generator) -> Floats:
    """Compute each labelling's mean silhouette width (Rousseeuw 1987); 0 for a single cluster.

    A larger table is subsampled to `MAX_SILHOUETTE_ROWS`.
    """
    rows = rng.permutation(len(points))[:MAX_SILHOUETTE_ROWS]
    points = points[rows]
    distances, means = cdist(points, points), []
    for labelling in labellings:
        labels = np.unique_inverse(labelling[rows])[1]
        sizes, assigned = np.bincount(labels), (np.arange(len(points)), labels)
        totals = distances @ np.eye(len(sizes))[labels]
        within = totals[assigned] / np.maximum(sizes[labels] - 1, 1)
        totals[assigned] = np.inf
        nearest = (totals / sizes).min(axis=1)
        is_defined = (sizes[labels] > 1) & np.isfinite(nearest) & (nearest > 0)
        widths = (nearest - within)[is_defined] / np.maximum(nearest, within)[is_defined]
        means.append(widths.sum() / len(points))
    return np.array(means)


def compute_principal_components(points: Floats) -> Floats:
    """Project the centred points on their principal axes, in order of decreasing variance."""
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2].T)


def sample_matched_gaussian(points: Floats, rng: Generator) -> Floats:
    """Sample a Gaussian conditional on the sample covariance of `points`, up to a rotation.

    If `points` come from one Gaussian, the two samples are exchangeable for any statistic that
    depends on distances alone.
    """
    singular_values = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    singular_values = singular_values[: len(points) - 1]
    noise = rng.standard_normal((len(points), len(singular_values)))
    return np.asarray(np.linalg.qr(noise - noise.mean(axis=0))[0] * singular_values)


def _permute_rows(row_count: int, runs: int, rng: Generator) -> Ints:
    return rng.permuted(np.tile(np.arange(row_count), (runs, 1)), axis=1)
