"""The report of `entrospace gigr`."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from entrospace.dependence.single_index import Direction
from entrospace.dependence.table_gigr import Dependence, format_direction
from entrospace.formatting import format_count, format_list, format_p_value
from entrospace.reporting.command_report import CommandReport, CsvFile, RenderContext
from entrospace.reporting.page import Block, DataTable, Items, Note, join_markup, make_bold
from entrospace.tables.csv_export import encode_labels_csv
from entrospace.tables.table import Table

if TYPE_CHECKING:
    from entrospace.plotting.drawing import Drawing

_ALPHA = 0.05
_VISIBLE_WEIGHTS = 6
_RECORDED = (
    *("rows", "value", "adjusted", "reverse", "reverse_adjusted", "p_value"),
    *("x_clusters", "y_clusters", "x_columns", "y_columns", "x_scale", "y_scale"),
    *("x_direction", "y_direction", "series", "design"),
)


def build_dependence_report(
    sources: Sequence[str], x: Table, y: Table, keys: pd.DataFrame, result: Dependence
) -> CommandReport:
    """Build the report for the columns `x` and `y` of one file, or of one file each."""
    x_name, y_name = (
        source if len(sources) > 1 and len(side.names) > 3 else _join_names(side.names)
        for side, source in ((x, sources[0]), (y, sources[-1]))
    )
    names = (x_name, y_name)
    skipped = x.skipped | y.skipped
    notes = list(dict.fromkeys(result.notes + x.notes + y.notes))

    def build_blocks(context: RenderContext) -> list[Block]:
        sides = [
            f"{side}, in {format_count(clusters, 'cluster')}: {format_list(table.names)}"
            for side, table, clusters in (("x", x, result.x_clusters), ("y", y, result.y_clusters))
        ]
        gigr = [*_render_gigr_table(result, names), *context.get_figure("gigr")]
        blocks = [*_render_verdict(result, names), *context.get_figure("clearest")]
        blocks += context.build_section(
            "weights", "Which columns matter", _render_directions(result)
        )
        blocks += context.build_section("gigr", "How much each tells", gigr)
        return blocks + context.build_section("columns", "Columns", [Items(sides)])

    def build_drawings() -> list[Drawing]:
        from entrospace.plotting.dependence import build_dependence_drawings

        return build_dependence_drawings(result, x, y, names, result.p_value <= _ALPHA)

    record = {name: getattr(result, name) for name in _RECORDED} | {"x": x.names, "y": y.names}
    labels = {"x_cluster": result.x_labels, "y_cluster": result.y_labels}
    description = "each row's cluster on both sides, with its identifiers."
    location = f" in {sources[0]}" if len(sources) == 1 else ""
    return CommandReport(
        "gigr.html",
        f"GIGR of {names[0]} against {names[1]}{location}",
        result.design,
        result.series,
        skipped,
        notes,
        build_blocks,
        lambda: record | {"skipped": skipped, "notes": notes},
        lambda: {"gigr_labels.csv": CsvFile(description, encode_labels_csv(labels, keys))},
        build_drawings,
    )


def _join_names(names: Sequence[Hashable]) -> str:
    return " + ".join(map(str, names[:3])) + f" + {len(names) - 3:,} more" * (len(names) > 3)


def _render_verdict(result: Dependence, names: tuple[str, str]) -> list[Block]:
    related = result.p_value <= _ALPHA
    verdict = "depend on each other" if related else "show no dependence"
    headline = join_markup(
        f"{format_count(result.rows, 'row')}: {names[0]} and {names[1]} ",
        make_bold(verdict),
        f" ({format_p_value(result.p_value)}).",
    )
    if not related and result.series:
        return [headline, "A series has few effective rows, so this says little."]
    if not related:
        return [headline, "That does not rule out a dependence too weak for this many rows."]
    x_support, y_support = (
        f"the direction {format_direction(direction, columns)}"
        if direction
        else format_list(columns)
        for columns, direction in _list_supports(result)
    )
    return [
        headline,
        f"The dependence is strongest between {x_support} at {result.x_scale} clusters, and "
        f"{y_support} at {result.y_scale}. For numbers, 2 clusters resolve a trend, 3 a bend, and "
        "more a finer pattern.",
    ]


def _list_supports(result: Dependence) -> list[tuple[Sequence[Hashable], Direction | None]]:
    return [(result.x_columns, result.x_direction), (result.y_columns, result.y_direction)]


def _render_directions(result: Dependence) -> list[Block]:
    """Tabulate the weight of each column in the reported directions."""
    rows = [
        (side, str(name), weight, "yes" if name in columns else "")
        for side, (columns, direction) in zip("xy", _list_supports(result), strict=True)
        for name, weight in (direction or {}).items()
    ]
    if not rows or result.p_value > _ALPHA:
        return []
    frame = pd.DataFrame(rows, columns=["Side", "Column", "Weight", "Significant"])
    frame = frame.sort_values("Significant", ascending=False, kind="stable", ignore_index=True)
    visible = max(int((frame["Significant"] == "yes").sum()), _VISIBLE_WEIGHTS)
    return [
        *DataTable(frame, formats={"Weight": "z.2f"}).collapse_rows(visible, "Other columns"),
        Note(
            "A direction is a weighted sum of standardized columns, fitted to these rows. A weight "
            "is significant if it differs from 0 given the other columns, at 1% over all weights."
        ),
    ]


def _render_gigr_table(result: Dependence, names: tuple[str, str]) -> list[Block]:
    frame = pd.DataFrame({"Knowing": names, "Tells about": names[::-1]})
    frame["GIGR"] = [result.value, result.reverse]
    frame["Beyond chance"] = [result.adjusted, result.reverse_adjusted]
    return [
        DataTable(frame, formats=dict.fromkeys(frame.columns[2:], "z.3f")),
        Note(
            "Each side is clustered apart. GIGR is the fraction of the entropy of one side's "
            "clusters that knowing the other's removes: 0 is none, and 1 is all. The p-value comes "
            "from a permutation test of a pooled chi-square statistic, and so can be small where "
            "GIGR is near 0."
        ),
    ]
