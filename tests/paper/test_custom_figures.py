"""Custom figures of synthetic results, checked against pandas and SciPy."""

import io
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.text import Text
from scipy import stats

from entrospace.config.checks import load_config
from entrospace.config.model import CustomFigure
from entrospace.errors import InputError
from entrospace.evaluation.comparison import compare_methods
from entrospace.evaluation.results import Results
from entrospace.paper.custom_figures import build_custom_drawing
from entrospace.paper.summary import build_sweep_files
from entrospace.plotting.drawing import FigureOptions, render_drawing

VARY = {"rows": [1000, 3000, 10_000], "density": [0.25, 0.5, 1]}
FIXED = {"clusters": [{"variables": [1, 2, 3], "rows": 100}]}
SWEEP = {
    "name": "s",
    "vary": VARY,
    "fixed": FIXED,
    "replicates": 6,
    "methods": ["mce", "find_clusters", "kmeans"],
}
ENTRIES = [
    ("mce", "nested_means"),
    ("mce", "equal_count"),
    ("find_clusters", None),
    ("kmeans", None),
]
FIGURE = {"name": "f", "sweep": "s", "x": "rows", "y": "false_variables", "hue": "method"}


@pytest.fixture(scope="module")
def results():
    sweep, rng = load_config(values={"sweeps": [SWEEP]}).sweeps[0], np.random.default_rng(0)
    table = pd.DataFrame(
        {"sweep": "s", "cell": cell.name, "rows": cell.settings.rows}
        | {"density": cell.settings.density, "replicate": replicate}
        | {"method": method, "classing": classing, "error": None, "pair_auroc": np.nan}
        | {"false_variables": rng.exponential(5), "variable_f1": float(cell.settings.rows > 1000)}
        for cell, replicate, (method, classing) in itertools.product(
            sweep.expand_cells(), range(6), ENTRIES
        )
    )
    timings = table[["cell", "replicate", "method", "classing"]]
    return Results(
        sweep, table, timings.assign(seconds=table["rows"] * 2.0 ** table["replicate"]), []
    )


def build_drawing(results, **keys):
    return build_custom_drawing(results, CustomFigure.parse(FIGURE | keys), ())


def lay_out_figure(drawing, **options):
    figures = []

    def capture_figure(figure, data):
        figures.append(figure)
        drawing.draw(figure, data)

    options = FigureOptions(**{"dpi": 72, "formats": ()} | options)
    render_drawing(replace(drawing, draw=capture_figure), options)
    return figures[0]


def test_filter_keeps_methods_without_the_filtered_group(results):
    drawing = build_drawing(results, where={"classing": "equal_count", "density": [0.5, 1]})
    rows = results.table.query("classing != 'nested_means' and density > 0.3")
    assert len(drawing.data) == 9
    for point in drawing.data.itertuples():
        selected = rows[(rows["method"] == point.method) & (rows["rows"] == point.rows)]
        means = selected.groupby("replicate")["false_variables"].mean()
        low, high = stats.ttest_1samp(means, 0).confidence_interval()
        assert (point.mean, point.low, point.high) == pytest.approx((means.mean(), low, high))
    assert drawing.caption.startswith("At classing equal count and density 0.5 or 1.")
    assert drawing.caption.endswith("6 replicates, averaged over density.")


def test_caption_names_averaged_groups(results):
    assert "averaged over method and classing" in build_drawing(results, hue="density").caption


def test_method_without_panel_column_is_repeated_in_each_panel(results):
    data = build_drawing(results, col="classing").data
    panels = data[data["method"] == "kmeans"].pivot(index="rows", columns="classing", values="mean")
    assert list(panels["equal_count"]) == list(panels["nested_means"])
    assert len(data) == 18


def test_heat_map_has_mean_of_each_cell(results):
    keys = {"kind": "heatmap", "y": "density", "value": "false_variables", "hue": []}
    drawing = build_drawing(results, where={"method": "kmeans"}, limits=[0, 20], **keys)
    expected = results.select_rows(method="kmeans").pivot_table(
        "false_variables", "density", "rows"
    )
    (image,) = lay_out_figure(drawing).axes[0].images
    np.testing.assert_allclose(image.get_array(), expected)
    assert image.get_clim() == (0, 20)


@pytest.mark.parametrize(("x_scale", "y_scale"), [("log", "linear"), ("linear", "log")])
def test_scales_are_applied(results, x_scale, y_scale):
    (ax,) = lay_out_figure(build_drawing(results, x_scale=x_scale, y_scale=y_scale)).axes
    assert (ax.get_xscale(), ax.get_yscale()) == (x_scale, y_scale)


