"""Locate the header, the preamble and the footers among the rows of a file."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from entrospace.arrays import Mask
from entrospace.errors import InputError
from entrospace.tables.frames import make_positional_names
from entrospace.tables.parsing import NA_ABBREVIATIONS, NA_PLACEHOLDERS, NA_TOKENS
from entrospace.tables.rows import Rows

_NUMBER = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-)%$€£¥ ]*|[-+]?inf")
_UNIT_ATOM = (
    r"(?:[kMGcdmµμunp]?(?:m|g|[lL]|s|mol|Pa|Hz|W|Wh|V|J|N|M|bar|cal|eV|B)|mA|°[CF]?|deg ?[CF]?|[%‰]"
    r"|[$€£¥]|EUR|USD|GBP|CHF|pp[mbt]|mmHg|psi|rpm|bpm|mph|lbs?|oz|ft|in|mi|ha|t|h|hrs?|d|yrs?|min"
    r"|I?U|K|C|F|n|(?i:sec|count|percent|(?:year|month|week|day|hour|minute|second|degree|unit"
    r"|point|met(?:er|re)|gram|dollar|euro)s?))(?:\^?-?[1-3²³])?"
)
_UNIT = re.compile(rf"\(.+\)|\[.+\]|(?:1/)?{_UNIT_ATOM}(?:[/·* ]{_UNIT_ATOM})*")
# What stands in a data row for a measurement that was not obtained.
_NO_RESULT = re.compile(r"(?i)[<>≤≥].*|n\.?/?d\.?|b[dq]l|b?lo[dq]|(?:not|below) [^?]*")
_QUALTRICS_KEY = '{"ImportId":'
_MISSING = {*NA_TOKENS, *NA_ABBREVIATIONS}
# The layout is inferred from this many rows at each end, and leading columns.
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 100, 200
_MAX_SUBHEADER_ROWS = 3
# A data row does not give more different reasons than this for its missing numbers.
_MAX_DISTINCT_REASONS = 4
_DATE = re.compile(r"\d+([-/. ])\w+\1\d\d")
_REMARK = re.compile(r".*: .*|(?:\S+ ){4}.*|\S+ .*\.|[*†©#`].*")
_FOOTNOTE_MARKER = re.compile(r"(?i)[*†©]|((data )?sources?|(foot)?notes?|legend|abbreviations) ?:")


@dataclass(frozen=True)
class Layout:
    """The column names, blank where there is none, and the first line that may hold data.

    `preamble` has the rows above that line, cut to `_SAMPLE_COLUMNS`, the header at `header_index`.
    """

    names: list[str]
    first_line: int
    notes: list[str]
    preamble: Sequence[list[str]] = ()
    header_index: int = 0


def find_layout(rows: Rows, header: int | None) -> Layout:
    """Infer the layout from the first batch `rows`. `header` is a line number, 0 or None."""
    lines: list[int] = rows.lines[:_SAMPLE_ROWS].tolist()
    head = rows.to_lists(slice(_SAMPLE_ROWS), _SAMPLE_COLUMNS)
    sizes = np.minimum(rows.lengths[:_SAMPLE_ROWS], _SAMPLE_COLUMNS).tolist()
    width = max(sizes)
    numeric = [j for j in range(width) if _is_numeric([r[j] for r in head[len(head) // 2 :]])]
    notes: list[str] = []
    if header is None:
        index = _find_header(head, lines, numeric)
        best = index
        index = next((i for i in range(best) if _is_header(head, lines, sizes, i, best)), best)
        if index < best and _is_proven_second_header(head[index], head[best:], numeric):
            index = best
        elif index < best and not _is_data_like(head[best], head[best + 1 :]):
            line = lines[best]
            notes.append(
                f"Line {line} was read as data; if it is the header, give --header {line}."
            )
        if index and lines[index] == lines[index - 1] + 1 and sizes[index] == sizes[index - 1]:
            _check_incomplete_header(head[index - 1 :], lines[index - 1], numeric)
        # A header right above the data may leave many columns unnamed.
        if index and sizes[index - 1] == width and _count_numbers(head[index], numeric):
            has_names = _count_words(head[index - 1], numeric) and any(head[index - 1][1:])
            if has_names and not _is_numeric_header(head[index:], numeric):
                index -= 1
        if _count_numbers(head[index], numeric) and not _is_numeric_header(head[index:], numeric):
            if sizes[:2] == [1, 2] and index == 1 and all(row[1].isdigit() for row in head[1:]):
                raise InputError(
                    f"line {lines[0]} names one column, but line {lines[1]} has two cells; for "
                    f"decimal commas give --delimiter ';', and for a title give --header 0"
                )
            notes.append(f"Line {lines[index]} looks like data, so the columns are V1, V2, ...")
            header = 0
        elif _count_numbers(head[index], numeric) > len(numeric) / 2:
            notes.append(f"The numbers on line {lines[index]} were taken as the columns' names.")
    elif header == 0:
        index = next((i for i, size in enumerate(sizes) if size > 1), 0)
    elif header in rows.lines:
        index = int(np.searchsorted(rows.lines, header))
    else:
        raise InputError(f"header={header}: expected a non-blank line up to {rows.lines[-1]}")
    if index:
        notes.append(f"The text above line {rows.lines[index]} was left out; see --header.")
    lengths = rows.lengths[index : index + _SAMPLE_ROWS]
    if header == 0:
        count = int(np.bincount(lengths).argmax())
        return Layout(list(make_positional_names(count)), lines[index], notes)
    (names,) = rows.to_lists(slice(index, index + 1), lengths[0])
    names = [unicodedata.normalize("NFC", name) for name in names]
    is_repeat = [row == head[index] for row in head[index:]]
    data_lengths = np.delete(lengths, [0, *np.flatnonzero(is_repeat)])
    if len(data_lengths) and (data_lengths == len(names) + 1).all():
        below = rows.to_lists(slice(index + 1, index + 21), len(names) + 1)
        if any(row[-1] for row in below) and len({row[0] for row in below}) == len(below):
            names.insert(0, "")
            notes.append("The header is one cell short, so the first column holds row names.")
    elif names[0] == "#" and len(lengths) > 1 and lengths[1] == len(names) - 1:
        del names[0]
    names[0] = re.sub(r"^# (?!of )", "", names[0])
    last = index + _count_subheader_rows(head[index + 1 :], numeric)
    for line in lines[index + 1 : last + 1]:
        notes.append(f"Line {line} holds units or descriptions, not data, and was left out.")
    preamble = rows.to_lists(slice(last + 1), _SAMPLE_COLUMNS)
    return Layout(names, int(rows.lines[last]) + 1, notes, preamble, index)


def _count_values(row: list[str]) -> int:
    return sum(cell not in _MISSING for cell in row)


def _is_numeric(cells: list[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > _count_values(cells) / 2


def _count_numbers(row: list[str], numeric: list[int]) -> int:
    return sum(bool(_NUMBER.fullmatch(row[j])) for j in numeric)


def _count_words(row: list[str], numeric: list[int]) -> int:
    """Count the cells of the `numeric` columns that are neither numbers nor missing."""
    cells = [row[j] for j in numeric if row[j] not in NA_PLACEHOLDERS]
    return _count_values(cells) - _count_numbers(row, numeric)


def _find_header(head: list[list[str]], lines: list[int], numeric: list[int]) -> int:
    """Return the index of the most complete row above the data, or else of the first data row."""
    counts = [_count_values(row) for row in head]
    full = [i for i, count in enumerate(counts) if count > max(counts) / 2] or [0]

    def is_data_start(i: int) -> bool:
        return all(_count_numbers(r, numeric) > _count_words(r, numeric) for r in head[i : i + 2])

    data = next(filter(is_data_start, full), None)
    if data is None:
        return next((i for i in full if counts[i] >= max(counts) - 1 and counts[i] > 1), full[0])
    # The first row may lack many names; a title has one cell, or two if it holds a comma.
    above = [
        i for i in range(data) if i in full or (_count_words(head[i], numeric) and counts[i] > 2)
    ]
    blocks = np.cumsum(np.diff(lines, prepend=0) > 1)

    def score_header(i: int) -> tuple[int, ...]:
        comment = head[i][0].startswith("#")
        run_count = sum(a != b for a, b in pairwise(head[i]))  # Group names repeat in runs.
        return _count_words(head[i], numeric), counts[i], blocks[i], not comment, run_count

    return max(above, key=score_header, default=data)


def _is_header(
    head: list[list[str]], lines: list[int], sizes: list[int], index: int, other_index: int
) -> bool:
    """Test whether row `index` can be the header, which makes row `other_index` data."""
    names, other_row = head[index][: sizes[index]], head[other_index]
    adjacent = lines[other_index] - lines[index] == other_index - index
    if sizes[index] != sizes[other_index]:
        return False
    if not all(names[1:]) or not names[-1]:
        # Group names have blanks too, so here the row below must be data in its label or all else.
        cells = [cell for cell in other_row[1:] if cell]
        is_data = all(cell in _MISSING or _NO_RESULT.fullmatch(cell) for cell in cells)
        is_data |= _is_data_like(other_row[:1], [row[:1] for row in head[other_index + 1 :]])
        return adjacent and is_data and sum(map(bool, names)) > 1
    if _is_data_like(other_row, head[other_index + 1 :]):
        return all(sum(map(bool, row)) > 2 or row[-1] for row in head[index:other_index])
    # A comment, a `key,value` line or a title with a comma fills a table of two columns.
    is_comment = names[0].startswith("#") and (" " in names[0] or len(names) < 3)
    is_detail = len(names) < 3 and (names[-1][0].isdigit() or names[0].endswith(":"))
    return adjacent and not (is_comment or is_detail)


def _check_incomplete_header(rows: list[list[str]], line: int, numeric: list[int]) -> None:
    """Raise an InputError if `rows[0]`, at `line`, may be a header with blank names.

    `rows[1]` would then be a record of words, which taking it as the header would lose.
    """
    upper, lower = rows[:2]
    names = [cell for cell in upper if cell]
    words = [lower[j] for j in numeric if lower[j]]
    if all(upper) or len(names) < 2 or not words or _count_numbers(lower, numeric):
        return
    is_detail = names[0].startswith("#") or names[0].endswith(":") or names[-1][0].isdigit()
    is_plausible = len(names) > len(upper) / 2 or len(set(words)) < len(words)
    groups = [next(filter(None, upper[j::-1]), "") for j in range(len(upper))]
    if is_plausible and not is_detail and not _is_proven_second_header(groups, rows[1:], numeric):
        raise InputError(
            f"line {line} has blank names, so line {line + 1} may be either the header or a row "
            f"of data; specify the header (--header {line} or --header {line + 1})"
        )


def _is_proven_second_header(upper: list[str], rows: list[list[str]], numeric: list[int]) -> bool:
    """Test whether `rows[0]` must be the column names under the group names `upper`."""
    lower, groups = rows[0], {a for a, b in pairwise(upper) if a and a == b}
    if not groups or _is_data_like(lower, rows[1:]):
        return False
    pairs = {(upper[j], lower[j]) for j in numeric}
    name_count = len({lower[j] for j in numeric})
    is_crossed = len(groups) > 1 and name_count < len(pairs) == len(numeric)
    has_blank_corner = not upper[0] and not lower[0]
    return is_crossed or has_blank_corner or name_count > _MAX_DISTINCT_REASONS


def _is_data_like(row: list[str], below: list[list[str]]) -> bool:
    """Test whether a cell marks a missing result, or recurs in its column up to a serial number."""
    others = [other for other in below if other != row]
    return any(
        cell in _MISSING
        or _NO_RESULT.fullmatch(cell)
        or _mask_serial_number(cell) in {_mask_serial_number(other[j]) for other in others}
        for j, cell in enumerate(row)
        if cell not in ("", *NA_PLACEHOLDERS)
    )


def _mask_serial_number(cell: str) -> str:
    return re.sub(r"\d+", "0", cell) if cell[:1].isalpha() else cell


def _is_numeric_header(rows: list[list[str]], numeric: list[int]) -> bool:
    """Test whether a first row with numbers is a header, such as years or wavelengths."""
    first, others = rows[0], rows[1:]
    if _count_words(first, numeric) or (not first[0] and all(row[0] for row in others)):
        return True

    def compute_steps(row: list[str]) -> list[float]:
        numbers = [float(row[j]) for j in numeric if re.fullmatch(r"-?\d+(\.\d+)?", row[j])]
        return [b - a for a, b in pairwise(numbers)]

    def is_sequence(row: list[str]) -> bool:
        steps = compute_steps(row)
        ordered = len(steps) > 0 and (min(steps) > 0 or max(steps) < 0)
        years = all(re.fullmatch(r"(19|20)\d\d", row[j]) for j in numeric)
        counted = set(steps) == {1} and row[numeric[0]] == "0"
        even = len(steps) > 1 and len(set(steps)) == 1
        return ordered and (years or counted or even or len(steps) > 7)

    return is_sequence(first) and sum(map(is_sequence, others)) <= len(others) / 2


def _count_subheader_rows(rows: list[list[str]], numeric: list[int]) -> int:
    """Count the rows of units or descriptions at the start of the `rows` below a header."""
    for i, row in enumerate(rows[:_MAX_SUBHEADER_ROWS]):
        if all(cell.startswith(_QUALTRICS_KEY) for cell in row if cell):
            return i + 1
    count = 0
    for i, row in enumerate(rows[: min(len(rows) - 1, _MAX_SUBHEADER_ROWS)]):
        if _count_numbers(row, numeric) or _is_data_like(row, rows[i + 1 :]):
            break
        if _is_subheader(row, rows[i + 1 :], numeric):
            count = i + 1  # No data row precedes a row of units.
    return count


def _is_subheader(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Test whether a row without numbers has units or descriptions over the numeric columns."""
    words = [row[j] for j in numeric if row[j] not in ("", *NA_PLACEHOLDERS)]
    has_label = any(cell not in ("", "-") for j, cell in enumerate(row) if j not in numeric)
    if not words:
        is_blank = not any(cell for j, cell in enumerate(row) if j not in numeric)
        return is_blank and set(row) <= {"", "-"} and not any("-" in other for other in below)
    unit_count = sum(bool(_UNIT.fullmatch(word)) for word in words)
    if unit_count > max(len(words) / 2, has_label) or (unit_count and not has_label):
        return True
    # Descriptions cover every column, whereas a data row has a short label beside its reasons.
    sentence_count = sum(len(cell.split()) > 2 for cell in row)
    is_prose = sentence_count > len(words) / 2 and all(
        len(cell.split()) > 2 for j, cell in enumerate(row) if cell and j not in numeric
    )
    is_question = any(word.endswith("?") and " " in word for word in words)
    all_differ = len(set(words)) == len(numeric) > 1
    return all_differ and (is_prose or is_question or len(words) > _MAX_DISTINCT_REASONS)


