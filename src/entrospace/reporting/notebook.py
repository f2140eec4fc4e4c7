"""Render a result as HTML tables, which a notebook styles."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from entrospace.analysis.scan import Scan
from entrospace.cluster.choice import Choice
from entrospace.formatting import format_count, format_list
from entrospace.tables.table import Table

_MAX_ROWS, _MAX_COLUMNS, _MAX_LIST_ITEMS = 20, 20, 12
_PER_CLUSTER_FIELDS = ("recurrence", "p_values")
# These classes keep MathJax from typesetting a name such as `$x$`.
_CONTAINER = Markup('<div class="tex2jax_ignore mathjax_ignore"><p><b>{}</b></p>{}{}</div>')


def render_result_html(result: Any) -> str:
    """Render the notes, the scalar fields and the tables of `result`, with all text escaped."""
    notes = Markup().join(Markup("<p>{}</p>").format(note) for note in getattr(result, "notes", ()))
    tables = Markup().join(
        _render_frame(title, frame) for title, frame in _iter_frames(result) if not frame.empty
    )
    return str(_CONTAINER.format(type(result).__name__, notes, tables or Markup("<p>Empty</p>")))


def _iter_frames(result: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(result, Table):
        yield "First rows", result.take(np.arange(len(result.values))[:5]).to_frame()
        yield "Skipped", pd.DataFrame(result.skipped.items(), columns=["variable", "reason"])
        return
    values = _get_public_fields(result)
    scalars = {name: value for name, value in values.items() if _is_scalar(value)}
    scalars = {name: value for name, value in scalars.items() if name not in _PER_CLUSTER_FIELDS}
    yield "", pd.DataFrame(scalars.items(), columns=["field", "value"], dtype=object)
    if isinstance(result, Scan):
        yield f"Ranking for {result.target}", _tabulate_records(result.ranking or ())
        yield "Pairs", _tabulate_records(result.pairs)
        yield "Blocks", _tabulate_records(result.blocks, "block")
        clusters = _tabulate_records(result.clusters, "cluster")
        clusters = clusters.drop(columns=["centre", "spread"], errors="ignore")
        yield "Clusters", clusters.assign(recurrence=result.recurrence)
        yield "Triples", _tabulate_records(result.triples or ())
        yield "Variables", result.to_frame()
    elif isinstance(result, Choice):  # `to_frame` would run k-means for every k.
        sizes = np.bincount(result.labels[result.labels >= 0], minlength=result.k)
        columns = {"rows": sizes, "variables": result.variables, "p_value": result.p_values}
        yield "Clusters", pd.DataFrame({"label": range(result.k), **columns})
    elif hasattr(result, "to_frame"):
        yield "", result.to_frame()
    else:
        for name, value in values.items():
            if isinstance(value, dict):
                yield name, pd.DataFrame(value.items(), columns=["variable", "value"])
            elif isinstance(value, tuple) and value and all(map(is_dataclass, value)):
                yield name, _tabulate_records(value)


def _get_public_fields(record: Any) -> dict[str, Any]:
    """Get the fields of a dataclass, with a count for row indices and a `parent` from 1."""
    names = [field.name for field in fields(record)] if is_dataclass(record) else []
    values = {name: getattr(record, name) for name in names if name[0] != "_" and name != "notes"}
    if isinstance(values.get("rows"), np.ndarray):
        values["rows"] = len(values["rows"])
    if values.get("parent") is not None:
        values["parent"] += 1
    return values


def _is_scalar(value: object) -> bool:
    """Test whether `value` fits one cell: a number, text, or a non-empty tuple of those."""
    if isinstance(value, tuple):
        return bool(value) and not any(isinstance(x, tuple) or is_dataclass(x) for x in value)
    return value is not None and pd.api.types.is_scalar(value)


def _tabulate_records(records: Any, counter: str | None = None) -> pd.DataFrame:
    """Tabulate the scalar fields of dataclasses, numbered from 1 in the column `counter`."""
    rows = [
        ({counter: i} if counter else {})
        | {name: value for name, value in _get_public_fields(record).items() if _is_scalar(value)}
        for i, record in enumerate(records, 1)
    ]
    return pd.DataFrame(rows, dtype=object)


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return format_list([_format_value(item) or "NaN" for item in value], _MAX_LIST_ITEMS)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return f"{value:.4g}" if pd.api.types.is_float(value) else str(value)


def _render_frame(title: str, frame: pd.DataFrame) -> Markup:
    visible = frame.iloc[:_MAX_ROWS, :_MAX_COLUMNS]
    if visible.shape != frame.shape:
        rows, columns = format_count(len(frame), "row"), format_count(frame.shape[1], "column")
        title = f"{title} (part of {rows} and {columns})".strip()
    with pd.option_context("display.max_colwidth", None):
        table = (
            visible.astype(object).map(_format_value).to_html(index=False, border=0, escape=True)
        )
    return Markup("<p>{}</p>").format(title) * bool(title) + Markup(table)
