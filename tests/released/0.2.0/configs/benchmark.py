"""A generator and a method to replace with yours."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph


def make(seed, turns, rows=400):
    """Two arms of a spiral: the values, and the truth."""
    rng = np.random.default_rng(seed)
    arm, along = rng.integers(2, size=rows), rng.random(rows)
    angle, radius = np.pi * (2 * turns * along + arm), 1 + 3 * along
    values = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return values + rng.normal(0, 0.1, values.shape), {"labels": arm}


def find(data, seed, neighbours=10):
    """The connected parts of the graph that joins each row to its nearest neighbours."""
    return {"labels": connected_components(kneighbors_graph(data, neighbours))[1]}
