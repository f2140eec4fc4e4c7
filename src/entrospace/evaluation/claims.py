"""Claims, findings, and the decision rules that map a confidence interval to a verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import pandas as pd

from entrospace.evaluation.results import Results
from entrospace.evaluation.summaries import Estimate
from entrospace.evaluation.superiority import MIN_UNITS

Verdict = Literal["holds", "fails", "depends", "not settled"]
Source = Literal["Carr", "VisuMap", "entrospace"]
Rule = Callable[[Estimate], Verdict]
type ClaimTest = Callable[[Results], Finding | None]
MIN_REPLICATES = MIN_UNITS


class NamedFigure(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Finding:
    """Outcome of testing a claim on a sweep.

    `evidence` is one sentence, and `figure` a drawing of the score or the name of one.
    `conditions` states the `criterion` for the claim to hold, and then the conditions tested.
    `estimate` gives the tested statistic with its interval.
    `aside` holds text that differs between runs, such as timings, and is not in findings.csv.
    """

    verdict: Verdict
    evidence: str
    figure: NamedFigure | str
    conditions: str = ""
    table: pd.DataFrame | None = None
    aside: str = ""
    criterion: str = ""
    estimate: str = ""

    @property
    def figure_name(self) -> str:
        return self.figure if isinstance(self.figure, str) else self.figure.name


@dataclass(frozen=True)
class Claim:
    """Statement with its test, which returns None if the sweep lacks the required design."""

    key: str
    source: Source
    statement: str
    test: ClaimTest


def claim(key: str, source: Source, statement: str) -> Callable[[ClaimTest], Claim]:
    """Declare the decorated function as the test of the claim that a config lists as `key`."""
    return lambda test: Claim(key, source, statement, test)


def above(bound: float) -> Rule:
    """Build the rule for mean > `bound`: the whole interval must lie above it."""
    return lambda estimate: choose_verdict(estimate.low > bound, estimate.high <= bound)


def below(bound: float) -> Rule:
    """Build the rule for mean < `bound`: the whole interval must lie below it."""
    return lambda estimate: choose_verdict(estimate.high < bound, estimate.low >= bound)


def positive(estimate: Estimate) -> Verdict:
    """Judge a paired difference by its sign, if `compute_significance` rejects a zero mean."""
    signed = estimate.mean * estimate.significant
    return choose_verdict(signed > 0, signed < 0)


def at_most(level: float) -> Rule:
    """Build the rule for a type I error rate, which may equal its nominal `level`.

    It fails if the interval lies above `level`, and otherwise holds if it lies below 2 * `level`.
    """
    return lambda estimate: choose_verdict(estimate.high < 2 * level, estimate.low > level)


def combine_verdicts(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine the verdicts of conditions. The claim holds only if it holds in each of them.

    >>> combine_verdicts(["holds", "fails"]), combine_verdicts(["holds", "not settled"])
    ('depends', 'not settled')
    >>> combine_verdicts(["fails", "not settled"])
    'fails'
    """
    kinds = set(verdicts)
    if "depends" in kinds or {"holds", "fails"} <= kinds:
        return "depends"
    return choose_verdict(kinds == {"holds"}, "fails" in kinds)


def choose_verdict(holds: bool, fails: bool) -> Verdict:
    """Name the verdict of two tests. `fails` takes precedence."""
    return "fails" if fails else "holds" if holds else "not settled"
