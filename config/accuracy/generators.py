"""Generators for config/planted.yaml."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtr
from sklearn.datasets import make_blobs

from entrospace import subspace_clusters
from entrospace.synthetic.backgrounds import SMOOTH

TRANSFORMS = {"tanh": np.tanh, "ndtr": ndtr, "cube": lambda x: x**3, "cube_root": np.cbrt}


def generate_missing_values(seed, fraction):
    """Generate experiment 6.1 with a `fraction` of its values missing completely at random."""
    data = subspace_clusters(random_state=seed)
    data.values[np.random.default_rng([seed, 1]).random(data.values.shape) < fraction] = np.nan
    return data.values, {"subspaces": data.truth}


def generate_blobs(seed, rows, noise):
    """Generate 2 to 6 Gaussians in 2 to 10 variables, at least 8 standard deviations apart."""
    rng = np.random.default_rng(seed)
    count, variables = rng.integers(2, 7), rng.integers(2, 11)
    centres = np.zeros((count, variables))
    while pdist(centres).min() < 8:
        centres = rng.uniform(-10, 10, centres.shape)
    values, labels = make_blobs(rows, centers=centres, random_state=seed)
    truth = [{"variables": range(variables), "rows": labels == k} for k in range(count)]
    return np.hstack([values, rng.normal(size=(rows, noise))]), {"subspaces": truth}


def generate_smooth_table(seed, shape, rows):
    """Generate dependent columns without clusters."""
    rng = np.random.default_rng(seed)
    if shape in TRANSFORMS:
        values = TRANSFORMS[shape](SMOOTH["correlated"](rng, (rows, 6)))
    else:
        values = SMOOTH[shape](rng, (rows, 6))
    return values, {"subspaces": []}
