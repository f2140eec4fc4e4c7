"""The stability of a clusterer, R_C,C(X;X): GIGR between its runs on the same data."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from entrospace.arrays import Floats, Seed
from entrospace.cluster.choice import choose_k
from entrospace.cluster.points import Points
from entrospace.dependence.clusterers import (
    Family,
    PreparedClusterer,
    prepare_clusterer,
    sort_rows_by_content,
)
from entrospace.dependence.rows import build_design_table
from entrospace.errors import InputError, check_count, resolve_seed
from entrospace.information.gigr import (
    compute_adjusted_matrix,
    compute_gigr_matrix,
    compute_off_diagonal_mean,
)
from entrospace.information.labels import (
    Codes,
    build_contingency_table,
    combine_columns,
    select_labelled_rows,
)
from entrospace.runtime.blas import limit_blas_threads
from entrospace.sampling.design import SampleDesign, attach_design, build_sample_design
from entrospace.tables.results import Result, Savable, record_call
from entrospace.tables.table import Table

FRACTION, NOISE = 0.8, 0.1
Perturbation = Literal["restart", "resample", "noise"]


@dataclass(frozen=True, eq=False)
class Stability(Result, Savable):
    """Agreement between repeated runs of a clusterer.

    Attributes
    ----------
    mean : float
        The mean GIGR between different runs; 1 if all agree.
    interval : tuple of float
        Its 95% interval over runs.
    adjusted : float
        The mean adjusted GIGR over the same pairs of runs, so at most `mean`.
    under : str
        What changed between the runs.
    pairwise : ndarray
        Entry [i, j] is the GIGR of run i for run j.
    labels : ndarray
        A typical clustering: the cluster of each row, from 0, with -1 for a row without values.
    clusters : DataFrame
        For each cluster of `labels`, its rows and its stability: the mean Jaccard index with its
        best match in another run.
    skipped : dict
        The reason for each column that was not used.
    notes : tuple of str
        The design if the rows are dependent, and any duplicate rows.

    Examples
    --------
    >>> stability([0, 1, 2, 100, 101], k=2).clusters["rows"].tolist()
    [3, 2]
    """

    mean: float
    interval: tuple[float, float]
    adjusted: float
    under: str
    pairwise: Floats = field(repr=False)
    labels: Codes = field(repr=False)
    clusters: pd.DataFrame = field(repr=False)
    skipped: dict[Hashable, str] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __repr__(self) -> str:
        low, high = self.interval
        summary = (
            f"Stability(mean={self.mean:.3f}, interval=({low:.3f}, {high:.3f}), "
            f"under={self.under!r}, runs={len(self.pairwise)}, clusters={len(self.clusters)})"
        )
        return "\n".join([*self.notes, summary])

    def to_frame(self) -> pd.DataFrame:
        """One row for each cluster."""
        return self.clusters.copy()


@record_call
def stability(
    data: Any,
    clusterer: Any = "centroid",
    *,
    runs: int = 20,
    k: int | None = None,
    under: Perturbation = "restart",
    fraction: float = FRACTION,
    noise: float = NOISE,
    subjects: Any = None,
    times: Any = None,
    random_state: Seed = 0,
) -> Stability:
    """Run `clusterer` repeatedly, each time with a new seed, and measure how well the runs agree.

    Stable clusters need not be real: even one Gaussian is cut in the same way run after run.
    `choose_k` tells whether there are clusters.

    Parameters
    ----------
    data : DataFrame, array or sequence
        A table, which may have missing values, or any objects that `clusterer` takes.
    clusterer : str, Family, estimator or callable
        The name of a family, a `Family`, a scikit-learn estimator, or a function from the data to
        its labels. The function gets a seed if it has a parameter `random_state` or `seed`.
    runs : int
        How often to cluster; at least 2.
    k : int, optional
        The clusters that a family makes. By default as many as `choose_k` finds, but at least 2.
    under : {"restart", "resample", "noise"}
        What changes between runs: the seed alone, also the rows, or also the values. Duplicate
        rows are perturbed together. Whole subjects, or blocks of a time series, are resampled.
    fraction : float
        The fraction of the rows in each run under "resample", above 0.5 and below 1.
    noise : float
        The Gaussian noise under "noise", in standard deviations of each column.
    subjects, times : array-like, optional
        Each row's subject, and its time. By default they are inferred from a table as in `scan`.
    random_state : int, RandomState or Generator
        Seeds the runs.

    Returns
    -------
    Stability
        The mean GIGR between runs with its interval, and the stability of each cluster.

    Examples
    --------
    >>> stability([0, 1, 2, 100, 101, 102], "kmeans", k=2).mean
    1.0
    """
    check_count("runs", runs, 2)
    random_state = resolve_seed(random_state)
    if under not in ("restart", "resample", "noise"):
        raise InputError(f"under must be 'restart', 'resample' or 'noise', got {under!r}")
    if not 0.5 < fraction < 1:
        raise InputError(
            f"fraction must lie above 0.5, so that runs overlap, and below 1, got {fraction}"
        )
    if not 0 < noise < np.inf:
        raise InputError(f"noise must be above 0, got {noise}")
    if k is not None and not isinstance(clusterer, str | Family):
        raise InputError("k applies to a family by name; set it on your own clusterer instead")
    data, table = build_design_table(data, clusterer)
    design = build_sample_design(table, subjects=subjects, times=times)

    def choose_default_k(points: Points) -> int:
        source = replace(table, design=design) if data is table else points
        return max(2, choose_k(source, random_state=random_state).k)

    task = prepare_clusterer(data, clusterer, k=k, default_k=choose_default_k, repeat=True)
    return _compare_runs(task, design, runs, under, random_state, fraction, noise)


def score_refitted_partitions(
    table: Table, labels: Codes, *, k_max: int, under: Perturbation, runs: int, random_state: int
) -> Stability:
    """Run `choose_k` again on changed data, free to pick any k, and score `labels` by the runs."""
    table, order = attach_design(table), sort_rows_by_content(table.values)
    order = order[labels[order] >= 0]

    def assign_labels(items: Any, seed: int) -> Codes:
        # A subsample inherits the design of the whole table, instead of deciding its own.
        changed = table.take(order if under == "noise" else items)
        if under == "noise":
            levels = [len(table.levels[name]) for name in table.names if name in table.levels]
            codes = items[:, table.categorical].round()
            items[:, table.categorical] = np.clip(codes, 0, np.subtract(levels, 1))
            changed = replace(changed, values=items)
        return choose_k(changed, k_max=k_max, random_state=seed).labels

    items = table.values[order] if under == "noise" else order
    task = PreparedClusterer(items, labels >= 0, assign_labels, table, order=order)
    return _compare_runs(task, table.design, runs, under, random_state, labels=labels)


def _compare_runs(
    task: PreparedClusterer,
    design: SampleDesign,
    runs: int,
    under: Perturbation,
    random_state: int,
    fraction: float = FRACTION,
    noise: float = NOISE,
    labels: Codes | None = None,
) -> Stability:
    """Compare the runs with each other, and with `labels` or else with a typical clustering."""
    rng = np.random.default_rng(random_state)
    with limit_blas_threads():
        if under == "restart" and task.deterministic:
            labellings = [task.run(0)] * runs
        elif under == "restart":
            labellings = [task.run(int(rng.integers(2**31))) for _ in range(runs)]
        elif under == "resample":
            labellings = list(_run_on_subsamples(task, design, runs, fraction, rng))
        else:
            labellings = list(_run_with_noise(task, design, runs, noise, rng))
    pairwise = compute_gigr_matrix(labellings)
    counted = np.zeros(len(task.present), bool)
    counted[design.rows] = True
    others = labellings
    if labels is None and under == "restart":
        typical = int(np.argmax((pairwise + pairwise.T).sum(axis=0).round(9)))
        labels, others = labellings[typical], labellings[:typical] + labellings[typical + 1 :]
    elif labels is None:
        labels = task.run(int(rng.integers(2**31)))
    return Stability(
        mean=compute_off_diagonal_mean(pairwise),
        interval=_compute_interval(pairwise),
        adjusted=compute_off_diagonal_mean(compute_adjusted_matrix(labellings, pairwise, counted)),
        under=under,
        pairwise=pairwise,
        labels=labels,
        clusters=_score_clusters(labels, others),
        skipped=task.skipped,
        notes=design.list_notes(),
    )


def _run_on_subsamples(
    task: PreparedClusterer,
    design: SampleDesign,
    runs: int,
    fraction: float,
    rng: np.random.Generator,
) -> Iterator[Codes]:
    """Cluster subsamples of a `fraction` of the sampling units, drawn without replacement."""
    units = combine_columns([design.units[task.indices]])
    count = int(units.max()) + 1
    for _ in range(runs):
        seed, taken = int(rng.integers(2**31)), np.zeros(count, bool)
        taken[rng.permutation(count)[: math.ceil(fraction * count)]] = True
        yield task.run(seed, rows=np.flatnonzero(taken[units]))


def _run_with_noise(
    task: PreparedClusterer, design: SampleDesign, runs: int, noise: float, rng: np.random.Generator
) -> Iterator[Codes]:
    """Cluster the values plus Gaussian noise, which is equal for duplicate rows."""
    values = np.asarray(task.items)
    if values.dtype.kind not in "iuf" or task.pairwise:
        raise InputError("noise needs columns of numbers; use under='resample' for other data")
    spread = noise * np.nanstd(values, axis=0)
    unique_rows = combine_columns([design.representative[task.indices]])
    for _ in range(runs):
        seed, shift = int(rng.integers(2**31)), spread * rng.standard_normal(values.shape)
        yield task.run(seed, items=task.items + shift[unique_rows])


def _compute_interval(pairwise: Floats) -> tuple[float, float]:
    """Compute a 95% jackknife interval over runs, since pairs that share a run are dependent."""
    runs, mean = len(pairwise), compute_off_diagonal_mean(pairwise)
    if runs < 3:
        return 0.0, 1.0
    run_totals = pairwise.sum(axis=0) + pairwise.sum(axis=1) - 2 * pairwise.diagonal()
    error = np.sqrt(runs - 1) * np.std(run_totals) / ((runs - 1) * (runs - 2))
    # The jackknife shrinks when the runs happen to spread evenly over a few outcomes.
    error = max(error, pairwise[~np.eye(runs, dtype=bool)].std() / np.sqrt(runs))
    half_width = float(stdtrit(runs - 1, 0.975) * error)
    return max(mean - half_width, 0.0), min(mean + half_width, 1.0)


def _score_clusters(labels: Codes, others: list[Codes]) -> pd.DataFrame:
    """Compute each cluster's mean best-match Jaccard index over the runs (Hennig, 2007).

    Runs without any of its rows are skipped. A run with a single cluster scores 0.
    """
    sizes = np.bincount(labels[labels >= 0])
    best = np.full((len(others), len(sizes)), np.nan)
    for row, other in zip(best, others, strict=True):
        x, y, shared, x_sizes, y_sizes = build_contingency_table(
            *select_labelled_rows(labels, other)
        )
        np.fmax.at(row, x, shared / (x_sizes[x] + y_sizes[y] - shared))
        if np.count_nonzero(y_sizes) == 1 < np.count_nonzero(x_sizes):
            row[x] = 0
    jaccard = pd.DataFrame(best).mean()
    return pd.DataFrame({"cluster": np.arange(len(sizes)), "rows": sizes, "stability": jaccard})
