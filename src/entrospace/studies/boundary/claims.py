"""Claims on the detection boundary: its formula, the number of classes, and the methods."""

import numpy as np
import pandas as pd

from entrospace.display_names import format_label, format_series_name
from entrospace.evaluation.claims import Finding, choose_verdict, claim, combine_verdicts
from entrospace.evaluation.conditions import format_range
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.formatting import format_count, format_list
from entrospace.studies.boundary import Settings
from entrospace.studies.boundary.adaptive import POWER
from entrospace.studies.boundary.estimates import format_boundary, summarize_boundaries
from entrospace.studies.boundary.pictures import make_classes_drawing
from entrospace.studies.boundary.theory import predict_boundary

# A prediction may miss the measured interval by the first factor, and lie the second from its ends.
_TOLERANCE, _MAX_UNCERTAINTY = 1.1, 2.0
_NEGLIGIBLE_COST = 1.25
_BIN_COUNTS = (3, 4, 6, 8, 12, 16, 24, 32)
_MIN_ROWS_PER_CELL = 3
_FORMULA_CRITERION = (
    f"In each condition, the formula must lie within {_TOLERANCE - 1:.0%} of the 95% interval of "
    f"the G test's boundary, whose ends must be within a factor of {_MAX_UNCERTAINTY:g} of it."
)
_CLASSES_CRITERION = (
    f"The 95% interval of the G test's boundary must lie below {_NEGLIGIBLE_COST} times the "
    "formula's boundary at the best number of equal-count classes."
)
_METHODS_CRITERION = (
    "The 95% interval of find_clusters' boundary must lie below that of the MCE threshold under "
    "each classing."
)


@claim("formula", "entrospace", "A formula predicts the smallest cluster that the G test finds.")
def _evaluate_formula(results: Results) -> Finding | None:
    summary = summarize_boundaries(results)
    tested = _judge_predictions(summary[[settings.is_standard for settings in summary["settings"]]])
    if (tested := tested.dropna(subset="mean")).empty:
        return None
    # The example is the cell nearest to the notes' table, with the narrowest cluster.
    distances = [(abs(np.log(s.rows / Settings().rows)), s.sd) for s in tested["settings"]]
    example = tested.iloc[max(i for i, d in enumerate(distances) if d == min(distances))]
    settings, cell = example["settings"], select_rows(summary, "cell", example["cell"])
    others = cell[cell["method"] != "mce"].drop_duplicates("method", keep="last")
    needs = [f"{format_boundary(example)} with the G test", *_list_boundaries(others)]
    needs.append(f"{example['ideal_rows']:,.0f} with an ideal scan")
    # The ranking of the methods depends on the width, so the widest cluster is quoted too.
    sizes = [(s.rows, s.variables) for s in summary["settings"]]
    same_size = summary[[size == (settings.rows, settings.variables) for size in sizes]]
    widest = max((s for s in same_size["settings"] if s.is_standard), key=lambda s: s.sd)
    wide = same_size[[s == widest for s in same_size["settings"]]]
    wide = wide[wide["method"].isin(["mce", "find_clusters"])]
    wide_needs = format_list(_list_boundaries(wide.drop_duplicates("method", keep="last")))
    contrast = f"; at sd {widest.sd:g} it takes {wide_needs}" * (widest.sd > settings.sd)
    error = np.expm1(np.abs(np.log(tested["mean"] / tested["predicted_rows"])).median())
    return Finding(
        combine_verdicts(tested["verdict"]),
        f"The formula is off by a median of {error:.0%} in {format_count(len(tested), 'condition')}"
        f"; for a cluster of sd {settings.sd:g} in {settings.rows:,} rows of {settings.variables} "
        f"variables it predicts {example['predicted_rows']:,.0f} cluster rows for {POWER:.0%} "
        f"power, and that takes {format_list(needs)}{contrast}.",
        f"{results.name}_boundary",
        f"{_FORMULA_CRITERION} Only normal backgrounds without rotation count.",
        _tabulate_predictions(tested),
        criterion=_FORMULA_CRITERION,
    )


