"""Claims on the power of `table_gigr` against baseline tests of independence."""

from dataclasses import replace
from functools import partial

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Claim, Finding
from entrospace.evaluation.comparison import compare_rows, judge_superiority
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.paper.charts import along
from entrospace.paper.rankings import describe_superiority
from entrospace.plotting.drawing import Drawing
from entrospace.studies.dependence import QUADRATIC

_METHOD = "table_gigr"
_AXES = {
    "noise": "as noise grows",
    "rows": "as rows grow",
    "irrelevant": "as irrelevant columns are added",
    "rotation": "as x is rotated",
}


def _plot_power(results: Results, rows: pd.DataFrame, axis: str) -> Drawing:
    """Plot each method's mean power over all relations along `axis`."""
    axes, panel = _AXES.keys() & results.axes, None
    if axis in (shared := {"irrelevant", "rotation"}) and shared <= axes:
        axes, axis, panel = axes - {"irrelevant"}, "rotation", "irrelevant"
    drawing = along(
        results,
        axis,
        {"detected": "Power"},
        title=f"Power of tests of dependence {_AXES[axis]}",
        caption="All tests see the same tables, and use the same number of permutations.",
        name="power" if axes == {axis} else f"power_{axis}",
        panel=panel,
        table=rows,
    )
    return replace(drawing, size=(6.5 if panel else 5.5, 3.0))


def _compare_with_baselines(results: Results, axis: str) -> Finding | None:
    """Judge the mean power over `axis`: at the largest rotation if it is that, else the least."""
    if axis not in results.axes or "relation" not in results.table:
        return None
    related = results.table.query("relation != 'independent'")
    angle = related["rotation"].max() if axis == "rotation" else related["rotation"].min()
    rows = related[related["rotation"] == angle]
    power = rows.pivot_table("detected", "relation", "method").astype(float)
    baselines = power.columns.intersection([*QUADRATIC, "canonical_correlation"]).tolist()
    if _METHOD not in power or not set(baselines) & set(QUADRATIC):
        return None
    if (comparison := compare_rows(results, rows, "detected")) is None:
        return None
    judged, means = judge_superiority(comparison, _METHOD, baselines), power.mean()
    best = str(means[baselines].idxmax())
    evidence = (
        f"At a rotation of {angle:g} degrees, the" if angle else "The"
    ) + f" mean power of {format_label(_METHOD)} is {means[_METHOD]:.0%}"
    evidence += f", and that of the best baseline, {format_label(best)}, {means[best]:.0%}"
    evidence += f"; it {describe_superiority(judged)}"
    if behind := power.index[power[baselines].max(axis=1) > power[_METHOD]].tolist():
        evidence += (
            f"; some baseline has a higher mean on {format_list(list(map(format_label, behind)))}"
        )
    if "gigr" in means:
        evidence += f"; the note's GIGR has {means['gigr']:.0%}"
    return judged.to_finding(
        f"{evidence}.",
        _plot_power(results, related, axis),
        "Its mean power over all relations and settings must be better than each baseline's.",
        "Gain in power",
        "+.0%",
    )


CLAIMS = [
    Claim(key, "entrospace", statement, partial(_compare_with_baselines, axis=axis))
    for key, axis, statement in (
        (
            "rivals",
            "noise",
            "On average, multiscale GIGR detects a weak relation more often than the usual tests.",
        ),
        (
            "few_rows",
            "rows",
            "Averaged over sample sizes, multiscale GIGR has more power than the usual tests.",
        ),
        (
            "irrelevant",
            "irrelevant",
            "On average, multiscale GIGR bears irrelevant columns better than the usual tests.",
        ),
        (
            "rotated",
            "rotation",
            "After a rotation of x, multiscale GIGR has more power than the usual tests on "
            "average.",
        ),
    )
]
