"""Figures of a scan's variables: the matrices and the most dependent pairs."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.analysis.scan import Scan
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.matrix import build_matrix_drawing, plot_matrix
from entrospace.plotting.pairs import Panel, build_pairs_drawing
from entrospace.subspaces.ordering import order_variables
from entrospace.tables.table import Table

_MAX_VARIABLES, _MAX_NOISE = 100, 20
_MAX_BLOCK_PANELS = 9
_MAX_TARGET_PANELS = 6


def build_scan_drawings(table: Table, result: Scan) -> list[Drawing]:
    """Plot both matrices, each block's strongest pair, and the target's strongest pairs."""
    drawings = _build_matrix_drawings(result)
    panels: list[Panel] = []
    by_size = sorted(enumerate(result.blocks, 1), key=lambda item: -len(item[1].variables))
    for number, block in sorted(by_size[:_MAX_BLOCK_PANELS]):
        members = set(block.variables)
        inner = (pair for pair in result.pairs if members.issuperset(pair.variables))
        if pair := next(inner, None):
            panels.append((f"In block {number} ({pair.strength:.2f})", pair.variables))
    if panels:
        which = "each block" if len(panels) == len(result.blocks) else "the largest blocks"
        title = f"The closest pair in {which}"
        drawings.append(build_pairs_drawing(table, panels, "blocks", title))
    if related := [pair for pair in result.ranking or () if pair.p_value <= result.alpha]:
        panels = [(f"Strength {p.strength:.2f}", p.variables[::-1]) for p in related]
        title = f"What tells most about {result.target}"
        drawings.append(build_pairs_drawing(table, panels[:_MAX_TARGET_PANELS], "target", title))
    return drawings


def _select_matrix_variables(result: Scan) -> list[Hashable]:
    # Of a wide table, each block gets an equal quota, and some noise variables are added.
    is_wide = len(result.variables) > _MAX_VARIABLES
    quota = (
        max((_MAX_VARIABLES - _MAX_NOISE) // max(len(result.blocks), 1), 10) if is_wide else None
    )
    known, names = set(result.strengths), []
    for block in result.blocks[:_MAX_VARIABLES]:
        if members := [name for name in block.variables if name in known][:quota]:
            names += order_variables(1 - result.strengths.loc[members, members].fillna(0))
    names += [n for item in (*result.clusters, *(result.triples or ())) for n in item.variables]
    noise = [name for name in result.noise_variables if name in known]
    names += noise[:_MAX_NOISE] if is_wide else result.variables
    return [name for name in dict.fromkeys(names) if name in known][:_MAX_VARIABLES]


def _build_matrix_drawings(result: Scan) -> list[Drawing]:
    names, total = _select_matrix_variables(result), len(result.variables)
    note = f" These are {len(names)} of the {total:,} variables." if len(names) < total else ""
    side = float(np.clip(3.5 + 0.2 * len(names), 5.0, 7 if len(names) <= 40 else 9))
    strengths = result.strengths.loc[names, names]
    options: dict[str, Any] = {"order": None, "blocks": result.blocks}

    def draw_strengths(figure: Figure, _: pd.DataFrame) -> None:
        ax = figure.subplots()
        plot_matrix(1 - strengths, ax=ax, complement=True, span=(0, 1), **options)
        if scale := ax.images[0].colorbar:
            scale.set_label("Strength")

    strength = build_matrix_drawing(
        strengths,
        "dependence",
        "Strength of each pair of variables",
        f"Darker is stronger. Blocks are outlined, in order from the top left.{note}",
    )
    mce = build_matrix_drawing(
        result.matrix.loc[names, names],
        "matrix",
        "Maximum conditional entropy (MCE) of each pair of variables",
        "MCE is 1 for unrelated variables with even classes, and 0 when each fixes the other. "
        f"Lopsided variables score low even when unrelated; strength allows for that.{note}",
        **options,
    )
    size = (side + 1, side)
    return [replace(strength, draw=draw_strengths, size=size), replace(mce, size=size)]
