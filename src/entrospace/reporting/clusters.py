"""The cluster section, which the pages of `scan` and `stability` share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from entrospace.cluster.description import Description, rank_cluster_variables
from entrospace.cluster.projection import Projection
from entrospace.formatting import format_count, format_list, format_p_value, format_p_value_cell
from entrospace.reporting import page
from entrospace.reporting.command_report import CsvFile, RenderContext
from entrospace.reporting.page import Block, Card, Collapsible, DataTable, Items, Note, Tone
from entrospace.tables.csv_export import encode_csv
from entrospace.tables.frames import make_unique_names
from entrospace.tables.table import Table

MAX_CARDS = 60
_MAX_RANGES, _MAX_TRAITS, _MAX_LOADINGS = 8, 4, 4
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 15, 5
_MAX_EMBEDDED_ROWS = 5000
# Hennig (2007): below a mean Jaccard index of 0.5 a cluster dissolves, and from 0.75 it is stable.
_DISSOLVED, _STABLE = 0.5, 0.75


def render_cluster_section(
    context: RenderContext,
    table: Table,
    keys: pd.DataFrame,
    clusters: Sequence[Description],
    *,
    rows_file: str,
    repeats: str = "resamples",
) -> list[Block]:
    """Render a summary of all clusters, and a card for each. `rows_file` lists every row."""
    legend = Note(
        "Each p-value tests the null hypothesis of no cluster, adjusted for the search. Recurrence "
        f"is the mean Jaccard index with the best match in {repeats}: stable from {_STABLE}, "
        f"unstable below {_DISSOLVED}. A range runs from the 5th to the 95th percentile."
    )
    row_count = len(table.values)
    blocks: list[Block] = [_describe_coverage(clusters, row_count)]
    if context.is_page:
        blocks.append(_build_table(context, clusters, row_count))
    blocks += [legend, *context.get_figure("overview"), *context.get_figure("profiles")]
    for index, cluster in enumerate(clusters[:MAX_CARDS]):
        name = f"cluster_{index + 1}"
        content = [_summarize_cluster(clusters, index, row_count), *_render_contrasts(cluster)]
        content += context.get_figure(name)
        if context.is_page:
            frame = _select_rows(table, keys, cluster)
            csv = encode_csv(frame) if len(frame) == len(cluster.rows) else None
            link = context.make_download_link(f"{name}_rows.csv", csv, rows_file)
            content += [page.join_markup("Its rows, with their identifiers: ", link)]
            content += [_render_preview(frame[:_PREVIEW_ROWS])]
        title = f"Cluster {index + 1}: {', '.join(cluster.list_main_marks(2))}".removesuffix(": ")
        badge, tone = describe_recurrence(cluster.recurrence)
        blocks.append(Card(title, content, badge, tone, f"{context.prefix}cluster-{index + 1}"))
    return blocks


def build_ranking_csv(clusters: Sequence[Description]) -> CsvFile:
    description = "each cluster's variables, the most discriminative first."
    return CsvFile(description, encode_csv(rank_cluster_variables(clusters)))


def describe_recurrence(recurrence: float) -> tuple[str, Tone]:
    if np.isnan(recurrence):
        return "", "plain"
    if recurrence >= _STABLE:
        return "stable", "good"
    return ("uncertain", "mixed") if recurrence >= _DISSOLVED else ("unstable", "bad")


def format_cluster_numbers(numbers: Sequence[int]) -> str:
    return f"{'clusters' if len(numbers) > 1 else 'cluster'} {format_list(numbers)}"


def _describe_coverage(clusters: Sequence[Description], rows: int) -> str:
    counts = np.bincount(np.concatenate([cluster.rows for cluster in clusters]), minlength=rows)
    covered, shared = int((counts > 0).sum()), int((counts > 1).sum())
    coverage = f"{covered:,} of the {rows:,} rows ({covered / rows:.1%})"
    coverage = "all rows" if covered == rows else coverage
    text = f"{format_count(len(clusters), 'cluster')} hold{'s' * (len(clusters) == 1)} {coverage}."
    if shared:
        nested = any(cluster.parent is not None for cluster in clusters)
        cause = "Some lie inside others" if nested else "They overlap"
        text += f" {cause}, so {format_count(shared, 'row')} count in more than one."
    return text + f" The first {MAX_CARDS} follow." * (len(clusters) > MAX_CARDS)


def _build_table(context: RenderContext, clusters: Sequence[Description], rows: int) -> DataTable:
    lines = [
        (
            page.join_markup(
                context.make_link(f"Cluster\N{NO-BREAK SPACE}{i}", f"cluster-{i}"),
                "" if item.parent is None else f", inside {item.parent + 1}",
                f": {'; '.join(item.list_main_marks(3))}",
            ),
            f"{len(item.rows):,}\N{NO-BREAK SPACE}({len(item.rows) / rows:.0%})",
            format_p_value_cell(item.p_value),
            "" if np.isnan(item.recurrence) else f"{item.recurrence:.2f}",
        )
        for i, item in enumerate(clusters[:MAX_CARDS], 1)
    ]
    columns = ["What sets it apart", "Rows", "p-value", "Recurrence"]
    return DataTable(pd.DataFrame(lines, columns=columns, dtype=object))


def _summarize_cluster(clusters: Sequence[Description], index: int, row_count: int) -> str:
    cluster, size = clusters[index], len(clusters[index].rows)
    summary = f"{format_count(size, 'row')}, {size / row_count:.1%} of all"
    if cluster.parent is not None:
        summary += f", inside cluster {cluster.parent + 1}"
    summary += f"; {format_p_value(cluster.p_value)}"
    summary += "." if np.isnan(cluster.recurrence) else f"; recurrence {cluster.recurrence:.2f}."
    if cluster.separation == "overlapping":
        summary += " It overlaps other rows: the mixture's fit supports it, but no density dip."
    if inner := [i for i, item in enumerate(clusters, 1) if item.parent == index]:
        summary += f" It holds {format_cluster_numbers(inner)}."
    return summary


def _render_contrasts(cluster: Description) -> list[Block]:
    blocks: list[Block] = []
    ranged = [name for name in cluster.variables if name in cluster.others.ranges][:_MAX_RANGES]
    if cluster.projection is not None:
        blocks += _render_directions(cluster.projection)
        ranged = [name for name in ranged if name not in cluster.middling_variables]
    sides = (cluster.profile.ranges, cluster.others.ranges)
    ranges = [(str(name), *(" to ".join(dict.fromkeys(s[name])) for s in sides)) for name in ranged]
    traits = [
        f"{t.variable} is {t.level} in {t.inside:.0%} of these rows, and {t.outside:.0%} of others"
        for t in cluster.profile.traits[:_MAX_TRAITS]
    ]
    described = {*ranged, *(trait.variable for trait in cluster.profile.traits[:_MAX_TRAITS])}
    if ranges:
        blocks.append(DataTable(pd.DataFrame(ranges, columns=["Variable", "These rows", "Others"])))
    if traits:
        blocks.append(Items(traits))
    if rest := [name for name in cluster.variables if name not in described]:
        blocks.append(Note(f"It {'also ' * bool(described)}lies in {format_list(rest, 10)}."))
    return blocks


def _render_directions(projection: Projection) -> list[Block]:
    indices = range(len(projection.loadings))
    columns = {
        "Direction": [i + 1 for i in indices],
        "SD inside": projection.sd_inside,
        "SD outside": projection.sd_outside,
        "Main loadings": [projection.format_direction(i, _MAX_LOADINGS) for i in indices],
    }
    text = (
        f"It is narrow in {format_count(len(indices), 'direction')}: linear combinations of "
        f"{len(projection.variables)} variables, in their own units. SD is the standard deviation "
        "along a direction, inside and outside the cluster."
    )
    if count := int(np.isnan(projection.scores[:, 0]).sum()):
        text += f" It omits {format_count(count, 'row')} with a missing or infinite value."
    return [text, DataTable(pd.DataFrame(columns))]


def _select_rows(table: Table, keys: pd.DataFrame, cluster: Description) -> pd.DataFrame:
    rows = cluster.rows[:_MAX_EMBEDDED_ROWS]
    values = table.select(cluster.variables[:_PREVIEW_COLUMNS]).take(rows).to_frame()
    frame = pd.concat([keys.iloc[rows].reset_index(drop=True), values], axis=1)
    frame.insert(0, "row", rows, allow_duplicates=True)
    return frame.set_axis(list(make_unique_names(map(str, frame.columns))), axis=1)


def _render_preview(frame: pd.DataFrame) -> Block:
    # As text, identifiers keep all their digits and gain no separators.
    text = frame.astype(object).map(_format_value, na_action="ignore")
    table = DataTable(text, "A row is numbered by its position in the table, from 0.")
    return Collapsible(f"The first {format_count(len(frame), 'row')}", [table])


def _format_value(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
