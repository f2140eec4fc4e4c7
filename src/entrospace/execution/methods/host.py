"""The host process of external code: it reads requests and writes replies, as JSON lines.

Usage: python host.py REQUESTS REPLIES JOURNAL. The first two are file descriptors. Each file that
the code opens is appended to JOURNAL at once, so the journal is complete even after a kill.

This file also runs in a method's own environment. It therefore imports nothing from entrospace,
needs pandas only for a call, and is compatible with Python 3.9.
"""

from __future__ import annotations

import copy
import ctypes
import importlib
import importlib.util
import inspect
import json
import os
import pickle
import random
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

_ANSWER_FIELDS = ("subspaces", "labels", "matrix", "variables", "rows", "partner")
# These depend on the machine, not on the method or the data, so the next run retries.
_TRANSIENT_ERRORS = (MemoryError, ImportError, OSError)


@contextmanager
def measure_costs(*, memory: bool = True) -> Iterator[dict[str, float]]:
    """Measure a block's wall and CPU time and, on Linux, its increase in peak memory."""
    cost: dict[str, float] = {}
    before = None
    if memory:
        with suppress(OSError, AttributeError):
            # Otherwise reuse of memory that earlier calls freed would not raise the peak.
            _load_libc().malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            before = _read_peak_mb()
    start_time, cpu = time.perf_counter(), time.process_time()
    try:
        yield cost
    finally:
        cost.update(seconds=time.perf_counter() - start_time, cpu_seconds=time.process_time() - cpu)
        if before is not None:
            cost["peak_mb"] = _read_peak_mb() - before


@cache
def _load_libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _read_peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@cache
def _import_target(call: str) -> Any:
    """Import the object that "FILE.py:NAME" or "MODULE:NAME" names."""
    module, _, name = call.rpartition(":")
    if module.endswith(".py"):
        file = Path(module).absolute()
        sys.path.insert(0, str(file.parent))
        # Child processes can import the module only under its file's name.
        module_name = f"own_{file.stem}" if file.stem in sys.modules else file.stem
        spec: Any = importlib.util.spec_from_file_location(module_name, file)
        sys.modules[module_name] = target = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(target)
    else:
        sys.path.append(str(Path.cwd()))
        target = importlib.import_module(module)
    for part in name.split("."):
        target = getattr(target, part)
    return target


def load_target(call: str, settings: dict[str, Any], arguments: int) -> dict[str, Any]:
    """Import a function or estimator, and check that it accepts `settings`."""
    importlib.import_module("pandas")
    target = _import_target(call)
    if _is_estimator(target):
        _build_estimator(target, 0, settings, None)
        return {}
    try:
        inspect.signature(target).bind_partial(*[None] * arguments, **settings)
    except TypeError as error:
        return {"error": f"TypeError: {error}", "signature_mismatch": True}
    return {}


def call_method(
    call: str, settings: dict[str, Any], seed: int, k: int | None, data: str, output: str
) -> dict[str, Any]:
    """Call a function or fit an estimator, passing `k` if it takes a number of clusters."""
    import pandas as pd

    table = (
        pd.read_csv(data, float_precision="round_trip", keep_default_na=False, na_values=[""])
        if data.endswith(".csv")
        else pd.read_pickle(data)
    )
    target = _import_target(call)
    _seed_globals(seed)
    if not _is_estimator(target):
        if k is not None and "k" in inspect.signature(target).parameters:
            settings = {"k": k, **settings}
        with measure_costs() as cost:
            answer = target(table, seed, **settings)
    else:
        model = _build_estimator(target, seed, settings, k)
        if type(model).__module__.startswith("sklearn.") and not hasattr(model, "steps"):
            # These accept neither text nor missing values. A pipeline does its own encoding.
            table = pd.get_dummies(table, dtype=float).astype(float)
            table = table.fillna(table.mean()).fillna(0)
        with measure_costs() as cost:
            fit_predict = getattr(model, "fit_predict", None)
            labels = fit_predict(table) if fit_predict else model.fit(table).predict(table)
        answer = {"labels": labels, "subspaces": getattr(model, "subspaces_", None)}
    Path(output).write_text(json.dumps(_to_json_types(answer), default=repr))
    return cost


def call_generator(
    call: str, settings: dict[str, Any], seed: int, data: str, output: str
) -> dict[str, Any]:
    """Call a generator, and write its values to `data` and its truth to `output`."""
    import pandas as pd

    _seed_globals(seed)
    generated = _import_target(call)(seed, **settings)
    if not isinstance(generated, (tuple, list)) or len(generated) != 2:
        raise TypeError(f"expected (values, truth), not {type(generated).__name__}")
    pd.DataFrame(generated[0]).to_pickle(data)
    Path(output).write_text(json.dumps(_to_json_types(generated[1]), default=repr))
    return {}


class _MissingPartError(KeyError):
    pass


