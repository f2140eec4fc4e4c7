"""GIGR between two tables, or two sequences of any objects."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Mask, Seed
from entrospace.dependence.clusterers import (
    PreparedClusterer,
    choose_default_k,
    prepare_clusterer,
    resolve_family,
)
from entrospace.dependence.dependent_rows import has_few_series, run_dependent_rows_test
from entrospace.dependence.permutation_test import PermutationResult, run_permutation_test
from entrospace.dependence.permutations import build_missingness_strata, choose_scheme
from entrospace.dependence.rows import build_design_table, build_joint_design
from entrospace.dependence.scales import (
    ContrastBasis,
    build_point_basis,
    build_table_basis,
    wrap_hard_labels,
)
from entrospace.dependence.single_index import Direction
from entrospace.dependence.support import Support
from entrospace.errors import InputError, check_count, resolve_seed
from entrospace.information.gigr import compute_adjusted_gigr, compute_gigr
from entrospace.information.labels import (
    Codes,
    check_aligned,
    combine_columns,
    select_labelled_rows,
)
from entrospace.runtime.blas import limit_blas_threads
from entrospace.sampling.design import SampleDesign
from entrospace.tables.frames import make_positional_names
from entrospace.tables.results import Result, Savable, record_call
from entrospace.tables.subjects import find_time_columns
from entrospace.tables.table import Table

# Significance level at which a categorical column's levels replace the k-means labels.
LEVELS_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Dependence(Result, Savable):
    """GIGR between the clusters of x and y, with a permutation test of independence.

    Attributes
    ----------
    value, reverse : float
        The notes' GIGR of `x_labels` for `y_labels`, and that of `y_labels` for `x_labels`.
    adjusted, reverse_adjusted : float
        The same, adjusted for chance.
    p_value : float
        Of the hypothesis that x and y are independent. Its statistic is not `value`, but a pooled
        chi-square over many clusterings and directions.
    x_columns, y_columns : tuple
        The columns in which the dependence is strongest: along a direction, those whose weight is
        significant. Empty for data without columns.
    x_direction, y_direction : dict or None
        The weight of each standardized column in the linear combination along which the dependence
        is strongest, of unit norm and by decreasing magnitude. None if one column, a pair or a
        clustering of all columns shows it better.
    x_scale, y_scale : int
        The numbers of clusters at which it is clearest. For numbers, 2 is a trend, 3 a bend, and
        more a finer pattern or a tight relation.
        Columns, directions and scales mean little unless `p_value` is small.
    rows : int
        The rows that have a label on both sides.
    x_clusters, y_clusters : int
        The numbers of different labels.
    x_labels, y_labels : ndarray
        The cluster of each row, from 0, with -1 for a row that holds no value.
    skipped : dict
        Under "x" and "y", the reason for each column that was not used.
    notes : tuple of str
        The design if the rows are dependent, any untestable columns, and any duplicate rows.
    series : bool
        Whether the rows are serially dependent.
    design : str
        One line that names the sample design of the test.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> found = table_gigr(x, x[:, 1] ** 2)
    >>> found.p_value, found.x_columns
    (0.001, ('V2',))
    """

    value: float
    adjusted: float
    p_value: float
    reverse: float
    reverse_adjusted: float
    rows: int
    x_clusters: int
    y_clusters: int
    x_columns: tuple[Hashable, ...]
    y_columns: tuple[Hashable, ...]
    x_direction: Direction | None
    y_direction: Direction | None
    x_scale: int
    y_scale: int
    x_labels: Codes = field(repr=False)
    y_labels: Codes = field(repr=False)
    skipped: dict[str, dict[Hashable, str]] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    series: bool = field(repr=False)
    design: str = field(repr=False)

    def __repr__(self) -> str:
        x, y = (
            format_direction(direction, names) if direction else _format_columns(names)
            for names, direction in (
                (self.x_columns, self.x_direction),
                (self.y_columns, self.y_direction),
            )
        )
        summary = (
            f"Dependence(value={self.value:.3f}, adjusted={self.adjusted:.3f}, "
            f"p_value={self.p_value:.3g}, reverse={self.reverse:.3f}, rows={self.rows}, "
            f"clusters={self.x_clusters} x {self.y_clusters}, "
            f"clearest=[{x}] x [{y}] at {self.x_scale} x {self.y_scale})"
        )
        return "\n".join([*self.notes, summary])

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each direction."""
        return pd.DataFrame(
            {
                "given": ["x", "y"],
                "predicted": ["y", "x"],
                "value": [self.value, self.reverse],
                "adjusted": [self.adjusted, self.reverse_adjusted],
                "p_value": self.p_value,
            }
        )


def _format_columns(names: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, names)) if 0 < len(names) <= 3 else "all"


