"""The commands that run a study, write an example config, and inspect a dataset."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from entrospace.cli.errors import exit_on_input_error
from entrospace.errors import InputError, escape_control_characters, prefix_input_errors

ConfigFile = Annotated[Path | None, Option(help="Keys that override the full study's.")]


def study(
    configfile: ConfigFile = None,
    cores: Annotated[int | None, Option(min=1, help="By default, all.")] = None,
    profile: Annotated[Literal["default", "slurm"], Option(help="Where jobs run.")] = "default",
    log: Annotated[
        bool, Option("--log", help="Print Snakemake's log, not a progress bar.")
    ] = False,
    snakemake: Annotated[
        list[str] | None, Argument(help="Sweeps to run, and after -- Snakemake's options.")
    ] = None,
) -> None:
    """Run the study in this directory, and write its report.

    Example: entrospace study --configfile starter.yaml --cores 2
    """
    from entrospace.config.model import PROJECT
    from entrospace.config.yaml_file import read_yaml
    from entrospace.execution.fork_server import ENVIRONMENT

    is_local = profile == "default"
    launcher = "entrospace.execution.launch" if is_local else "snakemake"
    command = [sys.executable, "-P", "-m", launcher, *(snakemake or [])]
    command += ["--snakefile", str(PROJECT / "Snakefile")]
    command += ["--workflow-profile", str(PROJECT / "profiles" / profile)]
    command += ["--logger-entrospace-full"] * log
    if cores or is_local:
        command += ["--cores", str(cores or "all")]
    if configfile:
        # Snakemake reads the file first, and would not say where its syntax is wrong.
        with exit_on_input_error(), prefix_input_errors(configfile):
            read_yaml(configfile)
        command += ["--configfile", str(configfile)]
    if snakemake or log or not _report_if_current([configfile] if configfile else []):
        os.execve(sys.executable, command, os.environ | (ENVIRONMENT if is_local else {}))


def _report_if_current(files: list[Path]) -> bool:
    """Print the summary if the results are up to date, which saves starting Snakemake."""
    from entrospace.config.checks import load_config
    from entrospace.config.model import read_config
    from entrospace.execution.publishing import MANIFEST

    # Snakemake's run reports any error.
    with suppress(InputError, OSError):
        if Path(read_config(files).results, MANIFEST).exists():
            from entrospace.execution.plan import Plan
            from entrospace.execution.run_summary import summarize_run

            config = load_config([file.absolute() for file in files])
            if Plan(config).get_report().is_published:
                print("Nothing to be done.", *summarize_run(config), sep="\n", file=sys.stderr)
                return True
    return False


_EXAMPLES = "starter, own_method, benchmark, compare, overlapping, wide, heavy_tailed, classroom"


def init(
    example: Annotated[str, Argument(help=f"{_EXAMPLES}, quick or full.")] = "starter",
) -> None:
    """Write a config to start from into this directory.

    Example: entrospace init own_method
    """
    from entrospace.config.model import PROJECT
    from entrospace.config.validation_errors import require_known_name

    directory = PROJECT / "config"
    examples = {path.stem: path for path in sorted(directory.glob("examples/*.yaml"))}
    examples |= {"quick": directory / "quick.yaml", "full": directory / "config.yaml"}
    examples |= {"compare": directory / "compare.yaml"}
    with exit_on_input_error():
        require_known_name("example", example, examples)
        sources = sorted(examples[example].parent.glob(f"{examples[example].stem}.*"))
        copies = {Path(source.name).with_stem(example): source for source in sources}
        if example == "compare":
            copies |= {path.relative_to(directory): path for path in directory.glob("peers/*.*")}
        if existing := [copy for copy in copies if os.path.lexists(copy)]:
            raise InputError(f"{existing[0]} exists already; move it, or use another directory")
        for copy, source in copies.items():
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(source.read_bytes())
    print(f"Wrote {', '.join(map(str, copies))}. To run it:")
    print(f"  entrospace study --configfile {example}.yaml")


def inspect(
    cell: Annotated[str, Argument(help="A value of the cell column of a study's table.")],
    replicate: Annotated[int, Option(help="Counted from 0.")] = 0,
    configfile: ConfigFile = None,
    results: Annotated[Path | None, Option(help="The directory of the cell's run.")] = None,
) -> None:
    """Explain one dataset of a sweep: its truth, its matrix, and what each method missed or added.

    The data, truth and figures go to inspect/ in the results directory.

    Example: entrospace inspect grid-5f0c2a91be --replicate 3
    """
    from entrospace.config.checks import load_config
    from entrospace.config.model import Config
    from entrospace.config.study import find_study
    from entrospace.reporting.output_directory import OutputDirectory, format_manifest_name

    with exit_on_input_error():
        if configfile and not results:
            results = Path(load_config([configfile]).results)
        results = results or _find_run_directory(cell)
        if not (results / "provenance.json").is_file():
            raise InputError(f"{results} has no provenance.json; give a finished run as --results")
        # Use the recorded config, since the file may have changed after the run.
        config = Config.parse(json.loads((results / "provenance.json").read_bytes())["config"])
        name = config.find_cell(cell)[0].study
        if not (explain := find_study(name).inspect):
            raise InputError(f"{cell} is a cell of the {name} study, which has nothing to inspect")
        text, files = explain.load()(config, cell, replicate)
        directory = results / "inspect" / f"{cell}_{replicate}"
        OutputDirectory(directory, format_manifest_name("inspect")).write(files)
    print(*map(escape_control_characters, text.splitlines()), sep="\n")
    print(f"\nThe data, truth and matrices are in {directory}")


def _find_run_directory(cell: str) -> Path:
    timings = sorted([*Path().glob("*/timings.csv"), *Path().glob("*/*/timings.csv")])
    runs = [file.parent for file in timings if f",{cell},".encode() in file.read_bytes()]
    if len(runs) > 1:
        raise InputError(f"{cell} is in {' and '.join(map(str, runs))}; choose one with --results")
    return runs[0] if runs else Path("results")
