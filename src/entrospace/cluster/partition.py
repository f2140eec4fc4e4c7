"""A fitted mixture whose components form groups, and the borders between those."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist

from entrospace.arrays import Floats, Ints
from entrospace.cluster.borders import Border
from entrospace.cluster.curves import compute_curve_z_score
from entrospace.cluster.dip import combine_z_scores
from entrospace.cluster.embedding import EmbeddedSample
from entrospace.cluster.graph import NeighbourGraph
from entrospace.cluster.kmeans import compute_silhouette
from entrospace.cluster.latent_classes import LatentClasses, fit_latent_classes
from entrospace.cluster.mixture import Mixture, fit_mixture

type Separation = Literal["separated", "overlapping"]
type Pair = tuple[int, int]

# The contact of components that are adjacent in the spanning tree, but share no graph edge.
MIN_CONTACT = 1e-6


@dataclass(frozen=True, eq=False)
class Partition:
    """A `mixture` fitted to `sample`, and the group of each of its components in `groups`.

    `components` has each row's most probable one, and `confidence` is the mean posterior
    probability of the rows' groups.
    """

    sample: EmbeddedSample
    graph: NeighbourGraph
    mixture: Mixture | LatentClasses
    groups: Ints
    components: Ints
    confidence: float
    _borders: dict[Pair, Border] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        sample: EmbeddedSample,
        graph: NeighbourGraph,
        labels: Ints,
        groups: Ints | None = None,
    ) -> Partition:
        """Fit by EM from the initial components in `labels`.

        Without `groups` each component is one, and a table of categories has latent classes.
        """
        mixture: Mixture | LatentClasses
        if groups is None and sample.levels:
            mixture, responsibilities, _ = fit_latent_classes(*sample.levels, labels)
        else:
            mixture, responsibilities = fit_mixture(sample.points, labels, sample.tie_covariance)
        groups = np.arange(len(responsibilities)) if groups is None else groups
        best = responsibilities.argmax(axis=0)
        confidence = responsibilities.sum(where=groups[:, None] == groups[best]) / len(best)
        used, components = np.unique_inverse(best)
        groups = np.unique_inverse(groups[used])[1]
        return cls(sample, graph, mixture.select(used), groups, components, float(confidence))

    @cached_property
    def labels(self) -> Ints:
        """The group of each row."""
        return np.asarray(self.groups[self.components])

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def moments(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Each component's size, mean and scatter matrix, and the pooled covariance."""
        sizes = np.bincount(self.components)
        parts = np.split(self.sample.points[self.components.argsort()], sizes.cumsum()[:-1])
        means = np.array([part.mean(axis=0) for part in parts])
        offsets = (part - mean for part, mean in zip(parts, means, strict=True))
        scatters = np.array([offset.T @ offset for offset in offsets])
        pooled = scatters.sum(axis=0) / sizes.sum()
        pooled += np.eye(len(pooled)) * (1e-4 * np.trace(pooled) + 1e-12)
        return sizes, means, scatters, pooled

    @cached_property
    def adjacent_groups(self) -> list[Pair]:
        """The pairs of groups in contact, by Ward's criterion on their closest components."""
        sizes, means, _, pooled = self.moments
        whitened = means @ np.linalg.cholesky(np.linalg.inv(pooled + self.sample.tie_covariance))
        ends = np.argwhere((self._contact > 0) & (self.groups[:, None] < self.groups))
        ward = cdist(whitened, whitened, "sqeuclidean")[*ends.T] / (1 / sizes[ends]).sum(axis=1)
        pairs = self.groups[ends[np.argsort(ward.round(9), kind="stable")]].tolist()
        return list(dict.fromkeys((first, second) for first, second in pairs))

    @cached_property
    def spanning_borders(self) -> dict[Pair, Border]:
        """The weakest borders that connect all groups, by Kruskal's algorithm, weakest first."""
        pairs = sorted(self.adjacent_groups, key=lambda x: self.get_border(x).discriminant_z_score)
        sets = DisjointSet(range(self.group_count))
        return {pair: self.get_border(pair) for pair in pairs if sets.merge(*pair)}

    @cached_property
    def z_score(self) -> float:
        """The dips of the borders combined, or those along a curve through all groups if lower."""
        z_score = combine_z_scores([border.z_score for border in self.spanning_borders.values()])
        columns = self.sample.scaled[:, self.sample.continuous].T
        return min(z_score, compute_curve_z_score(columns, self.labels))

    def find_touching_components(self, pair: Pair) -> Ints:
        """Find the component of each of two groups at their strongest contact."""
        contact = self._contact * np.outer(*(self.groups == group for group in pair))
        return np.array(divmod(contact.argmax(), len(self.groups)))

    def get_border(self, pair: Pair) -> Border:
        """Get the border of two groups: their components around the strongest contact."""
        if pair not in self._borders:
            ends = self.find_touching_components(pair)
            sides = self.groups == np.array(pair)[:, None]
            sides &= (self._contact[ends] > MIN_CONTACT).all(axis=0)
            sides[[0, 1], ends] = True
            first, second = (np.flatnonzero(side[self.components]) for side in sides)
            # Parts of two bent groups can line up, but the graph does not join them by a full edge.
            allows_curve = (
                self._contact[*ends] >= 1 or sides.sum() == np.isin(self.groups, pair).sum()
            )
            self._borders[pair] = Border(self.sample, first, second, bool(allows_curve))
        return self._borders[pair]

    @cached_property
    def quality(self) -> float:
        """Two of Cohen's kappas, times the geometric mean of the silhouette and the Gini index.

        They measure how often neighbours share a group, and how often a row's most probable group
        is its own. The Gini index of the sizes offsets the preference of all three for few groups.
        The result is scaled by the fraction of residual degrees of freedom.
        """
        if self.group_count < 2:
            return 0.0
        expected = float(((np.bincount(self.labels) / len(self.labels)) ** 2).sum())
        agreements = np.array([self.graph.compute_agreement(self.labels), self.confidence])
        kappas = np.maximum((agreements - expected) / (1 - expected), 0.01)
        silhouette = max(compute_silhouette(self.sample.unwhitened, self.labels), 0.01)
        freedom = 1 - self.group_count / len(self.labels)
        return float(freedom * kappas.prod() * math.sqrt(silhouette * (1 - expected)))

    @cached_property
    def _contact(self) -> Floats:
        """The graph's weight between components, and a trace along their spanning tree (Prim)."""
        contact, means = self.graph.sum_weights(self.components), self.moments[1]
        np.fill_diagonal(contact, 0)
        distances, reached = cdist(means, means), np.arange(len(means)) == 0
        nearest, sources = distances[0].copy(), np.zeros(len(means), dtype=np.intp)
        for _ in range(len(means) - 1):
            k = np.where(reached, np.inf, nearest).argmin()
            contact[[k, sources[k]], [sources[k], k]] += MIN_CONTACT / (2 + nearest[k])
            reached[k], sources[distances[k] < nearest] = True, k
            np.minimum(nearest, distances[k], out=nearest)
        return contact
