"""Conda environments, each built once from its file and then shared by all runs."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from entrospace.errors import InputError
from entrospace.hashing import compute_file_digest

DIRECTORY_VARIABLE = "ENTROSPACE_ENVIRONMENTS"
_INSTALLERS = ("micromamba", "mamba", "conda")
_SHELL_VARIABLES = ("PATH", "PWD", "OLDPWD", "SHLVL", "_")


@dataclass(frozen=True)
class Environment:
    """A built environment. `record` lists its packages and its activation variables."""

    prefix: Path

    @property
    def record(self) -> Path:
        return self.prefix / "entrospace.json"

    def read_variables(self) -> dict[str, str]:
        path = f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        activation: dict[str, str] = json.loads(self.record.read_bytes())["variables"]
        return activation | {"PATH": path, "PYTHONPATH": "", "PYTHONNOUSERSITE": "1"}


def ensure_environment(file: str) -> Environment:
    """Return the environment that `file` specifies, building it if necessary.

    It lies outside the results directory, since R cannot be installed under a path with spaces.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = Path(
        os.environ.get(DIRECTORY_VARIABLE) or cache / "entrospace" / "environments"
    ).absolute()
    environment = Environment(directory / compute_file_digest(Path(file))[:12])
    if not environment.record.exists():
        directory.mkdir(parents=True, exist_ok=True)
        with environment.prefix.with_suffix(".lock").open("w") as lock:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not environment.record.exists():
                _build_environment(Path(file), environment)
    return environment


def _build_environment(file: Path, environment: Environment) -> None:
    candidates = (*_INSTALLERS, os.environ.get("MAMBA_EXE", ""), os.environ.get("CONDA_EXE", ""))
    if not (installer := next(filter(None, map(shutil.which, candidates)), None)):
        raise InputError(
            f"environment: building {file} needs micromamba, mamba or conda, and none is on the "
            "PATH; see https://mamba.readthedocs.io"
        )
    prefix, log = environment.prefix, environment.prefix.with_suffix(".log")
    print(f"Building the environment {file}, once. Its log is {log}", file=sys.stderr, flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    with log.open("w") as output:
        create = [installer, "env", "create", "--yes", "--prefix", str(prefix), "--file", str(file)]
        status = subprocess.call(create, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if status:
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-12:])
        raise InputError(f"environment: {file} could not be built. The end of {log}:\n{tail}")
    # Activating can take seconds, so it runs once and its variables are stored.
    print_environment = [
        sys.executable,
        "-Ic",
        "import json, os; print(); print(json.dumps(dict(os.environ)))",
    ]
    printed = subprocess.check_output(
        [installer, "run", "--prefix", str(prefix), *print_environment]
    )
    variables = {
        name: value
        for name, value in json.loads(printed.strip().splitlines()[-1]).items()
        if os.environ.get(name) != value and name not in _SHELL_VARIABLES
    }
    records = [*prefix.glob("conda-meta/*.json"), *prefix.glob("lib/*/site-packages/*.dist-info")]
    record = {"packages": sorted({path.stem for path in records}), "variables": variables}
    partial = environment.record.with_suffix(".partial")
    partial.write_text(json.dumps(record, indent=1, sort_keys=True))
    partial.replace(environment.record)
