"""Projection pursuit in a plane, by negentropy."""

import numpy as np
from scipy.stats import differential_entropy

from entrospace.arrays import Floats

_NORMAL_ENTROPY = np.log(2 * np.pi * np.e) / 2


def rotate_points(points: Floats, degrees: float) -> Floats:
    """Rotate two-dimensional points anticlockwise about the origin."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))


def estimate_negentropy(values: Floats) -> float:
    """Estimate the entropy of a normal with the same variance, minus that of `values`, in nats."""
    return float(_NORMAL_ENTROPY - differential_entropy(values / values.std(), method="ebrahimi"))


def find_minimum_entropy_angle(points: Floats) -> float:
    """Find the rotation, from 0 to 180 degrees, that maximizes the first axis's negentropy."""

    def maximize_negentropy(angles: Floats) -> float:
        negentropies = [estimate_negentropy(rotate_points(points, angle)[:, 0]) for angle in angles]
        return float(angles[np.argmax(negentropies)])

    coarse_angle = maximize_negentropy(np.arange(0.0, 180, 6))
    return maximize_negentropy(coarse_angle + np.arange(-5, 5.5, 0.5)) % 180
