"""Entry point of `--executor entrospace`. Snakemake finds a plug-in by its package name."""

from snakemake_interface_executor_plugins.settings import CommonSettings

from entrospace.execution.executor import WorkerPoolExecutor as Executor

common_settings = CommonSettings(
    non_local_exec=False,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    auto_deploy_default_storage_provider=False,
)

__all__ = ["Executor", "common_settings"]
