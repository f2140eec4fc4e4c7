"""Execution of a config: planning, digests, jobs, the Snakemake plug-ins and publishing."""
