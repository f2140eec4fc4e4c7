"""The workflow under Snakemake's options, and as a module of another workflow."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

IMPORTING_SNAKEFILE = """
configfile: "outer.yaml"

wildcard_constraints:
    job="[A-Z]+",

onsuccess:
    print("outer handler")

rule all:
    input: "results/tables/JOB.txt"

module study:
    snakefile: "%s"
    config: config

use rule * from study%s

rule copy_table:
    input: "results/tables/skew.csv"
    output: "results/tables/{job}.txt"
    shell: "cp {input} {output}"
"""
METHOD = """
def find(data, seed, code="7"):
    assert isinstance(code, str)
    return [{"variables": list(data.columns[: len(code) + 1])}]
"""


def run_snakemake(study, *arguments):
    status, output = study.server.run_snakemake(study.directory, [*arguments, "--cores", "1"])
    assert status == 0, output
    return output


@pytest.mark.parametrize(
    ("snakefile", "renaming", "executor", "target"),
    [
        ("Snakefile", " as study_*", "local", "study_all"),
        ("workflow/Snakefile", "", "entrospace", "entrospace_all"),
    ],
)
def test_module_runs_beside_importing_rules(fresh, snakefile, renaming, executor, target):
    sweep = {"name": "only", "study": "skew", "replicates": 1, "fixed": {"rows": "1e3"}}
    config = fresh.config | {"seed": 5, "sweeps": [sweep], "samples": ["a"]}
    (fresh.directory / "outer.yaml").write_text(json.dumps(config))
    text = IMPORTING_SNAKEFILE % (fresh.root / snakefile, renaming)
    (fresh.directory / "Snakefile").write_text(text)
    assert "outer handler" in run_snakemake(fresh, "--executor", executor)
    assert json.loads((fresh.results / "provenance.json").read_text())["seed"] == 5
    assert set(pd.read_csv(fresh.results / "tables/JOB.txt")["rows"]) == {1000}
    assert "Nothing to be done" in run_snakemake(fresh, "all", target)
    output = run_snakemake(fresh, "--dry-run", "--config", "seed=6")
    assert "experiment:" in output
    assert "rule copy_table:" in output


def test_snakemake_report_shows_figures_and_tables_with_captions(study):
    study.config["figures"]["each"] = {"small_density": {"title": "<b>*My* `title`</b>"}}
    study.run()
    study.run("--report", "snakemake.zip", log=False)
    assert "Missing metadata" not in study.output
    with zipfile.ZipFile(study.directory / "snakemake.zip") as archive:
        names = {Path(name).name for name in archive.namelist()}
        page = archive.read("snakemake/report.html").decode()
    files = [*study.results.glob("figures/*.png"), *study.results.glob("tables/*.csv")]
    assert {"small_density.png", "recovery.csv"} <= {file.name for file in files} <= names
    assert "&lt;b&gt;*My* `title`&lt;/b&gt;" in page
    assert "The verdict on each claim" in page


def test_catalog_entry_point_has_default_target(fresh):
    usage = yaml.safe_load((fresh.root / ".snakemake-workflow-catalog.yml").read_text())["usage"]
    (fresh.directory / "study.yaml").write_text(json.dumps(fresh.config))
    options = [*usage["mandatory-flags"]["flags"].split(), "--configfile", "study.yaml"]
    output = run_snakemake(fresh, "-ns", fresh.root / "workflow/Snakefile", *options)
    assert "rule score:" in output
    assert "rule report:" in output
    readme = (fresh.root / "README.md").read_text().lower()
    assert all(word in readme for word in ("snakemake", "workflow"))
    assert (fresh.root / "config/README.md").exists()


def test_run_without_shared_file_system_is_refused(fresh):
    assert "share one file system" in fresh.run_to_failure("--shared-fs-usage", "none", status=2)


def test_run_prints_no_warning(first_run):
    assert "semaphore" not in first_run.output
    assert "Warning" not in first_run.output


def test_question_without_usable_results_is_not_settled(fresh):
    # `orders` tests only datasets whose true pairs rank first, and this cluster is invisible.
    fresh.sweep["fixed"]["clusters"] = [{"variables": [1, 2, 3], "rows": 20, "sd": 1}]
    fresh.sweep["questions"] = ["orders"]
    fresh.run()
    findings = fresh.read_table("findings")
    assert findings[["question", "verdict"]].to_numpy().tolist() == [["orders", "not settled"]]
    assert "figures/small_density.png" in fresh.read_published_files()


def test_labels_are_distinct_and_axis_values_stay_text(fresh):
    (fresh.directory / "mine.py").write_text(METHOD)
    methods = [{"name": name, "call": "mine.py:find"} for name in ("a", "b", "c")]
    fresh.sweep |= {"methods": methods, "vary": {"c.code": ["007", "07"]}, "questions": []}
    fresh.config["figures"]["labels"] = {"a": "Ours", "b": "Ours"}
    fresh.run()
    table = pd.read_csv(fresh.results / "tables/recovery.csv", dtype=str)
    assert set(table["c.code"].dropna()) == {"007", "07"}
    assert table["error"].isna().all()
    for name in ("summary", "ranking"):
        latex = (fresh.results / f"tables/small_{name}.tex").read_text()
        assert "Ours (a)" in latex
        assert "Ours (b)" in latex
