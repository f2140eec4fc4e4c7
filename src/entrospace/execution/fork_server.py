"""The fork server: a process that imports the libraries once, and forks every worker of a run.

`multiprocessing`'s own would import the parent's main script, Snakemake, again in each child.
"""

import gc
import importlib
import multiprocessing
import os
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

ENVIRONMENT = {
    # Parallel reductions have no fixed order, and results must not depend on the core count.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Of Numba's threading layers, this one is fork-safe.
    "NUMBA_THREADING_LAYER": "workqueue",
    "MPLBACKEND": "agg",
    # Otherwise glibc unmaps each job's arrays, and the next job pays for the page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# Imported until the first worker is requested. The steps must wait until the plan has hashed their
# sources; otherwise an edit in between would store old code's results under the new digest.
LIBRARIES = ["pandas", "numba.np.arraymath", "scipy.stats", "matplotlib.backends.backend_pdf"]
LIBRARIES += ["fontTools.subset", "pyarrow.dataset", "jinja2"]


class ForkServer:
    """A fork server. It and its workers end with `close`, or with the calling process.

    It is a new interpreter or, with `fork`, a copy of the caller, which must then have one thread
    and have started with `ENVIRONMENT`.
    """

    def __init__(self, *, fork: bool = False) -> None:
        self._control, server_end = Pipe()
        with server_end:
            if not fork:
                os.set_inheritable(server_end.fileno(), True)
                command = [sys.executable, "-P", "-m", __name__, str(server_end.fileno())]
                self._pid = os.posix_spawn(sys.executable, command, os.environ | ENVIRONMENT)
            elif pid := os.fork():
                self._pid = pid
            else:
                self._control.close()
                _run_and_exit(_serve_forks, server_end)

    def fork_worker(self, step: str, source_status: object) -> Connection:
        """Fork a worker that has imported `step`. If the server has died, it is at end of file."""
        connection, worker_end = Pipe()
        with worker_end, suppress(ConnectionError), _open_socket(self._control) as channel:
            self._control.send((os.getcwd(), step, source_status))  # noqa: PTH109
            socket.send_fds(channel, [b"\0"], [worker_end.fileno()])
        return connection

    def close(self) -> None:
        """Wait for the server to kill its workers and exit."""
        self._control.close()
        os.waitpid(self._pid, 0)

    def kill(self) -> None:
        """End a server that has no workers, without waiting for its imports."""
        os.kill(self._pid, signal.SIGKILL)
        self.close()


def _open_socket(connection: Connection) -> socket.socket:
    return socket.socket(fileno=os.dup(connection.fileno()))


def _run_and_exit(function: Callable[[Connection], None], connection: Connection) -> NoReturn:
    """Serve `connection` until it closes, and exit without the interpreter's slow finalization."""
    try:
        with suppress(EOFError, ConnectionError):
            function(connection)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _serve_forks(control: Connection) -> None:
    # Snakemake handles Ctrl-C and then closes the server; a dead worker would count as a failure.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Under the fork start methods numba creates a semaphore, which `os._exit` would leak.
    multiprocessing.set_start_method("spawn", force=True)
    gc.set_threshold(100_000)  # Imports create many objects and little garbage.
    # Importing pyarrow starts a thread of its allocator, jemalloc, which has fork handlers.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    for library in LIBRARIES:
        if not control.poll():
            importlib.import_module(library)
    worker_pids = []
    try:
        while True:
            directory, step, source_status = control.recv()
            with _open_socket(control) as channel:
                descriptors = socket.recv_fds(channel, 1, 1)[1]
            os.chdir(directory)
            from entrospace.execution import digests, job

            digests.verified_status |= source_status
            with suppress(Exception):  # The job imports it again, and logs the error.
                job.import_step(step)
            gc.freeze()
            with Connection(descriptors[0]) as connection:
                os.set_inheritable(connection.fileno(), False)
                if not (pid := os.fork()):
                    control.close()
                    _run_and_exit(_serve_jobs, connection)
            worker_pids.append(pid)
    finally:
        for pid in worker_pids:
            os.kill(pid, signal.SIGKILL)
        for pid in worker_pids:
            os.waitpid(pid, 0)


def _serve_jobs(connection: Connection) -> None:
    from entrospace.execution.job import run_job
    from entrospace.execution.methods.runner import open_runner

    retained: dict[str, object] = {}
    with open_runner():  # Keeps the hosts of external methods from one job to the next.
        while request := connection.recv():
            module_count = len(sys.modules)
            connection.send((run_job(request, retained), set(retained)))
            if len(sys.modules) > module_count:
                gc.freeze()  # Each full collection would traverse the libraries' objects.


if __name__ == "__main__":
    _run_and_exit(_serve_forks, Connection(int(sys.argv[1])))
