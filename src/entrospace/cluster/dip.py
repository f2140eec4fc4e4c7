"""The dip statistic: how far the density between two groups falls below every unimodal one."""

import math

import numpy as np
from scipy.special import ndtr, ndtri_exp

from entrospace.arrays import Floats
from entrospace.cluster import constants

# The two medians lie at 0 and 1. The density is estimated on _GRID from a histogram with
# _BIN_CENTRES, and every triple of a left mode, an antimode and a right mode is tried.
_BIN_CENTRES = (np.arange(90) + 0.5) / 30 - 1
_GRID = np.linspace(-0.2, 1.2, 15)
_LEFT, _RIGHT, _MIDDLE = _TRIPLES = np.array(
    [
        (left, right, middle)
        for left in range(5)
        for middle in range(max(3, left + 2), 12)
        for right in range(max(10, middle + 2), 15)
    ]
).T
_CELLS = _TRIPLES[:, None] * len(_GRID) + _TRIPLES
_MODE_WEIGHTS = np.array([_RIGHT - _MIDDLE, _MIDDLE - _LEFT]) / (_RIGHT - _LEFT)
_SQUARED_OFFSETS = (_GRID[:, None] - _BIN_CENTRES) ** 2


def compute_split_z_score(scores: Floats, size: int, tie_variance: float = 0.0) -> float:
    """Compute the dip between the first `size` of `scores`, which are low, and the others."""
    left, right = np.sort(scores[:size]), np.sort(scores[size:])
    z_score = compute_dip_z_score(scores, left[size // 2], right[len(right) // 2], tie_variance)
    # Counts alone bound the z-score by the root of their total, however wide an empty interval is.
    # One of m uniform spacings covers a fraction g of their sum with probability m (1 - g)^(m - 1).
    if (gap := right[0] - left[-1] - 3 * math.sqrt(tie_variance)) > 0:
        count, fraction = 2 * min(size, len(right)) - 1, gap / (right[-1] - left[0]) * (1 - 1e-9)
        log_p_value = math.log(len(scores)) + (count - 1) * math.log1p(-fraction)
        z_score = max(z_score, -float(ndtri_exp(min(log_p_value, 0))))
    return z_score


def compute_dip_z_score(
    scores: Floats, left: float, right: float, tie_variance: float = 0.0
) -> float:
    """Compute how far the density of `scores` falls between two groups, in standard errors.

    A kernel estimate at the antimode is compared with the least that an s-concave density allows,
    given the estimates at the two modes. The standard error is that of Poisson counts.

    Parameters
    ----------
    scores : ndarray
        One number for each row.
    left, right : float
        The medians of the groups.
    tie_variance : float
        The least variance of the kernel.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=400)
    >>> compute_dip_z_score(x, -0.8, 0.8) < 2, compute_dip_z_score(x + [0, 4] * 200, 0, 4) > 5
    (True, True)
    """
    if not right > left:
        return 0.0
    bins = np.clip((scores - left) * (30 / (right - left)) + 31, 0, 91).astype(np.intp)
    counts = np.bincount(bins, minlength=92)[1:-1]
    variance = max(constants.BANDWIDTH**2, tie_variance / (right - left) ** 2)
    kernels = np.exp(_SQUARED_OFFSETS / (-2 * variance))
    heights, covariances = (kernels @ counts)[_TRIPLES], (kernels * counts) @ kernels.T
    # The bound is a power mean of the modes, and so equals the sum of each times its derivative.
    powers = (heights[:2] + 0.5) ** constants.CONCAVITY
    ratios = powers / (_MODE_WEIGHTS * powers).sum(axis=0)
    gradient = np.full(heights.shape, -1.0)
    gradient[:2] = _MODE_WEIGHTS * ratios ** (1 - 1 / constants.CONCAVITY)
    # A shoulder violates concavity, but is no dip.
    deficit = (gradient * heights).sum(axis=0) * (heights[2] < heights[:2].min(axis=0))
    variance = np.einsum("it,ijt,jt->t", gradient, covariances.take(_CELLS), gradient)
    # The added variance keeps a nearly empty interval from counting.
    return max(0.0, float((deficit / np.sqrt(variance + 0.1)).max()))


def penalize_z_score(z_score: float, row_fraction: float) -> float:
    """Lower the z-score of a border with `row_fraction` of the rows: it is the best of more."""
    return z_score + constants.SCALE_PENALTY * math.log(row_fraction)


def combine_z_scores(z_scores: list[float]) -> float:
    """Raise the deepest dip by how far each other one exceeds the merging threshold."""
    *others, deepest = np.maximum(sorted([0.0, *z_scores]), 0) ** 2
    return math.sqrt(
        deepest + sum(max(square - constants.MERGE_Z_SCORE**2, 0) for square in others)
    )


def compute_dip_p_value(penalized_z_score: float) -> float:
    """Compute the p-value of a dip, corrected for the fitting of its border."""
    return min(1.0, constants.SELECTION_FACTOR * float(ndtr(-penalized_z_score)))
