"""Write a command's page and files from a result of the library."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from entrospace.analysis.scan import Scan
from entrospace.cluster.choice import Choice, choose_k
from entrospace.dependence.stability import Stability
from entrospace.errors import InputError, prefix_input_errors, resolve_seed
from entrospace.reporting.command_report import select_identifiers
from entrospace.reporting.dependence import build_dependence_report
from entrospace.reporting.output_directory import OutputDirectory, format_manifest_name
from entrospace.reporting.scan import build_scan_report
from entrospace.reporting.stability import StabilityTest, build_stability_report, retest_choice
from entrospace.tables.columns import as_table
from entrospace.tables.frames import convert_to_pandas
from entrospace.tables.results import Call, list_table_options
from entrospace.tables.roles import expand_counts
from entrospace.tables.table import Table

_SOURCE = "the data"


def save_result(result: Any, call: Call, directory: str | os.PathLike[str]) -> Path:
    """Write the files of the command that computes `result`, and return the page's path."""
    options = dict(call.options)
    if options.get("columns") is not None and options.get("target") is not None:
        columns = options["columns"]
        options["columns"] = [*([columns] if isinstance(columns, str) else columns), result.target]
    with prefix_input_errors("save"):
        tables = [
            as_table(
                data, **{name: options[name] for name in list_table_options() & options.keys()}
            )
            for data in call.data
        ]
        if isinstance(result, Scan):
            reserved = [result.target] if options["columns"] is None else tables[0].names
            tables[0] = expand_counts(tables[0], reserved)
        _check_tables(result, tables)
    table = tables[0]
    keys = _select_keys(call.data[0], table, options.get("exclude", ()))
    if isinstance(result, Scan):
        command, report = "scan", build_scan_report(_SOURCE, table, keys, result)
    elif isinstance(result, Choice | Stability):
        k_max, seed = options.get("k_max", 16), resolve_seed(options["random_state"])
        extra_test = None
        if isinstance(result, Stability):
            extra_test = StabilityTest(options["clusterer"], len(result.clusters), result)
            result = choose_k(table, k_max=k_max, random_state=seed)
        k_test = retest_choice(table, result, k_max=k_max, seed=seed)
        command = "stability"
        report = build_stability_report(_SOURCE, table, keys, result, k_max, k_test, extra_test)
    else:
        command, report = "gigr", build_dependence_report([_SOURCE], table, tables[1], keys, result)
    output = OutputDirectory(Path(directory), format_manifest_name(command))
    output.write(report.render_files())
    return output.path / report.file_name


def _check_tables(result: Any, tables: list[Table]) -> None:
    for table in tables:
        if not table.names:
            raise InputError(f"a page needs a usable column, and {table.describe_usable_columns()}")
        if isinstance(result, Scan):
            if table.names != result.variables or not table.index.equals(result.index):
                raise InputError("expected data with the columns and the index that were scanned")
            continue
        labels = result.labels if isinstance(result, Choice | Stability) else result.x_labels
        if len(table.values) != len(labels):
            raise InputError(f"expected data with {len(labels):,} rows, got {len(table.values):,}")


def _select_keys(data: Any, table: Table, exclude: Any) -> pd.DataFrame:
    """Select the identifier columns, and the index unless it only counts the rows."""
    keys, data = pd.DataFrame(index=table.index), convert_to_pandas(data)
    # Rows that were expanded from counts are matched to their identifiers by index.
    if isinstance(data, pd.DataFrame) and (data.index.is_unique or "count" not in table.roles):
        keys = select_identifiers(data, table, [exclude] if isinstance(exclude, str) else exclude)
    is_position = keys.index.equals(pd.RangeIndex(len(keys)))
    return keys.reset_index(drop=is_position, allow_duplicates=True)
