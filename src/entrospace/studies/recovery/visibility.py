"""Claims about which clusters the MCE matrix shows, judged on the MCE values themselves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding, above, claim, positive
from entrospace.evaluation.conditions import compute_paired_differences, format_range, judge
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.formatting import format_list
from entrospace.information.discretization import compute_bin_count
from entrospace.paper.charts import along
from entrospace.plotting.drawing import Drawing
from entrospace.studies.recovery.cluster_size import format_cluster_rows, plot_along_size
from entrospace.studies.recovery.grid import make_grid_drawing

JACCARD_CRITERION = "Jaccard index above 0.5"
FOUND_LABEL = "Subspaces found (Jaccard > 0.5)"
_MIN_SCORE = 0.8
# A class of the notes' example is about 0.16 wide at the centre. A sweep whose positions span no
# more than this slides a cluster over a bound; a wider one moves it away from the centre.
MAX_SLIDE = 0.5
# A slide that moves less than this share of a cluster out of its fullest cell has cut nothing.
_MIN_SPLIT_FRACTION = 0.1


class MceScore(NamedTuple):
    """A score of the MCE values: its column, label, name in a sentence, and number format."""

    column: str
    label: str
    name: str
    spec: str

    def format_range(self, rows: pd.DataFrame) -> str:
        """Format the range of the two classings' means."""
        return format_range(rows.groupby("classing")[self.column].mean(), self.spec)

    def format_mean(self, results: Results, rows: pd.DataFrame) -> str:
        """Format the mean with its interval. AUROCs can straddle chance, so they are not pooled."""
        if self.column == "pair_auroc":
            return self.format_range(rows)
        return format(results.estimate_mean(rows, self.column), self.spec)


_BY_THRESHOLD = MceScore(
    "found", FOUND_LABEL, "fraction of subspaces that the MCE threshold finds", ".0%"
)
# The blocks of the method `mce` come from a G test. Only its AUROC is a score of the MCE values.
_BY_RANK = MceScore("pair_auroc", "AUROC of low MCE", "AUROC of low MCE", ".2f")


def select_mce_rows(results: Results) -> pd.DataFrame:
    """Return the rows of `mce_threshold` or, in a sweep without it, those of `mce`."""
    rows = results.select_scored_rows("mce_threshold", "found")
    return results.select_scored_rows("mce", "found") if rows.empty else rows


def _select_mce_score(results: Results) -> tuple[pd.DataFrame, MceScore]:
    """Return the rows of `select_mce_rows` that have a score of the MCE values, and that score."""
    rows = select_mce_rows(results)
    score = _BY_RANK if (rows["method"] == "mce").any() else _BY_THRESHOLD
    return rows[rows[score.column].notna()], score


@claim("subspaces", "Carr", "Blocks of low MCE mark the subspaces; the rest is noise.")
def _evaluate_subspaces(results: Results) -> Finding | None:
    rows, score = _select_mce_score(results)
    if rows.empty:
        return None
    # Beside the two ends, the lowest density that still passes tells where the method stops.
    means = rows.groupby("density")[score.column].mean()
    densities = {means.index.min(), means.index.max(), *means.index[means > _MIN_SCORE][:1]}
    parts = [select_rows(rows, "density", density) for density in sorted(densities, reverse=True)]
    table_rows = " to ".join(dict.fromkeys(map(format_label, rows["rows"].agg(["min", "max"]))))
    finding = judge(results, rows, score.column, above(_MIN_SCORE)).to_finding(
        f"In tables of {table_rows} rows, the {score.name} is "
        f"{format_list([_describe_size(results, part, score) for part in parts])}.",
        _make_recovery_drawing(results, rows, score),
        f"The {score.name} must be above {_MIN_SCORE:{score.spec}} in each condition.",
    )
    methods = results.select_methods(["mce_threshold", "mce"])
    table = pd.DataFrame(
        {
            "Cluster rows": format_cluster_rows(results, part),
            "Method": format_label(method),
            _BY_RANK.label: _BY_RANK.format_range(part),
            FOUND_LABEL: _BY_THRESHOLD.format_range(part),
            "Exact": f"{part['exact'].mean():.0%}",
            "Exact, least turned": f"{_split_by_rotation(part)[0]['exact'].mean():.0%}",
            "Noise variables kept": f"{part['false_variables'].mean():.2f}",
        }
        for size_rows in split_rows(methods, "density").values()
        for method, part in split_rows(size_rows, "method").items()
    )
    if not results.get_varied_axis("rotation"):
        del table["Exact, least turned"]
    return replace(finding, table=table)