class _Parts(dict):  # type: ignore[type-arg]
    """An answer, truth or subspace. Reading a part that it lacks makes the score missing."""

    def __missing__(self, key: Any) -> Any:
        if key in ("labels", "subspaces", "matrix", "rows"):
            raise _MissingPartError(key)
        raise KeyError(f"{key!r} is not among {list(self)}")


def call_score(call: str, data: str) -> dict[str, Any]:
    """Call a score on each pickled (answer, truth). A missing value is returned as NaN."""
    function, values = _import_target(call), []
    for pair in pickle.loads(Path(data).read_bytes()):
        answer, truth = (_Parts(copy.deepcopy(side)) for side in pair)
        for side in (side for side in (answer, truth) if "subspaces" in side):
            side["subspaces"] = list(map(_Parts, side["subspaces"]))
        _seed_globals(0)
        try:
            value = function(answer, truth)
        except _MissingPartError:
            value = None
        if value is not None and not hasattr(value, "__float__"):
            raise TypeError(f"expected a number or None, got {value!r:.60}")
        values.append(float("nan" if value is None else value))
    return {"values": values}


def run_command(arguments: list[str]) -> dict[str, Any]:
    """Run a program. A child inherits its parent's peak memory, which is small here."""
    start_time = time.perf_counter()
    process = subprocess.Popen(arguments)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "status": process.returncode,
        "seconds": time.perf_counter() - start_time,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }


def _is_estimator(target: Any) -> bool:
    return hasattr(target, "fit") or hasattr(target, "fit_predict")


def _build_estimator(target: Any, seed: int, settings: dict[str, Any], k: int | None) -> Any:
    """Create an estimator from `settings`, with `seed` and `k` for parameters left unset."""
    if isinstance(target, type):
        parameters = inspect.signature(target).parameters
        count = next((name for name in ("n_clusters", "n_components") if name in parameters), None)
        defaults = {"random_state": seed} if "random_state" in parameters else {}
        return target(**{**defaults, **({count: k} if count and k else {}), **settings})
    from sklearn.base import clone

    model = clone(target).set_params(**settings)
    unset = [name for name, value in model.get_params().items() if value is None]
    return model.set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _seed_globals(seed: int) -> None:
    """Seed the global generators, so that code that uses them is reproducible."""
    import numpy as np

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _to_json_types(value: Any) -> Any:
    """Convert an answer or a truth from any containers and objects to lists and dicts."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _to_json_types(item) for key, item in value.items()}
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dict("split")
    if hasattr(value, "tolist"):
        return value.tolist()
    parts = {
        name: _to_json_types(getattr(value, name))
        for name in _ANSWER_FIELDS
        if hasattr(value, name)
    }
    if isinstance(value, Iterable) and not parts.keys() & {"subspaces", "variables"}:
        items = [_to_json_types(item) for item in value]
        if not parts:
            return items
        if all(isinstance(item, dict) for item in items):
            parts["subspaces"] = items
    return parts or repr(value)


def _start_journal(path: str) -> Callable[[], None]:
    """Record each file that is opened or passed to a program. Return a recorder of modules."""
    journal, seen = os.open(path, os.O_WRONLY | os.O_APPEND), set()

    def record_file(mode: str, file: Any) -> None:
        if isinstance(file, (str, bytes, os.PathLike)) and (mode, file) not in seen:
            seen.add((mode, file))
            with suppress(OSError):  # A forked child may have closed the journal.
                os.write(journal, os.fsencode(f"{mode}{Path(os.fsdecode(file)).absolute()}\0"))

    def audit_event(event: str, details: tuple[Any, ...]) -> None:
        if event == "open":
            record_file("w" if details[2] & (os.O_WRONLY | os.O_RDWR) else "r", details[0])
        elif event == "subprocess.Popen":
            for argument in details[1]:
                record_file("r", argument)

    def record_modules() -> None:
        for module in list(sys.modules.values()):
            record_file("r", getattr(module, "__dict__", {}).get("__file__"))

    sys.addaudithook(audit_event)
    return record_modules


def main(requests: str, replies: str, journal: str) -> None:
    if sys.path[0] == str(Path(__file__).resolve().parent):
        del sys.path[0]
    # Bytecode is validated by mtime in whole seconds, and could hide an edit.
    sys.dont_write_bytecode = True
    record_modules = _start_journal(journal)
    functions = (load_target, call_method, call_generator, call_score, run_command)
    actions: dict[str, Any] = {function.__name__: function for function in functions}
    with os.fdopen(int(requests)) as lines, os.fdopen(int(replies), "w", buffering=1) as out:
        for line in lines:
            request = json.loads(line)
            try:
                reply = actions[request.pop("action")](**request)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                reply = {"error": f"{type(error).__name__}: {error}"}
                reply["retry"] = isinstance(error, _TRANSIENT_ERRORS)
            record_modules()
            out.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
