"""The last lines of a run: its findings and method failures, or the cause of its error."""

import csv
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from entrospace.config.model import Config
from entrospace.errors import escape_control_characters

# After an InputError, a job's log ends with a blank line, this marker and the message.
INPUT_ERROR_MARKER = "Error: "
_MAX_FINDINGS, _MAX_FAILURES, _MAX_LOG_LINES, _MAX_WIDTH = 6, 5, 15, 400


def summarize_run(config: Config) -> list[str]:
    results = Path(config.results)
    failures = list(_iter_method_failures(config))
    if len(failures) > _MAX_FAILURES:
        omitted = len(failures) - _MAX_FAILURES + 1
        failures[-omitted:] = [
            f"and {omitted} more; see the column `error` in {results / 'tables'}"
        ]
    lines = []
    for heading, entries in {"Findings": _read_findings(results), "Failures": failures}.items():
        lines += [heading] * bool(entries)
        lines += [f"  {textwrap.shorten(line, _MAX_WIDTH, placeholder=' ...')}" for line in entries]
    return [*map(escape_control_characters, lines), f"The report is {results / 'report.html'}"]


def summarize_failed_jobs(logs: Sequence[Path]) -> tuple[str, bool]:
    """Return the distinct tails of failed jobs' `logs`, and whether all are input errors."""
    causes: dict[str, Path] = {}
    for log in filter(Path.is_file, logs):
        text = log.read_text("utf-8", "replace").rstrip()
        _, marker, cause = text.rpartition(f"\n\n{INPUT_ERROR_MARKER}")
        causes.setdefault(INPUT_ERROR_MARKER + cause if marker else text, log)
    causes.pop("", None)
    lines = []
    for cause, log in list(causes.items())[:2]:
        lines += [
            *map(escape_control_characters, cause.splitlines()[-_MAX_LOG_LINES:]),
            f"The job's log is {log}",
        ]
    return "\n".join(lines), bool(causes) and all(c.startswith(INPUT_ERROR_MARKER) for c in causes)


def _read_findings(results: Path) -> list[str]:
    """Read the report's main results or, if it has none, its first verdicts."""
    with (results / "tables/findings.csv").open(encoding="utf-8", newline="") as file:
        verdicts = [f"{row['claim']} Verdict: {row['verdict']}." for row in csv.DictReader(file)]
    return ((results / "summary.txt").read_text("utf-8").splitlines() or verdicts)[:_MAX_FINDINGS]


def _iter_method_failures(config: Config) -> Iterator[str]:
    """Yield each failing method's failure count in a sweep, with its most frequent error."""
    for study in dict.fromkeys(sweep.study for sweep in config.sweeps):
        path = Path(config.results, "tables", f"{study}.csv")
        if not path.exists():
            continue
        attempts: Counter[tuple[str, str]] = Counter()
        causes: dict[tuple[str, str], Counter[str]] = {}
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            for row in rows if "error" in (rows.fieldnames or ()) else ():
                attempts[key := (row["sweep"], row.get("method") or "a method")] += 1
                if row["error"]:
                    causes.setdefault(key, Counter())[row["error"]] += 1
        for (sweep, method), counts in causes.items():
            fraction = f"{counts.total():,} of {attempts[sweep, method]:,}"
            yield f"{method} failed {fraction} times in {sweep}: {counts.most_common(1)[0][0]}"
