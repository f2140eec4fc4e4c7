import string
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from entrospace.plotting.drawing import FigureOptions, render_drawing
from entrospace.plotting.fonts import use_subset_font
from entrospace.plotting.matrix import build_matrix_drawing, plot_matrix


def make_matrix(*names):
    return pd.DataFrame(1 - np.eye(len(names)), index=names, columns=names)


def has_chinese():
    paths = [path for path in font_manager.findSystemFonts() if "cjk" in path.lower()]
    return any(FT2Font(path).get_char_index(ord("体")) for path in paths)


@pytest.mark.skipif(not has_chinese(), reason="needs a CJK font")
@pytest.mark.parametrize("names", [("身長", "体重"), ("からだのおもさ" * 3, "키", "age")])
def test_fallback_fonts_supply_missing_glyphs(names):
    figure = Figure()
    plot_matrix(make_matrix(*names), ax=figure.subplots())
    with warnings.catch_warnings(action="error"):
        figure.draw_without_rendering()
    files = render_drawing(build_matrix_drawing(make_matrix(*names), "m", "表", "")).files
    assert b"CJK" in files["m.svg"]
    assert b"LastResort" not in files["m.svg"]


def test_control_characters_leave_the_svg_valid():
    drawing = build_matrix_drawing(
        make_matrix("a\x01b", "c\x00--d", "e\x1b\uffff"), "m", "t\x02", ""
    )
    assert ElementTree.fromstring(render_drawing(drawing).files["m.svg"]).tag.endswith("svg")


def render_pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


@pytest.mark.parametrize(
    ("words", "style", "small"),
    [
        (f"AVA office \N{MINUS SIGN}1…\n{string.ascii_letters}\n{string.digits}(%)", {}, True),
        ("größer", {}, False),
        (r"$\alpha$", {}, False),
        ("heavy", {"weight": "bold"}, False),
    ],
)
def test_subset_font_renders_identically(words, style, small):
    figure = Figure()
    text = figure.text(0, 0.5, words, **style)
    expected = render_pixels(figure)
    with use_subset_font([text]):
        assert bool(text.get_fontproperties().get_file()) == small
        np.testing.assert_array_equal(render_pixels(figure), expected)
    assert text.get_fontproperties().get_file() is None


def test_files_do_not_depend_on_the_order_of_the_formats():
    drawing = build_matrix_drawing(make_matrix("a", "b"), "m", "Title", "")
    first, second = (
        render_drawing(drawing, FigureOptions(formats=f)).files
        for f in [("pdf", "svg"), ("svg", "pdf")]
    )
    assert first == second
