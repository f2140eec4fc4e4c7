"""The statistics of every pair of variables, from one pass of the counting kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrospace.arrays import Floats, Singles
from entrospace.information.discretization import Bins
from entrospace.information.kernel import count_pairs


@dataclass(frozen=True, eq=False)
class PairStatistics:
    """`mce` is square. The other fields list the pairs in the order of SciPy's `squareform`.

    `g` is the G statistic of independence, `null_mean` its expectation given the pair's margins,
    `degrees` its degrees of freedom, and `rows` the number of complete rows. A pair with a constant
    variable has no degrees of freedom, and its MCE is NaN.
    """

    mce: Floats
    g: Singles
    null_mean: Singles
    degrees: NDArray[np.uint32]
    rows: NDArray[np.uint32]

    def get_index(self, x: Any, y: Any) -> Any:
        """Return the condensed index of the pairs of variables `x` < `y`."""
        return x * (2 * len(self.mce) - x - 3) // 2 + y - 1


def pair_statistics(classes: Bins) -> PairStatistics:
    """Count every pair of variables once. `classes` is variables by rows, -1 for missing."""
    counts = count_pairs(classes, tests=True)
    return PairStatistics(counts.matrix, counts.g, counts.null_mean, counts.degrees, counts.rows)
