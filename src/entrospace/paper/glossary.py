"""Definitions of terms, each shown where a page first uses it."""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting import page
from entrospace.reporting.page import Block, Note, join_markup, parse_prose

ADJUSTED_RAND = (
    "The *adjusted Rand* index is the fraction of row pairs on which two partitions agree, "
    "rescaled to be 1 if they are identical, and 0 in expectation if their labels are permuted."
)
FAMILIES = (
    "The six families of algorithm cluster rows by the nearest *centroid* (k-means), by a Gaussian "
    "mixture, by *hierarchical* merging, by density, on a nearest-neighbour graph, or on a grid."
)


class Glossary:
    """Set of the terms that a page has defined so far."""

    def __init__(self) -> None:
        self._defined: set[str] = set()

    def record_definitions(self, blocks: Sequence[Block]) -> None:
        self._defined.update(*map(_extract_terms, iter_texts(blocks)))

    def define_new_terms(self, blocks: Sequence[Block], definitions: Sequence[str]) -> list[Block]:
        """Return a note with the `definitions` of the undefined terms that occur in `blocks`."""
        self.record_definitions(blocks)
        text, needed = " ".join(join_markup(text).striptags() for text in iter_texts(blocks)), []
        for definition in map(parse_prose, definitions):
            terms = _extract_terms(definition) - self._defined
            if any(re.search(rf"\b{re.escape(term)}s?(?!\w)", text, re.I) for term in terms):
                needed.append(definition)
                self._defined |= terms
        return [Note(join_markup(*needed, separator=" "))] if needed else []


def _extract_terms(text: str) -> set[str]:
    marked = re.findall("<dfn>(.*?)</dfn>", text) if isinstance(text, Markup) else []
    return {term.lower() for term in marked}


def iter_texts(blocks: Sequence[Block]) -> Iterable[str]:
    for block in page.iter_blocks(blocks):
        match block:
            case str(text) | Note(text) | page.Card(title=text):
                yield text
            case page.Items(items):
                yield from items
            case page.DataTable(frame, caption):
                yield from (caption, *map(str, frame.columns))
            case RenderedFigure():
                yield from (block.caption, block.text)
