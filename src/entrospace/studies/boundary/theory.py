"""Boundaries by formula: that of the G test, and that of an ideal scan. See docs/power.md."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, ndtr, pdtrc, xlogy

from entrospace.arrays import Floats
from entrospace.information.power import compute_pair_power
from entrospace.studies.boundary import MAX_CLUSTER_FRACTION, MIN_CLUSTER_ROWS, Settings
from entrospace.studies.boundary.adaptive import POWER

_CENTRE_COUNT = 15
_MAX_CELLS = 2**16  # cell probabilities that are computed at a time
# Half-widths of the scan's box, in standard deviations of the cluster.
_HALF_WIDTHS = np.linspace(0.8, 4, 17)[:, None]


def predict_boundary(settings: Settings, bin_count: int, classing: str) -> float:
    """Predict the G test's boundary in a normal background, without rotation; NaN if there is none.

    The pairs of the cluster's variables are taken to be detected independently.
    """
    level, centres = settings.alpha / math.comb(settings.variables, 2), _list_centres(settings)
    chunks = np.array_split(
        centres, min(len(centres), 1 + len(centres) * bin_count**2 // _MAX_CELLS)
    )

    def compute_power(size: float) -> float:
        pair_power = np.concatenate(
            [
                compute_pair_power(
                    settings.rows, size, chunk, settings.sd, bin_count, classing, level
                )
                for chunk in chunks
            ]
        )
        return float(compute_majority_probability(pair_power, settings.cluster_variables).mean())

    return _solve_for_size(compute_power, settings.rows)


def compute_majority_probability(p: Floats, size: int) -> Floats:
    """Compute P(over half of the vertices of the random graph G(`size`, `p`) are connected).

    The probability that a graph is connected follows the recursion of Gilbert (1959).
    """
    connected = {1: np.ones_like(p)}

    def compute_component(members: int, total: int) -> Floats:
        """Compute P(the first vertex lies in a component of `members` vertices)."""
        isolated = (1 - p) ** (members * (total - members))
        return float(math.comb(total - 1, members - 1)) * connected[members] * isolated

    for total in range(2, size + 1):
        disconnected = np.sum([compute_component(s, total) for s in range(1, total)], axis=0)
        connected[total] = np.maximum(1 - disconnected, 0)
    majorities = range(size // 2 + 1, size + 1)
    return np.clip(sum(size / s * compute_component(s, size) for s in majorities), 0, 1)


def compute_scan_boundary(settings: Settings) -> float:
    """Compute the boundary of a Poisson scan that knows the cluster's width and dimension.

    It counts the rows in a box of the best width, centred on the cluster, and pays by Bonferroni's
    correction for each subset of variables and each disjoint box of the same probability.
    """
    dimension, centres = settings.cluster_variables, _list_centres(settings)
    reach = _HALF_WIDTHS * settings.sd
    side = (ndtr(reach - np.abs(centres)) - ndtr(-reach - np.abs(centres))).clip(1e-300)
    log_tests = math.log(math.comb(settings.variables, dimension)) - dimension * np.log(side)
    log_background = math.log(settings.rows) + dimension * np.log(side)
    critical = _find_critical_counts(log_background, math.log(settings.alpha) - log_tests)
    coverage = (2 * ndtr(_HALF_WIDTHS) - 1) ** dimension

    def compute_power(size: float) -> float:
        # The box holds a binomial count of the cluster's rows, and a Poisson count of the others.
        inside = np.arange((rows := math.floor(size)) + 1)[:, None, None]
        log_mass = gammaln(rows + 1) - gammaln(inside + 1) - gammaln(rows - inside + 1)
        log_mass = log_mass + xlogy(inside, coverage) + xlogy(rows - inside, 1 - coverage)
        tail = pdtrc((critical - inside - 1).clip(0), np.exp(log_background))
        power = (np.exp(log_mass) * np.where(inside < critical, tail, 1)).sum(axis=0)
        return float(power.max(axis=0).mean())

    return float(np.round(_solve_for_size(compute_power, settings.rows)))


def _find_critical_counts(log_mean: Floats, log_level: Floats) -> Floats:
    """Find the smallest c with P(Poisson >= c) <= level, in logarithms to avoid underflow."""
    mean = np.exp(log_mean)
    counts = np.ceil(mean)
    while True:
        # Beyond the mean, the tail is at most a geometric series.
        log_tail = counts * log_mean - mean - gammaln(counts + 1) - np.log1p(-mean / (counts + 1))
        if not (is_too_low := log_tail > log_level).any():
            return counts
        counts += is_too_low


def _list_centres(settings: Settings) -> Floats:
    """List the midpoints of equal parts of the range of centres."""
    count = _CENTRE_COUNT if settings.centre_range else 1
    return settings.centre + settings.centre_range * ((np.arange(count) + 0.5) / count - 0.5)


def _solve_for_size(compute_power: Callable[[float], float], rows: int) -> float:
    """Find the first cluster size with the power `POWER`; NaN if half of `rows` is too few."""
    low, limit = float(MIN_CLUSTER_ROWS), MAX_CLUSTER_FRACTION * rows
    if compute_power(low) >= POWER:
        return low
    while compute_power(high := min(4 * low, limit)) < POWER:
        if high == limit:
            return np.nan
        low = high
    return float(brentq(lambda size: compute_power(size) - POWER, low, high, rtol=2e-3))
