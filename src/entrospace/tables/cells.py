"""Convert batches of text rows to typed columns, without retaining the text of numeric ones."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from entrospace.arrays import Floats, Mask
from entrospace.errors import InputError
from entrospace.formatting import format_count
from entrospace.tables import parsing
from entrospace.tables.column_types import MAX_EXACT_INTEGER, expand_codes
from entrospace.tables.frames import make_unique_names
from entrospace.tables.layout import Layout, count_footers, find_layout, find_repeated_headers
from entrospace.tables.limits import check_size
from entrospace.tables.parsing import NA_ABBREVIATIONS, NA_TOKENS, Conventions
from entrospace.tables.rows import Rows, Source
from entrospace.tables.totals import TOTAL_LABEL, find_total_labels, find_totals

# The decimal mark of a file is inferred from this many cells.
_SAMPLED_CELLS = 20_000
_MAX_FOOTER_LABELS = 5


def read_source(source: Source, header: int | None, conventions: Conventions) -> pd.DataFrame:
    """Read a text file or a sheet. `attrs["reading_notes"]` lists the omissions and assumptions."""
    batches = (rows for rows in source.batches() if len(rows.lines))
    if (start := next(batches, None)) is None:
        raise InputError("the file is empty")
    layout = find_layout(start, header)
    shape = (max(source.last_line - layout.first_line + 1, 0), len(layout.names))
    check_size(*shape)
    if conventions.decimal is None:
        first = int(np.searchsorted(start.lines, layout.first_line))
        sample = start.take(slice(first, first + 2 + _SAMPLED_CELLS // start.width)).cells
        # Between semicolons or tabs, 1.234 is as likely to have a thousands separator.
        default = "." if source.delimiter in (",", " ") else None
        conventions = replace(conventions, decimal=parsing.detect_decimal_mark(sample) or default)
    reader = _ColumnAccumulator(layout, conventions, np.zeros(shape, order="F"))
    if not reader.read(chain([start], batches)):
        reader.read(source.batches())
    while (frame := reader.build_frame()) is None:
        reader.read(source.batches())
    offsets = reader.record_lines - layout.first_line
    frame.attrs["reading_notes"] = (*source.notes, *layout.notes, *reader.notes)
    if offsets[-1] >= len(offsets):
        # For aligning a label file. One string, because pandas deep-copies `attrs` at each step.
        blank = np.delete(np.arange(offsets[-1] + 1), offsets)
        frame.attrs["blank_lines"] = " ".join(map(str, blank.tolist()))
    return frame


class _ColumnAccumulator:
    """Accumulates float columns in `numbers` and the others in `texts`, both by column index.

    `markers` are the missing-value tokens, such as NA, that occur among numbers or dates.
    `footer_labels` has the words such as `Total` that end a numeric column, by row and column.
    """

    def __init__(self, layout: Layout, conventions: Conventions, numbers: NDArray[Any]) -> None:
        self.layout, self.conventions, self.numbers = layout, conventions, numbers
        self.texts: dict[int, Any] = {}
        self.assumptions: dict[int, str | None] = {}

    def read(self, batches: Iterator[Rows]) -> bool:
        """Read all rows. Return False if text first occurs in a later batch: reread them then."""
        self.markers: set[str] = set()
        self.notes: list[str] = []
        self.footer_labels: dict[tuple[int, int], str] = {}
        texts: dict[int, list[Any]] = {j: [] for j in self.texts}
        lines, offset = [], 0
        na_tokens = pa.array([*NA_TOKENS, *NA_ABBREVIATIONS, *(self.conventions.missing or ())])
        for rows in _iter_data_rows(batches, self.layout, self.notes):
            count = len(rows.lines)
            if offset + count > len(self.numbers):
                raise InputError("the file changed size while it was read")
            # Adjacent columns are cast together, and a span that contains text is bisected.
            spans = list(pairwise(sorted({0, rows.width, *texts, *(j + 1 for j in texts)})))
            while spans:
                low, high = spans.pop()
                part, values = rows.cells[low * count : high * count], None
                if low not in texts:
                    is_missing = pc.is_in(part, na_tokens)
                    present = pc.if_else(is_missing, None, part) if is_missing.true_count else part
                    values = _cast_to_floats(present, self.conventions.decimal)
                    if values is None and high - low == 1:
                        values = self._parse_above_labels(present, offset, low)
                if values is not None:
                    self.numbers[offset : offset + count, low:high] = values.reshape(-1, count).T
                    self.markers.update(part.filter(is_missing).unique().to_pylist())
                elif high - low > 1:
                    spans += [(low, (low + high) // 2), ((low + high) // 2, high)]
                else:  # Copy, since a slice would retain the whole batch.
                    texts.setdefault(low, []).append(pa.concat_arrays([part]))
            lines.append(rows.lines)
            offset += count
        if not lines:
            raise InputError("the table has a header but no rows")
        self.lines = self.record_lines = np.concatenate(lines)
        self.numbers = self.numbers[:offset]
        self.texts = {j: pa.chunked_array(texts[j]) for j in sorted(texts)}
        return all(len(cells) == offset for cells in self.texts.values())

    def _parse_above_labels(self, cells: Any, first_row: int, j: int) -> Floats | None:
        """Parse a batch of column `j` whose last cells may label totals, to keep it numeric."""
        tail = cells[-_MAX_FOOTER_LABELS:].fill_null("")
        is_label = pc.match_substring_regex(tail, TOTAL_LABEL).to_numpy(zero_copy_only=False)
        indices = (np.flatnonzero(is_label) + len(cells) - len(tail)).tolist()
        if not indices:
            return None
        without_labels = pc.if_else(np.isin(np.arange(len(cells)), indices), None, cells)
        if (values := _cast_to_floats(without_labels, self.conventions.decimal)) is not None:
            self.footer_labels |= {(first_row + i, j): cells[i].as_py() for i in indices}
        return values

    def build_frame(self) -> pd.DataFrame | None:
        """Build the typed columns, without totals and with the missing values masked.

        Return None if one of `footer_labels` is data, so that its column must be read as text.
        """
        names, missing = self.layout.names, self.conventions.missing
        columns = self._convert_columns()
        is_total = self._find_totals(columns)
        if unproven := {j for i, j in self.footer_labels if not is_total[i]}:
            self.texts |= dict.fromkeys(unproven)
            return None
        if is_total.any():
            self._drop_totals(is_total)
            columns = self._convert_columns()
        self.notes += [f"Column {names[j]}: {a}." for j, a in self.assumptions.items() if a]
        numbers, codes = self.numbers, parsing.parse_missing_codes(missing)
        for code in codes:
            numbers[numbers == code] = np.nan
        may_be_integer = (numbers[:8] == np.floor(numbers[:8])).all(axis=0)
        for j, column in enumerate(columns):
            if j not in self.texts:
                columns[j] = _downcast_to_integer(column) if may_be_integer[j] else column
            elif column.dtype.kind in "iuf":
                columns[j] = column.mask(column.isin(codes))
            elif column.dtype.kind == "O":
                na_tokens = self.markers if missing is None else ()
                columns[j] = column.mask(column.isin(na_tokens)).infer_objects()
                if missing is None and (kept := set(NA_ABBREVIATIONS) & set(columns[j].unique())):
                    self.notes.append(
                        f"Column {names[j]}: {min(kept)} was read as a level; if it means "
                        f"missing, give --missing {min(kept)}."
                    )
        used = [j for j, name in enumerate(names) if name or not pd.isna(columns[j]).all()]
        labels = list(make_unique_names(names[j] or f"Unnamed: {j}" for j in used))
        pa.default_memory_pool().release_unused()
        if not self.texts and len(used) == len(names) and all(c.dtype == float for c in columns):
            return pd.DataFrame(np.asfortranarray(numbers), columns=labels, copy=False)
        return pd.DataFrame(dict(zip(labels, (columns[j] for j in used), strict=True)), copy=False)

    def _find_totals(self, columns: list[Any]) -> Mask:
        """Mark the rows that `columns` prove to be totals."""
        labels = find_total_labels(list(self.texts.values()))
        labels |= {i: label for (i, _), label in self.footer_labels.items()}
        if not labels:
            return np.zeros(len(self.lines), dtype=bool)
        if codes := parsing.parse_missing_codes(self.conventions.missing):
            columns = [pd.Series(column).mask(pd.Series(column).isin(codes)) for column in columns]
        is_total = find_totals(labels, columns)
        label = labels.get(len(is_total) - 1, "")
        is_unique = list(labels.values()).count(label) == 1
        if is_unique and not is_total[-1] and re.search(TOTAL_LABEL + r"\W*$", label):
            self.notes.append(
                f"Line {self.lines[-1]} is labelled {label!r}, but its numbers do not prove it a "
                f"total, so it was read as data."
            )
        return is_total

    def _drop_totals(self, is_total: Mask) -> None:
        count, line = format_count(int(is_total.sum()), "row"), self.lines[is_total][0]
        self.notes.append(f"Totals or subtotals ({count}, from line {line} on) were left out.")
        self.texts = {j: cells.filter(~is_total) for j, cells in self.texts.items()}
        self.lines, self.numbers = self.lines[~is_total], np.asfortranarray(self.numbers[~is_total])

    def _convert_columns(self) -> list[Any]:
        return [self._parse_text(j) if j in self.texts else c for j, c in enumerate(self.numbers.T)]

    def _parse_text(self, j: int) -> Any:
        """Parse column `j`. If some cells are invalid, return normalized text for `as_table`."""
        encoded = pc.dictionary_encode(self.texts[j].cast(pa.large_string()).combine_chunks())
        codes = encoded.indices.to_numpy()
        tokens = pd.Series(pc.utf8_normalize(encoded.dictionary, "NFC").to_pylist(), dtype=object)
        tokens = tokens[~tokens.isin([*NA_TOKENS, *(self.conventions.missing or ())])]
        try:
            inferred = parsing.infer_column(tokens, np.bincount(codes), self.conventions)
            values, invalid = inferred or (None, ())
        except parsing.AmbiguousDurationError:
            values = None  # `as_table` skips the column, and gives the reason.
        except parsing.AmbiguousCellError as error:
            line = self.lines[(codes == error.index).argmax()]
            raise InputError(
                f"column {self.layout.names[j]}, line {line}: {tokens[error.index]!r} "
                f"{error.ambiguity}; {error.remedy}"
            ) from None
        if values is not None:
            self.markers.update(tokens[tokens.isin(NA_ABBREVIATIONS)])
            if len(invalid):
                standard = values.map(str).astype(object)
                if values.dtype.kind == "m":
                    standard = values.dt.total_seconds().map(parsing.format_duration).astype(object)
                is_censored = tokens[values.index].str.match(parsing.CENSORED)
                tokens = pd.concat([standard.mask(is_censored, tokens), invalid])
            else:
                self.assumptions[j] = parsing.describe_assumption(tokens, values, self.conventions)
                tokens = values
        column: Any = expand_codes(tokens, codes)
        if column.dtype.kind in "biu" and not column.hasnans:
            column = column.astype(column.dtype.numpy_dtype)
        elif column.dtype.kind in "iu" and np.abs(tokens.astype(float)).max() < MAX_EXACT_INTEGER:
            column = column.astype(float)
        return column


def _iter_data_rows(batches: Iterator[Rows], layout: Layout, notes: list[str]) -> Iterator[Rows]:
    """Yield the batches between the header and the footers, padded to the header's width."""
    width = len(layout.names)
    below = (rows.take(rows.lines >= layout.first_line) for rows in batches)
    short_lines: list[int] = []
    repeated_lines: list[int] = []
    for rows, next_rows in pairwise(chain((rows for rows in below if len(rows.lines)), [None])):
        assert rows is not None
        if (repeated := find_repeated_headers(rows, layout)).any():
            repeated_lines += rows.lines[repeated].tolist()
            rows = rows.take(~repeated)
        footers = count_footers(rows, layout.names) if next_rows is None else 0
        if footers:
            notes.append(f"Remarks from line {rows.lines[-footers]} on were left out.")
        kept = slice(len(rows.lines) - footers)
        if rows.width > width and (long := rows.mark_nonempty()[width:, kept].any(axis=0)).any():
            raise InputError(
                f"line {rows.lines[long.argmax()]} has {rows.lengths[long.argmax()]} cells, but "
                f"the header has {width}; a cell that contains the delimiter must be quoted"
            )
        short_lines += rows.lines[kept][rows.lengths[kept] < width].tolist()
        yield rows.take(kept, width)
    if repeated_lines:
        notes.append(f"Repeats of the header from line {repeated_lines[0]} on were left out.")
    if short_lines:
        more = f" and {len(short_lines) - 1:,} more" if len(short_lines) > 1 else ""
        notes.append(f"Line {short_lines[0]}{more} ended early; the absent cells count as missing.")


