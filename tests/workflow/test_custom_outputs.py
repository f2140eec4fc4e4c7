"""Custom figures and custom scores, through the real workflow."""

import re

import numpy as np
import pandas as pd
import pytest

SCORES = """
import pandas as pd
from helper import SCALE

def compute_purity(answer, truth):
    counts = pd.crosstab(answer["labels"], truth["labels"])
    return SCALE * counts.max(axis=1).sum() / len(truth["labels"])

def count_variables(answer, truth):
    return sum(len(subspace["variables"]) for subspace in answer["subspaces"])

def compute_rand(answer, truth):
    from sklearn.metrics import adjusted_rand_score
    return adjusted_rand_score(truth["labels"], answer["labels"])

def count_detected_rows(answer, truth):
    return answer["row"]["detected"] * truth["settings"]["rows"]

def label_one_cluster(data, seed):
    return [0] * len(data)

def select_variables(data, seed):
    return [[0, 1]] if len(data) == 600 else []
"""
FIGURE = {"name": "figure2", "sweep": "small", "x": "density", "y": "pair_auroc", "width": 3.3}


def write_scores(study, scale=1):
    (study.directory / "mine.py").write_text(SCORES)
    (study.directory / "helper.py").write_text(f"SCALE = {scale}")


def test_figure_target_runs_only_its_sweep(fresh):
    other = {"name": "other", "study": "skew", "replicates": 2, "vary": {"skew": [0, 1]}}
    heat_map = {"name": "skews", "sweep": "other", "kind": "heatmap", "value": "mce"}
    fresh.config["sweeps"].append(other | {"questions": []})
    fresh.config["figures"]["custom"] = [
        FIGURE | {"formats": ["pdf"], "where": {"classing": "equal_count"}, "title": r"$\chi^2$"},
        heat_map | {"x": "skew", "y": "skewed"},
    ]
    assert "experiment" not in fresh.run("results/figures/figure2.pdf")
    assert "Warning" not in fresh.output
    pdf = (fresh.results / "figures/figure2.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(3.3 * 72)
    rows = fresh.read_table().query("classing == 'equal_count'")
    plotted = pd.read_csv(fresh.results / "figures/figure2.csv").set_index("density")["mean"]
    assert plotted.to_dict() == pytest.approx(
        rows.groupby("density")["pair_auroc"].mean().to_dict()
    )

    fresh.config["figures"]["custom"][0]["x_scale"] = "log"
    jobs = fresh.run("skews")
    assert (jobs["experiment"], jobs["score"]) == (2, 0)
    assert 'id="figure-skews"' in (fresh.results / "report.html").read_text()


def test_custom_score_is_ranked_drawn_and_tracked(fresh):
    write_scores(fresh)
    external = {"whole": "label_one_cluster", "rowless": "select_variables"}
    del fresh.sweep["questions"], fresh.sweep["fixed"]["rows"]
    fresh.sweep |= {
        "vary": {"rows": [600, 800]},
        "methods": ["kmeans", *({"name": n, "call": f"mine.py:{f}"} for n, f in external.items())],
        "scores": [
            {"name": "purity", "call": "mine.py:compute_purity", "within": [0, 1]},
            {"name": "size", "call": "mine.py:count_variables"},
        ],
        "score": "purity",
    }
    fresh.run()
    table = fresh.read_table()
    whole, rowless = (table[table["method"] == name] for name in external)
    np.testing.assert_allclose(whole["purity"], 1 - 120 / whole["rows"])
    assert rowless["purity"].isna().all()
    assert list(rowless["size"]) == [2, 2, 0, 0]
    assert set(fresh.read_table("small_ranking")["score"]) == {"purity"}
    assert "purity" in set(pd.read_csv(fresh.results / "figures/small_rows.csv")["score"])

    fresh.sweep["scores"][0]["label"] = "Cluster purity"
    assert not {"score", "score_own"} & fresh.run("--dry-run").keys()
    write_scores(fresh, scale=0.5)
    fresh.run()
    np.testing.assert_allclose(fresh.read_table()["purity"], table["purity"] / 2)
    write_scores(fresh, scale=2)
    assert re.search("score 'purity' of .*in \\[0, 1\\], got 1", fresh.run_to_failure(status=2))


def test_custom_scores_apply_to_other_studies(fresh):
    write_scores(fresh)
    rand = [{"name": "mine", "call": "mine.py:compute_rand"}]
    rows = [{"name": "mine", "call": "mine.py:count_detected_rows"}]
    fresh.config["sweeps"] = [
        {"name": study, "study": study, "replicates": 2, "fixed": {"rows": 100}, "questions": []}
        | {"scores": scores, "methods": methods}
        for study, scores, methods in [
            ("kmeans", rand, ["random_start"]),
            ("agreement", rand, ["centroid"]),
            ("dependence", rows, ["gigr"]),
        ]
    ]
    fresh.run()
    for study, column, factor in [
        ("kmeans", "adjusted_rand", 1),
        ("agreement", "rand", 1),
        ("dependence", "detected", 100),
    ]:
        table = fresh.read_table(study)
        np.testing.assert_allclose(table["mine"], factor * table[column], atol=1e-12)
        figures = fresh.results.glob(f"figures/{study}_*.csv")
        assert any("mine" in set(pd.read_csv(file).get("score", ())) for file in figures)
