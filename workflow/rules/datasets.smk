rule scan:
    """Find the blocks and clusters of a user's table, as a section of the report."""
    output:
        f"{work}/scan/{{job}}.zip",
    log:
        f"{work}/logs/scan/{{job}}.log",
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="execution.datasets:build_dataset_section",
        task=context.get_task,
    shell:
        STEP_COMMAND
