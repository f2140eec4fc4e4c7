"""Files that a run publishes: report, figures, tables, timings and provenance."""

import json
from collections import Counter
from collections.abc import Sequence

import pandas as pd
import yaml

from entrospace.config.model import Provenance
from entrospace.config.study import OUTLINE, list_studies
from entrospace.errors import InputError
from entrospace.evaluation.results import Results
from entrospace.paper.assembly import TestedClaim, build_paper, summarize_page
from entrospace.paper.sweep import SweepReport, TableReport
from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting.page import Collapsible, Listing, Section, iter_blocks
from entrospace.reporting.render import render_html
from entrospace.tables.csv_export import encode_csv


def assemble_files(
    provenance: Provenance, parts: Sequence[Results | SweepReport | TableReport]
) -> dict[str, bytes]:
    """Map each path in the results directory to its contents."""
    sweeps = [part for part in parts if isinstance(part, Results)]
    reports = [part for part in parts if isinstance(part, SweepReport)]
    tables = [part for part in parts if isinstance(part, TableReport)]
    sections = [table.section for table in tables]
    figures = list_figures(parts)
    for name, count in Counter(figure.name for figure in figures).items():
        if count > 1:
            raise InputError(f"sweeps: expected unique figure names, got {name!r} {count} times")
    tested = [
        TestedClaim(f"{name}.{claim.key}", claim, finding, report)
        for name, study in list_studies().items()
        if any(report.study == name for report in reports)
        for claim in study.claims.load()
        for report in reports
        if (finding := report.findings.get(f"{name}.{claim.key}"))
    ]
    settings = _build_settings_section(provenance)
    page = build_paper(OUTLINE.load(), reports, sweeps, tested, tables=sections, settings=settings)
    files = {
        "report.html": render_html(page).encode(errors="replace"),
        "summary.txt": summarize_page(page).encode(errors="replace"),
        "provenance.json": json.dumps(provenance.model_dump(), indent=2).encode() + b"\n",
        "tables/findings.csv": encode_csv(_tabulate_findings(tested)),
    }
    for study in dict.fromkeys(results.sweep.study for results in sweeps):
        rows = [results.table for results in sweeps if results.sweep.study == study]
        files[f"tables/{study}.csv"] = encode_csv(pd.concat(rows))
    if sweeps:
        files["timings.csv"] = encode_csv(pd.concat([results.timings for results in sweeps]))
    for part in parts:
        files |= {} if isinstance(part, Results) else part.files
    return files | {f"figures/{n}": data for figure in figures for n, data in figure.files.items()}


def list_figures(parts: Sequence[Results | SweepReport | TableReport]) -> list[RenderedFigure]:
    reports = [part for part in parts if isinstance(part, SweepReport)]
    blocks = iter_blocks([part.section for part in parts if isinstance(part, TableReport)])
    figures = [figure for report in reports for figure in report.figures.values()]
    return figures + [block for block in blocks if isinstance(block, RenderedFigure)]


def _build_settings_section(provenance: Provenance) -> Section:
    commit = f", commit {provenance.commit}" if provenance.commit else ""
    versions = ", ".join(map(" ".join, provenance.versions.items()))
    config = {key: value for key, value in provenance.config.items() if key != "results"}
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    summary = f"Seed {provenance.seed}{commit}. {versions}."
    listing = Collapsible("The config", [Listing(text)])
    return Section("settings", "Settings and versions", [summary, listing])


def _tabulate_findings(tested: Sequence[TestedClaim]) -> pd.DataFrame:
    rows = [
        (report.name, c.key, c.source, c.statement, f.verdict, f.evidence, f.conditions, f.figure)
        for _, c, f, report in tested
    ]
    columns = ["sweep", "question", "source", "claim", "verdict", "evidence", "conditions"]
    return pd.DataFrame(rows, columns=[*columns, "figure"])
