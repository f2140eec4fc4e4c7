# Later steps have priority, so each core holds the scratch data of one batch at a time.


rule generate:
    """Generate one batch of a cell's datasets, with their ground truth."""
    output:
        temp(f"{work}/scratch/generate/{{job}}{context.scratch_suffix}"),
    log:
        f"{work}/logs/generate/{{job}}.log",
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="studies.recovery.compute:generate_datasets",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule discretize:
    """Discretize every variable, by nested means and by equal counts."""
    input:
        rules.generate.output,
    output:
        temp(f"{work}/scratch/discretize/{{job}}{context.scratch_suffix}"),
    log:
        f"{work}/logs/discretize/{{job}}.log",
    priority: 1
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="studies.recovery.compute:discretize_datasets",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule mce:
    """Compute the maximum conditional entropy and G statistic of every pair of variables."""
    input:
        rules.discretize.output,
    output:
        temp(f"{work}/scratch/mce/{{job}}{context.scratch_suffix}"),
    log:
        f"{work}/logs/mce/{{job}}.log",
    priority: 2
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="studies.recovery.compute:compute_mce_matrices",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule score:
    """Score each built-in method against the ground truth."""
    input:
        rules.generate.output,
        rules.discretize.output,
        rules.mce.output,
    output:
        f"{work}/batches/score/{{job}}.zip",
    log:
        f"{work}/logs/score/{{job}}.log",
    priority: 3
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="studies.recovery.compute:score_methods",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule score_own:
    """Score an external method. It regenerates the datasets, so it can rerun alone."""
    output:
        f"{work}/batches/score_own/{{job}}.zip",
    log:
        f"{work}/logs/score_own/{{job}}.log",
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="studies.recovery.external:score_external_method",
        task=context.get_task,
    shell:
        STEP_COMMAND
