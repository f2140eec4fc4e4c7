"""Carr's remark on staggered diagonal clusters, and the figures of its section."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding, above, claim
from entrospace.evaluation.conditions import compute_paired_differences, judge, select_best_rows
from entrospace.evaluation.results import Results
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import ensure_height
from entrospace.plotting.style import PALETTE


@claim(
    "reveals", "Carr", "A rotation can reveal two modes in staggered clusters with flat margins."
)
def _evaluate_rotation(results: Results) -> Finding | None:
    """Test the existence claim at the angle that minimizes the marginal entropy."""
    unrotated, candidates = results.select_rows(angle=0), results.table[results.table["angle"] != 0]
    if unrotated.empty or candidates.empty:
        return None
    rotated = select_best_rows(results, candidates, "negentropy", "angle")
    gain = compute_paired_differences(results, rotated, unrotated, "two_modes", "angle")
    before, after = unrotated["two_modes"].mean(), rotated["two_modes"].mean()
    finding = judge(results, gain.drop(columns="angle"), "gain", above(0.5)).to_finding(
        f"The first marginal of two diagonal bands is bimodal in {before:.0%} of datasets, and in "
        f"{after:.0%} after a rotation by {rotated['angle'].mode()[0]:g} degrees.",
        along(
            results,
            "angle",
            {"two_modes": "Datasets whose first margin has two modes"},
            title="Turning staggered clusters until a margin shows them",
            name="reveals",
            panel=results.get_varied_axis("width"),
        ),
        "At the angle tried that leaves the margin the least entropy, most datasets must gain a "
        "second mode.",
        "Gain in datasets with two modes",
    )
    error, mce = (results.estimate_mean(unrotated, score) for score in ("angle_error", "mce"))
    statistics = {"Error of the angle, degrees": f"{error:.1f}", "Unrotated MCE": f"{mce}"}
    return replace(finding, table=pd.DataFrame(statistics.items(), columns=["Measure", "Mean"]))


CLAIMS = [_evaluate_rotation]
_MAX_PANELS = 4


def describe_design(results: Results) -> str:
    return (
        "Two diagonal bands are staggered so that both margins are exactly uniform. The points are "
        "turned by an angle, and the first margin is cut in two if it has two modes. A search, not "
        "told the angle, looks for the turn that leaves that margin the least entropy."
    )


def build_drawings(results: Results) -> list[Drawing]:
    first = results.exhibits[0][0]
    views = [
        points.assign(angle=settings.angle)
        for settings, points in results.exhibits
        if (settings.width, settings.rows) == (first.width, first.rows)
    ]
    indices = np.unique(np.linspace(0, len(views) - 1, _MAX_PANELS).round().astype(int))
    marginals = Drawing(
        f"{results.name}_margins",
        "The same two clusters, turned, above their first margin",
        "The first replicate, coloured by true cluster, after a turn by each angle.",
        pd.concat([views[i] for i in indices]),
        _draw_marginals,
        (max(4.5, 1.9 * len(indices)), 3.5),
    )
    caption = "A low MCE means that the pair is related; an adjusted Rand of 1 is the true split."
    labels, title = results.labels(), "Staggered clusters by"
    return [marginals] + [
        along(results, axis, labels, title=f"{title} {format_label(axis)}", caption=caption)
        for axis in results.axes or ["angle"]
    ]


def _draw_marginals(figure: Figure, points: pd.DataFrame) -> None:
    views = list(points.groupby("angle", sort=False))
    ensure_height(figure, 24)
    grid = figure.subplots(
        2, len(views), sharex=True, sharey="row", squeeze=False, height_ratios=[2, 1]
    )
    for (scatter_ax, histogram_ax), (angle, view) in zip(grid.T, views, strict=True):
        bands = [view[view["band"] == band] for band in (0, 1)]
        for band, colour in zip(bands, PALETTE, strict=False):
            scatter_ax.plot(
                band["x"], band["y"], ".", color=colour, markersize=1.5, rasterized=True
            )
        histogram_ax.hist([band["x"] for band in bands], 20, stacked=True, color=PALETTE[:2])
        scatter_ax.set_title(f"{angle:g}°")
    figure.supxlabel("First variable", size="medium")
    grid[0, 0].set_ylabel("Second variable")
    grid[1, 0].set_ylabel("Rows")


PRESENTATION = Presentation(
    "Does a rotation reveal staggered diagonal clusters whose margins are flat?",
    describe_design,
    build_drawings,
    terms=["A *margin* is the distribution of one variable alone, and a *mode* is a peak of it."],
    axes={"angle": "angle, in degrees"},
)
