from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from entrospace.cluster.clusters import Cluster
from entrospace.plotting.cluster import plot_cluster


def make_cluster(names, rows=300):
    values = np.random.default_rng(0).normal(size=(rows, len(names)))
    values[:50] = 1 + values[:50] / 100
    size = len(names)
    cluster = Cluster(tuple(names), np.arange(50), (1.0,) * size, (0.01,) * size, 0.0)
    return pd.DataFrame(values, columns=names), cluster


def draw_cluster(data, cluster):
    ax = Figure(layout="constrained").subplots()
    assert plot_cluster(data, cluster, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def test_scatter_plot_draws_members_last():
    data, cluster = make_cluster(["x", "y"])
    ax = draw_cluster(data[["y", "x"]], cluster)
    others, members = (points.get_offsets() for points in ax.collections)
    np.testing.assert_array_equal(members, data[:50])
    np.testing.assert_array_equal(others, data[50:])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")


@pytest.mark.parametrize("variables", [3, 15, 75])
def test_parallel_coordinates_have_no_overlapping_labels(variables):
    ax = draw_cluster(*make_cluster([f"variable {j}" for j in range(variables)]))
    others, members = (np.array(lines.get_segments())[..., 0] for lines in ax.collections[:2])
    assert members.shape == (50, variables)
    assert (20 * members.std(axis=0) < others.std(axis=0)).all()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_subsampling_keeps_small_cluster():
    others, members = draw_cluster(*make_cluster(["x", "y"], 200_000)).collections
    assert len(members.get_offsets()) == 50
    assert len(others.get_offsets()) < 10_000


@pytest.mark.parametrize("names", [[r"$\nocommand$", "<b>"], [r"$\nocommand$", "<b>", 7]])
def test_plot_cluster_accepts_markup_names_and_non_finite_values(names):
    data, cluster = make_cluster(names)
    data.iloc[::7, 0], data.iloc[60, 1], data.iloc[61, 1] = np.nan, np.inf, -np.inf
    ax = draw_cluster(data, cluster)
    assert "nocommand" in ax.get_xlabel() + ax.get_yticklabels()[0].get_text()


def test_plot_cluster_rejects_cluster_of_another_table():
    data, cluster = make_cluster(["x", "y"])
    with pytest.raises(ValueError, match="no usable column 'z'"):
        draw_cluster(data, replace(cluster, variables=("x", "z")))
    with pytest.raises(ValueError, match="row 49, but data has 40 rows"):
        draw_cluster(data[:40], cluster)


def test_date_axis_has_date_labels():
    data, cluster = make_cluster(["day", "y"])
    data["day"] = pd.Timestamp("2024-07-01") + pd.to_timedelta(20 * data["day"], unit="D")
    assert [label.get_text()[:5] for label in draw_cluster(data, cluster).get_xticklabels()] == [
        "2024-"
    ] * 2
