"""Z-scores of the columns of an array."""

import numpy as np

from entrospace.arrays import Floats


def standardize_columns(values: Floats, min_scale: float = 1e-100) -> Floats:
    """Scale each column to mean 0 and variance 1. A missing value or a constant becomes 0.

    >>> standardize_columns(np.array([[1.0, 7], [3, 7]])).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """
    centred: Floats = values - np.einsum("i...->...", values) / len(values)
    if np.isnan(centred[:1]).any():
        centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    scale = np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(values))
    centred /= np.maximum(scale, min_scale)
    return centred
