"""Baseline tests of independence on distance matrices, arranged for many permutations.

Each `bind_` function returns a statistic of a batch of permutations of y, one per row of `orders`.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import label
from scipy.special import betaincinv
from scipy.stats import rankdata

from entrospace.arrays import Floats, Ints, Singles
from entrospace.runtime.jit import jit

type Statistic = Callable[[Ints], Floats]

# Multiples of the median distance. Adding 0.25 lowered the power on the study's relations.
BANDWIDTHS = (0.5, 1.0, 2.0)
# Matrix entries per batch of permutations.
BATCH_ENTRIES = 2**17


def is_significant(
    statistic: Statistic, row_count: int, permutations: int, alpha: float, rng: Generator
) -> bool:
    """Test whether the permutation p-value is at most `alpha`.

    It stops once too many permutations have reached the observed value, which changes no decision.
    """
    (observed,), reached = statistic(np.arange(row_count)[None]), 1
    step = max(BATCH_ENTRIES // row_count**2, 1)
    for start in range(0, permutations, step):
        orders = rng.random((min(step, permutations - start), row_count)).argsort(axis=1)
        reached += int(np.sum(statistic(orders) >= observed - 1e-6 * abs(observed)))
        if reached / (permutations + 1) > alpha:
            return False
    return True


def bind_distance_correlation(a: Floats, b: Floats) -> Statistic:
    """Bind the squared distance correlation (Székely, Rizzo and Bakirov, 2007)."""
    a, b = (m / (np.linalg.norm(m) or 1) for m in map(_double_centre, (a, b)))
    return lambda orders: np.array([np.vdot(a, b[order][:, order]) for order in orders])


def bind_hsic(a: Floats, b: Floats) -> Statistic:
    """Bind normalized HSIC (Gretton and others, 2005), with median-distance Gaussian kernels."""
    return bind_distance_correlation(*(np.exp(-(_scale_by_median(m) ** 2) / 2) for m in (a, b)))


def bind_aggregated_hsic(a: Sequence[Floats], b: Sequence[Floats]) -> Statistic:
    """Bind HSIC aggregated over bandwidths, as in Albert and others (2022), and over columns.

    `a` and `b` hold the distances in each single column and, last, in all columns. Each unbiased
    HSIC is standardized and converted to a likelihood ratio by its chi-square approximation.
    Their weighted sum had more power on the study's relations than their maximum.
    """
    n = len(a[0])
    first, second = np.triu_indices(n, 1)
    (x_kernels, x_degrees, x_weights), (y_kernels, y_degrees, y_weights) = map(
        _build_kernels, (a, b)
    )
    x_entries = x_kernels[:, first, second] * np.float32(math.sqrt(2 * n * (n - 3)))
    y_entries = np.ascontiguousarray(y_kernels.reshape(len(y_kernels), -1).T)
    degrees = np.outer(x_degrees, y_degrees)[:, :, None]
    log_weights = np.log(np.outer(x_weights, y_weights))[:, :, None]

    def compute_statistic(orders: Ints) -> Floats:
        permuted = y_entries.take((orders[:, first] * n + orders[:, second]).T, axis=0)
        scores = x_entries @ permuted.reshape(len(first), -1)
        scores = scores.reshape(len(x_entries), len(orders), -1).mT
        ratio = np.maximum(1 + scores * np.sqrt(2 / degrees), 1)
        log_ratios = degrees / 2 * (ratio - 1 - np.log(ratio)) + log_weights
        return np.asarray(np.logaddexp.reduce(log_ratios, axis=(0, 1)))

    return compute_statistic


def _build_kernels(distances: Sequence[Floats]) -> tuple[Singles, Floats, Floats]:
    """Build U-centred Gaussian kernels of unit norm, their degrees of freedom and their weights."""
    n = len(distances[0])
    squares = np.array([_scale_by_median(matrix) ** 2 for matrix in distances], np.float32)
    kernels = np.concatenate([np.exp(squares * np.float32(-0.5 / w**2)) for w in BANDWIDTHS])
    centred = _double_centre(kernels).reshape(len(kernels), -1)
    degrees = centred[:, :: n + 1].sum(axis=1) ** 2 / np.maximum(np.vecdot(centred, centred), 1e-9)
    off_diagonal = 1 - np.eye(n, dtype=np.float32)
    sums = (kernels * off_diagonal).sum(axis=1, keepdims=True)
    kernels += (sums.sum(axis=2, keepdims=True) / (n - 1) - sums - sums.mT) / (n - 2)
    kernels *= off_diagonal
    kernels /= np.maximum(np.linalg.norm(kernels, axis=(1, 2), keepdims=True), 1e-2)
    # All columns together weigh as much as the single columns.
    weights = np.append(np.ones(len(distances) - 1), max(len(distances) - 1, 1))
    return kernels, np.maximum(degrees, 1).astype(float), np.tile(weights, len(BANDWIDTHS))


def bind_mgc(a: Floats, b: Floats) -> Statistic:
    """Bind the multiscale graph correlation (Vogelstein and others, 2019), as SciPy defines it.

    SciPy ranks both matrices again for each permutation, which is far slower.
    """
    n = len(a)
    (a, a_ranks), (b, b_ranks) = _centre_and_rank(a), _centre_and_rank(b)
    scale = np.outer(*(_compute_local_scales(*side) for side in ((a, a_ranks), (b, b_ranks))))
    height, width = scale.shape
    expected = (
        np.outer(
            *(np.bincount(r.ravel(), m.ravel()).cumsum() for m, r in ((a, a_ranks), (b, b_ranks)))
        )
        / n**2
    )
    shape = (n - 1) * (n - 4) / 4 - 0.5
    threshold = 2 * betaincinv(shape, shape, 1 - 0.02 / (n - 1)) - 1
    min_area = math.ceil(0.02 * max(height, width)) * min(height, width)
    b, b_ranks = b.T.copy(), b_ranks.T.copy()

    def compute_statistic(order: Ints) -> float:
        local = _compute_local_correlations(a, a_ranks, b, b_ranks, order, expected, scale)
        significant = local > max(threshold, local[-1, -1])
        if min(height, width) > 1 and np.count_nonzero(significant) >= min_area:
            regions = label(significant)[0]
            areas = np.bincount(regions.ravel())[1:]
            if areas.max() >= min_area:
                return float(local[regions == areas.argmax() + 1].max())
        return float(local[-1, -1])

    return lambda orders: np.array([compute_statistic(order) for order in orders])


@jit()
def _compute_local_correlations(
    a: Floats, a_ranks: Ints, b: Floats, b_ranks: Ints, order: Ints, expected: Floats, scale: Floats
) -> Floats:
    """Compute the correlation of `a` and the permuted `b` for each pair of neighbourhood sizes."""
    local, above = np.zeros(scale.shape), np.zeros(scale.shape[1])
    for i, row in enumerate(order):
        for j, column in enumerate(order):
            local[a_ranks[i, j], b_ranks[row, column]] += a[i, j] * b[row, column]
    for i in range(scale.shape[0]):
        total = 0.0
        for j in range(scale.shape[1]):
            total += local[i, j]
            above[j] += total
            local[i, j] = min((above[j] - expected[i, j]) * scale[i, j], 1)
    return local


def _centre_and_rank(distances: Floats) -> tuple[Floats, Ints]:
    """Centre each column on its off-diagonal mean, and rank its entries densely from 0."""
    centred = distances - distances.sum(axis=0) / (len(distances) - 1)
    np.fill_diagonal(centred, 0)
    return centred, np.ascontiguousarray(rankdata(distances, "dense", axis=0) - 1, np.intp)


def _compute_local_scales(centred: Floats, ranks: Ints) -> Floats:
    """Compute 1 / sqrt(local variance) for each neighbourhood size, or 0 if it is not positive."""
    products = np.bincount(np.maximum(ranks, ranks.T).ravel(), (centred * centred.T).ravel())
    sums = np.bincount(ranks.ravel(), centred.ravel()).cumsum()
    variances = products.cumsum() - sums**2 / centred.size
    return np.where(variances > 0, variances, np.inf) ** -0.5


def _double_centre[T: (Floats, Singles)](matrices: T) -> T:
    centred: T = matrices - matrices.mean(axis=-1, keepdims=True)
    centred -= centred.mean(axis=-2, keepdims=True)
    return centred


def _scale_by_median(distances: Floats) -> Floats:
    positive = distances[distances > 0]
    return distances / np.median(positive) if len(positive) else distances
