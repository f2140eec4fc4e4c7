"""Seriation: orders of the variables that bring the blocks of a matrix to its diagonal."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

from entrospace.arrays import Floats, Ints, Mask
from entrospace.errors import InputError
from entrospace.runtime.threads import split_into_chunks
from entrospace.tables.frames import convert_to_pandas, make_positional_names

Matrix = Floats
Order = Ints | list[int]

# The optimal leaf order takes cubic time, and so does a full singular value decomposition.
MAX_EXACT_VARIABLES = 500


def order_variables(matrix: Any, *, method: str = "leaf") -> list[Hashable]:
    """Order the variables of an MCE matrix so that its blocks lie on the diagonal.

    Parameters
    ----------
    matrix : DataFrame or square array
        As from `mce_matrix`. A pair that is NaN counts as unrelated.
    method : {"leaf", "svd", "mst"}, default "leaf"
        "leaf" takes the leaves of the average-linkage tree, in optimal leaf order.
        "svd" sorts by magnitude in the first singular vector, as in Carr's notes. "mst" goes
        breadth first through the minimum spanning tree, from the most related variable.

    Returns
    -------
    list
        The names of the variables. Those whose pairs are all NaN come last.

    Examples
    --------
    >>> order_variables([[0, 0.9, 0.2], [0.9, 0, 0.8], [0.2, 0.8, 0]], method="svd")
    ['V3', 'V1', 'V2']
    """
    if method not in _METHODS:
        raise InputError(f"method: expected 'leaf', 'svd' or 'mst', got {method!r}")
    matrix = to_labelled_matrix(matrix)
    names = matrix.columns.tolist()
    return [names[j] for j in order_positions(matrix.to_numpy(dtype=float), method)]


def order_positions(values: Matrix, method: str) -> list[int]:
    """Order the variables of an array as `order_variables` does, and return their indices."""
    # The matrix is symmetric, so transposing it makes its rows contiguous at no cost.
    values = values.T if values.flags.f_contiguous else values
    missing_counts = np.zeros(len(values), int)
    for rows in split_into_chunks(values.shape):
        missing_counts[rows] = (~np.isfinite(values[rows])).sum(axis=1)
    empty = missing_counts - ~np.isfinite(values.diagonal()) == len(values) - 1
    kept = np.flatnonzero(~empty)
    if missing_counts.any():
        values = values[np.ix_(kept, kept)]
        for i, row in enumerate(values):
            row[~np.isfinite(row)], row[i] = 1, 0
    order = kept[_METHODS[method](values)] if len(kept) > 2 else kept
    return [*order.tolist(), *np.flatnonzero(empty).tolist()]


def predict_leaf_contiguity(values: Matrix, blocks: list[Mask], counted: Mask) -> bool | None:
    """Decide from the dendrogram alone whether the leaf order keeps all `blocks` contiguous.

    Only the `counted` variables can interrupt a block. Return None if the answer depends on the
    optimal order, which takes ten times as long, or if a value is NaN.
    """
    if not np.isfinite(values).all():
        return None
    tree = (
        hierarchy.linkage(squareform(values, checks=False), "average")[:, :2].astype(int).tolist()
    )
    is_certain = True
    for block in blocks:
        has_member, has_other = block.tolist(), (counted & ~block).tolist()
        reaches_end = [True] * len(values)  # whether a branch's members can lie at one of its ends
        for a, b in tree:
            is_joined, both_reach = (
                has_member[a] and has_member[b],
                reaches_end[a] and reaches_end[b],
            )
            if is_joined and not both_reach:
                return False
            reaches_end.append(both_reach and not (is_joined and has_other[a] and has_other[b]))
            has_member.append(has_member[a] or has_member[b])
            has_other.append(has_other[a] or has_other[b])
            is_certain &= not (is_joined and has_other[-1])
    return True if is_certain else None


def to_labelled_matrix(matrix: Any) -> pd.DataFrame:
    """Convert a square array or frame to a labelled one, with rows in the order of columns."""
    if len(shape := np.shape(matrix)) != 2 or shape[0] != shape[1]:
        raise InputError(f"matrix: expected a square matrix, as from mce_matrix, got shape {shape}")
    if not isinstance(matrix, pd.DataFrame) and hasattr(matrix, "to_pandas"):
        frame: pd.DataFrame = convert_to_pandas(matrix)  # Polars and Arrow have no row index
        return frame.set_axis(frame.columns)
    if not isinstance(matrix, pd.DataFrame):
        names = list(make_positional_names(shape[0]))
        return pd.DataFrame(np.asarray(matrix, dtype=float), names, names, copy=False)
    if not matrix.index.equals(matrix.columns) and set(matrix.index) == set(matrix.columns):
        return matrix.reindex(matrix.columns)
    return matrix


def _order_by_leaves(values: Matrix) -> Order:
    exact = len(values) <= MAX_EXACT_VARIABLES
    tree = hierarchy.linkage(squareform(values, checks=False), "average", optimal_ordering=exact)
    # Concatenate branches at their closest ends, unless the leaf order is already optimal.
    directions = (1,) if exact else (1, -1)
    branches = {j: np.array([j]) for j in range(len(values))}
    for node, (a, b) in enumerate(tree[:, :2].astype(int).tolist(), start=len(values)):
        left, right = branches.pop(a), branches.pop(b)
        ends = [(left[::i], right[::j]) for i in directions for j in directions]
        branches[node] = np.concatenate(min(ends, key=lambda pair: values[pair[0][-1], pair[1][0]]))
    return branches[2 * len(values) - 2]


def _order_by_svd(values: Matrix) -> Order:
    if len(values) <= MAX_EXACT_VARIABLES:
        vectors = np.linalg.svd(values)[0]
    else:
        start = np.linspace(1, 2, len(values))
        vectors = eigsh(values, k=1, v0=start)[1] if values.any() else start[:, None]
    magnitudes: Matrix = np.abs(vectors[:, 0]).round(14)
    return magnitudes.argsort(kind="stable")


def _order_by_mst(values: Matrix) -> Order:
    """Traverse the tree of Prim's algorithm, which unlike SciPy's sorts no list of all pairs."""
    newest = root = int(values.sum(axis=1).argmin())
    outside = np.ones(len(values), dtype=bool)
    distance, parent = np.full(len(values), np.inf), np.zeros(len(values), dtype=int)
    children: list[list[int]] = [[] for _ in values]
    for _ in range(len(values) - 1):
        outside[newest], distance[newest] = False, np.inf
        closer = outside & (values[newest] < distance)
        distance[closer], parent[closer] = values[newest, closer], newest
        newest = int(distance.argmin())
        children[parent[newest]].append(newest)
    order = [root]
    for variable in order:
        order += children[variable]
    return order


_METHODS: dict[str, Callable[[Matrix], Order]] = {
    "leaf": _order_by_leaves,
    "svd": _order_by_svd,
    "mst": _order_by_mst,
}