def test_log_scale_reports_omitted_means(results):
    drawing = build_drawing(results, y="variable_f1", y_scale="log")
    assert "omits 3 means of 0 or less" in drawing.caption
    assert lay_out_figure(drawing).axes[0].get_ylim()[0] > 0


def test_cost_is_median_over_replicates(results):
    data = build_drawing(results, y="seconds").data
    assert list(data["mean"]) == pytest.approx(list(6 * data["rows"]))


def test_score_on_x_axis_is_mean_of_each_condition(results):
    keys = {"x": "false_variables", "y": "variable_f1", "where": {"method": "kmeans"}}
    expected = results.select_rows(method="kmeans").groupby("cell")["false_variables"].mean()
    assert sorted(build_drawing(results, **keys).data["false_variables"]) == sorted(expected)


@pytest.mark.parametrize("keys", [{}, {"col": "density"}, {"limits": [0, 1]}])
def test_single_column_figure_clips_no_marker_or_text(results, keys):
    figure = lay_out_figure(build_drawing(results, y="variable_f1", hue=[], **keys), width=3.3)
    assert figure.get_figwidth() == 3.3
    for ax in figure.axes:
        for line in (bars[0] for bars in ax.containers):
            x = line.get_transform().transform(line.get_xydata())[:, 0]
            radius = line.get_markersize() / 2
            assert ax.bbox.x0 <= x.min() - radius < x.max() + radius <= ax.bbox.x1
            assert not line.get_clip_on()
    for artist in (*figure.axes, *figure.legends, *figure.texts):
        with rc_context({"font.size": 9}):  # It decides the number of ticks.
            box = artist.get_tightbbox()
        assert -1 <= box.x0 < box.x1 <= figure.bbox.x1 + 1


@pytest.mark.parametrize("x", ["rows", "method"])
def test_config_labels_are_math_and_table_text_is_escaped(results, x):
    formula = r"$\sum_{i = 1}^{n} (o_i - e_i)^2 / e_i + \alpha \cdot \beta - \gamma \cdot \delta$"
    labels = {"mce": f"Long statistic {formula}", "false_variables": r"$\chi^2$, from $5 to $10"}
    table = results.table.replace({"method": {"kmeans": r"$\chi^2$"}})
    drawing = build_drawing(
        replace(results, table=table), x=x, hue=[] if x == "method" else "method"
    )
    figure = lay_out_figure(drawing, labels=labels, title=r"\$1 for $x$", font="DejaVu Serif")
    texts = [" ".join(text.get_text().split()) for text in figure.findobj(Text)]
    assert {labels["mce"], r"\$\chi^2\$", r"$\chi^2$, from \$5 to \$10", r"\$1 for $x$"} <= {*texts}


def test_latex_tables_keep_formulas_of_config_labels(results):
    files = build_sweep_files(results, compare_methods(results), {"mce": r"$\chi^2_1$ & co"})
    assert all(rb"$\chi^2_1$" in files[f"tables/s_{n}.tex"] for n in ("summary", "ranking"))
    assert rb"\&" in files["tables/s_ranking.tex"]
    assert "mce" in set(pd.read_csv(io.BytesIO(files["tables/s_ranking.csv"]))["method"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": "t"}, "unknown sweep 't'"),
        ({"name": "s"}, "'s' is repeated"),
        ({"x": "row"}, "figures.custom.f: x: .*'rows'"),
        ({"y": "f1"}, "y: unknown score 'f1'"),
        ({"col": "method"}, "'method' more than once"),
        ({"kind": "heatmap"}, "score in value"),
        ({"value": "exact"}, "value: not valid for kind line"),
        ({"where": {"rows": 7}}, "no cell"),
        ({"where": {"method": "hdbscan"}}, "where.method"),
        ({"limits": [0, 1], "y_scale": "log"}, "0 < low < high"),
        ({"labels": {"mce": r"$\nocommand$"}}, "labels.mce: expected mathtext"),
    ],
)
def test_invalid_figure_is_rejected_before_any_job(keys, message):
    with pytest.raises(InputError, match=message):
        load_config(values={"sweeps": [SWEEP], "figures": {"custom": [FIGURE | keys]}})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"classing": "equal"}}, "where.classing: .*equal_count"),
        ({"y": "pair_auroc"}, "applies to none"),
        ({"x": "classing", "x_scale": "log"}, "requires positive numbers"),
    ],
)
def test_figure_that_results_cannot_fill_is_rejected(results, keys, message):
    with pytest.raises(InputError, match=message):
        build_drawing(results, **keys)
