"""The null model of a curve: the rows are a smooth function of one unimodal column, plus noise."""

import math
from itertools import pairwise

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.cluster import constants
from entrospace.cluster.dip import compute_dip_z_score, penalize_z_score

# A limit of cost: the columns that are tried as the parameter of a curve.
MAX_COLUMNS = 8


def find_curve_parameters(scores: Floats, columns: Floats, size: int, width: int) -> Ints:
    """Find the `columns` on which `scores` depend smoothly, rather than on two sets of rows.

    The first `size` rows are one set, and are low in every column. The table has `width` columns.
    """
    sides = (np.arange(len(scores)) >= size).astype(np.intp)
    ratios = _compute_residual_ratios(scores[None], columns, sides)[:, 0]
    # A column that all but orders the two sets need only explain as much as they do.
    misplaced = (columns.argsort(axis=1)[:, :size] >= size).sum(axis=1)
    is_ordering = misplaced <= 2 * constants.TAIL_FRACTION * min(size, len(scores) - size) + 1
    # Among more columns than that, some order two small sets by chance.
    is_ordering &= 2 * width <= len(scores)
    return np.flatnonzero(ratios < np.where(is_ordering, 1, constants.CURVE_RESIDUAL_RATIO))


def compute_curve_z_score(columns: Floats, labels: Ints) -> float:
    """Compute the deepest dip in one of `columns` that explains the others better than `labels`.

    It is infinite if there is no such column. The limbs of a wave can be nearer to each other
    than to their neighbours on the curve, so single borders do not show this.
    """
    sizes, z_score = np.bincount(labels), math.inf
    means = columns @ np.eye(len(sizes))[labels] / sizes
    between = (means - columns.mean(axis=1, keepdims=True)) ** 2 @ sizes / len(labels)
    # Two equal groups that differ by d standard deviations have a variance of d ** 2 / 4.
    is_relevant = between > constants.MIN_EFFECT_SIZE**2 / 4 * (columns.var(axis=1) - between)
    relevant = np.argsort(-between)[: min(np.count_nonzero(is_relevant), MAX_COLUMNS)]
    if len(relevant) < 2:
        return z_score
    ratios = _compute_residual_ratios(columns[relevant], columns[relevant], labels)
    # The groups may have slopes of their own, as a mixture with full covariances has.
    correlations = np.corrcoef(
        columns[relevant] - means[relevant][:, labels] + 1e-9 * columns[relevant]
    )
    ratios /= 1 - correlations**2 + 1e-9
    np.fill_diagonal(ratios, 0)
    for column in columns[relevant[ratios.max(axis=1) < constants.CONTAINMENT_FRACTION]]:
        medians = sorted(np.median(column[labels == group]) for group in range(len(sizes)))
        dips = []
        for left, right in pairwise(medians):
            fraction = max(2 * np.mean((left <= column) & (column <= right)), 1 / len(labels))
            dips.append(
                penalize_z_score(compute_dip_z_score(column, left, right), min(fraction, 1))
            )
        z_score = min(z_score, max(0, *dips))
    return z_score


def _compute_residual_ratios(targets: Floats, columns: Floats, labels: Ints) -> Floats:
    """Compute, columns by targets, a smooth regression's residual variance over that of `labels`.

    The first comes from interpolating each row between its two neighbours (Gasser,
    Sroka and Jennen-Steinmetz, 1986).
    """
    means = np.array([np.bincount(labels, target) for target in targets]) / np.bincount(labels)
    order = columns.argsort(axis=1, kind="stable")
    x, y = np.take_along_axis(columns, order, axis=1), targets[:, order]
    weight = (x[:, 2:] - x[:, 1:-1] + 1e-9) / (x[:, 2:] - x[:, :-2] + 2e-9)
    errors = weight * y[..., :-2] + (1 - weight) * y[..., 2:] - y[..., 1:-1]
    residuals = (errors**2 / (1 + weight**2 + (1 - weight) ** 2)).mean(axis=2).T
    return np.asarray(residuals / ((targets - means[:, labels]).var(axis=1) + 1e-12))
