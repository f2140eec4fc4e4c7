import os
import shutil
import subprocess
import sys

import pytest

IMPORTING_SNAKEFILE = """
from importlib.resources import files

module study:
    snakefile: str(files("entrospace") / "project/Snakefile")
    config: {"sweeps": [{"name": "only", "study": "skew", "replicates": 1}]}

use rule * from study as study_*
"""


@pytest.fixture
def wheel(fresh, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=fresh.root, check=True, capture_output=True)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def installed(wheel, fresh, tmp_path):
    """The unpacked wheel, with the checkout's bytecode and compiled kernels of the same files."""
    directory = tmp_path / "installed"
    shutil.unpack_archive(wheel, directory, "zip")
    for file in directory.rglob("*.py"):
        if (source := fresh.root / "src" / file.relative_to(directory)).exists():
            shutil.copystat(source, file)
            caches = [path.with_name("__pycache__") for path in (source, file)]
            if file.name == "__init__.py" and caches[0].exists():
                shutil.copytree(*caches, ignore=shutil.ignore_patterns("*.tmp.*"))
    return directory


def test_installed_workflow_imports_as_module(installed, fresh):
    (fresh.directory / "Snakefile").write_text(IMPORTING_SNAKEFILE)
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-m", "snakemake", "--dry-run", "study_all"]
    output = subprocess.check_output(command, cwd=fresh.directory, env=environment, text=True)
    assert "rule study_experiment:" in output


def test_study_runs_from_wheel(first_run, installed, fresh):
    def run_entrospace(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        command = [sys.executable, "-m", "entrospace", *arguments]
        done = subprocess.run(command, cwd=fresh.directory, env=environment, capture_output=True)
        return done.returncode, done.stdout.decode() + done.stderr.decode()

    assert run_entrospace("init", "own_method")[0] == 0
    assert run_entrospace("init", "own_method")[0] == 2
    status, output = run_entrospace("study", "--configfile", "own_method.yaml", "--", "--dry-run")
    assert status == 0, output
    assert "rule score_own" in output
    assert str(installed / "entrospace/project/profiles/default") in output

    status, output = run_entrospace("study", "--configfile", first_run.directory / "study.yaml")
    assert status == 0, output
    assert fresh.read_published_files() == first_run.read_published_files()

    # The command starts Snakemake only if there is work.
    output = run_entrospace("study", "--configfile", first_run.directory / "study.yaml")[1]
    assert output.startswith("Nothing to be done.")
    (fresh.results / "tables/recovery.csv").unlink()
    assert run_entrospace("study", "--configfile", first_run.directory / "study.yaml")[0] == 0
    assert fresh.read_published_files() == first_run.read_published_files()


@pytest.mark.skipif(not os.environ.get("ENTROSPACE_TEST_BOUNDS"), reason="opt-in: downloads")
@pytest.mark.parametrize("versions", ["lowest-direct", "highest"])
def test_quick_study_runs_at_the_bounds(wheel, fresh, tmp_path, versions):
    def run(*command):
        done = subprocess.run(command, cwd=fresh.directory, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    uv, venv = [sys.executable, "-m", "uv"], tmp_path / "venv"
    run(*uv, "venv", "--python", sys.executable, venv)
    install = [*uv, "pip", "install", "--python", venv, "--compile-bytecode"]
    run(*install, "--resolution", versions, "-r", fresh.root / "pyproject.toml")
    run(*install, "--no-deps", wheel)
    run(venv / "bin/entrospace", "init", "quick")
    run(venv / "bin/entrospace", "study", "--configfile", "quick.yaml")
    assert (fresh.results / "quick/report.html").exists()
