"""Entry point of `--scheduler entrospace`. Snakemake finds a plug-in by its package name."""

from entrospace.execution.executor import PriorityScheduler as Scheduler

__all__ = ["Scheduler"]
