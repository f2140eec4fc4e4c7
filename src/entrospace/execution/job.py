"""One job: call a step function on its task and inputs, and store the result.

As a script, it reads the fields of a `Request` from standard input, each terminated by a NUL.
"""

import inspect
import json
import os
import pkgutil
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numba

from entrospace.errors import InputError
from entrospace.execution.digests import is_source_unchanged
from entrospace.execution.request import TRANSIENT_SUFFIX, Request
from entrospace.execution.run_summary import INPUT_ERROR_MARKER
from entrospace.execution.storage import load_result, store_result
from entrospace.runtime.processes import PROCESS_COUNT


def run_job(request: Request, retained: dict[str, Any] | None = None) -> bool:
    """Run a job and return whether it succeeded. On failure, its log ends with the cause.

    A worker passes `retained`, the transient results of its current batch by path. For such a
    result the output file holds only `request`, from which any other process can recompute it.
    """
    (log := Path(request.log)).parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    with (
        log.open("a", 1, "utf-8", "backslashreplace") as file,
        redirect_stdout(file),
        redirect_stderr(file),
    ):
        try:
            _produce_output(request, retained)
        except InputError as error:
            print(f"\n\n{INPUT_ERROR_MARKER}{error}")
        except Exception:
            traceback.print_exc()
        else:
            return True
    return False


def _produce_output(request: Request, retained: dict[str, Any] | None) -> None:
    numba.set_num_threads(min(request.threads, numba.config.NUMBA_NUM_THREADS))
    results = {} if retained is None else retained
    if results.keys().isdisjoint(request.inputs):
        results.clear()
    with PROCESS_COUNT.set(request.threads):
        result = _call_step(request, results)
    code = json.loads(request.task)
    if not is_source_unchanged(code["source"], code["modules"], code["files"]):
        raise InputError("code or data changed during the run; run the same command again")
    if retained is not None and request.output.endswith(TRANSIENT_SUFFIX):
        retained[request.output], result = result, request
    else:
        results.clear()
    store_result(result, Path(request.output), " ".join(code["task"].get("members", ())))


def _call_step(request: Request, results: dict[str, Any]) -> Any:
    """Call the step function. `results` caches its inputs by path.

    For a pack, call it on each member's task and inputs, and return the list of results.
    """
    for path in request.inputs:
        if path not in results:
            stored = load_result(path)
            results[path] = _call_step(stored, results) if isinstance(stored, Request) else stored
    function, model = import_step(request.step)
    task, inputs = json.loads(request.task)["task"], [results[path] for path in request.inputs]
    if "members" not in task:
        return function(model.parse(task), *inputs)
    members = zip(task["tasks"], *inputs, strict=True)
    return [function(model.parse(task), *inputs) for task, *inputs in members]


@cache
def import_step(step: str) -> tuple[Callable[..., Any], Any]:
    """Import a step function, and return it with the model of its task."""
    function = pkgutil.resolve_name(f"entrospace.{step}")
    # The annotations of the inputs may be imported for the type checker only.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    return function, next(iter(signature.parameters.values())).annotation


if __name__ == "__main__":
    arguments = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    sys.exit(not run_job(Request.from_arguments(arguments)))
