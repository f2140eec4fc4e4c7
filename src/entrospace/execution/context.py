"""The interface between the Snakefile and the plan: rule functions and handlers."""

import atexit
import fcntl
import logging
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger
from snakemake_interface_executor_plugins.settings import SharedFSUsage
from snakemake_interface_logger_plugins.common import LogEvent

from entrospace.config.checks import load_config
from entrospace.config.model import Config
from entrospace.errors import InputError, prefix_input_errors
from entrospace.execution import cache
from entrospace.execution.fork_server import ENVIRONMENT
from entrospace.execution.methods.environments import ensure_environment
from entrospace.execution.plan import Plan, PlannedReport
from entrospace.execution.publishing import MANIFEST, read_captions
from entrospace.execution.request import TRANSIENT_SUFFIX
from entrospace.execution.run_summary import summarize_failed_jobs, summarize_run

# Each retry of a job multiplies its memory and runtime requests by this factor.
_RETRY_FACTOR = 4
# Runs a step outside the worker pool. A pipe carries the arguments, which may exceed ARG_MAX.
STEP_COMMAND = (
    "printf '%s\\0' {params.entrospace_step} {params.task:q} {threads} {log:q} {output:q} {input:q}"
    f" | {' '.join(f'{name}={value}' for name, value in ENVIRONMENT.items())}"
    f" {shlex.quote(sys.executable)} -P -m entrospace.execution.job"
)


