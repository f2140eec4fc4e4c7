"""Partition a graph of dependent variables into communities, by modularity."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrospace.arrays import Floats, Ints, Mask
from entrospace.information.association import FULL
from entrospace.information.discretization import Bins
from entrospace.subspaces.graph import (
    PairGraph,
    decode_significance,
    decode_strengths,
    decode_weights,
)

# Two parts stay separate if their mean weight between is below this fraction of that within,
MAX_BETWEEN_RATIO = 2 / 3
# and lower by this many standard errors,
MIN_Z_SCORE = 2.0
# unless one cluster causes both: under this fraction of either lies outside the other's rows.
MAX_RESIDUAL_FRACTION = 0.45  # rotated clusters leave up to 0.3, and correlated factors from 0.7
# That fraction is estimated from this many pairs of each part, and at most this many rows.
SCORED_PAIRS, SCORED_ROWS = 4, 2**14
REFINEMENT_PASSES = 3  # of local moving, which moves single variables between parts


def find_connected_components(size: int, linked: Callable[[int], Mask]) -> list[Ints]:
    """Find components by breadth-first search. The graph may be too dense for SciPy's."""
    unvisited, groups, remaining = np.ones(size, dtype=bool), [], size
    for start in range(size):
        if unvisited[start]:
            unvisited[start], group = False, [start]
            for member in group:
                if len(group) == remaining:
                    break
                reached = (linked(member) & unvisited).nonzero()[0]
                unvisited[reached] = False
                group += reached.tolist()
            groups.append(np.sort(group))
            remaining -= len(group)
    return groups


def partition_graph(graph: PairGraph) -> list[Ints]:
    """Partition a graph recursively into connected parts of two or more variables."""
    parts = []
    groups = find_connected_components(len(graph), lambda i: decode_significance(graph.get_row(i)))
    for group in groups:
        connected = graph.select_members(group)
        cut = _split_by_modularity(connected) if len(group) > 3 else []
        inner = [i[part] for i in cut for part in partition_graph(connected.select_members(i))]
        if inner:
            parts += [group[part] for part in _assign_remaining_variables(inner, connected)]
        elif len(group) > 1:
            parts.append(group)
    return parts


def _split_by_modularity(graph: PairGraph) -> list[Ints]:
    """Cut at maximum modularity, and merge the parts that are not clearly separate.

    The result is empty if fewer than two parts remain.
    """
    degrees, min_weight, max_weight = np.empty(len(graph)), 1.0, 0.0
    for rows, chunk in graph.iter_chunks():
        degrees[rows] = (local := decode_weights(chunk)).sum(axis=1, dtype=float)
        max_weight = max(max_weight, float(local.max()))
        np.fill_diagonal(local[:, rows], 1)
        min_weight = min(min_weight, float(local.min()))
    if min_weight > MAX_BETWEEN_RATIO * max_weight:
        return []
    labels = _refine_labels(_cut_dendrogram(graph, degrees), graph, degrees)
    parts = [np.flatnonzero(labels == c) for c in np.flatnonzero(np.bincount(labels) > 1)]
    if len(parts) < 2:
        return []
    sizes = np.array([len(part) for part in parts])
    sums, linked = np.stack([_sum_edge_weights(graph, part, parts).sum(1) for part in parts], 1)
    means = sums / (np.outer(sizes, sizes) - np.diag(sizes))
    within = means.diagonal()
    # A squared correlation w has a variance near 4 w / rows, and pairs that share a variable are
    # correlated, so a part of k variables counts as k / 2 estimates.
    rows = graph.variables.classes.shape[1]
    error = np.sqrt(4 * within / rows / (sizes / 2))
    threshold = np.minimum(MAX_BETWEEN_RATIO * within, within - MIN_Z_SCORE * error)
    merge = (means > np.minimum.outer(threshold, threshold)) & (linked > 0)
    if len(groups := find_connected_components(len(parts), merge.__getitem__)) > 1:
        merge |= (_compute_residual_dependence(graph, parts) < MAX_RESIDUAL_FRACTION) & (linked > 0)
        groups = find_connected_components(len(parts), merge.__getitem__)
    merged = [np.sort(np.concatenate([parts[i] for i in group])) for group in groups]
    return merged if len(merged) > 1 else []


def _cut_dendrogram(graph: PairGraph, degrees: Floats) -> Ints:
    """Cut the average-linkage dendrogram where modularity is highest."""
    merges, total = _compute_average_linkage(graph), degrees.sum()
    sizes, total_degrees, gains = [1] * len(graph), degrees.tolist(), []
    for weight, a, b in merges:
        gains.append(weight * sizes[a] * sizes[b] * total - total_degrees[a] * total_degrees[b])
        sizes[a], total_degrees[a] = sizes[a] + sizes[b], total_degrees[a] + total_degrees[b]
    labels = np.arange(len(graph))
    for _, a, b in reversed(merges[: np.cumsum(gains).argmax() + 1]):
        labels[b] = labels[a]
    return np.unique(labels, return_inverse=True)[1]


