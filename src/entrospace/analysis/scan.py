"""A table's matrix, pairs, blocks and clusters in one result."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from entrospace.analysis.recurrence import estimate_recurrence
from entrospace.arrays import Seed
from entrospace.cluster.clusters import Clusters, find_clusters
from entrospace.cluster.profiles import Profile, build_profile
from entrospace.errors import InputError, resolve_seed
from entrospace.formatting import format_list
from entrospace.information.association import BinnedVariables, iter_strips
from entrospace.information.discretization import compute_bin_count
from entrospace.information.g_test import check_alpha
from entrospace.information.mce import build_labelled_matrix, mce_matrix
from entrospace.information.resolutions import choose_bin_counts
from entrospace.sampling.design import attach_design
from entrospace.subspaces.blocks import Block, build_graph_notes, find_table_blocks
from entrospace.subspaces.graph import PairGraph
from entrospace.subspaces.pairs import (
    Pairs,
    build_strength_matrix,
    list_related_pairs,
    rank_target_pairs,
)
from entrospace.subspaces.triples import Triples, find_triples
from entrospace.tables.columns import as_table
from entrospace.tables.frames import choose_unused_name, require_known_columns
from entrospace.tables.results import Result, Savable, record_call
from entrospace.tables.roles import expand_counts
from entrospace.tables.table import Table

# An alias is evaluated lazily; pandas.Index is not subscriptable at run time.
type RowIndex = pd.Index[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result, Savable):
    """The result of `scan`.

    Attributes
    ----------
    rows : int
        The number of rows; for a table of counts, of cases.
    index : Index
        The data's index, or the positions of an array's rows.
    variables, categorical : tuple
        The columns that were used, and those of them that hold categories.
    matrix : DataFrame
        The result of `mce_matrix`, with NaN for the skipped columns.
    strengths : DataFrame
        The strength of each pair, for all variables or the 1000 that have the strongest pairs.
    pairs : Pairs
        The related pairs, strongest first, those between blocks too. Beyond the strongest 5000,
        only each variable's closest partner is listed.
    related_pairs : int
        How many pairs are related, listed or not.
    target : hashable or None
        The variable that the others were ranked for.
    ranking : Pairs or None
        The target with every other variable, strongest first. Those whose `p_value` is at most
        `alpha` are related to it.
    blocks : tuple of Block
        Disjoint groups of related variables, strongest first.
    clusters : Clusters
        The result of `find_clusters`.
    profiles : tuple of Profile
        The value ranges and characteristic levels of each cluster.
    recurrence : tuple of float
        For each cluster, its mean Jaccard index over resamples of the rows, from 0 to 1.
    triples : Triples or None
        The result of `find_triples`, if it was asked for.
    noise_variables : tuple
        The variables that are in no related pair, block, cluster or triple. A variable that
        `ranking` relates to the target is not among them, nor is an untestable one.
    untestable_variables : tuple
        The variables without a finding that have too few effective rows for a test.
    skipped, untested : dict
        The reason for each column, and each pair, that was left out.
    notes : tuple of str
        Cautions for the reader.
    series : bool
        Whether the rows are serially dependent.
    design : str
        The sample design that the tests assumed. Unless rows are independent, also the first note.
    classing, alpha
        As given.
    """

    rows: int
    index: RowIndex
    variables: tuple[Hashable, ...]
    categorical: tuple[Hashable, ...]
    matrix: pd.DataFrame
    strengths: pd.DataFrame
    pairs: Pairs
    related_pairs: int
    target: Hashable | None
    ranking: Pairs | None
    blocks: tuple[Block, ...]
    clusters: Clusters
    profiles: tuple[Profile, ...]
    recurrence: tuple[float, ...]
    triples: Triples | None
    noise_variables: tuple[Hashable, ...]
    untestable_variables: tuple[Hashable, ...]
    skipped: dict[Hashable, str]
    untested: dict[tuple[Hashable, Hashable], str]
    notes: tuple[str, ...]
    series: bool
    design: str
    classing: str
    alpha: float

    def __repr__(self) -> str:
        lines = [f"Scan of {self.rows:,} rows and {len(self.variables):,} variables. {self.design}"]
        if self.ranking:
            related = [pair.variables[1] for pair in self.ranking if pair.p_value <= self.alpha]
            lines.append(f"related to {self.target}: {format_list(related, 12) or 'none'}")
        lines += [
            f"block {i}: {format_list(b.variables, 12)}" for i, b in enumerate(self.blocks, 1)
        ]
        lines += [
            f"cluster {i}: {len(cluster.rows):,} rows in {format_list(cluster.variables, 12)}"
            for i, cluster in enumerate(self.clusters, 1)
        ]
        lines += [f"triple: {format_list(triple.variables)}" for triple in self.triples or ()]
        lines.append(f"noise: {format_list(self.noise_variables, 12) or 'none'}")
        if self.skipped:
            lines.append(f"skipped: {format_list(list(self.skipped), 12)}")
        return "\n  ".join([*lines, *(note for note in self.notes if note != self.design)])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each column's role, and its block and clusters, numbered from 1."""
        block = {name: i for i, item in enumerate(self.blocks, 1) for name in item.variables}
        clusters = [set(cluster.variables) for cluster in self.clusters]
        roles = dict.fromkeys(self.noise_variables, "noise")
        roles |= dict.fromkeys(self.untestable_variables, "untestable")
        roles |= dict.fromkeys(self.skipped, "skipped")
        names = self.matrix.columns.tolist()
        return pd.DataFrame(
            {
                "variable": names,
                "role": [roles.get(name, "related") for name in names],
                "block": pd.array([block.get(name) for name in names], dtype="Int64"),
                "clusters": [
                    " ".join(str(i) for i, members in enumerate(clusters, 1) if name in members)
                    for name in names
                ],
                "reason": [self.skipped.get(name, "") for name in names],
            }
        )

    def memberships(self) -> pd.DataFrame:
        """Tabulate, on the data's index, each `row` number and indicators `cluster_1`, ..."""
        columns: dict[str, Any] = {"row": np.arange(self.rows)}
        for i, cluster in enumerate(self.clusters, 1):
            columns[f"cluster_{i}"] = np.zeros(self.rows, dtype=np.int8)
            columns[f"cluster_{i}"][cluster.rows] = 1
        names = [choose_unused_name(name, columns) for name in self.index.names]
        return pd.DataFrame(columns, index=self.index.set_names(names))

    def partners(self, name: Hashable) -> Pairs:
        """List the pairs of the variable `name`, strongest first, each with that name first."""
        require_known_columns([name], (*self.variables, *self.skipped))
        return Pairs(
            pair if pair.variables[0] == name else replace(pair, variables=pair.variables[::-1])
            for pair in self.pairs
            if name in pair.variables
        )


