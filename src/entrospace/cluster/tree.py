"""A hierarchy of partitions that has the candidate as one of its levels."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from entrospace.arrays import Floats, Ints
from entrospace.cluster.kmeans import fit_kmeans


@dataclass(frozen=True, eq=False)
class Leaves:
    """Subdivisions of groups: each leaf's centre, group and number of fitted rows.

    `splits` holds the leaf from which each leaf after the groups' own was split.
    """

    centres: Floats
    groups: Ints
    splits: Ints

    @classmethod
    def fit(cls, points: Floats, labels: Ints, count: int) -> Leaves:
        """Split groups by bisecting k-means, the largest gain first, up to `count` leaves."""
        rng, groups = np.random.default_rng(0), list(range(labels.max() + 1))
        leaves, splits = [points[labels == group] for group in groups], []

        def bisect_leaf(leaf: Floats) -> tuple[float, Ints]:
            sides, inertia = fit_kmeans(leaf, 2, 3, rng)
            return (leaf.var(axis=0).sum() * len(leaf) - inertia) * np.ptp(sides), sides

        proposals = [bisect_leaf(leaf) for leaf in leaves] if len(leaves) < count else []
        while len(leaves) < count:
            gain, sides = proposals[k := int(np.argmax([gain for gain, _ in proposals]))]
            if gain <= 0:
                break
            leaves += [leaves[k][sides == 1]]
            leaves[k] = leaves[k][sides == 0]
            proposals[k], proposals[len(proposals) :] = (
                bisect_leaf(leaves[k]),
                [bisect_leaf(leaves[-1])],
            )
            groups.append(groups[k])
            splits.append(k)
        centres = np.array([leaf.mean(axis=0) for leaf in leaves])
        return cls(centres, np.array(groups), np.array(splits, dtype=np.intp))

    def assign_rows(self, points: Floats, labels: Ints) -> Ints:
        """Assign each point to the nearest leaf of its group in `labels`."""
        if not len(self.splits):
            return labels
        distances = (self.centres**2).sum(axis=1) / 2 - points @ self.centres.T
        return np.asarray(
            np.where(labels[:, None] == self.groups, distances, np.inf).argmin(axis=1)
        )

    def build_levels(self, sizes: Ints) -> Ints:
        """Build the tree over the leaves with positive `sizes`: row k - 1 labels them with k nodes.

        Splits are undone in reverse, and the groups then merge by Ward's criterion. A node is
        named by one of its leaves.
        """
        nodes = np.arange(len(sizes))
        levels, group_count = [nodes], len(sizes) - len(self.splits)
        for leaf, parent in reversed(list(enumerate(self.splits, group_count))):
            levels.append(nodes := np.where(nodes == leaf, parent, nodes))
        while len(used := np.unique(nodes[sizes > 0])) > 1:
            weights = (nodes == used[:, None]) * sizes
            totals = weights.sum(axis=1)
            means = weights @ self.centres / totals[:, None]
            ward = cdist(means, means, "sqeuclidean") / np.add.outer(1 / totals, 1 / totals)
            np.fill_diagonal(ward, np.inf)
            first, second = used[list(divmod(ward.argmin(), len(used)))]
            levels.append(nodes := np.where(nodes == second, first, nodes))
        by_count = {len(np.unique(level[sizes > 0])): level for level in levels}
        return np.array([by_count[k] for k in sorted(by_count)])
