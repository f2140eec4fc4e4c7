"""A subspace method to replace with yours."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def find(data, seed, errors=5):
    """Link variables whose rank correlation is `errors` standard errors from zero.

    To be scored on rows too, return each subspace as {"variables": [...], "rows": [...]}.
    """
    strength = data.rank().corr().abs()
    count, group = connected_components(strength > errors / np.sqrt(len(data)))
    groups = [list(data.columns[group == g]) for g in range(count)]
    return {"subspaces": [names for names in groups if len(names) > 1], "matrix": strength}
