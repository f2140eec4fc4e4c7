"""The G test of independence (Wilks, 1935), corrected for sparse tables and extreme tails.

G is shifted from its exact null mean to that of its chi-square limit, extending Williams (1976). In
a small table G is discrete, so the p-value also includes the observed table's probability.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import chdtrc, gammaln, ndtri

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError
from entrospace.information.discretization import Bins

MAX_DISCRETE_DF = 8  # degrees of freedom; beyond them, one table's probability is negligible
CHUNK_CELLS = 2**16  # cells that are counted at a time
DENSE_TOLERANCE = 0.002  # E[G] this close to its limit implies hundreds of rows per cell
MAX_MASS_RATIO = 1000  # bounds a table's probability over the chi-square tail


def check_alpha(alpha: float) -> None:
    """Raise an InputError unless 0 < `alpha` < 1."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, got {alpha!r}")


def compute_g_p_values(
    statistic: Any, null_mean: Any, degrees: Any, bins: Bins, shifts: Any, x: Ints, y: Ints
) -> Floats:
    """Compute the p-values of the pairs `x`, `y` from their `correct_g_statistic` statistics.

    The tables are those of `bins`, shifted right by each variable's entry in `shifts`.
    """
    p: Floats = chdtrc(np.maximum(degrees, 1), statistic.astype(float))
    discrete = (degrees > 0) & (degrees <= MAX_DISCRETE_DF) & (p > 0)
    discrete &= np.abs(null_mean - degrees) > DENSE_TOLERANCE
    if discrete.any():
        p[discrete] += _compute_table_probabilities(bins, shifts, x[discrete], y[discrete])
    return np.minimum(p, 1)


def compute_g_critical_values(degrees: Any, lenient: float, strict: float) -> tuple[Any, Any]:
    """Return bounds below which p > `lenient`, and above which p < `strict`.

    The first is the normal approximation, and the second the bound of Laurent and Massart (2000).
    """
    root, z = np.sqrt(degrees), float(-ndtri(lenient))
    tail = np.float32(math.log(MAX_MASS_RATIO)) * (degrees <= MAX_DISCRETE_DF) - math.log(strict)
    low = degrees + root * (math.sqrt(2) * z) if z > 1.5 else 0 * root
    return low, degrees + 2 * (root * np.sqrt(tail) + tail)


def correct_g_statistic(g: Any, null_mean: Any, degrees: Any) -> Any:
    """Shift G from its `null_mean` to the mean of a chi-square with `degrees`.

    Small expected counts inflate the mean of G and its standard deviation, which is rescaled.
    Empty cells deflate both; G is then not rescaled, which is conservative.
    """
    inflation = np.maximum(null_mean / np.maximum(degrees, 1), 1)
    return np.maximum(degrees + (g - null_mean) / (inflation * np.sqrt(inflation)), 0)


def _compute_table_probabilities(bins: Bins, shifts: Any, x: Ints, y: Ints) -> Floats:
    """Compute the hypergeometric probability of each pair's table, given its margins."""
    probabilities = np.empty(len(x))
    step = 1 + CHUNK_CELLS // bins.shape[1]
    for start in range(0, len(x), step):
        chunks = x[start : start + step], y[start : start + step]
        a, b = ((bins[lines] >> shifts[lines, None]).astype(np.intp) + 1 for lines in chunks)
        missing = (a == 0) | (b == 0)
        a[missing] = b[missing] = 0
        cells = a * (b.max() + 1) + b
        rows = gammaln(np.count_nonzero(a, axis=1) + 1)
        log = _sum_log_factorials(a) + _sum_log_factorials(b) - _sum_log_factorials(cells) - rows
        probabilities[start : start + step] = np.exp(log)
    return probabilities


def _sum_log_factorials(codes: Ints) -> Floats:
    """Sum log(count!) over the positive codes of each line."""
    if codes.max() > codes.shape[1]:
        codes = np.where(codes, np.unique_inverse(codes).inverse_indices + 1, 0)
    size = int(codes.max()) + 1
    cells = codes + size * np.arange(len(codes))[:, None]
    counts = np.bincount(cells.ravel(), minlength=size * len(codes)).reshape(-1, size)
    return gammaln(counts[:, 1:] + 1).sum(axis=1)  # type: ignore[no-any-return]
