"""Render a page as terminal text, without figures and collapsed blocks."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
from markupsafe import Markup

from entrospace.errors import escape_control_characters
from entrospace.reporting import page as model
from entrospace.reporting.page import Block, Card, DataTable, Items, Note, Page, Section

_INDENT = "  "


def _strip_markup(text: object) -> str:
    return escape_control_characters(text.striptags() if isinstance(text, Markup) else str(text))


def render_text_lines(page: Page, width: int) -> list[str]:
    """Render `page`, wrapped to `width` characters where possible."""
    return [*_wrap_text(page.title, "", width), *_render_blocks(page.blocks, "", width)]


def _render_blocks(blocks: Sequence[Block], indent: str, width: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case str(text) | Note(text):
                yield from _wrap_text(text, indent, width)
            case Items(items):
                for item in items:
                    yield from _wrap_text(item, indent, width)
            case DataTable():
                yield from _render_table(block, indent, width)
            case Section(_, heading, inner) | Card(heading, inner):
                badge = f" ({block.badge})" if isinstance(block, Card) and block.badge else ""
                yield ""
                yield from _wrap_text(_strip_markup(heading) + badge, indent, width)
                yield from _render_blocks(inner, indent + _INDENT, width)


def _wrap_text(text: str, indent: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(max(width, 40), indent, indent + _INDENT)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.wrap(_strip_markup(text))


def _render_table(table: DataTable, indent: str, width: int) -> Iterator[str]:
    """Yield lines of aligned columns, wrapping the last column."""
    columns = []
    for name, values in table.frame.items():
        spec = table.formats.get(str(name))
        cells = list(map(_strip_markup, [name, *(model.format_cell(v, spec) for v in values)]))
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    yield from _wrap_text(table.caption, indent, width)
    for *cells, last in zip(*columns, strict=True):
        start = indent + _INDENT + "".join(cell + _INDENT for cell in cells)
        remaining = width - len(start)
        first, *rest = textwrap.wrap(last, remaining if remaining > 20 else 10**9) or [""]
        yield (start + first).rstrip()
        yield from (" " * len(start) + line for line in rest)
