import base64
import html
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from entrospace import scan
from entrospace.cluster.description import describe_cluster
from entrospace.cluster.profiles import compute_variable_aucs
from entrospace.plotting.drawing import FigureOptions, render_drawing
from entrospace.reporting.clusters import render_cluster_section
from entrospace.reporting.command_report import RenderContext, select_identifiers
from entrospace.reporting.page import Page
from entrospace.reporting.render import render_html
from entrospace.reporting.scan import build_scan_report
from entrospace.reporting.text import render_text_lines
from entrospace.tables.columns import as_table

NAMES = ["<b>bold</b>", r"$\frac{$", "row", "variable"]


def build_report(frame, **options):
    frame = pd.DataFrame(frame).rename(columns=str)
    table = as_table(frame)
    return build_scan_report(
        "t.csv", table, select_identifiers(frame, table, ()), scan(table, **options)
    )


def render_text(report, medium=None):
    return "\n".join(render_text_lines(report.build_page(medium or RenderContext()), 1000))


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1500, 4))
    values[:200, :3] = rng.normal(2, 0.03, (200, 3))
    kind = ["<script>"] * 200 + ["plain"] * 1300
    tags = [f"<i>{i}" for i in range(1500)]
    return pd.DataFrame(values, columns=NAMES).assign(kind=kind, tag=tags)


@pytest.fixture(scope="module")
def report(data):
    return build_report(data, target="kind")


@pytest.fixture(scope="module")
def part(report):
    look = FigureOptions(formats=("png",), dpi=30)
    figures = {}

    def render_drawings(drawings):
        figures.update({item.name: render_drawing(item, look) for item in drawings})
        return list(figures.values())

    section, files = report.build_section("t", render_drawings)
    tables = {n: pd.read_csv(io.BytesIO(item.files[f"{n}.csv"])) for n, item in figures.items()}
    return render_html(Page("", [section])), files, tables


def test_page_escapes_names_and_resolves_internal_links(part):
    page = part[0]
    assert "&lt;b&gt;bold&lt;/b&gt;" in page
    assert not re.search("<b>bold|<script>|<i>", page)
    targets, ids = re.findall(r'href="#(.+?)"', page), re.findall(r' id="(.+?)"', page)
    assert "section-t-cluster-1" in targets
    assert set(targets) <= set(ids)
    assert len(ids) == len(set(ids))


def test_cluster_download_has_rows_and_identifiers(report, part, data):
    (content,) = re.findall(r'download="cluster_1_rows.csv" href="[^,]*,(.*?)"', part[0])
    rows = pd.read_csv(io.BytesIO(base64.b64decode(content)))
    assert (
        rows["tag"].tolist() == data["tag"][report.build_record()["clusters"][0]["rows"]].tolist()
    )


def test_every_table_is_written_and_mentioned(part):
    names = {name.removeprefix("tables/t_") for name in part[1]}
    assert names == {
        f"{n}.csv"
        for n in ("variables", "pairs", "clusters", "cluster_variables", "matrix", "target")
    }
    assert all(f">{name}</a>" in part[0] for name in names)


def test_figures_hold_the_values_of_the_data_and_not_codes(report, part, data):
    tables = part[2]
    assert {"t_dependence", "t_matrix", "t_blocks", "t_target", "t_overview"} < set(tables)
    assert set(tables["t_target"]["y"]) == {"<script>", "plain"}
    cluster = tables["t_cluster_1"]
    np.testing.assert_allclose(cluster[NAMES[0]], data[NAMES[0]])
    rows = report.build_record()["clusters"][0]["rows"]
    np.testing.assert_array_equal(np.flatnonzero(cluster["in_cluster"]), rows)


