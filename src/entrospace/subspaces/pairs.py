"""Ranked pairs of variables: the strongest of a table, and those of one target."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints
from entrospace.information.association import (
    FORMS,
    FULL,
    LINK,
    BinnedVariables,
    Codes,
    iter_strips,
)
from entrospace.information.discretization import discretize_table
from entrospace.information.rank_test import compute_rank_p_value
from entrospace.sampling.design import SampleDesign
from entrospace.subspaces.graph import PairGraph, decode_significance, decode_strengths
from entrospace.tables.display import Displayable
from entrospace.tables.table import Table

MAX_PAIRS = 5000
MAX_MATRIX_VARIABLES = 1000
RANK_TEST_FRACTION = 0.5  # of the level of a target's pair of a categorical and a numeric variable
RANK_BINS = 127  # equal-count bins that stand for the ranks; the most that one byte holds


@dataclass(frozen=True)
class Pair(Displayable):
    """Two variables, and how they depend on each other.

    Attributes
    ----------
    variables : tuple
        Their two names.
    strength : float
        0 for independent variables, 1 for duplicates, and about the absolute correlation for a
        linear relation.
    p_value : float
        Adjusted for all the pairs that were tested.
    form : {"rising", "falling", "other", "gaps"}
        One number rises or falls with the other; the dependence has another shape, or involves a
        category; or the missing values of one depend on the other.
    rows : int
        The number of rows used: those with a value in both, without duplicate rows. The test of
        form "gaps" also uses the rows in which one of the two is missing.
    """

    variables: tuple[Hashable, Hashable]
    strength: float
    p_value: float
    form: str
    rows: int


class Pairs(tuple[Pair, ...], Displayable):
    """A tuple of `Pair`, strongest first.

    Parameters
    ----------
    iterable : iterable of Pair
        The pairs, in order.
    """

    __slots__ = ()

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each pair's `first`, `second`, `strength`, `p_value`, `form` and `rows`."""
        return pd.DataFrame(
            [(*pair.variables, pair.strength, pair.p_value, pair.form, pair.rows) for pair in self],
            columns=["first", "second", "strength", "p_value", "form", "rows"],
        )

    def __repr__(self) -> str:
        if not self:
            return "No pairs"
        return self.to_frame().to_string(max_rows=20, float_format="{:.2g}".format)


def list_related_pairs(table: Table, graph: PairGraph) -> tuple[Pairs, int]:
    """List the strongest significant pairs and each variable's strongest, and count them all."""
    size, count = len(graph), 0
    partners = graph.find_partners()
    endpoints = np.sort([graph.members, partners], axis=0)
    indices, min_code = np.empty(0, np.intp), FULL
    for rows, chunk in graph.iter_chunks():
        count += int(np.count_nonzero(decode_significance(chunk)))
        x, y = np.nonzero(chunk > min_code)
        indices = np.append(indices, ((x + rows.start) * size + y)[y > x + rows.start])
        if len(indices) > MAX_PAIRS:
            codes = graph.codes.ravel()[indices]
            indices = indices[np.argsort(~codes, kind="stable")[:MAX_PAIRS]]
            min_code = graph.codes.ravel()[indices[-1]]
    indices = np.union1d(
        indices, (endpoints[0] * size + endpoints[1])[graph.codes[*endpoints] >= LINK]
    )
    x, y = np.divmod(indices, size)
    p, forms = graph.compute_p_values(x, y)
    return _build_pairs(table, graph.variables, x, y, graph.codes[x, y], p, forms), count // 2


def rank_target_pairs(
    table: Table, design: SampleDesign, variables: BinnedVariables, target: int, alpha: float
) -> Pairs:
    """Rank the other variables against `target`, with Bonferroni-adjusted p-values."""
    others = np.delete(np.arange(len(variables)), target)
    (strip,) = iter_strips(variables.take(np.append(others, target)), len(others), at_once=True)
    codes = strip.encode_pairs(alpha / len(others))[:-1, 0]
    p, forms = strip.test_pairs(np.arange(len(others)), np.full(len(others), len(others)))
    # The G test spreads a shift in a few small categories over all cells; the rank test does not.
    categorical = table.categorical
    level_counts = np.array([len(table.levels.get(name, ())) for name in table.names])
    mixed = categorical[others] != categorical[target]
    # With two levels, the test for a trend is already the rank test.
    mixed &= np.maximum(level_counts[others], level_counts[target]) > 2
    if mixed.any():
        rank_p = _test_ranks(table, design, target, others[mixed]) / RANK_TEST_FRACTION
        p[mixed] /= 1 - RANK_TEST_FRACTION
        forms[mixed] = np.where(rank_p < p[mixed], FORMS.index("other"), forms[mixed])
        p[mixed] = np.minimum(p[mixed], rank_p)
    x = np.full(len(others), target)
    return _build_pairs(table, variables, x, others, codes, np.minimum(p * len(others), 1), forms)


def _test_ranks(table: Table, design: SampleDesign, target: int, others: Ints) -> Floats:
    """Compute the rank test's p-value for the variable at `target` with each of `others`."""

    def discretize_column(index: int) -> Ints:
        column = table.select([table.names[index]])
        return np.asarray(
            discretize_table(column, n_classes=RANK_BINS, rows=design.rows)[0], np.intp
        )

    target_codes, p_values = discretize_column(target), []
    for other in others:
        categories, bins = target_codes, discretize_column(other)
        if table.names[other] in table.levels:
            categories, bins = bins, categories
        design_effect = float(design.compute_design_effects(target, other))
        p_values.append(compute_rank_p_value(categories, bins, design_effect))
    return np.array(p_values)


def build_strength_matrix(names: Sequence[Hashable], graph: PairGraph) -> pd.DataFrame:
    """Build the strength matrix of all variables, or of those with the strongest pairs."""
    max_codes = graph.codes.max(axis=1)
    kept = np.sort(np.argsort(~max_codes, kind="stable")[:MAX_MATRIX_VARIABLES])
    matrix = decode_strengths(graph.codes[np.ix_(kept, kept)])
    np.fill_diagonal(matrix, 1)
    labels = pd.Index([names[j] for j in kept])
    return pd.DataFrame(matrix, labels, labels)


def _count_complete_rows(variables: BinnedVariables, x: Ints, y: Ints) -> list[int]:
    """Count, for each pair of `x` and `y`, the tested rows in which neither value is missing."""
    present = {
        index: int.from_bytes(
            np.packbits(variables.classes[variables.starts[index]] >= 0).tobytes()
        )
        for index in np.union1d(x, y)
    }
    return [(present[i] & present[j]).bit_count() for i, j in zip(x, y, strict=True)]


def _build_pairs(
    table: Table, variables: BinnedVariables, x: Ints, y: Ints, codes: Codes, p: Floats, forms: Ints
) -> Pairs:
    categorical, names = table.categorical, table.names
    forms[(categorical[x] | categorical[y]) & (forms != FORMS.index("gaps"))] = FORMS.index("other")
    values = decode_strengths(codes).astype(float).round(4)
    rows = _count_complete_rows(variables, x, y)
    return Pairs(
        Pair((names[x[i]], names[y[i]]), float(values[i]), float(p[i]), FORMS[forms[i]], rows[i])
        for i in np.lexsort([p, -values])
    )
