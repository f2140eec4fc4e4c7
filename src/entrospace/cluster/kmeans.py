"""K-means in compiled code, for the many small fits of the candidate and of the bootstrap."""

import numpy as np

from entrospace.arrays import Floats, Ints, Singles
from entrospace.runtime.jit import jit

MAX_LLOYD_STEPS = 15


def fit_kmeans(
    points: Floats | Singles, k: int, starts: int, rng: np.random.Generator
) -> tuple[Ints, float]:
    """Fit k-means by Lloyd's algorithm from k-means++ starts (Arthur and Vassilvitskii, 2007).

    Returns
    -------
    labels : ndarray of int
        Each row's cluster in the best start. A cluster may be empty.
    inertia : float
        The sum of the squared distances from the centres.
    """
    columns = np.ascontiguousarray(points.T, dtype=np.float32)
    labels, inertias = np.zeros((starts, len(points)), np.int32), np.empty(starts)
    centres = np.empty((k, len(columns) + 1), np.float32)
    nearest, distances = np.empty((2, len(points)), np.float32)
    for start, draws in enumerate(rng.random((starts, k))):
        inertias[start] = _run_lloyd(columns, draws, centres, nearest, distances, labels[start])
    best = inertias.argmin()
    return labels[best].astype(np.intp), float(inertias[best])


def compute_silhouette(points: Floats, labels: Ints) -> float:
    """Compute the mean silhouette (Rousseeuw, 1987), on root mean square distances.

    Those have a closed form, so the cost is linear in the rows.
    """
    members = np.eye(labels.max() + 1)[:, labels]
    sizes = members.sum(axis=1)
    means = members @ points / sizes[:, None]
    squares = (means**2).sum(axis=1)[:, None] - 2 * means @ points.T + (points**2).sum(axis=1)
    totals = (members * squares).sum(axis=1)[:, None]
    # A row's distance from itself is not part of its own cluster's mean.
    squares = (sizes[:, None] * squares + totals) / np.maximum(sizes[:, None] - members, 1)
    distances = np.sqrt(np.maximum(squares, 1e-24))
    within = (distances * members).sum(axis=0)
    between = np.where(members, np.inf, distances).min(axis=0)
    return float(np.mean((between - within) / np.maximum(within, between) * (sizes[labels] > 1)))


@jit(fastmath=True, error_model="numpy", _nrt=False)
def _run_lloyd(
    columns: Singles,
    draws: Floats,
    centres: Singles,
    nearest: Singles,
    distances: Singles,
    labels: np.ndarray[tuple[int], np.dtype[np.int32]],
) -> float:
    """Run one start, seeded by the uniform `draws`. The last column of `centres` counts rows."""
    dimension, row_count = columns.shape
    inertia = 0.0
    for step in range(MAX_LLOYD_STEPS):
        previous, inertia = inertia, 1e30 * row_count
        for i in range(row_count):
            nearest[i] = 1e30
        for k in range(len(centres)):
            if step == 0:
                row, remaining = 0, draws[k] * inertia - nearest[0]
                while remaining > 0 and row < row_count - 1:
                    row += 1
                    remaining -= nearest[row]
                for j in range(dimension):
                    centres[k, j] = columns[j, row]
            for i in range(row_count):
                distances[i] = 0
            for j in range(dimension):
                centre = centres[k, j]
                for i in range(row_count):
                    distances[i] += (columns[j, i] - centre) ** 2
            inertia = 0.0
            for i in range(row_count):
                labels[i] = k if distances[i] < nearest[i] else labels[i]
                nearest[i] = min(distances[i], nearest[i])
                inertia += nearest[i]
        if step and previous - inertia <= 3e-4 * inertia:
            break
        for k in range(len(centres)):
            for j in range(dimension + 1):
                centres[k, j] = 0
        for i in range(row_count):
            centres[labels[i], dimension] += 1
            for j in range(dimension):
                centres[labels[i], j] += columns[j, i]
        for k in range(len(centres)):
            for j in range(dimension):
                centres[k, j] /= max(centres[k, dimension], 1)
    return inertia
