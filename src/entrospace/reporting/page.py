"""The page model. `render.render_html` converts a `Page` to one HTML file.

A `str` is always shown as text. Links and emphasis are `Markup`, from the functions below, which
escape whatever they are given.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import pandas as pd
from markupsafe import Markup, escape

if TYPE_CHECKING:
    from entrospace.plotting.drawing import RenderedFigure

Tone = Literal["plain", "good", "bad", "mixed"]
_PHONE_CHARACTERS = 50


@dataclass(frozen=True)
class Note:
    """A paragraph in small type."""

    kind: ClassVar = "note"
    text: str


@dataclass(frozen=True)
class Items:
    """A list, with bullets or numbers."""

    kind: ClassVar = "items"
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Listing:
    """Preformatted text, such as a config."""

    kind: ClassVar = "listing"
    text: str


@dataclass(frozen=True, eq=False)
class DataTable:
    """A table of `frame`, without its index. Missing cells are blank, numbers right-aligned.

    `formats` has a format spec for a column of numbers, such as ".2f" or ".0%". A column named in
    `bars` holds numbers from 0 to 1, each of which gets a bar. On a phone, the cells of a
    `stacked` table, or of a wide one with phrases, come one below another. Others scroll sideways.
    """

    kind: ClassVar = "table"
    frame: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)
    bars: Sequence[str] = ()
    stacked: bool = False

    @classmethod
    def from_text(cls, rows: Sequence[Any], columns: Sequence[str], caption: str = "") -> Self:
        """Build a stacked table whose cells may be `Markup`, which the str dtype would strip."""
        return cls(pd.DataFrame(rows, columns=list(columns), dtype=object), caption, stacked=True)

    def should_stack(self) -> bool:
        """Test whether a phone would wrap the table's text word by word."""
        columns = [
            [Markup.escape(format_cell(value, None)).striptags() for value in column.head(50)]
            for _, column in self.frame.items()
        ]
        widths = [
            max(map(len, [*cells, *str(name).split()]), default=0) + 2
            for name, cells in zip(self.frame, columns, strict=True)
        ]
        has_phrases = any(cell.count(" ") > 1 for cells in columns for cell in cells)
        return self.stacked or (has_phrases and sum(widths) > _PHONE_CHARACTERS)

    def collapse_rows(self, count: int, summary: str) -> list[Block]:
        """Show the first `count` rows, and collapse the others under `summary`."""
        first, rest = (replace(self, frame=p) for p in (self.frame[:count], self.frame[count:]))
        return [first, Collapsible(summary, [rest])] if len(rest.frame) else [first]


@dataclass(frozen=True, eq=False)
class Card:
    """One finding, such as a claim or a cluster. `kicker` is a label above the title."""

    kind: ClassVar = "card"
    title: str
    blocks: Sequence[Block]
    badge: str = ""
    tone: Tone = "plain"
    id: str = ""
    kicker: str = ""


@dataclass(frozen=True, eq=False)
class Collapsible:
    """Blocks that show when `summary` is clicked, when a link leads into them, and in print."""

    kind: ClassVar = "collapsible"
    summary: str
    blocks: Sequence[Block]
    id: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    """A heading with its blocks. Sections nest, and the two outer levels make the contents."""

    kind: ClassVar = "section"
    id: str
    heading: str
    blocks: Sequence[Block]


type Block = (
    str | Note | Items | Listing | DataTable | RenderedFigure | Card | Collapsible | Section
)


@dataclass(frozen=True, eq=False)
class Page:
    """Figures are numbered in the order of `blocks`, and have the id `figure-NAME`."""

    title: str
    blocks: Sequence[Block]
    subtitle: str = ""


def iter_blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    """Traverse `blocks` and their descendants in document order."""
    for block in blocks:
        yield block
        if isinstance(block, Card | Collapsible | Section):
            yield from iter_blocks(block.blocks)


def format_cell(value: Any, spec: str | None) -> Any:
    """Format a `DataTable` cell with the format `spec`. Text and markup are unchanged."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if pd.api.types.is_float(value):
        return format(value, spec or "z.3g")
    return format(value, spec or ",") if pd.api.types.is_integer(value) else value


def join_markup(*parts: str, separator: str = "") -> Markup:
    """Concatenate text, which is escaped, and markup.

    >>> print(join_markup("a < ", make_bold("b")))
    a &lt; <strong>b</strong>
    """
    return escape(separator).join(filter(None, parts))


def make_link(text: str, target: str) -> Markup:
    """Link to `target`, which is "#ID" or a path relative to the page."""
    return Markup('<a href="{}">{}</a>').format(target, text)


def make_figure_link(name: str) -> Markup:
    """Link to the figure `name`, with its number as text."""
    return Markup('<a href="#figure-{0}" data-figure="{0}"></a>').format(name)


def make_anchor(text: str, id: str) -> Markup:
    return Markup('<span id="{}">{}</span>').format(id, text)


def make_bold(text: str) -> Markup:
    return Markup("<strong>{}</strong>").format(text)


def make_badge(text: str, tone: Tone = "plain") -> Markup:
    return Markup('<span class="badge {}">{}</span>').format(tone, text)


def parse_prose(text: str) -> Markup:
    """Parse `code`, *defined terms* and [links](#id) in trusted text, never in a user's.

    >>> print(parse_prose("A *block* comes from `find_blocks` [Carr](#carr)."))
    A <dfn>block</dfn> comes from <code>find_blocks</code> <a href="#carr">Carr</a>.
    """
    html = re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(" ".join(text.split()))))
    html = re.sub(r"\*(.+?)\*", r"<dfn>\1</dfn>", html)
    return Markup(re.sub(r"\[([^][]+)\]\((#[\w-]+)\)", r'<a href="\2">\1</a>', html))
