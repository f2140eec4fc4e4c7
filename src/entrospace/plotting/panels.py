"""Layout of panels, legends and ticks. Lengths are in ems of the font."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.plotting.style import escape_label

# Minimum size of a panel with its labels, and of the title.
PANEL_WIDTH, _PANEL_HEIGHT, TITLE_HEIGHT = 14, 15, 5
# Maximum total height of a categorical axis. Beyond it, the tick labels are subsampled.
MAX_HEIGHT = 240


class Scales(NamedTuple):
    """Scales of a chart's `x` axis and of its `score`: "linear", "log", or "auto" for either.

    `x` defaults to "auto" and `score` to "linear". `limits` is the range of the score. With
    `has_level_ticks`, the ticks of `x` are the values that occur.
    """

    x: str | None = None
    score: str | None = None
    limits: tuple[float, float] | None = None
    has_level_ticks: bool = True


DEFAULT_SCALES = Scales()


def ensure_height(figure: Figure, ems: float) -> None:
    """Enlarge the figure to a height of at least `ems`, since text does not scale with it."""
    figure.set_figheight(max(figure.get_figheight(), ems * rcParams["font.size"] / 72))


def create_panels(
    figure: Figure,
    count: int,
    columns: int,
    *,
    sets: int = 1,
    ems: float = PANEL_WIDTH,
    height: float = 0,
    margin: float = 0,
) -> list[Axes]:
    """Create `sets` of `count` panels at least `ems` wide, each set starting a new row.

    `height` is the minimum height of a row, and `margin` the width reserved for labels.
    """
    columns = max(1, min(columns, count, int((get_width_in_ems(figure) - margin) // ems)))
    rows = ceil(count / columns)
    ensure_height(figure, TITLE_HEIGHT + sets * rows * (height or max(_PANEL_HEIGHT, 0.75 * ems)))
    grid = figure.subplots(sets * rows, columns, squeeze=False).reshape(sets, -1)
    for unused in grid[:, count:].flat:
        unused.remove()
    return list(grid[:, :count].flat)


def add_legend(figure: Figure) -> None:
    """Add one legend below all panels, in as many columns as fit."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, int(get_width_in_ems(figure) // (0.56 * max(map(len, entries)) + 4.5)))
        lines = ceil(len(entries) / columns)
        columns = ceil(len(entries) / lines)
        figure.set_figheight(figure.get_figheight() + 1.6 * lines * rcParams["font.size"] / 72)
        location: Any = "outside lower center"
        figure.legend(entries.values(), entries, loc=location, ncols=columns)


def get_width_in_ems(figure: Any) -> float:
    return float(72 * figure.get_figwidth() / rcParams["font.size"])


def get_grid_shape(ax: Any) -> tuple[int, int]:
    return ax.get_gridspec().get_geometry()  # type: ignore[no-any-return]


def choose_column_count(count: int) -> int:
    return 2 if count == 4 else max(1, min(count, 3))


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "if" and bool(values.notna().all())


def encode_levels(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return the level index of each value, and the label of each level."""
    codes, uniques = pd.factorize(values, sort=is_numeric(values), use_na_sentinel=False)
    labels = [escape_label(format_label(value), 100) for value in uniques]
    return pd.Series(codes, values.index), labels


def set_category_ticks(axis: Axis, names: Sequence[str], max_count: float, **style: Any) -> None:
    """Label the ticks 0, 1, 2, ..., evenly subsampled to at most `max_count`."""
    step = ceil(len(names) / max_count)
    axis.set_ticks(range(0, len(names), step), names[::step], **style)


def write_cell(ax: Axes, row: int, column: int, text: str, size: float | str, dark: bool) -> None:
    """Annotate a cell of an image, in white if the cell is `dark`."""
    colour = "white" if dark else "black"
    ax.text(column, row, text, size=size, color=colour, ha="center", va="center", in_layout=False)


def label_ticks(ax: Axes, positions: Any, labels: Sequence[str], margin: float) -> None:
    """Set x ticks at `positions`, rotated and then subsampled until labels do not overlap."""
    char_count = ((get_width_in_ems(ax.figure) - margin) / get_grid_shape(ax)[1] - 1.5) / 0.62
    offsets = np.ravel(ax.xaxis.get_transform().transform(np.asarray(positions, dtype=float)))
    offsets = offsets * char_count * (len(offsets) - 1) / len(offsets) / (np.ptp(offsets) or 1)
    kept = [0]
    for i in range(1, len(offsets)):
        if offsets[i] - offsets[kept[-1]] >= 1.6:
            kept.append(i)
    labels = [labels[i] for i in kept]
    spacings = np.diff(offsets[kept])
    lengths = np.array([len(text) - text.count(".") / 2 for text in labels])
    slant: dict[str, Any] = {}
    if (spacings < (lengths[1:] + lengths[:-1]) / 2 + 0.7).any():
        slant = {"rotation": 90 if spacings.min() < 2.2 else 45, "rotation_mode": "xtick"}
    ax.set_xticks(positions[kept], labels, **slant)
