"""LaTeX (booktabs) tables that fit the text block of the article class."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

# Lines of small type, and points, in the text block of LaTeX's article class.
_PAGE_LINES = 55
_PAGE_WIDTH = 345
_PADDING = 3
# Upper bounds on the widths of letters of 7 pt Computer Modern, in points. Digits may be bold.
_WIDTHS = [
    (r"[ .,:;'!\[\]fijl-]", 2.8),
    (r"[()_Icerstz]", 3.6),
    (r"[0-9abdghknopquvxy]", 4.5),
    (r"[wA-HJ-LN-VX-Z]", 6.3),
]
_OTHER_WIDTH = 8.1

_MIN_HEADER_CHARS, _MAX_WORD_CHARS, _MAX_KEY_CHARS = 7, 16, 22
_COMMANDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
_REPLACEMENTS = {char: rf"\text{name}{{}}" for char, name in _COMMANDS.items()}
_REPLACEMENTS |= {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}


def render_latex_table(
    cells: pd.DataFrame,
    note: str = "Means with 95% intervals.",
    *,
    keys: int = 0,
    bold: pd.DataFrame | None = None,
    totals: int = 0,
) -> str:
    """Render text cells as a `tabular` or, if longer than one page, a `longtable`.

    The first `keys` columns identify the rows and are wrapped. Other columns that do not fit
    continue in a further table. `bold` is a mask of those columns, a rule precedes the last
    `totals` rows, and `note` becomes a comment.
    """
    key_columns = _wrap_key_columns(cells.iloc[:, :keys])
    scores = [_wrap_column(cells.iloc[:, j], _MAX_WORD_CHARS) for j in range(keys, cells.shape[1])]
    # Line 0 is the heading.
    marked = set() if bold is None else {(i + 1, j) for i, j in np.argwhere(bold.to_numpy())}
    parts = list(_partition_columns(scores, _PAGE_WIDTH - sum(map(_estimate_width, key_columns))))
    rows = zip(*key_columns, *scores, strict=True)
    height = sum(max(text.count("\n") for text in row) + 1 for row in rows)
    environment = "longtable" if len(parts) * (height + 2) > _PAGE_LINES else "tabular"
    lines = [
        f"% Needs \\usepackage{{booktabs{',longtable' * (environment == 'longtable')}}}.",
        f"% {' '.join(note.split())}",
        rf"\begingroup\scriptsize\setlength{{\tabcolsep}}{{{_PADDING}pt}}\setlength{{\parindent}}{{0pt}}",
    ]
    for part in parts:
        columns = [[_format_cell(text, "l") for text in column] for column in key_columns]
        for j in part:
            columns.append(
                [_format_cell(text, "r", (i, j) in marked) for i, text in enumerate(scores[j])]
            )
        head, *body = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
        if totals:
            body.insert(-totals, r"\midrule")
        lines += [r"\par\bigskip"] * bool(part.start) + [
            f"\\begin{{{environment}}}{{{'l' * keys}{'r' * len(part)}}}",
            *(r"\toprule", head, r"\midrule" + r"\endhead" * (environment == "longtable")),
            *(*body, r"\bottomrule", f"\\end{{{environment}}}%"),
        ]
    return "\n".join([*lines, r"\endgroup", ""])


def _wrap_column(column: pd.Series, char_count: int) -> list[str]:
    """List the wrapped header and the cells. Only words longer than `char_count` are broken."""
    words = max(_MIN_HEADER_CHARS, *map(len, f"{column.name} .".split()))
    widest = max((len(line) for text in column for line in text.split("\n")), default=0)
    return [textwrap.fill(str(column.name), max(min(words, char_count), widest)), *column]


def _wrap_key_columns(keys: pd.DataFrame) -> list[list[str]]:
    """Wrap the key columns until they take at most two thirds of the page width."""
    for char_count in range(_MAX_KEY_CHARS, 0, -1):
        wrapped = keys.map(lambda text, width=char_count: textwrap.fill(text, width))
        word_limit = min(char_count, _MAX_WORD_CHARS)
        columns = [_wrap_column(column, word_limit) for _, column in wrapped.items()]
        if sum(map(_estimate_width, columns)) <= 2 / 3 * _PAGE_WIDTH:
            break
    return columns


def _partition_columns(columns: list[list[str]], available_width: float) -> Iterator[range]:
    start, used = 0, 0.0
    for j, width in enumerate(map(_estimate_width, columns)):
        if j > start and used + width > available_width:
            yield range(start, j)
            start, used = j, 0.0
        used += width
    yield range(start, len(columns))


def _estimate_width(column: list[str]) -> float:
    def measure_line(line: str) -> float:
        counts = [(len(re.findall(pattern, line)), width) for pattern, width in _WIDTHS]
        others = len(line) - sum(count for count, _ in counts)
        return sum(count * width for count, width in counts) + others * _OTHER_WIDTH

    lines = {line for text in column for line in text.split("\n")}
    return 2 * _PADDING + max(map(measure_line, lines))


def _format_cell(text: str, alignment: str, bold: bool = False) -> str:
    lines = [_escape_latex(line) for line in text.split("\n")]
    joined = r"\\".join(rf"\textbf{{{line}}}" if bold else line for line in lines)
    stacked = rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{joined}\end{{tabular}}"
    return stacked if len(lines) > 1 else joined


def _escape_latex(text: str) -> str:
    return re.sub(r"[\\~^<>|[*&%$#_{}]", lambda m: _REPLACEMENTS.get(m[0], f"\\{m[0]}"), text)