@claim("centre", "Carr", "Clusters are easier to see away from the centre.")
def _evaluate_centre(results: Results) -> Finding | None:
    rows, score = _select_mce_score(results)
    if rows.empty or np.ptp(rows["position"]) <= MAX_SLIDE:
        return None
    distance = rows.groupby("position")["distance"].mean()
    near, far = (select_rows(rows, "position", p) for p in (distance.idxmin(), distance.idxmax()))
    gain = compute_paired_differences(
        results, rows.drop(near.index), near, score.column, "position"
    )
    return judge(results, gain, "gain", positive, over=["density", "rotation"]).to_finding(
        f"The {score.name} is {score.format_mean(results, near)} for the clusters nearest to the "
        f"centre of the data, and {score.format_mean(results, far)} for those farthest out.",
        along(
            results,
            "position",
            {score.column: score.label},
            title="Clusters at the centre of the data and away from it",
            name="centre",
            series=["classing"],
            panel=results.get_varied_axis("spread"),
            table=rows,
        ),
        f"The {score.name} must be higher at each position than at {distance.idxmin():g}.",
        f"Difference: {score.label}",
        f"+{score.spec}",
    )


@claim("density", "Carr", "A cluster must be dense enough against the background.")
def _evaluate_density(results: Results) -> Finding | None:
    rows, score = _select_mce_score(results)
    if rows.empty or not results.get_varied_axis("density"):
        return None
    ends = [select_rows(rows, "density", end) for end in rows["density"].agg(["max", "min"])]
    gain = compute_paired_differences(results, ends[0], ends[1], score.column, "density")
    return judge(results, gain, "gain", positive).to_finding(
        f"The {score.name} is {' and '.join(_describe_size(results, end, score) for end in ends)}.",
        _make_recovery_drawing(results, rows, score),
        f"The {score.name} must be higher for the largest clusters than for the smallest.",
        f"Difference: {score.label}",
        f"+{score.spec}",
    )


@claim("splitting", "Carr", "A cluster that is split across cells is harder to see.")
def _evaluate_splitting(results: Results) -> Finding | None:
    scored, score = _select_mce_score(results)
    if scored.empty or not 0 < np.ptp(scored["position"]) <= MAX_SLIDE:
        return None
    ends, counts = [], []
    for classing, rows in split_rows(scored, "classing").items():
        rule = compute_bin_count(int(rows["rows"].iloc[0]), classing)
        count = rows["classes_used"].iloc[np.abs(np.log(rows["classes_used"] / rule)).argmin()]
        if results.get_varied_axis("n_classes") or results.get_varied_axis("rows_per_cell"):
            rows = select_rows(rows, "classes_used", count)
        fractions = rows.groupby("position")["cell_share"].mean()
        if np.ptp(fractions) >= _MIN_SPLIT_FRACTION:
            positions = fractions.idxmax(), fractions.idxmin()
            ends.append([select_rows(rows, "position", position) for position in positions])
            counts.append(count)
    if not ends:
        return None
    whole, split = (pd.concat(parts) for parts in zip(*ends, strict=True))
    loss = compute_paired_differences(results, whole, split, score.column, "position")
    return judge(results, loss, "gain", positive).to_finding(
        f"For clusters of {format_cluster_rows(results, whole)} rows, the {score.name} is "
        f"{score.format_mean(results, whole)} where class bounds cut them least, and "
        f"{score.format_mean(results, split)} where they cut them most.",
        along(
            results,
            "position",
            {
                "cell_share": "Fraction of the cluster in its fullest cell",
                score.column: score.label,
            },
            title="Sliding a cluster over a class bound",
            caption="Where a bound cuts the cluster, its rows fall into several cells.",
            name="splitting",
            series=["classing"],
            panel=results.get_varied_axis("n_classes"),
            table=scored,
        ),
        f"With {format_range(counts, '.0f')} classes, the count nearest to the note's rule, the "
        "position that cuts the cluster least must do better than the one that cuts it most.",
        f"Loss: {score.label}",
        score.spec,
    )


