"""A generator and a method to replace with yours."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph


def make(seed, turns, rows=400):
    """Generate a two-armed spiral, and return its values and truth."""
    rng = np.random.default_rng(seed)
    arm, position = rng.integers(2, size=rows), rng.random(rows)
    angle, radius = np.pi * (2 * turns * position + arm), 1 + 3 * position
    values = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return values + rng.normal(0, 0.1, values.shape), {"labels": arm}


def find(data, seed, neighbours=10):
    """Label the connected components of the nearest-neighbour graph."""
    return {"labels": connected_components(kneighbors_graph(data, neighbours))[1]}
