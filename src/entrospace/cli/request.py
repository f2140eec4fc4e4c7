"""Load a command's table, run the command, and print or write its report."""

import csv
import shutil
import sys
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pydantic_core

from entrospace.cli.progress import Progress, show_progress
from entrospace.errors import InputError, escape_control_characters, prefix_input_errors
from entrospace.reporting.command_report import CommandReport, RenderContext, select_identifiers
from entrospace.reporting.output_directory import OutputDirectory, format_manifest_name
from entrospace.reporting.text import render_text_lines
from entrospace.runtime.processes import PROCESS_COUNT
from entrospace.runtime.threads import get_thread_count
from entrospace.sampling.design import attach_design
from entrospace.tables.columns import as_table
from entrospace.tables.reading import read_table
from entrospace.tables.roles import expand_counts
from entrospace.tables.table import Table


@dataclass(frozen=True)
class Request:
    """The input file, the unparsed shared options, and the progress callback."""

    file: Path
    exclude: list[str] | None
    categorical: list[str] | None
    design: dict[str, Any]
    reading: dict[str, Any]
    progress: Progress

    def parse_design_options(self) -> dict[str, Any]:
        """Convert --subject, --time, --count and --ordinal to the options of `as_table`."""
        ordinal = {}
        for text in self.design["ordinal"] or ():
            name, _, levels = text.partition("=")
            if not name or not levels:
                raise InputError(f"--ordinal: expected NAME=LOW,...,HIGH, got {text!r}")
            ordinal[name] = parse_column_names([levels], ())
        roles = {f"{role}_column": self.design[role] for role in ("subject", "time", "count")}
        return roles | {"ordinal": ordinal}

    def load_table(
        self, columns: list[str] | None, target: str | None = None
    ) -> tuple[Table, pd.DataFrame]:
        """Read the file. Return the usable columns with their design, and the identifiers."""
        frame = read_table(self.file, **self.reading)
        exclude = parse_column_names(self.exclude, frame.columns)
        with prefix_input_errors(self.file):
            table = as_table(
                frame,
                columns=parse_column_names(columns, frame.columns) or None,
                exclude=exclude,
                categorical=parse_column_names(self.categorical, frame.columns),
                **self.parse_design_options(),
            )
            table = attach_design(expand_counts(table, table.names if columns else [target]))
        keys = select_identifiers(frame, table, exclude)
        del frame
        pa.default_memory_pool().release_unused()
        return table, keys


def parse_column_names(arguments: list[str] | None, known: Iterable[Hashable]) -> list[Hashable]:
    """Split comma-separated `arguments`. A name with a comma may stand alone, or in quotes.

    >>> parse_column_names(["a, b", "size, cm", '"x,y",z'], ["size, cm"])
    ['a', 'b', 'size, cm', 'x,y', 'z']
    """
    by_text = {str(name): name for name in known}
    names: list[str] = []
    for text in arguments or ():
        parts = [text] if text in by_text else next(csv.reader([text], skipinitialspace=True))
        names += [part if part in by_text else part.strip() for part in parts]
    return [by_text.get(name, name) for name in names]


def run_command(
    command: Callable[..., CommandReport],
    command_key: str,
    table: Path,
    out: Path | None,
    as_json: bool,
    exclude: list[str] | None,
    categorical: list[str] | None,
    design: dict[str, Any],
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Run `command` with its `options`, write its files to `out` if given, and print its report."""
    inputs = [value for value in (table, *options.values()) if isinstance(value, Path)]
    directory = out and OutputDirectory(out, format_manifest_name(command_key), inputs=inputs)
    with show_progress() as progress:
        request = Request(table, exclude, categorical, design, reading, progress)
        report = command(request, **options)
        if directory:
            progress("Drawing")
            with PROCESS_COUNT.set(min(PROCESS_COUNT.get(), get_thread_count())):
                directory.write(report.render_files())
    if as_json:
        print(format_json(report.build_record()))
        return
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 10**9
    lines = render_text_lines(report.build_page(RenderContext()), width)
    if out is not None:
        lines += ["", escape_control_characters(f"The page is {out / report.file_name}")]
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def format_json(record: dict[str, Any]) -> str:
    """Serialize `record` as ASCII JSON, with null for non-finite numbers."""
    return pydantic_core.to_json(
        record,
        ensure_ascii=True,
        inf_nan_mode="null",
        fallback=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    ).decode()
