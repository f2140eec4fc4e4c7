"""Calls of external methods and generators, with a cache of slow answers."""

import gzip
import hashlib
import json
import math
import os
import pickle
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from entrospace.config.external_code import SCRIPTS, get_search_path
from entrospace.config.settings import Method
from entrospace.errors import InputError, prefix_input_errors
from entrospace.execution.libraries import list_packages
from entrospace.execution.methods.environments import Environment, ensure_environment
from entrospace.execution.methods.loaded_files import (
    HOST,
    are_files_unchanged,
    compute_method_digest,
    get_host_versions,
    relativize_path,
)
from entrospace.execution.methods.process import HostProcess, describe_exit_status
from entrospace.execution.methods.standardized import standardize_table
from entrospace.execution.methods.structure import Structure, read_structure
from entrospace.execution.storage import open_atomically
from entrospace.hashing import compute_digest, compute_file_digest

COSTS = ("seconds", "cpu_seconds", "peak_mb")
# A faster answer is cheaper to recompute than to cache.
_MIN_CACHED_SECONDS = 0.2
# Importing takes longer than many methods do, so idle hosts are kept for the next job.
_MAX_IDLE_HOSTS = 3

_hosts: dict[str, HostProcess] = {}
_active_runner: ContextVar[Runner] = ContextVar("runner")


@dataclass(frozen=True, eq=False)
class Attempt:
    """A method's answer or its error message, and the `COSTS` that were measured."""

    answer: Structure | None
    error: str | None
    cost: dict[str, float]


@dataclass
class Runner:
    """Runner of one job's external code. It caches slow answers in the directory `answers`.

    `loaded` has the digest of each file that the results depend on. `retry` is set after a
    failure that may be transient.
    """

    answers: str | None = None
    loaded: dict[str, str] = field(default_factory=dict)
    retry: bool = False

    def run_method(
        self, method: Method, data: pd.DataFrame, seed: int, k: int | None = None
    ) -> Attempt:
        """Run `method` on `data`. If it cannot be started, raise an InputError."""
        sources: dict[str, str] = {}
        if method.standardize:
            names, (data, sources) = list(data.columns), standardize_table(data)
        with prefix_input_errors(f"method {method.name!r}"):
            reply = self._get_reply(method, data, seed, k)
        cost = {name: reply[name] for name in COSTS if name in reply}
        if "error" in reply:
            return Attempt(None, " ".join(reply["error"].split())[:300], cost)
        try:
            answer = read_structure(json.loads(reply["answer"]), list(data.columns), len(data))
        except json.JSONDecodeError as error:
            return Attempt(None, f"bad answer: it is not JSON ({error.msg})", cost)
        except InputError as error:
            return Attempt(None, f"bad answer: {error}", cost)
        return Attempt(
            _map_to_source_columns(answer, sources, names) if sources else answer, None, cost
        )

    def run_generator(
        self, call: str, settings: dict[str, Any], seed: int
    ) -> tuple[pd.DataFrame, Any]:
        """Return the values and the truth that the generator `call` produces."""
        generator = Method(name="generator", call=call, settings=settings)
        hint = ". A generator gets the plain keys of vary and fixed; a method's is METHOD.SETTING"
        process = _acquire_host(generator, None, arguments=1, signature_hint=hint)
        data, truth = process.directory / "data.pickle", process.directory / "truth.json"
        request = {"action": "call_generator", "call": call, "settings": settings, "seed": seed}
        reply = process.send_request(request | {"data": str(data), "output": str(truth)})
        if "error" in reply:
            raise InputError(reply["error"])
        self.loaded |= process.files.digests
        return pd.read_pickle(data), json.loads(truth.read_bytes())

    def run_score(self, host_call: str, call: str, arguments: list[Any]) -> list[float]:
        """Apply the score `call` to each (answer, truth), in the host that imported `host_call`."""
        process = _acquire_host(Method(name="score", call=host_call), None, arguments=2)
        (file := process.directory / "arguments.pickle").write_bytes(pickle.dumps(arguments))
        reply = process.send_request({"action": "call_score", "call": call, "data": str(file)})
        if "error" in reply:
            raise InputError(reply["error"])
        self.loaded |= process.files.digests
        return list(reply["values"])

    def _get_reply(
        self, method: Method, data: pd.DataFrame, seed: int, k: int | None
    ) -> dict[str, Any]:
        environment = ensure_environment(method.environment) if method.environment else None
        cache_file = self.answers and Path(self.answers, _get_cache_name(method, data, seed, k))
        reply = _read_cached_reply(cache_file, method.timeout) if cache_file else None
        if reply is None:
            reply = (_run_command if method.command else _call_method)(
                method, environment, data, seed, k
            )
            if environment:
                reply["loaded"][str(environment.record)] = compute_file_digest(environment.record)
            if cache_file and not reply.get("retry") and reply["seconds"] >= _MIN_CACHED_SECONDS:
                with open_atomically(cache_file) as file:
                    file.write(gzip.compress(json.dumps(reply).encode(), compresslevel=1))
        self.loaded |= reply["loaded"]
        self.retry |= reply.get("retry", False)
        return reply


