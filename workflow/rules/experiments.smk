rule experiment:
    """Run one batch of a study that has no rules of its own."""
    output:
        f"{work}/batches/experiment/{{job}}.zip",
    log:
        f"{work}/logs/experiment/{{job}}.log",
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="execution.batches:run_experiment",
        task=context.get_task,
    shell:
        STEP_COMMAND
