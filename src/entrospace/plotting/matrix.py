"""Heat map of the MCE matrix, in the style of Carr's note."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from entrospace.arrays import Floats, Mask
from entrospace.errors import InputError
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.fonts import add_fallbacks
from entrospace.plotting.panels import write_cell
from entrospace.plotting.style import PALETTE, escape_label, resolve_axes
from entrospace.subspaces.blocks import Block
from entrospace.subspaces.ordering import order_variables, to_labelled_matrix
from entrospace.tables.frames import choose_unused_name

# The notes' ramp from #000088 to #D0D0FF, in five steps through Lab space.
BLUES = ("#000088", "#5037A5", "#7C68C2", "#A69BE0", "#D0D0FF")
_MIN_FONT_SIZE = 4.5
_MAX_CELLS = 1500


def plot_matrix(
    matrix: Any,
    *,
    ax: Axes | None = None,
    order: str | Sequence[Hashable] | None = "leaf",
    suppress: float | bool | None = None,
    complement: bool = False,
    blocks: Iterable[Block | Sequence[Hashable]] = (),
    span: tuple[float, float] | None = None,
    title: str | None = None,
) -> Axes:
    """Draw an MCE matrix in five blues, darkest where the variables are most related.

    Parameters
    ----------
    matrix : DataFrame or square array
        As from `mce_matrix`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.
    order : {"leaf", "svd", "mst"}, sequence of names, or None
        The order of the variables. None keeps the matrix's own.
    suppress : float or bool, optional
        Blank the values above this. True means 0.98.
    complement : bool
        Show 1 - MCE.
    blocks : iterable of Block or of sequences of names
        Variables to outline.
    span : (float, float), optional
        The values that the blues cover. By default those of the matrix.
    title : str, optional
        A title above the matrix.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> plot_matrix([[0, 0.4], [0.4, 0]], ax=Figure().subplots(), title="MCE").get_title()
    'MCE'
    """
    matrix, ax = to_labelled_matrix(matrix), resolve_axes(ax)
    if isinstance(order, str):
        order = order_variables(matrix, method=order)
    names = list(matrix.columns if order is None else order)
    if unknown := [name for name in names if name not in matrix.columns]:
        raise InputError(f"order: expected variables of the matrix, got {unknown[0]!r}")
    size = len(names)
    # Subsample the variables where they outnumber the pixels.
    drawn = matrix.columns.get_indexer(pd.Index(names[:: ceil(size / _MAX_CELLS)]))
    values = matrix.to_numpy(dtype=float)[np.ix_(drawn, drawn)]
    np.fill_diagonal(values, np.nan)
    displayed = 1 - values if complement else values
    known = displayed[np.isfinite(displayed)]
    low, high = span or ((known.min(), known.max()) if known.size else (0.0, 1.0))
    if suppress:
        displayed = np.where(values > (0.98 if suppress is True else suppress), np.nan, displayed)
    dark = _draw_cells(ax, displayed, (low, max(high, low + 1e-3)), size, complement)

    box, (width, height) = ax.get_position(), ax.get_figure(root=True).get_size_inches()  # type: ignore[union-attr]
    cell = 72 * min(box.width * width, box.height * height) / size
    if (font := min(rcParams["font.size"], cell / 2.5)) >= _MIN_FONT_SIZE:
        for i, j in np.argwhere(np.isfinite(displayed)):
            write_cell(ax, i, j, f"{displayed[i, j]:.2f}".removeprefix("0"), font, dark[i, j])
    _label_variables(ax, names, cell)
    index = {name: i for i, name in enumerate(names)}
    for block in blocks:
        members = block.variables if isinstance(block, Block) else block
        _outline_block(ax, sorted(index[name] for name in members if name in index))
    if title:
        ax.set_title(escape_label(title))
    add_fallbacks(ax)
    return ax


def build_matrix_drawing(
    matrix: pd.DataFrame, name: str, title: str, caption: str, **options: Any
) -> Drawing:
    index_name = choose_unused_name("variable", matrix.columns)
    data = matrix.rename(index=str, columns=str).reset_index(names=index_name)

    def draw_matrix(figure: Figure, _: pd.DataFrame) -> None:
        plot_matrix(matrix, ax=figure.subplots(), **options)

    return Drawing(name, title, caption, data, draw_matrix, (6.4, 5.6))


def _draw_cells(
    ax: Axes, displayed: Floats, span: tuple[float, float], size: int, complement: bool
) -> Mask:
    """Draw the cells and the colour bar. Return the mask of dark cells."""
    low, high = span
    extent = (-0.5, size - 0.5, size - 0.5, -0.5)
    ramp = ListedColormap(BLUES[::-1] if complement else BLUES)
    image = ax.imshow(displayed, ramp, vmin=low, vmax=high, extent=extent, interpolation="none")
    ticks, spec = np.linspace(low, high, 6), "%.3f" if high - low < 0.1 else "%.2f"
    label = "1 - MCE" if complement else "MCE"
    ax.figure.colorbar(image, ax=ax, fraction=0.03, pad=0.03, ticks=ticks, format=spec, label=label)
    ax.spines[:].set_visible(True)
    level: Floats = (high - displayed if complement else displayed - low) / (high - low)
    return level < 0.6


def _label_variables(ax: Axes, names: list[Hashable], cell: float) -> None:
    """Label the diagonal if the names fit, and otherwise the margins if they fit there."""
    ax.set(xticks=[], yticks=[])
    longest = max(len(str(name)) for name in names)
    if (font := min(rcParams["font.size"], cell / (0.7 * max(longest, 2)))) >= _MIN_FONT_SIZE:
        for i, name in enumerate(names):
            ax.add_patch(Rectangle((i - 0.5, i - 0.5), 1, 1, color="#C0C0C0", linewidth=0))
            write_cell(ax, i, i, escape_label(name), font, dark=False)
    elif (font := min(rcParams["font.size"], 0.9 * cell)) >= _MIN_FONT_SIZE:
        labels = [escape_label(name, 24) for name in names]
        ax.set_xticks(range(len(names)), labels, fontsize=font, rotation=90)
        ax.set_yticks(range(len(names)), labels, fontsize=font)
        ax.tick_params(length=0)
    else:
        ax.set_xlabel(f"{len(names):,} variables")


def _outline_block(ax: Axes, indices: list[int]) -> None:
    """Outline a block, with one rectangle per pair of contiguous runs of `indices`."""
    runs = [run for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1) if len(run)]
    for columns, rows in product(runs, runs):
        corner, size = (columns[0] - 0.5, rows[0] - 0.5), (len(columns), len(rows))
        ax.add_patch(Rectangle(corner, *size, fill=False, color=PALETTE[4], lw=1.5))
