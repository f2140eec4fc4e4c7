"""Thread pools for code that releases the GIL, sized by numba's thread limit."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numba

# A chunk of this many cells fits in the CPU cache.
CHUNK_CELLS = 3 << 16


def get_thread_count() -> int:
    """Return the thread count that `NUMBA_NUM_THREADS` or `numba.set_num_threads` allows.

    `numba.get_num_threads` would start OpenMP, after which a forked child dies in parallel code.
    So it is asked only if the caller has started numba's threads already.
    """
    try:
        numba.threading_layer()
    except ValueError:
        return int(numba.config.NUMBA_NUM_THREADS)
    return int(numba.get_num_threads())


def map_in_threads[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], *, worthwhile: bool
) -> list[Result]:
    """Map `work` over `tasks`. No thread outlives the call, so the process can fork."""
    threads = get_thread_count() if worthwhile else 1
    if threads == 1:
        return list(map(work, tasks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


def split_into_chunks(shape: tuple[int, ...], min_rows: int = 16) -> list[slice]:
    """Split rows into slices of at least `min_rows`, independent of the thread count."""
    row_count, width = shape
    step = max(CHUNK_CELLS // max(width, 1), min_rows)
    return [slice(start, start + step) for start in range(0, max(row_count, 1), step)]


def map_chunks[Result](
    work: Callable[[slice], Result], shape: tuple[int, ...], min_rows: int = 16
) -> list[Result]:
    """Map `work` over the row chunks of `shape`, in threads if there are over two."""
    chunks = split_into_chunks(shape, min_rows)
    return map_in_threads(work, chunks, worthwhile=len(chunks) > 2)
