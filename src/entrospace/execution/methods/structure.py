"""The common representation of a ground truth and of a method's answer, and its parser."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError

Matrix = Floats
Indices = Ints
NO_CLUSTER = -1
# The true label of a row of unknown class, which no score counts.
UNKNOWN = -2


@dataclass(frozen=True, eq=False)
class Subspace:
    """A set of variables and, if known, the rows that cluster in them.

    `partner` is the noise variable that a planted cluster was rotated into. Scores ignore it.
    """

    variables: Sequence[Any]
    rows: Any = None
    partner: str | None = None


@dataclass(frozen=True, eq=False)
class Structure:
    """The true structure of a table, or a method's estimate of it. Absent parts are None.

    `has_rows` is whether subspaces come with rows, even if there are no subspaces. `matrix` holds
    the association of each pair of variables, and `threshold` the method's largest association
    after each column was permuted.
    """

    subspaces: Sequence[Subspace] | None = None
    matrix: Matrix | None = None
    threshold: float | None = None
    has_rows: bool = False
    labels: Indices | None = None

    def reorder_rows(self, order: Indices) -> Structure:
        """Return the structure of the table whose row i is row `order[i]` of this one."""
        inverse = np.argsort(order)
        subspaces = self.subspaces
        if subspaces and self.has_rows:
            subspaces = [
                replace(subspace, rows=np.sort(inverse[subspace.rows])) for subspace in subspaces
            ]
        labels = None if self.labels is None else self.labels[order]
        return replace(self, subspaces=subspaces, labels=labels)

    def to_dict(self) -> dict[str, Any]:
        """Return the subspaces and labels in JSON types."""
        parts: dict[str, Any] = {}
        if self.subspaces is not None:
            parts["subspaces"] = [
                {"variables": list(subspace.variables)}
                | ({"rows": subspace.rows.tolist()} if self.has_rows else {})
                | ({"partner": subspace.partner} if subspace.partner else {})
                for subspace in self.subspaces
            ]
        if self.labels is not None:
            parts["labels"] = np.where(self.labels == UNKNOWN, None, self.labels).tolist()  # type: ignore[call-overload]
        return parts


def read_structure(given: Any, names: list[str], rows: int, *, truth: bool = False) -> Structure:
    """Parse a mapping, a list of subspaces or a list of labels, and validate it for its table.

    A `truth` may have further keys, such as its source.

    >>> read_structure(["a", "b", -1, "a"], ["x", "y"], 4).labels
    array([ 0,  1, -1,  0])
    >>> read_structure({"subspaces": [[1, "x"]]}, ["x", "y"], 4).subspaces[0].variables
    ['y', 'x']
    """
    if isinstance(given, list):
        flat = given and not any(isinstance(item, list | dict) for item in given)
        if flat and len(given) != rows:
            raise InputError(f"expected {rows} labels or a list of subspaces, not {given!r:.60}")
        given = {"labels" if flat else "subspaces": given}
    if not isinstance(given, dict):
        raise InputError(f"expected a mapping with subspaces or labels, not {given!r:.60}")
    if not truth and (extra := sorted(given.keys() - {"subspaces", "labels", "matrix", "k"})):
        raise InputError(f"the keys may be subspaces, labels and matrix, not {extra[0]!r}")
    items, labels, matrix = (given.get(key) for key in ("subspaces", "labels", "matrix"))
    if items is None and labels is None:
        raise InputError("there are neither subspaces nor labels")
    structure = Structure(
        labels=None
        if labels is None
        else _parse_labels(labels, rows, UNKNOWN if truth else NO_CLUSTER),
        matrix=None if matrix is None or truth else _parse_matrix(matrix, names),
    )
    if items is None:
        return structure
    subspaces = [
        _parse_subspace(item, names, rows) for item in _require_list(items, "a list of subspaces")
    ]
    with_rows = [subspace.rows is not None for subspace in subspaces]
    if any(with_rows) and not all(with_rows):
        raise InputError("give rows for every subspace, or for none")
    return replace(structure, subspaces=subspaces, has_rows=all(with_rows))


def _require_list(value: Any, expected: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"expected {expected}, not {value!r:.60}")
    return value


def _parse_labels(labels: Any, rows: int, missing_code: int) -> Indices:
    if len(_require_list(labels, "labels as a list")) != rows:
        raise InputError(f"there are {len(labels)} labels for {rows} rows")
    if any(isinstance(label, list | dict) for label in labels):
        raise InputError("each row's label must be one number or string")
    column = pd.Series(labels, dtype=object)
    if missing_code == UNKNOWN and column.isna().all():
        raise InputError("all the labels are missing")
    codes = pd.factorize(column.mask(column.isin([-1, "-1"])))[0]
    return np.where(column.isna(), missing_code, codes).astype(np.intp)


def _parse_subspace(item: Any, names: list[str], count: int) -> Subspace:
    if not isinstance(item, dict):
        item = {"variables": _require_list(item, "a subspace's variables as a list")}
    if "variables" not in item:
        raise InputError(f"a subspace has no variables: {item!r:.60}")
    # R writes a vector of one element as that element.
    given, rows = (
        value if value is None or isinstance(value, list) else [value]
        for value in (item["variables"], item.get("rows"))
    )
    variables = []
    for variable in given or []:
        position = type(variable) is int
        if variable not in (range(len(names)) if position else names):
            raise InputError(f"{variable!r} is neither a column's name nor its position from 0")
        variables.append(names[variable] if position else variable)
    positions = None if rows is None else _parse_rows(rows, count)
    return Subspace(list(dict.fromkeys(variables)), positions, item.get("partner"))


def _parse_rows(given: list[Any], count: int) -> Indices:
    kinds = set(map(type, given))
    if kinds == {bool} and len(given) == count:
        return np.flatnonzero(given)
    rows = np.unique(np.array(given if kinds <= {int, float} else [-1], dtype=float))
    if not ((rows >= 0) & (rows < count) & (rows == rows.round())).all():
        raise InputError(f"rows must be a mask, or positions from 0 to {count - 1}")
    return rows.astype(np.intp)


def _parse_matrix(matrix: Any, names: list[str]) -> Matrix:
    try:
        frame = pd.DataFrame(**matrix) if isinstance(matrix, dict) else pd.DataFrame(matrix)
        if set(frame.index) == set(frame) == set(names):
            frame = frame.loc[names, names]
        values = frame.replace(["NA", "NaN"], np.nan).to_numpy(dtype=float)
    except TypeError, ValueError:
        raise InputError("matrix must be a list of rows of numbers") from None
    if values.shape != (len(names), len(names)):
        raise InputError(f"matrix must be {len(names)} x {len(names)}, not {values.shape}")
    # The mean of the two triangles ranks the pairs correctly even if only one is filled.
    return np.where(
        np.isnan(values), values.T, np.where(np.isnan(values.T), values, (values + values.T) / 2)
    )
