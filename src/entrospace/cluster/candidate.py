"""The best partition of a whole table, significant or not."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.special import stdtr

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.cluster.copula import CopulaTest
from entrospace.cluster.dip import compute_dip_p_value
from entrospace.cluster.embedding import EmbeddedSample, Embedding
from entrospace.cluster.graph import NeighbourGraph
from entrospace.cluster.kmeans import fit_kmeans
from entrospace.cluster.latent_classes import LatentClasses
from entrospace.cluster.merging import merge_groups
from entrospace.cluster.mixture import Mixture
from entrospace.cluster.partition import Partition
from entrospace.cluster.sampling import draw_rows, find_redundant_columns
from entrospace.cluster.tree import Leaves
from entrospace.runtime.threads import map_chunks
from entrospace.tables.table import Table

# Limits of cost: the rows and cells that are fitted, and the values of k for k-means.
MAX_ROWS, MAX_CELLS = 4000, 16_000_000
KMEANS_KS, KMEANS_STARTS = (2, 3, 4, 6, 8, 12, 16), 8


@dataclass(frozen=True, eq=False)
class Classifier:
    """Assigns rows to groups, by their most probable component, and to the leaves of those."""

    columns: Ints
    embedding: Embedding
    mixture: Mixture | LatentClasses
    groups: Ints
    leaves: Leaves

    def predict(self, values: Floats) -> Ints:
        """Predict each row's leaf, or -1 for a row without values."""

        def predict_chunk(part: slice) -> Ints:
            cells = values[part]
            kept = cells if len(self.columns) == cells.shape[1] else cells[:, self.columns]
            scaled = self.embedding.scaler.transform(kept)
            points = self.embedding.project(scaled)
            components = self.mixture.predict(
                points if isinstance(self.mixture, Mixture) else scaled
            )
            leaves = self.leaves.assign_rows(points, self.groups[components])
            return np.where(_find_observed_rows(cells), leaves, -1)

        return np.concatenate(map_chunks(predict_chunk, values.shape))


@dataclass(frozen=True, eq=False)
class Candidate:
    """The best `partition` of a sample of a table, significant or not.

    `separated` is the partition whose dips are tested, which may be coarser.
    """

    partition: Partition
    separated: Partition
    seed: int

    def build_classifier(self, leaf_count: int = 0) -> Classifier:
        """Build the classifier of all rows, with the groups split into `leaf_count` leaves."""
        sample, partition = self.partition.sample, self.partition
        leaves = Leaves.fit(sample.points, partition.labels, leaf_count)
        return Classifier(
            sample.columns, sample.embedding, partition.mixture, partition.groups, leaves
        )

    def select_variables(self, labels: Ints) -> list[Ints]:
        """Select for each of the sample's `labels` the columns that set it apart from another."""
        sample = self.partition.sample
        scaled, scaler = sample.scaled, sample.embedding.scaler
        members = np.eye(labels.max() + 1)[:, labels]
        sizes = np.maximum(members.sum(axis=1), 1)[:, None]
        sums = map_chunks(
            lambda part: [members @ scaled[:, part] ** i for i in (1, 2)], scaled.T.shape
        )
        means, squares = np.concatenate(sums, axis=2) / sizes
        variances = np.maximum(squares - means**2, 0) + scaler.tie_variances + 1e-12
        selected = []
        for mean, variance, size in zip(means, variances, sizes, strict=True):
            effects = np.abs(means - mean) / np.sqrt((variances + variance) / 2)
            t = np.abs(means - mean) / np.sqrt(variances / sizes + variance / size)
            large = effects >= constants.MIN_EFFECT_SIZE
            freedom = np.broadcast_to(np.minimum(sizes, size), t.shape)
            large[large] = 2 * stdtr(freedom[large], -t[large]) * t.size < 0.05
            large.flat[effects.argmax()] = True
            selected.append(sample.columns[np.unique(scaler.columns[large.any(axis=0)])])
        return selected

    def compute_information(self, effective_size: float) -> float:
        """Compute the effective sample size of the fitted rows over their number."""
        return min(1.0, effective_size / len(self.partition.labels))