def format_direction(direction: Direction, columns: Collection[Hashable]) -> str:
    """Format the terms of `direction` for up to four of `columns`.

    >>> format_direction({"a": 0.8, "b": -0.59, "c": 0.1}, ("a", "b"))
    '0.80 a - 0.59 b + ...'
    """
    terms = [f"{weight:.2f} {name}" for name, weight in direction.items() if name in columns][:4]
    terms += ["..."] * (len(terms) < len(direction))
    return terms[0] + "".join(f" - {t[1:]}" if t[0] == "-" else f" + {t}" for t in terms[1:])


@record_call
def table_gigr(
    x: Any,
    y: Any,
    *,
    x_clusterer: Any = "centroid",
    y_clusterer: Any = "centroid",
    k: int | None = None,
    shuffles: int = 999,
    subjects: Any = None,
    times: Any = None,
    random_state: Seed = 0,
) -> Dependence:
    """Cluster `x` and `y` apart, measure GIGR between the labels, and test for dependence.

    By default the permutation test pools clusterings of single columns, of pairs and of all
    columns, and searches linear combinations of the numeric columns. A side for which you choose
    the clusterer or `k` is tested on its labels alone.

    Parameters
    ----------
    x, y : DataFrame, array or sequence
        Two tables of the same rows, with numbers, dates, categories and missing values, or any
        objects that the clusterer takes. A named column may be on both sides only if the two
        tables are identical, as when two clusterers are compared.
    x_clusterer, y_clusterer : str, Family, estimator or callable
        The name of a family, a `Family`, a scikit-learn estimator, or a function from the data to
        its labels. See also `by_distance` and `by_label`.
    k : int, optional
        The clusters that a family makes. By default sqrt(rows / 10), from 2 to 32; a categorical
        column keeps its levels if it stands alone, or if the dependence is clearest in it and it
        has more levels than that.
    shuffles : int
        The permutations of the rows. The least p-value is 1 / (shuffles + 1), or twice that
        if there is a test within subjects and one between them.
    subjects, times : array-like, optional
        Each row's subject, and its time. By default they are inferred from the tables as in `scan`.
    random_state : int, RandomState or Generator
        Seeds the clusterers and the shuffles.

    Returns
    -------
    Dependence
        GIGR both ways, the p-value, and the columns and direction of the strongest dependence.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 500)
    >>> table_gigr(x, x**2).p_value
    0.001
    """
    check_count("shuffles", shuffles, 1)
    random_state = resolve_seed(random_state)
    check_aligned(x, y, "x and y")
    rng = np.random.default_rng(random_state)
    x, x_table = build_design_table(x, x_clusterer)
    y, y_table = build_design_table(y, y_clusterer)
    _check_disjoint_columns(x_table, y_table)
    design = build_joint_design(x_table, y_table, subjects, times)
    counted = design.rows
    unique_fraction = len(counted) / len(design.representative)
    sides = []
    for data, clusterer in ((x, x_clusterer), (y, y_clusterer)):
        task = prepare_clusterer(
            data,
            clusterer,
            k=k,
            default_k=lambda rows: choose_default_k(len(rows) * unique_fraction),
        )
        labels = task.run(int(rng.integers(2**31)))
        sides.append(_Side(task, labels, k is None and _is_default_clusterer(clusterer)))
    both = (sides[0].labels >= 0) & (sides[1].labels >= 0)
    tested, test = counted[both[counted]], PermutationResult()
    untestable = _exclude_untestable_columns(sides, (x_table, y_table), design)
    if len(tested) >= 3 and all(side.tested_columns != () for side in sides):
        with limit_blas_threads():
            test = _test_independence(sides[0], sides[1], design, tested, shuffles, rng)
    x_labels, y_labels = (side.labels for side in sides)
    if test.p_value <= LEVELS_ALPHA:
        x_labels, y_labels = map(_Side.select_labels, sides, test.supports, strict=True)
    a, b = select_labelled_rows(x_labels, y_labels)
    is_unique = np.isin(np.flatnonzero((x_labels >= 0) & (y_labels >= 0)), counted, kind="table")
    return Dependence(
        value=compute_gigr(a, b),
        adjusted=compute_adjusted_gigr(a, b, is_unique),
        p_value=test.p_value,
        reverse=compute_gigr(b, a),
        reverse_adjusted=compute_adjusted_gigr(b, a, is_unique),
        rows=len(a),
        x_clusters=int(np.count_nonzero(np.bincount(a))),
        y_clusters=int(np.count_nonzero(np.bincount(b))),
        x_columns=test.supports[0].columns,
        y_columns=test.supports[1].columns,
        x_direction=test.supports[0].direction,
        y_direction=test.supports[1].direction,
        x_scale=test.supports[0].clusters,
        y_scale=test.supports[1].clusters,
        x_labels=x_labels,
        y_labels=y_labels,
        skipped={"x": sides[0].task.skipped, "y": sides[1].task.skipped},
        notes=design.list_notes(untestable),
        series=design.series,
        design=design.description,
    )


