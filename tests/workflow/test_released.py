"""The configs, imports and results directories of versions 0.1.0 and 0.2.0 keep working."""

import json
import pkgutil
import runpy
import shutil
from pathlib import Path

import pytest

from entrospace.config.checks import load_config
from entrospace.execution.plan import Plan
from entrospace.reporting.output_directory import OutputDirectory

RELEASED = Path(__file__).parents[1] / "released"
NAMES = """
    Block Blocks Choice Cluster Clusters Dependence Family InputError Pair Pairs Profile Scan
    Stability SubspaceClusterer SubspaceSelector Trait Triple Triples adjusted_gigr as_table
    by_distance by_label cell_match choose_k discretize find_blocks find_clusters find_triples gigr
    gigr_matrix mce_matrix order_variables plot_choice plot_cluster plot_matrix plot_spectrum
    read_table scan stability subspace_clusters table_gigr table_mce config.settings.StudySettings
    config.study.Lazy config.study.Score config.study.Study subspaces.match.cell_match
    subspaces.windows.window_evidence synthetic.backgrounds.SMOOTH
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_documented_name_imports(name):
    module, _, attribute = f"entrospace.{name}".rpartition(".")
    assert pkgutil.resolve_name(f"{module}:{attribute}")


@pytest.mark.parametrize(
    "file", sorted(RELEASED.glob("*/configs/*.yaml")), ids=lambda f: f"{f.parts[-3]}-{f.stem}"
)
def test_released_config_is_planned(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config([file])
    expected = {cell.name for sweep in config.sweeps for cell in sweep.expand_cells()}
    assert {cell for _, cell in Plan(config).batches} == expected != set()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_released_results_are_inspected_and_migrated(study, first_run, version):
    work = shutil.move(study.results / "work", study.directory / "work")
    shutil.rmtree(study.results)
    shutil.copytree(RELEASED / version / "run", study.results)
    shutil.move(work, study.results / "work")
    cell = study.read_table()["cell"][0]
    script = runpy.run_path(str(study.root / "scripts/published.py"))
    assert "old_summary.csv" in script["summarize_results"](study.results)

    assert "V1 V2 V3: 120 of 600 rows" in study.inspect(cell).stdout
    (edited := study.results / f"inspect/{cell}_0/data.csv").write_text("mine")
    assert "data.csv: " in study.inspect(cell).stderr

    study.run()
    assert study.read_published_files() == first_run.read_published_files()
    assert not (study.results / "stamps").exists()
    assert edited.read_text() == "mine"


def test_command_manifest_of_first_version_is_read(tmp_path):
    empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    (tmp_path / ".manifest").write_text(json.dumps({"a": [empty], "b": ["0" * 64, empty]}))
    for name in "ab":
        (tmp_path / name).touch()
    OutputDirectory(tmp_path, ".manifest").write({"a": b"new"})
    assert {path.name: path.read_bytes() for path in tmp_path.glob("[ab]")} == {"a": b"new"}
