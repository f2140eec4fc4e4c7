"""Method selection guide: the best methods of this run for each task."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.comparison import compare_rows
from entrospace.evaluation.results import Results, select_rows
from entrospace.evaluation.summaries import list_estimates
from entrospace.evaluation.superiority import MIN_UNITS, RULE_TEXT
from entrospace.formatting import format_count
from entrospace.paper.outline import GuideEntry
from entrospace.reporting.page import DataTable, join_markup, make_bold

_MAX_LISTED_WORSE = 3
# A significantly worse method is still recommended within these bounds.
_MIN_SPEEDUP, _MAX_SCORE_LOSS = 2, 0.05
USE, WORSE, SCORE = "Use", "Does worse", "Score"


def build_guide(
    tasks: Sequence[GuideEntry],
    sweeps: Mapping[str, Results],
    cite_figure: Callable[[GuideEntry], str] = lambda _: "",
) -> DataTable | None:
    """Build a row per task with two or more methods. `sweeps` maps claims to their results."""
    rows = [
        [*row[:-1], join_markup(row[-1], cite_figure(task), separator=" ")]
        for task in tasks
        if task.claim in sweeps and (row := _build_row(task, sweeps[task.claim]))
    ]
    if not rows:
        return None
    return DataTable.from_text(
        rows,
        ["To", USE, WORSE, SCORE],
        "A method is recommended unless another is significantly better, and also if it is within "
        f"{_MAX_SCORE_LOSS} of the best and over {_MIN_SPEEDUP} times as fast. Tests are paired, "
        "so a method can do worse although a recommended one has a lower mean. "
        f"Scores are means over the task's conditions, with 95% confidence intervals. {RULE_TEXT}",
    )


def _build_row(task: GuideEntry, results: Results) -> list[str] | None:
    if task.score not in results.table:
        return None
    task_rows = task.rows(results)
    if task_rows.empty or not (comparison := compare_rows(results, task_rows, task.score)):
        return None
    # Each method is represented by its best classing or setting.
    ranking = comparison.ranking.dropna(subset="mean").drop_duplicates("method")
    if len(ranking) < 2:
        return None
    seconds = {
        name: _compute_median_seconds(results, select_rows(task_rows, "method", name))
        for name in ranking["method"]
    }
    best_mean, best_seconds = ranking["mean"].iloc[0], seconds[ranking["method"].iloc[0]]
    recommended, worse = [], []
    estimates = list_estimates(ranking.assign(count=ranking["datasets"]))
    for name, entry, estimate in zip(ranking["method"], ranking["entry"], estimates, strict=True):
        is_faster = best_seconds > _MIN_SPEEDUP * seconds[name] > 0
        speed = f", {best_seconds / seconds[name]:,.0f} times as fast" if is_faster else ""
        is_close = estimate.mean > best_mean - _MAX_SCORE_LOSS
        label, score = format_label(name), format(estimate, task.spec)
        if not comparison.get_superior_entries(entry) or (is_faster and is_close):
            recommended.append(join_markup(make_bold(label), f" {score}{speed}"))
        else:
            worse.append(f"{label} {score}")
    if len(worse) > _MAX_LISTED_WORSE:
        worse[_MAX_LISTED_WORSE:] = [f"and {len(worse) - _MAX_LISTED_WORSE} more"]
    if (unit_count := int(comparison.differences["count"].min())) < MIN_UNITS:
        worse = [f"Not testable on {format_count(unit_count, comparison.unit)}"]
    use = join_markup(*recommended, separator=" or ")
    return [task.text, use, "; ".join(worse), comparison.score_label]


def _compute_median_seconds(results: Results, rows: pd.DataFrame) -> float:
    """Compute the median run time of the method of `rows`; NaN if it shares its job's timing."""
    times = results.timings
    is_selected = times["cell"].isin(rows["cell"]) & (times["method"] == rows["method"].iloc[0])
    return float(times["seconds"][is_selected].median())
