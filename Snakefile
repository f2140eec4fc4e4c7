from entrospace.execution.context import STEP_COMMAND, WorkflowContext

context = WorkflowContext(workflow)
work = context.work


report: "workflow/report/workflow.rst"


wildcard_constraints:
    job=r"[0-9a-f_-]+",


onstart:
    context.start_run()


onsuccess:
    context.finish_run()


onerror:
    context.report_failure(log)


rule all:
    """Run every sweep and dataset of the config, and publish the report."""
    name:
        context.target_rule
    input:
        context.get_results,


rule prune_work:
    """Delete from work/ what the config does not use."""
    localrule: True
    run:
        context.prune_work()


include: "workflow/rules/subspaces.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/report.smk"
