"""The commands that archive a run, reproduce it, and compare two runs."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from entrospace.cli.errors import exit_on_input_error
from entrospace.errors import InputError, escape_control_characters

if TYPE_CHECKING:
    from entrospace.archive.difference import RunDifference

_MAX_LISTED = 15


def archive_run(
    results: Annotated[Path, typer.Argument(help="The results directory of a finished run.")],
    out: Annotated[Path, typer.Option(help="The ZIP file to write.")] = Path("run.zip"),
) -> None:
    """Pack a run with its config, code, data, versions, tables, figures and report.

    Example: entrospace archive results/starter --out run.zip
    """
    from entrospace.archive.packing import create_archive

    with exit_on_input_error():
        inputs, omitted = create_archive(results.expanduser(), out.expanduser())
    _print_lines([f"Wrote {out}.", *_format_section("Code and data", inputs, limit=len(inputs))])
    heading = "Read by your code and left out, so a rerun needs its own copy"
    _print_lines(list(_format_section(heading, omitted)))


def reproduce_run(
    archive: Annotated[Path, typer.Argument(help="A file written by `entrospace archive`.")],
    out: Annotated[
        Path | None, typer.Option(help="A new or empty directory. By default, the archive's stem.")
    ] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="By default, all.")] = None,
) -> None:
    """Rerun an archive, and say whether its numbers agree. This executes the archive's code.

    The exit status is 1 if they differ beyond Monte Carlo error.

    Example: entrospace reproduce run.zip
    """
    from entrospace.archive.container import extract_archive
    from entrospace.archive.difference import compare_runs
    from entrospace.archive.packing import CONFIG, RERUN_RESULTS, read_working_directory
    from entrospace.archive.runs import ARCHIVED_RESULTS, open_run, read_run

    archive, directory = archive.expanduser(), (out or Path(archive.stem)).expanduser()
    with exit_on_input_error():
        if not archive.is_file():
            raise InputError(f"archive: there is no file {archive}")
        with open_run(archive) as run:
            versions = list(_list_version_changes(run.provenance.versions))
            targets = [name for name in run.config.names if run.list_tables(name)]
            if targets == run.config.names:  # Otherwise the run was limited to these targets.
                targets = []
        working_directory = read_working_directory(archive)
        extract_archive(archive, directory)
        (directory / working_directory).mkdir(parents=True, exist_ok=True)
        root = Path().relative_to(working_directory, walk_up=True)
        heading = f"Versions that differ from {directory / 'requirements.txt'}"
        _print_lines(list(_format_section(heading, versions)))
        command = [sys.executable, "-P", "-m", "entrospace", "study"]
        command += ["--configfile", str(root / CONFIG), *(["--cores", str(cores)] if cores else [])]
        command += ["--", *targets, "--config", f"results={root / RERUN_RESULTS}"]
        if subprocess.run(command, cwd=directory / working_directory).returncode:
            raise InputError(f"the rerun in {directory} failed, so no numbers were compared")
        runs = [read_run(directory / name) for name in (ARCHIVED_RESULTS, RERUN_RESULTS)]
        difference = compare_runs(*runs)
    lines = _format_difference(difference, "the archive", "the rerun")
    _print_lines(["", f"The rerun is in {directory / RERUN_RESULTS}.", *lines])
    raise typer.Exit(int(difference.has_changes or bool(difference.only_in_a)))


def diff_runs(
    a: Annotated[Path, typer.Argument(help="A results directory or an archive.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    out: Annotated[Path | None, typer.Option(help="A new CSV file for every comparison.")] = None,
) -> None:
    """Match two runs by their settings, and show what changed beyond Monte Carlo error.

    The exit status is 1 if anything did, or if the runs share no condition.

    Example: entrospace diff results/before results/after
    """
    from entrospace.archive.difference import compare_runs
    from entrospace.archive.runs import open_run
    from entrospace.tables.csv_export import encode_csv

    with exit_on_input_error():
        if out and os.path.lexists(out.expanduser()):
            raise InputError(f"--out: expected a new file, but {out} exists")
        with open_run(a.expanduser()) as first, open_run(b.expanduser()) as second:
            difference = compare_runs(first, second)
        if out:
            out.expanduser().write_bytes(encode_csv(difference.scores))
    old, new = first.provenance.versions, second.provenance.versions
    versions = [f"{k} {old[k]} -> {new[k]}" for k in old if new.get(k, old[k]) != old[k]]
    lines = _format_difference(difference, str(a), str(b))
    _print_lines([*_format_section("Versions", versions), *lines])
    is_empty = difference.scores.empty and not difference.dataset_table_count
    raise typer.Exit(int(difference.has_changes or is_empty))


def _list_version_changes(versions: Mapping[str, str]) -> Iterator[str]:
    for name, archived in versions.items():
        try:
            installed = platform.python_version() if name == "python" else metadata.version(name)
        except metadata.PackageNotFoundError:
            installed = "not installed"
        if installed != archived:
            yield f"{name} {archived}; here {installed}"


def _format_difference(difference: RunDifference, a_name: str, b_name: str) -> Iterator[str]:
    scores = difference.scores
    ordered = scores.loc[scores["difference"].abs().sort_values(ascending=False).index]
    headings = {
        "changed": "Changed beyond Monte Carlo error (Holm-adjusted p)",
        "untestable": "Different, with too few replicates for a test",
    }
    for status, heading in headings.items():
        lines = [
            f"{row.sweep}: {row.condition}: {row.score} {row.a:.4g} -> {row.b:.4g}"
            + f" (p = {row.p_value:.2g})" * (status == "changed")
            for row in ordered[ordered["status"] == status].itertuples()
        ]
        yield from _format_section(heading, lines)
    yield from _format_section("Verdicts that changed", difference.verdicts)
    yield from _format_section("Dataset tables that changed", difference.dataset_tables)
    yield from _format_section(f"Conditions only in {a_name}", difference.only_in_a)
    yield from _format_section(f"Conditions only in {b_name}", difference.only_in_b)
    counts = scores["status"].value_counts()
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    if scores.empty and not difference.dataset_table_count:
        yield "No condition has the same settings in both runs, so nothing was compared."
    else:
        verdict = "agree within Monte Carlo error" if "within error" in counts else "agree"
        verdict = "differ" if difference.has_changes else verdict
        yield f"The numbers {verdict}." + f" Mean scores: {totals}." * bool(totals)


def _format_section(heading: str, items: Sequence[str], limit: int = _MAX_LISTED) -> Iterator[str]:
    if items:
        yield f"{heading}:"
        yield from (f"  {item}" for item in items[:limit])
    if len(items) > limit:
        yield f"  and {len(items) - limit:,} more"


def _print_lines(lines: Sequence[str]) -> None:
    for line in lines:
        print(escape_control_characters(line), flush=True)
