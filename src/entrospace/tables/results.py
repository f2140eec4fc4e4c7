"""Behaviour that results share: value equality, display in a notebook, and `save`.

The renderers are in `reporting`, a higher layer, so they are resolved by name on first use.
"""

import copy
import inspect
import os
import pkgutil
from annotationlib import Format
from collections.abc import Callable, Iterator, KeysView
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from entrospace.errors import InputError
from entrospace.tables.display import Displayable

_PAGE_OPTIONS = {"target", "k_max", "clusterer", "random_state"}
_CALL_ATTRIBUTE = "_call"


class Result(Displayable):
    """Base class that compares all fields. NaN equals NaN, at any depth."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        names = vars(self).keys() - {_CALL_ATTRIBUTE}
        return all(are_equal(vars(self)[name], vars(other)[name]) for name in names)

    __hash__ = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Call:
    """The tables and options that a result was computed from. A pickle omits the tables."""

    data: tuple[Any, ...]
    options: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, ((None,) * len(self.data), self.options)


class Savable(Displayable):
    """Base class of the results of a function that is decorated with `record_call`."""

    def save(self, directory: str | os.PathLike[str], *data: Any) -> Path:
        """Write the page, tables and figures that the command writes with ``--out directory``.

        Parameters
        ----------
        directory : str or path
            Created if absent. Only the files of an earlier `save` or command are replaced.
        *data : DataFrame or array
            The analysed table, or x and y. Needed only after pickling, which omits them.

        Returns
        -------
        pathlib.Path
            The HTML page.
        """
        call: Call | None = vars(self).get(_CALL_ATTRIBUTE)
        if call is None:
            raise InputError("save: expected a result as it was returned, got a modified copy")
        count = len(call.data)
        if len(data or [table for table in call.data if table is not None]) != count:
            arguments = "directory, data" if count == 1 else "directory, x, y"
            raise InputError(f"save: expected save({arguments}), since a pickle omits the data")
        save_result = pkgutil.resolve_name("entrospace.reporting.saving:save_result")
        return Path(save_result(self, replace(call, data=data or call.data), directory))


def record_call[**P, R: Savable](function: Callable[P, R]) -> Callable[P, R]:
    """Store a snapshot of the arguments `data`, `x` and `y` on the result, for `save`."""

    @wraps(function)
    def call_and_record(*args: P.args, **kwargs: P.kwargs) -> R:
        result = function(*args, **kwargs)
        bound = inspect.signature(function, annotation_format=Format.STRING).bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = bound.arguments
        data = tuple(_copy_data(arguments[n]) for n in ("data", "x", "y") if n in arguments)
        options = {
            name: list(value) if isinstance(value, KeysView | Iterator) else value
            for name, value in arguments.items()
            if name in _PAGE_OPTIONS or name in list_table_options()
        }
        if not isinstance(clusterer := options.get("clusterer", ""), str):
            options["clusterer"] = getattr(clusterer, "__name__", type(clusterer).__name__)
        vars(result)[_CALL_ATTRIBUTE] = Call(data, copy.deepcopy(options))
        return result

    return call_and_record


def _copy_data(data: Any) -> Any:
    """Protect `data` from later changes. pandas defers the copy until one side is written."""
    if hasattr(data, "iloc"):
        return data.copy(deep=False)
    return copy.copy(data) if isinstance(data, np.ndarray | list | dict) else data


def list_table_options() -> set[str]:
    """List the options of `as_table`. Planning a study imports this module, but not pandas."""
    from entrospace.tables.columns import as_table

    return set(as_table.__kwdefaults__ or ())


def are_equal(first: Any, second: Any) -> bool:
    """Compare two field values of a result, with NaN equal to NaN."""
    if hasattr(first, "equals"):
        return bool(first.equals(second))
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    if first == second:
        return True
    # A NaN equals itself in a container only by identity, which pickling does not preserve.
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(are_equal, first, second, strict=True))
    return bool(first != first and second != second)
