"""Expected mutual information of two labellings under the permutation model."""

import math

import numpy as np

from entrospace.information.labels import Codes
from entrospace.runtime.jit import jit


def compute_expected_information(x_sizes: Codes, y_sizes: Codes) -> float:
    """Compute E[I(X;Y)] over all permutations, given the cluster sizes (Vinh and others, 2010).

    Equal sizes are evaluated once, so n rows cost at most 2n pairs of sizes. scikit-learn visits
    every pair of clusters.
    """
    a, a_repeats = np.unique(x_sizes[x_sizes > 0], return_counts=True)
    b, b_repeats = np.unique(y_sizes[y_sizes > 0], return_counts=True)
    return float(_sum_over_cells(a, a_repeats, b, b_repeats, int(x_sizes.sum())))


@jit()
def _sum_over_cells(
    x_sizes: Codes, x_repeats: Codes, y_sizes: Codes, y_repeats: Codes, n: int
) -> float:
    total = 0.0
    for i, a in enumerate(x_sizes):
        for j, b in enumerate(y_sizes):
            # A cell count is hypergeometric, with probability below 1e-15 outside this radius.
            mean = a * (b / n)
            radius = 9 * math.sqrt(mean) + 20
            low, high = max(0, a + b - n, int(mean - radius)), min(a, b, int(mean + radius))
            weight, mass, information = 1.0, 0.0, 0.0
            for count in range(low, high + 1):
                mass += weight
                if count:
                    information += weight * count * math.log(count / mean)
                weight *= (a - count) / (count + 1) * (b - count) / (n - a - b + count + 1)
                if weight > 1e100:
                    weight, mass, information = 1.0, mass / weight, information / weight
            total += x_repeats[i] * y_repeats[j] * information / mass
    return total / n
