rule summarize:
    """Concatenate the batches of one sweep into one table."""
    input:
        context.get_inputs,
    output:
        f"{work}/summarize/{{job}}.zip",
    log:
        f"{work}/logs/summarize/{{job}}.log",
    priority: 4
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="execution.gather:gather_batches",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule figures:
    """Build a sweep's figures, findings and summary tables."""
    input:
        context.get_inputs,
    output:
        f"{work}/figures/{{job}}.zip",
    log:
        f"{work}/logs/figures/{{job}}.log",
    priority: 4
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="paper.sweep:build_sweep_report",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule report:
    """Publish the page and all other files under their fixed names, and write the manifest."""
    input:
        context.get_inputs,
    output:
        f"{work}/report/{{job}}.zip",
    log:
        f"{work}/logs/report/{{job}}.log",
    localrule: True
    threads: context.get_threads
    resources:
        mem_mb=context.get_mem_mb,
        runtime=context.get_runtime,
    params:
        entrospace_step="execution.publishing:publish_report",
        task=context.get_task,
    shell:
        STEP_COMMAND


rule published_file:
    """Accept a fixed name as a target. Without this rule, an outdated file would satisfy it."""
    input:
        context.get_published_file_inputs,
    output:
        report(
            update(f"{context.results}/{{file}}"),
            caption="../report/file.rst",
            category=context.get_category,
        ),
    log:
        f"{work}/logs/published_file/{{file}}.log",
    wildcard_constraints:
        file=context.published_file_pattern,
    localrule: True
    params:
        caption=context.get_caption,
    shell:
        "touch -c {output:q}"


for target in context.plan.config.targets:

    rule:
        name:
            target
        input:
            context.get_report,
