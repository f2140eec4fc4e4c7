"""Palette, markers, rcParams and label escaping shared by all figures."""

import re
from collections.abc import Hashable, Mapping, Sequence
from contextvars import ContextVar
from itertools import cycle
from types import MappingProxyType
from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette, then Paul Tol's and ColorBrewer's. Past the first seven, some pairs are
# close for colour-blind readers, so each colour has its own marker too.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#7B3FB5", "#8C510A", "#777777", "#44AA99", "#332288"),
)
GREY = "#BBBBBB"
MARKERS = "osD^vP*X<>phdH"
# Colours from the config by name, set while a figure is drawn.
CUSTOM_COLOURS: ContextVar[Mapping[Any, str]] = ContextVar("colours", default=MappingProxyType({}))
# Control characters, surrogates and the two non-characters, which XML and so SVG forbid.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

# A method keeps its palette index in every figure. Those of different studies may share one.
_RESERVED = {
    name: index
    for index, names in enumerate(
        [
            "mce gigr random_start",
            "find_clusters kmeans++ table_gigr",
            "find_blocks block_mixture window_scan dips mgc",
            "correlation canonical_correlation most_stable",
            "kmeans hsic",
            "choose_k",
            "",
            "triples hsic_aggregated",
            "block_kmeans",
            "mce_threshold mixture distance_correlation",
            "silhouette",
            "hdbscan",
        ]
    )
    for name in names.split()
}
# External methods start with black, and reach the blues last.
_EXTERNAL_INDICES = (6, 12, 7, 8, 4, 9, 10, 11, 2, 3, 1, 13, 5, 0)

RC: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "grid.color": "#DEDEDE",
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "entrospace",
}


def assign_colours(names: Sequence[Hashable]) -> dict[Hashable, str]:
    """Assign distinct colours; built-in methods keep theirs in every figure."""
    custom = CUSTOM_COLOURS.get()
    return {
        name: custom.get(name, PALETTE[index]) for name, index in _assign_indices(names).items()
    }


def assign_markers(names: Sequence[Hashable]) -> dict[Hashable, str]:
    return {name: MARKERS[index] for name, index in _assign_indices(names).items()}


def _assign_indices(names: Sequence[Hashable]) -> dict[Hashable, int]:
    holders = {_RESERVED[name]: name for name in reversed(names) if name in _RESERVED}
    reserved = {name: index for index, name in holders.items()}
    preference = _EXTERNAL_INDICES if reserved else range(len(PALETTE))
    free = cycle(index for index in preference if index not in holders)
    # A built-in method whose index is taken is assigned after the external methods.
    others = [name for name in dict.fromkeys(names) if name not in reserved]
    others.sort(key=_RESERVED.__contains__)
    return reserved | dict(zip(others, free, strict=False))


def resolve_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure if it is None."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def escape_label(text: object, width: int | None = None) -> str:
    r"""Escape `text` so that it is not parsed as mathtext, and truncate it to `width` characters.

    >>> print(escape_label("$x$"), escape_label("a long name", 7))
    \$x\$ a l…ame
    """
    label = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", " ".join(str(text).split()))
    if width and len(label) > width:
        label = f"{label[: width // 2]}…{label[-((width - 1) // 2) :]}"
    return label.replace("$", r"\$")
