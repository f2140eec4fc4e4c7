"""Report invalid input with exit status 2."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from entrospace.errors import InputError, escape_control_characters


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """Print an input or system error without a traceback, and exit. Other exceptions propagate."""
    try:
        yield
    except BrokenPipeError:
        raise  # Typer exits silently when stdout is closed.
    except (InputError, OSError, MemoryError) as error:
        cause = "there is not enough memory" if isinstance(error, MemoryError) else str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        lines = map(escape_control_characters, cause.split("\n"))
        print("Error:", "\n".join(lines), file=sys.stderr)
        raise typer.Exit(2) from None
