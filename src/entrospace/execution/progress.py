"""Snakemake's logger plug-in: a progress bar, any errors, and the summary of the run."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rich import progress
from rich.console import Console
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase

# Without a terminal, this many progress lines are printed.
_PROGRESS_LINES = 4


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):  # type: ignore[misc]
    full: bool = field(default=False, metadata={"help": "Print Snakemake's log, and no bar."})


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    """Print progress in place of the log, except in a dry run or a command such as `--list`.

    A record may carry `summarize`, a function that returns the last lines of a successful run.
    """

    writes_to_stream, writes_to_file = True, False
    has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        common: Any = self.common_settings
        self._full = getattr(self.settings, "full", False) or common.dryrun or common.verbose
        self._stream = sys.stdout if common.stdout else sys.stderr
        self._running = self._failed = self._job_failed = False
        self._summarize: Callable[[], list[str]] = list
        self._line_count = 0
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            "jobs,",
            progress.TimeElapsedColumn(),
            "so far, about",
            progress.TimeRemainingColumn(),
            "left",
            console=Console(file=self._stream, no_color=common.nocolor or None),
            refresh_per_second=2,
            # Jobs differ much in length, so the time left follows the mean of many.
            speed_estimate_period=3600,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", start=False)

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        self._running |= event == LogEvent.WORKFLOW_STARTED
        self._failed |= record.levelno >= logging.ERROR
        self._job_failed |= event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR)
        if "summarize" in fields:
            self._summarize = fields["summarize"]
        elif record.funcName == "auto_report" and record.levelno == logging.WARNING:
            return  # --report warns of each file without the metadata that the profile drops.
        elif self._full or not self._running:
            self._print_text(self.format(record))
        elif event == LogEvent.RUN_INFO:
            self._update_progress(0, fields["stats"]["total"])
        elif event == LogEvent.PROGRESS:
            self._update_progress(fields["done"], fields["total"])
        elif self._job_failed and record.levelno >= logging.ERROR:
            # Snakemake's records of a failed job quote its whole command, and not the cause.
            if "is_cause" in fields or fields.get("exception", "RuleException") != "RuleException":
                self._print_text(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._print_text(self.format(record))

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        if self._running and not self._failed and not self.common_settings.dryrun:
            is_idle = not (self._full or self._bar.tasks[0].started)
            self._print_text("\n".join(["Nothing to be done."] * is_idle + self._summarize()))
        self._running = False
        super().close()

    def _update_progress(self, done: int, total: int) -> None:
        self._bar.start_task(self._task)
        self._bar.update(self._task, completed=done, total=total)
        if self._bar.console.is_interactive:
            self._bar.start()
        elif done * _PROGRESS_LINES >= self._line_count * total:
            self._line_count = done * _PROGRESS_LINES // total + 1
            left = self._bar.tasks[0].time_remaining
            self._print_text(
                f"{done:,} of {total:,} jobs" + (f", about {left} s left" if left else "")
            )

    def _print_text(self, text: str) -> None:
        if text and self._bar.live.is_started:
            self._bar.console.out(text, highlight=False)
        elif text:
            print(text, file=self._stream, flush=True)
