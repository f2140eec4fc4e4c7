"""The notes' pipeline up to the MCE matrix, and the scores of that matrix."""

import itertools
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from entrospace.config.settings import Row
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.execution.methods.structure import Matrix
from entrospace.information.discretization import (
    Bins,
    compute_bin_count,
    discretize_table,
    round_bin_count,
)
from entrospace.information.pairs import PairStatistics, pair_statistics
from entrospace.studies.recovery.samples import Sample
from entrospace.studies.recovery.scores import get_rotation_partners
from entrospace.subspaces.ordering import order_positions, predict_leaf_contiguity
from entrospace.tables.columns import as_table

CLASSINGS = ("nested_means", "equal_count")
ORDERS = ("svd", "mst", "leaf")
MATRIX_SCORES = {
    "classes_used": Score("Classes per variable"),
    "strength": Score("1 - MCE of the true pairs", within=UNIT_INTERVAL),
    "turned_strength": Score("1 - MCE of the turned variable's pairs", within=UNIT_INTERVAL),
    "cell_share": Score("Share of the cluster in its fullest cell", within=UNIT_INTERVAL),
    "distance": Score("Distance of the clusters from the centre"),
    "contiguous_svd": Score("SVD order keeps every block in one piece", yes_or_no=True),
    "contiguous_mst": Score("MST order keeps every block in one piece", yes_or_no=True),
    "contiguous_leaf": Score("Optimal leaf order keeps every block in one piece", yes_or_no=True),
}


@dataclass(frozen=True, eq=False)
class BinnedTable:
    """One dataset under one classing. `names` leaves out constant variables."""

    names: tuple[Hashable, ...]
    classes: Bins
    n_classes: int
    seconds: float


@dataclass(frozen=True, eq=False)
class CountedPairs:
    pairs: PairStatistics
    seconds: float


def discretize_sample(
    values: Matrix | pd.DataFrame, n_classes: int | None, classings: Sequence[str] = CLASSINGS
) -> dict[str, BinnedTable]:
    """Discretize under each classing. Nested means rounds `n_classes` down to a power of two."""
    started = time.perf_counter()
    # Screening and binning both read whole columns.
    table = as_table(np.asfortranarray(values) if isinstance(values, np.ndarray) else values)
    shared, results = time.perf_counter() - started, {}
    for classing in classings:
        started, count = time.perf_counter(), n_classes and round_bin_count(n_classes, classing)
        classes = discretize_table(table, classing, count)
        count = count or compute_bin_count(len(values), classing)
        seconds = shared + time.perf_counter() - started
        results[classing] = BinnedTable(table.names, classes, count, seconds)
    return results


def count_sample_pairs(binned: BinnedTable) -> CountedPairs:
    started = time.perf_counter()
    return CountedPairs(pair_statistics(binned.classes), time.perf_counter() - started)


def expand_matrix(binned: BinnedTable, pairs: PairStatistics, names: list[str]) -> Matrix:
    """Return the MCE matrix of all the variables, with NaN for constant ones."""
    if list(binned.names) == names:
        return pairs.mce
    usable = list(binned.names)
    return pd.DataFrame(pairs.mce, usable, usable).reindex(index=names, columns=names).to_numpy()


def score_matrix(binned: BinnedTable, pairs: PairStatistics, sample: Sample) -> Row:
    """Score a planted dataset's true pairs, the splitting of its clusters, and the orders."""
    row: Row = {"classes_used": binned.n_classes}
    truth, values, names = sample.truth.subspaces, sample.values, sample.names
    if not truth or isinstance(values, pd.DataFrame):
        return row
    matrix = expand_matrix(binned, pairs, names)
    indices = {name: j for j, name in enumerate(binned.names)}
    strengths, rotated, fractions, distances = [], [], [], []
    for planted in truth:
        columns = [names.index(name) for name in planted.variables]
        distances.append(np.abs(values.take(planted.rows, axis=0).T[columns].mean(axis=1)).mean())
        members = [indices[name] for name in planted.variables]
        classes = binned.classes[members].take(planted.rows, axis=1).astype(np.intp) + 1
        first = classes * (classes.max() + 1)
        for i, j in itertools.combinations(range(len(members)), 2):
            strengths.append(1 - pairs.mce[members[i], members[j]])
            rotated += strengths[-1:] * (i == 0)
            cells = np.bincount(first[i] + classes[j])
            fractions.append(cells.max() / len(planted.rows))
    row |= {
        "strength": np.mean(strengths),
        "turned_strength": np.mean(rotated),
        "cell_share": np.mean(fractions),
        "distance": np.mean(distances),
    }
    ignored = get_rotation_partners(sample.truth)
    blocks = [np.array([name in planted.variables for name in names]) for planted in truth]
    counted = np.array([name not in ignored for name in names])
    for method in ORDERS:
        contiguous = predict_leaf_contiguity(matrix, blocks, counted) if method == "leaf" else None
        if contiguous is None:
            order = [j for j in order_positions(matrix, method) if counted[j]]
            spans = [np.flatnonzero(block[order]) for block in blocks]
            contiguous = all(span[-1] - span[0] == len(span) - 1 for span in spans)
        row[f"contiguous_{method}"] = float(contiguous)
    return row
