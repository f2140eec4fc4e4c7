"""Run Snakemake as `entrospace study` does, in forks of a process that has imported everything.

Each line of input is a JSON list: a directory, an output file and Snakemake's arguments. Each line
of output is an exit status. Imports are two thirds of a small run's time.
"""

import gc
import importlib
import json
import os
import sys

import entrospace
from entrospace.config.study import list_studies
from entrospace.execution import fork_server, launch
from entrospace.execution.digests import compute_source_digest

MODULES = ["snakemake.cli", "smart_open", "pyarrow.dataset", *fork_server.LIBRARIES]
MODULES += [f"matplotlib.backends.backend_{name}" for name in ("pdf", "svg")]
MODULES += [f"entrospace.execution.{name}" for name in ("context", "job", "datasets", "gather")]
MODULES += ["entrospace.paper.document", "entrospace.studies.recovery.baselines"]


def fill_caches():
    gc.set_threshold(100_000)
    modules = [*MODULES]
    for study in list_studies().values():
        modules += [part.module for part in (study.scores, study.claims, study.presentation)]
    for module in modules:
        importlib.import_module(module)
    compute_source_digest([module for module in modules if module.startswith("entrospace")])
    entrospace.mce_matrix(entrospace.subspace_clusters().values)
    gc.freeze()


def serve_runs():
    while line := sys.stdin.readline():
        directory, output, *arguments = json.loads(line)
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        os.chdir(directory)
        descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(descriptor, stream.fileno())
        sys.argv[1:] = arguments
        launch.run_snakemake()


if __name__ == "__main__":
    fill_caches()
    serve_runs()
