"""Find sheets whose few cells span a huge range, before calamine allocates 32 bytes a position."""

import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from entrospace.errors import InputError
from entrospace.tables.limits import check_expansion

MAX_SPARSE_SPAN, MAX_DENSE_SPAN = 10_000_000, 100_000_000
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A filled cell takes 14 bytes or more, so a full sheet is far below one position per 4 bytes.
_BYTES_PER_POSITION = 4
_BLOCK_BYTES = 2**21
_FILLED_CELL = re.compile(rb" r=[\"']([A-Z]{1,3})(\d{1,9})[\"'][^>/]*>")
# Record types of [MS-XLSB]: BrtRowHdr, BrtCellRk to BrtFmlaError, and BrtBundleSh.
_ROW_RECORD, _CELL_RECORDS, _SHEET_RECORD = 0, range(2, 12), 156


def find_oversized_sheets(path: Path) -> list[str]:
    """List the oversized sheets of an .xlsx or .xlsb file. Refuse an .ods file that has one."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        check_expansion(sum(sizes.values()), path.stat().st_size, max_ratio=100)
        if "content.xml" in sizes:
            _check_ods_spans(archive.read("content.xml"))
        suffix = "bin" if "xl/workbook.bin" in sizes else "xml"
        if not {f"xl/workbook.{suffix}", f"xl/_rels/workbook.{suffix}.rels"} <= sizes.keys():
            return []
        relations = ElementTree.fromstring(archive.read(f"xl/_rels/workbook.{suffix}.rels"))
        members = {r.get("Id"): posixpath.join("/xl", r.get("Target", ""))[1:] for r in relations}
        iter_sheets, measure_span = _SCANNERS[suffix]
        oversized = []
        for name, key in iter_sheets(archive.read(f"xl/workbook.{suffix}")):
            if (member := members.get(key)) in sizes:
                with archive.open(member) as file:
                    oversized += [name] * (measure_span(file) > _compute_limit(sizes[member]))
        return oversized


def describe_oversized_sheet(name: str) -> str:
    return f"Sheet {name} spans over {MAX_SPARSE_SPAN:,} cells; delete its stray cells."


def _compute_limit(byte_count: int) -> int:
    return min(max(MAX_SPARSE_SPAN, byte_count // _BYTES_PER_POSITION), MAX_DENSE_SPAN)


def _compute_span(rows: set[int], columns: set[int]) -> int:
    return (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) if rows else 0


def _iter_xlsx_sheets(workbook: bytes) -> Iterator[tuple[str, str]]:
    for sheet in ElementTree.fromstring(workbook).iterfind(".//{*}sheet"):
        yield sheet.get("name", ""), next((v for k, v in sheet.items() if k.endswith("}id")), "")


def _measure_xlsx_span(file: IO[bytes]) -> int:
    """Scan every filled cell, since the declared dimension may be absent or stale."""
    rows: set[int] = set()
    columns: set[bytes] = set()
    tail = b""
    while block := file.read(_BLOCK_BYTES):
        if cells := _FILLED_CELL.findall(tail + block):
            columns.update(map(itemgetter(0), cells))
            rows.update((int(cells[0][1]), int(cells[-1][1])))
        tail = block[-256:]
    return _compute_span(rows, set(map(_parse_column, columns)))


def _iter_xlsb_records(content: bytes) -> Iterator[tuple[int, int]]:
    """Yield each record's type and payload offset. Type and size are base-128 varints."""
    offset = 0
    while offset < len(content):
        header = [0, 0]
        for i in (0, 1):
            for shift in (0, 7, 14, 21):
                (byte,), offset = struct.unpack_from("B", content, offset), offset + 1
                header[i] |= (byte & 127) << shift
                if byte < 128:
                    break
        yield header[0], offset
        offset += header[1]


def _iter_xlsb_sheets(workbook: bytes) -> Iterator[tuple[str, str]]:
    def read_string(offset: int) -> str:
        (length,) = struct.unpack_from("<i", workbook, offset)
        return workbook[offset + 4 : offset + 4 + 2 * length].decode("utf-16-le")

    for kind, offset in _iter_xlsb_records(workbook):
        if kind == _SHEET_RECORD:
            key = read_string(offset + 8)
            yield read_string(offset + 12 + 2 * len(key)), key


def _measure_xlsb_span(file: IO[bytes]) -> int:
    content, row, rows, columns = file.read(), 0, set(), set()
    for kind, offset in _iter_xlsb_records(content):
        if kind == _ROW_RECORD:
            (row,) = struct.unpack_from("<I", content, offset)
        elif kind in _CELL_RECORDS:
            rows.add(row)
            columns.add(struct.unpack_from("<I", content, offset)[0])
    return _compute_span(rows, columns)


_SCANNERS = {
    "xml": (_iter_xlsx_sheets, _measure_xlsx_span),
    "bin": (_iter_xlsb_sheets, _measure_xlsb_span),
}


def _parse_column(letters: bytes) -> int:
    return sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters)))


def iterate_ods_cells(table: ElementTree.Element) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield each cell element after the row and column index of its last repetition."""
    row_index = -1
    for row in table.iter(ODS_TABLE + "table-row"):
        row_index += int(row.get(ODS_TABLE + "number-rows-repeated", 1))
        column_index = -1
        for cell in row:
            column_index += int(cell.get(ODS_TABLE + "number-columns-repeated", 1))
            yield row_index, column_index, cell


def _check_ods_spans(content: bytes) -> None:
    # Only a long repetition before a filled cell makes the span much larger than the file.
    repeat = re.search(rb'rows-repeated="\d{3}', content)
    if not repeat or content.find(b"value-type", repeat.end()) < 0:
        return
    for table in ElementTree.fromstring(content).iter(ODS_TABLE + "table"):
        height = width = 0
        for row_index, column_index, cell in iterate_ods_cells(table):
            if any(name.endswith("}value-type") for name in cell.attrib):
                height, width = row_index + 1, max(width, column_index + 1)
        if height * width > _compute_limit(len(content)):
            raise InputError(describe_oversized_sheet(table.get(ODS_TABLE + "name", "")))