@claim("factors", "entrospace", "The formula holds for any cluster and background.")
def _evaluate_factors(results: Results) -> Finding | None:
    tested = _judge_predictions(summarize_boundaries(results))
    if all(settings.is_standard for settings in tested["settings"]):
        return None
    failures = select_rows(tested, "verdict", "fails").drop_duplicates("cell", keep="last")
    misses = [_describe_miss(row) for _, row in failures.iterrows()]
    unsettled_count = (tested["verdict"] == "not settled").sum()
    return Finding(
        combine_verdicts(tested["verdict"]),
        f"The G test's boundary agrees with the formula in {(tested['verdict'] == 'holds').sum()} "
        f"of {format_count(len(tested), 'condition')}"
        + f", with {unsettled_count} more not settled" * bool(unsettled_count)
        + f"; it disagrees for {format_list(misses)}" * bool(misses)
        + ".",
        f"{results.name}_boundary",
        f"{_FORMULA_CRITERION} It assumes a normal background and no rotation, and is applied "
        "unchanged to the other conditions.",
        _tabulate_predictions(tested),
        criterion=_FORMULA_CRITERION,
    )


@claim(
    "rows_per_cell",
    "entrospace",
    "The note's 35 rows per cell are about as good as any number of classes.",
)
def _evaluate_rows_per_cell(results: Results) -> Finding | None:
    summary = summarize_boundaries(results)
    uses_rule = [
        s.is_standard and not (s.n_classes or s.rows_per_cell) for s in summary["settings"]
    ]
    tested = select_rows(
        select_rows(summary[uses_rule], "method", "mce"), "classing", "equal_count"
    )
    if (tested := tested.dropna(subset="predicted_rows").drop_duplicates("cell")).empty:
        return None
    curves = pd.concat(
        [_predict_class_curve(row) for _, row in tested.iterrows()], ignore_index=True
    )
    best = curves.loc[curves.groupby("cell", sort=False)["rows_needed"].idxmin()]
    tested = tested.assign(
        best_rows=best["rows_needed"].to_numpy(), best_classes=best["classes"].to_numpy()
    )
    limit = _NEGLIGIBLE_COST * tested["best_rows"]
    verdicts = list(map(choose_verdict, tested["high"] < limit, tested["low"] > limit, strict=True))
    cost = tested["predicted_rows"] / tested["best_rows"]
    advice = [
        f"{format_range(part['classes'], '.0f')} classes at sd {sd:g}"
        for sd, part in split_rows(best, "sd").items()
    ]
    table = pd.DataFrame(
        {
            "Condition": tested["condition"],
            "Classes at 35 per cell": tested["classes_used"].map(format_label),
            "Measured": tested.apply(format_boundary, axis=1),
            "Best number of classes": tested["best_classes"].map(format_label),
            "Its boundary by the formula": tested["best_rows"].map("{:,.0f}".format),
            "Verdict": verdicts,
        }
    )
    measured = (
        select_rows(summary, "method", "find_blocks")
        .drop_duplicates("cell")
        .set_index("cell")["mean"]
    )
    measurement = ""
    if len(ratios := (tested["cell"].map(measured) / tested["best_rows"]).dropna()):
        measurement = (
            f"; find_blocks, which tests several numbers, takes {format_range(ratios, '.1f')} "
            "times as measured"
        )
    return Finding(
        combine_verdicts(verdicts),
        f"By the formula, 35 rows per cell take {format_range(cost, '.1f')} times the cluster rows "
        f"of the best number, which is {format_list(advice)}{measurement}.",
        make_classes_drawing(f"{results.name}_classes", curves.drop(columns="cell")),
        f"{_CLASSES_CRITERION} The numbers tried are {format_list(list(map(str, _BIN_COUNTS)))}.",
        table,
        criterion=_CLASSES_CRITERION,
    )


