import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.cluster.choice import choose_k
from entrospace.plotting.choice import plot_choice, plot_evidence, tabulate_tree


def test_plot_evidence_draws_statistics_and_chosen_k():
    evidence = {"stability": [np.nan, 1, 0.7], "p_value": [np.nan, 0.05**3, 1]}
    ax = Figure().subplots()
    assert plot_evidence(pd.DataFrame({"k": [1, 2, 3], **evidence}), 2, ax=ax) is ax
    artists = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    np.testing.assert_allclose(artists["GIGR stability"].get_ydata(), [np.nan, 1, 0.7])
    np.testing.assert_allclose(artists["Significance of k"].datavalues, [np.nan, 0.75, 0])
    assert artists["Chosen k"].get_x() == 1.5


def test_plot_choice_accepts_single_k():
    ax = plot_choice(choose_k(np.ones(9)), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_xlim() == (0.5, 1.5)


def test_tabulate_tree_tiles_every_level():
    values = np.random.default_rng(0).normal(np.repeat([0, 9, 40], [50, 30, 20]))
    nodes = tabulate_tree(choose_k(values, k_max=4, runs=2))
    assert nodes.query("k == 3")["rows"].tolist() == [50, 30, 20]
    for k, level in nodes.sort_values("start").groupby("k"):
        assert len(level) == k
        assert (level["start"] + level["rows"]).tolist() == [*level["start"][1:], 100]
