"""The counting kernel: the contingency table of every pair of variables, a few at a time.

| Module | Does |
|---|---|
| `codes` | encodes bins as unsigned integers |
| `cells` | increments one cell per row |
| `bits` | counts dozens of tables at once as bitsets, for few bins, with `intrinsics` |
| `groups` | counts one row of a table at a time, for variables of very many bins |
| `resolutions` | merges adjacent bins of a counted table, for the G test at coarser resolutions |
| `statistics` | reduces each table to MCE, mutual information and G |
"""

import operator
from functools import partial

import numpy as np

from entrospace.arrays import Floats
from entrospace.information.kernel.bits import MAX_BITSET_BINS, count_tile, iter_tile_ranges
from entrospace.information.kernel.cells import count_by_cells
from entrospace.information.kernel.codes import Array, encode_bins
from entrospace.information.kernel.groups import sort_rows
from entrospace.information.kernel.statistics import PairCounts, allocate_counts
from entrospace.runtime.threads import map_in_threads

MIN_BITSET_SAVING = 1300  # total bins below MAX_BITSET_BINS that amortize sorting the rows
MIN_BITSET_WORK = 40_000_000  # rows times variables squared that amortize compilation
MIN_THREADED_WORK = 40_000_000  # in the same unit; about 5 ms of counting
_EMPTY = np.empty(0)


def compute_mutual_information_matrix(bins: Array) -> Floats:
    """Compute the mutual information in nats of all pairs, with entropies on the diagonal.

    `bins` is labellings by objects, with integers from 0 and -1 for missing.

    >>> bins = np.array([[0, 0, 1, 1], [0, 1, 2, 3]])
    >>> (compute_mutual_information_matrix(bins) / np.log(2)).round(9).tolist()
    [[1.0, 1.0], [1.0, 2.0]]
    """
    return count_pairs(bins, information=True).matrix


def count_pairs(bins: Array, *, information: bool = False, tests: bool = False) -> PairCounts:
    """Compute the matrix of MCE or mutual `information`, and with `tests` the G statistics.

    `bins` is variables by rows, with integers from 0 and -1 for missing. The G statistics are in
    the order of SciPy's `squareform`.
    """
    variables, rows = bins.shape
    x = np.arange(variables)
    starts = x * (2 * variables - x - 3) // 2 - 1
    pairs = variables * (variables - 1) // 2 if tests else 0
    out = allocate_counts(rows, starts, side=variables, pairs=pairs, information=information)
    return PairCounter(bins, out).count(0, variables, out)


class PairCounter:
    """Bins encoded for counting the pairs x < y with y >= `first`, into results like `out`."""

    def __init__(self, bins: Array, out: PairCounts, first: int = 0) -> None:
        variables, self.rows = bins.shape
        work = variables * (variables - first) * (self.rows + 300)  # a pair's results cost 300 rows
        self.threaded = work > MIN_THREADED_WORK
        self.codes, self.sizes = encode_bins(bins, self.threaded)
        self.by_bits = self.sizes <= MAX_BITSET_BINS
        saving = (MAX_BITSET_BINS - self.sizes[first:][self.by_bits[first:]]).sum()
        if saving < MIN_BITSET_SAVING or work < MIN_BITSET_WORK:
            self.by_bits[:] = False
        self.members = self.by_bits.nonzero()[0]
        if len(self.members):
            self.by_bin = sort_rows(self.codes, self.sizes, self.members, out, self.threaded)

    def count(self, first: int, last: int, out: PairCounts, products: Array = _EMPTY) -> PairCounts:
        """Count the pairs x < y with `first` <= y < `last` into `out`.

        Pairs counted as bitsets also store the sum of their bin indices' products in `products`.
        """
        codes, sizes, members = self.codes, self.sizes, self.members
        tasks = []
        if len(members):
            arguments = codes, sizes, members, self.by_bin, self.rows
            count = partial(count_tile, *arguments, out, products)
            tiles = iter_tile_ranges(sizes[members], *members.searchsorted([first, last]).tolist())
            tasks += [partial(count, *tile) for tile in tiles]
        if len(members) < len(sizes):
            count = partial(count_by_cells, codes, sizes[:last], self.by_bits, first, out)
            step = 1 + last // 256 if self.threaded else last  # small tasks balance the load
            tasks += [partial(count, x, min(x + step, last)) for x in range(0, last, step)]
        map_in_threads(operator.call, tasks, worthwhile=self.threaded)
        return out
