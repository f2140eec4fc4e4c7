"""This project's claims on k-means beyond the note's case, and on selecting k."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Claim, Finding, above, below, claim
from entrospace.evaluation.comparison import compare_rows, judge_superiority
from entrospace.evaluation.conditions import compute_paired_differences, judge
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.formatting import format_list
from entrospace.paper.charts import along
from entrospace.paper.rankings import describe_superiority
from entrospace.plotting.drawing import Drawing
from entrospace.studies.kmeans import (
    ALTERNATIVES,
    GIGR_SELECTORS,
    SELECTORS,
    SINGLE_STARTS,
    note_claims,
)
from entrospace.studies.kmeans.verdicts import (
    build_range_finding,
    count_independent_datasets,
    describe_condition,
    describe_scope,
)

_MIN_STABILITY = _MIN_UNIMODAL_RATE = 0.8
_MAX_RAND_DEFICIT = 0.1
# A threshold is halfway from chance to certainty; a comparison of two samples has chance 1/2.
_MIN_SELECTION_RATE, _MIN_DISCRIMINATION_RATE = 0.5, 0.75


def _select_clustered_rows(results: Results, methods: Collection[str]) -> pd.DataFrame:
    rows = results.select_methods(methods)
    return count_independent_datasets(rows[rows["natural_clusters"] > 1])


def _build_separation_figure(
    results: Results, rows: pd.DataFrame, score: str, title: str, mark: float
) -> Drawing:
    panel, labels = results.get_varied_axis("dimensions"), results.labels(score)
    return along(
        results, "separation", labels, title=title, name=score, panel=panel, table=rows, mark=mark
    )


def _build_selection_figure(results: Results) -> Drawing:
    rows = _select_clustered_rows(results, SELECTORS)
    title = "Selection of the true number of clusters"
    if not results.get_varied_axis("size_ratio") and not results.get_varied_axis("width_ratio"):
        return _build_separation_figure(results, rows, "right_k", title, _MIN_SELECTION_RATE)
    labels, rows = results.labels("right_k"), _name_shapes(rows)
    return along(results, "shape", labels, title=title, name="right_k", table=rows)


def _name_shapes(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the two ratios by one column, `shape`."""
    ratios = rows[["size_ratio", "width_ratio"]]
    shapes = [f"sizes 1:{size:g}, widths 1:{width:g}" for size, width in ratios.to_numpy()]
    return rows.drop(columns=ratios.columns).assign(shape=shapes)


@claim(
    "unequal",
    "entrospace",
    "Given the true K, k-means is about as accurate as the Bayes classifier.",
)
def _evaluate_unequal_clusters(results: Results) -> Finding | None:
    rows = results.table[results.table["natural_clusters"] == results.table["k"]]
    bayes, kmeans = (select_rows(rows, "method", name) for name in ("bayes", "best_start"))
    if bayes.empty or kmeans.empty:
        return None
    deficits = compute_paired_differences(results, bayes, kmeans, "adjusted_rand", "method")
    deficits = _name_shapes(deficits).drop(columns="method")
    judged = judge(results, deficits, "gain", below(_MAX_RAND_DEFICIT), also=["shape"])
    return build_range_finding(
        judged,
        kmeans,
        "The adjusted Rand index of the Bayes classifier exceeds that of k-means by at most "
        + describe_condition(judged, judged.highest, ".2f"),
        along(
            results,
            "separation",
            {"gain": "Adjusted Rand deficit"},
            title="Loss of k-means against the Bayes classifier, when K = N",
            caption="Ratios are those of the smallest cluster to the largest.",
            name="unequal",
            series=["shape"],
            panel=results.get_varied_axis("dimensions"),
            table=deficits,
            mark=_MAX_RAND_DEFICIT,
        ),
        "The 95% interval of the adjusted Rand index of the Bayes classifier, minus that of the "
        f"best start of k-means, must lie below {_MAX_RAND_DEFICIT}.",
    )


@claim("stable_noise", "entrospace", "A stable clustering need not be a real one.")
def _evaluate_stable_noise(results: Results) -> Finding | None:
    """Test an existence claim, which holds if any condition bears it out."""
    rows = results.select_methods(SINGLE_STARTS).query("natural_clusters == 1 and k > 1")
    if rows.empty:
        return None
    # A single cluster is the same at every separation.
    rows = select_rows(rows, "separation", rows["separation"].max())
    judged = judge(results, rows, "stability", above(_MIN_STABILITY))
    highest, lowest = (
        describe_condition(judged, c, ".2f") for c in (judged.highest, judged.lowest)
    )
    finding = judged.to_finding(
        f"On a single Gaussian, the mean GIGR between restarts of k-means reaches {highest}"
        + f", and falls to {lowest}" * bool(judged.by)
        + f"; {describe_scope(rows)}.",
        along(
            results,
            results.get_varied_axis("dimensions") or "k",
            results.labels("stability"),
            title="GIGR between restarts of k-means on a single Gaussian",
            name="stable_noise",
            series=["method", *filter(None, [results.get_varied_axis("elongation")])],
            table=rows,
            mark=_MIN_STABILITY,
        ),
        f"The 95% interval of the GIGR must lie above {_MIN_STABILITY} in at least one condition.",
        spec=".2f",
    )
    exists = judged.conditions["verdict"].eq("holds").any()
    return replace(finding, verdict="holds") if exists else finding


