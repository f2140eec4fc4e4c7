"""Adjusted Rand index and adjusted mutual information, from one contingency table."""

import numpy as np
from scipy.special import entr

from entrospace.arrays import Floats
from entrospace.information.expected_information import compute_expected_information
from entrospace.information.labels import Codes, build_contingency_table

type Counts = Codes | Floats


def compute_adjusted_indices(x: Codes, y: Codes) -> tuple[float, float]:
    """Compute the adjusted Rand index and adjusted mutual information of two integer arrays.

    They equal scikit-learn's, which take ten times as long to check and sort the labels.
    """
    if not len(x):
        return 1.0, 1.0
    _, _, counts, *margins = build_contingency_table(x - x.min(), y - y.min())
    if all(np.count_nonzero(sizes) == len(counts) for sizes in margins):
        return 1.0, 1.0
    rand = float(compute_adjusted_rand(counts, *margins))
    if min(map(np.count_nonzero, margins)) == 1:
        return rand, 0.0
    joint, h_x, h_y = (float(entr(sizes / len(x)).sum()) for sizes in (counts, *margins))
    expected = compute_expected_information(*margins)
    return rand, (h_x + h_y - joint - expected) / ((h_x + h_y) / 2 - expected)


def compute_adjusted_rand(counts: Counts, x_sizes: Counts, y_sizes: Counts) -> Floats:
    """Compute the adjusted Rand index (Hubert and Arabie, 1985) from cell counts and margins.

    Each lies along the last axis, so that many tables can be scored at once.
    """
    both, in_x, in_y, total = (
        np.vecdot(sizes, sizes - 1.0)
        for sizes in (counts, x_sizes, y_sizes, counts.sum(axis=-1, keepdims=True))
    )
    expected = in_x * in_y / np.maximum(total, 1)
    scale = (in_x + in_y) / 2 - expected
    return np.asarray(np.divide(both - expected, scale, out=np.ones_like(scale), where=scale > 0))