@claim("rotation", "entrospace", "Turning a cluster off its axes weakens its pairs.")
def _evaluate_rotation(results: Results) -> Finding | None:
    if (rows := select_mce_rows(results)).empty or not results.get_varied_axis("rotation"):
        return None
    rows = select_rows(rows, "density", rows["density"].max())
    size = f"clusters of {format_cluster_rows(results, rows)} rows"
    aligned, rotated = _split_by_rotation(rows)
    loss = compute_paired_differences(results, aligned, rotated, "turned_strength", "rotation")
    return judge(results, loss, "gain", positive).to_finding(
        "When one variable of a cluster is mixed with a noise variable, the strength of its pairs "
        f"(1 - MCE) goes from {aligned['turned_strength'].mean():.3f} {_format_angle(aligned)} to "
        f"{rotated['turned_strength'].mean():.3f} {_format_angle(rotated)}.",
        along(
            results,
            "rotation",
            {"turned_strength": "1 - MCE of the turned variable's pairs"},
            title="Rotation and the pairs of the turned variable",
            caption=f"For {size}.",
            name="turned",
            series=["classing"],
            table=rows,
        ),
        f"For {size}, the largest turn must weaken the pairs.",
        "Loss in 1 - MCE",
        ".3f",
    )


@claim("turned_whole", "entrospace", "A dense cluster stays in one block when it is turned.")
def _evaluate_turned_whole(results: Results) -> Finding | None:
    if (rows := select_mce_rows(results)).empty or not results.get_varied_axis("rotation"):
        return None
    rows = select_rows(rows, "density", rows["density"].max())
    size = f"clusters of {format_cluster_rows(results, rows)} rows"
    aligned, rotated = _split_by_rotation(rows)
    heading = "Datasets with exactly the planted blocks"
    return judge(results, rows.drop(aligned.index), "exact", above(0.5)).to_finding(
        f"The blocks of the {format_label(rows['method'].iloc[0])} are exactly the planted ones in "
        f"{aligned['exact'].mean():.0%} of datasets {_format_angle(aligned)}, and in "
        f"{rotated['exact'].mean():.0%} when each cluster is turned by "
        f"{rotated['rotation'].iloc[0]:g} degrees towards a noise variable.",
        along(
            results,
            "rotation",
            {"exact": heading},
            title="Whether a turned cluster stays in one block",
            caption=f"For {size}. A turn ties the turned variable "
            "to a noise variable and weakens its other pairs, so that it can drop out of its "
            "block. The noise variable counts neither for nor against.",
            name="turned_whole",
            series=["classing"],
            panel=results.get_varied_axis("position"),
            table=rows,
            mark=0.5,
        ),
        f"For {size}, most datasets must have exactly the planted blocks.",
        heading,
    )


def _split_by_rotation(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows that are rotated least off their axes, and most."""
    tilt = np.abs(np.sin(np.radians(rows["rotation"])))
    return rows[tilt == tilt.min()], rows[tilt == tilt.max()]


def _make_recovery_drawing(results: Results, rows: pd.DataFrame, score: MceScore) -> Drawing:
    if results.get_varied_axis("position") and results.get_varied_axis("density"):
        return make_grid_drawing(results, rows, score.column, score.label)
    return plot_along_size(
        results,
        {score.column: score.label},
        title="Which clusters the MCE matrix reveals",
        name="subspaces",
        series=["classing"],
        panel=results.get_varied_axis("position"),
        table=rows,
    )


def _describe_size(results: Results, rows: pd.DataFrame, score: MceScore) -> str:
    size = format_cluster_rows(results, rows)
    return f"{score.format_mean(results, rows)} for clusters of {size} rows"


def _format_angle(rows: pd.DataFrame) -> str:
    angle = rows["rotation"].iloc[0]
    return f"at a turn of {angle:g} degrees" if angle else "without a turn"
