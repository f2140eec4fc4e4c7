"""Figure specifications, and their rendering to PNG, PDF, SVG and CSV."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter
from PIL import Image

from entrospace.display_names import CUSTOM_LABELS
from entrospace.plotting.fonts import DEFAULT_FONT, add_fallbacks, use_subset_font
from entrospace.plotting.mathtext import FormulaTable
from entrospace.plotting.style import CUSTOM_COLOURS, RC, escape_label
from entrospace.tables.csv_export import encode_csv

_PREVIEW_PIXELS = 1600


@dataclass(frozen=True, eq=False)
class Drawing:
    """Figure specification: `draw(figure, data)` fills an empty figure of `size` inches.

    An `optional` figure is rendered only if a finding or the config names it. `with_scores`
    rebuilds the figure for other scores, or returns None if its rows have none of them.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], object]
    size: tuple[float, float] = (7.0, 4.0)
    optional: bool = False
    with_scores: Callable[[Sequence[str]], Drawing | None] | None = None


@dataclass(frozen=True)
class FigureOptions:
    """Rendering options. If only one of `width` and `height` is set, the aspect ratio is kept.

    `labels` and `colours` are keyed by method, setting, value or score. An empty `title` omits it.
    """

    width: float | None = None
    height: float | None = None
    font: str = DEFAULT_FONT
    font_size: float = 9.0
    dpi: int = 200
    formats: tuple[str, ...] = ("png", "pdf", "svg")
    title: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RenderedFigure:
    """Rendered drawing: a PNG `preview` for pages, and `files` by name.

    `inches` is the width, `aspect` the width divided by the height, `text` all of its text, and
    `scores` the scores of a sweep that it plots.
    """

    name: str
    title: str
    caption: str
    preview: bytes
    inches: float
    aspect: float
    files: dict[str, bytes]
    text: str = ""
    scores: Sequence[str] = ()


def render_drawing(drawing: Drawing, options: FigureOptions | None = None) -> RenderedFigure:
    """Render each format and NAME.csv, with byte-identical output for the same drawing."""
    options = options or FigureOptions()
    rc = RC | {"font.family": options.font, "font.size": options.font_size}
    if options.font != DEFAULT_FONT:
        styles = {"rm": "normal", "it": "italic", "cal": "italic"}
        pattern = FontProperties(family=[options.font])
        for key, style in styles.items():
            pattern.set_style(style)  # type: ignore[arg-type]
            rc[f"mathtext.{key}"] = pattern.get_fontconfig_pattern()
        rc["mathtext.fontset"] = "custom"
    with matplotlib.style.context(["default", rc]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = copy_context().run(_build_figure, drawing, options)
        if add_fallbacks(figure):
            # Many such fonts have PostScript outlines, which are invalid as Type 42.
            matplotlib.rcParams["pdf.fonttype"] = 3
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        texts = figure.findobj(Text)
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # On a page, the caption gives the title.
        titles = [text for text in figure.texts if text.get_text() == figure.get_suptitle()]
        top = round(image.height - titles[0].get_window_extent().y0) + 1 if titles else 0
        _freeze_layout(figure)
        files = {
            f"{drawing.name}.{extension}": _encode_png(image, dpi=(options.dpi, options.dpi))
            if extension == "png"
            else _encode_vector(figure, texts, extension)
            for extension in options.formats
        }
    files[f"{drawing.name}.csv"] = encode_csv(drawing.data)
    text = " ".join(" ".join(text.get_text() for text in texts).split())
    title = options.title or drawing.title
    preview = _encode_preview(image.crop((0, top, *image.size)))
    aspect = image.width / (image.height - top)
    width = figure.get_figwidth()
    scores = (
        list(map(str, drawing.data["score"].unique()))
        if "score" in drawing.data and "mean" in drawing.data
        else []
    )
    return RenderedFigure(
        drawing.name, title, drawing.caption, preview, width, aspect, files, text, scores
    )


def _freeze_layout(figure: Figure) -> None:
    """Keep the positions of the first drawing. Solving for them in each format doubles the time."""
    figure.set_layout_engine(None)
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            to_axes = axis.label.get_transform() + ax.transAxes.inverted()
            axis.set_label_coords(*to_axes.transform(axis.label.get_position()))


def _encode_png(image: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, "png", **options)
    return file.getvalue()


def _encode_vector(figure: Figure, texts: Sequence[Text], extension: str) -> bytes:
    file = io.BytesIO()
    # A timestamp would make the files of two runs differ.
    metadata = {"CreationDate" if extension == "pdf" else "Date": None}
    with use_subset_font(texts) if extension == "pdf" else nullcontext():
        figure.savefig(file, format=extension, metadata=metadata)
    return file.getvalue()


def _build_figure(drawing: Drawing, options: FigureOptions) -> Figure:
    aspect = drawing.size[1] / drawing.size[0]
    width = options.width or (options.height / aspect if options.height else drawing.size[0])
    height = options.height or width * aspect
    figure = Figure(figsize=(width, height), dpi=options.dpi, layout="compressed")
    char_count = int(width * 72 / (0.68 * options.font_size))
    formulas = FormulaTable()
    if title := drawing.title if options.title is None else formulas.protect_text(options.title):
        figure.suptitle(textwrap.fill(escape_label(title), char_count))
    CUSTOM_LABELS.set(formulas.protect_labels(options.labels))
    CUSTOM_COLOURS.set(options.colours)
    drawing.draw(figure, drawing.data)
    _restore_formulas(figure, formulas)
    # A drawing may have grown to fit its text.
    figure.set_figheight(options.height or figure.get_figheight())
    return figure


def _restore_formulas(figure: Figure, formulas: FormulaTable) -> None:
    for text in figure.findobj(Text):
        text.set_text(formulas.restore_text(text.get_text()))
    # Tick labels are regenerated from their formatter at each draw.
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(formatter := axis.get_major_formatter(), FuncFormatter):
            formatter.func = lambda *tick, func=formatter.func: formulas.restore_text(
                str(func(*tick))
            )


def _encode_preview(image: Image.Image) -> bytes:
    image.thumbnail((_PREVIEW_PIXELS, 3 * _PREVIEW_PIXELS))
    reduced = image.quantize(method=Image.Quantize.FASTOCTREE)
    # Averaged with the palest colours, the background would show against the page.
    reduced.putpalette([255 if level > 250 else level for level in reduced.getpalette() or []])
    return _encode_png(reduced)