def find_shared_columns(x: Table, y: Table) -> list[Hashable]:
    """Find the columns that have the same name and the same values in `x` and `y`."""
    y_columns = dict(zip(y.names, y.values.T, strict=True))
    return [
        name
        for name, values in zip(x.names, x.values.T, strict=True)
        if name in y_columns and np.array_equal(values, y_columns[name], equal_nan=True)
    ]


def _check_disjoint_columns(x: Table, y: Table) -> None:
    """Raise an InputError if two different tables share a column that the user named."""
    shared = find_shared_columns(x, y)
    if len(shared) == len(x.names) == len(y.names):
        return
    generated = {"constant", *make_positional_names(len(x.given or x.names))}
    if named := [name for name in shared if isinstance(name, str) and name not in generated]:
        raise InputError(
            f"x and y both contain the column {named[0]!r}, which always depends on itself; "
            "remove it from one side"
        )


@dataclass(frozen=True)
class _Side:
    """One of the two tables. Unless it is `multiscale`, the test sees only its `labels`."""

    task: PreparedClusterer
    labels: Codes
    multiscale: bool
    tested_columns: tuple[Hashable, ...] | None = None

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return self.task.table.names if self.task.table else ()

    def mark_missing(self, rows: Codes) -> Mask:
        table = self.task.table
        return np.isnan(table.values)[rows] if table else np.zeros((len(rows), 0), bool)

    def build_basis(
        self, rows: Codes, other: _Side, imputed: Mask, rng: np.random.Generator
    ) -> ContrastBasis:
        if not self.multiscale:
            return wrap_hard_labels(self.labels[rows], self.columns)
        if (table := self.task.table) is None:
            return build_point_basis(self.task.items[rows], rng)
        table = table if len(rows) == len(table.values) else table.take(rows)
        table = table.select(self.tested_columns) if self.tested_columns else table
        return build_table_basis(table, len(other.columns) or 1, imputed, rng)

    def select_labels(self, support: Support) -> Codes:
        """Return the levels of the `support` column if they outnumber the k-means clusters."""
        table, (name, *others) = self.task.table, support.columns or (None,)
        if not self.multiscale or others or table is None or name not in table.levels:
            return self.labels
        if support.clusters <= self.labels.max() + 1:
            return self.labels
        levels = table.values[:, table.names.index(name)]
        return np.where(self.labels < 0, -1, combine_columns([levels]))


def _is_default_clusterer(clusterer: Any) -> bool:
    """Check whether the caller has left the choice of clusters open."""
    family = resolve_family(clusterer)
    if family is None or family.k is not None:
        return False
    return family.name == ("hierarchical" if family.distance else "centroid")


def _exclude_untestable_columns(
    sides: list[_Side], tables: tuple[Table, Table], design: SampleDesign
) -> list[Hashable]:
    """Make one side of a series stationary, as shifts require, and list the columns that it loses.

    A side that is tested on its labels cannot lose single columns, and is emptied.
    """
    masks = np.split(design.untestable, [len(tables[0].names)])
    if not has_few_series(design) or not all(mask.any() for mask in masks):
        return []
    lost = [
        mask if side.multiscale and side.task.table else np.ones_like(mask)
        for side, mask in zip(sides, masks, strict=True)
    ]
    i = int(np.argmin([mask.mean() for mask in lost]))
    kept = tuple(compress(tables[i].names, ~lost[i]))
    sides[i] = replace(sides[i], tested_columns=kept)
    names = [
        list(compress(side.columns, mask)) or [name]
        for name, side, mask in zip("xy", sides, masks, strict=True)
    ]
    return names[i] if kept else list(dict.fromkeys(names[0] + names[1]))


def _test_independence(
    x: _Side, y: _Side, design: SampleDesign, rows: Codes, shuffles: int, rng: np.random.Generator
) -> PermutationResult:
    """Run the permutation test that `design` calls for, on `rows`.

    Shared missingness must not count as dependence. So the side with fewer missing values is
    permuted within its missingness patterns, and is imputed at random where that is not possible.
    """
    x_missing, y_missing = x.mark_missing(rows), y.mark_missing(rows)
    permute_x = x_missing.sum() < y_missing.sum()
    strata, imputed = build_missingness_strata(x_missing if permute_x else y_missing)
    imputed |= design.kind != "independent"
    x_basis = x.build_basis(rows, y, imputed & permute_x, rng)
    y_basis = y.build_basis(rows, x, imputed & ~permute_x, rng)
    if not x_basis.scales or not y_basis.scales:
        return PermutationResult()
    if design.kind != "independent":
        has_time = any(side.task.table and find_time_columns(side.task.table) for side in (x, y))
        return run_dependent_rows_test(
            x_basis, y_basis, design.take(rows), shuffles, rng, has_time_column=has_time
        )
    scheme = choose_scheme(strata, x_basis.width * y_basis.width, rng)
    return run_permutation_test(x_basis, y_basis, scheme, shuffles, rng)
