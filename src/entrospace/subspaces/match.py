"""Agreement between two sets of subspace clusters."""

from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from entrospace.arrays import Ints

_CellSets = list[tuple[set[Hashable], Ints]]


class Cells(Protocol):
    """A subspace cluster: any object with `variables` and `rows`."""

    @property
    def variables(self) -> Sequence[Hashable]: ...

    @property
    def rows(self) -> ArrayLike: ...


def cell_match(found: Sequence[Cells], truth: Sequence[Cells]) -> float:
    """Compute one minus the clustering error of Patrikainen and Meilă, from 0 to 1.

    A cluster is its set of (row, variable) cells. Clusters are matched one to one so that they
    share the most cells. The shared cells are divided by the union, in which a cell counts as
    often as on the side that covers it more. Two empty sets match fully.

    Parameters
    ----------
    found, truth : sequence
        Clusters, each with `variables` and with `rows` as positions, such as those of
        `find_clusters` and the `truth` of `subspace_clusters`. Their order does not matter.

    Returns
    -------
    float
        1 if the clusters are the same, and 0 if they share no cell.

    Examples
    --------
    >>> from types import SimpleNamespace as Cluster
    >>> cell_match([Cluster(variables="ab", rows=[0, 1])], [Cluster(variables="abc", rows=[0, 1])])
    0.6666666666666666
    """
    first, second = _to_sets(found), _to_sets(truth)
    shared = np.zeros((len(first), len(second)))
    for i, j in np.ndindex(shared.shape):
        if variables := first[i][0] & second[j][0]:
            rows = np.intersect1d(first[i][1], second[j][1], assume_unique=True)
            shared[i, j] = len(variables) * len(rows)
    matched = shared[linear_sum_assignment(shared, maximize=True)].sum()
    union = _count_overlap(first, second)[1]
    return float(matched / union) if union else 1.0


def compute_cell_overlap(predicted: Sequence[Cells], truth: Sequence[Cells]) -> float:
    """Compute one minus the relative non-intersecting area (RNIA) of Patrikainen and Meilă.

    It is `cell_match` without the matching, so a cluster that is split or merged costs nothing.
    """
    intersection, union = _count_overlap(_to_sets(predicted), _to_sets(truth))
    return intersection / union if union else 1.0


def _to_sets(clusters: Sequence[Cells]) -> _CellSets:
    return [
        (set(cluster.variables), _sort_unique(np.asarray(cluster.rows, np.intp)))
        for cluster in clusters
    ]


def _sort_unique(rows: Ints) -> Ints:
    return rows if rows.ndim == 1 and (rows[1:] > rows[:-1]).all() else np.unique(rows)


def _count_overlap(first: _CellSets, second: _CellSets) -> tuple[int, int]:
    """Count the cells in the multiset intersection and union of two clusterings."""
    length = 1 + max((rows.max(initial=0) for _, rows in first + second), default=0)
    intersection = union = 0
    for variable in set().union(*(variables for variables, _ in first + second)):
        covers = np.zeros((2, length), dtype=np.int32)
        for cover, side in zip(covers, (first, second), strict=True):
            for variables, rows in side:
                if variable in variables:
                    cover[rows] += 1
        intersection += int(np.minimum(*covers).sum())
        union += int(np.maximum(*covers).sum())
    return intersection, union
