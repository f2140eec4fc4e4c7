"""External methods, run as in the workflow's jobs."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from entrospace import InputError
from entrospace.config.settings import Method
from entrospace.execution.methods.loaded_files import are_files_unchanged
from entrospace.execution.methods.runner import open_runner

DATA = pd.DataFrame({"x": [0.0, 0.1, 5.0, 5.1], "kind": list("aabb"), "z": [1, None, 3, 4]})
EVALUATOR = """
import collections, importlib, multiprocessing, os, subprocess, time, types
import numpy as np, pandas as pd

Pair = collections.namedtuple("Pair", "rows variables")

def find(data, seed, code):
    return eval(code, globals() | locals())
"""


@pytest.fixture(scope="module", autouse=True)
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("a directory")
    (directory / "anything.py").write_text(EVALUATOR)
    with pytest.MonkeyPatch.context() as patch, open_runner():
        patch.chdir(directory)
        yield directory


def build_call(text, **keys):
    return Method(name="mine", call="anything.py:find", settings={"code": text}, **keys)


def build_command(script, **keys):
    command = f"sh -c {shlex.quote(script)} sh {{data}} {{answer}}"
    return Method(name="mine", command=command, **keys)


def run_method(method, answers=None):
    with open_runner(answers) as runner:
        return runner.run_method(method, DATA, 7), runner


def wait_for_exit(pid):
    try:
        for _ in range(500):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        return True
    return False


@pytest.mark.parametrize(
    "answer",
    [
        "[{'variables': ['x', 'z'], 'rows': [1, 3]}]",
        "[Pair(np.array([False, True, False, True]), np.array([0, 2]))]",
        "{'subspaces': ({'variables': data.columns[::2], 'rows': {3, 1}} for _ in 'a')}",
        "types.SimpleNamespace(subspaces=[Pair(data.index[1::2], ('x', 2))])",
    ],
)
def test_subspace_is_parsed_from_any_container(answer):
    (result,) = run_method(build_call(answer))[0].answer.subspaces
    assert (result.variables, list(result.rows)) == (["x", "z"], [1, 3])


@pytest.mark.parametrize(
    "answer", ["np.array([4, 4, -1, 2])", "{'labels': pd.Series(['b', 'b', None, 'a'])}"]
)
def test_labels_may_be_numbers_or_strings(answer):
    assert list(run_method(build_call(answer))[0].answer.labels) == [0, 0, -1, 1]


def test_labelled_matrix_is_aligned():
    matrix = "pd.DataFrame([[0, 3, 2], [3, 0, 1], [2, 1, 0]], *[data.columns[::-1]] * 2)"
    result = run_method(build_call(f"{{'subspaces': [], 'matrix': {matrix}}}"))[0].answer
    assert result.matrix.tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (build_call("None"), "bad answer: expected a mapping with subspaces or labels"),
        (build_call("['x', 'z']"), "expected 4 labels or a list of subspaces"),
        (build_call("{'labels': [0, 1]}"), "2 labels for 4 rows"),
        (build_call("[[3]]"), "neither a column's name nor its position"),
        (build_call("[{'variables': [0], 'rows': [4]}]"), "positions from 0 to 3"),
        (build_call("{'subspaces': [], 'matrix': np.eye(2)}"), "3 x 3"),
        (build_call("{'blocks': []}"), "not 'blocks'"),
        (build_call("1 / 0"), "ZeroDivisionError: division by zero"),
        (build_command("true"), "wrote nothing to {answer}"),
        (build_command('echo "[1," > "$2"'), "it is not JSON"),
        (build_command("sleep 60", timeout=0.1), "no answer within 0.1 s"),
    ],
)
def test_deterministic_failure_is_reported_and_not_retried(method, cause):
    attempt, runner = run_method(method)
    assert (attempt.answer, runner.retry) == (None, False)
    assert cause in attempt.error


@pytest.mark.parametrize("method", [build_call("np.empty(2**55)"), build_command("kill -9 $$")])
def test_killed_or_out_of_memory_method_is_retried(method):
    assert run_method(method)[1].retry


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (Method(name="mine", call="anything.py:find", settings={"cod": 1}), "'mine': call.*'cod'"),
        (Method(name="mine", command="no-such-program {answer}"), "'mine'.*no program"),
    ],
)
def test_method_that_cannot_start_raises_input_error(method, cause):
    with pytest.raises(InputError, match=cause):
        run_method(method)


def test_unknown_generator_key_suggests_method_setting():
    with open_runner() as runner, pytest.raises(InputError, match=r"'depth'.*METHOD\.SETTING"):
        runner.run_generator("anything.py:find", {"depth": 2}, 0)


def test_value_reaches_a_command_as_one_argument_and_never_as_shell_text(directory):
    value = "a b'; touch made; $(touch made) {seed}"
    Path("echo.sh").write_text('printf "%s\\n" "$1" "$2" > said; cp "$3" seen; echo [] > "$4"')
    command = "sh echo.sh --text={text} {seed} {data} {answer}"
    assert run_method(Method(name="m", command=command, settings={"text": value}))[0].error is None
    assert Path("said").read_text().splitlines() == [f"--text={value}", "7"]
    pd.testing.assert_frame_equal(pd.read_csv("seen"), DATA)
    assert not Path("made").exists()


def test_standardized_answer_maps_to_source_columns():
    answer = "[[c for c in data if data[c].mean() > 0.4], [c for c in data if data[c].min() < -1]]"
    result = run_method(build_call(answer, standardize=True))[0].answer
    assert [one.variables for one in result.subspaces] == [["kind"], ["x", "z"]]


def test_peak_memory_is_that_of_the_method():
    attempts = [run_method(build_call(f"[] * int(np.ones({n} * 2**17)[0])"))[0] for n in (80, 1)]
    large, small = (one.cost["peak_mb"] for one in attempts)
    assert small < 20 < 75 < large


def test_cached_answer_is_invalidated_by_dependency():
    Path("outer.sh").write_text('. ./inner.sh; sleep 0.25; echo >> runs; echo "[[$V]]" > "$1"')
    method, seen = Method(name="m", command="sh outer.sh {answer}"), []
    for value in (0, 0, 1):
        Path("inner.sh").write_text(f"V={value}")
        attempt, runner = run_method(method, "answers")
        seen += [(*attempt.answer.subspaces[0].variables, len(Path("runs").read_text()))]
    assert seen == [("x", 1), ("x", 1), ("kind", 2)]
    assert {"outer.sh", "inner.sh"} <= runner.loaded.keys()
    assert run_method(method.model_copy(update={"timeout": 0.05}), "answers")[0].error


def test_script_in_another_language_that_a_wrapper_runs_is_recorded():
    Path("wrapper").write_text('python work.py > "$1"')
    Path("work.py").write_text("print([])")
    attempt, runner = run_method(Method(name="m", command="sh wrapper {answer}"))
    assert attempt.error is None
    assert "work.py" in runner.loaded


def test_failed_command_is_retried():
    attempt, runner = run_method(build_command("echo paquet introuvable >&2; exit 3"))
    assert (attempt.error, runner.retry) == ("sh exited with status 3: paquet introuvable", True)
    attempt, runner = run_method(Method(name="m", command="python -c 'import absent' {answer}"))
    assert "No module named 'absent'" in attempt.error
    assert runner.retry


def test_files_opened_before_timeout_are_recorded():
    for name in ("late_helper.py", "weights.txt"):
        Path(name).write_text("0")
        os.utime(name, (0, 0))
    steps = "importlib.invalidate_caches(), importlib.import_module('late_helper')"
    steps += ", open('weights.txt'), open('own.txt', 'w'), open('own.txt'), time.sleep(60)"
    loaded = run_method(build_call(steps, timeout=0.2))[1].loaded
    assert {"anything.py", "late_helper.py", "weights.txt"} <= loaded.keys()
    assert "own.txt" not in loaded
    assert are_files_unchanged(loaded)
    Path("weights.txt").write_text("1")
    assert not are_files_unchanged(loaded)


def test_child_processes_are_killed_after_job(capsys):
    start = "print(subprocess.Popen(['sleep', '60'], start_new_session={}).pid)"
    pool = "(pool := multiprocessing.get_context('spawn').Pool(1)).apply(print, [0])"
    steps = f"({start.format(False)}, {start.format(True)}, {pool}, [])[-1]"
    assert run_method(build_call(steps))[0].error is None
    *pids, spawned = map(int, capsys.readouterr().err.split())
    assert (len(pids), spawned) == (2, 0)
    assert all(map(wait_for_exit, pids))


def test_method_output_is_unbuffered_and_host_dies_with_caller():
    spin = "print(os.getpid(), subprocess.Popen(['sleep', '60']).pid), 9 ** 9**12"
    program = (
        "import pandas, sys; from entrospace.config.settings import Method;"
        "from entrospace.execution.methods.runner import Runner;"
        "Runner().run_method(Method.model_validate_json(sys.argv[1]), pandas.DataFrame([1]), 0)"
    )
    command = [sys.executable, "-c", program, build_call(spin).model_dump_json()]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
        pids = list(map(int, run.stderr.readline().split()))
        run.send_signal(signal.SIGKILL)
    assert len(pids) == 2
    assert all(map(wait_for_exit, pids))


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """A stand-in for micromamba, which runs an environment's file as a script."""
    script = tmp_path / "micromamba"
    script.write_text(
        '#!/bin/sh\nif [ "$1" = run ]; then shift 3; ACTIVE=yes exec "$@"; fi\n'
        'mkdir -p "$5/bin"; echo >> builds; sh "$7" "$5"'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("ENTROSPACE_ENVIRONMENTS", str(tmp_path / "built"))


@pytest.mark.usefixtures("installer")
def test_environment_is_built_once_and_reports_build_error():
    Path("good.yml").write_text('ln -s /bin/sh "$1/bin/theirs"')
    script = shlex.quote(f'test "$ACTIVE" && echo {json.dumps([[0]])} > "$0"')
    method = Method(name="m", command=f"theirs -c {script} {{answer}}", environment="good.yml")
    assert [run_method(method)[0].error for _ in range(2)] == [None, None]
    assert Path("builds").read_text() == "\n"

    Path("bad.yml").write_text("echo nothing provides r-none; exit 1")
    with pytest.raises(InputError, match=r"(?s)'m': environment: bad\.yml.*provides r-none"):
        run_method(method.model_copy(update={"environment": "bad.yml"}))


def test_sklearn_estimator_gets_encoded_and_imputed_table():
    method = Method(name="m", call="sklearn.cluster:KMeans", settings={"n_clusters": 2})
    assert np.array_equal(run_method(method)[0].answer.labels, [0, 0, 1, 1])


def test_timeout_uses_wall_time_where_every_process_is_reported_running(monkeypatch):
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    assert "no answer within 0.5 s" in run_method(build_command("sleep 20", timeout=0.5))[0].error