def embed_sample(table: Table, rows: Ints, seed: int) -> EmbeddedSample:
    """Embed a sample of `rows`, without the redundant columns."""
    observed = rows[_find_observed_rows(table.values)[rows]]
    limit = int(np.clip(MAX_CELLS // len(table.names), MAX_ROWS // 10, MAX_ROWS))
    values = table.values[draw_rows(table, observed if len(observed) else rows, limit, seed)]
    columns = np.flatnonzero(~find_redundant_columns(table, values))
    if len(columns) < values.shape[1]:
        values = values[:, columns]
    embedding, scaled = Embedding.fit(values, table.categorical[columns])
    return EmbeddedSample(columns, embedding, scaled, embedding.project(scaled))


def fit_candidate(sample: EmbeddedSample, seed: int) -> Candidate:
    """Fit the best partition into two or more groups, if the sample has two distinct points.

    It is the mixture merged at dips, if those settle it. Otherwise it is the one of highest quality
    among that and the mixtures started from k-means.
    """
    graph = NeighbourGraph.build(sample.points)
    # Categories have dips by nature, so their components are not merged at dips.
    labels = (
        graph.find_communities() if sample.has_numbers else np.zeros(len(sample.points), np.intp)
    )
    merged = merge_groups(Partition.fit(sample, graph, labels, np.arange(labels.max() + 1)))
    has_dip = compute_dip_p_value(merged.z_score) <= constants.CANDIDATE_LEVEL
    if len(graph.rows) < 2 or (has_dip and _is_complete(merged, seed)):
        return Candidate(merged, merged, seed)
    best = _select_by_quality(merged, merged.group_count if has_dip else 2, seed)
    # Two cells of a tessellation have a shallow dip where a third takes the rows between them,
    # which many rows make significant.
    if sample.has_numbers and best.group_count > 2 and _has_many_rows(sample):
        return Candidate(best, merged, seed)
    return Candidate(best, max(best, merged, key=attrgetter("z_score")), seed)


def _select_by_quality(merged: Partition, min_count: int, seed: int) -> Partition:
    """Select among `merged` and mixtures of `min_count` or more components, started from k-means.

    The number of components is searched on a grid, and then next to the best.
    """
    sample, rng, fits = merged.sample, np.random.default_rng(seed), dict[int, Partition]()
    max_count = np.clip(len(sample.points) // constants.ROWS_PER_COMPONENT, 2, 2 * KMEANS_KS[-1])
    ks, allowed = {min_count, *KMEANS_KS}, set(range(min_count, max_count + 1))
    while untried := sorted(ks & allowed - fits.keys()):
        for k in untried:
            labels = fit_kmeans(sample.unwhitened, k, KMEANS_STARTS, rng)[0]
            fits[k] = Partition.fit(sample, merged.graph, labels)
        k = max(fits, key=lambda k: fits[k].quality)
        ks = {k - 1, k + 1}
    eligible = (fit for fit in fits.values() if fit.group_count >= min_count)
    return max([merged, *eligible], key=attrgetter("quality"))


def _has_many_rows(sample: EmbeddedSample) -> bool:
    return bool(len(sample.points) >= constants.MIN_DIP_ROWS * sample.points.shape[1])


def _is_complete(partition: Partition, seed: int) -> bool:
    """Check whether a partition at dips leaves no sign of further groups.

    A dominant group must fit the unimodal null. Otherwise the rows must suffice to show dips.
    """
    sample, sizes = partition.sample, np.bincount(partition.labels)
    if sizes.max() < constants.DOMINANT_FRACTION * sizes.sum():
        return _has_many_rows(sample)
    dominant = sample.scaled[partition.labels == sizes.argmax()]
    test = CopulaTest(dominant, sample.embedding.scaler.columns, 1.0, seed)
    return test.test_gaussian_factors() > constants.CANDIDATE_LEVEL


def _find_observed_rows(values: Floats) -> Mask:
    observed = ~np.isnan(values[:, 0])
    observed[~observed] = ~np.isnan(values[~observed]).all(axis=1)
    return np.asarray(observed)
