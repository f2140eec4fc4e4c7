"""A reentrant single-thread limit for BLAS and OpenMP."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from sys import modules
from threading import Lock

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = Lock()
_blas_limit = ExitStack()
_holder_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, since threads change the order of sums.

    It may be nested, and entered from several threads. The limit of BLAS holds for the whole
    process, so the first to enter sets it and the last to leave lifts it. That of OpenMP holds
    for the calling thread.
    """
    global _holder_count
    with _lock:
        blas, openmp = _find_thread_pools(len(modules))
        if any(library.num_threads != 1 for library in blas.lib_controllers):
            _release_control()
            _blas_limit.callback(_release_control)
            _blas_limit.enter_context(blas.limit(limits=1))
            _blas_limit.callback(_release_control)
        _holder_count += 1
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _lock:
            _holder_count -= 1
            if not _holder_count:
                _blas_limit.close()


def _release_control() -> None:
    """threadpoolctl ignores all threads but the first that set a limit of OpenBLAS."""
    OpenBLASController.clear_controlling_thread(force=True)


@lru_cache(maxsize=1)
def _find_thread_pools(_imported: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Find the loaded BLAS and OpenMP libraries, cached until the module count changes."""
    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")
