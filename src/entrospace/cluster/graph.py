"""The shared-nearest-neighbour graph, and its communities as an initial fine partition."""

import math
from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Floats, Ints, Singles
from entrospace.cluster import constants
from entrospace.runtime.jit import jit
from entrospace.runtime.threads import map_chunks


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    """Weighted edges between distinct points, each once with its tail below its head.

    `nodes` is the node of each row, and `rows` one row of each node.
    """

    tails: Ints
    heads: Ints
    weights: Floats
    nodes: Ints
    rows: Ints

    @classmethod
    def build(cls, points: Floats) -> NeighbourGraph:
        """Link neighbours by the Jaccard index of their neighbourhoods (Jarvis, Patrick, 1973)."""
        norms = np.einsum("ij,ij->i", points, points)
        order = np.lexsort([np.abs(points[:, 0]), norms.round(9)])
        is_first = np.r_[True, (points[order[1:]] != points[order[:-1]]).any(axis=1)]
        nodes, rows = (is_first.cumsum() - 1)[order.argsort()], order[is_first]
        distinct, n = points[rows].astype(np.float32), len(rows)
        size = min(constants.NEIGHBOUR_COUNT, max(3, int(0.6 * math.sqrt(n))), n - 1) + 1
        half_norms = np.asarray((distinct**2).sum(axis=1) / 2, dtype=np.float32)
        nearest = np.empty((n, size), dtype=np.intp)

        def find_neighbours(part: slice) -> None:
            products, scratch = distinct[part] @ distinct.T, np.empty(size, np.float32)
            _select_nearest(products, half_norms, part.start, scratch, nearest[part])

        map_chunks(find_neighbours, (n, n // 2))
        tails, heads = np.repeat(np.arange(n), size), nearest.ravel()
        edges = np.sort((np.minimum(tails, heads) * n + np.maximum(tails, heads))[tails != heads])
        tails, heads = np.divmod(edges[np.diff(edges, prepend=-1) > 0], n)
        left, right = (nearest.T.astype(np.int32)[:, ends] for ends in (tails, heads))
        shared = sum((left == line).sum(axis=0, dtype=np.int8) for line in right)
        return cls(tails, heads, np.asarray(shared / (2 * size - shared)), nodes, rows)

    def sum_weights(self, labels: Ints) -> Floats:
        """Sum the weights of the edges between each two labels of the rows."""
        k, node_labels = labels.max() + 1, labels[self.rows]
        cells = node_labels[self.tails] * k + node_labels[self.heads]
        directed = np.bincount(cells, self.weights, k * k).reshape(k, k).astype(float)
        return np.asarray(directed + directed.T)

    def compute_agreement(self, labels: Ints) -> float:
        """Compute the fraction of a row's neighbours, duplicates first, that share its label."""
        node_labels, ends = labels[self.rows], np.r_[self.tails, self.heads]
        cut = self.weights * (node_labels[self.tails] != node_labels[self.heads])
        lost, total = (np.bincount(ends, np.r_[x, x], len(self.rows)) for x in (cut, self.weights))
        sizes = np.bincount(self.nodes)
        shares = sizes * np.maximum(1 - (sizes - 1) / constants.NEIGHBOUR_COUNT, 0)
        return float(1 - shares @ (lost / (total + 1e-12)) / len(labels))

    def find_communities(self) -> Ints:
        """Label the rows by greedy modularity: mutually best neighbours merge, in rounds."""
        labels, tails, heads, weights = self.nodes, self.tails, self.heads, self.weights
        ends = np.r_[tails, heads]
        volumes = np.bincount(ends, np.r_[weights, weights], len(self.rows)).astype(np.float64)
        total = volumes.sum()
        while len(tails):
            lift = weights * total / (volumes[tails] * volumes[heads])
            # A hash of the edge breaks ties.
            lift = lift.round(9) + 1e-10 * (tails * heads * 7919 + tails + heads) % 1e-9
            best = np.zeros(len(volumes))
            np.maximum.at(best, tails, lift)
            np.maximum.at(best, heads, lift)
            mutual = (lift == best[tails]) & (lift == best[heads]) & (lift > 1)
            if not mutual.any():
                break
            target = np.arange(len(volumes))
            target[heads[mutual]] = tails[mutual]
            target = (np.bincount(target) > 0).cumsum()[target] - 1
            labels, volumes = target[labels], np.bincount(target, volumes).astype(np.float64)
            tails, heads, k = target[tails], target[heads], len(volumes)
            outer, cells = tails != heads, np.minimum(tails, heads) * k + np.maximum(tails, heads)
            cells, inverse = np.unique_inverse(cells[outer])
            tails, heads = np.divmod(cells, k)
            weights = np.bincount(inverse, weights[outer]).astype(np.float64)
        return labels


@jit(_nrt=False)
def _select_nearest(
    products: Singles, half_norms: Singles, first_row: int, best: Singles, nearest: Ints
) -> None:
    """Write each row's own index and those of its nearest points to `nearest`, by insertion."""
    last = len(best) - 1
    for i in range(len(products)):
        for j in range(len(best)):
            best[j] = np.inf
        best[0], nearest[i, 0] = -np.inf, first_row + i
        # Points are sorted by norm, so those next to the row give a tight bound early.
        for start, stop, step in (
            (first_row + i + 1, len(half_norms), 1),
            (first_row + i - 1, -1, -1),
        ):
            bound = best[last]
            for j in range(start, stop, step):
                distance = half_norms[j] - products[i, j]
                if distance < bound:
                    slot = last
                    while best[slot - 1] > distance:
                        best[slot], nearest[i, slot] = best[slot - 1], nearest[i, slot - 1]
                        slot -= 1
                    best[slot], nearest[i, slot] = distance, j
                    bound = best[last]
