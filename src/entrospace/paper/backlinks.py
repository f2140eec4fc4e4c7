"""Links from each figure back to the parts of the page that cite it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from markupsafe import Markup

from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting import page
from entrospace.reporting.page import Block, Card, Collapsible, Section, join_markup


def add_backlinks(blocks: Sequence[Block]) -> list[Block]:
    """Append to each figure's caption a link to every card or section that links to the figure."""
    sources: dict[str, dict[str, None]] = {}
    for name, link in _iter_citations(blocks, ""):
        sources.setdefault(name, {})[link] = None

    def update_block(block: Block) -> Block:
        if isinstance(block, Card | Collapsible | Section):
            return replace(block, blocks=list(map(update_block, block.blocks)))
        if isinstance(block, RenderedFigure) and block.name in sources:
            links = join_markup(*sources[block.name], separator="; ")
            return replace(block, caption=join_markup(block.caption, " Cited in: ", links, "."))
        return block

    return list(map(update_block, blocks))


def _iter_citations(blocks: Sequence[Block], link: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each cited figure, with the `link` to the innermost card or section."""
    for block in blocks:
        texts: Sequence[object] = [block]
        match block:
            case Card(title=title, id=anchor) | Section(heading=title, id=anchor) if anchor:
                inner = page.make_link(title.removesuffix("."), f"#{anchor}")
                yield from _iter_citations(block.blocks, inner)
            case Card() | Collapsible():
                yield from _iter_citations(block.blocks, link)
            case page.Items(items):
                texts = items
            case page.DataTable(frame):
                texts = list(frame.to_numpy().flat)
        for text in texts:
            if link and isinstance(text, Markup):
                yield from ((name, link) for name in re.findall('href="#figure-(.*?)"', text))
