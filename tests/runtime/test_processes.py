import os
import signal
import sys

import pytest

from entrospace.runtime.processes import PROCESS_COUNT, map_in_forks


@pytest.mark.parametrize("task_count", [0, 1, 2, 7])
@pytest.mark.parametrize("process_count", [1, 3])
def test_results_keep_order_and_come_from_each_process(task_count, process_count):
    with PROCESS_COUNT.set(process_count):
        results = map_in_forks(lambda i: (bytes([i]) * 10**6, os.getpid()), range(task_count))
    assert [value for value, _ in results] == [bytes([i]) * 10**6 for i in range(task_count)]
    expected = min(task_count, process_count if sys.platform == "linux" else 1)
    assert len({pid for _, pid in results}) == expected


@pytest.mark.parametrize("divisors", [[0, 1], [1, 0]])
def test_exception_of_any_process_is_raised(divisors):
    with PROCESS_COUNT.set(2), pytest.raises(ZeroDivisionError):
        map_in_forks(lambda divisor: 1 / divisor, divisors)


def test_tasks_of_killed_child_are_repeated():
    parent_pid = os.getpid()

    def negate_in_parent(value):
        if os.getpid() != parent_pid:
            os.kill(os.getpid(), signal.SIGKILL)
        return -value

    with PROCESS_COUNT.set(2):
        assert map_in_forks(negate_in_parent, [1, 2, 3, 4]) == [-1, -2, -3, -4]
