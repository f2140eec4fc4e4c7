import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from entrospace import plot_matrix
from entrospace.paper.latex import render_latex_table
from entrospace.subspaces.blocks import Block
from entrospace.tables.csv_export import encode_csv

NAMES = ["a", "$_$", "c"]
MATRIX = pd.DataFrame([[0, 0.7, 0.99], [0.7, 0, 0.9], [0.99, 0.9, 0]], NAMES, NAMES)


def render_cells(**options):
    ax = Figure().subplots()
    assert plot_matrix(MATRIX, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO())
    return {text.get_position()[::-1]: text.get_text() for text in ax.texts}


def test_cells_and_diagonal_follow_given_order():
    texts = render_cells(order=["c", "a", "$_$"])
    assert [texts[i, i] for i in range(3)] == ["c", "a", r"\$_\$"]
    assert (texts[0, 1], texts[0, 2], texts[2, 1]) == (".99", ".90", ".70")


def test_suppress_and_complement_transform_cells():
    texts = render_cells(order=None, suppress=True, complement=True)
    assert (texts[0, 1], texts[1, 2]) == (".30", ".10")
    assert (0, 2) not in texts


def test_large_matrix_has_no_annotations():
    values = np.random.default_rng(0).random((500, 500))
    ax = plot_matrix(pd.DataFrame(values + values.T), ax=Figure().subplots(), order="svd")
    assert not ax.texts
    assert ax.images[0].get_array().shape == (500, 500)


def test_order_rejects_unknown_variable():
    with pytest.raises(ValueError, match="'z'"):
        render_cells(order=["a", "z"])


def test_users_text_is_inert_in_sheets_and_latex():
    frame = pd.DataFrame({"=SUM(A1)": ["@x", "a_b"], "n": [-1, 2]})
    assert encode_csv(frame).decode().split() == ["'=SUM(A1),n", "'@x,-1", "a_b,2"]
    assert r"5\% \& \$a\_b\$ \\" in render_latex_table(pd.DataFrame({"x": ["5% & $a_b$"]}))


def test_plot_matrix_accepts_array_with_blocks_and_span():
    blocks = [Block(("V1", "V2"), 0.5, 0.0)]
    ax = plot_matrix(MATRIX.to_numpy(), ax=Figure().subplots(), blocks=blocks, span=(0, 1))
    assert [patch.get_width() for patch in ax.patches if not patch.get_fill()] == [2]
    assert ax.images[0].get_clim() == (0, 1)
