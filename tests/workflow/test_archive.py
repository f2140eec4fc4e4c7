"""`archive`, `reproduce` and `diff` on runs of the real workflow."""

import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from entrospace.cli.main import app

pytestmark = pytest.mark.xdist_group("archive")

METHOD = """
import json, pathlib
from settings_reader import read_size

def find(data, seed):
    pathlib.Path(".env").exists() and pathlib.Path(".env").read_text()
    return {"subspaces": [list(data.columns[: read_size()])]}
"""
READER = """
from pathlib import Path

def read_size():
    return int(Path("size.txt").read_text()) + int(Path("../archive-offset.txt").read_text())
"""


def invoke_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def archived(new_study):
    """A run whose method imports a module and opens files, on data outside its directory."""
    study = new_study("archived")
    outside = study.directory.with_name(study.directory.name + "-private")
    outside.mkdir()
    rows = [f"{i % 2 * 9 + i % 7 / 9},{i % 2 * 9 + i % 11 / 9},{i % 13},{i % 2}" for i in range(80)]
    (outside / "table.csv").write_text("\n".join(["a,b,c,kind", *rows]))
    study.directory.with_name("archive-offset.txt").write_text("0")
    files = {"mine.py": METHOD, "settings_reader.py": READER, "size.txt": "3"}
    for name, text in (files | {".env": "TOKEN=1", "unused.txt": "x"}).items():
        (study.directory / name).write_text(text)
    study.sweep |= {"methods": [{"name": "mine", "call": "mine.py:find"}], "questions": []}
    data = {"files": str(outside / "table.csv"), "labels": "kind"}
    sweep = {"name": "table", "replicates": 2, "data": data, "methods": ["kmeans"]}
    study.config["sweeps"].append(sweep)
    study.run()
    study.archive = outside.with_name(outside.name + ".zip")
    result = invoke_command("archive", study.results, "--out", study.archive)
    assert result.exit_code == 0, result.output
    study.archive_output = result.output
    return study


def test_archive_holds_inputs_and_results_only(archived):
    with zipfile.ZipFile(archived.archive) as archive:
        names = set(archive.namelist())
        assert str(archived.directory.parent) not in archive.read("config.yaml").decode()
        assert f"pandas=={pd.__version__}\n" in archive.read("requirements.txt").decode()
    directory = f"project/{archived.directory.name}"
    assert {name for name in names if name.startswith(("project/", "external/"))} == {
        f"{directory}/mine.py",
        f"{directory}/settings_reader.py",
        f"{directory}/size.txt",
        f"{directory}-private/table.csv",
        "project/archive-offset.txt",
    }
    assert archived.archive_output.endswith("needs its own copy:\n  .env\n")
    assert {"archived/report.html", "archived/tables/recovery.csv"} <= names
    assert not [name for name in names if "/work/" in name]


def test_reproduce_gives_same_tables_in_empty_directory(archived, tmp_path):
    command = [sys.executable, "-m", "entrospace", "reproduce", archived.archive, "--out", "."]
    result = subprocess.run(
        [*command, "--cores", "1"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "The numbers agree." in result.stdout
    tables = [root / "tables/recovery.csv" for root in (tmp_path / "results", archived.results)]
    assert tables[0].read_bytes() == tables[1].read_bytes()


def test_diff_reports_changed_method_and_archive_rejects_changed_input(archived, fresh, tmp_path):
    shutil.copytree(archived.directory, fresh.directory, dirs_exist_ok=True)
    shutil.copy(archived.directory.with_name("archive-offset.txt"), fresh.directory.parent)
    fresh.config = archived.config
    (fresh.directory / "size.txt").write_text("5")
    result = invoke_command("archive", fresh.results, "--out", tmp_path / "stale.zip")
    assert result.exit_code == 2
    assert "size.txt has changed since the run" in result.output
    assert not (tmp_path / "stale.zip").exists()

    fresh.run()
    result = invoke_command("diff", archived.archive, fresh.results, "--out", tmp_path / "diff.csv")
    assert result.exit_code == 1
    assert "method=mine: variable_f1 1 -> 0.75" in result.output
    changed = pd.read_csv(tmp_path / "diff.csv").query("status != 'equal'")
    assert set(changed["sweep"]) == {"small"}


def test_archive_keeps_unrelated_output_file(archived, tmp_path):
    (notes := tmp_path / "notes.zip").write_text("mine")
    assert invoke_command("archive", archived.results, "--out", notes).exit_code == 2
    assert notes.read_text() == "mine"


def add_member(name):
    def edit(members):
        manifest = json.loads(members["manifest.json"])
        manifest["files"][name] = manifest["files"]["config.yaml"]
        members |= {name: members["config.yaml"], "manifest.json": json.dumps(manifest)}

    return edit


def set_working_directory(path):
    def edit(members):
        manifest = json.loads(members["manifest.json"])
        manifest["files"]["working_directory.txt"] = hashlib.sha256(path.encode()).hexdigest()
        members |= {"working_directory.txt": path, "manifest.json": json.dumps(manifest)}

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (add_member("../escaped.txt"), "leaves the archive's directory"),
        (add_member("project/../../escaped.txt"), "leaves the archive's directory"),
        (add_member("/escaped.txt"), "leaves the archive's directory"),
        (add_member("config.yaml/inner"), "the same path"),
        (lambda members: members.update({"config.yaml": "{}"}), "its checksum"),
        (lambda members: members.pop("project/archive-offset.txt"), "is missing"),
        (lambda members: members.update({"project/extra.py": ""}), "not in the manifest"),
        (lambda members: members.update({"manifest.json": "[]"}), "lists no files"),
        (set_working_directory("project/../.."), "expected a path in project/"),
        (set_working_directory("/project"), "expected a path in project/"),
        (lambda members: members.update({"manifest.json": '{"format": 2}'}), "expected format 1"),
    ],
)
def test_reproduce_rejects_invalid_archive_without_writing(archived, tmp_path, edit, cause):
    with zipfile.ZipFile(archived.archive) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    result = invoke_command("reproduce", tmp_path / "bad.zip", "--out", tmp_path / "out/rerun")
    assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert [file.name for file in tmp_path.iterdir()] == ["bad.zip"]


@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.9])
def test_reproduce_rejects_truncated_and_corrupted_bytes(archived, tmp_path, fraction):
    content = archived.archive.read_bytes()
    index = int(len(content) * fraction)
    for damaged in (content[:index], content[:index] + bytes(200) + content[index + 200 :]):
        (tmp_path / "bad.zip").write_bytes(damaged)
        result = invoke_command("reproduce", tmp_path / "bad.zip", "--out", tmp_path / "rerun")
        assert (result.exit_code, "is damaged" in result.output) == (2, True), result.output
        assert not (tmp_path / "rerun").exists()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_released_results_are_archived_and_compared(version, tmp_path):
    results = Path(__file__).parents[1] / "released" / version / "run"
    assert invoke_command("archive", results, "--out", tmp_path / "run.zip").exit_code == 0
    result = invoke_command("diff", results, tmp_path / "run.zip")
    assert (result.exit_code, "The numbers agree." in result.output) == (0, True), result.output
