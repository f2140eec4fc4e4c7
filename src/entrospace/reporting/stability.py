"""The report of `entrospace stability`: the selected partition, the evidence for k, its tests."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from entrospace.cluster.choice import Choice
from entrospace.cluster.description import Description, describe_cluster
from entrospace.dependence.stability import Stability, score_refitted_partitions
from entrospace.formatting import format_count, format_p_value, format_p_value_cell
from entrospace.reporting import clusters as cluster_page
from entrospace.reporting.command_report import CommandReport, CsvFile, RenderContext
from entrospace.reporting.page import Block, DataTable, Note, join_markup, make_bold
from entrospace.sampling.design import build_sample_design
from entrospace.tables.csv_export import encode_csv, encode_labels_csv
from entrospace.tables.table import Table

if TYPE_CHECKING:
    from entrospace.plotting.drawing import Drawing

_RUN_DESCRIPTIONS = {
    "resample": "runs on 80% of the rows",
    "restart": "runs with other seeds",
    "noise": "runs with added noise",
}
# The table of evidence shows this many k beyond the chosen one; the page collapses the rest.
_EXTRA_VISIBLE_K = 3


@dataclass(frozen=True)
class StabilityTest:
    """Repeated runs of a clusterer at a requested or selected `k`."""

    clusterer: str
    k: int
    result: Stability

    @property
    def runs(self) -> str:
        return f"{len(self.result.pairwise)} {_RUN_DESCRIPTIONS[self.result.under]}"

    @property
    def clusters(self) -> pd.DataFrame:
        frame = self.result.to_frame()
        return frame.assign(cluster=frame["cluster"] + 1)

    def describe_agreement(self) -> str:
        low, high = self.result.interval
        return (
            f"agree with a mean GIGR of {self.result.mean:.2f} (95% interval {low:.2f} to "
            f"{high:.2f}; {self.result.adjusted:.2f} beyond chance), where 1 is full agreement"
        )

    def build_record(self) -> dict[str, Any]:
        settings = {"k": self.k, "clusterer": self.clusterer, "runs": len(self.result.pairwise)}
        scores = {n: getattr(self.result, n) for n in ("under", "mean", "interval", "adjusted")}
        return settings | scores | {"clusters": self.clusters.to_dict("records")}


def retest_choice(
    table: Table,
    choice: Choice,
    *,
    k_max: int,
    seed: int,
    under: str | None = None,
    runs: int | None = None,
) -> StabilityTest | None:
    """Repeat the selection of `choice` on perturbed data, unless k is 1."""
    if choice.k == 1:
        return None
    result = score_refitted_partitions(
        table,
        choice.labels,
        k_max=k_max,
        # The selection hardly depends on the seed, so restarts would always agree.
        under="noise" if under == "noise" else "resample",
        runs=runs or 10,
        random_state=seed,
    )
    return StabilityTest("choose_k", choice.k, result)


def build_stability_report(
    source: str,
    table: Table,
    keys: pd.DataFrame,
    choice: Choice,
    k_max: int,
    k_test: StabilityTest | None,
    extra_test: StabilityTest | None,
) -> CommandReport:
    """Build the report. `k_test` tests `choice` if k > 1, `extra_test` another clusterer."""
    clusters = [] if k_test is None else _describe_clusters(table, choice, k_test)
    notes = list(dict.fromkeys([*choice.notes, *table.notes]))
    if choice.k == 1 and extra_test:
        notes.append(
            f"One cluster has no stability to measure, so the {extra_test.clusterer} clusterer was "
            f"tested at k = {extra_test.k}. A stable partition is no evidence of separate clusters."
        )
    if choice.k == k_max:
        notes.append(f"No k above {k_max} was considered; raise --k-max to see if there are more.")

    def build_blocks(context: RenderContext) -> list[Block]:
        figures = {name.removeprefix("stability_"): item for name, item in context.figures.items()}
        context = replace(context, figures=figures)
        cards: list[Block] = []
        if k_test is not None:
            cards = cluster_page.render_cluster_section(
                context,
                table,
                keys,
                clusters,
                rows_file="stability_labels.csv",
                repeats=k_test.runs,
            )
            agreement = f"{k_test.runs} {k_test.describe_agreement()}"
            cards.insert(1, f"When the whole choice is made again, {agreement}.")
        tested = f"Close test of k = {extra_test.k}" if extra_test else ""
        return [
            _format_headline(table, choice, clusters),
            *context.build_section("why", f"Why k = {choice.k}", _render_evidence(context, choice)),
            *context.build_section("clusters", "Clusters", cards),
            *context.build_section(
                "test", tested, _render_extra_test(extra_test) if extra_test else []
            ),
        ]

    last = extra_test or k_test

    def build_record() -> dict[str, Any]:
        return {
            "rows": len(table.values),
            "series": choice.series,
            "variables": table.names,
            "k": choice.k,
            "candidate_k": choice.candidate_k,
            "sizes": np.bincount(choice.labels[choice.labels >= 0]),
            "clusters": [
                {"size": len(item.rows), "variables": item.variables, **asdict(item.profile)}
                | {
                    "p_value": item.p_value,
                    "recurrence": item.recurrence,
                    "separation": item.separation,
                }
                for item in clusters
            ],
            "evidence": choice.to_frame().to_dict("records"),
            "left_out": choice.skipped,
            "test": last and last.build_record(),
            "skipped": table.skipped,
            "notes": notes,
        }

    def build_tables() -> dict[str, CsvFile]:
        labels = {"cluster": choice.labels}
        labels |= {"tested_cluster": last.result.labels} if last else {}
        labels |= {"candidate": choice.get_labels()} if choice.candidate_k > choice.k else {}
        return {
            "stability_variables.csv": cluster_page.build_ranking_csv(clusters),
            "stability_labels.csv": CsvFile("each row's cluster.", encode_labels_csv(labels, keys)),
            "stability.csv": CsvFile("the evidence for each k.", encode_csv(choice.to_frame())),
        }

    def build_drawings() -> list[Drawing]:
        from entrospace.plotting.choice import build_choice_drawing, build_tree_drawing
        from entrospace.plotting.overview import build_cluster_drawings

        # The prefix avoids collisions with a scan's figures in the same directory.
        rest = build_cluster_drawings(table, clusters, choice.labels)
        prefixed = [replace(drawing, name=f"stability_{drawing.name}") for drawing in rest]
        return [build_choice_drawing(choice), build_tree_drawing(choice), *prefixed]

    builders = (build_blocks, build_record, build_tables, build_drawings)
    title = f"Stability of {source}"
    design = build_sample_design(table).description
    return CommandReport(
        "stability.html", title, design, choice.series, table.skipped, notes, *builders
    )


def _describe_clusters(table: Table, choice: Choice, k_test: StabilityTest) -> list[Description]:
    return [
        describe_cluster(
            table,
            np.flatnonzero(choice.labels == i),
            choice.variables[i] or table.names,
            p_value=choice.p_values[i],
            recurrence=recurrence,
            separation=choice.separations[i],
        )
        for i, recurrence in enumerate(k_test.clusters["stability"])
    ]


def _format_headline(table: Table, choice: Choice, clusters: list[Description]) -> str:
    rows = format_count(len(table.values), "row")
    size = f"{rows} and {format_count(len(table.names), 'variable')}: "
    verdict = "The rows show no separate clusters."
    if clusters:
        tones = [cluster_page.describe_recurrence(cluster.recurrence)[1] for cluster in clusters]
        unstable = [i for i, tone in enumerate(tones, 1) if tone != "good"]
        verdict = f"Rows in each cluster: {'; '.join(f'{len(item.rows):,}' for item in clusters)}. "
        numbers = cluster_page.format_cluster_numbers(unstable)
        verdict += f"Not stable: {numbers}." if unstable else "All are stable."
    return join_markup(size, make_bold(f"use k = {choice.k}"), ". ", verdict)


def _render_evidence(context: RenderContext, choice: Choice) -> list[Block]:
    evidence, k = choice.to_frame().set_index("k"), choice.k
    p_values = evidence["p_value"]
    p_value, count = format_p_value(choice.p_values[0]), choice.candidate_k
    reason = "The rows have no partition to test."
    if k > 1:
        reason = (
            f"The best partition has {k} clusters, and beats one unimodal population ({p_value})."
        )
        overlapping = [i for i, kind in enumerate(choice.separations, 1) if kind == "overlapping"]
        if overlapping:
            reason += f" No density dip bounds {cluster_page.format_cluster_numbers(overlapping)}."
    elif count > 1:
        labels = choice.get_labels()
        sizes = "; ".join(f"{size:,}" for size in np.bincount(labels[labels >= 0]))
        reason = (
            f"The best candidate has {count} clusters (rows in each: {sizes}), but is not "
            f"significant against one unimodal population ({p_value})."
        )
    frame = pd.DataFrame({"k": evidence.index, "z-score": evidence["dip"]})
    frame["p-value"] = p_values.map(format_p_value_cell, na_action="ignore")
    frame["Stability"] = evidence["stability"]
    frame[""] = np.select([frame["k"] == k, frame["k"] == count], ["chosen", "candidate"], "")
    frame = frame[1:]
    blocks: list[Block] = [reason]
    if len(frame):
        table = DataTable(frame, formats={"z-score": "z.1f", "Stability": ".2f"})
        blocks += table.collapse_rows(count - 1 + _EXTRA_VISIBLE_K, "Larger k")
    if choice.skipped:
        blocks.append(f"From k = {min(choice.skipped)} on: {next(iter(choice.skipped.values()))}.")
    legend = Note(
        "The z-score is that of the density dip at the split that gives k clusters. Up to the "
        "candidate, the p-value is the candidate's. Stability is the mean "
        "agreement (GIGR) between runs of k-means. Even noise can be stable, so it plays no part "
        "in the choice."
    )
    return [*blocks, legend, *context.get_figure("stability"), *context.get_figure("tree")]


def _render_extra_test(test: StabilityTest) -> list[Block]:
    frame = test.clusters.set_axis(["Cluster", "Rows", "Recurrence"], axis=1)
    return [
        f"Of the {test.clusterer} clusterer, {test.runs} {test.describe_agreement()}. "
        "The recurrence of its clusters is:",
        DataTable(frame, formats={"Recurrence": ".2f"}, bars=["Recurrence"]),
    ]
