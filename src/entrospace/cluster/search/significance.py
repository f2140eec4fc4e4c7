"""The scan test: whether a cluster holds more rows than a Gaussian copula allows.

Each p-value is Chernoff's bound on a count, times the number of regions that could have been
chosen. Data are variables by rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtrc, chdtri, ndtr, ndtri, rel_entr

from entrospace.arrays import Floats, Mask
from entrospace.cluster import constants
from entrospace.cluster.copula import compute_normal_scores
from entrospace.cluster.search.densities import LOG_2PI, Gaussian, compute_z_scores
from entrospace.cluster.search.variables import compare_spreads

# Limits of cost: the Monte Carlo points of an integral, the neighbours that are tried, the rows
# that fit the null model, the variables of an ellipsoid and of a box, and the terms of a curve.
POINT_COUNT, MAX_NEIGHBOURS, MAX_NULL_ROWS = 1000, 50, 5000
MAX_VARIABLES, MAX_FIT_VARIABLES, MAX_BOX_VARIABLES, COSINE_COUNT = 32, 8, 4, 6
# A cluster's ellipsoid holds this fraction of a Gaussian, and its shell lies between these radii.
COVERAGE, SHELL = 0.85, (1.5, 2.5)
# Expected counts are raised by this factor, for the error of the integral and of the correlations.
MARGIN = 1.1


class ScanResult(NamedTuple):
    """The log of a cluster's p-value, and whether a gap in density surrounds it."""

    log_p_value: float
    is_separated: bool


class Population(NamedTuple):
    """Rows in some variables, the narrowest first, and which rows are the cluster's `members`."""

    values: Floats
    members: Mask

    def drop_incomplete(self) -> Population:
        """Drop the rows with a missing value."""
        complete = ~np.isnan(self.values).any(axis=0)
        return Population(self.values.compress(complete, axis=1), self.members[complete])