@claim(
    "equal_false_alarms",
    "entrospace",
    "At equal false-alarm rates, find_clusters finds smaller clusters than MCE.",
)
def _evaluate_equal_false_alarms(results: Results) -> Finding | None:
    summary = summarize_boundaries(results).dropna(subset="alpha_used")
    searches, thresholds = (
        select_rows(summary, "method", name) for name in ("find_clusters", "mce_threshold")
    )
    pairs = searches.merge(thresholds, on="cell", suffixes=("", "_mce"))
    if (pairs := pairs[["low", "high", "low_mce", "high_mce"]].fillna(np.inf)).empty:
        return None
    verdicts = map(
        choose_verdict,
        pairs["high"] < pairs["low_mce"],
        pairs["low"] > pairs["high_mce"],
        strict=True,
    )
    best = summary.sort_values("mean").drop_duplicates(["cell", "method"]).sort_index()
    sentences = [
        format_list(_list_boundaries(part)) + f" at {condition}" * bool(results.axes)
        for condition, part in split_rows(best, "condition").items()
    ]
    table = pd.DataFrame(
        {
            "Condition": summary["condition"],
            "Method": [
                format_series_name(key, results.groups)
                for key in summary[results.groups].to_numpy().tolist()
            ],
            "False alarms before calibration": summary["false_alarm_rate"].map("{:.0%}".format),
            "Calibrated alpha": summary["alpha_used"].map("{:.2g}".format),
            "Boundary": summary.apply(format_boundary, axis=1),
        }
    )
    null_tables = format_range([settings.null_tables for settings in summary["settings"]], ".0f")
    return Finding(
        combine_verdicts(verdicts),
        f"The cluster rows for {POWER:.0%} power are {'; and '.join(sentences)}.",
        f"{results.name}_boundary",
        f"{_METHODS_CRITERION} Each method's alpha is calibrated on {null_tables} tables without a "
        "cluster, up to 0.9. The result quotes each method's better classing.",
        table,
        criterion=_METHODS_CRITERION,
    )


def _list_boundaries(rows: pd.DataFrame) -> list[str]:
    return [
        f"{format_boundary(row)} with {format_label(row['method'])}" for _, row in rows.iterrows()
    ]


def _describe_miss(row: pd.Series) -> str:
    ratio = row["mean"] / row["predicted_rows"]
    size = "over half of the rows" if np.isnan(ratio) else f"{ratio:.2g} times the predicted rows"
    classing = ", with nested means" * (row["classing"] == "nested_means")
    return f"{row['condition']} ({size}{classing})"


def _judge_predictions(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that have a prediction, with a `verdict` on it."""
    rows = summary.dropna(subset="predicted_rows")
    limits = [settings.rows / 2 for settings in rows["settings"]]
    low = rows["low"].fillna(pd.Series(limits, rows.index)) / rows["predicted_rows"]
    high = rows["high"].fillna(np.inf) / rows["predicted_rows"]
    holds = (low > 1 / _MAX_UNCERTAINTY) & (high < _MAX_UNCERTAINTY)
    fails = (low > _TOLERANCE) | (high < 1 / _TOLERANCE)
    return rows.assign(verdict=list(map(choose_verdict, holds, fails, strict=True)))


def _tabulate_predictions(tested: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Condition": tested["condition"],
            "Classing": tested["classing"].map(format_label),
            "Formula": tested["predicted_rows"].map("{:,.0f}".format),
            "Measured": tested.apply(format_boundary, axis=1),
            "Verdict": tested["verdict"],
        }
    )


def _predict_class_curve(row: pd.Series) -> pd.DataFrame:
    """Predict a cell's boundary at each of `_BIN_COUNTS`, beside the number that it used."""
    settings, used = row["settings"], int(row["classes_used"])
    counts = [k for k in _BIN_COUNTS if k != used and k * k * _MIN_ROWS_PER_CELL <= settings.rows]
    needed = {k: predict_boundary(settings, k, "equal_count") for k in counts}
    curve = pd.DataFrame(
        sorted([*needed.items(), (used, row["predicted_rows"])]), columns=["classes", "rows_needed"]
    )
    names = [part for part in row["condition"].split(", ") if not part.startswith("sd ")]
    condition = ", ".join(names) or f"rows {format_label(settings.rows)}"
    return curve.assign(
        cell=row["cell"], condition=condition, sd=settings.sd, is_used=curve["classes"] == used
    )


CLAIMS = [
    _evaluate_formula,
    _evaluate_factors,
    _evaluate_rows_per_cell,
    _evaluate_equal_false_alarms,
]
