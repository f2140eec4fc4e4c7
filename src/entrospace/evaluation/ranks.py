"""Tests for comparing several methods on the same problems (Demsar 2006)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr
from scipy.stats import chisquare, friedmanchisquare, rankdata, studentized_range

from entrospace.arrays import Floats

LEVEL = 0.05
# Scores that agree to this many decimals differ only by rounding, and tie.
DECIMALS = 10
_MIN_CONSTANT_DIFFERENCES = 5


def compute_ranks(scores: ArrayLike) -> Floats:
    """Rank each row from 1 for the highest score, with average ranks for ties.

    >>> compute_ranks([[0.2, 0.9, 0.9]]).tolist()
    [[3.0, 1.5, 1.5]]
    """
    return np.asarray(rankdata(-np.asarray(scores).round(DECIMALS), axis=1), dtype=float)


def compute_friedman_p_value(ranks: Floats) -> float:
    """Test for equal mean ranks of the columns (Friedman 1937), with the correction for ties."""
    if len(ranks) < 2 or not np.ptp(ranks):
        return 1.0
    if ranks.shape[1] == 2:
        # SciPy requires three columns. For two, the statistic is Pearson's on the win counts.
        return float(chisquare((ranks == 1).sum(axis=0)).pvalue)
    return float(friedmanchisquare(*ranks.T).pvalue)


def compute_critical_difference(method_count: int, problem_count: int) -> float:
    """Compute the smallest significant difference of mean ranks in Nemenyi's all-pairs test.

    >>> round(compute_critical_difference(4, 14), 2)
    1.25
    """
    quantile = studentized_range.ppf(1 - LEVEL, method_count, np.inf)
    return float(quantile * np.sqrt(method_count * (method_count + 1) / (12 * problem_count)))


def compute_paired_p_value(differences: ArrayLike, *, yes_or_no: bool = False) -> float:
    """Compute the two-sided p-value of the paired t test.

    Constant differences get p = 0, or the sign test if they are few or the score is binary.

    >>> [compute_paired_p_value(values) for values in ([1] * 3, [1] * 5, [0] * 5)]
    [0.25, 0.0, 1.0]
    """
    differences = np.asarray(differences, dtype=float).round(DECIMALS)
    if not differences.any():
        return 1.0
    if not np.ptp(differences):
        use_sign_test = yes_or_no or len(differences) < _MIN_CONSTANT_DIFFERENCES
        return 0.5 ** (len(differences) - 1) if use_sign_test else 0.0
    statistic = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(statistic)))
