"""Options shared by the commands that read a table."""

import csv
from annotationlib import Format
from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from entrospace.cli.errors import exit_on_input_error


def _make_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


_FORMATS = "CSV, Excel, Parquet, Feather, Stata, SPSS, JSON or ARFF"
_File = Annotated[Path, typer.Argument(metavar="TABLE", help=f"A {_FORMATS} file.")]
Seed = Annotated[int, typer.Option(min=0, help="The random seed.")]
Family = Literal["centroid", "mixture", "hierarchical", "density", "graph", "grid"]
FAMILIES = ", ".join(get_args(Family))

Names = list[str] | None
Columns = Annotated[Names, _make_option("Use only these, even identifiers.", metavar="A,B")]
Target = Annotated[str | None, _make_option("Rank by dependence on this column.", metavar="NAME")]
Clusterer = Annotated[Family, typer.Option(metavar="NAME", help=f"One of: {FAMILIES}.")]
Classing = Literal["equal_count", "nested_means"]

_SHARED = {
    "out": Annotated[Path | None, _make_option("Write the report here.", metavar="DIR")],
    "as_json": Annotated[bool, _make_option("Print one JSON object.", "--json")],
    "exclude": Annotated[Names, _make_option("Omit these columns.", metavar="A,B")],
    "categorical": Annotated[Names, _make_option("Treat these as categories.", metavar="A,B")],
}
_DESIGN = {
    "subject": Annotated[str | None, _make_option("The column of subjects.", metavar="NAME")],
    "time": Annotated[str | None, _make_option("The column of times.", metavar="NAME")],
    "count": Annotated[str | None, _make_option("The column of case counts.", metavar="NAME")],
    "ordinal": Annotated[
        Names, _make_option("A column's ordered levels.", metavar="NAME=LOW,HIGH")
    ],
}
_DEFAULTS = {"as_json": False}
_READING = {
    "sheet": Annotated[str | None, _make_option("The sheet of a workbook.", metavar="NAME")],
    "header": Annotated[int | None, _make_option("The header's line; 0 for none.", metavar="LINE")],
    "delimiter": Annotated[str | None, _make_option(r"The delimiter; \t is tab.", metavar="CHAR")],
    "decimal": Annotated[str | None, _make_option("The decimal mark: . or ,", metavar="CHAR")],
    "day_first": Annotated[
        bool | None, _make_option("How to read 01/02/2024.", "--day-first/--month-first")
    ],
    "century": Annotated[
        int | None, _make_option("Two-digit years lie in the 100 years from this.", metavar="YEAR")
    ],
    "missing": Annotated[
        Names,
        _make_option("The cells that mean missing; '' for empty ones alone.", metavar="NA,-999"),
    ],
    "encoding": Annotated[
        str | None, _make_option("The encoding, such as cp1250.", metavar="NAME")
    ],
}


def add_table_options(command_key: str) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Decorate a function from `Request` to `CommandReport` with the shared options."""
    return partial(_wrap_command, command_key)


def _wrap_command(command_key: str, command: Callable[..., Any]) -> Callable[..., None]:
    @wraps(command, assigned=("__name__", "__doc__"))
    def run_with_options(**options: Any) -> None:
        reading = {name: options.pop(name) for name in _READING}
        if reading["delimiter"] == r"\t":
            reading["delimiter"] = "\t"
        if lists := reading["missing"]:
            reading["missing"] = [cell.strip() for cells in csv.reader(lists) for cell in cells]
        design = {name: options.pop(name) for name in _DESIGN}
        from entrospace.cli.request import run_command

        with exit_on_input_error():
            run_command(command, command_key, design=design, reading=reading, **options)

    # `Request` and `CommandReport` are imported for type checkers only.
    _, *specific = signature(command, annotation_format=Format.FORWARDREF).parameters.values()
    table = Parameter("table", Parameter.POSITIONAL_OR_KEYWORD, annotation=_File)
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=kind)
        for name, kind in (_SHARED | _DESIGN | _READING).items()
    ]
    run_with_options.__signature__ = Signature([table, *specific, *shared])  # type: ignore[attr-defined]
    return run_with_options
