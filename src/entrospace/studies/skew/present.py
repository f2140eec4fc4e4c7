"""Carr's remark on variables of low entropy, and the figures of its section."""

from dataclasses import replace

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding, above, claim
from entrospace.evaluation.conditions import compute_paired_differences, judge
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing

# The smallest difference in MCE that the notes' heat map shows in another colour.
_MIN_DECREASE = 0.01


@claim(
    "low_entropy",
    "Carr",
    "A variable of low entropy keeps a low entropy when it is paired with another.",
)
def _evaluate_low_entropy(results: Results) -> Finding | None:
    """Judge the remark as made: on the skewed variable's own conditional entropy."""
    if not (skew := results.table["skew"].max()):
        return None
    neither, one = _select_pairs(results, skew)
    decrease = compute_paired_differences(results, neither, one, "own_entropy", "skewed")
    return judge(results, decrease, "gain", above(_MIN_DECREASE)).to_finding(
        f"Given an unrelated variable, the conditional entropy of a skewed variable is "
        f"{one['own_entropy'].mean():.3f}, and that of a normal one "
        f"{neither['own_entropy'].mean():.3f}.",
        _build_entropy_figure(results),
        f"At skew {skew:g} with nested means, the conditional entropy must fall by "
        f"{_MIN_DECREASE}.",
        "Fall in conditional entropy",
        ".3f",
    )


def _select_pairs(results: Results, skew: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Select the nested-means rows at `skew` with no skewed variable, and those with one."""
    rows = results.select_rows(skew=skew, classing="nested_means")
    return select_rows(rows, "skewed", "neither"), select_rows(rows, "skewed", "one")


def _build_entropy_figure(results: Results) -> Drawing:
    return along(
        results,
        "skew",
        results.labels("mce", "own_entropy"),
        title="MCE of unrelated variables, when neither, one or both are skewed",
        caption="No pair is related, so any fall comes from uneven classes alone. Carr's remark "
        "is on a variable's own entropy; its extension to the pair's MCE is this study's.",
        name="drag",
        series=["skewed"],
        panel="classing",
    )


@claim("drag", "entrospace", "Low entropy in one variable lowers the MCE of all its pairs.")
def _evaluate_mce_decrease(results: Results) -> Finding | None:
    """Compare pairs with one skewed variable against pairs with none."""
    if not (skew := results.table["skew"].max()):
        return None
    neither, one = _select_pairs(results, skew)
    decrease = compute_paired_differences(results, neither, one, "mce", "skewed")
    finding = judge(results, decrease, "gain", above(_MIN_DECREASE)).to_finding(
        f"Skewing one of two unrelated variables takes its own conditional entropy from "
        f"{neither['own_entropy'].mean():.3f} to {one['own_entropy'].mean():.3f}, while the "
        f"pair's MCE, the larger of the two directions, goes from {neither['mce'].mean():.3f} to "
        f"{one['mce'].mean():.3f}.",
        _build_entropy_figure(results),
        f"At skew {skew:g}, the MCE of a pair with one skewed variable must fall by "
        f"{_MIN_DECREASE}. Only nested means can test this: equal count keeps the full entropy.",
        "Fall in MCE",
        ".3f",
    )
    scores = results.labels("own_entropy", "mce", "excess")
    pairs = split_rows(results.select_rows(skew=skew, classing="nested_means"), "skewed")
    table = pd.DataFrame(
        {"Skewed": name} | {heading: f"{rows[s].mean():z.3f}" for s, heading in scores.items()}
        for name, rows in pairs.items()
    )
    return replace(finding, table=table)


CLAIMS = [_evaluate_low_entropy, _evaluate_mce_decrease]


def describe_design(results: Results) -> str:
    return (
        "Four variables are independent: two are normal, and two are exp(skew times a normal), "
        "whose nested-means classes are uneven and so have low entropy. Pairs with neither, one "
        "and both skewed are scored by raw MCE, and by their dependence in excess of chance."
    )


def build_drawings(results: Results) -> list[Drawing]:
    return [
        along(
            results,
            axis,
            results.labels(),
            title=f"Independent variables, raw and corrected, by {format_label(axis)}",
            caption="Each line is a pair in which neither, one or both variables are skewed. No "
            "pair is related, so a fall in MCE comes from the margins alone.",
            series=["skewed"],
            panel="classing",
        )
        for axis in results.axes or ["skew"]
    ]


PRESENTATION = Presentation(
    "Does low entropy in one variable drag down the MCE of all its pairs?",
    describe_design,
    build_drawings,
    terms=["*Skew* s transforms a standard normal z to exp(s z), which is lognormal."],
)
