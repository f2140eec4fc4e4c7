"""Snakemake's executor and scheduler plug-ins for a local run of many short jobs."""

import gc
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from operator import attrgetter
from typing import Any

from snakemake_interface_executor_plugins.executors.base import AbstractExecutor, SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry
from snakemake_interface_scheduler_plugins.base import SchedulerBase

from entrospace.execution.digests import verified_status
from entrospace.execution.request import Request
from entrospace.execution.workers import WorkerPool


class WorkerPoolExecutor(AbstractExecutor):  # type: ignore[misc]
    """Run jobs that have the parameter `entrospace_step` in persistent worker processes.

    All other jobs, such as those of an importing workflow, go to Snakemake's local executor.
    """

    def __init__(self, workflow: Any, logger: Any) -> None:
        super().__init__(workflow, logger)
        self._local = ExecutorPluginRegistry().get_plugin("local").executor(workflow, logger)
        self._pool = WorkerPool(verified_status)
        self._threads = ThreadPoolExecutor(sys.maxsize)  # The scheduler limits the concurrency.
        self._is_closed = False
        gc.freeze()  # The DAG lives until exit, so collections need not traverse it.

    def run_job(self, job: Any) -> None:
        if job.is_group() or job.benchmark or not (step := job.params.get("entrospace_step")):
            self._local.run_job(job)
            return
        paths = map(str, (*job.log, *job.output, *job.input))
        request = Request.from_arguments([step, job.params.task, str(job.threads), *paths])
        self.report_job_submission(info := SubmittedJobInfo(job))
        future = self._threads.submit(self._pool.run, self._pool.acquire(request), request)
        future.add_done_callback(partial(self._report_result, info))

    def _report_result(self, info: SubmittedJobInfo, future: Future[bool]) -> None:
        if self._is_closed:
            return  # The job was cancelled.
        if (error := future.exception()) is not None:
            self.workflow.scheduler.executor_error_callback(error)
        elif future.result():
            self.report_job_success(info)
        else:
            self.report_job_error(info)

    def shutdown(self) -> None:
        self._is_closed = True
        self._pool.close()
        self._threads.shutdown()
        self._local.shutdown()

    cancel = shutdown

    def handle_job_success(self, job: Any) -> None:
        pass

    def handle_job_error(self, job: Any) -> None:
        pass


class PriorityScheduler(SchedulerBase):  # type: ignore[misc]
    """Select ready jobs by first fit in order of priority, until no core is free."""

    def __post_init__(self) -> None:
        # Under any rate limit, each finished job adds one scheduling round per timespan for the
        # rest of the run. The command line cannot unset the limit, so drop one that cannot bind.
        settings = self.dag.workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        if limit and limit.max_jobs >= 1_000_000 and limit.timespan <= 1:
            settings.max_jobs_per_timespan = None

    def select_jobs(
        self,
        selectable_jobs: Sequence[Any],
        remaining_jobs: Sequence[Any],
        available_resources: Mapping[str, int],
        input_sizes: Mapping[Any, int],
    ) -> list[Any]:
        free, selected = dict(available_resources), []
        for job in sorted(selectable_jobs, key=attrgetter("priority"), reverse=True):
            required = job.scheduler_resources
            if all(required.get(name, 0) <= amount for name, amount in free.items()):
                selected.append(job)
                free = {name: amount - required.get(name, 0) for name, amount in free.items()}
                if free["_cores"] == 0:
                    break
        return selected