def find_repeated_headers(rows: Rows, layout: Layout) -> Mask:
    """Mark the rows that repeat the header, with its title and units, as in concatenated files."""
    row_count = len(rows.lines)
    repeated = np.zeros(row_count, dtype=bool)
    if not layout.preamble:
        return repeated
    header = layout.preamble[layout.header_index][: min(len(layout.names), rows.width)]
    is_name = []
    for j, name in enumerate(header):
        cells = rows.cells[j * row_count : (j + 1) * row_count]
        matches = pc.equal(cells, name)
        if j == 0:  # A byte order mark inside the file keeps the tokenizer from removing quotes.
            matches = pc.or_(matches, pc.equal(cells, f'"{name}"'))
        if not matches.true_count:
            return repeated
        is_name.append(matches.to_numpy(zero_copy_only=False))
    is_header = np.all(is_name, axis=0)
    data = rows.take(~is_header).to_lists(slice(_SAMPLE_ROWS), len(header))
    # A column is evidence if its name is not also one of its levels.
    evidence = [j for j, matches in enumerate(is_name) if not matches[~is_header].any()]
    has_numeric_evidence = any(
        not _NUMBER.fullmatch(header[j]) and _is_numeric([row[j] for row in data]) for j in evidence
    )
    # Otherwise, unique levels meet in one row with probability 1 / rows for each further column.
    improbable = len(evidence) > 1 and row_count ** (min(len(evidence), 4) - 1) >= 100
    if not has_numeric_evidence and not (improbable and len(evidence) == len(header)):
        return repeated
    for i in np.flatnonzero(is_header).tolist():
        repeated[i] = True
        for k, expected in enumerate(layout.preamble, i - layout.header_index):
            if k != i and 0 <= k < row_count:
                (actual,) = rows.to_lists(slice(k, k + 1), _SAMPLE_COLUMNS)
                repeated[k] |= list(filter(None, actual)) == list(filter(None, expected))
    return repeated


