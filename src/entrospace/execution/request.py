"""The arguments of one job, as a worker or a shell command receives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

# The suffix of an intermediate result that a worker may keep in memory.
TRANSIENT_SUFFIX = ".tmp"


@dataclass(frozen=True)
class Request:
    """The arguments of one job. `step` is "MODULE:FUNCTION" within entrospace; `task` is JSON."""

    step: str
    task: str
    threads: int
    log: str
    output: str
    inputs: list[str]

    @classmethod
    def from_arguments(cls, arguments: Sequence[str]) -> Self:
        step, task, threads, log, output, *inputs = arguments
        return cls(step, task, int(threads), log, output, inputs)
