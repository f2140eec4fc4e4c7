"""A method's attempts at one sample, as a row of the table. A failure scores as an empty answer."""

from collections.abc import Callable

from entrospace.config.settings import Method, Row
from entrospace.execution.batches import Batch
from entrospace.execution.custom_scores import IS_EMPTY, compute_custom_scores, list_parts
from entrospace.execution.methods.runner import COSTS, Attempt
from entrospace.execution.methods.structure import Structure
from entrospace.studies.recovery.samples import Sample
from entrospace.studies.recovery.scores import score_structure
from entrospace.studies.recovery.settings import RANKED_BY

_EMPTY_STRUCTURE = Structure([], has_rows=True)
_FLAGS = ("rowless", "labelled", "ranks_pairs")


def score_method(
    method: Method, sample: Sample, attempt: Callable[[Method], Attempt]
) -> tuple[Row, Structure | None]:
    """Return the row and answer of a method, or of its best settings under `best_of`.

    The first score of `RANKED_BY` that applies decides, and the cost is that of all attempts.
    """
    points = method.expand_best_of()
    attempts = [attempt(method.with_settings(point)) for point in points]
    rows = [_score_attempt(item, sample) for item in attempts]
    best = max(range(len(rows)), key=lambda i: (not attempts[i].error, _get_ranking_score(rows[i])))
    row = {"method": method.name, "classing": None, **rows[best]}
    for cost in COSTS:
        if costs := [item.cost[cost] for item in attempts if cost in item.cost]:
            row[cost] = max(costs) if cost == "peak_mb" else sum(costs)
    if method.best_of and not attempts[best].error:
        row["chosen"] = ", ".join(f"{key}={value}" for key, value in points[best].items())
        if failed := sum(bool(item.error) for item in attempts):
            row["chosen"] += f" ({failed} of {len(attempts)} settings failed)"
    return row, attempts[best].answer


def add_custom_scores(batch: Batch, sample: Sample, row: Row, answer: Structure | None) -> Row:
    if not batch.scores:
        return row
    answer, row_count = answer or _EMPTY_STRUCTURE, len(sample.values)
    pair = (list_parts(answer, row_count), list_parts(sample.truth, row_count))
    public = {key: value for key, value in row.items() if key not in _FLAGS}
    scores = compute_custom_scores(batch.scores, public, batch.settings, [pair])
    return row | scores | {IS_EMPTY: answer.labels is None and not answer.subspaces}


def _score_attempt(attempt: Attempt, sample: Sample) -> Row:
    """Compute the scores, and the flags by which `settle` infers the method's kind of output."""
    answer, truth = attempt.answer or _EMPTY_STRUCTURE, sample.truth
    row = score_structure(answer, truth, sample.names, len(sample.values))
    rowless = answer.subspaces is not None and not answer.has_rows
    return row | {
        "error": attempt.error,
        "rowless": rowless,
        "labelled": answer.labels is not None,
        "ranks_pairs": _has_pairs(truth, len(sample.names)),
    }


def _has_pairs(truth: Structure, variables: int) -> bool:
    """Whether some pair of variables lies in a true subspace, and none holds them all."""
    return 1 < max((len(item.variables) for item in truth.subspaces or []), default=0) < variables


def _get_ranking_score(row: Row) -> float:
    return float(next((row[score] for score in RANKED_BY if row[score] is not None), 0))
