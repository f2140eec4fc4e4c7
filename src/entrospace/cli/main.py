"""The `entrospace` command. Each subcommand imports its code when run, to keep `--help` fast."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import entrospace
from entrospace.cli import archive, workflow
from entrospace.cli import options as o
from entrospace.errors import prefix_input_errors
from entrospace.runtime.processes import PROCESS_COUNT

if TYPE_CHECKING:
    from entrospace.cli.request import Request
    from entrospace.reporting.command_report import CommandReport

_MAX_PROCESSES = 4

app = typer.Typer(
    help="Which variables belong together, which rows cluster in them, and whether to trust it.",
    epilog="Example: entrospace scan table.csv --out results",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(requested: bool) -> None:
    if requested:
        print("entrospace", entrospace.__version__)
        raise typer.Exit


_VERSION = Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def _register_global_options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@app.command(epilog="Example: entrospace scan penguins.csv --target species --out penguins")
@o.add_table_options("scan")
def scan(
    request: Request,
    columns: o.Columns = None,
    target: o.Target = None,
    alpha: Annotated[float, Option(help="The family-wise error rate.")] = 0.05,
    classing: Annotated[o.Classing, Option(help="How numbers are discretized.")] = "equal_count",
    triples: Annotated[bool, Option("--triples", help="Also test three-way interactions.")] = False,
    seed: o.Seed = 0,
) -> CommandReport:
    """Find the dependent variables of a table, and the clusters of its rows."""
    from entrospace.reporting.scan import build_scan_report

    table, keys = request.load_table(columns, target)
    with prefix_input_errors(request.file):
        result = entrospace.scan(
            table,
            target=target,
            alpha=alpha,
            classing=classing,
            triples=triples,
            random_state=seed,
            progress=request.progress,
        )
    return build_scan_report(request.file.name, table, keys, result)


@app.command(epilog="Example: entrospace stability wine.csv --out wine")
@o.add_table_options("stability")
def stability(
    request: Request,
    columns: o.Columns = None,
    k_max: Annotated[int, Option(min=1, help="The largest k to consider.")] = 16,
    k: Annotated[int | None, Option(min=2, help="Also test a clustering at this k.")] = None,
    clusterer: Annotated[
        o.Family | None, Option(metavar="NAME", help=f"Also test one of: {o.FAMILIES}.")
    ] = None,
    under: Annotated[
        Literal["restart", "resample", "noise"] | None,
        Option(help="What varies between runs: resample; restart for --k or --clusterer."),
    ] = None,
    runs: Annotated[
        int | None, Option(min=2, help="Runs of a test: 10; 20 for --k or --clusterer.")
    ] = None,
    seed: o.Seed = 0,
) -> CommandReport:
    """Choose the number of clusters, describe them, and measure their stability."""
    from entrospace.reporting.stability import StabilityTest, build_stability_report, retest_choice

    table, keys = request.load_table(columns)
    extra_test = None
    with prefix_input_errors(request.file):
        request.progress("Choosing k")
        choice = entrospace.choose_k(table, k_max=k_max, random_state=seed)
        request.progress(f"Testing k = {choice.k}")
        k_test = retest_choice(table, choice, k_max=k_max, seed=seed, under=under, runs=runs)
        # With a single cluster there is no partition to retest, so `under` and `runs` apply here.
        if k or clusterer or under == "restart" or (choice.k == 1 and (under or runs)):
            k = k or max(choice.k, 2)
            request.progress(f"Testing k = {k}")
            name = clusterer or "centroid"
            result = entrospace.stability(
                table, name, k=k, under=under or "restart", runs=runs or 20, random_state=seed
            )
            extra_test = StabilityTest(name, k, result)
    return build_stability_report(request.file.name, table, keys, choice, k_max, k_test, extra_test)


@app.command(epilog="Example: entrospace gigr wine.csv --x alcohol,proline --y hue")
@o.add_table_options("gigr")
def gigr(
    request: Request,
    other: Annotated[Path | None, Argument(help="A file with the same rows, for y.")] = None,
    x: Annotated[o.Names, Option(metavar="A,B", help="The columns of x.")] = None,
    y: Annotated[o.Names, Option(metavar="A,B", help="The columns of y.")] = None,
    x_clusterer: o.Clusterer = "centroid",
    y_clusterer: o.Clusterer = "centroid",
    k: Annotated[int | None, Option(min=2, help="Clusters per side; grows with the rows.")] = None,
    seed: o.Seed = 0,
) -> CommandReport:
    """Test and measure the dependence between two sets of columns."""
    from entrospace.cli.sides import load_sides
    from entrospace.reporting.dependence import build_dependence_report

    files = [request.file, other] if other else [request.file]
    is_same = x_clusterer == y_clusterer
    first, second, keys = load_sides(request, files, x, y, same_clusterer=is_same)
    sources = [file.name for file in files]
    with prefix_input_errors(" and ".join(sources)):
        request.progress("Clustering")
        result = entrospace.table_gigr(
            first, second, x_clusterer=x_clusterer, y_clusterer=y_clusterer, k=k, random_state=seed
        )
    return build_dependence_report(sources, first, second, keys, result)


app.command()(workflow.study)
app.command()(workflow.init)
app.command()(workflow.inspect)
app.command("archive")(archive.archive_run)
app.command("reproduce")(archive.reproduce_run)
app.command("diff")(archive.diff_runs)


def run_program() -> None:
    """Run `app` with the settings that only the owner of a process may change."""
    gc.set_threshold(100_000)  # Imports create many objects and little garbage.
    PROCESS_COUNT.set(_MAX_PROCESSES)
    try:
        app(prog_name="entrospace")
    finally:
        gc.freeze()  # Finalization would traverse the libraries' objects several times.
