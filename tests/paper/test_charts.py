import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.transforms import Bbox

from entrospace.config.study import list_studies
from entrospace.display_names import format_record_names
from entrospace.plotting.drawing import Drawing, FigureOptions, render_drawing
from entrospace.plotting.heat import draw_maps
from entrospace.plotting.style import assign_colours
from entrospace.plotting.sweep import draw_lines

LABELS = {"first": "AUROC of true pairs", "second": "Share of runs that find the clusters"}
METHODS = ["mce, nested means", "block kmeans, equal count", "find clusters", "correlation"]
SUMMARY = pd.DataFrame(
    itertools.product(LABELS, METHODS, range(1, 8), [0, 5, 10, 45, 90]),
    columns=["score", "method", "k", "angle"],
).assign(mean=lambda rows: (rows["score"] == "second") * 10 + rows["k"])
SUMMARY = SUMMARY.assign(low=SUMMARY["mean"], high=SUMMARY["mean"])
LINES = partial(draw_lines, x="angle", series=["method"], labels=LABELS)


def lay_out_figure(draw, data, **options):
    figures = []

    def capture_figure(figure, data):
        figures.append(figure)
        draw(figure, data)

    render_drawing(
        Drawing("a", "A title", "", data, capture_figure, (7.5, 3.3)),
        FigureOptions(dpi=50, formats=(), **options),
    )
    return figures[0]


def test_panel_rows_match_score_labels():
    data = SUMMARY.query("method == 'correlation' and not (score == 'first' and k == 1)")
    figure = lay_out_figure(partial(LINES, panel="k"), data)
    rows = {ax.get_subplotspec().rowspan: ax.get_ylabel() for ax in reversed(figure.axes)}
    for ax in figure.axes:
        for mean in (bars.lines[0].get_ydata()[0] for bars in ax.containers):
            label = rows[ax.get_subplotspec().rowspan].replace("\n", " ")
            assert label == LABELS["second" if mean > 10 else "first"]
            assert ax.get_title() == f"k = {mean % 10}"


@pytest.mark.parametrize("options", [{"width": 3.5}, {"font_size": 16}])
@pytest.mark.parametrize(
    ("draw", "rows"),
    [
        (LINES, "k == 1"),
        (
            partial(draw_maps, x="angle", y="k", series=["method"], labels=LABELS),
            "score == 'first'",
        ),
    ],
)
def test_panels_do_not_overlap_at_small_width_or_large_font(draw, rows, options):
    figure = lay_out_figure(draw, SUMMARY.query(rows), **options)
    with rc_context(
        {"font.size": FigureOptions(**options).font_size}
    ):  # It decides the number of ticks.
        boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert Bbox.union([figure.bbox, *boxes]).size == pytest.approx(figure.bbox.size, abs=1)


def test_explicit_height_is_preserved():
    figure = lay_out_figure(
        LINES, SUMMARY.query("k == 1 and method == 'correlation'"), width=5, height=2
    )
    assert list(figure.get_size_inches()) == [5, 2]


def test_record_levels_are_labelled_by_varying_keys():
    recipes = [
        f"[{{variables: [3, 4, 5], rows: {n}, sd: {n / 1e4}, shape: box}}]" for n in (100, 600)
    ]
    data = SUMMARY.query("k < 3 and angle == 0")
    data = data.assign(angle=format_record_names(data["k"].map(dict(enumerate(recipes, 1)))))
    ticks = lay_out_figure(LINES, data).axes[0].get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ["rows 100, sd 0.01", "rows 600, sd 0.06"]


def test_identical_series_are_dodged():
    figure = lay_out_figure(LINES, SUMMARY.query("k == 1 and score == 'first'"))
    lines = [bars.lines[0] for bars in figure.axes[0].containers]
    positions = sorted(line.get_transform().transform(line.get_xydata())[0, 0] for line in lines)
    assert min(np.diff(positions)) * 72 / figure.dpi > 2.5
    assert len({line.get_marker() for line in lines}) == len(METHODS)
    assert lines[0].get_linewidth() > lines[-1].get_linewidth()


def test_method_colours_are_stable_and_distinct():
    methods = [*list_studies()["recovery"].methods[:-1], "mine"]
    assert len(set(assign_colours(methods).values())) == len(methods)
    for subset in itertools.combinations(["mce", "find_clusters", "correlation", "mine"], 2):
        assert assign_colours(subset).items() <= assign_colours(methods).items()


def test_many_series_on_categorical_axis_use_heat_map():
    data = SUMMARY.query("angle == 0 and score == 'first'")
    data = data.assign(mean=data["k"] / 10 + data["method"].map(METHODS.index) / 100)
    data = data.assign(angle=data["method"], method="m" + (data["k"] + 1).astype(str))
    (ax,) = lay_out_figure(LINES, pd.concat([data, data[:1].assign(method="last")])).axes
    headers = [tick.get_text() for tick in ax.get_xticklabels()]
    cells = {(headers[text.get_position()[0]], text.get_position()[1]): text for text in ax.texts}
    assert (len(cells), cells["m4", 2].get_text()) == (29, ".32")


def test_heat_map_keeps_columns_with_equal_truncated_labels():
    data = SUMMARY.query("angle == 0 and score == 'first'")
    data = pd.concat([data, data[:1].assign(k=8)])
    data = data.assign(angle=data["method"], method="i" * 30 + data["k"].astype(str) + "i" * 30)
    (ax,) = lay_out_figure(LINES, data).axes
    assert ax.images[0].get_array()[0].count() == 8
