"""The `summarize` rule: the batches of a sweep as one table."""

import json
from itertools import chain
from typing import Any

import pandas as pd

from entrospace.config.settings import Row
from entrospace.config.study import find_study
from entrospace.config.sweeps import Sweep
from entrospace.evaluation.results import Results
from entrospace.execution.batches import BatchResult
from entrospace.execution.custom_scores import mask_inapplicable_scores
from entrospace.execution.methods.runner import COSTS


def gather_batches(sweep: Sweep, *results: BatchResult | list[BatchResult]) -> Results:
    """Concatenate the rows in order of cell, replicate and method, whatever the batching."""
    rows_by_cell: dict[str, dict[tuple[int, str], list[Row]]] = {}
    exhibits, loaded_files = {}, set[str]()
    for result in chain.from_iterable(r if isinstance(r, list) else [r] for r in results):
        key, methods = json.dumps(result.batch.settings), result.batch.methods
        group = json.dumps([(method.name, method.settings) for method in methods])
        axis_values = {
            axis: _flatten_setting(value)
            for axis, value in sweep.get_method_axis_values(methods).items()
        }
        for replicate, rows in result.rows.items():
            rows_by_cell.setdefault(key, {})[replicate, group] = [
                _insert_method_settings(row, axis_values) for row in rows
            ]
        loaded_files |= result.loaded.keys()
        if result.exhibit is not None:
            exhibits[key] = result.exhibit

    rank = {method.name: i for i, method in enumerate(sweep.get_methods())}
    study = find_study(sweep.study)
    groups = (*study.groups, *sweep.get_method_axes())
    tables, timings, cell_exhibits = [], [], []
    for cell in sweep.expand_cells():
        settings = cell.settings.model_dump(mode="json")
        key = json.dumps(settings)
        rows = [
            {"replicate": replicate, **row}
            for (replicate, _), rows in rows_by_cell.pop(key).items()
            for row in rows
            if replicate < sweep.replicates
        ]
        rows.sort(key=lambda row: (row["replicate"], rank.get(row.get("method", ""), 0)))
        cell_columns = {"sweep": sweep.name, "cell": cell.name}
        for row in rows:
            if "seconds" in row:
                timing_keys = {name: row.get(name) for name in ("replicate", *groups)}
                timings.append(
                    cell_columns | timing_keys | {c: row.pop(c) for c in COSTS if c in row}
                )
        cell_columns |= {name: _flatten_setting(value) for name, value in settings.items()}
        tables += [cell_columns | row for row in rows if row.keys() - {"replicate", *groups}]
        if key in exhibits:
            cell_exhibits.append((cell.settings, exhibits[key]))
    table = study.settings.finalize_table(_build_frame(tables, [*cell_columns, *groups]))
    table = mask_inapplicable_scores(table, [score.name for score in sweep.scores])
    return Results(sweep, table, pd.DataFrame(timings), cell_exhibits, tuple(sorted(loaded_files)))


def _insert_method_settings(row: Row, axis_values: Row) -> Row:
    """Insert the values of the method axes after the column `method`."""
    return {"method": row["method"], **axis_values, **row} if "method" in row else axis_values | row


def _flatten_setting(value: Any) -> Any:
    """Format a nested setting as one table cell."""
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{k}: {_flatten_setting(v)}" for k, v in value.items() if v is not None)
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(str(_flatten_setting(item)) for item in value) + "]"
    return value


def _build_frame(rows: list[Row], labels: list[str]) -> pd.DataFrame:
    """Build the table, with boolean and all-missing score columns cast to float."""
    table = pd.DataFrame(rows)
    for column in table.columns.difference(labels):
        if pd.api.types.infer_dtype(table[column]) == "boolean" or table[column].isna().all():
            table[column] = table[column].astype(float)
    return table
