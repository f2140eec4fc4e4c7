"""Clusters of rows, each in its own variables."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints, Seed
from entrospace.cluster import constants
from entrospace.cluster.partition import Separation
from entrospace.cluster.sampling import check_not_distances
from entrospace.cluster.selection import ClusterCandidate, select_cluster_model
from entrospace.errors import resolve_seed
from entrospace.formatting import format_list
from entrospace.information.g_test import check_alpha
from entrospace.runtime.blas import limit_blas_threads
from entrospace.runtime.threads import map_in_threads
from entrospace.sampling.design import build_sample_design
from entrospace.tables.columns import as_table
from entrospace.tables.display import Displayable
from entrospace.tables.results import Result
from entrospace.tables.table import Table

# The cells of a cluster whose moments are computed at a time.
CHUNK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Cluster(Result):
    """Rows that lie close together in some variables, and apart from the other rows.

    Attributes
    ----------
    variables : tuple
        The names of its own variables, in column order.
    rows : ndarray of int
        The indices of its rows in the data, ascending.
    centre, spread : tuple of float
        The mean and standard deviation of those rows in each variable. For a category they are the
        index of the commonest level among the sorted levels, and NaN.
    p_value : float
        The p-value of the null hypothesis that the table is one unimodal population, corrected for
        the search. The groups of a partition share one.
    parent : int or None
        The index of the smallest cluster that contains it.
    separation : {"separated", "overlapping"}
        Whether a density dip bounds it, or only the fit of the mixture supports it.
    directions : ndarray or None
        For a rotated cluster, the orthonormal directions in which it is narrow: one to a row, with
        a column for each of `variables`, in the data's units.

    Examples
    --------
    >>> from entrospace import subspace_clusters
    >>> cluster = find_clusters(subspace_clusters(position=2).values)[1]
    >>> cluster.variables, len(cluster.rows), round(cluster.centre[0], 1)
    (('V3', 'V4', 'V5'), 1000, -2.0)
    """

    variables: tuple[Hashable, ...]
    rows: Ints
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    p_value: float
    parent: int | None = None
    separation: Separation = "separated"
    directions: Floats | None = None

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.variables, self.rows.tobytes()))

    def __repr__(self) -> str:
        p_value = f"= {self.p_value:.2g}" if self.p_value > 1e-300 else "< 1e-300"
        return f"Cluster({len(self.rows)} rows in {format_list(self.variables, 12)}; p {p_value})"


@dataclass(frozen=True, eq=False)
class _Predictor:
    """Codes rows like `table`, which has none, and maps the model's labels to cluster `indices`."""

    table: Table
    predict: Callable[[Floats], Ints]
    indices: Ints