def run_scan_test(
    local: Population,
    table: Population,
    variable_count: int,
    information: float,
    rng: np.random.Generator,
) -> ScanResult:
    """Test a cluster against a Gaussian copula with the data's margins.

    Curves and heavy tails beat that null model too. So either a gap surrounds the cluster, or the
    other rows fit the model.

    Parameters
    ----------
    local : Population
        The rows and variables that no earlier cluster has claimed.
    table : Population
        All rows, in all the cluster's variables.
    variable_count : int
        The number of variables that were searched.
    information : float
        The effective sample size over the number of rows.
    rng : Generator
        Draws the points of the Monte Carlo integrals.
    """
    # The null model needs enough rows for the correlations of the tested variables.
    count = min(max(len(local.members) // (2 * constants.MIN_CLUSTER_SIZE), 2), MAX_VARIABLES)
    values, members = Population(local.values[:count], local.members).drop_incomplete()
    rejected = ScanResult(0.0, is_separated=False)
    if members.sum() < constants.MIN_CLUSTER_SIZE:
        return rejected
    gaussian = Gaussian.fit(values.compress(members, axis=1))
    others = values.take(np.flatnonzero(~members)[:MAX_NULL_ROWS], axis=1)
    core, shell, beside = _count_surroundings(gaussian, values, int(members.sum()))
    limit = constants.MAX_NEIGHBOUR_RATIO * core
    scores = compute_normal_scores(values)
    ellipsoid = _fit_ellipsoid(scores.compress(members, axis=1))
    observed, expected = _count_in_ellipsoid(scores, ellipsoid, rng)
    # The core of a scale mixture, or the plateau of a curve, gains little from each direction.
    min_gain = constants.MIN_GAIN * max(_count_narrow_directions(gaussian, others) - 2, 0)
    has_contrast = math.log(observed / expected + 1e-9) > min_gain
    if not has_contrast and _is_concentric(gaussian, others):
        return rejected
    # The 3 is for the ellipsoid, the box and the gap.
    penalty = _count_log_ellipsoids(ellipsoid, variable_count) + math.log(3)
    box_ratio = _compute_box_log_ratio(scores[:MAX_BOX_VARIABLES], members, rng)
    log_ratio = max(box_ratio, _compute_log_ratio(observed, expected, len(members)))
    log_p_value = penalty - information * log_ratio
    is_large = members.mean() >= constants.MAX_BROAD_FRACTION
    if is_large and beside < limit and log_p_value > -penalty:
        # A cluster that dominates its margins is no denser than they predict. Its gap then shows
        # that it is a mode, and of the few modes that the table's margins make it is too full.
        volume = 1 + SHELL[1] ** len(values) - SHELL[0] ** len(values)
        gap_ratio = _compute_log_ratio(core, (core + shell) / volume, core + shell)
        log_gap = penalty - information * gap_ratio
        log_p_value = min(log_p_value, max(log_gap, _test_fullness(table, information, rng)))
    # A gap in few rows is often chance, so the counts are raised by their Poisson errors. A curve
    # runs on beside the cluster through a shell that is mostly empty, so that limit is stricter.
    is_isolated = max(shell + 3 * (shell + 1) ** 0.5, 4 * (beside + beside**0.5)) < limit
    if log_p_value < 0 and not is_isolated:
        # Smooth dependence that makes a small dense region leaves a comparable misfit elsewhere.
        tolerance = 1 if is_large else math.exp(constants.MISFIT_POWER * log_p_value)
        rest = _select_other_rows(local)
        # In few rows the check has little power, which a higher level makes up for.
        level = max(constants.MIN_FIT_P_VALUE, constants.MIN_CLUSTER_SIZE / (rest.shape[1] + 1))
        if _test_copula_fit(rest, is_correlated=has_contrast) <= level * tolerance:
            return rejected
    return ScanResult(min(0.0, log_p_value), bool(shell < limit))


def compute_independence_p_value(values: Floats) -> float:
    """Test the correlation of each pair, and the first few variables by the smooth test."""
    scores, present = compute_z_scores(values), (~np.isnan(values)).astype(float)
    z_scores = np.triu(scores @ scores.T, 1) / np.sqrt(np.maximum(present @ present.T, 1))
    p_value = len(values) * (len(values) - 1) * float(ndtr(-np.abs(z_scores).max()))
    cells = values[:MAX_BOX_VARIABLES, :POINT_COUNT]
    cells = cells.compress(~np.isnan(cells).any(axis=0), axis=1)
    if cells.shape[1] >= 2 * constants.MIN_CLUSTER_SIZE:
        p_value = min(p_value, _test_copula_fit(cells, is_correlated=False))
    return 2 * p_value


def count_log_subsets(variable_count: int, size: int) -> float:
    """Count, on a log scale, the subsets of `size` among `variable_count` variables."""
    return math.log(math.comb(variable_count, size))


def _compute_radius(dimension: int) -> float:
    return math.sqrt(chdtri(dimension, 1 - COVERAGE))


def _count_surroundings(gaussian: Gaussian, values: Floats, size: int) -> tuple[int, int, int]:
    """Count the rows in the ellipsoid, in its shell, and in the fullest ellipsoid beside it."""
    whitened, radius = gaussian.whiten_rows(values)[0], _compute_radius(len(values))
    # A fit to `size` rows puts all others further out, by the mean of Hotelling's T-squared.
    freedom = size - (len(gaussian.root) or 1) - 2
    inner, outer = SHELL[0], SHELL[1] * math.sqrt((size + 1) / max(freedom, 1))
    distances = np.linalg.norm(whitened, axis=0) / radius
    centres = np.flatnonzero((distances > inner) & (distances < 2))[:MAX_NEIGHBOURS]
    around = whitened[:, (distances > 1) & (distances < 3)]
    beside = (cdist(whitened[:, centres].T, around.T) < radius).sum(axis=1).max(initial=1) - 1
    shell = np.count_nonzero((distances > inner) & (distances < outer))
    return int(np.count_nonzero(distances < 1)), int(shell), int(beside)


def _count_narrow_directions(gaussian: Gaussian, others: Floats) -> float:
    """Compute the effective number of directions in which `gaussian` is narrower than `others`."""
    logs = -np.log(compare_spreads(gaussian, others)[0]).clip(max=0) + 1e-9
    return float(logs.sum() ** 2 / (logs @ logs))


def _is_concentric(gaussian: Gaussian, others: Floats) -> bool:
    """Check whether the median of `others` lies in the ellipsoid of `gaussian`."""
    if not others.size:
        return False
    distances = gaussian.compute_distances(np.median(others, axis=1, keepdims=True))
    return bool(distances[0] < _compute_radius(len(others)) ** 2)


def _select_other_rows(population: Population) -> Floats:
    """Select complete rows outside the cluster, in variables from its narrowest to its widest."""
    count = len(population.values)
    variables = np.linspace(0, count - 1, min(count, MAX_FIT_VARIABLES)).round().astype(np.intp)
    values, members = Population(population.values[variables], population.members).drop_incomplete()
    return values.take(np.flatnonzero(~members)[:MAX_NULL_ROWS], axis=1)


def _test_copula_fit(others: Floats, *, is_correlated: bool) -> float:
    """Compute the p-value of a Gaussian copula, or else of independence, by Neyman's smooth test.

    In each ordered pair, the residual of one normal score and its magnitude are regressed on
    cosines of the other's rank. Curves, funnels and heavy tails all show there. With too few rows
    or variables to show them, the result is 0.
    """
    count, size = others.shape
    if size < 2 * constants.MIN_CLUSTER_SIZE or count < 2:
        return 0.0
    scores = compute_normal_scores(others).astype(np.float32)
    slopes = scores @ scores.T / size * is_correlated
    residuals = scores - slopes[:, :, None] * scores[:, None]
    # A variable's residual on itself gives way to the mean over the others, which pools the
    # evidence of a funnel with many responses.
    responses, index = np.stack([residuals, np.abs(residuals)]), np.arange(count)
    responses[:, index, index] = 0
    responses[:, index, index] = responses.sum(axis=2)
    responses -= responses.mean(axis=-1, keepdims=True)
    orders = np.arange(1, COSINE_COUNT + 1, dtype=np.float32)
    cosines = np.cos(math.pi * ndtr(scores)[:, None] * orders[:, None])
    variances = np.vecdot(responses, responses)[..., None] + 1e-20
    terms = 2 * (responses @ cosines.mT) ** 2 / variances
    any_misfit = count**2 * chdtrc(2 * COSINE_COUNT, terms.sum(axis=(0, 3)).max())
    # A trend in the pooled spread has its own test, since few rows suffice for a funnel's neck.
    funnel = count * chdtrc(1, terms[1, index, index, 0].max())
    return float(2 * min(any_misfit, funnel))


def _test_fullness(table: Population, information: float, rng: np.random.Generator) -> float:
    """Compute the log p-value of the cluster's box among all rows, as one of a few large modes."""
    cells, members = Population(table.values[:MAX_BOX_VARIABLES], table.members).drop_incomplete()
    if not members.any():
        return 0.0
    log_ratio = _compute_box_log_ratio(compute_normal_scores(cells), members, rng)
    return 2 * len(cells) - math.log(members.mean()) - information * log_ratio


def _fit_ellipsoid(inside: Floats) -> Gaussian:
    """Fit a Gaussian, with correlations only if they pay twice for themselves."""
    full, diagonal = Gaussian.fit(inside), Gaussian.fit(inside, diagonal=True)
    gain = inside.shape[1] * (full.log_peak - diagonal.log_peak)
    return full if gain > len(inside) * (len(inside) - 1) else diagonal


def _count_log_ellipsoids(ellipsoid: Gaussian, variable_count: int) -> float:
    """Count, on a log scale, the choices of variables, positions, widths and correlations."""
    d = len(ellipsoid.sd)
    subsets = count_log_subsets(variable_count, d)
    intervals = np.log(constants.INTERVAL_FACTOR / np.minimum(ellipsoid.sd, 1)).sum()
    return float(subsets + intervals + d * (d - 1) / 2 * bool(ellipsoid.root.size))


def _count_in_ellipsoid(
    scores: Floats, ellipsoid: Gaussian, rng: np.random.Generator
) -> tuple[int, float]:
    """Count the rows in `ellipsoid`, and their null mean by importance sampling."""
    radius, (dimension, total) = _compute_radius(len(scores)), scores.shape
    draws = rng.standard_normal((dimension, POINT_COUNT))
    draws = draws[:, np.linalg.norm(draws, axis=0) < radius]
    points = ellipsoid.mean[:, None] + np.linalg.inv(ellipsoid.whitener) @ draws
    logs = Gaussian.fit(scores[:, :MAX_NULL_ROWS]).compute_log_density(points)
    logs += (draws**2).sum(axis=0) / 2 - ellipsoid.log_peak
    observed = int((ellipsoid.compute_distances(scores) < radius**2).sum())
    return observed, MARGIN * total * COVERAGE * float(np.exp(logs.clip(-600, 600)).mean())


def _compute_box_log_ratio(scores: Floats, members: Mask, rng: np.random.Generator) -> float:
    """Compute the log-likelihood ratio of the members' box. A large cluster is a box in ranks."""
    ordered, total = np.sort(scores[:, members], axis=1), scores.shape[1]
    trim = int(constants.TAIL_FRACTION * ordered.shape[1])
    low, high = ordered[:, trim, None], ordered[:, -1 - trim, None]
    observed = int(((scores >= low) & (scores <= high)).all(axis=0).sum())
    low, high = ndtr(low) - 0.5 / total, ndtr(high) + 0.5 / total
    points = ndtri(rng.uniform(low, high, (len(scores), POINT_COUNT)).clip(1e-9, 1 - 1e-9))
    logs = Gaussian.fit(scores[:, :MAX_NULL_ROWS]).compute_log_density(points)
    densities = np.exp(logs + (points**2 + LOG_2PI).sum(axis=0) / 2)
    return _compute_log_ratio(
        observed, MARGIN * total * np.prod(high - low) * densities.mean(), total
    )


def _compute_log_ratio(observed: int, expected: float, total: int) -> float:
    """Compute the binomial log-likelihood ratio of an excess, or 0 if there is none."""
    if observed <= expected:
        return 0.0
    return float(rel_entr([observed, total - observed], [expected, total - expected]).sum())