def _compute_average_linkage(graph: PairGraph) -> list[tuple[float, int, int]]:
    """List the merges, strongest first: mean weight, surviving group and absorbed group.

    This is the nearest-neighbour chain, on two bytes for each pair. SciPy's takes sixteen.
    """
    size, max_weight = len(graph), 2**16 - 2
    top = (
        max(
            float(decode_strengths(np.asarray((chunk & FULL).max())))
            for _, chunk in graph.iter_chunks()
        )
        ** 2
        or 1
    )
    active = np.arange(size)
    starts = active * (active + 1) // 2
    similarity = np.empty(size * (size + 1) // 2, np.uint16)  # the lower triangle, row after row
    for rows, chunk in graph.iter_chunks():
        lower = (decode_weights(chunk) * (max_weight / top) + 1.5)[active <= active[rows, None]]
        similarity[starts[rows.start] :][: len(lower)] = lower
    similarity[starts + active] = 0

    def get_pair_indices(i: int) -> Ints:
        at = active.searchsorted(i)
        return np.concatenate([starts[i] + active[:at], starts[active[at:]] + i])

    sizes, heights = [1] * size, [max_weight + 1] * size
    merges: list[tuple[float, int, int]] = []
    chain = [0]
    while len(active) > 1:
        row = similarity[pair_indices := get_pair_indices(chain[-1])]
        best = int(row.argmax())
        a, b = min(chain[-2:]), max(chain[-2:])
        if (height := int(similarity[starts[b] + a])) < row[best]:
            chain.append(int(active[best]))
            continue
        heights[a] = min(height, heights[a], heights[b])  # despite rounding
        merges.append(((heights[a] - 1) * top / max_weight, a, b))
        fraction, others = sizes[chain[-1]] / (sizes[a] + sizes[b]), get_pair_indices(chain[-2])
        merged = row * fraction + similarity[others] * (1 - fraction) + 0.5
        similarity[pair_indices if chain[-1] == a else others] = merged
        similarity[starts[a] + a], active = 0, active[active != b]
        sizes[a] += sizes[b]
        chain = chain[:-2] or [a]
    return sorted(merges, key=lambda merge: -merge[0])


def _refine_labels(labels: Ints, graph: PairGraph, degrees: Floats) -> Ints:
    """Move single variables to raise modularity, as a dendrogram cannot undo an early merge."""
    fractions = degrees / (degrees.sum() or 1)
    total_degrees = np.bincount(labels, fractions)
    for _ in range(REFINEMENT_PASSES if len(total_degrees) > 1 else 0):
        before = labels.copy()
        for j in degrees.argsort():
            total_degrees[labels[j]] -= fractions[j]
            affinity = np.bincount(labels, decode_weights(graph.get_row(j)), len(total_degrees))
            labels[j] = (affinity - degrees[j] * total_degrees).argmax()
            total_degrees[labels[j]] += fractions[j]
        if (labels == before).all():
            break
    return labels


def _compute_residual_dependence(graph: PairGraph, parts: list[Ints]) -> Floats:
    """Compute, for each two parts, the fraction of one's dependence in the other's low rows.

    A row's score in a part is the excess count of its cells in a few of the strongest pairs, whose
    mean is Pearson's mean square contingency. Low rows score below that mean. If one cluster
    causes both parts, they are the background, which has no dependence.
    """
    variables, excesses = graph.variables, []
    classes = variables.classes[:, :: 1 + variables.classes.shape[1] // SCORED_ROWS]
    for part in parts:
        indices = np.arange(0, len(part), -(-len(part) // SCORED_PAIRS))
        partners = graph.select_members(part).find_partners(indices)
        lines = np.sort(variables.starts[graph.members[part][[indices, partners]]], axis=0)
        pairs = sorted(set(zip(*lines.tolist(), strict=True)))
        excesses.append(sum(_compute_cell_excess(classes[x], classes[y]) for x, y in pairs))
    scores = np.array(excesses, np.float32)
    means = scores.mean(axis=1, keepdims=True)
    low = (scores < means).astype(np.float32)
    with np.errstate(all="ignore"):  # NaN where a part's rows do not differ, or show nothing
        remaining: Floats = scores @ low.T / low.sum(axis=1) / np.where(means > 0, means, np.nan)
    return (remaining + remaining.T) / 2


def _compute_cell_excess(x: Bins, y: Bins) -> Floats:
    """Compute each row's leave-one-out cell count over its null expectation, minus one."""
    height, width = int(x.max()) + 2, int(y.max()) + 2
    cells = np.multiply(x, width, dtype=np.intp)
    cells += y
    cells += width + 1  # missing values get row and column 0
    if height * width > len(cells):
        occupied, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    else:
        occupied = np.arange(len(counts := np.bincount(cells)))
    rows, columns = np.divmod(occupied, width)
    row_counts, column_counts = np.bincount(rows, counts), np.bincount(columns, counts)
    expected = np.maximum((row_counts[rows] - 1) * (column_counts[columns] - 1), 0) / (len(x) - 1)
    return np.asarray((counts - 1 - expected) / (expected + 1)).take(cells)


def _assign_remaining_variables(parts: list[Ints], graph: PairGraph) -> list[Ints]:
    """Assign each unassigned variable to the linked part with the highest mean weight."""
    while len(assigned := np.concatenate(parts)) < len(graph):
        remaining = np.setdiff1d(np.arange(len(graph)), assigned)
        sums, linked = _sum_edge_weights(graph, remaining, parts)
        closeness = np.where(linked > 0, sums / [len(part) for part in parts], -1)
        best = np.where(closeness.max(axis=1) < 0, -1, closeness.argmax(axis=1))
        parts = [np.union1d(part, remaining[best == i]) for i, part in enumerate(parts)]
    return parts


def _sum_edge_weights(graph: PairGraph, indices: Ints, parts: list[Ints]) -> NDArray[Any]:
    """Sum the weights, and the links, between each member at `indices` and each part."""
    order, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])
    sums = np.empty((2, len(indices), len(parts)), np.float32)
    for rows, chunk in graph.iter_chunks(indices):
        codes = chunk.take(order, axis=1)
        for i, values in enumerate((decode_weights(codes), decode_significance(codes))):
            sums[i, rows] = np.add.reduceat(values, starts, axis=1, dtype=np.float32)
    return sums
