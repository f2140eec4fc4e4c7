"""Calibration of a method's alpha, so that methods are compared at equal false-alarm rates."""

import math
from collections.abc import Callable

_MAX_ALPHA = 0.9
_MAX_REDUCTION = 32
_BISECTION_STEPS = 5


def calibrate_alpha(
    has_finding: Callable[[int, float], bool], table_count: int, target: float
) -> tuple[float, float]:
    """Return the alpha whose false-alarm rate is `target`, and the rate at an alpha of `target`.

    `has_finding(index, alpha)` runs the method on one null table. A finding is taken to persist
    at any larger alpha, so each step of the bisection runs only on the undecided tables.
    """
    alarms = {index for index in range(table_count) if has_finding(index, target)}
    nominal_rate = len(alarms) / table_count
    # Just below the j-th smallest of n p-values, the expected rate is j / (n + 1).
    allowed = max(0, math.floor(target * (table_count + 1) + 1e-9) - 1)
    if len(alarms) > allowed:
        low, high, undecided = target / _MAX_REDUCTION, target, alarms
    else:
        low, high, undecided = target, max(target, _MAX_ALPHA), set(range(table_count)) - alarms
        allowed -= len(alarms)
    for _ in range(_BISECTION_STEPS):
        middle = math.sqrt(low * high)
        alarms = {index for index in sorted(undecided) if has_finding(index, middle)}
        if len(alarms) > allowed:
            high, undecided = middle, alarms
        else:
            low, undecided, allowed = middle, undecided - alarms, allowed - len(alarms)
    return low, nominal_rate
