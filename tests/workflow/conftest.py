"""These tests run the real workflow, each in a directory of its own."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from entrospace.cli.main import app
from entrospace.execution.fork_server import ENVIRONMENT

ROOT = Path(__file__).parents[2]
SMALL = {
    "seed": 1,
    "figures": {"formats": ["png"], "dpi": 50},
    "sweeps": [
        {
            "name": "small",
            "replicates": 2,
            "vary": {"density": [1, 0.2]},
            "fixed": {
                "rows": 600,
                "variables": 6,
                "clusters": [{"variables": [1, 2, 3], "rows": 120, "centre": 1}],
            },
            "methods": ["mce"],
            "questions": ["subspaces"],
        }
    ],
}


class WarmServer:
    """The client of `warm_server.py`, which starts at the first run."""

    def __init__(self, output_file):
        self.output_file, self.process = output_file, None

    def run_snakemake(self, directory, arguments):
        """Return the exit status and the output."""
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("warm_server.py")],
            env=os.environ | ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.output_file.write_text("")
        request = list(map(str, [directory, self.output_file, *arguments]))
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline()), self.output_file.read_text()


class Study:
    """A user's directory, with a config that a test may change between runs.

    Without a `server`, each run starts `snakemake` in a new interpreter.
    """

    def __init__(self, directory, server=None):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.results, self.root = directory, directory / "results", ROOT
        self.server, self.config = server, copy.deepcopy(SMALL)
        self.sweep = self.config["sweeps"][0]

    def prepare_arguments(self, arguments, cores, log):
        """Write the config, and return all of Snakemake's arguments."""
        (self.directory / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        files = ["--snakefile", self.root / "Snakefile", "--configfile", "study.yaml"]
        return [*arguments, "--cores", str(cores), *files, *["--logger-entrospace-full"] * log]

    def start(self, *arguments, cores=1, within=(), log=True, **options):
        command = [*within, sys.executable, "-m", "snakemake"]
        return subprocess.Popen(
            command + self.prepare_arguments(arguments, cores, log),
            cwd=self.directory,
            env=os.environ | {"PYTHONPATH": f"{self.root / 'src'}:{self.directory / 'site'}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, cores=1, log=True, status=0, **options):
        """Return the number of jobs that each rule ran or, in a dry run, would run."""
        if self.server and not options:
            arguments = self.prepare_arguments(arguments, cores, log)
            actual_status, self.output = self.server.run_snakemake(self.directory, arguments)
        else:
            process = self.start(*arguments, cores=cores, log=log, **options)
            self.output, actual_status = process.communicate()[0], process.returncode
        assert actual_status == status, self.output
        return Counter(re.findall(r"^(?:local)?rule (\S+):$", self.output, re.MULTILINE))

    def run_to_failure(self, *arguments, status=1, **options):
        self.run(*arguments, log=False, status=status, **options)
        return self.output

    def inspect(self, *arguments):
        """Run `entrospace inspect` in the directory, and return typer's result."""
        with chdir(self.directory):
            return CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)

    def wait_for_job(self, process, rule):
        """Return when a job of `rule` has begun."""
        while not list(self.results.glob(f"work/logs/{rule}/*.log")):
            assert process.poll() is None, process.communicate()[0]
            time.sleep(0.01)

    def read_published_files(self):
        files = [*self.results.glob("tables/*"), *self.results.glob("figures/*")]
        # These hold times.
        files = [file for file in files if not re.search(r"_ranking\.(csv|tex)|_cost", file.name)]
        return {str(file.relative_to(self.results)): file.read_bytes() for file in files}

    def read_table(self, name="recovery"):
        return pd.read_csv(self.results / "tables" / f"{name}.csv")

    def run_from_scratch(self, **options):
        """What the same config and files give in an empty directory."""
        clean = Study(self.directory.with_name("a clean directory"), self.server)
        shutil.rmtree(clean.directory)
        ignore = shutil.ignore_patterns("results", ".snakemake")
        shutil.copytree(self.directory, clean.directory, ignore=ignore)
        clean.config, clean.root = self.config, self.root
        clean.run(**options)
        return clean.read_published_files()

    def customize_interpreter(self, code):
        """Execute `code` at the start of every interpreter from now on."""
        (self.directory / "site").mkdir()
        (self.directory / "site/sitecustomize.py").write_text(code)
        self.server = None

    def copy_project(self):
        """Run on a copy of the project from now on, and return its package."""
        self.root, self.server = self.directory.with_name("project"), None
        for part in ("src", "workflow", "profiles", "config"):
            shutil.copytree(ROOT / part, self.root / part)
        shutil.copy(ROOT / "Snakefile", self.root)
        return self.root / "src" / "entrospace"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = WarmServer(tmp_path_factory.mktemp("server") / "output.txt")
    yield server
    if server.process:
        server.process.communicate()


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """The small study from plain `snakemake`, which the server's runs are compared with."""
    study = Study(tmp_path_factory.mktemp("first"))
    study.jobs = study.run()
    return study


@pytest.fixture(scope="session")
def new_study(tmp_path_factory, server):
    return lambda name: Study(tmp_path_factory.mktemp(name), server)


@pytest.fixture
def fresh(tmp_path, server):
    return Study(tmp_path / "study", server)


@pytest.fixture
def study(first_run, fresh):
    """The small study, finished elsewhere and copied without `.snakemake/` or the files' times."""
    shutil.copytree(first_run.results, fresh.results, copy_function=shutil.copyfile)
    return fresh


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """What `make quick` gives, with a table whose names a page must not obey."""
    study = Study(tmp_path_factory.mktemp("quick"))
    study.config = yaml.safe_load((ROOT / "config/quick.yaml").read_text())
    study.config |= {"results": "results", "datasets": [{"name": "odd", "path": "odd.csv"}]}
    rows = [f"{i % 7 + i / 999},{i % 7 + i * i % 13 / 99},{i * i % 101}" for i in range(300)]
    (study.directory / "odd.csv").write_text("\n".join(["<b>x</b>,$y_$,=SUM(A1)", *rows]))
    study.run(cores=2, log=False)
    return study