@dataclass(frozen=True, repr=False)
class Clusters(Sequence[Cluster], Displayable):
    """The clusters of a table, as a sequence with the largest first.

    Attributes
    ----------
    clusters : tuple of Cluster
        The clusters. They may nest and share rows.
    labels : ndarray of int
        One partition of the rows: the index of each row's cluster, or -1 for none. Where groups
        fill the table it is the row's group, and otherwise its likeliest cluster.
    notes : tuple of str
        The sample design unless the rows are independent, and cautions such as duplicate rows.

    Examples
    --------
    >>> from entrospace import subspace_clusters
    >>> clusters = find_clusters(subspace_clusters(position=2).values)
    >>> np.bincount(clusters.labels + 1).tolist()
    [7500, 1500, 1000]
    """

    clusters: tuple[Cluster, ...]
    labels: Ints = field(compare=False)
    notes: tuple[str, ...] = field(compare=False)
    _predictor: _Predictor = field(compare=False)

    def __len__(self) -> int:
        return len(self.clusters)

    @overload
    def __getitem__(self, index: int) -> Cluster: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Cluster, ...]: ...
    def __getitem__(self, index: int | slice) -> Cluster | tuple[Cluster, ...]:
        return self.clusters[index]

    def __repr__(self) -> str:
        lines = "".join(
            f"\n  {i}: {cluster!r}"
            + ("" if cluster.parent is None else f" in {cluster.parent + 1}")
            for i, cluster in enumerate(self, 1)
        )
        count = f"{len(self) or 'No'} cluster{'' if len(self) == 1 else 's'}"
        return "\n".join([*self.notes, count + lines])

    def predict(self, data: Any) -> Ints:
        """Label other rows, as `labels` does those of the data.

        Parameters
        ----------
        data : DataFrame or 2-D array
            Rows with the same columns, matched by name in a frame and by position in an array.

        Returns
        -------
        ndarray of int
            The index of each row's cluster, or -1 for none.

        Examples
        --------
        >>> x = np.random.default_rng(0).normal(size=(2000, 3))
        >>> x[:100] = 1 + x[:100] / 100
        >>> find_clusters(x).predict([[1, 1, 1], [0, 0, 0]]).tolist()
        [0, -1]
        """
        predictor = self._predictor
        with limit_blas_threads():
            return predictor.indices[predictor.predict(predictor.table.encode_rows(data).values)]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each variable of each cluster. Clusters are numbered from 1."""
        return pd.DataFrame(
            [
                (i, variable, centre, spread, len(cluster.rows), cluster.p_value)
                for i, cluster in enumerate(self, 1)
                for variable, centre, spread in zip(
                    cluster.variables, cluster.centre, cluster.spread, strict=True
                )
            ],
            columns=["cluster", "variable", "centre", "spread", "rows", "p_value"],
        )


def find_clusters(data: Any, *, alpha: float = 0.05, random_state: Seed = 0) -> Clusters:
    """Find the clusters of a table, each with its own variables, rows and p-value.

    It finds clusters that are narrow in some variables or directions against a background, and
    groups that partition the table. Smooth dependence is no cluster.

    Parameters
    ----------
    data : DataFrame, 2-D array or Table
        Rows by variables: numbers, dates, ratings or categories, with or without missing values.
    alpha : float
        The significance level: the probability of any cluster in a unimodal table.
    random_state : int, RandomState or Generator
        Seeds the sample of a long table, the starts of the fits, and the bootstrap.

    Returns
    -------
    Clusters
        A sequence of `Cluster`, largest first, with `labels` and `predict`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(2000, 6))
    >>> x[:100, 1:4] = 1 + x[:100, 1:4] / 100
    >>> [(cluster.variables, len(cluster.rows)) for cluster in find_clusters(x)]
    [(('V2', 'V3', 'V4'), 100)]
    """
    check_alpha(alpha)
    seed, table = resolve_seed(random_state), as_table(data)
    check_not_distances(table)
    design = build_sample_design(table)
    with limit_blas_threads():
        model = select_cluster_model(replace(table, design=design), design, alpha, seed)
    candidates = sorted(model.clusters, key=lambda candidate: -len(candidate.rows))
    # The last entry serves the label -1.
    indices = np.full(model.label_count + 1, -1)
    for index, candidate in enumerate(candidates):
        if candidate.label is not None:
            indices[candidate.label] = index

    def build_cluster(index: int) -> Cluster:
        return _build_cluster(
            table, candidates[index], _find_parent(candidates[index], candidates[:index])
        )

    clusters = map_in_threads(
        build_cluster, range(len(candidates)), worthwhile=table.values.size > CHUNK_CELLS / 4
    )
    labels = indices[model.labels]
    labels.flags.writeable = False
    return Clusters(
        tuple(clusters),
        labels,
        design.list_notes(),
        _Predictor(table.take([]), model.predict, indices),
    )


def _find_parent(cluster: ClusterCandidate, larger: list[ClusterCandidate]) -> int | None:
    """Find the index of the last, and so the smallest, of the `larger` clusters that contain it."""
    rows = cluster.rows[:: 1 + len(cluster.rows) // 10_000]
    for index, other in reversed(list(enumerate(larger))):
        shared = other.rows.take(other.rows.searchsorted(rows), mode="clip") == rows
        if shared.mean() >= constants.CONTAINMENT_FRACTION:
            return index
    return None


def _build_cluster(table: Table, candidate: ClusterCandidate, parent: int | None) -> Cluster:
    rows, columns = candidate.rows, candidate.columns
    width = max(1, CHUNK_CELLS // len(rows))
    centre, spread = np.full((2, len(columns)), np.nan)
    for start in range(0, len(columns), width):
        part = slice(start, start + width)
        centre[part], spread[part] = _compute_moments(table.values[np.ix_(rows, columns[part])])
    for i in np.flatnonzero(table.categorical[columns]):
        codes = table.values[rows, columns[i]]
        centre[i] = np.bincount(codes[codes >= 0].astype(np.intp), minlength=1).argmax()
        spread[i] = np.nan
    rows.flags.writeable = False
    # A group that lacks a variable altogether has no centre in it.
    known = ~np.isnan(centre) | np.isnan(centre).all()
    return Cluster(
        variables=tuple(table.names[j] for j in columns[known]),
        rows=rows,
        centre=tuple(centre[known].tolist()),
        spread=tuple(spread[known].tolist()),
        p_value=float(candidate.p_value),
        parent=parent,
        separation=candidate.separation,
        directions=candidate.directions,
    )


def _compute_moments(cells: Floats) -> tuple[Floats, Floats]:
    """Compute the mean and standard deviation of each column's finite values, overwriting them."""
    finite = np.isfinite(cells)
    cells[~finite] = 0
    # Dividing by a power of two is exact, and keeps the squares of huge values finite.
    unit = np.ldexp(0.5, np.frexp(np.abs(cells).max(axis=0))[1])
    cells /= unit
    with np.errstate(all="ignore"):
        mean = cells.sum(axis=0) / finite.sum(axis=0)
        cells -= mean
        cells *= finite
    squares = np.einsum("ij,ij->j", cells, cells)
    return mean * unit, np.sqrt(squares / np.maximum(finite.sum(axis=0) - 1, 1)) * unit
