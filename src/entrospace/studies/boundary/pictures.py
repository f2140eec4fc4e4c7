"""Figures of the detection boundary, and of its dependence on the number of classes."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from entrospace.display_names import format_label, format_series_name
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import (
    add_legend,
    choose_column_count,
    create_panels,
    get_grid_shape,
    label_ticks,
)
from entrospace.plotting.style import (
    GREY,
    MARKERS,
    PALETTE,
    assign_colours,
    assign_markers,
    escape_label,
)
from entrospace.studies.boundary import Settings
from entrospace.studies.boundary.adaptive import POWER
from entrospace.studies.boundary.estimates import summarize_boundaries
from entrospace.studies.boundary.theory import predict_boundary

AXES = {
    "rows": "rows in the table",
    "variables": "variables in the table",
    "cluster_variables": "variables of the cluster",
    "sd": "sd of the cluster",
    "rotation": "rotation, in degrees",
}
_Y_LABEL = f"Cluster rows for {POWER:.0%} power"
_MANY_VARIABLES = 2000
# The reference table's value on an axis whose setting it leaves unset.
_UNSET_VALUES = {"rows_per_cell": 35.0}
_FRACTION_GUIDES = (0.001, 0.01, 0.1)


def make_boundary_drawing(results: Results) -> Drawing:
    """Plot each method's boundary along the first axis, or along each setting of `change`."""
    summary = summarize_boundaries(results)
    points = pd.concat(_split_panels(results, summary), ignore_index=True)
    is_along_rows = set(points["axis"]) == {"rows"} and "variables" not in results.axes
    points["predicted_wide"] = [
        _predict_wide_boundary(point) if is_along_rows else np.nan for _, point in points.iterrows()
    ]
    columns = ["panel", "axis", "value", *results.groups, "mean", "low", "high"]
    first = summary["settings"].iloc[0]
    caption = (
        f"Points are the sizes at which a method finds the cluster's variables in {POWER:.0%} of "
        f"tables, with 95% intervals from up to {results.sweep.replicates} adaptive trials. "
        + "An arrow marks a method that needs over half of the rows. "
        * bool(points["mean"].isna().any())
        + "The formula assumes a normal background and no rotation. "
    )
    if is_along_rows:
        caption += (
            "To read off your own table, take its rows, and the cluster's standard deviation (sd) "
            f"as a fraction of the variable's. The band starts at {first.variables} variables. "
        )
    elif not first.change and "change" in results.axes:
        caption += (
            f"Each panel changes one setting of a table of {first.rows:,} rows and "
            f"{first.variables} variables, with a cluster of sd {first.sd:g} in "
            f"{first.cluster_variables} variables. "
        )
    count, title = points["panel"].nunique(), "The smallest cluster that each method finds"
    if first.null_tables:
        title += ", at equal false-alarm rates"
    elif "change" in results.axes:
        title = "The detection boundary along each axis"
    return Drawing(
        f"{results.name}_boundary",
        title,
        f"{caption}The ideal scan knows the cluster's width and dimension, and tries every subset.",
        points[[*columns, "max_rows", "predicted_rows", "predicted_wide", "ideal_rows"]],
        partial(_draw_boundaries, series=results.groups),
        (
            7.5 if count > 1 else 6.5,
            (2.8, 3.6)[count - 1] if count < 3 else 0.4 + 2.6 * -(-count // 3),
        ),
    )


def _split_panels(results: Results, summary: pd.DataFrame) -> list[pd.DataFrame]:
    """Assign the rows of `summary` to panels. The reference cell appears in each that it fits."""
    settings: list[Settings] = list(summary["settings"])
    summary = summary.assign(max_rows=[item.rows / 2 for item in settings])
    changed = pd.Series([next(iter(item.change), "") for item in settings], summary.index)
    others = [axis for axis in results.axes if axis != "change"]
    if not others and not changed.any():
        names = [format_label(method) for method in summary["method"]]
        return [summary.assign(panel="method: ", axis="method", value=names)]
    axes = [name for name in changed.unique() if name] or [others.pop(0)]
    parts = []
    for axis in axes:
        values = [_get_axis_value(item, axis) for item in settings]
        titles = [
            ", ".join(
                f"{AXES.get(a, format_label(a))} {format_label(getattr(item, a))}" for a in others
            )
            for item in settings
        ]
        part = summary.assign(panel=[f"{axis}: {title}" for title in titles], axis=axis)
        part["value"] = pd.Series(values, summary.index, dtype=object)
        parts.append(part[changed.isin([axis, ""]) & part["value"].notna()])
    return parts


def _get_axis_value(settings: Settings, axis: str) -> Any:
    if (value := getattr(settings, axis)) is None:
        return _UNSET_VALUES.get(axis)
    return ", ".join(map(format_label, value)) if isinstance(value, list) else value


def _predict_wide_boundary(point: pd.Series) -> float:
    if point["settings"].variables >= _MANY_VARIABLES:
        return np.nan
    if pd.isna(point["predicted_rows"]) or point["classing"] != min(point["settings"].classings):
        return np.nan
    settings = point["settings"].model_copy(update={"variables": _MANY_VARIABLES})
    return predict_boundary(settings, int(point["classes_used"]), point["classing"])


def _draw_boundaries(figure: Figure, points: pd.DataFrame, series: list[str]) -> None:
    parts = points.groupby("panel", sort=False)
    axes = create_panels(figure, len(parts), choose_column_count(len(parts)))
    methods = list(points["method"].unique())
    for ax, (panel, part) in zip(axes, parts, strict=True):
        axis, _, title = str(panel).partition(": ")
        ax.sharey(axes[0])
        part = part.assign(x=_set_x_axis(ax, part["value"]))
        _draw_formulas(ax, part.sort_values("x"), series)
        _draw_points(ax, part, series, methods)
        is_first = ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        ax.set(xlabel=escape_label(format_label(axis, AXES.get(axis))), title=escape_label(title))
        ax.tick_params(labelleft=is_first)
    ends = points[["ideal_rows", "low", "high", "predicted_rows", "predicted_wide"]].to_numpy(float)
    top = np.nanmax([*ends.flat, *points.loc[points["high"].isna(), "max_rows"] * 1.2])
    _set_y_axis(axes[0], np.nanmin([*ends.flat, *points["max_rows"]]) / 1.3, top * 1.2)
    for ax, (_, part) in zip(axes, parts, strict=True):
        ax.yaxis.grid(True)
        if part["axis"].iloc[0] == "rows" and ax.get_xscale() == "log":
            _draw_fraction_guides(ax)
    if get_grid_shape(axes[0])[0] > 1:
        figure.supylabel(_Y_LABEL, size="medium")
    else:
        axes[0].set_ylabel(_Y_LABEL)
    add_legend(figure)


def _set_x_axis(ax: Axes, values: pd.Series) -> pd.Series:
    """Set the scale and the ticks of the x-axis, and return the coordinates of `values`."""
    if isinstance(values.iloc[0], str):
        codes, names = pd.factorize(values)
        ax.set_xlim(-0.5, len(names) - 0.5)
        label_ticks(
            ax, np.arange(len(names)), [escape_label(format_label(name)) for name in names], 6
        )
        return pd.Series(codes, values.index)
    ticks = np.unique(values.to_numpy(float))
    if ticks[0] > 0 and ticks[-1] >= 4 * ticks[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    label_ticks(ax, ticks, [format_label(tick) for tick in ticks], 6)
    ax.margins(x=0.12)
    return values.astype(float)


def _set_y_axis(ax: Axes, low: float, high: float) -> None:
    ax.set(yscale="log", ylim=(low, high))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_minor_locator(NullLocator())


def _draw_formulas(ax: Axes, part: pd.DataFrame, series: list[str]) -> None:
    colour, is_categorical = assign_colours(["mce"])["mce"], isinstance(part["value"].iloc[0], str)

    def draw_line(rows: pd.DataFrame, column: str, **style: Any) -> None:
        x, y = rows["x"].to_numpy(), rows[column].to_numpy(float)
        if is_categorical:  # one horizontal segment per category
            x, y = (x[:, None] + [-0.35, 0.35, np.nan]).ravel(), y.repeat(3)
        if np.isfinite(y).any():
            ax.plot(x, y, **style)

    draw_line(part.drop_duplicates("x"), "ideal_rows", ls=":", color="black", label="ideal scan")
    for key, line in part[part["method"] == "mce"].groupby(series, sort=False, dropna=False):
        name, dashes = f"formula: {format_series_name(key, series)}", "nested_means" in key
        style = {"color": colour, "ls": "--" if dashes else "-", "lw": 0.8 if dashes else 1.4}
        draw_line(line, "predicted_rows", label=escape_label(name, 48), **style)
        if line["predicted_wide"].notna().any():
            name = f"the same, up to {_MANY_VARIABLES} variables"
            band = line["x"], line["predicted_rows"], line["predicted_wide"]
            ax.fill_between(*band, color=colour, alpha=0.15, linewidth=0, label=name)


def _draw_points(ax: Axes, part: pd.DataFrame, series: list[str], methods: list[str]) -> None:
    lines = part.groupby(series, sort=False, dropna=False)
    keys = [key for key, _ in lines]
    for index, (key, line) in enumerate(lines):
        colour = assign_colours(methods)[key[0]]
        # The variants of a method share its colour.
        variants = list(dict.fromkeys(str(other[2:]) for other in keys if other[0] == key[0]))
        variant = variants.index(str(key[2:]))
        marker = MARKERS[-variant % len(MARKERS)] if variant else assign_markers(methods)[key[0]]
        style: dict[str, Any] = {"color": colour, "marker": marker, "ls": "none"}
        style["markerfacecolor"] = "white" if "nested_means" in key else colour
        high = line["high"].fillna(line["max_rows"])
        errors = line["mean"] - line["low"], high - line["mean"]
        name = escape_label(format_series_name(key, series), 48)
        bars = ax.errorbar(line["x"], line["mean"], errors, elinewidth=0.8, label=name, **style)
        missed = line[line["mean"].isna()]
        style |= {"marker": r"$\uparrow$", "markersize": 7}
        arrows = ax.plot(missed["x"], missed["max_rows"], **style)
        inches = (index - (len(lines) - 1) / 2) * min(3.5, 20 / len(lines)) / 72
        if part["axis"].iloc[0] == "method":
            inches = (("equal_count" in key) - ("nested_means" in key)) * 4 / 72
        shift = ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        for artist in (*bars.get_children(), *arrows):
            artist.set_transform(ax.transData + shift)


def _draw_fraction_guides(ax: Axes) -> None:
    """Draw the diagonals on which the cluster is a fixed fraction of the table."""
    ends = np.array(ax.get_xlim())
    name = f"{format_list([f'{100 * x:g}%' for x in _FRACTION_GUIDES])} of the rows"
    for fraction in _FRACTION_GUIDES:
        ax.plot(ends, fraction * ends, color=GREY, lw=0.6, zorder=1, scalex=False, label=name)


def make_classes_drawing(name: str, curves: pd.DataFrame) -> Drawing:
    """Plot the formula's boundary against the number of classes, a line per `condition`."""
    return Drawing(
        name,
        "What the number of classes costs",
        "The G test's boundary by the formula, with equal-count classes. A ring marks the number "
        "that the sweep used, and a dot the best one.",
        curves,
        _draw_class_curves,
        (7.5 if curves["sd"].nunique() > 1 else 5.0, 3.0),
    )


def _draw_class_curves(figure: Figure, curves: pd.DataFrame) -> None:
    parts = curves.groupby("sd", sort=False)
    axes = create_panels(figure, len(parts), choose_column_count(len(parts)))
    names = list(curves["condition"].unique())
    for ax, (sd, part) in zip(axes, parts, strict=True):
        ax.sharey(axes[0])
        _set_x_axis(ax, part.loc[~part["is_used"], "classes"])
        for name, curve in part.dropna().groupby("condition", sort=False):
            colour, points = PALETTE[names.index(name) % len(PALETTE)], ["classes", "rows_needed"]
            ax.plot(*curve[points].T.to_numpy(), color=colour, label=escape_label(name))
            ax.plot(*curve.nsmallest(1, "rows_needed")[points].T.to_numpy(), "o", color=colour)
            used = curve.loc[curve["is_used"], points].T.to_numpy()
            ax.plot(*used, "o", color=colour, markerfacecolor="none", markersize=9)
        ax.set(xlabel="number of classes", title=f"{AXES['sd']} {format_label(sd)}")
        ax.yaxis.grid(True)
    _set_y_axis(axes[0], curves["rows_needed"].min() / 1.3, curves["rows_needed"].max() * 1.3)
    axes[0].set_ylabel(_Y_LABEL)
    add_legend(figure)