@contextmanager
def open_runner(answers: str | None = None) -> Iterator[Runner]:
    """Provide a job's runner. Processes that its methods leave running are killed on exit.

    Idle hosts are kept for reuse until the outermost runner exits.
    """
    max_idle_hosts = _MAX_IDLE_HOSTS if _active_runner.get(None) else 0
    token = _active_runner.set(runner := Runner(answers))
    try:
        yield runner
    finally:
        _active_runner.reset(token)
        for age, (key, process) in enumerate(reversed(list(_hosts.items()))):
            if age >= max_idle_hosts or process.closed or process.list_children():
                _hosts.pop(key).close()


def get_runner() -> Runner:
    """Return the runner of the current job."""
    return _active_runner.get()


def _get_cache_name(method: Method, data: pd.DataFrame, seed: int, k: int | None) -> str:
    """Name an answer by its method and table, so that a change to scoring keeps it valid."""
    rows = pd.util.hash_pandas_object(data, index=False).to_numpy()
    table = hashlib.sha256(rows.tobytes()).hexdigest()
    key = [sorted(method.settings.items()), table, list(data.columns), seed, k]
    return f"{compute_method_digest(method)}/{compute_digest(key)}.json.gz"


def _read_cached_reply(file: Path, timeout: float | None) -> dict[str, Any] | None:
    """Return a cached reply, unless a file changed or `timeout` would alter the outcome."""
    if not file.exists():
        return None
    reply: dict[str, Any] = json.loads(gzip.decompress(file.read_bytes()))
    timed_out = reply["spent"] > (timeout or math.inf)
    same_outcome = reply["timed_out"] == timeout if "timed_out" in reply else not timed_out
    return reply if same_outcome and are_files_unchanged(reply["loaded"]) else None


def _start_host(python: str, environment: Environment | None) -> HostProcess:
    if environment:
        return HostProcess(python, environment.read_variables(), [environment.prefix, HOST.parent])
    installed = Path(sysconfig.get_path("purelib"))
    # Their versions are in the method's digest, so their files need no recording.
    skipped = [HOST.parent, *(installed / name for name in list_packages(get_host_versions()))]
    return HostProcess(python, {"PATH": get_search_path()}, skipped)


def _acquire_host(
    method: Method, environment: Environment | None, *, arguments: int, signature_hint: str = ""
) -> HostProcess:
    """Return a host process that has imported `method.call`."""
    python = environment.prefix / "bin" / "python" if environment else Path(sys.executable)
    if not python.exists():
        raise InputError(f"environment: for a call, {method.environment} needs python and pandas")
    process = _hosts.pop(key := compute_method_digest(method), None)
    if process is None or process.closed:
        process = _start_host(str(python), environment)
    _hosts[key] = process
    request = {"call": method.call, "settings": method.settings, "arguments": arguments}
    if "error" in (reply := process.send_request({"action": "load_target"} | request)):
        process.close()
        raise InputError(reply["error"] + signature_hint * ("signature_mismatch" in reply))
    return process


