"""Merging the components of a fine mixture until a density dip bounds every group."""

import math
from collections.abc import Callable

import numpy as np

from entrospace.arrays import Ints
from entrospace.cluster import constants
from entrospace.cluster.borders import UNIFORM_GAIN
from entrospace.cluster.dip import compute_dip_p_value
from entrospace.cluster.partition import Pair, Partition


def merge_groups(partition: Partition) -> Partition:
    """Alternate merging and EM until every border has a dip that one population does not explain.

    Groups are unions of components, as in Hennig (2010), so a blob ends as one component and a
    ring as several.
    """
    while pairs := _select_pairs(partition, _lacks_dip) or _select_pairs(
        partition, _is_spurious_dip
    ):
        partition = Partition.fit(
            partition.sample, partition.graph, *_merge_pairs(partition, pairs)
        )
    return partition


def _select_pairs(partition: Partition, is_merged: Callable[[Partition, Pair], bool]) -> list[Pair]:
    """Select the pairs to merge. Only the closest remaining pair of both groups is tested."""
    selected, pending = [], set[int]()
    for pair in partition.adjacent_groups:
        if pending.isdisjoint(pair):
            if not is_merged(partition, pair):
                continue
            selected.append(pair)
        pending.update(pair)
    return selected


def _lacks_dip(partition: Partition, pair: Pair) -> bool:
    return not partition.get_border(pair).has_dip


def _is_spurious_dip(partition: Partition, pair: Pair) -> bool:
    """Check whether one population fits a border's rows about as well as two Gaussians do.

    That population is Gaussian. Along a column that is unrelated to everything else it may be
    uniform too, unless the dip is significant by itself.
    """
    border = partition.get_border(pair)
    if border.compute_mixture_z_score() <= constants.MIXTURE_Z_SCORE:
        return True
    return (
        compute_dip_p_value(border.discriminant_z_score) > constants.CANDIDATE_LEVEL
        and border.compute_mixture_z_score(UNIFORM_GAIN) <= constants.MIXTURE_Z_SCORE
        and _is_unrelated(partition, pair, border.find_leading_coordinate())
    )


def _is_unrelated(partition: Partition, pair: Pair, coordinate: int) -> bool:
    """Check that neither another coordinate nor the groups outside `pair` explain `coordinate`."""
    scaled = partition.sample.scaled
    labels = np.where(partition.labels == pair[1], pair[0], partition.labels)
    column = scaled[:, coordinate] - scaled[:, coordinate].mean()
    by_groups = (np.bincount(labels, column) ** 2 / np.maximum(np.bincount(labels), 1)).sum()
    by_columns = (column @ scaled) ** 2 / (np.einsum("ij,ij->j", scaled, scaled) + 1e-12)
    by_columns[coordinate] = 0
    explained = max(by_groups, by_columns.max()) / (column @ column + 1e-12)
    return bool(explained < 1 - constants.CONTAINMENT_FRACTION)


def _merge_pairs(partition: Partition, pairs: list[Pair]) -> tuple[Ints, Ints]:
    """Merge pairs of groups, and return the rows' components and the components' groups.

    Components are pooled where one Gaussian has the better integrated completed likelihood
    (ICL; Biernacki, Celeux and Govaert, 2000).
    """
    groups, targets = partition.groups.copy(), np.arange(len(partition.groups))
    for first, second in pairs:
        groups[groups == second] = first
        touching = partition.find_touching_components((first, second))
        for parts in (np.flatnonzero(groups == first), touching):
            separate = sum(_compute_cost(partition, part) for part in parts[:, None])
            if separate > _compute_cost(partition, parts):
                targets[parts] = parts[0]
                break
    used, labels = np.unique_inverse(targets[partition.components])
    return labels, groups[used]


def _compute_cost(partition: Partition, parts: Ints) -> float:
    """Compute minus the ICL of the components `parts` as one Gaussian, up to a constant."""
    sizes, means, scatters, pooled = partition.moments
    size, d = sizes[parts].sum(), len(pooled)
    offsets = means[parts] - sizes[parts] @ means[parts] / size
    scatter = scatters[parts].sum(axis=0) + (offsets.T * sizes[parts]) @ offsets
    covariance = (scatter + d * pooled) / (size + d) + partition.sample.tie_covariance
    misfit = size * (np.linalg.slogdet(covariance)[1] / 2 - math.log(size))
    return float(misfit + (d * (d + 3) / 2 + 1) * math.log(sizes.sum()) / 2)
