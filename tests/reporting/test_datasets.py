import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from entrospace import find_clusters
from entrospace.execution.datasets import DatasetTask, build_dataset_section
from entrospace.execution.storage import load_result, store_result
from entrospace.reporting.page import Page
from entrospace.reporting.render import render_html


def test_bundled_table_is_scored_against_its_classes(monkeypatch):
    monkeypatch.setattr("entrospace.execution.datasets.render_drawings", lambda *_: [])
    task = DatasetTask.parse({"dataset": {"name": "wine", "sklearn": "wine"}, "figures": {}})
    wine = load_wine(as_frame=True)
    index = adjusted_rand_score(wine.target, find_clusters(wine.data).labels)
    said = build_dataset_section(task).section.blocks[0]
    assert "3 known cultivars" in said
    assert f"index of {index:.2f}," in said


def test_stored_section_keeps_links_and_colliding_identifiers(monkeypatch, tmp_path):
    monkeypatch.setattr("entrospace.execution.datasets.render_drawings", lambda *_: [])
    values = np.random.default_rng(0).normal(size=(200, 2))
    values[:80] += 9
    identifiers = {name: [f"<{name}>{i}" for i in range(200)] for name in ("row", "label")}
    pd.DataFrame(values, columns=["<a>", "b"]).assign(**identifiers).to_csv(
        tmp_path / "t.csv", index=False
    )
    task = DatasetTask.parse(
        {"dataset": {"name": "t", "path": str(tmp_path / "t.csv")}, "figures": {}}
    )
    report = build_dataset_section(task)
    store_result(report, tmp_path / "work")
    page = render_html(Page("", [load_result(tmp_path / "work").section]))
    assert page == render_html(Page("", [report.section]))
    assert '<a href="#section-t-cluster-1">' in page
    assert "&lt;row&gt;0" in page
    assert report.files["tables/t_clusters.csv"].split(b"\n")[0].endswith(b"row (2),label (2)")