def _call_method(
    method: Method, environment: Environment | None, data: pd.DataFrame, seed: int, k: int | None
) -> dict[str, Any]:
    with prefix_input_errors(f"call: {method.call}"):
        process = _acquire_host(method, environment, arguments=2)
    # Another version of pandas may not read a pickle.
    file = process.directory / ("data.csv" if environment else "data.pickle")
    if environment:
        data.to_csv(file, index=False)
    else:
        data.to_pickle(file)
    output = process.directory / "answer.json"
    request = {
        "action": "call_method",
        "call": method.call,
        "settings": method.settings,
        "seed": seed,
    }
    request |= {"k": k, "data": str(file), "output": str(output)}
    reply = process.send_request(request, method.timeout)
    if "error" not in reply:
        reply["answer"] = output.read_text()
    return reply | {"loaded": dict(process.files.digests)}


def _run_command(
    method: Method, environment: Environment | None, data: pd.DataFrame, seed: int, k: int | None
) -> dict[str, Any]:
    process = _start_host(sys.executable, environment)
    try:
        file, output = process.directory / "data.csv", process.directory / "answer.json"
        data.to_csv(file, index=False)
        arguments = method.format_command(
            {"k": k, "data": str(file), "answer": str(output), "seed": seed}
        )
        if not (program := shutil.which(arguments[0], path=process.variables["PATH"])):
            location = f"the environment {method.environment}" if environment else "the PATH"
            raise InputError(f"command: there is no program {arguments[0]!r} in {location}")
        files = [path for path in _find_referenced_files([program, *arguments[1:]]) if path != file]
        loaded = {relativize_path(path): compute_file_digest(path) for path in files}
        reply = process.send_request(
            {"action": "run_command", "arguments": arguments}, method.timeout
        )
        if status := reply.pop("status", 0):
            tail = " ".join(process.output_tail.strip().splitlines()[-3:])[-200:]
            reply["error"] = (
                f"{Path(program).name} {describe_exit_status(status)}" + f": {tail}" * bool(tail)
            )
            reply["error"] = reply["error"].replace(f"{process.directory}/", "")
            # An exit status does not distinguish a missing package from a failure on the data.
            reply["retry"] = True
        elif "error" not in reply and not output.is_file():
            reply["error"] = "bad answer: the command wrote nothing to {answer}"
        elif "error" not in reply:
            reply["answer"] = output.read_text("utf-8-sig", errors="replace")
        return reply | {"loaded": loaded}
    finally:
        process.close()


def _find_referenced_files(arguments: list[str]) -> list[Path]:
    """List the files that a command names and, recursively, the scripts that those name."""
    pending = [
        Path(part) for argument in arguments for part in {argument, argument.partition("=")[2]}
    ]
    files = []
    while pending:
        # Unlike `Path.is_file`, this accepts an argument too long for a file name.
        if (file := pending.pop()) in files or not os.path.isfile(file):  # noqa: PTH113
            continue
        files.append(file)
        if file.stat().st_size < 1 << 20:
            suffixes = "|".join(map(re.escape, filter(None, {file.suffix, *SCRIPTS})))
            pattern = rf"(?<![\w./-])[\w./-]+(?:{suffixes})\b"
            for name in re.findall(pattern, file.read_text(errors="replace"), re.IGNORECASE):
                pending += [Path(name), Path(os.path.normpath(file.parent / name.lstrip("/")))]
    return files


def _map_to_source_columns(
    answer: Structure, sources: Mapping[str, str], names: list[str]
) -> Structure:
    """Translate an answer on standardized columns to their source columns."""
    subspaces = answer.subspaces and [
        replace(
            subspace, variables=list(dict.fromkeys(sources[name] for name in subspace.variables))
        )
        for subspace in answer.subspaces
    ]
    if answer.matrix is None:
        return replace(answer, subspaces=subspaces)
    origins = list(sources.values())
    matrix = (
        pd.DataFrame(answer.matrix, origins, origins)
        .groupby(level=0)
        .max()
        .T.groupby(level=0)
        .max()
    )
    values = matrix.reindex(index=names, columns=names).to_numpy()
    return replace(answer, subspaces=subspaces, matrix=values)
