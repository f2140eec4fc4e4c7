"""Gaussian mixtures with a given separation; in one dimension, the spectra of the VisuMap note."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from entrospace.arrays import Floats, Ints

# The range of the note's spectra.
LOW, HIGH = -5.0, 20.0
# Each coordinate is truncated at this many standard deviations, so that the range is bounded.
_TRUNCATION = 4
_MAX_SPACING = 1.25


@dataclass(frozen=True, eq=False)
class Mixture:
    """Spherical Gaussians with `centres` (one per row), standard deviations and weights."""

    centres: Floats
    widths: Floats
    weights: Floats

    def sample_points(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Sample points with cluster sizes proportional to `weights`, and return their labels."""
        labels = self.weights.cumsum().searchsorted((rng.permutation(rows) + 0.5) / rows)
        shape = (rows, self.centres.shape[1])
        offsets = ndtri(rng.uniform(ndtr(-_TRUNCATION), ndtr(_TRUNCATION), shape))
        return self.centres[labels] + self.widths[labels, None] * offsets, labels

    def classify_points(self, points: Floats) -> Ints:
        """Apply the Bayes classifier: the component of highest posterior probability."""
        log_scales = np.log(self.weights) - points.shape[1] * np.log(self.widths)
        distances = cdist(points, self.centres, "sqeuclidean")
        return np.asarray((log_scales - distances / (2 * self.widths**2)).argmax(axis=1))


def generate_mixture(
    count: int,
    separation: float,
    rng: np.random.Generator,
    *,
    dimensions: int = 1,
    size_ratio: float = 1,
    width_ratio: float = 1,
) -> Mixture:
    """Place `count` Gaussians, scaled to lie between `LOW` and `HIGH` in each coordinate.

    The separation of two components is the distance between their centres over their mean standard
    deviation. Each centre is placed in a random direction from an earlier one, at 1 to 1.25 times
    `separation`, and at no less than `separation` from any other. Weights and widths are geometric
    sequences in random order, whose extremes have the ratios `size_ratio` and `width_ratio`.
    """
    weights, widths = (
        rng.permutation(ratio ** np.linspace(0, 1, count)) for ratio in (size_ratio, width_ratio)
    )
    centres = np.zeros((count, dimensions))
    for i in range(1, count):
        minimum = separation * (widths[:i] + widths[i]) / 2
        while (np.linalg.norm(centres[:i] - centres[i], axis=1) < minimum).any():
            parent, direction = rng.integers(i), rng.standard_normal(dimensions)
            distance = minimum[parent] * rng.uniform(1, _MAX_SPACING)
            centres[i] = centres[parent] + distance * direction / np.linalg.norm(direction)
    radii = _TRUNCATION * widths[:, None]
    centres -= (centres - radii).min(axis=0)
    scale = (HIGH - LOW) / (centres + radii).max()
    return Mixture(LOW + scale * centres, scale * widths, weights / weights.sum())