@claim("stable_k", "entrospace", "GIGR stability is highest at the true number of clusters.")
def _evaluate_stable_k(results: Results) -> Finding | None:
    if (rows := _select_clustered_rows(results, GIGR_SELECTORS)).empty:
        return None
    rule = above(_MIN_SELECTION_RATE)
    judged = judge(results, rows.drop(columns="natural_clusters"), "right_k", rule)
    return build_range_finding(
        judged,
        rows,
        "The proportion of datasets on which GIGR stability selects the true k has a minimum of "
        + describe_condition(judged, judged.lowest, ".0%"),
        _build_selection_figure(results),
        "Pooled over N, the 95% interval of the proportion of datasets with the true k must lie "
        f"above {_MIN_SELECTION_RATE:.0%}.",
    )


@claim(
    "stable_real",
    "entrospace",
    "GIGR stability is higher on real clusters than on one Gaussian of the same covariance.",
)
def _evaluate_stable_real(results: Results) -> Finding | None:
    if (rows := _select_clustered_rows(results, GIGR_SELECTORS)).empty:
        return None
    score, threshold = "exceeds_gaussian", _MIN_DISCRIMINATION_RATE
    judged = judge(results, rows.drop(columns="natural_clusters"), score, above(threshold))
    all_rows = _select_clustered_rows(results, (*GIGR_SELECTORS, "rand_resampling"))
    title = "Stability of real clusters against one Gaussian of the same covariance"
    return build_range_finding(
        judged,
        rows,
        "The proportion of datasets that are more stable than their matched Gaussian, which is 50% "
        f"without clusters, has a minimum of {describe_condition(judged, judged.lowest, '.0%')}",
        _build_separation_figure(results, all_rows, score, title, threshold),
        "Pooled over N, the 95% interval of the proportion of datasets whose highest stability "
        f"exceeds that of their matched Gaussian must lie above {threshold:.0%}.",
    )


def _build_superiority_claim(
    key: str, statement: str, method: str, baselines: Collection[str]
) -> Claim:
    """Build the claim that `method` selects the true k more often than each of `baselines`."""

    def test_claim(results: Results) -> Finding | None:
        rows = _select_clustered_rows(results, [method, *baselines])
        if method not in {*rows["method"]} or not (
            comparison := compare_rows(results, rows, "right_k")
        ):
            return None
        judged = judge_superiority(comparison, method, baselines)
        rates = {name: part["right_k"].mean() for name, part in split_rows(rows, "method").items()}
        others = [f"{format_label(name)} in {rates[name]:.0%}" for name in rates if name != method]
        rate = results.estimate_mean(select_rows(rows, "method", method), "right_k")
        return judged.to_finding(
            f"Where there are several clusters, {format_label(method)} selects the true k in "
            f"{rate:.0%} of datasets, {format_list(others)}; it {describe_superiority(judged)}; "
            f"{describe_scope(rows)}.",
            _build_selection_figure(results),
            "Its proportion of datasets with the true k, over all cells with several clusters, "
            "must be significantly higher than that of each baseline.",
            "Difference",
            "+.0%",
        )

    return Claim(key, "entrospace", statement, test_claim)


@claim("no_clusters", "entrospace", "choose_k says so when there are no clusters.")
def _evaluate_no_clusters(results: Results) -> Finding | None:
    rows = results.select_methods(("choose_k", "prediction_strength", "gap", "gap_maximum"))
    rows = count_independent_datasets(select_rows(rows, "natural_clusters", 1))
    if (choices := select_rows(rows, "method", "choose_k")).empty:
        return None
    judged = judge(results, choices, "right_k", above(_MIN_UNIMODAL_RATE), over=results.axes)
    rates = [
        f"{format_label(name)} in {results.estimate_mean(part, 'right_k'):.0%}"
        for name, part in split_rows(rows, "method").items()
    ]
    return judged.to_finding(
        f"On samples of a single Gaussian, k = 1 is selected by {format_list(rates)}; "
        f"{describe_scope(rows)}.",
        along(
            results,
            results.get_varied_axis("dimensions"),
            results.labels("right_k"),
            title="Selection of k = 1 on a single Gaussian",
            name="no_clusters",
            panel=results.get_varied_axis("elongation"),
            table=rows,
        ),
        "The 95% interval of the proportion of datasets on which choose_k selects 1 must lie above "
        f"{_MIN_UNIMODAL_RATE:.0%}.",
    )


CLAIMS = [
    *note_claims.CLAIMS,
    _evaluate_unequal_clusters,
    _evaluate_stable_noise,
    _evaluate_stable_k,
    _evaluate_stable_real,
    _build_superiority_claim(
        "resampling",
        "GIGR stability selects the true k more often under resampling than between restarts.",
        "gigr_resampling",
        ["most_stable"],
    ),
    _build_superiority_claim(
        "alternatives",
        "GIGR stability selects the true k more often than the usual criteria.",
        "gigr_resampling",
        ALTERNATIVES,
    ),
    _build_superiority_claim(
        "choice",
        "choose_k selects the true k more often than the criteria for k-means.",
        "choose_k",
        SELECTORS[1:],
    ),
    _evaluate_no_clusters,
]
