"""Render a page as one self-contained HTML file."""

import base64
import mimetypes
import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting.page import Page, Section, format_cell, iter_blocks

# Base 64 adds a third, so that a page stays under 15 MB.
_MAX_EMBEDDED_BYTES = 10_500_000


def render_html(page: Page) -> str:
    """Render `page`, in which each figure must occur once."""
    figures = [block for block in iter_blocks(page.blocks) if isinstance(block, RenderedFigure)]
    loader = PackageLoader("entrospace.reporting")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters |= {"data_uri": _encode_data_uri, "cell": format_cell}
    templates.tests["figure"] = lambda block: isinstance(block, RenderedFigure)
    templates.tests["section"] = lambda block: isinstance(block, Section)
    numbers = {figure.name: number for number, figure in enumerate(figures, 1)}
    template = templates.get_template("layout.html")
    html = template.render(page=page, links=_build_download_links(figures), numbers=numbers)
    return re.sub(r' data-figure="([^"]*)">', lambda link: f">Figure&nbsp;{numbers[link[1]]}", html)


def _build_download_links(figures: Sequence[RenderedFigure]) -> dict[str, str]:
    """Map each figure file to its URL.

    Formats are embedded in turn while they fit. Then CSV and PDF link to `figures/`.
    """
    budget = _MAX_EMBEDDED_BYTES - sum(len(figure.preview) for figure in figures)
    links: dict[str, str] = {}
    for suffix in (".csv", ".pdf", ".svg", ".png"):
        files = {n: data for f in figures for n, data in f.files.items() if n.endswith(suffix)}
        if (size := sum(map(len, files.values()))) <= budget:
            budget -= size
            links |= {name: _encode_data_uri(data, suffix) for name, data in files.items()}
        elif suffix in (".csv", ".pdf"):
            links |= {name: f"figures/{name}" for name in files}
    return links


def _encode_data_uri(content: bytes, suffix: str) -> str:
    return f"data:{mimetypes.types_map[suffix]};base64,{base64.b64encode(content).decode()}"
