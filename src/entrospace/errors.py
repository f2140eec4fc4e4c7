"""The exception for invalid input, and checks of arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Invalid data, file or argument. The message names the value and what is expected.

    The command prints the message and exits with status 2. Any other exception is a bug, and
    shows its traceback.

    Examples
    --------
    >>> import entrospace
    >>> try:
    ...     entrospace.gigr([0, 1, 1], [0, 1])
    ... except entrospace.InputError:
    ...     print("refused")
    refused
    """


@contextmanager
def prefix_input_errors(location: object) -> Iterator[None]:
    """Prefix the message of an `InputError` with `location`, such as a file or a key."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def check_count(name: str, value: object, minimum: int) -> None:
    """Raise an InputError unless `value` is an integer >= `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer >= {minimum}, not {value!r}")


def check_seed(random_state: object) -> None:
    """Raise an InputError unless `random_state` can seed NumPy's generator."""
    from numpy.random import Generator, RandomState  # the command's help must not load NumPy

    if not isinstance(random_state, RandomState | Generator | None):
        check_count("random_state", random_state, 0)


def resolve_seed(random_state: Any) -> int:
    """Validate `random_state`, and convert it to the integer seed that all stages of a call share.

    A RandomState or Generator is advanced by one draw. None draws from NumPy's global state, as in
    scikit-learn.
    """
    import numpy as np

    check_seed(random_state)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int((np.random if random_state is None else random_state).choice(2**31 - 1))


def escape_control_characters(text: str) -> str:
    r"""Escape the control characters of `text`, so that a terminal does not execute them.

    >>> print(escape_control_characters("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
