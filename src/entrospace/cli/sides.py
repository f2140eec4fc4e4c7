"""Load the two sets of columns that `entrospace gigr` compares, from one file or two."""

from pathlib import Path

import pandas as pd

from entrospace.cli.options import Names
from entrospace.cli.request import Request, parse_column_names
from entrospace.dependence.table_gigr import find_shared_columns
from entrospace.errors import InputError, prefix_input_errors
from entrospace.reporting.command_report import select_identifiers
from entrospace.tables.columns import as_table
from entrospace.tables.reading import read_table
from entrospace.tables.table import Table


def load_sides(
    request: Request, files: list[Path], x: Names, y: Names, *, same_clusterer: bool
) -> tuple[Table, Table, pd.DataFrame]:
    """Load the columns `x` of the first file, `y` of the last, and the row identifiers.

    The sides may share columns only if they are identical and their clusterers differ.
    """
    if len(files) == 1 and not (x and y):
        raise InputError("expected both --x and --y, or two files; got one file")
    frames = [read_table(file, **request.reading) for file in files]
    title = " and ".join(file.name for file in files)
    if len(frames[0]) != len(frames[-1]):
        counts = f"{len(frames[0]):,} and {len(frames[-1]):,}"
        raise InputError(f"{title}: expected equal row counts, got {counts}")
    known = [name for frame in frames for name in frame.columns]
    exclude = parse_column_names(request.exclude, known)
    categorical = parse_column_names(request.categorical, known)
    options = request.parse_design_options()
    ordinal = options.pop("ordinal")
    named = [*exclude, *categorical, *ordinal, *filter(None, options.values())]
    if unknown := [name for name in named if name not in known]:
        raise InputError(f"{title}: there is no column {unknown[0]!r}")
    sides = []
    for file, frame, arguments in ((files[0], frames[0], x), (files[-1], frames[-1], y)):
        with prefix_input_errors(file):
            table = as_table(
                frame,
                columns=parse_column_names(arguments, frame.columns) or None,
                exclude=[name for name in exclude if name in frame],
                categorical=[name for name in categorical if name in frame],
                ordinal={name: levels for name, levels in ordinal.items() if name in frame},
                **{option: name for option, name in options.items() if name in frame},
            )
            if not table.names:
                raise InputError(f"expected a usable column, but {table.describe_usable_columns()}")
        sides.append(table)
    if len({"count" in side.roles for side in sides}) > 1:
        raise InputError(f"{title}: expected the --count column in both files")
    keys = select_identifiers(frames[0], sides[0], exclude)
    if len(frames) == 2:
        with prefix_input_errors(title):
            _check_same_order(keys, select_identifiers(frames[1], sides[1], exclude))
    shared = find_shared_columns(*sides)
    if shared and (same_clusterer or any(len(side.names) > len(shared) for side in sides)):
        raise InputError(
            f"{title}: x and y both contain the column {shared[0]!r}, which always depends on "
            "itself; name it in only one of --x and --y"
        )
    return sides[0], sides[1], keys


def _check_same_order(first: pd.DataFrame, second: pd.DataFrame) -> None:
    for name in first.columns.intersection(second.columns):
        left, right = (frame[name].astype(str).fillna("") for frame in (first, second))
        if (differs := left != right).any():
            raise InputError(
                f"rows are paired by position, but {name} differs from data row "
                f"{differs.to_numpy().argmax() + 1}; sort both files alike, or exclude that column"
            )
