"""The generalized information gain ratio, R(X;Y) = I(X;Y) / H(Y), between labellings."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Mask
from entrospace.errors import InputError
from entrospace.information.expected_information import compute_expected_information
from entrospace.information.kernel import compute_mutual_information_matrix
from entrospace.information.labels import (
    Codes,
    ContingencyTable,
    build_contingency_table,
    check_aligned,
    encode_labels,
    select_labelled_rows,
)
from entrospace.tables.frames import convert_to_pandas


def gigr(x_labels: Any, y_labels: Any) -> float:
    """Compute the fraction of the entropy of `y_labels` that knowing `x_labels` removes.

    This is the generalized information gain ratio, R(X;Y) = I(X;Y) / H(Y).

    Parameters
    ----------
    x_labels, y_labels : sequence
        A hashable label for each row. A row whose label is None or NaN is left out. Numbers and
        times that seldom repeat are refused as measurements, unless they only number the clusters
        or are a `pandas.Categorical`; `table_gigr` takes measurements.

    Returns
    -------
    float
        From 0 to 1. It is 0 if `y_labels` has one class.

    Examples
    --------
    >>> gigr(["a", "a", "b", "c"], [0, 0, 1, 1])
    1.0
    """
    return compute_gigr(*_encode_pair(x_labels, y_labels, strict=True))


def adjusted_gigr(x_labels: Any, y_labels: Any) -> float:
    """Compute GIGR adjusted for chance: (I - E[I]) / (H(Y) - E[I]), with E over all permutations.

    Parameters
    ----------
    x_labels, y_labels : sequence
        Labels as for `gigr`. Whole numbers are always taken for labels.

    Returns
    -------
    float
        At most 1. It averages 0 for independent labels however many there are, and may be negative.

    Examples
    --------
    >>> gigr([0, 1, 2, 3], [0, 0, 1, 1]), adjusted_gigr([0, 1, 2, 3], [0, 0, 1, 1])
    (1.0, 0.0)
    """
    return compute_adjusted_gigr(*_encode_pair(x_labels, y_labels, strict=False))


def gigr_matrix(runs: Iterable[Any]) -> Floats:
    """Compute GIGR between all pairs of labellings.

    Parameters
    ----------
    runs : iterable of sequences
        Labellings of the same rows, each as for `gigr`. A DataFrame has one in each column.

    Returns
    -------
    ndarray
        Entry [i, j] is `gigr(runs[i], runs[j])`.

    Examples
    --------
    >>> gigr_matrix([[0, 1, 2, 3], [0, 0, 1, 1]]).round(2).tolist()
    [[1.0, 1.0], [0.5, 1.0]]
    """
    if isinstance(runs := convert_to_pandas(runs), pd.DataFrame):
        runs = [column for _, column in runs.items()]
    runs = list(runs)
    if not runs:
        raise InputError("runs: expected at least one labelling, got 0")
    codes = [encode_labels(run, f"runs[{i}]", strict=True) for i, run in enumerate(runs)]
    for i, run in enumerate(runs):
        check_aligned(runs[0], run, f"runs[0] and runs[{i}]")
    return compute_gigr_matrix(codes)


def compute_gigr_matrix(codes: list[Codes]) -> Floats:
    """Compute `gigr_matrix` of codes from 0, where -1 marks an unlabelled row."""
    # The kernel's entropies are those of a labelling's own rows, not of the rows a pair shares.
    if any(run.min(initial=0) < 0 or not len(run) for run in codes):
        return np.array([[compute_gigr(*select_labelled_rows(x, y)) for y in codes] for x in codes])
    information = compute_mutual_information_matrix(np.array(codes, dtype=np.int32))
    entropy = np.where([run.any() for run in codes], information.diagonal(), np.inf)
    return np.asarray(np.clip(information / entropy, 0, 1))


def compute_adjusted_matrix(codes: list[Codes], ratios: Floats, counted: Mask) -> Floats:
    """Compute the adjusted GIGR of all pairs of different runs, from their GIGR matrix.

    The adjustment needs only the cluster sizes on the rows that two runs share.
    """
    labelled = [run >= 0 for run in codes]
    same_rows = all(np.array_equal(rows, labelled[0]) for rows in labelled)

    @cache
    def count_margins(run: int, other: int) -> tuple[float, Codes]:
        shared = labelled[run] & labelled[other]
        entropy = _compute_entropy(np.bincount(codes[run][shared]))
        return entropy, np.bincount(codes[run][shared & counted])

    adjusted = ratios.copy()
    for i, j in combinations(range(len(codes)), 2):
        x_entropy, x_sizes = count_margins(i, i if same_rows else j)
        y_entropy, y_sizes = count_margins(j, j if same_rows else i)
        expected = compute_expected_information(x_sizes, y_sizes)
        adjusted[i, j] = _adjust_ratio(ratios[i, j], y_entropy, expected)
        adjusted[j, i] = _adjust_ratio(ratios[j, i], x_entropy, expected)
    return adjusted


def compute_off_diagonal_mean(matrix: Floats) -> float:
    """Compute the mean off-diagonal entry of a `gigr_matrix`."""
    return float(matrix[~np.eye(len(matrix), dtype=bool)].mean())


def compute_gigr(x: Codes, y: Codes) -> float:
    """Compute `gigr` of codes from 0."""
    entropy, conditional = _compute_entropies(build_contingency_table(x, y))
    return max(1 - conditional / entropy, 0.0) if entropy else 0.0


def compute_adjusted_gigr(x: Codes, y: Codes, counted: Mask | None = None) -> float:
    """Compute `adjusted_gigr` of codes from 0, with E[I] from the `counted` rows alone."""
    table = build_contingency_table(x, y)
    entropy, conditional = _compute_entropies(table)
    x_sizes, y_sizes = table.x_sizes, table.y_sizes
    if counted is not None:
        x_sizes, y_sizes = np.bincount(x[counted]), np.bincount(y[counted])
    expected = compute_expected_information(x_sizes, y_sizes)
    return _adjust_ratio(1 - conditional / entropy, entropy, expected) if entropy else 0.0


def _adjust_ratio(value: float, entropy: float, expected: float) -> float:
    """Compute (I - E[I]) / (H - E[I]) from `value` = I / H; rounding cannot make it larger."""
    if not entropy or entropy - expected <= 1e-9 * entropy:
        return 0.0
    return value - (1 - value) * max(expected, 0) / (entropy - expected)


def _encode_pair(x_labels: Any, y_labels: Any, *, strict: bool) -> tuple[Codes, Codes]:
    x, y = _encode_side(x_labels, "x_labels", strict), _encode_side(y_labels, "y_labels", strict)
    check_aligned(x_labels, y_labels, "x_labels and y_labels")
    return select_labelled_rows(x, y)


def _encode_side(labels: Any, name: str, strict: bool) -> Any:
    """Encode `labels`. Booleans and small non-negative integers are returned without a copy."""
    dtype = getattr(labels, "dtype", None)
    if isinstance(dtype, np.dtype) and np.can_cast(dtype, np.intp) and not np.ma.isMA(labels):
        values = np.asarray(labels)
        if values.ndim == 1 and 0 <= values.min(initial=0) <= values.max(initial=0) < len(values):
            return values
    return encode_labels(labels, name, strict=strict)


def _compute_entropies(table: ContingencyTable) -> tuple[float, float]:
    """Compute H(Y) and H(Y|X) as sums of non-negative terms, which avoids cancellation."""
    conditional = (table.counts * np.log(table.x_sizes[table.x] / table.counts)).sum()
    return _compute_entropy(table.y_sizes), float(conditional / table.counts.sum())


def _compute_entropy(sizes: Codes) -> float:
    sizes, row_count = sizes[sizes > 0], sizes.sum()
    return float((sizes * np.log(row_count / sizes)).sum() / row_count)
