"""Blocks of mutually dependent variables."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from entrospace.arrays import Floats, Ints, Mask
from entrospace.formatting import format_list
from entrospace.information.association import FULL, LINK, BinnedVariables, Strip
from entrospace.information.discretization import ROWS_PER_CELL, Bins
from entrospace.information.g_test import check_alpha
from entrospace.information.pairs import PairStatistics
from entrospace.sampling.design import INDEPENDENT_DESIGN, SampleDesign, build_sample_design
from entrospace.subspaces.graph import (
    PairGraph,
    decode_significance,
    decode_strengths,
    decode_weights,
)
from entrospace.subspaces.splitting import partition_graph
from entrospace.tables.columns import as_table
from entrospace.tables.display import Displayable
from entrospace.tables.roles import expand_counts
from entrospace.tables.table import Table

MIN_ADEQUATE_ROWS = 4 * ROWS_PER_CELL  # fewer rows do not fill a 2 x 2 contingency table
STRICT_ALPHA_DIVISOR = 10  # a strong link is significant at alpha over this
CONFIRMATION_LEVEL = 0.02  # the probability that a second pair confirms a false marginal link


@dataclass(frozen=True)
class Block(Displayable):
    """A set of mutually dependent variables.

    Attributes
    ----------
    variables : tuple
        Their names, in the order of the columns.
    strength : float
        The root mean square of the strengths of its pairs: 0 for independent variables, 1 for
        duplicates, and about the absolute correlation for a linear relation.
    p_value : float
        That of its strongest pair, adjusted for all pairs of the table.
    """

    variables: tuple[Hashable, ...]
    strength: float
    p_value: float

    def __repr__(self) -> str:
        p = f"= {self.p_value:.2g}" if self.p_value > 1e-300 else "< 1e-300"
        return f"Block({format_list(self.variables)}; strength {self.strength:.2g}, p {p})"


@dataclass(frozen=True)
class Blocks(Displayable):
    """The result of `find_blocks`.

    Attributes
    ----------
    blocks : tuple of Block
        Disjoint blocks, strongest first.
    noise_variables : tuple
        The usable columns that are in no block, and not untestable.
    skipped : dict
        The reason for each column that was left out.
    untested : dict
        The reason for each pair that could not be tested, for up to 1000 pairs.
    notes : tuple of str
        Cautions for the reader.
    series : bool
        Whether the rows are serially dependent.
    design : str
        The sample design that the tests assumed. Unless rows are independent, also the first note.
    untestable_variables : tuple
        The variables in no block that have too few effective rows for a test. A note explains.
    """

    blocks: tuple[Block, ...]
    noise_variables: tuple[Hashable, ...]
    skipped: dict[Hashable, str]
    untested: dict[tuple[Hashable, Hashable], str]
    notes: tuple[str, ...]
    series: bool = False
    design: str = INDEPENDENT_DESIGN
    untestable_variables: tuple[Hashable, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each block's `variables`, `strength` and `p_value`."""
        rows = [(block.variables, block.strength, block.p_value) for block in self.blocks]
        return pd.DataFrame(rows, columns=["variables", "strength", "p_value"])

    def __repr__(self) -> str:
        lines = [repr(block) for block in self.blocks] or ["No blocks"]
        if self.noise_variables:
            lines.append(f"Noise: {format_list(self.noise_variables)}")
        lines += [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        untested = list(self.untested.items())[:5]
        lines += [f"Untested {x} with {y}: {reason}" for (x, y), reason in untested]
        return "\n".join(dict.fromkeys([self.design, *lines, *self.notes]))


def find_blocks(data: Any, *, classing: str = "equal_count", alpha: float = 0.05) -> Blocks:
    """Find the groups of variables that depend on each other, in any form.

    Every pair is tested for independence, and the graph of the significant pairs is partitioned
    by modularity. The tests allow for duplicate rows, subjects and time; see `as_table`.

    Parameters
    ----------
    data : DataFrame, 2-D array or Table
        Rows by variables. Numbers, dates, categories and missing values may be mixed.
    classing : {"equal_count", "nested_means"}, default "equal_count"
        The discretization of numbers; see `discretize`.
    alpha : float, default 0.05
        The familywise error rate: the probability of any false block.

    Returns
    -------
    Blocks
        The `blocks`, strongest first, and the `noise_variables` that are in none.

    Examples
    --------
    >>> from entrospace import subspace_clusters
    >>> [block.variables for block in find_blocks(subspace_clusters().values).blocks]
    [('V8', 'V9', 'V10', 'V11', 'V12'), ('V3', 'V4', 'V5')]
    """
    check_alpha(alpha)
    table = expand_counts(as_table(data))
    design = build_sample_design(table)
    graph = PairGraph.from_variables(BinnedVariables.from_table(table, design, classing), alpha)
    return find_table_blocks(table, design, graph, alpha)


def find_table_blocks(table: Table, design: SampleDesign, graph: PairGraph, alpha: float) -> Blocks:
    """Find the blocks of a table whose pairs are already tested."""
    names, parts = table.names, _find_block_graphs(graph, alpha)
    strongest = np.array([_find_strongest_pair(part) for part, _ in parts], np.intp).reshape(-1, 2)
    p_values = graph.compute_p_values(*strongest.T)[0].tolist()
    blocks = tuple(
        Block(tuple(names[j] for j in part.members), strength, p_value)
        for (part, strength), p_value in zip(parts, p_values, strict=True)
    )
    assigned = {name for block in blocks for name in block.variables}
    flagged = set(compress(names, design.untestable)) - assigned
    untestable = tuple(name for name in names if name in flagged)
    untested = {
        (names[x], names[y]): "one is constant where both are present"
        if rows
        else "never present together"
        for x, y, rows in graph.untested
    }
    return Blocks(
        blocks,
        noise_variables=tuple(
            name for name in names if name not in assigned and name not in flagged
        ),
        skipped=dict(table.skipped),
        untested=untested,
        notes=(*design.list_notes(untestable), *build_graph_notes(graph)),
        series=design.series,
        design=design.description,
        untestable_variables=untestable,
    )


def find_g_test_blocks(pairs: PairStatistics, classes: Bins, alpha: float) -> list[Ints]:
    """Find blocks by the G test alone, from the `pairs` of `classes` (variables by rows).

    Each block is an array of variable indices, and the strongest comes first.
    """
    check_alpha(alpha)
    variables = BinnedVariables.from_bins(classes)
    graph = PairGraph.from_variables(variables, alpha, [Strip.from_statistics(variables, pairs)])
    return [part.members for part, _ in _find_block_graphs(graph, alpha)]


def excess_dependence(pairs: PairStatistics) -> Floats:
    """Compute each pair's mutual information minus its null mean, in nats, as a matrix.

    It averages 0 for independent variables of any shape. It is NaN where the MCE is.
    """
    excess = (pairs.g - pairs.null_mean) / (2.0 * np.maximum(pairs.rows, 1))
    excess[pairs.degrees == 0] = np.nan
    square = np.zeros(pairs.mce.shape)
    square[np.triu_indices(len(square), 1)] = excess
    return square + square.T


def _find_block_graphs(graph: PairGraph, alpha: float) -> list[tuple[PairGraph, float]]:
    """Return the subgraph and the strength of each block, strongest first."""
    linked = graph.select_members(_prune_marginal_links(graph, alpha))
    parts = map(linked.select_members, partition_graph(linked))
    return sorted(
        ((part, _compute_rms_strength(part)) for part in parts), key=lambda item: -item[1]
    )


def _prune_marginal_links(graph: PairGraph, alpha: float) -> Ints:
    """Remove marginal links from the graph, and return the variables that still have a link.

    A false positive is nearly always marginal, and its variable's only link. So a variable needs
    a strong link, or a second pair as evidence, to join a variable with a strong link elsewhere.
    """
    counts = np.zeros(len(graph), np.intp)
    for rows, chunk in graph.iter_chunks():
        counts[rows] = decode_significance(chunk).sum(axis=1)
    if len(leaves := np.flatnonzero(counts == 1)):
        other = graph.find_partners(leaves)
        leaves, other = leaves[counts[other] > 1], other[counts[other] > 1]
    if len(leaves):
        p = graph.test_pairs(np.append(leaves, other), np.append(other, graph.find_partners(other)))
        p_leaves, p_partners = p[0].reshape(2, -1)
        level = alpha / STRICT_ALPHA_DIVISOR / graph.test_count
        marginal = (p_leaves > level) & (p_partners <= level)
        if marginal.any():
            marginal[marginal] = ~_confirm_links(
                graph, leaves[marginal], other[marginal], p_leaves[marginal]
            )
        leaves, other = leaves[marginal], other[marginal]
        graph.codes[[leaves, other], [other, leaves]] &= FULL
        counts[leaves] = 0
    return np.flatnonzero(counts)


def _confirm_links(graph: PairGraph, leaves: Ints, partners: Ints, p_values: Floats) -> Mask:
    """Test whether each leaf also depends on a neighbour of its partner, given their link.

    For an independent leaf, the z-scores of the two pairs are correlated about as strongly as the
    partner and the neighbour, so the second is tested conditionally on the first.
    """
    neighbours = decode_significance(graph.codes[partners])
    neighbours[np.arange(len(leaves)), leaves] = False
    closest = (neighbours * (graph.codes[leaves] | LINK)).argmax(axis=1)
    first, second = -ndtri([p_values, graph.test_pairs(leaves, closest)[0]])
    correlation = decode_strengths(graph.codes[partners, closest])
    critical = -ndtri(CONFIRMATION_LEVEL / neighbours.sum(axis=1))
    return np.asarray(second > correlation * first + critical * np.sqrt(1 - correlation**2))


def _find_strongest_pair(graph: PairGraph) -> Ints:
    partners = graph.members[graph.find_partners()]
    best = graph.codes[graph.members, partners].argmax()
    return np.array([graph.members[best], partners[best]])


def _compute_rms_strength(graph: PairGraph) -> float:
    total = sum(float(decode_weights(chunk).sum(dtype=float)) for _, chunk in graph.iter_chunks())
    return round(float(np.sqrt(total / (len(graph) * (len(graph) - 1)))), 4)


def build_graph_notes(graph: PairGraph) -> tuple[str, ...]:
    """List the cautions about a small sample and about untested pairs."""
    notes = []
    if (rows := graph.variables.classes.shape[1]) < MIN_ADEQUATE_ROWS:
        notes.append(f"The sample is small: {rows} rows reveal only strong dependence.")
    if graph.untested_count:
        notes.append(
            f"{graph.untested_count:,} of the {graph.test_count:,} pairs could not be tested, as "
            "the two are never present together or one is constant where they are."
        )
    return tuple(notes)
