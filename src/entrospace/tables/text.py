"""Tokenize plain or compressed delimited text with Arrow's CSV reader."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardetng_py
import numpy as np
import pyarrow as pa
import webencodings
from pyarrow import csv

from entrospace.errors import InputError
from entrospace.tables.limits import MAX_LINE_BYTES, MAX_ROWS, check_expansion, check_size
from entrospace.tables.rows import Rows, Source

BATCH_CHARACTERS = 2**21
# A batch has at least this many lines, so that it holds the header or the footers and some data.
_BATCH_LINES = 100
_DELIMITERS = ",;\t|"
# Decompressed text up to this length per cell is bounded by the limit on cells alone.
_BYTES_PER_CELL = 32
# chardetng judges letters, and takes the signs for pounds, yen, plus-minus and micro for Polish or
# Chinese ones. Unless they start a long word, they are no evidence.
_LONE_SIGN = re.compile(rb"[\xa3\xa5\xb1\xb5](?<![\x80-\xff].)(?![\x80-\xff]|[a-z]{4})")


def _open_zip_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
        if len(members) != 1:
            raise InputError(f"expected one file in the ZIP archive, got {len(members)}")
        try:
            return archive.open(members[0])
        except RuntimeError as error:  # encryption, or a compression method such as Deflate64
            raise InputError(f"{members[0]!r} is encrypted or unsupported ({error})") from None


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
    ".zip": _open_zip_member,
}


def open_decompressed(path: Path) -> Any:
    """Open a file for reading bytes, decompressed as its suffix says."""
    return _OPENERS.get(path.suffix.lower(), partial(Path.open, mode="rb"))(path)


def open_text(path: Path, encoding: str | None) -> IO[str]:
    """Open a text file that is within the size limits. Detect the encoding if it is None."""
    _, sample = _scan_file(path)
    return io.TextIOWrapper(open_decompressed(path), _resolve_encoding(encoding, sample))


def open_text_source(path: Path, *, encoding: str | None, delimiter: str | None) -> Source:
    last_line, sample = _scan_file(path)
    encoding = _resolve_encoding(encoding, sample)
    with io.TextIOWrapper(open_decompressed(path), encoding, errors="replace") as file:
        start = file.read(2**17).replace("\0", "")
    if len(re.findall("[\1-\10\16-\31]", start)) > len(start) / 50:
        raise InputError("the file is binary, not a table")
    if delimiter is None:
        delimiter = _detect_delimiter(start, path)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(f"delimiter must be one ASCII character, got {delimiter!r}")
    batches = partial(_iter_batches, path, encoding, delimiter, last_line)
    return Source(batches, last_line, delimiter)


def _resolve_encoding(encoding: str | None, sample: bytes) -> str:
    """Return the name of the Python codec for `encoding`, or for `sample` if that is None."""
    if encoding:
        try:
            return io.TextIOWrapper(io.BytesIO(), encoding).encoding
        except LookupError:
            raise InputError(f"there is no encoding {encoding!r}; expected e.g. 'cp1250'") from None
    # The web's encodings, which are all that chardetng and webencodings know, lack UTF-32.
    if (unicode_form := json.detect_encoding(sample)) != "utf-8":
        return unicode_form
    letters = _LONE_SIGN.sub(b"", sample)
    label = chardetng_py.detect(letters, allow_utf8=letters == sample)
    return str(webencodings.lookup(label).codec_info.name)


def _detect_delimiter(start: str, path: Path) -> str:
    lines = [line for line in start.split("\n") if line.strip()]
    lines = lines[:-1][:60] or lines  # the last may be cut short
    sample = "\n".join(lines)
    # CleverCSV is slow on long lines, and has nothing to decide if only one delimiter occurs.
    marks = [mark for mark in _DELIMITERS if mark in sample]
    spaces = [] if re.search(r"\.[ct]sv(\.\w+)?$", path.name.lower()) else [" "]
    if len(marks) == 1 and not (spaces and " " in sample) and all(marks[0] in x for x in lines):
        return marks[0]
    import clevercsv  # Few files need it, and it takes longer to import than most do to read.

    dialect = clevercsv.Detector().detect(sample, delimiters=[*_DELIMITERS, *spaces])
    if dialect is None:
        raise InputError("the delimiter cannot be detected; specify it with --delimiter")
    return dialect.delimiter or ","


def _scan_file(path: Path) -> tuple[int, bytes]:
    """Check the size limits. Return the last non-blank line and the first non-ASCII block."""
    lines, last_line, cells, sample, mark = 0, 0, 0, b"", b""
    byte_count, file_size = 0, path.stat().st_size
    with open_decompressed(path) as file:
        while block := file.read(2**18) + file.readline(MAX_LINE_BYTES):
            if file.peek(1)[:1] == b"\0":  # the other half of a line end in UTF-16
                block += file.read(1)
            sample = block if not sample or (sample.isascii() and not block.isascii()) else sample
            mark = mark or max((c.encode() for c in _DELIMITERS), key=block.count)
            ends = _count_line_ends(block)
            if not ends and len(block) > MAX_LINE_BYTES:
                raise InputError(f"line {lines + 1} is past the limit of {MAX_LINE_BYTES:,} bytes")
            if content_length := len(block.rstrip(b" \t\r\n\0")):
                last_line = lines + ends - _count_line_ends(block[content_length:]) + 1
            lines, cells = lines + ends, cells + block.count(mark)
            # These counts are lower bounds; the exact check follows the header.
            check_size(lines - MAX_ROWS // 100, cells // max(lines, 1) // 3, cells=cells)
            byte_count += len(block)
            check_expansion(byte_count - _BYTES_PER_CELL * (cells + lines), file_size, max_ratio=20)
    return last_line, sample


def _count_line_ends(block: bytes) -> int:
    if b"\r" not in block:
        return block.count(b"\n")
    pairs = block.count(b"\r\n") or block.count(b"\r\0\n")
    return block.count(b"\n") + block.count(b"\r") - pairs


def _iter_batches(path: Path, encoding: str, delimiter: str, last_line: int) -> Iterator[Rows]:
    line_offset, width = 0, 0
    with io.TextIOWrapper(open_decompressed(path), encoding) as file:
        while text := file.read(BATCH_CHARACTERS) + "".join(islice(file, _BATCH_LINES)):
            if last_line - line_offset - text.count("\n") < _BATCH_LINES:
                text += file.read()
            width = width or text.count(delimiter, 0, text.find("\n")) + 1
            while isinstance(rows := _tokenize_batch(text, delimiter, width), int):
                # The batch ends inside the quotes that were opened in this row.
                more = file.read(len(text)) + file.readline()
                if not more or len(text) - BATCH_CHARACTERS > 8 * MAX_LINE_BYTES:
                    raise InputError(f"line {line_offset + rows}: a quote is not closed")
                text += more
            yield Rows(rows.cells, rows.lines + line_offset, rows.lengths).strip_blanks()
            line_offset, width = line_offset + text.count("\n"), int(np.median(rows.lengths))


def _tokenize_batch(text: str, delimiter: str, width: int) -> Rows | int:
    """Tokenize `text` of about `width` columns, or return the line of an unclosed quote."""
    text = text.lstrip("\ufeff").removesuffix("\n") + "\n"
    if delimiter == " " or ('"' in text and f'{delimiter} "' in text):
        # Arrow has no skipinitialspace: strip leading spaces, outside quoted cells.
        text = re.sub(rf'(?m)(^|{re.escape(delimiter)}) *("(?:[^"]|"")*+")?', r"\1\2", text)
    # The blank row that is added here shows whether every quote was closed.
    cells, invalid_rows = _read_csv(text + "\n", delimiter, width)
    count = text.count("\n") + 1
    if len(cells) == count * width:
        return Rows(cells, np.arange(1, count + 1), np.full(count, width))
    # Arrow returns the text of each row of another width. Request all rows, and pad them.
    width = max([width, *(row.actual_columns for row in invalid_rows)]) + 1
    blanks, rows = _read_csv(text + "\n", delimiter, width)
    breaks = np.cumsum([0, *(row.text.count("\n") for row in rows[:-1])])
    lines = np.array([row.number for row in rows], dtype=np.int64) + breaks
    if rows[-1].number == len(rows) + len(blanks) // width:
        return int(lines[-1])
    check_size(len(rows), width - 1)
    padded = (row.text + delimiter * (width - 1 - row.actual_columns) + "\n" for row in rows)
    cells, _ = _read_csv("".join(padded), delimiter, width - 1)
    return Rows(cells, lines, np.array([row.actual_columns for row in rows]))


def _read_csv(text: str, delimiter: str, width: int) -> tuple[Any, list[Any]]:
    """Return the cells of the rows that have `width` of them, by column, and the other rows."""
    check_size(0, width // 2)
    content, names = text.encode(), list(map(str, range(width)))
    invalid_rows: list[Any] = []

    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: invalid_rows.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return pa.concat_arrays([c for column in table.columns for c in column.chunks]), invalid_rows
