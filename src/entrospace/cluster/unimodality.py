"""The significance of a candidate partition: its test against one unimodal population."""

import math
from typing import NamedTuple

import numpy as np

from entrospace.cluster import constants
from entrospace.cluster.borders import Border
from entrospace.cluster.candidate import KMEANS_STARTS, Candidate
from entrospace.cluster.copula import CopulaTest
from entrospace.cluster.dip import combine_z_scores, compute_dip_p_value
from entrospace.cluster.embedding import EmbeddedSample
from entrospace.cluster.kmeans import fit_kmeans
from entrospace.cluster.partition import Partition, Separation

# A limit of cost: the deepest borders at which single columns are tested.
MAX_COLUMN_BORDERS = 3


class Significance(NamedTuple):
    """The p-value of a partition, and what supports each of its groups."""

    p_value: float
    separations: list[Separation]


def run_unimodality_test(
    candidate: Candidate, effective_size: float, alpha: float, *, marginal: bool
) -> Significance:
    """Test the null hypothesis that the table is one unimodal population.

    Parameters
    ----------
    candidate : Candidate
        The fitted partitions.
    effective_size : float
        The number of independent rows that the table is worth.
    alpha : float
        A test is not completed once it cannot reach this level, or another has.
    marginal : bool
        Whether a dip in one continuous column suffices, even if the columns are independent.
    """
    partition, information = candidate.partition, candidate.compute_information(effective_size)
    if partition.group_count < 2:
        return Significance(1.0, ["overlapping"])
    dip = 2 * compute_dip_p_value(candidate.separated.z_score * math.sqrt(information))
    borders = partition.spanning_borders
    shallow = {group for pair, border in borders.items() if not border.has_dip for group in pair}
    separations: list[Separation] = [
        "overlapping" if dip > alpha or group in shallow else "separated"
        for group in range(partition.group_count)
    ]
    return Significance(_compute_p_value(candidate, dip, information, alpha, marginal), separations)


def _compute_p_value(
    candidate: Candidate, dip: float, information: float, alpha: float, marginal: bool
) -> float:
    """Combine two tests by Bonferroni's correction.

    The first needs a dip, and a misfit of the Gaussian copula, which has dips wherever its margins
    do. In the second, two groups must beat a copula with the flattest unimodal factors.
    """
    separated, seed = candidate.separated, candidate.seed
    sample = separated.sample
    copula = CopulaTest(sample.scaled, sample.embedding.scaler.columns, information, seed)
    if not sample.has_numbers:
        return _test_categories(copula, alpha)
    if dip <= alpha:
        z_score = _compute_column_z_score(separated) * math.sqrt(information) if marginal else 0
        if (misfit := 2 * compute_dip_p_value(z_score)) > alpha:
            group_test = _build_group_test(separated, information, seed)
            misfit = 2 * group_test.test_gaussian_factors(separated.group_count)
        if misfit <= alpha:
            return max(dip, misfit)
    if sample.levels:
        return min(1.0, 2 * _test_categories(copula, alpha / 2))
    return 1.0 if _has_curve(sample, seed) else min(1.0, 2 * copula.test_unimodal_factors())


def _test_categories(copula: CopulaTest, alpha: float) -> float:
    """Test categories, which have dips by nature. The first copula has three of four statistics."""
    if (p_value := 4 / 3 * copula.test_gaussian_factors()) <= alpha:
        return p_value
    return min(1.0, p_value, 4 * copula.test_unimodal_factors())


def _build_group_test(partition: Partition, information: float, seed: int) -> CopulaTest:
    """Build the copula test on only the columns in which the groups differ."""
    scaled, columns = partition.sample.scaled, partition.sample.embedding.scaler.columns
    # Components, since the groups of concentric rings have equal means.
    members = np.eye(len(partition.groups))[:, partition.components]
    between = np.bincount(columns, ((members @ scaled) ** 2).T @ (1 / members.sum(axis=1)))
    kept = (between > (1 - constants.CONTAINMENT_FRACTION) * between.max())[columns]
    # The null allows any margins, so tails are compressed, or outliers would hide the groups.
    low, median, high = np.quantile(scaled[:, kept], [0.1, 0.5, 0.9], axis=0)
    offsets = (scaled[:, kept] - median) / np.where(high > low, high - low, 1)
    return CopulaTest(offsets / np.sqrt(1 + offsets**2), columns[kept], information, seed)


def _compute_column_z_score(partition: Partition) -> float:
    """Combine the deepest dips that single continuous columns have at the borders."""
    pairs = list(partition.spanning_borders)[-MAX_COLUMN_BORDERS:]
    borders = (Border.from_labels(partition.sample, partition.labels, *pair) for pair in pairs)
    return combine_z_scores([border.compute_column_z_score() for border in borders])


def _has_curve(sample: EmbeddedSample, seed: int) -> bool:
    """Check whether a column may parametrize a curve along the first principal component."""
    sides = fit_kmeans(sample.points[:, :1], 2, KMEANS_STARTS, np.random.default_rng(seed))[0]
    return bool(Border.from_labels(sample, sides, 0, 1).curve_z_scores)
