"""Describing a cluster in terms that a reader can check against the table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints
from entrospace.cluster.profiles import Profile, Trait, build_profile, compute_variable_aucs
from entrospace.cluster.projection import Projection, project_cluster
from entrospace.formatting import format_count
from entrospace.tables.table import Table

# A cluster is high in a variable from this AUC on: for normal values a shift of 0.74 deviations.
_HIGH_AUC = 0.7
# A level stands for a cluster if it covers this fraction of its rows, as a range does.
_COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Description:
    """A cluster of `scan` or of `choose_k`, with its `variables` sorted by discriminative power.

    `profile` is of its rows and `others` of the rest. `marks` are phrases such as "high depth", and
    `scores` the variable and the score behind each: abs(2 AUC - 1), or a level's excess fraction.
    A rotated cluster has a `projection`. Its ranges in the `middling_variables` are uninformative.
    """

    rows: Ints
    variables: tuple[Hashable, ...]
    profile: Profile
    others: Profile
    marks: tuple[str, ...]
    scores: dict[Hashable, float]
    p_value: float
    recurrence: float
    parent: int | None
    separation: str
    middling_variables: frozenset[Hashable]
    projection: Projection | None

    def list_main_marks(self, count: int) -> list[str]:
        """List the first `count` phrases for a title, starting with any narrow directions."""
        if self.projection is None:
            return list(self.marks[:count])
        pairs = zip(self.scores, self.marks, strict=True)
        marks = [mark for name, mark in pairs if name not in self.middling_variables]
        directions = format_count(len(self.projection.loadings), "direction")
        return [f"narrow in {directions}", *marks][:count]


def describe_cluster(
    table: Table,
    rows: Ints,
    variables: Sequence[Hashable],
    *,
    p_value: float,
    recurrence: float,
    parent: int | None = None,
    separation: str = "separated",
    directions: Floats | None = None,
) -> Description:
    """Describe the cluster of `rows`, which lies in `variables` or `directions` over them."""
    profile = build_profile(table, rows, variables)
    scores = {trait.variable: trait.inside - trait.outside for trait in profile.traits}
    marks = {trait.variable: _format_trait(trait) for trait in profile.traits}
    numeric = [name for name in variables if name not in table.levels]
    middling_variables = set()
    for name, auc in zip(numeric, compute_variable_aucs(table, rows, numeric), strict=True):
        is_date = isinstance(table.origins.get(name), pd.Timestamp)
        high, low = ("late", "early") if is_date else ("high", "low")
        word = high if auc >= _HIGH_AUC else low if auc <= 1 - _HIGH_AUC else "middling"
        scores[name], marks[name] = abs(2 * float(auc) - 1), f"{word} {name}"
        if word == "middling":
            middling_variables.add(name)
    # A level that coincides with the cluster names it better than any range.
    naming = {
        trait.variable
        for trait in profile.traits
        if trait.inside >= _COVERAGE and trait.outside <= 1 - _COVERAGE
    }
    ranked = sorted(scores, key=lambda name: (name not in naming, -scores[name]))
    ranks = {name: rank for rank, name in enumerate(ranked)}
    return Description(
        rows=rows,
        variables=tuple(sorted(variables, key=lambda name: ranks.get(name, len(ranks)))),
        profile=profile,
        others=build_profile(table, np.delete(np.arange(len(table.values)), rows), numeric),
        marks=tuple(marks[name] for name in ranked),
        scores={name: scores[name] for name in ranked},
        p_value=p_value,
        recurrence=recurrence,
        parent=parent,
        separation=separation,
        middling_variables=frozenset(middling_variables),
        projection=project_cluster(table, rows, variables, directions),
    )


def rank_cluster_variables(clusters: Sequence[Description]) -> pd.DataFrame:
    """Tabulate each cluster's variables in order, with clusters and ranks numbered from 1."""
    records = [
        (number, rank, name, score, mark)
        for number, cluster in enumerate(clusters, 1)
        for rank, ((name, score), mark) in enumerate(
            zip(cluster.scores.items(), cluster.marks, strict=True), 1
        )
    ]
    return pd.DataFrame(records, columns=["cluster", "rank", "variable", "score", "description"])


def tabulate_loadings(clusters: Sequence[Description]) -> pd.DataFrame:
    """Tabulate the loadings of rotated clusters, with clusters and directions numbered from 1."""
    records = [
        (number, i + 1, item.variables[j], loading, item.sd_inside[i], item.sd_outside[i])
        for number, cluster in enumerate(clusters, 1)
        if (item := cluster.projection) is not None
        for (i, j), loading in np.ndenumerate(item.loadings)
    ]
    columns = ["cluster", "direction", "variable", "loading", "sd_inside", "sd_outside"]
    return pd.DataFrame(records, columns=columns)


def _format_trait(trait: Trait) -> str:
    coverage = "" if trait.inside >= _COVERAGE else f" in {trait.inside:.0%}"
    return f"{trait.variable} is {trait.level}{coverage}"
