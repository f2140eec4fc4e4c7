"""Selecting the variables and directions in which a cluster is narrow.

`inside` holds a cluster's rows and `others` background rows, variables by rows, in standard units.
"""

import math

import numpy as np
from scipy.special import logit

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.cluster.search.densities import (
    LOG_2PI,
    Gaussian,
    Margins,
    compile_loops,
    compute_z_scores,
)
from entrospace.cluster.search.sample import NORMAL_IQR, NORMAL_SD

# Limits of cost: the variables among which oblique directions are sought, and one variable's EM.
MAX_ROTATED_VARIABLES, INTERVAL_STEPS = 32, 4
# About the error of the background's normal scores, in variance.
MIN_RESIDUAL_VARIANCE = 0.01


def estimate_spreads(inside: Floats) -> tuple[Floats, Floats]:
    """Estimate each variable's median and standard deviation: inf if most values are missing."""
    medians, sds = np.empty((2, len(inside)))
    _estimate_quartiles(np.sort(inside, axis=1), medians, sds)
    return medians, sds


def select_narrow_variables(inside: Floats, responsibilities: Floats, others: Floats) -> Mask:
    """Select the variables in which a narrow Gaussian raises the likelihood of the mixture.

    A row with responsibility r gains log(1 - r + r * g / f), where g is the Gaussian and f the
    background's margin. The sum must pay for the choice of variable and for two parameters.
    """
    means, sds = estimate_spreads(inside)
    # Trimming the rows of the background can narrow a variable further.
    selected = sds < 1.5 * constants.MAX_SD_RATIO * NORMAL_SD
    cells, means, sds = inside[selected], means[selected], sds[selected]
    probabilities = np.minimum(responsibilities, 0.999)
    log_priors = logit(probabilities) - Margins.fit(others[selected]).evaluate_cells(cells)[0]
    gains, odds = np.empty(len(cells)), np.empty(len(probabilities))
    _fit_intervals(cells, log_priors, np.log1p(-probabilities), means, sds, gains, odds)
    sizes = ~np.isnan(cells) @ probabilities
    min_gains = np.maximum(np.log(len(inside) * sizes / sds), constants.MIN_GAIN * sizes)
    selected[selected] = (sds < constants.MAX_SD_RATIO * NORMAL_SD) & (gains > min_gains)
    return np.asarray(selected)


