from concurrent.futures import ThreadPoolExecutor
from threading import Event

import sklearn.cluster  # noqa: F401  It loads OpenMP.
from threadpoolctl import threadpool_info, threadpool_limits

from entrospace.runtime.blas import limit_blas_threads


def get_blas_threads():
    return {library["num_threads"] for library in threadpool_info()}


def test_limit_is_released_by_last_thread():
    entered, left = Event(), Event()

    def run_second_thread():
        with limit_blas_threads():
            entered.set()
            assert left.wait(60)
            return get_blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        with limit_blas_threads():
            seen = pool.submit(run_second_thread)
            assert entered.wait(60)
        left.set()
        assert seen.result() == {1}
        assert get_blas_threads() == {2}
