"""The power of the G test against a Gaussian cluster in a standard normal background.

The cell probabilities of the mixture give the mean and the variance of G, and the power is the
tail of the gamma distribution with those moments. docs/power.md derives the formulas.
"""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, gammaincc, gammaln, ndtr, ndtri

from entrospace.arrays import Floats
from entrospace.errors import InputError
from entrospace.information.discretization import check_classing, compute_bin_count
from entrospace.information.g_test import check_alpha

MAX_BINS = 1000
# Gauss-Hermite quadrature over the sampling error of the bin edges of one variable.
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_WEIGHTS /= _WEIGHTS.sum()
_BISECTION_STEPS = 32
_TINY = 1e-300
# E[2 X log(X / mean)] of a Poisson count X, which tends to 1 as the mean grows.
_LOG_MEANS, _COUNTS = np.linspace(-12, 5, 171), np.arange(1, 400)[:, None]
_POISSON_DEVIANCES = (
    np.exp(_COUNTS * _LOG_MEANS - np.exp(_LOG_MEANS) - gammaln(_COUNTS + 1))
    * (2 * _COUNTS * (np.log(_COUNTS) - _LOG_MEANS))
).sum(axis=0)


def estimate_power(
    *,
    rows: int,
    variables: int,
    cluster_rows: float,
    centre: float,
    sd: float,
    n_classes: int | None = None,
    classing: str = "equal_count",
    alpha: float = 0.05,
) -> float:
    """Estimate the probability that the G test detects one pair of a cluster's variables.

    The background is standard normal and independent. In both variables, the cluster's rows are
    normal with mean `centre` and standard deviation `sd`. The pair is tested at `alpha` over the
    number of pairs. Nothing is simulated: the result follows from the mixture's cell probabilities.

    Parameters
    ----------
    rows, variables : int
        The size of the table, cluster included.
    cluster_rows : float
        The number of rows in the cluster, from 0 to `rows`.
    centre, sd : float
        The cluster's mean and standard deviation, in standard deviations of the background.
    n_classes : int, optional
        The number of classes per variable, up to 1000; a power of two for nested means. By
        default it is the notes' count, which leaves 35 rows in an average cell.
    classing : {"equal_count", "nested_means"}, default "equal_count"
        How values are cut into classes; see `discretize`.
    alpha : float, default 0.05
        The family-wise error rate over all pairs.

    Returns
    -------
    float
        The power, from `alpha` over the number of pairs to 1.

    Examples
    --------
    >>> table = dict(rows=10_000, variables=15, centre=0.4, sd=0.05)
    >>> [round(estimate_power(cluster_rows=size, **table), 2) for size in (50, 100, 150)]
    [0.02, 0.64, 1.0]
    """
    for name, count in (("rows", rows), ("variables", variables)):
        if not isinstance(count, Integral) or count < 2:
            raise InputError(f"{name} must be an integer of at least 2, got {count!r}")
    for name, value in (("cluster_rows", cluster_rows), ("centre", centre), ("sd", sd)):
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, got {value!r}")
    if not 0 <= cluster_rows <= rows:
        raise InputError(f"cluster_rows must lie between 0 and rows={rows}, got {cluster_rows!r}")
    if sd <= 0:
        raise InputError(f"sd must be greater than 0, got {sd!r}")
    check_alpha(alpha)
    check_classing(classing, n_classes)
    if (bin_count := int(n_classes or compute_bin_count(rows, classing))) > MAX_BINS:
        source = "" if n_classes else f", the default for rows={rows}"
        raise InputError(f"n_classes must be at most {MAX_BINS}, got {bin_count}{source}")
    level = alpha / math.comb(variables, 2)
    return float(compute_pair_power(rows, cluster_rows, centre, sd, bin_count, classing, level))


