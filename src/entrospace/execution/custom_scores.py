"""Scores that a config defines by `call`. Like external methods, they run in a host process."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from entrospace.config.settings import CustomScore, Row
from entrospace.errors import InputError, prefix_input_errors
from entrospace.execution.methods.runner import COSTS, get_runner
from entrospace.execution.methods.structure import NO_CLUSTER, Structure

# The key under which a study's row may hold pairs of (reported, true) labels, one per run.
PARTITIONS = "partitions"
# The column that marks an empty answer, until `mask_inapplicable_scores` removes it.
IS_EMPTY = "is_empty_answer"
type Parts = dict[str, Any]


def compute_custom_scores(
    scores: Sequence[CustomScore], row: Row, settings: Row, pairs: Sequence[tuple[Parts, Parts]]
) -> Row:
    """Average each score over the (answer, truth) `pairs` behind one `row` of a study."""
    columns = {key: value for key, value in row.items() if key not in COSTS}
    arguments = [(a | {"row": columns}, truth | {"settings": settings}) for a, truth in pairs]
    values: Row = {}
    for score in scores:
        subject = f" of {row['method']!r}" if "method" in row else ""
        with prefix_input_errors(f"score {score.name!r}{subject}"):
            returned = get_runner().run_score(scores[0].call, score.call, arguments)
            numbers = [_check_range(score, value) for value in returned if not math.isnan(value)]
        values[score.name] = fmean(numbers) if numbers else None
    return values


def add_custom_scores(scores: Sequence[CustomScore], row: Row, settings: Row) -> Row:
    """Replace the `PARTITIONS` of a row from a study's `run` by its custom scores."""
    pairs = [({"labels": a}, {"labels": truth}) for a, truth in row.pop(PARTITIONS, ())]
    return (
        row | compute_custom_scores(scores, row, settings, pairs or [({}, {})]) if scores else row
    )


def list_parts(structure: Structure, row_count: int) -> Parts:
    """List the parts that are present. By default, a row is labelled by its first subspace."""
    parts: Parts = {"labels": structure.labels, "matrix": structure.matrix}
    if structure.subspaces is not None:
        parts["subspaces"] = [
            {"variables": list(item.variables)}
            | ({"rows": item.rows} if structure.has_rows else {})
            for item in structure.subspaces
        ]
        if structure.labels is None and structure.has_rows:
            parts["labels"] = np.full(row_count, NO_CLUSTER)
            for index, item in reversed(list(enumerate(structure.subspaces))):
                parts["labels"][item.rows] = index
    return {name: part for name, part in parts.items() if part is not None}


def mask_inapplicable_scores(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Set a method's score to missing if none of the method's non-empty answers has it.

    An empty or failed answer has every part, so it does not show which scores apply to a method.
    """
    if IS_EMPTY in table:
        informative = table[~table.pop(IS_EMPTY).astype(bool)]
        for name in names:
            counts = informative.groupby("method")[name].count()
            table.loc[table["method"].isin(counts.index[counts == 0]), name] = np.nan
    return table


def _check_range(score: CustomScore, value: float) -> float:
    low, high = score.within or (-math.inf, math.inf)
    if score.yes_or_no and value not in (0, 1):
        raise InputError(f"expected 0 or 1, as yes_or_no is set, got {value}")
    if not math.isfinite(value) or not low - 1e-9 <= value <= high + 1e-9:
        raise InputError(f"expected a finite number in [{low:g}, {high:g}], got {value}")
    return min(max(value, low), high)
