"""Each key for data and methods, in one run of the real workflow."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

pytestmark = pytest.mark.xdist_group("benchmark")

MINE = """
import numpy as np, time

def make(seed, columns):
    group = np.random.default_rng(seed).integers(2, size=60)
    return np.tile(group[:, None], columns) + np.linspace(0, 0.1, 60)[:, None], {"labels": group}

def cut(data, seed, at=0.5, wait=0):
    assert "class" not in data
    time.sleep(wait)
    high = data.filter(["a", "V1"]).iloc[:, 0] > at
    variables = data.filter(["a", "b", "V1"]).columns
    return {"labels": high, "subspaces": [{"variables": variables, "rows": high}]}

def bins(data, seed, k):
    return (data["V1"].rank(method="first") - 1) * k // len(data)
"""
CUT = {"name": "cut", "call": "mine.py:cut"}
BINS = {"name": "bins", "call": "mine.py:bins"}
CONFIG = f"""
seed: 1
figures: {{formats: [png], dpi: 50}}
sweeps:
  - name: files
    data: {{files: "tables/*.csv"}}
    replicates: 2
    methods:
      - {CUT}
      - {{name: best, call: "mine.py:cut", standardize: true, best_of: {{at: [-9, 0, 9]}}}}
      - {{name: late, call: "mine.py:cut", settings: {{wait: 60}}, timeout: 0.1}}
      - {{name: sh, command: "sh say.sh {{answer}} {{name}}", settings: {{name: c}}}}
  - name: column
    data: {{files: labelled.csv, labels: class}}
    replicates: 1
    methods: [{CUT}, choose_k, silhouette, mixture, hdbscan, find_blocks]
  - name: bundled
    data: {{sklearn: [iris]}}
    replicates: 1
    methods:
      - {{name: ward, call: "sklearn.cluster:AgglomerativeClustering", settings: {{n_clusters: 3}}}}
  - name: made
    data: {{call: "mine.py:make"}}
    replicates: 1
    vary: {{columns: [1, 2], cut.at: [0.5, 9]}}
    methods: [{{name: kmeans, settings: {{k: 2}}}}, {CUT}]
  - {{name: line, study: kmeans, replicates: 1, fixed: {{rows: 120, runs: 2}}, methods: [{BINS}]}}
  - {{name: pairs, study: agreement, replicates: 1, fixed: {{rows: 100}}, methods: [grid, {BINS}]}}
  - name: sides
    study: dependence
    replicates: 1
    fixed: {{relation: parabola, rows: 200}}
    methods: [{BINS}]