class WorkflowContext:
    """The plan of one Snakemake invocation. Each `get_*(wildcards)` method is a rule function."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._failed_logs: set[Path] = set()
        with _exit_on_input_error():
            _check_storage(workflow)
            config, notemp = _load_workflow_config(workflow), workflow.storage_settings.notemp
            self.plan = Plan(config, renew=workflow.is_main_process, pack=not notemp)
        self.is_main = workflow.modifier.is_main_snakefile()
        self._resolve_rule_name = workflow.modifier.modify_rulename
        # Imported without a prefix, the target must leave the name `all` to the importer.
        is_unprefixed = not self.is_main and self._resolve_rule_name("all") == "all"
        self.target_rule = "entrospace_all" if is_unprefixed else "all"
        self.results, self.work = self.plan.results, self.plan.work
        self.scratch_suffix = ".npz" if notemp else TRANSIENT_SUFFIX
        if workflow.is_main_process:
            logger.info(f"Results go to {self.results}", extra={"summarize": self._summarize})

    @property
    def published_file_pattern(self) -> str:
        """A regular expression for this config's files, so that an importer's do not match."""
        config = self.plan.config
        names, studies = "|".join(config.targets), "|".join(s.study for s in config.sweeps)
        return (
            r"report\.html|summary\.txt|timings\.csv|provenance\.json"
            rf"|tables/(findings|{studies})\.csv|(figures|tables)/({names})[_.][^/]+"
        )

    def get_task(self, wildcards: Any) -> str:
        return self.plan.get_job(wildcards.job).to_json()

    def get_threads(self, wildcards: Any) -> int:
        return self.plan.get_job(wildcards.job).threads

    def get_mem_mb(self, wildcards: Any, attempt: int) -> int:
        return int(self.plan.get_job(wildcards.job).mem_mb * _RETRY_FACTOR ** (attempt - 1))

    def get_runtime(self, wildcards: Any, attempt: int) -> int:
        return int(self.plan.get_job(wildcards.job).minutes * _RETRY_FACTOR ** (attempt - 1))

    def get_inputs(self, wildcards: Any) -> Any:
        """List a job's inputs. Their names are digests, so only `--forcerun` needs their mtimes."""
        files = list(self.plan.get_job(wildcards.job).inputs)
        return files if self._workflow.dag_settings.forcerun else ancient(files)

    def get_report(self, wildcards: Any) -> str:
        """Return the report job's output or, if it is published intact, only the manifest."""
        settings, report = self._workflow.dag_settings, self._plan_report()
        is_needed = not report.is_published or settings.forceall or settings.forcerun
        return report.output if is_needed else str(self.results / MANIFEST)

    def get_results(self, wildcards: Any) -> list[str]:
        """List the report and, under an option such as `--report` or `--dag`, its files."""
        return [self.get_report(wildcards), *(f"{self.results}/{f}" for f in self._captions)]

    def get_published_file_inputs(self, wildcards: Any) -> list[Any]:
        """List the report, and Snakemake's directory, which is touched if the report is outdated.

        Snakemake reruns a job whose output exists only if an existing input is newer.
        """
        report = self._plan_report()
        source = report.output if Path(report.output).exists() else self.get_report(wildcards)
        if report.is_published:
            return [ancient(source), ancient(".snakemake")]
        os.utime(".snakemake")
        return [ancient(source), ".snakemake"]

    def get_caption(self, wildcards: Any) -> str:
        return " ".join(self._captions.get(wildcards.file, "").split())

    def get_category(self, wildcards: Any) -> str:
        return Path(wildcards.file).parent.name.capitalize() or "Report"

    def start_run(self) -> None:
        """Lock the results directory, delete partial files, and prepare the external methods.

        Unlike Snakemake's lock, a `flock` is released however the process ends.
        """
        self.work.mkdir(parents=True, exist_ok=True)
        lock = (self.work / "lock").open("a")
        atexit.register(lock.close)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"Another run is writing to {self.results}.") from None
        except OSError:
            logger.warning("This file system has no locks: start only one run at a time here.")
        logger.addFilter(self._record_failure)
        # `Job.prepare` would warn that the report job created the output of `published_file`.
        logger.addFilter(lambda record: record.funcName != "prepare")
        cache.delete_partial_files(self.results)
        settings = self._workflow.dag_settings
        forced = [str(name) for name in settings.forcerun]
        if settings.forceall or any(name.endswith(("score_own", "experiment")) for name in forced):
            cache.delete_answers(self.work)
        jobs = [job.wildcards.get("job") or "" for job in self._workflow.dag.needrun_jobs()]
        for file, name in self.plan.find_required_environments(jobs).items():
            with _exit_on_input_error(), prefix_input_errors(f"method {name!r}"):
                ensure_environment(file)

    def finish_run(self) -> None:
        """Delete the scratch files of earlier runs or, with `--notemp`, write their index."""
        index = self.work / "batches.csv"
        if not self._workflow.storage_settings.notemp:
            cache.delete_scratch_files(self.work)
        elif not cache.write_batch_index(index, self.plan.batches):
            logger.warning(f"{index} is not an index of batches, and was not replaced.")

    def report_failure(self, snakemake_logs: list[str]) -> None:
        """Log the cause of each failed job. Exit with status 2 if all are input errors."""
        text, is_input_error = summarize_failed_jobs(sorted(self._failed_logs))
        names = {log.stem for log in self._failed_logs}
        cells = sorted({cell for batch, cell in self.plan.batches if batch in names})
        lines = [f"In the cell {', '.join(cells[:3])}:"] * bool(cells)
        lines += [text if names else "The run was interrupted. The same command resumes it."]
        lines += [f"Snakemake's log is {log}" for log in snakemake_logs]
        logger.error("\n".join(filter(None, lines)), extra={"is_cause": True})
        if is_input_error:
            raise SystemExit(2)

    def prune_work(self) -> None:
        """Delete the outputs and logs of jobs that are not in the plan."""
        sizes = cache.delete_unused_files(self.work, self.plan.list_names())
        print(f"Deleted {len(sizes):,} files, {sum(sizes) / 1e6:,.1f} MB, from {self.work}")

    def _plan_report(self) -> PlannedReport:
        names = {self._resolve_rule_name(name): name for name in self.plan.config.targets}
        return self.plan.get_report([names.get(t, t) for t in self._workflow.dag_settings.targets])

    @cached_property
    def _captions(self) -> dict[str, str]:
        """The files of `--report`. They are no targets of a run, which has an executor."""
        is_listed = not self._workflow.executor_plugin and self._plan_report().is_published
        return read_captions(self.results) if is_listed else {}

    def _record_failure(self, record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.JOB_ERROR:
            self._failed_logs.update(map(Path, vars(record)["log"]))
        return True

    def _summarize(self) -> list[str]:
        report = self._plan_report()
        is_published = report.is_published or Path(report.output).exists()
        return summarize_run(self.plan.config) if is_published else []


@contextmanager
def _exit_on_input_error() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def _load_workflow_config(workflow: Any) -> Config:
    """Load a module's `config:`, else the files of `configfile:` and of the command line.

    The files are parsed again, because Snakemake's loader accepts duplicate keys.
    """
    settings = workflow.config_settings
    declared = [Path(file) for file in workflow.configfiles if file not in settings.configfiles]
    files = [*declared, *settings.configfiles]
    if workflow.modifier.skip_configfile:
        # An importer may pass its whole config. A near miss of a key is still an error.
        keys = [k for k in workflow.config if get_close_matches(k, Config.model_fields, cutoff=0.8)]
        return load_config(files, values={key: workflow.config[key] for key in keys})
    is_main = workflow.modifier.is_main_snakefile()
    return load_config(files if is_main else settings.configfiles, settings.config_args)


def _check_storage(workflow: Any) -> None:
    """Reject the settings under which a job's paths differ from those that the plan holds."""
    settings, paths = workflow.storage_settings, workflow.modifier.path_modifier
    reason = (
        "jobs read the config, tables and methods, and write the results directory, by their "
        "paths, so all nodes must share one file system"
    )
    if not {SharedFSUsage.INPUT_OUTPUT, SharedFSUsage.SOURCES} <= set(settings.shared_fs_usage):
        raise InputError(f"--shared-fs-usage must include input-output and sources: {reason}")
    if settings.default_storage_provider:
        raise InputError(f"--default-storage-provider is not supported: {reason}")
    if paths.prefix:
        raise InputError("module: prefix is not supported; set the config key `results`")