def compute_pair_power(
    rows: int,
    cluster_rows: ArrayLike,
    centre: ArrayLike,
    sd: float,
    bin_count: int,
    classing: str,
    level: float,
) -> Floats:
    """Compute the power of one G test at `level`. `cluster_rows` and `centre` are broadcast."""
    fraction, centre = np.broadcast_arrays(np.divide(cluster_rows, rows), centre)
    # Near the cluster, the edges err together, as if the cluster had moved by the standard error
    # of a sample quantile. That error is independent between the two variables.
    quantile = ndtr(centre).clip(1 / bin_count, 1 - 1 / bin_count)
    error = np.sqrt(quantile * (1 - quantile) / rows) / _compute_density(ndtri(quantile))
    shifted = (centre[..., None] + error[..., None] * _NODES)[..., None]
    fraction = fraction[..., None, None]
    find_edges = _find_quantiles if classing == "equal_count" else _find_nested_means
    edges = find_edges(fraction, shifted, sd, bin_count)
    background, cluster = np.diff(ndtr(edges)), np.diff(ndtr((edges - shifted) / sd))
    power = np.zeros(centre.shape)
    for node, weight in enumerate(_WEIGHTS):
        x = background[..., [node], :], cluster[..., [node], :]
        power += weight * _compute_tail(rows, fraction, x, (background, cluster), level) @ _WEIGHTS
    return power.clip(0, 1)


def _compute_tail(
    rows: int, fraction: Floats, x: tuple[Floats, Floats], y: tuple[Floats, Floats], level: float
) -> Floats:
    """Compute P(G is significant) from the bin probabilities (background, cluster) of x and y."""
    weights = (1 - fraction)[..., None], fraction[..., None]
    components = [a[..., :, None] * b[..., None, :] for a, b in zip(x, y, strict=True)]
    cells = weights[0] * components[0] + weights[1] * components[1] + _TINY
    x_margin, y_margin = cells.sum(axis=-1), cells.sum(axis=-2)
    log_ratio = np.log(cells / x_margin[..., :, None] / y_margin[..., None, :])
    noncentrality = 2 * rows * (cells * log_ratio).sum(axis=(-2, -1))
    # The delta method. The cluster's size is fixed, so only variance within a component counts.
    variance = np.zeros_like(noncentrality)
    for weight, component in zip(weights, components, strict=True):
        mean = (component * log_ratio).sum(axis=(-2, -1), keepdims=True)
        variance += 4 * rows * (weight * component * (log_ratio - mean) ** 2).sum(axis=(-2, -1))
    # In sparse tables a cell's null term of G depends on its expected count, which the cluster
    # changes. The test subtracts their sum under independence, and divides by its inflation.
    degrees = (cells.shape[-1] - 1) ** 2
    log_counts = np.log(rows * cells)
    term, null_term = (
        np.interp(log_mean, _LOG_MEANS, _POISSON_DEVIANCES).mean(axis=(-2, -1))
        for log_mean in (log_counts, log_counts - log_ratio)
    )
    excess, scale = noncentrality + degrees * (term - null_term), np.maximum(null_term, 1) ** 1.5
    mean, variance = degrees + excess / scale, 2 * degrees + variance / scale**2
    tail: Floats = gammaincc(mean**2 / variance, chdtri(degrees, level) * mean / variance)
    return tail


def _find_quantiles(fraction: Floats, centre: Floats, sd: float, bin_count: int) -> Floats:
    """Find the mixture's equal-count bin edges by bisection, with -inf and inf at the ends."""
    probabilities = np.arange(1, bin_count) / bin_count
    z = ndtri(probabilities)
    low, high = np.minimum(z, centre + sd * z), np.maximum(z, centre + sd * z)
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        cdf = (1 - fraction) * ndtr(middle) + fraction * ndtr((middle - centre) / sd)
        low, high = np.where(cdf < probabilities, (middle, high), (low, middle))
    infinity = np.full_like(centre, np.inf)
    return np.concatenate([-infinity, low, infinity], axis=-1)


def _find_nested_means(fraction: Floats, centre: Floats, sd: float, bin_count: int) -> Floats:
    """Find the mixture's nested-means bin edges, from the means of truncated normals."""
    edges: Floats = np.zeros_like(centre) + np.array([-np.inf, np.inf])
    while edges.shape[-1] <= bin_count:
        z = (edges - centre) / sd
        cluster = fraction * np.diff(ndtr(z))
        mass = (1 - fraction) * np.diff(ndtr(edges)) + cluster
        moment = centre * cluster - fraction * sd * np.diff(_compute_density(z))
        moment -= (1 - fraction) * np.diff(_compute_density(edges))
        edges = np.sort(np.concatenate([edges, moment / (mass + _TINY)], axis=-1))
    return edges


def _compute_density(z: Floats) -> Floats:
    """Compute the standard normal density."""
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
