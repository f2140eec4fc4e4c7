"""The report of a scan, shared by the command and the workflow."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from entrospace.analysis.scan import Scan
from entrospace.cluster.description import Description, describe_cluster, tabulate_loadings
from entrospace.formatting import format_count, format_list, format_p_value, group_by_reason
from entrospace.reporting import variables as sections
from entrospace.reporting.clusters import (
    build_ranking_csv,
    describe_recurrence,
    render_cluster_section,
)
from entrospace.reporting.command_report import CommandReport, CsvFile, RenderContext
from entrospace.reporting.page import Block, Items
from entrospace.reporting.variables import describe_closest_partners, format_strength
from entrospace.tables.csv_export import encode_csv
from entrospace.tables.frames import choose_unused_name
from entrospace.tables.table import Table

if TYPE_CHECKING:
    from entrospace.plotting.drawing import Drawing


def build_scan_report(source: str, table: Table, keys: pd.DataFrame, result: Scan) -> CommandReport:
    """Build the report for the file named `source`. `keys` holds the row identifiers."""
    clusters = [
        describe_cluster(
            table,
            c.rows,
            c.variables,
            p_value=c.p_value,
            recurrence=recurrence,
            parent=c.parent,
            separation=c.separation,
            directions=c.directions,
        )
        for c, recurrence in zip(result.clusters, result.recurrence, strict=True)
    ]
    untested = [
        f"Not tested ({reason}): {format_list([f'{a} with {b}' for a, b in pairs], 5)}."
        for reason, pairs in group_by_reason(result.untested).items()
    ]

    def build_blocks(context: RenderContext) -> list[Block]:
        cards: list[Block] = [
            "No cluster was detected. The command stability shows the best candidate."
        ]
        if clusters:
            cards = render_cluster_section(context, table, keys, clusters, rows_file="clusters.csv")
        noise = f"No dependence or cluster was detected in: {format_list(result.noise_variables)}"
        target = f"What tells about {result.target}"
        content: list[tuple[str, str, list[Block]]] = [
            ("target", target, sections.render_target_section(context, result)),
            ("pairs", "What goes with what", sections.render_pair_section(context, result)),
            ("blocks", "Blocks", sections.render_block_section(context, result)),
            ("clusters", "Clusters", cards),
            ("triples", "Triples", _render_triples(result)),
            ("noise", "Noise variables", [noise] if result.noise_variables else []),
        ]
        highlights = [Items(_list_highlights(result, clusters))] * context.is_page
        rendered = [block for section in content for block in context.build_section(*section)]
        return [_format_headline(result), *highlights, *rendered]

    def build_drawings() -> list[Drawing]:
        from entrospace.plotting.overview import build_cluster_drawings
        from entrospace.plotting.scan import build_scan_drawings

        labels = result.clusters.labels
        return build_scan_drawings(table, result) + build_cluster_drawings(table, clusters, labels)

    return CommandReport(
        "report.html",
        f"Scan of {source}",
        result.design,
        result.series,
        result.skipped,
        [*result.notes, *untested],
        build_blocks,
        lambda: _build_record(result),
        lambda: _build_tables(result, keys) | _build_cluster_tables(clusters),
        build_drawings,
    )


def _format_headline(result: Scan) -> str:
    counts = [(result.rows, "row"), (len(result.variables), "variable")]
    counts += [(len(result.blocks), "block"), (len(result.clusters), "cluster")]
    counts += [(len(result.noise_variables), "noise variable")]
    if result.untestable_variables:
        counts += [(len(result.untestable_variables), "untestable variable")]
    parts = [format_count(*count) for count in counts]
    return f"{format_list(parts[:2])}: {format_list(parts[2:])}."


def _list_highlights(result: Scan, clusters: Sequence[Description]) -> list[str]:
    lines = []
    if best := [pair for pair in (result.ranking or ())[:3] if pair.p_value <= result.alpha]:
        names = format_list([f"{p.variables[1]} ({format_strength(p, result)})" for p in best])
        lines.append(f"{result.target} goes most with {names}, on a scale from 0 to 1.")
    for pair in result.pairs[:1]:
        first, second = pair.variables
        strength = format_strength(pair, result)
        lines.append(f"The strongest pair is {first} and {second} (strength {strength}).")
    for i, cluster in enumerate(clusters[:3], 1):
        badge = describe_recurrence(cluster.recurrence)[0]
        size = ", ".join(filter(None, [format_count(len(cluster.rows), "row"), badge]))
        lines.append(f"Cluster {i} ({size}): {'; '.join(cluster.list_main_marks(3))}.")
    return lines


def _render_triples(result: Scan) -> list[Block]:
    if not result.triples:
        return [] if result.triples is None else ["No triple shows more than its pairs."]
    lines = [
        f"Triple {i} ({format_p_value(triple.p_value)}): {format_list(triple.variables)}"
        for i, triple in enumerate(result.triples, 1)
    ]
    return ["These depend on each other in a way that their pairs do not show.", Items(lines[:60])]


def _build_tables(result: Scan, keys: pd.DataFrame) -> dict[str, CsvFile]:
    variables, labels = result.to_frame(), result.clusters.labels
    variables["partners"] = variables["variable"].map(describe_closest_partners(result))
    rows = result.memberships().reset_index(drop=True)
    rows["label"] = pd.arrays.IntegerArray(labels + 1, labels < 0)
    frames = [
        ("variables.csv", "each column's role and closest partners.", variables),
        ("pairs.csv", "the dependent pairs, strongest first.", result.pairs.to_frame()),
        ("clusters.csv", "each row's clusters and identifiers.", pd.concat([rows, keys], axis=1)),
    ]
    if result.ranking is not None:
        frames += [("target.csv", f"the ranking for {result.target}.", result.ranking.to_frame())]
    tables = {name: CsvFile(description, encode_csv(frame)) for name, description, frame in frames}
    chunks = _iter_matrix_csv(result.matrix)
    matrix = chunks if len(result.matrix) > 100 else b"".join(chunks)
    return tables | {"matrix.csv": CsvFile("the MCE of every pair.", matrix)}


def _build_cluster_tables(clusters: Sequence[Description]) -> dict[str, CsvFile]:
    tables = {"cluster_variables.csv": build_ranking_csv(clusters)}
    if len(loadings := tabulate_loadings(clusters)):
        description = "all loadings of the directions in which a cluster is narrow."
        tables["cluster_directions.csv"] = CsvFile(description, encode_csv(loadings))
    return tables


def _iter_matrix_csv(matrix: pd.DataFrame) -> Iterator[bytes]:
    """Yield CSV rows, formatted by Arrow, since there may be hundreds of millions of cells."""
    index_name = choose_unused_name("variable", matrix.columns)
    yield encode_csv(matrix[:0].rename_axis([index_name]), index=True)
    for name, values in zip(matrix.index, matrix.to_numpy(), strict=True):
        cells = pa.array(np.round(values, 10), from_pandas=True).cast(pa.string()).fill_null("")
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), ",")[0].as_py()
        yield encode_csv(pd.DataFrame(columns=[name]))[:-1] + f",{joined}\n".encode()


def _build_record(result: Scan) -> dict[str, Any]:
    optional: dict[str, Any] = {}
    if result.triples is not None:
        optional["triples"] = list(map(asdict, result.triples))
    if result.ranking is not None:
        optional |= {"target": result.target, "ranking": list(map(asdict, result.ranking))}
    clusters = [
        {"size": len(cluster.rows), **asdict(cluster), **asdict(profile), "recurrence": recurrence}
        | {"parent": None if cluster.parent is None else cluster.parent + 1}
        for cluster, profile, recurrence in zip(
            result.clusters, result.profiles, result.recurrence, strict=True
        )
    ]
    record = {name: getattr(result, name) for name in ("rows", "design", "series", "variables")}
    record |= {name: list(map(asdict, getattr(result, name))) for name in ("pairs", "blocks")}
    record |= {"clusters": clusters, **optional}
    record |= {name: getattr(result, name) for name in ("noise_variables", "untestable_variables")}
    record["skipped"] = result.skipped
    record["untested"] = [{"variables": p, "reason": r} for p, r in result.untested.items()]
    return record | {name: getattr(result, name) for name in ("notes", "classing", "alpha")}
