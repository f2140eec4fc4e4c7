"""Claims of the VisuMap notes on GIGR between two tables."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import (
    Finding,
    Verdict,
    above,
    at_most,
    below,
    claim,
    combine_verdicts,
    positive,
)
from entrospace.evaluation.conditions import compute_paired_differences, format_range, judge
from entrospace.evaluation.results import Results, split_rows
from entrospace.formatting import format_list
from entrospace.paper.charts import along
from entrospace.plotting.drawing import Drawing
from entrospace.studies.dependence import baseline_claims

_MIN_POWER = 0.7
_TOL = 0.05
_MAX_BIAS = 0.01
_DETECTED = "Tables with dependence detected"


def _select_rows(results: Results) -> pd.DataFrame:
    """Select the rows of GIGR with 1 < k < n, since the extremes have no power by definition."""
    rows = results.select_rows(method="gigr")
    k = rows["k"].astype(float)
    return rows[~((k == 1) | (k >= rows["rows"]))]


def _join_verdicts(*parts: Verdict) -> Verdict:
    """Combine the verdicts of a claim that requires all of its parts."""
    return "fails" if "fails" in parts else combine_verdicts(parts)


def _plot_detections(results: Results, canonical: pd.DataFrame) -> Drawing:
    return along(
        results,
        "relation",
        {"detected": _DETECTED},
        title="Relations that GIGR and canonical correlation detect",
        caption="GIGR is taken as in the notes, with one clustering of each table. For independent "
        "tables, every detection is false. Canonical correlation cannot take sequences.",
        name="detected",
        table=pd.concat([_select_rows(results), canonical]),
        mark=_MIN_POWER,
    )


def _evaluate_detection(
    results: Results, relations: Sequence[str], kind: str, *, must_lead: bool = False
) -> Finding | None:
    """Check the power on `relations`, and if `must_lead` its lead over canonical correlation."""
    rows, canonical = _select_rows(results), results.select_rows(method="canonical_correlation")
    rows = rows[rows["relation"].isin(relations)]
    gain = compute_paired_differences(results, rows, canonical, "detected", "method")
    if rows.empty or (must_lead and gain.empty):
        return None
    judged = judge(results, rows, "detected", above(_MIN_POWER))
    evidence = f"GIGR detects {kind} in {judged.format_range()} of tables"
    criterion = f"The power of GIGR must exceed {_MIN_POWER:.0%}"
    if len(gain) == len(rows):
        linear = (gain["detected"] - gain["gain"]).mean()
        evidence += f", and canonical correlation, the usual linear test, in {linear:.0%}"
    criterion += ", and that of canonical correlation" * must_lead
    figure = _plot_detections(results, canonical)
    finding = judged.to_finding(f"{evidence}.", figure, f"{criterion}.", _DETECTED)
    ahead = judge(results, gain, "gain", positive).verdict if must_lead else finding.verdict
    return replace(finding, verdict=_join_verdicts(finding.verdict, ahead))


@claim("linear", "VisuMap", "GIGR captures linear dependence.")
def _evaluate_linear(results: Results) -> Finding | None:
    return _evaluate_detection(results, ["linear"], "a linear relation")


@claim(
    "non_linear",
    "VisuMap",
    "GIGR captures non-linear dependence that canonical correlation misses.",
)
def _evaluate_non_linear(results: Results) -> Finding | None:
    return _evaluate_detection(results, ["parabola", "ring"], "a curved relation", must_lead=True)


@claim("non_numeric", "VisuMap", "GIGR applies to categories and to DNA sequences.")
def _evaluate_non_numeric(results: Results) -> Finding | None:
    return _evaluate_detection(
        results, ["categorical", "dna"], "a relation in data that are not numbers"
    )


@claim("any_clusterer", "entrospace", "GIGR detects dependence with any type of clusterer.")
def _evaluate_clusterers(results: Results) -> Finding | None:
    rows = _select_rows(results).query("relation != 'independent'")
    if (count := rows["clusterer"].nunique()) < 2:
        return None
    judged = judge(results, rows, "detected", above(_MIN_POWER))
    return judged.to_finding(
        f"With each of {count} types of clustering algorithm, GIGR detects the dependence in "
        f"{judged.format_range()} of tables.",
        along(
            results,
            "clusterer",
            {"detected": _DETECTED},
            title="Dependence detected with each type of clusterer",
            name="any_clusterer",
            panel=results.get_varied_axis("relation"),
            table=rows,
            mark=_MIN_POWER,
        ),
        f"Power must exceed {_MIN_POWER:.0%} where the relation is "
        f"{format_list(list(map(format_label, rows['relation'].unique())))}.",
        _DETECTED,
    )


def _plot_by_k(results: Results) -> Drawing:
    return along(
        results,
        "k",
        {"value": "GIGR", "adjusted": "GIGR adjusted for chance"},
        title="GIGR from the coarsest clustering to the finest",
        caption="Each table is cut into k clusters.",
        name="fineness",
        series=["relation"],
        table=results.select_rows(method="gigr"),
    )


@claim(
    "extremes",
    "VisuMap",
    "GIGR is zero for the coarsest clustering, and at its maximum for the finest.",
)
def _evaluate_extremes(results: Results) -> Finding | None:
    rows = results.select_rows(method="gigr").query("clusterer not in ('density', 'grid')")
    k = rows["k"].astype(float)
    coarsest, finest = rows[k == 1], rows[(k >= rows["rows"]) & (rows["relation"] != "categorical")]
    if coarsest.empty or finest.empty:
        return None
    low, high = coarsest["value"].max(), finest["value"].min()
    return Finding(
        "holds" if low == 0 and high == 1 else "fails",
        f"GIGR is {format_range(coarsest['value'], '.2f')} when all rows form one cluster, and "
        f"{format_range(finest['value'], '.2f')} when each row is a cluster of its own.",
        _plot_by_k(results),
        "GIGR must be exactly 0 and 1 in every table, as follows from its definition.",
    )


@claim("meaning", "entrospace", "GIGR is near 0 for independent tables.")
def _evaluate_null_value(results: Results) -> Finding | None:
    rows = _select_rows(results).query("relation == 'independent'")
    if rows["k"].nunique(dropna=False) < 2:
        return None
    judged = judge(results, rows, "value", below(_TOL))
    ends = [
        f"{end['mean']:.2f} with {format_label(end['k'])} clusters"
        for end in (judged.lowest, judged.highest)
    ]
    return judged.to_finding(
        f"For two unrelated tables, GIGR is {format_list(ends)} on each side.",
        _plot_by_k(results),
        f"The mean GIGR must be below {_TOL}. One cluster, and one for each row, are left out: "
        "the notes say "
        "themselves that these give 0 and the maximum. They state only the converse, that 0 means "
        "independence; this claim is needed to read GIGR as a strength.",
        "GIGR",
        ".2f",
    )


@claim(
    "chance",
    "entrospace",
    "For independent tables the adjusted GIGR is 0, and the test keeps its level.",
)
def _evaluate_calibration(results: Results) -> Finding | None:
    if (rows := _select_rows(results).query("relation == 'independent'")).empty:
        return None
    levels = {alpha: at_most(alpha) for alpha in rows["alpha"].unique()}
    judged = judge(results, rows, "detected", levels, rule_by="alpha")
    low, high = (judge(results, rows, "adjusted", r) for r in (above(-_MAX_BIAS), below(_MAX_BIAS)))
    finding = judged.to_finding(
        f"For unrelated tables, the adjusted GIGR averages {low.format_range('.3f')}, and the "
        f"test at level {max(levels):.0%} rejects in {judged.format_range('.1%')}.",
        along(
            results,
            "rows",
            {"detected": "Tables with a false alarm", "adjusted": "GIGR adjusted for chance"},
            title="GIGR of independent tables",
            name="chance",
            table=rows,
        ),
        f"The adjusted value must lie within {_MAX_BIAS} of 0. The test fails where the whole "
        "interval lies above alpha, and otherwise holds where it lies below twice alpha.",
        "False alarms",
        ".1%",
    )
    return replace(finding, verdict=_join_verdicts(judged.verdict, low.verdict, high.verdict))


@claim("asymmetry", "entrospace", "The two directions of GIGR differ clearly.")
def _evaluate_asymmetry(results: Results) -> Finding | None:
    if (rows := _select_rows(results).query("relation != 'independent'")).empty:
        return None
    rows = rows.assign(gap=(rows["value"] - rows["reverse"]).abs())
    diffs = {
        format_label(name): part["gap"].mean()
        for name, part in split_rows(rows, "relation").items()
    }
    ends = dict.fromkeys(pick(diffs, key=diffs.__getitem__) for pick in (min, max))
    heading = "Gap between the two directions"
    return judge(results, rows, "gap", above(_TOL)).to_finding(
        "How well x predicts y, and how well y predicts x, differ by "
        f"{format_list([f'{diffs[name]:.2f} for {name} tables' for name in ends])}.",
        along(
            results,
            "relation",
            {"gap": heading},
            title="How far the two directions of GIGR differ",
            caption="Both share their information, but divide it by the entropy of the side that "
            "is predicted. So they differ only as far as those entropies do.",
            name="asymmetry",
            series=[],
            table=rows,
            mark=_TOL,
        ),
        f"The mean absolute difference between the two directions must exceed {_TOL}.",
        heading,
        ".2f",
    )


CLAIMS = [*baseline_claims.CLAIMS, _evaluate_linear, _evaluate_non_linear]
CLAIMS += [_evaluate_non_numeric, _evaluate_clusterers]
CLAIMS += [_evaluate_extremes, _evaluate_null_value, _evaluate_calibration, _evaluate_asymmetry]
