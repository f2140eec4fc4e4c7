import os
import resource
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

NO_LOCKS = """
import errno, fcntl

def flock(*arguments):
    raise OSError(errno.ENOLCK, "No locks available")

fcntl.flock = flock
"""
EDIT_WHILE_DRAWING = """
import sys

def append_row(event, arguments):
    if event == "open" and str(arguments[0]).endswith("/DejaVuSans.ttf"):
        with open("table.csv", "a") as file:
            print("1.5,2.5", file=file)

sys.addaudithook(append_row)
"""


def restore_sigint():  # A shell's background jobs, as in CI, start with it ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_run_resumes(first_run, fresh, stop):
    process = fresh.start(start_new_session=True, preexec_fn=restore_sigint)
    assert any(line.startswith("localrule score:") for line in process.stdout)
    # Snakemake can miss a Ctrl-C that comes while it selects jobs, so press until it stops.
    while process.returncode is None:
        os.killpg(process.pid, stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.3)
    process.communicate()
    assert not (fresh.results / "report.html").exists()
    fresh.run()
    assert fresh.read_published_files() == first_run.read_published_files()


def test_failed_write_names_its_cause_and_leaves_no_result(first_run, fresh):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert "OSError: [Errno 27]" in fresh.run_to_failure(preexec_fn=limit_file_size)
    assert not list(fresh.results.rglob("*.npz*"))
    fresh.run()
    assert fresh.read_published_files() == first_run.read_published_files()


def test_invalid_config_fails_before_any_job(fresh):
    fresh.sweep["vary"] = {"densty": [1]}
    output = fresh.run_to_failure(status=2)
    assert "unknown key 'densty'; did you mean 'density'?" in output
    assert "Traceback" not in output
    assert not fresh.results.exists()


def test_invalid_table_prints_input_error(fresh):
    (fresh.directory / "empty.csv").touch()
    fresh.config |= {"sweeps": [], "datasets": [{"name": "mine", "path": "empty.csv"}]}
    output = fresh.run_to_failure(status=2)
    assert "Error: empty.csv" in output
    assert "Traceback" not in output


def test_concurrent_run_is_refused(fresh):
    first = fresh.start(start_new_session=True)
    assert any(line.startswith("localrule generate:") for line in first.stdout)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "Another run is writing to results" in fresh.run_to_failure()
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.communicate()


def start_endless_job(study, **options):
    """Start a run whose first job never ends. Return Snakemake's process and the worker's."""
    (study.directory / "slow.py").write_text("import time\ndef make(seed): time.sleep(600)")
    study.config["sweeps"] = [{"name": "slow", "replicates": 1, "data": {"call": "slow.py:make"}}]
    process = study.start(log=False, **options)
    study.wait_for_job(process, "generate")
    (fork_server,) = psutil.Process(process.pid).children()
    return process, *fork_server.children()


def test_workers_end_when_only_snakemake_is_killed(fresh):
    process, worker = start_endless_job(fresh)
    process.kill()
    process.communicate(timeout=60)  # The pipe stays open while any descendant lives.
    assert not worker.is_running()


def test_ctrl_c_is_not_reported_as_failed_job(fresh):
    process, worker = start_endless_job(fresh, start_new_session=True, preexec_fn=restore_sigint)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert "The run was interrupted" in output
    assert "killed" not in output
    assert not worker.is_running()


def test_worker_that_dies_fails_its_job_with_the_cause(fresh):
    process, worker = start_endless_job(fresh)
    worker.kill()
    output = process.communicate()[0]
    assert "killed, possibly out of memory" in output
    assert "In the cell " in output
    assert process.returncode == 1
    assert not list(fresh.results.glob("work/scratch/*/*"))


def test_table_edited_during_its_scan_gives_no_result(fresh):
    table = fresh.directory / "table.csv"
    table.write_text("a,b\n" + "".join(f"{i * 37 % 101}.5,{i * i % 89}.5\n" for i in range(60)))
    fresh.config |= {"sweeps": [], "datasets": [{"name": "mine", "path": "table.csv"}]}
    fresh.customize_interpreter(EDIT_WHILE_DRAWING)
    assert "code or data changed during the run" in fresh.run_to_failure(status=2)
    assert not list(fresh.results.glob("work/scan/*"))


def test_run_continues_without_file_locks(study):
    study.customize_interpreter(NO_LOCKS)
    (study.results / "report.html").unlink()
    study.run()
    assert "no locks" in study.output
    assert (study.results / "report.html").exists()
