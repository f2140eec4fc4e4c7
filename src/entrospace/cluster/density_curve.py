"""The density curve of one column, and clusters cut at its dips."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from entrospace.cluster import constants
from entrospace.cluster.dip import compute_dip_p_value, compute_dip_z_score, penalize_z_score
from entrospace.cluster.points import Points
from entrospace.errors import InputError
from entrospace.information.labels import Codes

BINS = 1024


def estimate_density_curve(values: Points) -> tuple[Points, Points]:
    """Compute a Gaussian kernel density estimate on an evenly spaced grid.

    The bandwidth is half of Silverman's, which is made for one mode and blurs several.
    """
    if not len(values):
        raise InputError("a density curve needs at least one finite value")
    size = np.abs(values).max() or 1.0
    # In units of the largest value no square overflows, and no bin is narrower than rounding.
    bandwidth = 0.45 * size * max((values / size).std() or 1.0, 1e-11) * len(values) ** -0.2
    reach = (values.min() - 3 * bandwidth, values.max() + 3 * bandwidth)
    counts, edges = np.histogram(values, BINS, reach)
    grid_points, width = (edges[1:] + edges[:-1]) / 2, bandwidth / (edges[1] - edges[0])
    smooth = gaussian_filter1d(counts.astype(float), width, mode="constant")
    return grid_points, smooth / (len(values) * (grid_points[1] - grid_points[0]))


def split_at_dips(values: Points) -> Codes:
    """Labels from left to right, cut at the dips of the density curve that pass the valley test."""
    grid_points, density = estimate_density_curve(values)
    ordered = np.sort(values)
    cuts = list(grid_points[find_peaks(-density, prominence=density.max() / 100)[0]])
    while cuts:
        parts = np.split(ordered, np.searchsorted(ordered, cuts))
        p_values = [_compute_p_value(left, right, len(values)) for left, right in pairwise(parts)]
        if max(p_values) <= 0.05:
            break
        del cuts[np.argmax(p_values)]
    return np.searchsorted(cuts, values)


def _compute_p_value(left: Points, right: Points, rows: int) -> float:
    if min(len(left), len(right)) < constants.MIN_GROUP_SIZE:
        return 1.0
    both = np.concatenate([left, right])
    depth = compute_dip_z_score(both, left[len(left) // 2], right[len(right) // 2])
    return compute_dip_p_value(penalize_z_score(depth, len(both) / rows))
