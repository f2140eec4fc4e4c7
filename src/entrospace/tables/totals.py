"""Detect rows that are totals. A label makes a row a candidate, and only arithmetic proves it."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from entrospace.arrays import Floats, Mask

TOTAL_LABEL = (
    r"(?i)\b((?:sub|grand|zwischen|gesamt)?(?:total|totals|totale|totales|totaal|sum|summe|summa"
    r"|suma|somme|gesamt|ergebnis|result|mean|average|avg|mittelwert|moyenne|all|overall))\b"
)
# The largest accepted probability that data rows equal the sums or means by coincidence.
MAX_COINCIDENCE_PROBABILITY = 1e-4
_MAX_DECIMALS = 12
_SAMPLE_SIZE = 2000
# After this many distinct labels have failed, they are free text, and the search stops.
_MAX_FAILED_LABELS = 200
_FLOAT_TOLERANCE = 1e-11


def find_total_labels(text_columns: Sequence[Any]) -> dict[int, str]:
    """Map each row index to its first cell that matches `TOTAL_LABEL`, in Arrow string columns."""
    labels: dict[int, str] = {}
    for cells in reversed(text_columns):
        levels = pc.unique(cells)
        if len(levels := levels.filter(pc.match_substring_regex(levels, TOTAL_LABEL))):
            matches = pc.is_in(cells, levels)
            row_indices = np.flatnonzero(matches.to_numpy()).tolist()
            labels.update(zip(row_indices, cells.filter(matches).to_pylist(), strict=True))
    return labels


def find_totals(labels: dict[int, str], columns: Sequence[Any]) -> Mask:
    """Mark the rows in `labels` that provably aggregate the rows above them, or those below."""
    row_count = len(columns[0])
    is_total = np.zeros(row_count, dtype=bool)
    numeric = [pd.Series(column) for column in columns if column.dtype.kind in "iuf"]
    if not numeric:
        return is_total
    values = np.column_stack([column.to_numpy(float, na_value=np.nan) for column in numeric])
    values[np.isinf(values)] = np.nan
    with np.errstate(all="ignore"):
        is_total[_find_proven_totals(labels, values)] = True
        if not is_total.any():
            reversed_labels = {row_count - 1 - i: label for i, label in labels.items()}
            is_total[::-1][_find_proven_totals(reversed_labels, values[::-1])] = True
    return is_total


def _find_proven_totals(labels: dict[int, str], values: Floats) -> list[int]:
    """Return the rows that aggregate rows above them, beyond coincidence."""
    model = _CoincidenceModel(values)
    while True:
        log_probabilities, levels = _match_candidates(labels, values, model)
        # Subtotals that share a keyword, such as `North total` and `South total`, count jointly.
        families = defaultdict(list)
        for i in log_probabilities:
            families[re.findall(TOTAL_LABEL, labels[i], re.ASCII)[0].lower()].append(i)
        rejected = {i for i in log_probabilities if labels[i] in levels and i < len(values) - 1}
        for rows in () if rejected else families.values():
            if sum(log_probabilities[i] for i in rows) > math.log(MAX_COINCIDENCE_PROBABILITY):
                rejected.update(rows)
        if not rejected:
            return list(log_probabilities)
        # The rejected rows are data, which changes the sums for the rows below them.
        labels = {i: label for i, label in labels.items() if i not in rejected}


def _match_candidates(
    labels: dict[int, str], values: Floats, model: _CoincidenceModel
) -> tuple[dict[int, float], set[str]]:
    """Return each matching row's log probability of coincidence, and the labels that are levels.

    A label is a level once one of its rows fails to match. It is then tested on the last row only.
    """
    matched: dict[int, float] = {}
    levels: set[str] = set()
    # The sums and counts of the data rows so far, and the same at the ends of earlier groups.
    running = np.zeros((2, values.shape[1]))
    table_start = group_start = outer_start = running
    starts = [table_start]
    next_row = 0
    for i in sorted(labels):
        if (labels[i] in levels or len(levels) > _MAX_FAILED_LABELS) and i < len(values) - 1:
            continue
        block = values[next_row:i]
        running = running + np.array([np.nansum(block, axis=0), np.isfinite(block).sum(axis=0)])
        follows_total = i - 1 in matched
        if not follows_total:
            starts = [group_start, outer_start, table_start]
        results = [model.score_row(i, *(running - start)) for start in starts]
        if scores := [score for score in results if score is not None]:
            matched[i], next_row, group_start = max(scores), i + 1, running
            outer_start = running if follows_total else outer_start
        else:
            levels.add(labels[i])
            next_row = i
    return matched, levels


class _CoincidenceModel:
    """The probability that a data row lies as close to a sum or mean as a candidate does.

    Each column is Cauchy, with its median and standard deviation, so that large values are not
    surprising. The observed frequency of equally close cells, and rows, is a lower bound.
    """

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.stride = 1 + len(values) // _SAMPLE_SIZE
        self.sample = values[:: self.stride]
        self.decimals = _count_decimals(self.sample)

    def score_row(self, row_index: int, sums: Floats, counts: Floats) -> float | None:
        """Return the log probability, or None unless each number of the row is a sum or a mean."""
        row, sample, decimals = self.values[row_index], self.sample, self.decimals
        present = np.isfinite(row)
        if not present.any():
            return None
        half_step = 10.0 ** -np.maximum(decimals, _count_decimals(row[None])) / 2
        half_step += _FLOAT_TOLERANCE * np.abs(row)
        # A total of unrounded values differs from that of the rounded ones; integers are exact.
        rounding = np.minimum(counts / 2, 3 * np.sqrt(counts / 12)) * 10.0**-decimals
        rounding *= decimals > 0
        sum_error, mean_error = np.abs(row - sums), np.abs(row - sums / counts)
        is_sum = sum_error <= half_step + rounding
        is_mean = mean_error <= half_step + rounding / counts
        if not (is_sum | is_mean)[present].all():
            return None
        radius = np.maximum(half_step, np.where(is_mean, mean_error, sum_error))
        if row_index % self.stride == 0:
            sample = np.delete(sample, row_index // self.stride, axis=0)
        # A copy of one row proves nothing, nor does a group's key, such as its year.
        repeats_previous = row == self.values[row_index - 1]
        informative = present & (counts > 1) & ~repeats_previous & np.isfinite(sample).any(axis=0)
        if not informative.any():
            return 0.0
        row, radius, sample = row[informative], radius[informative], sample[:, informative]
        distance = np.abs(row - np.nanmedian(sample, axis=0))
        scale = np.maximum(np.nanstd(sample, axis=0), radius)
        density = 1 / (np.pi * scale * (1 + (distance / scale) ** 2))
        is_close = np.abs(sample - row) <= radius
        # Two intervals, for the sum and the mean, each of twice the radius.
        probabilities = np.clip(4 * radius * density, is_close.mean(axis=0), 1)
        return float(max(np.log(probabilities).sum(), np.log(is_close.all(axis=1).mean())))


def _count_decimals(values: Floats) -> Floats:
    """Count the decimal places that three quarters of each column's values do not exceed."""
    present_counts = np.isfinite(values).sum(axis=0)
    decimals = np.full(values.shape[1], float(_MAX_DECIMALS))
    for digits in reversed(range(_MAX_DECIMALS)):
        decimals[(np.round(values, digits) == values).sum(axis=0) >= 0.75 * present_counts] = digits
    return decimals
