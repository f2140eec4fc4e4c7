"""The ranges and levels of a set of rows, beside the other rows of its table."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.tables.display import Displayable
from entrospace.tables.table import Table

MIN_DIFFERENCE = 0.5  # between two fractions; far beyond chance in a cluster of any size
MAX_EXTRA_TRAITS = 3  # besides those of the cluster's own variables
MAX_SELECTED = 6
MAX_COMPARED_ROWS = 2000  # on each side; they estimate a fraction to about 0.01


@dataclass(frozen=True)
class Trait(Displayable):
    """A level of a categorical variable that marks a cluster.

    Attributes
    ----------
    variable : hashable
        The name of the variable.
    level : str
        The level.
    inside, outside : float
        Its fraction of the cluster's rows, and of the other rows.
    """

    variable: Hashable
    level: str
    inside: float
    outside: float


@dataclass(frozen=True)
class Profile(Displayable):
    """What a cluster's rows look like. What sets them apart most comes first.

    Attributes
    ----------
    ranges : dict
        For each of its numeric variables, the ends of the middle 90% of its rows, as text.
    traits : tuple of Trait
        The levels that mark it.
    """

    ranges: dict[Hashable, tuple[str, str]]
    traits: tuple[Trait, ...]


def build_profile(table: Table, rows: Ints, variables: Sequence[Hashable] | None = None) -> Profile:
    """Describe some `rows` in the given `variables`, or in those that set them apart most."""
    requested = set(table.names if variables is None else variables)
    numeric = [j for j in np.flatnonzero(~table.categorical) if table.names[j] in requested]
    distances = dict(
        zip(
            numeric,
            _compare_columns(table, rows, numeric, _compute_kuiper_distance, 0.0),
            strict=True,
        )
    )
    ranked = sorted(distances, key=lambda j: -round(distances[j], 1))
    if variables is None:
        threshold = min(MIN_DIFFERENCE, 0.8 * max(distances.values(), default=0))
        ranked = [j for j in ranked if distances[j] >= threshold][:MAX_SELECTED]
    ranges = {}
    for j in ranked:
        values = table.values[:, j][rows]
        if len(values := values[~np.isnan(values)]):
            low, high = np.quantile(values, [0.05, 0.95], method="nearest")
            ranges[table.names[j]] = table.format_range(table.names[j], low, high)
    traits = [_find_trait(table, j, rows) for j in np.flatnonzero(table.categorical).tolist()]
    traits.sort(key=lambda trait: trait.outside - trait.inside)
    marking = [trait for trait in traits if trait.inside - trait.outside >= MIN_DIFFERENCE]
    if variables is None:
        return Profile(
            ranges, tuple(marking[:MAX_SELECTED] or traits[: MAX_EXTRA_TRAITS * (not ranges)])
        )
    kept = requested | {trait.variable for trait in marking[:MAX_EXTRA_TRAITS]}
    return Profile(ranges, tuple(trait for trait in traits if trait.variable in kept))


def compute_variable_aucs(table: Table, rows: Ints, variables: Sequence[Hashable]) -> Floats:
    """Compute in each variable the probability that one of `rows` lies above another row.

    >>> from entrospace import as_table
    >>> table = as_table([[5, 1], [6, 4], [1, 2], [2, 3]])
    >>> compute_variable_aucs(table, np.array([0, 1]), ["V1", "V2"])
    array([1. , 0.5])
    """
    indices = {name: j for j, name in enumerate(table.names)}
    return np.array(
        _compare_columns(table, rows, [indices[name] for name in variables], compute_auc, 0.5)
    )


def _compare_columns(
    table: Table,
    rows: Ints,
    columns: Sequence[Any],
    statistic: Callable[[Floats, Floats], float],
    if_empty: float,
) -> list[float]:
    """Compute in each column a `statistic` of the sorted values of `rows` and of the others."""
    others = np.delete(np.arange(len(table.values)), rows)
    sides = [side[:: 1 + len(side) // MAX_COMPARED_ROWS] for side in (rows, others)]
    results = []
    for j in columns:
        a, b = (np.sort(v[~np.isnan(v)]) for v in (table.values[side, j] for side in sides))
        results.append(statistic(a, b) if len(a) and len(b) else if_empty)
    return results


def compute_auc(a: Floats, b: Floats) -> float:
    """Compute P(a > b) for a value of `a` and one of the sorted `b`. Ties count half."""
    return float((b.searchsorted(a, "left") + b.searchsorted(a, "right")).mean() / (2 * len(b)))


def _compute_kuiper_distance(a: Floats, b: Floats) -> float:
    """Compute the largest difference between the two sets' fractions in any interval."""
    both = np.concatenate([a, b])
    difference = a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b)
    return float(np.ptp(difference))


def _find_trait(table: Table, column: int, rows: Ints) -> Trait:
    """Find the level whose fraction of the rows most exceeds its fraction of the others."""
    name = table.names[column]
    codes = np.nan_to_num(table.values[:, column] + 1).astype(np.intp)
    size = len(table.levels[name]) + 1
    totals, members = (np.bincount(part, minlength=size)[1:] for part in (codes, codes[rows]))
    inside = members / max(len(rows), 1)
    outside = (totals - members) / max(len(codes) - len(rows), 1)
    level = int((inside - outside).argmax())
    return Trait(name, table.levels[name][level], float(inside[level]), float(outside[level]))