def count_footers(rows: Rows, names: list[str]) -> int:
    """Count the last rows that cannot be records: remarks, and cells outside the named columns."""
    tail = rows.to_lists(slice(-_SAMPLE_ROWS, None), _SAMPLE_COLUMNS)
    lengths = rows.lengths[-_SAMPLE_ROWS:]
    follows_blank = np.diff(rows.lines[-_SAMPLE_ROWS:], prepend=rows.lines[-len(tail)] - 1) > 1
    body_size = (len(tail) + 1) // 2
    body = tail[:body_size]
    if np.median([_count_values(row) for row in body]) <= 1:
        return 0
    used = {j for row in body for j, cell in enumerate(row) if cell}
    used.update(j for j, name in enumerate(names) if name)
    first = min(used)
    labels = [row[first] for row in tail]
    values = [label for label in labels[:body_size] if label not in _MISSING]
    is_typed = _is_numeric(values) or sum(map(bool, map(_DATE.match, values))) > len(values) / 2
    has_prose_values = any(map(_REMARK.fullmatch, values))
    last_block = labels[body_size + follows_blank[body_size:].argmax() :] if tail[1:] else []
    has_marker = any(map(_FOOTNOTE_MARKER.match, last_block))
    for i in reversed(range(body_size, len(tail))):
        filled = {j for j, cell in enumerate(tail[i]) if cell}
        label = labels[i]
        # Blank lines and short rows are evidence only if the data has none.
        is_detached = follows_blank[body_size : i + 1].any() and not follows_blank[:body_size].any()
        is_prose = bool(_REMARK.fullmatch(label)) and not has_prose_values
        is_wrong_type = is_typed and label not in _MISSING and not label[0].isdigit()
        is_undelimited = lengths[i] == 1 < lengths[:body_size].min()
        # Each of the four signs occurs in data too, so a remark needs two of them. A record may
        # hold prose after a blank line, so those two need a footnote's marker.
        is_prose &= bool(is_wrong_type or is_undelimited or has_marker)
        is_remark = (
            filled == {first}
            and not _NUMBER.fullmatch(label)
            and labels.count(label) == 1
            and sum(map(bool, (is_detached, is_prose, is_wrong_type, is_undelimited))) > 1
        )
        if not is_remark and not (is_detached and filled and not filled & used):
            return len(tail) - 1 - i
    return len(tail) - body_size
