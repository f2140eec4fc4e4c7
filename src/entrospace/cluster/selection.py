"""Choosing between clusters against a background and a partition of the whole table."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.cluster import constants
from entrospace.cluster.candidate import embed_sample, fit_candidate
from entrospace.cluster.embedding import has_correlation
from entrospace.cluster.partition import Separation
from entrospace.cluster.search.greedy import search_subspaces
from entrospace.cluster.search.model import SubspaceModel
from entrospace.cluster.search.sample import MAX_VARIABLES, Sample, draw_sample
from entrospace.cluster.search.significance import Population, run_scan_test
from entrospace.cluster.unimodality import run_unimodality_test
from entrospace.sampling.design import SampleDesign
from entrospace.tables.table import Table

# A limit of cost: a longer table is partitioned only if its columns are seen to be dependent.
MAX_UNSCREENED_ROWS = 250


@dataclass(frozen=True, eq=False)
class ClusterCandidate:
    """A cluster's `columns` and `rows` by index, and the `label` of the rows that it is best for.

    `label` is None for a cluster inside a group, which labels no rows.
    """

    columns: Ints
    rows: Ints
    p_value: float
    separation: Separation
    label: int | None
    directions: Floats | None = None


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """Clusters, and `labels` below `label_count` for the table's rows, with -1 for none."""

    clusters: list[ClusterCandidate]
    label_count: int
    labels: Ints
    predict: Callable[[Floats], Ints]


def select_cluster_model(
    table: Table, design: SampleDesign, alpha: float, seed: int
) -> ClusterModel:
    """Select the subspace clusters if they explain the table, and otherwise its partition."""
    if len(table.names) < 2:
        return ClusterModel([], 0, np.full(len(table.values), -1), _predict_background)
    sample = draw_sample(table, design.rows, seed)
    information = np.minimum(design.effective_sizes / len(sample.rows), 1)
    subspaces = search_subspaces(sample, alpha, information, seed)
    model = _read_subspaces(table, subspaces)
    is_small = len(design.rows) <= MAX_UNSCREENED_ROWS
    searched_all = len(sample.values) == min(len(table.names), MAX_VARIABLES)
    if subspaces.has_background and searched_all and not (subspaces.has_residual or is_small):
        return model
    is_dependent = is_small or subspaces.has_residual or bool(model.clusters)
    groups = _fit_groups(table, design.rows, design.effective_size, alpha, seed, is_dependent)
    if groups is None:
        return model
    if subspaces.has_background:
        sizes, clustered = (
            np.bincount(labels + 1, minlength=groups.label_count + 1)[1:]
            for labels in (groups.labels, groups.labels[model.labels >= 0])
        )
        if np.count_nonzero(clustered < constants.CONTAINMENT_FRACTION * sizes) <= 1:
            return model
        # A dense cluster can draw part of its background into a group, so that is tested alone.
        rest = design.rows[model.labels[design.rows] < 0]
        fraction = len(rest) / len(design.rows)
        unrelated_count = np.count_nonzero(clustered < (1 - constants.CONTAINMENT_FRACTION) * sizes)
        is_stronger = all(
            cluster.p_value < groups.clusters[0].p_value for cluster in model.clusters
        )
        is_undecided = fraction > 0.5 and (unrelated_count <= 1 or is_stronger)
        if is_undecided and not _fit_groups(
            table, rest, fraction * design.effective_size, alpha, seed
        ):
            return model
    nested = [
        replace(cluster, label=None)
        for cluster in model.clusters
        if _test_within_group(cluster, groups.labels, sample, information.min(), seed)
        <= math.log(alpha)
    ]
    return replace(groups, clusters=groups.clusters + nested)


def _predict_background(values: Floats) -> Ints:
    return np.full(len(values), -1)


def _read_subspaces(table: Table, subspaces: SubspaceModel) -> ClusterModel:
    labels, members = subspaces.assign_rows(table.values)
    clusters = []
    for label, (component, rows) in enumerate(zip(subspaces.components, members, strict=True)):
        units, directions = subspaces.units[component.variables], component.directions
        order = np.argsort(units.columns)
        if directions is not None:
            forms = (directions * (units.ranges.min() / units.ranges))[:, order]
            directions = np.linalg.qr(forms.T).Q.T
            directions *= np.sign(
                directions[range(len(forms)), np.abs(directions).argmax(axis=1), None]
            )
        separation: Separation = "separated" if component.test.is_separated else "overlapping"
        p_value = math.exp(component.test.log_p_value)
        if len(rows) >= constants.MIN_CLUSTER_SIZE:
            clusters.append(
                ClusterCandidate(units.columns[order], rows, p_value, separation, label, directions)
            )
    return ClusterModel(clusters, len(members), labels, subspaces.predict)


def _fit_groups(
    table: Table,
    rows: Ints,
    effective_size: float,
    alpha: float,
    seed: int,
    is_dependent: bool = False,
) -> ClusterModel | None:
    """Fit the partition of `rows`, and return it for the whole table if it is significant."""
    sample = embed_sample(table, rows, seed)
    if not (is_dependent or has_correlation(sample.scaled)):
        return None
    candidate = fit_candidate(sample, seed)
    significance = run_unimodality_test(candidate, effective_size, alpha, marginal=False)
    if significance.p_value > alpha:
        return None
    classifier = candidate.build_classifier()
    labels = classifier.predict(table.values)
    variables = candidate.select_variables(candidate.partition.labels)
    clusters = [
        ClusterCandidate(variables[label], members, significance.p_value, separation, label)
        for label, separation in enumerate(significance.separations)
        if len(members := np.flatnonzero(labels == label))
    ]
    return (
        ClusterModel(clusters, len(variables), labels, classifier.predict)
        if len(clusters) > 1
        else None
    )


def _test_within_group(
    cluster: ClusterCandidate, labels: Ints, sample: Sample, information: float, seed: int
) -> float:
    """Compute the log p-value of a subspace cluster among the rows of the group that holds it.

    Without a background, the search can also end with a group, or with a slice of one.
    """
    sizes = np.bincount(labels + 1)
    held = np.bincount(labels[cluster.rows] + 1, minlength=len(sizes))
    if (2 * held >= sizes)[1:].any():
        return 0.0
    members = np.isin(sample.rows, cluster.rows, kind="table")
    rows = members | (labels[sample.rows] + 1 == held.argmax())
    values = sample.values[np.isin(sample.units.columns, cluster.columns)].compress(rows, axis=1)
    group = Population(values, members[rows]).drop_incomplete()
    if group.members.sum() < constants.MIN_CLUSTER_SIZE:
        return 0.0
    ratios = group.values[:, group.members].std(axis=1) / (group.values.std(axis=1) + 1e-12)
    narrow = np.argsort(ratios)[: min(np.count_nonzero(ratios < constants.MAX_SD_RATIO), 8)]
    if len(narrow) < 2:
        return 0.0
    group = Population(group.values[narrow], group.members)
    return run_scan_test(
        group, group, len(sample.values), information, np.random.default_rng(seed)
    ).log_p_value
