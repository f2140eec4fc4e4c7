from html.parser import HTMLParser

import pandas as pd

from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting.page import (
    Card,
    Collapsible,
    DataTable,
    Items,
    Listing,
    Note,
    Page,
    Section,
    join_markup,
    make_bold,
    make_link,
)
from entrospace.reporting.render import render_html

ODD = '<blink a="b">&'


def make_figure(name, size=1):
    files = {f"{name}.csv": b"a", f"{name}.pdf": b"p" * size}
    return RenderedFigure(name, ODD, ODD, b"png", 5.0, 1.5, files)


def parse_page(page):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(render_html(page))
    return tags, [text.strip() for text in texts if text.strip()]


def test_text_is_escaped_in_every_block_kind():
    frame = pd.DataFrame({ODD: [ODD, make_bold(ODD)]})
    inner = [
        ODD,
        Note(ODD),
        Items([ODD]),
        Listing(ODD),
        join_markup(ODD, make_link(ODD, ODD)),
        make_figure("a"),
    ]
    inner += [DataTable(frame, ODD), DataTable(frame, stacked=True)]
    blocks = [
        Section(ODD, ODD, [Card(ODD, [Collapsible(ODD, inner)], ODD)]),
        *[Section("b", ODD, [])] * 2,
    ]
    tags, texts = parse_page(Page(ODD, blocks, ODD))
    assert not any(tag == "blink" or "a" in attributes for tag, attributes in tags)
    assert texts.count(ODD) > 20


def test_cells_are_formatted_by_their_kind():
    frame = pd.DataFrame({"n": [12_000, 3], "share": [0.25, None], "x": [1 / 3, 2.0]})
    _, texts = parse_page(Page("t", [DataTable(frame, formats={"share": ".0%"}, bars=["share"])]))
    assert texts[-5:] == ["12,000", "25%", "0.333", "3", "2"]


def test_large_downloads_are_linked_not_embedded():
    tags, texts = parse_page(
        Page("t", [Collapsible("f", [make_figure("a", 11_000_000)]), make_figure("b")])
    )
    links = {actual["download"]: actual["href"] for _, actual in tags if "download" in actual}
    assert links["b.pdf"] == "figures/b.pdf"
    assert links["b.csv"] == "data:text/csv;base64,YQ=="
    assert texts[-4:] == ["b", ".csv", "b", ".pdf"]
    assert [text[:8] for text in texts if text.startswith("Figure")] == ["Figure 1", "Figure 2"]
