"""The requirements of a question on a sweep's design, checked before any job runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from entrospace.config.study import Lazy
from entrospace.config.sweeps import Sweep
from entrospace.errors import InputError


@dataclass(frozen=True)
class Requirement:
    """A necessary condition on a sweep and the settings of its cells."""

    description: str
    is_met: Callable[[Sweep, Sequence[Any]], bool]


# By study, then by question.
REQUIREMENTS: Lazy[Mapping[str, Mapping[str, Sequence[Requirement]]]] = Lazy(
    "entrospace.studies.requirements:REQUIREMENTS"
)


def require_method(*names: str) -> Requirement:
    """Require any one of the methods `names`."""
    return Requirement(
        f"the method {' or '.join(names)}",
        lambda sweep, _: any(method.name in names for method in sweep.get_methods()),
    )


def require_axis(setting: str) -> Requirement:
    return Requirement(
        f"two or more values of {setting} in vary",
        lambda sweep, _: len(sweep.vary.get(setting, ())) > 1,
    )


def require_cell(description: str, predicate: Callable[[Any], bool]) -> Requirement:
    """Require a cell whose settings satisfy `predicate`."""
    return Requirement(f"a cell with {description}", lambda _, cells: any(map(predicate, cells)))


def check_questions(sweep: Sweep) -> None:
    """Raise an InputError for the first question that the sweep's design cannot answer."""
    cells = [cell.settings for cell in sweep.expand_cells()]
    for question in sweep.questions or ():
        requirements = REQUIREMENTS.load().get(sweep.study, {}).get(question, ())
        for requirement in requirements:
            if not requirement.is_met(sweep, cells):
                raise InputError(
                    f"questions: {question!r} requires {requirement.description}. All its "
                    f"requirements: {'; '.join(item.description for item in requirements)}"
                )
