"""Forked processes, for work in pure Python such as drawing figures."""

import os
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar

# Only entrospace's own programs raise it, since forking a caller's threads could deadlock.
PROCESS_COUNT = ContextVar("process_count", default=1)


def map_in_forks[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task]
) -> list[Result]:
    """Map `work` over `tasks` in `PROCESS_COUNT` processes. Only the results must be picklable.

    The caller repeats the tasks of a child that fails, and so raises their exceptions itself.
    """
    # macOS's system libraries, NumPy's BLAS among them, are not usable after a fork.
    count = min(PROCESS_COUNT.get(), len(tasks)) if sys.platform == "linux" else 1
    children = {first: _start_child(work, tasks[first::count]) for first in range(1, count)}
    results = dict[int, Result]()
    try:
        results |= {index: work(tasks[index]) for index in range(0, len(tasks), max(count, 1))}
    finally:
        for first, (pid, descriptor) in children.items():
            with os.fdopen(descriptor, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
                results |= zip(range(first, len(tasks), count), pickle.load(pipe), strict=True)
            os.waitpid(pid, 0)
    return [results[i] if i in results else work(task) for i, task in enumerate(tasks)]


def _start_child[Task](work: Callable[[Task], object], tasks: Sequence[Task]) -> tuple[int, int]:
    """Fork a child, and return its process id and the pipe to which it writes its results."""
    read_end, write_end = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()  # Warns of the idle threads of BLAS and Arrow, which have fork handlers.
    if pid:
        os.close(write_end)
        return pid, read_end
    try:
        os.close(read_end)
        with os.fdopen(write_end, "wb") as pipe:
            pickle.dump(list(map(work, tasks)), pipe)
    finally:
        os._exit(0)
