"""Entry point of `--logger entrospace`. Snakemake finds a plug-in by its package name."""

from entrospace.execution.progress import LogHandler, LogHandlerSettings

__all__ = ["LogHandler", "LogHandlerSettings"]
