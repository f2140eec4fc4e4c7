"""The linear-by-linear association (trend) test: the correlation of two variables' bin indices.

With fine equal-count bins this is Spearman's test. It has one degree of freedom where the G test
has one per cell, so it is more powerful against monotone dependence.
"""

from typing import Any, Self

import numpy as np

from entrospace.arrays import Floats, Ints, Mask, Singles
from entrospace.information.discretization import Bins
from entrospace.runtime.jit import jit

CHUNK_CELLS = 2**19  # cells that are converted to floats at a time


class TrendScores:
    """The bin indices of the `ordered` variables, variables by rows. The others score 0."""

    def __init__(self, classes: Bins, ordered: Mask) -> None:
        self.classes, self.ordered = classes, ordered
        self.has_missing = bool(classes.min(initial=0) < 0)
        self.fractions = fractions = compute_bin_fractions(classes, ordered)
        self.binary = np.count_nonzero(fractions, axis=1) <= 2
        indices = np.arange(fractions.shape[1])
        self.mean = (fractions @ indices).astype(np.float32)
        centred = indices - self.mean[:, None]
        variance, third, fourth = ((fractions * centred**power).sum(axis=1) for power in (2, 3, 4))
        variance[variance == 0] = np.inf
        self.scale = (variance**-0.5).astype(np.float32)
        self.skewness = (third / variance**1.5).astype(np.float32)
        self.kurtosis = (fourth / variance**2 - 3).astype(np.float32)

    def take(self, variables: Ints) -> Self:
        """Return the scores of `variables`."""
        return type(self)(self.classes[variables], self.ordered[variables])

    def compute_correlations(self, first: int, last: int, rows: Singles) -> Singles:
        """Correlate the variables before `last` with those from `first`, over complete `rows`."""
        step = 1 + CHUNK_CELLS // last
        sums = np.zeros((5 if self.has_missing else 1, last, last - first), np.float32)
        for start in range(0, self.classes.shape[1], step):
            classes = self.classes[:last, start : start + step]
            x = classes.astype(np.float32)
            x -= self.mean[:last, None]
            if self.has_missing:
                present = (classes >= 0).astype(np.float32)
                x *= present
                for i, power in (1, x), (3, x * x):
                    sums[i] += power @ present[first:].T
                    sums[i + 1] += present @ power[first:].T
            sums[0] += x @ x[first:].T
        sums /= np.maximum(rows, 1)
        r: Singles = sums[0]
        if self.has_missing:
            xy, x, y, xx, yy = sums
            sds = np.sqrt(np.maximum(xx - x * x, 1e-4 * xx) * np.maximum(yy - y * y, 1e-4 * yy))
            ordered = self.ordered[:last, None] & self.ordered[first:last]
            r = (xy - x * y) / (sds + 1e-20) * ordered
        else:
            r *= self.scale[:last, None] * self.scale[first:last]
        return r.clip(-1, 1, out=r)

    def from_products(self, first: int, products: Floats) -> Singles:
        """Compute the same without missing values, from the sums of products of bin indices."""
        last = len(products)
        products /= self.classes.shape[1]
        r: Singles = products.astype(np.float32)
        r -= self.mean[:last, None] * self.mean[first:last]
        r *= self.scale[:last, None] * self.scale[first:last]
        return r.clip(-1, 1, out=r)

    def compute_z_scores(self, r: Any, rows: Any, x: Any, y: Any) -> Any:
        """Compute conservative z-scores of the correlations `r` of the variables `x` and `y`.

        Half a step corrects for continuity. Skewed or tied bins give a correlation heavier tails
        than Student's t, so the first Cornish-Fisher terms widen its standard error.
        """
        rows = np.maximum(rows, 3)
        size = np.maximum(np.abs(r) - self.scale[x] * self.scale[y] / (2 * rows), 0)
        square = (2.5 - rows) * np.log(1 - size * size + 1e-7)
        square = np.maximum(square, 0)
        skew = np.maximum(self.skewness[x] * self.skewness[y] * np.sign(r), 0)
        tails = np.maximum(self.kurtosis[x] * self.kurtosis[y], 0)
        squared_r = square / rows
        return np.sqrt(square / (1 + skew * np.sqrt(squared_r) / 3 + tails * squared_r / 12))


def compute_bin_fractions(classes: Bins, selected: Mask) -> Floats:
    """Compute the fraction of rows in each bin (variables by bins) of the `selected` variables."""
    variables = np.flatnonzero(selected)
    size = int(classes.max(axis=1, initial=0)[variables].max(initial=0)) + 2
    counts = np.zeros((len(classes), size), np.intp)
    _count_bins(classes, variables, counts)
    fractions: Floats = counts[:, 1:] / np.maximum(counts[:, 1:].sum(axis=1, keepdims=True), 1)
    return fractions


@jit(_nrt=False)
def _count_bins(classes: Bins, variables: Ints, counts: Ints) -> None:
    """Count the rows in each bin of `variables`. Column 0 of `counts` is for missing values."""
    for j in variables:
        for i in range(classes.shape[1]):
            counts[j, np.uint64(classes[j, i] + 1)] += 1