"""


@pytest.fixture(scope="module")
def run(new_study):
    study = new_study("benchmark")
    study.config, directory = yaml.safe_load(CONFIG), study.directory
    (directory / "mine.py").write_text(MINE)
    (directory / "say.sh").write_text('echo "[[\\"$2\\"]]" > "$1"')
    rng, high = np.random.default_rng(0), np.arange(60) < 30
    table = pd.DataFrame(rng.normal(0, 0.05, (60, 3)) + high[:, None], columns=list("abc"))
    table.assign(**{"class": np.where(high, "high", "low")}).to_csv(
        directory / "labelled.csv", index=False
    )
    truths = {
        "cells": {"subspaces": [{"variables": ["a", "b"], "rows": list(range(30))}]},
        "classes": {"k": 2, "labels": high.tolist()},
    }
    (directory / "tables").mkdir()
    for name, truth in truths.items():
        table.to_csv(directory / "tables" / f"{name}.csv", index=False)
        (directory / "tables" / f"{name}.truth.json").write_text(json.dumps(truth))
    study.run()
    return study


def select_rows(run, sweep, method):
    return run.read_table().query(f"sweep == '{sweep}' and method == '{method}'")


def test_scores_depend_on_truth_type(run):
    scores = select_rows(run, "files", "cut")
    assert list(scores["table"]) == ["cells", "cells", "classes", "classes"]
    assert list(scores["adjusted_rand"]) == [1] * 4
    assert list(scores["one_minus_rnia"].fillna(-1)) == [1, 1, -1, -1]


def test_best_of_keeps_the_best_setting(run):
    scores = select_rows(run, "files", "best")
    assert (set(scores["chosen"]), set(scores["adjusted_rand"])) == ({"at=0"}, {1})


def test_timeout_scores_as_empty_answer_and_is_reported(run):
    scores = select_rows(run, "files", "late")
    assert (set(scores["error"]), set(scores["cluster_f1"])) == ({"no answer within 0.1 s"}, {0})
    assert "late failed 4 of 4 times in files" in run.output


def test_answer_without_rows_is_scored_on_variables(run):
    scores = select_rows(run, "files", "sh")
    assert list(scores["false_variables"].dropna()) == [1, 1]
    assert scores["cell_match"].isna().all()


def test_label_column_is_hidden_from_methods(run):
    for method in ("cut", "choose_k", "silhouette", "mixture", "hdbscan"):
        assert list(select_rows(run, "column", method)["adjusted_mutual_info"]) == [1], method


def test_estimator_score_matches_direct_fit(run):
    values, classes = load_iris(return_X_y=True)
    alone = adjusted_rand_score(classes, AgglomerativeClustering(3).fit_predict(values))
    assert select_rows(run, "bundled", "ward")["adjusted_rand"].item() == pytest.approx(
        alone, abs=1e-6
    )


def test_method_axis_varies_only_its_method(run):
    scores = select_rows(run, "made", "cut")[["columns", "cut.at", "adjusted_rand"]]
    assert scores.to_numpy().tolist() == [[1, 0.5, 1], [1, 9, 0], [2, 0.5, 1], [2, 9, 0]]
    others = select_rows(run, "made", "kmeans")
    assert (list(others["adjusted_rand"]), others["cut.at"].count()) == ([1, 1], 0)


def test_clustering_studies_accept_external_clusterer(run):
    assert run.read_table("kmeans")[["clusters", "stability"]].to_numpy().tolist() == [[3, 1]]
    pairs = run.read_table("agreement").set_index(["given", "predicted"])["gigr"]
    assert (len(pairs), pairs["bins", "bins"]) == (9, 1)
    assert run.read_table("dependence").query("method == 'bins'")["detected"].item() == 1


def test_time_and_memory_are_kept_for_each_method(run):
    costs = pd.read_csv(run.results / "timings.csv").query("method in ['sh', 'ward', 'mixture']")
    assert (costs[["seconds", "cpu_seconds", "peak_mb"]] >= 0).all(axis=None)
    assert len(costs) == 6
    clusterer = pd.read_csv(run.results / "timings.csv").query("method == 'bins' and seconds > 0")
    assert set(clusterer["sweep"]) == {"line", "sides"}


def test_edited_truth_or_script_reruns_dependent_jobs(run):
    assert not run.run("--dry-run")
    (run.directory / "say.sh").write_text('echo "[]" > "$1"')
    (run.directory / "tables" / "classes.truth.json").write_text(json.dumps({"labels": [0] * 60}))
    jobs = run.run("--dry-run")
    assert (jobs["score_own"], jobs["score"], jobs["summarize"]) == (5, 0, 1)


@pytest.mark.skipif(
    not os.environ.get("TEST_ENVIRONMENTS"), reason="installs R; set TEST_ENVIRONMENTS=1"
)
def test_worked_example_ranks_a_peer_in_r(tmp_path):
    for words in (["init", "benchmark"], ["study", "--configfile", "benchmark.yaml"]):
        subprocess.run([sys.executable, "-m", "entrospace", *words], cwd=tmp_path, check=True)
    ranking = pd.read_csv(tmp_path / "results/benchmark/tables/spirals_ranking.csv")
    assert ranking.query("method == 'mclust'")["failures"].item() == 0
    assert ranking["method"][0] in ("mine", "choose_k", "hdbscan")
