"""Base models of the config: `StrictModel`, `StudySettings` and `Method`."""

import itertools
import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from entrospace.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# (run seed, replicate index)
Seed = tuple[int, int]
Row = dict[str, Any]
# In a command, {name} stands for a value, and {{name}} for the text {name}.
PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z_][\w-]*)\}")


class StrictModel(BaseModel):
    """A frozen model that rejects unknown keys and type coercion."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validate as JSON, where a list may stand for a tuple and a mapping for a model."""
        return cls.model_validate_json(json.dumps(values, default=str))


class StudySettings(StrictModel):
    """The settings of one cell. Any field can be an axis of a sweep."""

    def size(self) -> int:
        """Estimate the values per replicate, which set memory, runtime and threads."""
        return 100_000

    def check(self, methods: Collection[str]) -> None:
        """Raise an InputError if one of `methods` cannot take this cell."""

    @staticmethod
    def finalize_table(table: pd.DataFrame) -> pd.DataFrame:
        """Add the columns that depend on all rows of a sweep's table."""
        return table


class Method(StrictModel):
    """A built-in method or, with `call` or `command`, an external one.

    `best_of` lists values of settings. All are tried on each dataset, and the best score counts.
    """

    name: str = Field(min_length=1)
    call: str | None = None
    command: str | None = None
    settings: dict[str, Any] = {}
    best_of: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    standardize: bool = False
    environment: str | None = None
    timeout: float | None = Field(default=None, gt=0)

    @property
    def is_external(self) -> bool:
        return self.call is not None or self.command is not None

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"settings": {**self.settings, **settings}})

    def expand_best_of(self) -> list[dict[str, Any]]:
        """Expand the `best_of` grid. The point that `settings` specifies, if any, is first."""
        points = expand_grid(self.best_of)
        if self.best_of.keys() <= self.settings.keys():
            default = {name: self.settings[name] for name in self.best_of}
            return [default, *(point for point in points if point != default)]
        return points

    def split_command(self) -> list[str]:
        """Split the command into its program and arguments, keeping placeholders."""
        try:
            return shlex.split(self.command or "")
        except ValueError as error:
            raise InputError(str(error).lower()) from None

    def format_command(self, given: Mapping[str, Any]) -> list[str]:
        """Substitute `given` and the settings. A value never becomes two arguments.

        >>> Method(name="m", command="run -k={k} {x} {{y}}").format_command({"k": 2, "x": "a b"})
        ['run', '-k=2', 'a b', '{y}']
        """
        values = {**given, **self.settings}

        def format_value(match: re.Match[str]) -> str:
            value = match[1] or values[match[2]]
            return value if isinstance(value, str) else json.dumps(value)

        return [PLACEHOLDER.sub(format_value, word) for word in self.split_command()]

    def list_python_files(self) -> list[str]:
        """List the Python files that `call` or `command` names."""
        names = [self.call.rpartition(":")[0]] if self.call else self.split_command()
        return [name for name in names if name.endswith(".py") and Path(name).is_file()]


class CustomScore(StrictModel):
    """A score that the function `call` computes from an answer and the truth."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=60)
    call: str
    label: str | None = None
    within: tuple[float, float] | None = None
    yes_or_no: bool = False
    lower_is_better: bool = False

    def list_python_files(self) -> list[str]:
        return Method(name=self.name, call=self.call).list_python_files()


def expand_grid(axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return the Cartesian product of `axes`, with the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
