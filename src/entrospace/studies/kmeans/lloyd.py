"""Many k-means fits in one compiled call: Lloyd's algorithm (1982), with scikit-learn's defaults.

A criterion for k needs hundreds of fits to a small table, where the overhead of calling
scikit-learn's `KMeans` would dominate. Points are held by column, so the loops over rows vectorize.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from entrospace.arrays import Floats, Ints
from entrospace.runtime.jit import jit

Initialization = Literal["random", "k-means++"]
Singles = NDArray[np.float32]

# scikit-learn's `tol` (squared shift of the centres, relative to the variance) and `max_iter`.
TOLERANCE, MAX_ITERATIONS = 1e-4, 300


@dataclass(frozen=True, eq=False)
class Fits:
    """Per fit: the nearest centre of every point, and the within-cluster sum of squares."""

    labels: Ints
    inertias: Floats


def fit_kmeans(
    points: Floats,
    k: int,
    subsets: Ints,
    rng: np.random.Generator,
    *,
    init: Initialization = "k-means++",
    start_count: int = 1,
) -> Fits:
    """Fit k-means to each row of indices in `subsets`, keeping the best of `start_count` starts.

    The inertia is that of the subset. An empty cluster keeps its centre.

    >>> points, rng = np.array([[9.0], [0], [1], [10]]), np.random.default_rng(0)
    >>> fit_kmeans(points, 2, np.array([[0, 1, 2, 3], [0, 1, 1, 3]]), rng).inertias.tolist()
    [1.0, 0.5]
    """
    columns = np.ascontiguousarray((points - points.mean(axis=0)).T, np.float32)
    # Greedy k-means++ (Arthur and Vassilvitskii 2007) tries several candidates per centre.
    candidate_count = 1 if init == "random" else 2 + int(np.log(k))
    draws = rng.random((len(subsets), start_count, k, candidate_count))
    fits = Fits(np.empty((len(subsets), len(points)), np.intp), np.full(len(subsets), np.inf))
    threshold = TOLERANCE * float(columns.var(axis=1).mean())
    _fit_subsets(
        columns, np.array(subsets, order="C"), draws, threshold, fits.labels, fits.inertias
    )
    return fits


@jit(fastmath={"reassoc", "contract"})
def _compute_distances(columns: Singles, centre: Singles, distances: Singles) -> None:
    for i in range(len(distances)):
        distances[i] = 0
    for j in range(len(centre)):
        coordinate = centre[j]
        for i in range(len(distances)):
            offset = columns[j, i] - coordinate
            distances[i] += offset * offset


@jit()
def _assign_labels(columns: Singles, centres: Singles, labels: Ints, scratch: Singles) -> None:
    """Write each point's nearest centre to `labels`, and its squared distance to `scratch[0]`."""
    nearest, distances = scratch[0], scratch[1]
    for i in range(len(labels)):
        nearest[i], labels[i] = np.inf, 0
    for cluster in range(len(centres)):
        _compute_distances(columns, centres[cluster], distances)
        for i in range(len(labels)):
            is_nearer = distances[i] < nearest[i]
            labels[i] = cluster if is_nearer else labels[i]
            nearest[i] = distances[i] if is_nearer else nearest[i]


@jit(fastmath={"reassoc", "contract"})
def _sum_minima(first: Singles, second: Singles) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] if first[i] < second[i] else second[i]
    return total


@jit()
def _initialize_centres(
    rows: Singles, columns: Singles, draws: Floats, centres: Singles, scratch: Singles
) -> None:
    """Sample each centre among the other points: uniformly if `draws` has one candidate per centre,
    and otherwise in proportion to the squared distance from the centres so far.
    """
    nearest, distances = scratch[0], scratch[1]
    is_uniform = draws.shape[1] == 1
    for i in range(len(rows)):
        nearest[i] = np.inf
    for cluster in range(len(centres)):
        best, min_inertia = int(draws[0, 0] * len(rows)), np.inf
        total = _sum_minima(nearest, nearest)
        candidate_count = draws.shape[1] if cluster else 0
        for candidate in range(candidate_count):
            index, remaining = 0, draws[cluster, candidate] * total - nearest[0]
            while remaining >= 0 and index < len(rows) - 1:
                index += 1
                remaining -= nearest[index]
            _compute_distances(columns, rows[index], distances)
            inertia = _sum_minima(nearest, distances)
            if inertia < min_inertia:
                best, min_inertia = index, inertia
        for j in range(len(columns)):
            centres[cluster, j] = rows[best, j]
        _compute_distances(columns, rows[best], distances)
        for i in range(len(rows)):
            weight = 1 if is_uniform and distances[i] > 0 else distances[i]
            nearest[i] = weight if weight < nearest[i] else nearest[i]


@jit()
def _run_lloyd(
    rows: Singles, columns: Singles, centres: Singles, threshold: float, scratch: Singles
) -> float:
    """Update `centres` until their squared shift is at most `threshold`; return the inertia."""
    labels, previous = np.empty(len(rows), np.intp), np.full(len(rows), len(centres))
    # Only reassigned points change the sums. The last row stands for no cluster.
    sums, sizes = np.zeros((len(centres) + 1, len(columns))), np.zeros(len(centres) + 1)
    _assign_labels(columns, centres, labels, scratch)
    for _ in range(MAX_ITERATIONS):
        for i in range(len(rows)):
            new, old = labels[i], previous[i]
            if new != old:
                previous[i] = new
                sizes[new] += 1
                sizes[old] -= 1
                for j in range(len(columns)):
                    sums[new, j] += rows[i, j]
                    sums[old, j] -= rows[i, j]
        shift = 0.0
        for cluster in range(len(centres)):
            if not sizes[cluster]:
                continue
            for j in range(len(columns)):
                mean = np.float32(sums[cluster, j] / sizes[cluster])
                shift += (mean - centres[cluster, j]) ** 2
                centres[cluster, j] = mean
        if shift:
            _assign_labels(columns, centres, labels, scratch)
        if shift <= threshold:
            break
    return _sum_minima(scratch[0], scratch[0])


@jit()
def _fit_subsets(
    columns: Singles, subsets: Ints, draws: Floats, threshold: float, labels: Ints, inertias: Floats
) -> None:
    (dimensions, row_count), subset_size = columns.shape, subsets.shape[1]
    rows = np.empty((subset_size, dimensions), np.float32)
    subset_columns = np.empty((dimensions, subset_size), np.float32)
    centres = np.empty((draws.shape[2], dimensions), np.float32)
    scratch = np.empty((2, subset_size), np.float32)
    full_scratch = np.empty((2, row_count), np.float32)
    for fit in range(len(subsets)):
        for j in range(dimensions):
            for i in range(subset_size):
                rows[i, j] = subset_columns[j, i] = columns[j, subsets[fit, i]]
        for start in range(draws.shape[1]):
            _initialize_centres(rows, subset_columns, draws[fit, start], centres, scratch)
            inertia = _run_lloyd(rows, subset_columns, centres, threshold, scratch)
            if inertia < inertias[fit]:
                inertias[fit] = inertia
                _assign_labels(columns, centres, labels[fit], full_scratch)
