import json
import shutil

import numpy as np
import pandas as pd
import pytest

from entrospace import mce_matrix

CHAIN = ("generate", "discretize", "mce", "score")
DRAWING = {"figures", "report", "all"}


def test_each_cell_goes_through_the_four_rules(first_run):
    assert [first_run.jobs[rule] for rule in CHAIN] == [2, 2, 2, 2]
    table = first_run.read_table()
    assert len(table) == 2 * 2 * 2
    assert set(table["classing"]) == {"nested_means", "equal_count"}
    assert (table.query("density == 1")[["pair_auroc", "variable_f1", "exact"]] == 1).all(axis=None)
    assert json.loads((first_run.results / "provenance.json").read_text())["seed"] == 1
    assert not list(first_run.results.glob("work/scratch/*/*"))


def test_second_run_has_no_jobs_even_without_work_directory(first_run, study):
    assert not first_run.run()
    shutil.rmtree(study.results / "work")
    assert not study.run()


def test_new_value_and_more_replicates_run_only_what_is_new(study):
    before = study.read_table()
    study.sweep["vary"]["density"].append(0.5)
    assert study.run()["score"] == 1
    study.sweep["replicates"] = 3
    study.run()
    batches = [path.stem.split("_", 1)[1] for path in study.results.glob("work/batches/score/*")]
    assert sorted(batches) == ["0_2"] * 3 + ["2_3"] * 3
    kept = study.read_table().query("replicate < 2 and density != 0.5").reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, before)
    assert study.read_published_files() == study.run_from_scratch(cores=2)


def test_restoring_seed_reuses_cached_results(study):
    first = study.read_published_files()
    study.run("--config", "seed=3")
    assert study.read_published_files()["tables/recovery.csv"] != first["tables/recovery.csv"]
    shutil.rmtree(study.directory / ".snakemake")
    assert study.run().keys() == {"report", "all"}
    assert study.read_published_files() == first


def test_removing_sweep_deletes_only_its_files(study):
    mine = study.results / "figures/small_mine.png"
    mine.write_bytes(b"mine")
    study.config["sweeps"] = [{"name": "other", "study": "skew", "replicates": 2}]
    study.run()
    assert [name for name in study.read_published_files() if "small" in name] == [
        "figures/small_mine.png"
    ]
    assert mine.read_bytes() == b"mine"
    assert not (study.results / "tables/recovery.csv").exists()
    assert "section-small" not in (study.results / "report.html").read_text()


def test_missing_or_altered_file_is_republished(study):
    first = study.read_published_files()
    next(study.results.glob("figures/*.png")).unlink()
    (study.results / "tables/recovery.csv").write_text("altered")
    (mine := study.results / "work/scratch/mine/notes.npz").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert study.run().keys() == {"report", "all"}
    assert study.read_published_files() == first
    assert mine.read_text() == "mine"


def test_figure_options_redraw_without_recomputing(study):
    study.config["figures"] |= {"each": {"small_density": {"width": 4, "formats": ["pdf"]}}}
    assert study.run().keys() == DRAWING
    assert "figures/small_density.png" not in study.read_published_files()
    pdf = study.read_published_files()["figures/small_density.pdf"]
    assert b"/MediaBox [ 0 0 288 " in pdf
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_edit_to_the_source_reruns_what_imports_it(study):
    package = study.copy_project()
    for name, reruns in [("plotting/sweep.py", False), ("information/discretization.py", True)]:
        with (package / name).open("a") as file:
            file.write("# edited\n")
        jobs = study.run("--dry-run")
        assert jobs.keys() >= DRAWING
        assert bool(jobs["score"]) == reruns
    scores = package / "studies/recovery/scores.py"
    scores.write_text(scores.read_text().replace("len(kept - expected)", "77"))
    study.run()
    assert set(study.read_table()["false_variables"]) == {77}


def test_edited_table_is_scanned_again(fresh):
    fresh.config |= {"sweeps": [], "datasets": [{"name": "mine", "path": "my table.csv"}]}
    for second, in_block in [(lambda i: i * 37 % 101, True), (lambda i: i * i % 89, False)]:
        rows = [f"{i * 37 % 101 + 0.5},{second(i) + 0.5}" for i in range(300)]
        (fresh.directory / "my table.csv").write_text("\n".join(["a,b", *rows]))
        assert fresh.run()["scan"] == 1
        assert ("figures/mine_blocks.png" in fresh.read_published_files()) == in_block


@pytest.mark.parametrize("target", ["small", "results/report.html"])
def test_named_target_is_never_stale(study, target):
    before = study.read_published_files()
    study.config["seed"] = 2
    study.config["sweeps"].append({"name": "other", "study": "skew", "replicates": 1})
    jobs = study.run(target)
    assert study.read_published_files()["tables/recovery.csv"] != before["tables/recovery.csv"]
    assert "Seed 2" in (study.results / "report.html").read_text()
    assert bool(jobs["experiment"]) == (target != "small")


def test_pruning_drops_only_what_the_config_does_not_use(study):
    (mine := study.results / "work/figures/notes.zip").write_text("mine")
    study.sweep["vary"]["density"].pop()
    study.run("prune_work")
    assert len(list(study.results.glob("work/batches/*/*"))) == 1
    assert list(study.results.glob("work/figures/*")) == [mine]
    assert not study.run("--dry-run")["score"]


def test_notemp_files_open_as_documented(study, monkeypatch):
    study.run("--notemp", "--forcerun", "generate")
    monkeypatch.chdir(study.directory)
    page = (study.root / "docs/results.md").read_text().partition("## Work files")[2]
    exec(page.split("```python")[1].split("```")[0], opened := {})
    assert opened["cell"] == study.read_table()["cell"][0]
    assert opened["values"].shape == opened["classes"].T.shape == (600, 6)
    expected = mce_matrix(opened["values"], classing="nested_means")
    np.testing.assert_allclose(opened["matrix"], expected)