@record_call
def scan(
    data: Any,
    *,
    columns: Sequence[Hashable] | None = None,
    exclude: Sequence[Hashable] = (),
    categorical: Sequence[Hashable] = (),
    ordinal: Mapping[Any, Sequence[Any]] | None = None,
    subject_column: Hashable | None = None,
    time_column: Hashable | None = None,
    count_column: Hashable | None = None,
    classing: str = "equal_count",
    alpha: float = 0.05,
    triples: bool = False,
    target: Hashable | None = None,
    random_state: Seed = 0,
    progress: Callable[[str], object] = lambda stage: None,
) -> Scan:
    """Find which variables belong together, which rows cluster in them, and what is noise.

    Parameters
    ----------
    data : DataFrame, 2-D array or Table
        Rows by variables. Numbers, dates, categories and missing values may be mixed.
    columns : sequence of names, optional
        Use only these columns, and the target, even if they look like identifiers.
    exclude : sequence of names, optional
        Leave these columns out.
    categorical : sequence of names, optional
        Treat these columns as categories, even if they hold numbers.
    ordinal : mapping, optional
        The levels of ordered columns, lowest first. An ordered pandas categorical needs no entry.
    subject_column, time_column, count_column : name, optional
        The column that names each row's subject, orders the rows in time, or says how many cases
        a row stands for. By default they are recognized from the table.
    classing : {"equal_count", "nested_means"}, default "equal_count"
        The discretization of numbers; see `discretize`.
    alpha : float, default 0.05
        The probability of any false pair or block, and likewise of any false cluster or triple.
    triples : bool, default False
        Also look for structure that only three variables together show.
    target : name, optional
        Rank the other variables by their dependence on this one.
    random_state : int, RandomState or Generator, default 0
        Seeds the search for clusters and its resamples. Pairs and blocks do not depend on it.
    progress : callable, optional
        Called with the name of each stage as it starts.

    Returns
    -------
    Scan
        The `pairs`, `blocks`, `clusters` and `noise_variables`, and with a target its `ranking`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(500, 4))
    >>> x[:, 2] += x[:, 0]
    >>> result = scan(x, target="V3")
    >>> [pair.variables for pair in result.pairs], result.noise_variables
    ([('V1', 'V3')], ('V2', 'V4'))
    >>> result.ranking[0].variables, result.ranking[0].form
    (('V3', 'V1'), 'rising')
    """
    if columns is not None and target is not None:
        columns = [*([columns] if isinstance(columns, str) else columns), target]
    table = as_table(
        data,
        columns=columns,
        exclude=exclude,
        categorical=categorical,
        ordinal=ordinal,
        subject_column=subject_column,
        time_column=time_column,
        count_column=count_column,
    )
    table = expand_counts(table, [target] if columns is None else table.names)
    if len(table.names) < 2:
        raise InputError(
            f"a scan needs at least two usable columns, and {table.describe_usable_columns()}"
        )
    check_alpha(alpha)
    seed = resolve_seed(random_state)
    target_index = None if target is None else _find_target_index(table, target)
    table, triple_result = attach_design(table), None
    design = table.design
    if triples:  # first, as it refuses a table that is too wide
        progress("Finding triples")
        triple_result = find_triples(table, alpha=alpha)
    progress("Counting pairs")
    variables, rows = BinnedVariables.from_table(table, design, classing), len(table.values)
    # Tests on the notes' bins of all rows also fill the matrix, if it is smaller than the table.
    has_notes_bins = choose_bin_counts(rows, classing)[0] == compute_bin_count(rows, classing)
    lines = len(variables.indicator)
    mce = np.zeros((lines, lines)) if has_notes_bins and len(design.rows) == rows > lines else None
    graph = PairGraph.from_variables(variables, alpha, iter_strips(variables, mce=mce))
    progress("Finding blocks")
    blocks = find_table_blocks(table, design, graph, alpha)
    graph_notes = build_graph_notes(graph)
    pairs, count = list_related_pairs(table, graph)
    strengths = build_strength_matrix(table.names, graph)
    ranking = None
    if target_index is not None:
        ranking = rank_target_pairs(table, design, graph.variables, target_index, alpha)
    matrix = None if mce is None else build_labelled_matrix(mce, ~variables.indicator, table)
    del graph, variables, mce  # a wide table's matrix is large, so free the graph first
    progress("Finding clusters")
    clusters = find_clusters(table, alpha=alpha, random_state=seed)
    recurrence = estimate_recurrence(table, clusters, alpha=alpha, random_state=seed)
    ranked = [pair for pair in ranking or () if pair.p_value <= alpha]
    findings = (*pairs, *ranked, *clusters, *(triple_result or ()))
    related = {name for item in findings for name in item.variables}
    untestable = tuple(name for name in blocks.untestable_variables if name not in related)
    notes = (*design.list_notes(untestable), *table.notes, *graph_notes)
    return Scan(
        rows=rows,
        index=table.index,
        variables=table.names,
        categorical=tuple(table.levels),
        matrix=mce_matrix(table, classing=classing) if matrix is None else matrix,
        strengths=strengths,
        pairs=pairs,
        related_pairs=count,
        target=target,
        ranking=ranking,
        blocks=blocks.blocks,
        clusters=clusters,
        profiles=tuple(build_profile(table, item.rows, item.variables) for item in clusters),
        recurrence=recurrence,
        triples=triple_result,
        noise_variables=tuple(name for name in blocks.noise_variables if name not in related),
        untestable_variables=untestable,
        skipped=table.skipped,
        untested=blocks.untested,
        notes=tuple(dict.fromkeys(notes)),
        design=design.description,
        series=blocks.series,
        classing=classing,
        alpha=alpha,
    )


def _find_target_index(table: Table, target: Hashable) -> int:
    """Find the index of `target` among the usable columns."""
    if target in table.skipped:
        raise InputError(f"the target {target!r} was skipped ({table.skipped[target]})")
    if target in table.given and target not in table.names:
        raise InputError(f"the target {target!r} is among the columns that were left out")
    require_known_columns([target], table.names)
    return table.names.index(target)
