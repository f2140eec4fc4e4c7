"""Report the stage of a command on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

Progress = Callable[[str], object]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Announces compilation once. Loading from numba's cache sends no event."""

    is_announced = False

    def on_start(self, _: object) -> None:
        if not self.is_announced:
            self.is_announced = True
            print("Compiling for this machine, which later runs will not need ...", file=sys.stderr)

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a stage callback, which drives a spinner if standard error is a terminal."""
    with event.install_listener("numba:compile", _CompileNotice()):
        if not sys.stderr.isatty():
            yield lambda stage: None
            return
        from rich import console, progress

        columns = (progress.SpinnerColumn(), "{task.description}", progress.TimeElapsedColumn())
        terminal = console.Console(stderr=True)
        with progress.Progress(*columns, console=terminal, transient=True) as bar:
            task = bar.add_task("Reading", total=None)
            yield lambda stage: bar.update(task, description=stage, refresh=True)