def find_basis_variables(values: Floats) -> Ints:
    """Find the variables that are no linear function of those before them, as a total is.

    The background's copula cannot match so narrow a direction, so every row would join a cluster.
    """
    if len(values) > min(2 * MAX_ROTATED_VARIABLES, values.shape[1] // 4):
        return np.arange(len(values))
    scores = compute_z_scores(values)
    correlation = scores @ scores.T / values.shape[1] + 1e-6 * np.eye(len(values))
    return np.flatnonzero(np.linalg.cholesky(correlation).diagonal() ** 2 > MIN_RESIDUAL_VARIANCE)


def select_rotated_variables(inside: Floats, others: Floats) -> Mask:
    """Select the variables that the others predict far better in `inside` than in `others`."""
    selected, size = np.zeros(len(inside), dtype=bool), min(inside.shape[1], others.shape[1])
    if (count := min(MAX_ROTATED_VARIABLES, size // 4, len(inside))) < 2:
        return selected
    standard = _standardize_variables(inside)
    correlations = np.abs(standard @ standard.T)
    np.fill_diagonal(correlations, 0)
    candidates = np.argsort(-correlations.max(axis=1), kind="stable")[:count]
    cluster_residuals, background_residuals = (
        1 / np.linalg.inv(scores @ scores.T + 1e-6 * np.eye(count)).diagonal()
        for scores in (standard[candidates], _standardize_variables(others[candidates]))
    )
    # The log of the unexplained fraction is a chi-square over the rows, with `count` degrees.
    null_ratio = math.exp(-(2 * count + 8 * math.log(len(inside))) / size)
    # A subset of the rows that is narrow in two variables would pass for a correlation.
    ordered, span = np.sort(standard[candidates]), inside.shape[1] // 3
    is_spread = (ordered[:, span:] - ordered[:, :-span]).min(axis=1) * inside.shape[
        1
    ] ** 0.5 > 1 / 4
    selected[candidates] = is_spread & (
        cluster_residuals < min(constants.MAX_SD_RATIO**2, null_ratio) * background_residuals
    )
    return selected


def compare_spreads(gaussian: Gaussian, others: Floats) -> tuple[Floats, Floats]:
    """Solve the generalized eigenproblem of the covariance matrices of `gaussian` and `others`.

    Returns the ratios of their standard deviations, ascending, and the linear forms, one to a row.
    """
    background = Gaussian.fit(others.clip(-1, 1)).whitener
    _, inverse_ratios, axes = np.linalg.svd(gaussian.whitener @ np.linalg.inv(background))
    return 1 / np.maximum(inverse_ratios, 1e-100), axes @ background


def find_narrow_directions(gaussian: Gaussian, others: Floats) -> Floats:
    """Find the linear forms, one to a row, in which `gaussian` is narrow beside `others`."""
    ratios, forms = compare_spreads(gaussian, others)
    return forms[ratios < constants.MAX_SD_RATIO]


def _standardize_variables(values: Floats) -> Floats:
    """Centre each variable, with missing values at its mean, and scale it to length 1."""
    present = ~np.isnan(values)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    # Without clipping, one outlier would make any two variables correlate.
    offsets = np.where(present, values, 0).clip(-1, 1)
    offsets = (offsets - offsets.sum(axis=1, keepdims=True) / counts) * present
    deviation = np.abs(offsets).sum(axis=1, keepdims=True) / counts
    offsets = (offsets / np.maximum(deviation, 1e-100)).clip(-5, 5)
    return np.asarray(offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-100))


@compile_loops
def _estimate_quartiles(ordered: Floats, medians: Floats, sds: Floats) -> None:
    for j in range(len(ordered)):
        count = ordered.shape[1]
        while count and math.isnan(ordered[j, count - 1]):
            count -= 1
        medians[j], sds[j] = ordered[j, count // 2], np.inf
        if 2 * count > ordered.shape[1]:
            sds[j] = max((ordered[j, 3 * count // 4] - ordered[j, count // 4]) / NORMAL_IQR, 1e-12)


@compile_loops
def _fit_intervals(
    cells: Floats,
    log_priors: Floats,
    log_complements: Floats,
    means: Floats,
    sds: Floats,
    gains: Floats,
    odds: Floats,
) -> None:
    """Refine `means` and `sds` by EM in each variable, and fill in the likelihood `gains`.

    `log_priors` is log(r / (1 - r) / f) and `log_complements` log(1 - r). `odds` is scratch.
    """
    for j in range(len(cells)):
        for _ in range(INTERVAL_STEPS):
            mean, factor, log_peak = means[j], 1 / sds[j], -math.log(sds[j]) - LOG_2PI / 2
            size, total, squares = 1e-100, 0.0, 0.0
            for i in range(len(odds)):
                score = (cells[j, i] - mean) * factor
                score = 0.0 if math.isnan(score) else score
                exponent = log_priors[j, i] + log_peak - score * score / 2
                odds[i] = 0.0 if math.isnan(cells[j, i]) else math.exp(min(exponent, 50))
                weight = odds[i] / (1 + odds[i])
                size, total = size + weight, total + weight * score
                squares += weight * score * score
            means[j] += sds[j] * total / size
            sds[j] = max(sds[j] * math.sqrt(max(squares / size - (total / size) ** 2, 0)), 1e-12)
        gains[j] = 0
        for i in range(len(odds)):
            if not math.isnan(cells[j, i]):
                gains[j] += math.log(1 + odds[i]) + log_complements[i]
