import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from entrospace import as_table, plot_cluster, scan
from entrospace.cluster.projection import project_cluster
from entrospace.reporting.command_report import RenderContext
from entrospace.reporting.scan import build_scan_report
from entrospace.reporting.text import render_text_lines


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1200, 6))
    values[:240, :2] *= 0.05
    values = values @ np.linalg.qr(rng.normal(size=(6, 6))).Q
    values[::100] = np.where(np.eye(6)[0], np.nan, values[::100])
    return pd.DataFrame(values, columns=[rf"<b>$\x{j}$" for j in range(6)])


@pytest.fixture(scope="module")
def result(data):
    return scan(data)


def split_scores(data, cluster):
    scores = (data[list(cluster.variables)] @ cluster.directions.T).dropna()
    is_member = scores.index.isin(cluster.rows)
    return scores[is_member], scores[~is_member]


def test_text_describes_directions_in_place_of_ranges(data, result):
    (cluster,) = result.clusters
    report = build_scan_report("t.csv", as_table(data), data[[]], result)
    text = " ".join(" ".join(render_text_lines(report.build_page(RenderContext()), 1000)).split())
    assert "Cluster 1: narrow in 2 directions (" in text
    assert "It omits 12 rows" in text
    assert "middling" not in text
    assert "These rows" not in text
    inside, outside = split_scores(data, cluster)
    for i, loadings in enumerate(cluster.directions):
        assert f"{i + 1} {inside[i].std():.3g} {outside[i].std():.3g} " in text
        assert f"{loadings.max():+.2g} {cluster.variables[loadings.argmax()]}" in text


def test_save_writes_loadings_and_projected_rows(data, result, tmp_path):
    (cluster,) = result.clusters
    page = result.save(tmp_path).read_text()
    assert "<b>$" not in page
    assert "narrow in 2 directions" in html.unescape(page)
    assert "middling" not in page
    loadings = pd.read_csv(tmp_path / "cluster_directions.csv")
    matrix = loadings.pivot_table("loading", "direction", "variable")[list(cluster.variables)]
    np.testing.assert_allclose(matrix, cluster.directions)
    inside, outside = split_scores(data, cluster)
    sds = loadings.groupby("direction")[["sd_inside", "sd_outside"]].first()
    np.testing.assert_allclose(sds.T, [inside.std(), outside.std()])
    points = pd.read_csv(tmp_path / "figures/cluster_1.csv").query("in_cluster == 1")
    np.testing.assert_allclose(points[["direction_1", "direction_2"]], inside)


def test_plot_cluster_projects_rows_on_directions(data, result):
    (cluster,) = result.clusters
    ax = plot_cluster(data.iloc[:, ::-1], cluster, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    others, members = (points.get_offsets() for points in ax.collections)
    np.testing.assert_allclose(members, split_scores(data, cluster)[0])
    assert (10 * members.std(axis=0) < others.std(axis=0)).all()
    assert ax.get_xlabel().startswith("Direction 1")


def test_plot_cluster_uses_variables_without_projection(data, result):
    (cluster,) = result.clusters
    incomplete = data.copy()
    incomplete.loc[cluster.rows, cluster.variables[0]] = np.nan
    one_direction = replace(cluster, directions=cluster.directions[:1])
    for arguments in ((incomplete, cluster), (data, one_direction)):
        assert plot_cluster(*arguments, ax=Figure().subplots()).get_title().endswith("variables")


def test_main_loadings_do_not_depend_on_units_or_outliers():
    values = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1000, 1]
    values[-1, 2] = 1e200
    directions = np.array([[0.5, -0.001, 0.1], [0, 0, 1]])
    projection = project_cluster(as_table(values), np.arange(50), ["V1", "V2", "V3"], directions)
    assert projection.format_direction(0, 2) == "-0.001 V2, +0.5 V1, \N{HORIZONTAL ELLIPSIS}"
    assert np.isfinite(projection.sd_outside).all()