def test_figure_and_text_give_a_pair_the_same_strength(report, part):
    matrix, best = part[2]["t_dependence"], report.build_record()["pairs"][0]
    first, second = best["variables"]
    drawn = matrix[second][matrix.iloc[:, 0] == first].item()
    assert drawn == pytest.approx(best["strength"], abs=1e-3)
    assert re.search(rf"{re.escape(second)} +{best['strength']:.2f}", render_text(report))


def test_link_between_two_blocks_and_closest_partners_are_named():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 3000))
    columns = {
        f"{name}{i}": x + rng.normal(0, 0.3, 3000)
        for name, x in (("a", a), ("b", b))
        for i in "1234"
    }
    shared = rng.normal(0, 0.6, 3000)
    actual = build_report(columns | {"a1": columns["a1"] + shared, "b1": columns["b1"] + shared})
    assert re.search(
        r"Links between blocks\n.*\n.*\n +1 and 2 +a1 +b1 +0\.[12]", render_text(actual)
    )
    page = html.unescape(render_html(actual.build_page(RenderContext(files=actual.build_tables()))))
    assert re.search(r">a2</td>\s*<td[^>]*>a[34] \(0\.[89]\d\), a[34] .*?, a1 ", page)


def test_nested_cluster_names_parent():
    table = as_table({"x": np.linspace(0, 1, 100) ** 2})
    outer = describe_cluster(table, np.arange(60, 100), ["x"], p_value=0.001, recurrence=0.9)
    inner = replace(outer, rows=np.arange(90, 100), parent=0, recurrence=0.3)
    blocks = render_cluster_section(
        RenderContext(), table, pd.DataFrame(), [outer, inner], rows_file=""
    )
    text = "\n".join(render_text_lines(Page("", blocks), 1000))
    assert "hold 40 of the 100 rows (40.0%). Some lie inside others, so 10 rows" in text
    assert re.search(r"Cluster 1: high x \(stable\)\n.*It holds cluster 2", text)
    assert re.search(r"\(unstable\)\n.*inside cluster 1", text)


def test_level_marks_cluster_only_if_nearly_all_rows_have_it():
    table = as_table({"site": list("aabbbbcc") * 10})
    site = table.values[:, 0]
    pure, mixed = (
        describe_cluster(table, np.flatnonzero(rows), ["site"], p_value=0.01, recurrence=1).marks
        for rows in (site == 1, site <= 1)
    )
    assert (pure, mixed) == (("site is b",), ("site is b in 67%",))


def test_standing_is_the_area_under_the_roc_curve():
    rng = np.random.default_rng(0)
    member = rng.random(300) < 0.3
    values = (rng.normal(size=(300, 2)) + np.outer(member, [1, -0.5])).round(1)
    expected = [roc_auc_score(member, column) for column in values.T]
    actual = compute_variable_aucs(as_table(values), np.flatnonzero(member), ["V1", "V2"])
    np.testing.assert_allclose(actual, expected)


def test_matrix_of_a_wide_table_starts_with_its_blocks():
    data = np.random.default_rng(1).normal(size=(200, 300))
    data[:, 250] = data[:, 299]
    drawing = build_report(data).build_drawings()[0]
    assert set(drawing.data["variable"][:2]) == {"250", "299"}
    assert "22 of the 300" in drawing.caption


def test_noise_strength_maps_to_lowest_colour():
    drawing = build_report(np.random.default_rng(0).normal(size=(5000, 4))).build_drawings()[0]
    drawing.draw(figure := Figure(), drawing.data)
    image = figure.axes[0].images[0]
    assert image.norm(image.get_array()).max() < 1 / 5


def test_ranking_shows_rows_used_for_incomplete_variable():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    frame = {"price": x, "alley": np.where(np.arange(1000) % 5, np.nan, x + y / 3)}
    report = build_report(frame, target="price")
    assert re.search(r"Rows used.*\n +alley .* 200 ", render_text(report))
    assert re.search(
        r"alley \(0\.9\d on 200 rows\)",
        render_text(report, RenderContext(files=report.build_tables())),
    )
