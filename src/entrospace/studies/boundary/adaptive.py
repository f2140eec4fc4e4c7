"""Bayesian adaptive estimation of a detection threshold, after the psi method.

The probability of finding a cluster of m rows is modelled as a probit in log m, with an unknown
boundary and slope (Kontsevich and Tyler, 1999). Each trial is run at the size that minimizes the
expected posterior variance of the log boundary.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from entrospace.arrays import Floats

POWER = 0.8
# A trial may fail at any size, or succeed at any size, for reasons outside the model.
_LAPSE_RATE, _GUESS_RATE = 0.02, 0.002
# The priors are uniform in the logarithm: of the probit's scale over this range, and of the
# boundary from one row to this multiple of the largest size that can be tried.
_SCALES = np.geomspace(0.08, 1, 7)[:, None]
_PRIOR_RANGE = 4
_GRID_POINTS = 400
# The candidate sizes, in log distances from the median, over the width of its 90% interval.
_CANDIDATE_OFFSETS, _MIN_LOG_WIDTH = np.linspace(-0.7, 0.35, 7), 0.6
_Z = ndtri((POWER - _GUESS_RATE) / (1 - _LAPSE_RATE - _GUESS_RATE))
_STOPPING_LEVEL = 0.001  # the posterior probability that the boundary is in range


class Boundary(NamedTuple):
    """The posterior median and the 95% credible interval. NaN is above the largest size."""

    rows: float
    low: float
    high: float


class BoundaryPosterior:
    """The posterior of the size at which the probability of success reaches `POWER`."""

    def __init__(self, max_size: float) -> None:
        self._max_size = max_size
        self._log_sizes = np.linspace(0, np.log(_PRIOR_RANGE * max_size), _GRID_POINTS)
        self._log_likelihood = np.zeros((len(_SCALES), _GRID_POINTS))

    def add_trials(self, sizes: ArrayLike, successes: ArrayLike) -> None:
        """Update the posterior with the outcome of a trial at each of `sizes`."""
        for size, success in np.broadcast(sizes, successes):
            probability = self._compute_success_probability(size)
            self._log_likelihood += np.log(probability if success else 1 - probability)

    def choose_size(self) -> float | None:
        """Return the size for the next trial, or None if the boundary is out of range."""
        minimum, low, median, high = self._compute_quantiles([_STOPPING_LEVEL, 0.05, 0.5, 0.95])
        if minimum > self._max_size:
            return None
        log_width = max(np.log(high / low), _MIN_LOG_WIDTH)
        sizes = (median * np.exp(_CANDIDATE_OFFSETS * log_width)).clip(1, self._max_size)
        posterior = self._compute_posterior()
        joint = (posterior * self._compute_success_probability(sizes[:, None, None])).sum(axis=1)
        success = joint.sum(axis=1)
        # The expected variance falls by Cov(outcome, log boundary)^2 / Var(outcome).
        deviations = self._log_sizes - posterior.sum(axis=0) @ self._log_sizes
        return float(sizes[((joint @ deviations) ** 2 / (success * (1 - success))).argmax()])

    def estimate_boundary(self) -> Boundary:
        """Summarize the posterior."""
        quantiles = self._compute_quantiles([0.5, 0.025, 0.975])
        return Boundary(*(size if size <= self._max_size else np.nan for size in quantiles))

    def _compute_success_probability(self, size: ArrayLike) -> Floats:
        """Compute the probability of success at `size`, for each scale and boundary of the grid."""
        probit = ndtr(_Z + (np.log(size) - self._log_sizes) / _SCALES)
        return np.asarray(_GUESS_RATE + (1 - _LAPSE_RATE - _GUESS_RATE) * probit)

    def _compute_posterior(self) -> Floats:
        mass: Floats = np.exp(self._log_likelihood - self._log_likelihood.max())
        return mass / float(mass.sum())

    def _compute_quantiles(self, probabilities: list[float]) -> list[float]:
        mass = self._compute_posterior().sum(axis=0)
        cdf = mass.cumsum() - mass / 2
        return list(map(float, np.exp(np.interp(probabilities, cdf, self._log_sizes))))