def _cast_to_floats(cells: Any, mark: str | None) -> Floats | None:
    """Cast `cells` to floats. Return None unless all are plain, exactly representable numbers."""
    if mark != ".":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".") if mark else cells
    try:
        cells[:16].cast(pa.float64())  # A failing cast is slow, so probe a few cells first.
        values: Floats = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if _has_leading_zero(cells):
        return None
    large = np.abs(values) >= MAX_EXACT_INTEGER
    if large.any() and pc.any(pc.match_substring_regex(cells.filter(large), r"^-?\d+$")).as_py():
        return None
    return values


def _has_leading_zero(cells: Any) -> bool:
    """Test whether an Arrow string starts with 0 and a digit, faster than a regex would."""
    _, offset_buffer, data_buffer = cells.buffers()
    if data_buffer is None or data_buffer.size < 2:
        return False
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1, 4 * cells.offset)
    data = np.frombuffer(data_buffer, np.uint8)
    zeros = np.flatnonzero(data.take(offsets[:-1], mode="clip") == ord("0"))
    starts = offsets[zeros]
    second = data.take(starts + 1, mode="clip")
    return bool(((second - np.uint8(ord("0")) < 10) & (offsets[zeros + 1] - starts > 1)).any())


def _downcast_to_integer(values: Floats) -> NDArray[Any]:
    """Convert `values` to int64 in place, unless one is fractional or missing."""
    if not ((values == np.floor(values)) & (np.abs(values) < MAX_EXACT_INTEGER)).all():
        return values
    integers = values.view(np.int64)
    integers[:] = values.astype(np.int64)
    return integers
