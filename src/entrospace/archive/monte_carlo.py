"""Tests of whether a score's mean differs between two runs beyond Monte Carlo error."""

import math

import numpy as np
from scipy import special, stats

from entrospace.arrays import Floats
from entrospace.evaluation.ranks import compute_paired_p_value

# Tables hold ten significant digits, and processors round differently.
RELATIVE_TOLERANCE = 1e-7


def is_close(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and np.allclose(a, b, RELATIVE_TOLERANCE, 1e-12, equal_nan=True)


def compute_change_p_value(differences: Floats) -> float:
    """Test paired replicates: McNemar's exact test for steps of one size, else Student's t.

    A constant difference has no Monte Carlo error, so its p-value is 0.
    """
    if (count := len(differences)) < 2:
        return math.nan
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return 1.0
    if is_close(differences, np.full(count, nonzero[0])):
        return 0.0
    if is_close(np.abs(nonzero), np.full(len(nonzero), abs(nonzero[0]))):
        return float(stats.binomtest(int((nonzero > 0).sum()), len(nonzero)).pvalue)
    return compute_paired_p_value(differences / np.abs(nonzero).max())


def compute_unpaired_p_value(a: Floats, b: Floats) -> float:
    """Test independent replicates: Fisher's exact test for two values, else Welch's t.

    The t test has min(n) - 1 degrees of freedom (Hsu's conservative bound), since Satterthwaite's
    estimate is liberal in the far tail that a correction over many cells reads.
    """
    if min(len(a), len(b)) < 2:
        return math.nan
    if len(values := np.union1d(a, b)) <= 2:
        counts = [[(x == values[0]).sum(), (x != values[0]).sum()] for x in (a, b)]
        return float(stats.fisher_exact(counts).pvalue)
    error = math.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    return float(2 * special.stdtr(min(len(a), len(b)) - 1, -abs(a.mean() - b.mean()) / error))
