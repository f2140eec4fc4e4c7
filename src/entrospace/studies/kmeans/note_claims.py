"""The VisuMap notes' claims on single runs of k-means."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from scipy.special import ndtri

from entrospace.evaluation.claims import Claim, Finding, Rule, above, below, claim, positive
from entrospace.evaluation.conditions import ClaimResult, compute_baseline_differences, judge
from entrospace.evaluation.results import Results, select_rows
from entrospace.paper.charts import along, over
from entrospace.plotting.drawing import Drawing
from entrospace.studies.kmeans import SEPARATED, SINGLE_STARTS
from entrospace.studies.kmeans.compute import MIN_FRACTION
from entrospace.studies.kmeans.verdicts import (
    build_range_finding,
    describe_condition,
    describe_range,
)

# The fraction of runs that may contradict a claim.
TOLERANCE = 0.1
# The only K that the note tries.
_NOTE_K = 3
# Identical clusterings have a GIGR of 1 up to rounding.
_IDENTICAL = 1 - 1e-9
# Below this separation, the Bayes classifier of two equal Gaussians splits each of them.
_BAYES_LIMIT = -2 * ndtri(MIN_FRACTION)
_CASE = ["natural_clusters", "k"]
_CAPTION = "N is the number of natural clusters, and K the number that k-means fits."


def _select_cases(results: Results, query: str, *methods: str) -> pd.DataFrame:
    """Select the rows that match `query`, with N and K joined in the column `case`."""
    rows = results.select_methods(methods or SINGLE_STARTS)
    n, k = rows["natural_clusters"], rows["k"]
    cases = pd.DataFrame({"N": n, "K": k, "separated": rows["separation"] >= SEPARATED})
    rows = rows.assign(case="N = " + n.astype(str) + ", K = " + k.astype(str))
    return rows.loc[cases.query(query).index]


def _judge_cases(results: Results, rows: pd.DataFrame, score: str, rule: Rule) -> ClaimResult:
    return judge(results, rows.drop(columns=_CASE), score, rule, also=["case"])


def _build_map(results: Results, rows: pd.DataFrame, score: str, name: str, title: str) -> Drawing:
    label = "Proportion of datasets" if score == "regrouped" else "Proportion of runs"
    draw = partial(over, results, "separation", "case", table=rows.drop(columns=_CASE))
    return draw(score, label, title=title, caption=_CAPTION, name=name)


def _build_recovery_figure(results: Results) -> Drawing:
    return along(
        results,
        "separation",
        results.labels("found"),
        title="Recovery of the natural clusters when K = N",
        caption=_CAPTION,
        name="equal",
        series=["method"],
        panel="case",
        table=_select_cases(results, "1 < N == K", *SINGLE_STARTS, "bayes").drop(columns=_CASE),
        mark=1 - TOLERANCE,
    )


def _build_exception_figure(results: Results) -> Drawing:
    rows = _select_cases(results, "1 < N != K > 1")
    is_overfitted = rows["natural_clusters"] < rows["k"]
    rows = rows.assign(exception=rows["any_merged"].where(is_overfitted, rows["any_split"]))
    title = "Runs that merge clusters although N < K, or split one although N > K"
    return _build_map(results, rows, "exception", "exceptions", title)


def _build_regrouping_figure(results: Results) -> Drawing:
    rows, title = _select_cases(results, "N > K > 1"), "Changes of grouping between runs"
    return _build_map(results, rows, "regrouped", "regrouping", title)


def _build_respect_figure(results: Results) -> Drawing:
    rows = _select_cases(results, "1 < N != K > 1", *SINGLE_STARTS, "dips")
    rows = rows.assign(respected=rows["respected"].mask(rows["method"] == "dips", rows["found"]))
    title = "K-means runs that respect the clusters, and dip cuts that recover them"
    return _build_map(results, rows, "respected", "respected_map", title)


def _build_stability_figure(results: Results) -> Drawing:
    return over(
        results,
        "separation",
        "natural_clusters",
        "stability",
        "Mean GIGR",
        title="GIGR between restarts of k-means",
        caption="It is 1 if all runs agree.",
        name="stability_map",
        series=["method", "k"],
        table=_select_cases(results, "K > 1"),
    )


def _build_variation_rule(bound: float) -> Rule:
    """Build `below(bound)`, but failing where the runs were identical on every dataset."""
    return lambda stability: "fails" if stability.mean >= bound else below(bound)(stability)


def _build_threshold_claim(
    key: str,
    statement: str,
    query: str,
    test: tuple[str, Callable[[float], Rule], float],
    measure: str,
    build_figure: Callable[[Results], Drawing],
    remark: str = "",
) -> Claim:
    """Build the claim that a score lies on one side of a bound for every N, K and start.

    `test` is the score, the rule and the bound; `measure` describes the score.
    """
    score, rule, bound = test
    spec = ".2f" if score == "stability" else ".0%"
    side, extreme = ("above", "minimum") if rule is above else ("below", "maximum")

    def test_claim(results: Results) -> Finding | None:
        if (rows := _select_cases(results, query)).empty:
            return None
        judged = _judge_cases(results, rows, score, rule(bound))
        worst = describe_condition(judged, judged.lowest if rule is above else judged.highest, spec)
        summary = f"The {measure} " + (
            f"has a {extreme} of {worst}" if judged.by else f"is {worst}"
        )
        note_rows = select_rows(rows, "k", _NOTE_K)
        if judged.verdict == "depends" and 0 < len(note_rows) < len(rows):
            note = _judge_cases(results, note_rows, score, rule(bound))
            outcome = describe_range(note)
            summary += f" (for the note's K = {_NOTE_K} alone, the claim {outcome})"
        criterion = f"The 95% interval of the {measure} must lie {side} {bound:{spec}}{remark}."
        return build_range_finding(judged, rows, summary, build_figure(results), criterion)

    return Claim(key, "VisuMap", statement, test_claim)


@claim(
    "dips",
    "VisuMap",
    "Where k-means fails on overlapping clusters, cutting at density dips does better.",
)
def _evaluate_dips(results: Results) -> Finding | None:
    """Score k-means on `respected`, since `found` is impossible with a wrong K."""
    runs = _select_cases(results, "not separated and 1 < N != K > 1")
    runs = runs[runs.groupby("cell")["respected"].transform("mean") < 1 - TOLERANCE]
    cuts = runs[["cell", "case"]].drop_duplicates().merge(results.select_rows(method="dips"))
    if cuts.empty:
        return None
    cuts = cuts.assign(respected=cuts["found"])
    gain = compute_baseline_differences(results, cuts, runs, "respected", "method")
    judged = _judge_cases(results, gain, "gain", positive)
    return build_range_finding(
        judged,
        runs,
        "The proportion of datasets whose clusters the dip cut recovers, minus that of k-means "
        "runs that respect them, has a minimum of "
        + describe_condition(judged, judged.lowest, "+.0%"),
        _build_respect_figure(results),
        f"Where over {TOLERANCE:.0%} of k-means runs do not respect the clusters, the cut, which "
        "is not given K, must recover them significantly more often than k-means respects them.",
    )


CLAIMS = [
    _build_threshold_claim(
        "fewer",
        "With fewer separated clusters than K, k-means splits some but merges none.",
        "separated and 1 < N < K",
        ("any_merged", below, TOLERANCE),
        "proportion of runs that merge two of N < K clusters",
        _build_exception_figure,
    ),
    _build_threshold_claim(
        "equal",
        "With as many separated clusters as K, k-means finds them.",
        "separated and 1 < N == K",
        ("found", above, 1 - TOLERANCE),
        "proportion of single k-means runs that recover all N = K separated clusters",
        _build_recovery_figure,
    ),
    _build_threshold_claim(
        "more",
        "With more separated clusters than K, k-means merges some but splits none.",
        "separated and N > K > 1",
        ("any_split", below, TOLERANCE),
        "proportion of runs that split one of N > K clusters",
        _build_exception_figure,
    ),
    _build_threshold_claim(
        "regrouping",
        "With more separated clusters than K, the grouping can change from run to run.",
        "separated and N > K > 1",
        ("regrouped", above, TOLERANCE),
        "proportion of datasets on which two runs merge different clusters",
        _build_regrouping_figure,
    ),
    _build_threshold_claim(
        "overlap_equal",
        "K-means finds overlapping clusters if there are K of them.",
        "not separated and 1 < N == K",
        ("found", above, 1 - TOLERANCE),
        "proportion of single k-means runs that recover all N = K overlapping clusters",
        _build_recovery_figure,
        f"; below a separation of {_BAYES_LIMIT:.2f}, even the Bayes classifier fails this",
    ),
    _build_threshold_claim(
        "overlap_unequal",
        "K-means does not respect overlapping clusters unless there are K of them.",
        "not separated and 1 < N != K > 1",
        ("respected", below, 1 - TOLERANCE),
        "proportion of runs that respect overlapping clusters under a wrong K",
        _build_respect_figure,
    ),
    _evaluate_dips,
    _build_threshold_claim(
        "restarts",
        "Repeating k-means on the same data normally gives a GIGR below 1.",
        "K > 1",
        ("stability", _build_variation_rule, _IDENTICAL),
        "mean GIGR between restarts",
        _build_stability_figure,
        "; the claim fails where the runs are identical on every dataset",
    ),
]
