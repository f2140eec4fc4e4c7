"""Read a sheet of an Excel or OpenDocument workbook as text cells."""

import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from entrospace.errors import InputError
from entrospace.tables import sheet_spans
from entrospace.tables.parsing import AMBIGUOUS_DECIMAL, format_duration
from entrospace.tables.rows import Rows, Source
from entrospace.tables.sheet_spans import ODS_TABLE, describe_oversized_sheet

_Grid = dict[int, list[Any]]  # the non-blank rows by index
_Range = tuple[tuple[int, int], tuple[int, int]]


def open_sheet_source(path: Path, *, sheet: str | None) -> Source:
    """Open `sheet`, or else the first with at least a quarter of the largest one's cells."""
    oversized = sheet_spans.find_oversized_sheets(path)
    with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet {sheet!r}; the sheets are {book.sheet_names}")
        visible = [
            metadata.name
            for metadata in book.sheets_metadata
            if metadata.typ == calamine.SheetTypeEnum.WorkSheet
            and metadata.visible == calamine.SheetVisibleEnum.Visible
        ]
        names = visible if sheet is None else [sheet]
        grids = {name: _read_grid(book, name, path) for name in names if name not in oversized}
    skipped = [name for name in names if name in oversized]
    sizes = {name: sum(len(r) - r.count("") for r in grid.values()) for name, grid in grids.items()}
    spans = list(map(describe_oversized_sheet, skipped))
    if skipped and not any(sizes[name] for name in names[: names.index(skipped[0])]):
        raise InputError(spans[0] + " To read another sheet, give --sheet." * any(sizes.values()))
    if not any(sizes.values()):
        raise InputError(f"the {'sheet' if sheet else 'workbook'} is empty")
    selected = next(name for name, size in sizes.items() if size >= max(sizes.values()) / 4)
    others = [name for name in sizes if name != selected and sizes[name]] + skipped
    notes = (f"Sheet {selected} was read, and not {', '.join(others)}.", *spans) if others else ()
    grid = grids[selected]
    return Source(lambda: _iter_batches(grid), max(grid) + 1, notes=notes)


def _read_grid(book: calamine.CalamineWorkbook, name: str, path: Path) -> _Grid:
    """Read a sheet's cells, repeating the value of a merged cell in each of its rows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = list(_iter_ods_merged_ranges(path, name))
    if sheet.start is None:
        return {}
    grid = {i: row for i, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    for (top, left), (bottom, _) in merged:
        if top in grid and 0 <= (j := left - sheet.start[1]) < sheet.width:
            for i in filter(grid.__contains__, range(top, bottom + 1)):
                grid[i][j] = grid[top][j]
    return grid


def _iter_ods_merged_ranges(path: Path, name: str) -> Iterator[_Range]:
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(ODS_TABLE + "table")
    table = next(table for table in tables if table.get(ODS_TABLE + "name") == name)
    for top, left, cell in sheet_spans.iterate_ods_cells(table):
        yield (top, left), (top + int(cell.get(ODS_TABLE + "number-rows-spanned", 1)) - 1, left)


def _iter_batches(grid: _Grid) -> Iterator[Rows]:
    columns = [_restore_durations(column) for column in zip(*grid.values(), strict=True)]
    lines = np.array(list(grid)) + 1
    for rows in np.array_split(np.arange(len(lines)), 1 + len(lines) // 10_000):
        cells = [_format_cell(x) for column in columns for x in column[rows[0] : rows[-1] + 1]]
        yield Rows(pa.array(cells), lines[rows], np.full(len(rows), len(columns))).strip_blanks()


def _restore_durations(column: tuple[Any, ...]) -> tuple[Any, ...]:
    """Convert `h:mm` cells above 24 hours, which calamine returns as early dates, to durations."""
    kinds = set(map(type, column))
    dates = [cell for cell in column if isinstance(cell, date)] if kinds & {date, datetime} else []
    if not dates:
        return column
    epoch = datetime(1904, 1, 1) if dates[0].year >= 1904 else datetime(1899, 12, 31)  # day 0
    spans = {cell: datetime.fromisoformat(cell.isoformat()) - epoch for cell in dates}
    # Real dates this early are rare, and never occur with times of day.
    if max(map(abs, spans.values())).days > (1000 if kinds & {time, timedelta} else 58):
        return column
    return tuple(spans.get(cell, cell) for cell in column)


def _format_cell(cell: object) -> str:
    if isinstance(cell, timedelta):
        return format_duration(cell.total_seconds())
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A stored 1.234 is not ambiguous, as the same typed as text would be.
    return text + "0" if AMBIGUOUS_DECIMAL.fullmatch(text) else text
