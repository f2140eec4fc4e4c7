"""Figures and tables of a method comparison."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace import display_names
from entrospace.config.study import COST_LABELS
from entrospace.display_names import format_label, format_record_names
from entrospace.evaluation.comparison import COSTS, Comparison, select_timings
from entrospace.evaluation.results import select_rows
from entrospace.evaluation.summaries import list_estimates
from entrospace.evaluation.superiority import RULE_TEXT
from entrospace.formatting import format_count
from entrospace.paper.charts import along, describe_replicates, get_method_order
from entrospace.paper.latex import render_latex_table
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import Scales
from entrospace.plotting.ranking import draw_ranks
from entrospace.plotting.sweep import draw_lines
from entrospace.tables.csv_export import encode_csv

# Lower bounds for the logarithmic axis.
_MIN_COSTS = {"seconds": 1e-6, "peak_mb": 0.1}


def build_comparison_drawings(comparison: Comparison) -> list[Drawing]:
    """Build the ranking, difference, sensitivity, cost and failure figures."""
    varied = [axis for axis in comparison.results.method_axes if axis in comparison.groups]
    axes: list[str | None] = [*comparison.results.axes, *varied]
    return [
        _plot_ranking(comparison),
        _plot_differences(comparison),
        *filter(None, (_plot_sensitivity(comparison, axis) for axis in varied)),
        *filter(None, (_plot_costs(comparison, axis) for axis in axes or [None])),
        *([_plot_failures(comparison)] if len(comparison.failures) else []),
    ]


def build_comparison_files(comparison: Comparison) -> dict[str, bytes]:
    tests = {"friedman_p": comparison.p_value, "critical_difference": comparison.critical}
    ranking = comparison.ranking.rename(columns={comparison.groups[0]: "method"})
    tables = {
        "ranking.csv": encode_csv(ranking.assign(**tests)),
        "ranking.tex": _render_ranking_latex(comparison).encode(),
        "differences.csv": encode_csv(comparison.differences.assign(unit=comparison.unit)),
        "conditions.csv": encode_csv(comparison.conditions.join(comparison.means).reset_index()),
        "conditions.tex": _render_conditions_latex(comparison).encode(),
    }
    if len(comparison.settings):
        tables["settings.csv"] = encode_csv(comparison.settings)
    return {f"tables/{comparison.results.name}_{name}": data for name, data in tables.items()}


def describe_ranking_scope(comparison: Comparison) -> str:
    unit = "condition" if len(comparison.means) > 1 else comparison.unit
    return f"mean ranks over {format_count(comparison.problems, unit)}"


def _plot_ranking(comparison: Comparison) -> Drawing:
    results, ranked = comparison.results, comparison.ranking.dropna(subset="mean_rank")
    pairs = comparison.differences[~comparison.differences["significant"]]
    return Drawing(
        f"{results.name}_ranking",
        f"Methods ranked: {comparison.score_label}",
        f"Each method's mean score. Dots on one bar mark methods of which no two differ "
        f"significantly. {RULE_TEXT}",
        ranked[[*comparison.groups, "entry", "mean", "mean_rank", "failures"]],
        partial(
            draw_ranks,
            series=comparison.groups,
            score=comparison.score,
            score_label=results.scores[comparison.score].label,
            undecided_pairs=set(zip(pairs["first"], pairs["second"], strict=True)),
            order=get_method_order(results),
        ),
        (7.0, 1.5),
    )


def _plot_differences(comparison: Comparison) -> Drawing:
    leader, groups = comparison.ranking["entry"].iloc[0], comparison.groups
    pairs = select_rows(comparison.differences, "first", leader).rename(columns={"second": "entry"})

    def draw_differences(figure: Figure, data: pd.DataFrame) -> None:
        names = [
            f"{display_names.format_series_name(key, groups)} (p={p:.2g})"
            for *key, p in data[[*groups, "corrected_p"]].itertuples(index=False)
        ]
        label = (
            f"{comparison.score_label}: {comparison.format_entry(leader)} minus each other method"
        )
        data = data.assign(baseline=names, score="gain")
        draw_lines(figure, data, x="baseline", series=[], labels={"gain": label}, mark=0)

    units = format_count(int(pairs["count"].iloc[0]), comparison.unit)
    return Drawing(
        f"{comparison.results.name}_differences",
        "Paired differences from the best method",
        f"Mean differences with 95% intervals, paired over {units}. The p-values are corrected by "
        "Holm's method for all pairs of methods.",
        comparison.ranking[[*groups, "entry"]].merge(pairs),
        draw_differences,
        (6.0, 1.5),
    )


def _plot_sensitivity(comparison: Comparison, axis: str) -> Drawing | None:
    method, _, setting = axis.rpartition(".")
    rows = select_rows(comparison.rows, comparison.groups[0], method)
    if (rows := rows.dropna(subset=comparison.score)).empty:
        return None
    choices = select_rows(comparison.settings, "method", method).set_index("choice")["mean"]
    summary = ", ".join(f"{mean:.3f} at its {choice}" for choice, mean in choices.items())
    return along(
        comparison.results,
        axis,
        {comparison.score: comparison.score_label},
        title=f"How {format_label(method)} depends on its {format_label(setting)}",
        caption=f"It scores {summary}; the best is chosen with the ground truth."
        + " The line marks its defaults." * ("defaults" in choices),
        name=f"sensitivity_{method}_{setting}",
        series=comparison.groups,
        table=rows,
        mark=choices.get("defaults"),
    )


def _plot_costs(comparison: Comparison, axis: str | None) -> Drawing | None:
    results, groups = comparison.results, comparison.groups
    rows = select_timings(results, groups)
    if axis in groups:
        rows = select_rows(rows, groups[0], str(axis).rpartition(".")[0])
    if not (costs := [cost for cost in COSTS if cost in rows and rows[cost].notna().any()]):
        return None
    subject = "Time and memory" if len(costs) > 1 else "Time"
    return along(
        results,
        axis,
        {cost: COST_LABELS[cost] for cost in costs},
        title=f"{subject}, by {display_names.format_axis_label(axis)}" if axis else subject,
        name="cost" + f"_{axis}".replace(".", "_") * bool(axis),
        series=groups,
        table=rows.assign(**{cost: rows[cost].clip(lower=_MIN_COSTS[cost]) for cost in costs}),
        scales=Scales(score="auto"),
    )


def _plot_failures(comparison: Comparison) -> Drawing:
    """Plot failure counts along the axis over which the failure rate varies most."""
    results, groups = comparison.results, comparison.groups
    rows = comparison.rows.assign(failed=comparison.rows["error"].notna())
    rows = rows[rows["entry"].isin(comparison.failures["entry"])]
    axis = max(results.axes, key=lambda a: rows.groupby(a)["failed"].mean().std(), default=None)
    by = [axis, *groups] if axis else groups
    counts = rows.groupby(by, sort=False, dropna=False)["failed"].agg(mean="sum", datasets="size")
    counts = counts.assign(low=counts["mean"], high=counts["mean"], score="failures")
    total = format_count(int(rows["failed"].sum()), "failure")
    labels, order = {"failures": "Failures"}, get_method_order(results)
    return Drawing(
        f"{results.name}_failures",
        "Datasets on which a method failed",
        f"{total} in all. Each scores as an empty answer.",
        counts.reset_index().apply(format_record_names),
        partial(draw_lines, x=axis, series=groups, labels=labels, mark=0, order=order),
        (5.5, 3.0),
    )


def _mark_best(values: pd.DataFrame, lower_is_better: bool, digits: int) -> pd.DataFrame:
    """Mark the best values of each row, after rounding to `digits`."""
    rounded = values.map(lambda value: round(value, digits))
    return rounded.eq(rounded.min(axis=1) if lower_is_better else rounded.max(axis=1), axis=0)


def format_ranking_cells(comparison: Comparison) -> pd.DataFrame:
    ranking = comparison.ranking
    estimates = list_estimates(ranking.assign(count=ranking["datasets"]))
    finished = ranking["mean_if_finished"].where(ranking["failures"] > 0)
    format_seconds = partial(np.format_float_positional, precision=3, fractional=False, trim="-")
    cells = {
        "Method": ranking["entry"].map(comparison.format_entry),
        comparison.score_label: ["" if math.isnan(e.mean) else f"{e:.3f}" for e in estimates],
        "Mean rank": ranking["mean_rank"].map("{:.2f}".format, na_action="ignore"),
        "Failures": ranking["failures"].map("{:,}".format),
        "Mean where finished": finished.map("{:.3f}".format, na_action="ignore"),
        "Seconds": ranking["seconds"].map(format_seconds, na_action="ignore"),
        "Peak MB": ranking["peak_mb"].map("{:,.1f}".format, na_action="ignore"),
    }
    return pd.DataFrame(cells).dropna(axis=1, how="all").fillna("")


def _render_ranking_latex(comparison: Comparison) -> str:
    ranking, cells = comparison.ranking, format_ranking_cells(comparison)
    best_mean = _mark_best(ranking[["mean"]].T, comparison.lower_is_better, 3).iloc[0]
    best_rank = _mark_best(ranking[["mean_rank"]].T, True, 2).iloc[0]
    bold = pd.DataFrame({comparison.score_label: best_mean, "Mean rank": best_rank})
    bold = bold.reindex(columns=cells.columns[1:], fill_value=False)
    note = f"Means with 95% intervals, and {describe_ranking_scope(comparison)}."
    return render_latex_table(cells, note, keys=1, bold=bold)


def _render_conditions_latex(comparison: Comparison) -> str:
    """Render one row per condition, as there may be hundreds."""
    results, means = comparison.results, comparison.means
    ranking = comparison.ranking.set_index("entry").loc[means.columns]
    failed = comparison.rows.groupby(["cell", "entry"])["error"].count().unstack()
    failed = failed.reindex_like(means).fillna(0).astype(int)
    failed.loc["Mean"] = failed.sum()
    values = pd.concat([means, ranking["mean"].to_frame("Mean").T])
    cells = values.map("{:z.2f}".format) + failed.map(lambda count: f" ({count})" * bool(count))
    bold = _mark_best(values, comparison.lower_is_better, 2)
    cells.loc["Mean rank"] = ranking["mean_rank"].map("{:.2f}".format)
    bold.loc["Mean rank"] = _mark_best(ranking[["mean_rank"]].T, True, 2).iloc[0]
    keys = comparison.conditions.apply(format_record_names).map(format_label)
    keys = keys.rename(columns=format_label) if results.axes else keys.assign(condition="all")
    keys = keys.reindex(cells.index, fill_value="")
    keys.iloc[-2:, 0] = ["Mean", "Mean rank"]
    cells = pd.concat([keys, cells.rename(columns=comparison.format_entry)], axis=1)
    note = f"{comparison.score_label}: means of {describe_replicates(results)}, the best in bold."
    note += " Brackets count failures." * bool(len(comparison.failures))
    return render_latex_table(cells, note, keys=keys.shape[1], bold=bold, totals=2)
