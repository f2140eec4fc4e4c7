"""Snakemake's command, with a fork server that imports the libraries while Snakemake starts.

Run it as a script, with Snakemake's arguments and `fork_server.ENVIRONMENT`.
"""

import gc

from entrospace.execution.workers import start_server_early


def run_snakemake() -> None:
    gc.set_threshold(100_000)  # Imports create many objects and little garbage.
    with start_server_early():
        from snakemake.cli import main

        try:
            main()
        finally:
            gc.freeze()  # Finalization would traverse the libraries' objects several times.


if __name__ == "__main__":
    run_snakemake()
