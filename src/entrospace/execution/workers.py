"""Persistent worker processes, which keep their imports and last results between jobs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

from entrospace.execution.fork_server import ForkServer
from entrospace.execution.request import Request

_early_servers: list[ForkServer] = []


@contextmanager
def start_server_early() -> Iterator[None]:
    """Fork a server for the next `WorkerPool`. See `ForkServer` for the preconditions."""
    _early_servers.append(ForkServer(fork=True))
    try:
        yield
    finally:
        while _early_servers:
            _early_servers.pop().kill()


@dataclass(eq=False)
class Worker:
    """The connection to a worker process. `retained` has the paths of its in-memory outputs."""

    connection: Connection
    retained: set[str] = field(default_factory=set)


class WorkerPool:
    """Workers that start on demand. A job goes to the worker that retains its inputs, if idle.

    They trust `source_status`, the plan's `digests.verified_status`, and so hash no source again.
    """

    def __init__(self, source_status: object) -> None:
        self._source_status = source_status
        self._server: ForkServer | None = None
        self._idle: list[Worker] = []

    def acquire(self, request: Request) -> Worker:
        """Reserve a worker for `run`. Only one thread may call this."""
        if not self._idle:
            if self._server is None:
                self._server = _early_servers.pop() if _early_servers else ForkServer()
            return Worker(self._server.fork_worker(request.step, self._source_status))
        # Among equals, the most recently used worker has imported the most.
        worker = min(
            reversed(self._idle),
            key=lambda w: (w.retained.isdisjoint(request.inputs), len(w.retained)),
        )
        self._idle.remove(worker)
        return worker

    def run(self, worker: Worker, request: Request) -> bool:
        """Run the job, release the worker, and return whether the job succeeded."""
        try:
            worker.connection.send(request)
            succeeded, worker.retained = worker.connection.recv()
        except EOFError, ConnectionError:
            worker.connection.close()
            (log := Path(request.log)).parent.mkdir(parents=True, exist_ok=True)
            with log.open("a") as file:
                print("The job's process was killed, possibly out of memory.", file=file)
            return False
        self._idle.append(worker)
        return bool(succeeded)

    def close(self) -> None:
        """Let the idle workers exit, and kill the others."""
        while self._idle:
            with self._idle.pop().connection as connection, suppress(ConnectionError):
                connection.send(None)
                connection.poll(None)
        server, self._server = self._server, None
        if server:
            server.close()
