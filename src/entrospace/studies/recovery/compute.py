"""The four steps of a batch: generate, discretize, mce and score."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from entrospace.config.settings import Method, Row, Seed
from entrospace.errors import InputError
from entrospace.execution.batches import Batch, BatchResult
from entrospace.execution.methods.host import measure_costs
from entrospace.execution.methods.runner import Attempt, open_runner
from entrospace.execution.methods.structure import Structure
from entrospace.studies.recovery import scores
from entrospace.studies.recovery.attempts import add_custom_scores, score_method
from entrospace.studies.recovery.classed import (
    MATRIX_SCORES,
    BinnedTable,
    CountedPairs,
    count_sample_pairs,
    discretize_sample,
    score_matrix,
)
from entrospace.studies.recovery.methods import ON_CLASSES, get_builtin_method
from entrospace.studies.recovery.problem import Problem
from entrospace.studies.recovery.samples import Sample, derive_method_seed, draw_sample
from entrospace.studies.recovery.settings import BIN_OPTIONS, Options, merge_options

SCORES = scores.SCORES | MATRIX_SCORES
# Measuring memory costs as much as a quick method does, and it varies little between replicates.
MEMORY_REPLICATES = 3


def generate_datasets(batch: Batch) -> list[Sample]:
    with open_runner():  # A user's generator runs in one host for the whole batch.
        return [draw_sample(batch, seed) for seed in batch.iter_seeds()]


def discretize_datasets(batch: Batch, samples: list[Sample]) -> list[dict[str, BinnedTable]]:
    if not any(method.name in ON_CLASSES for method in batch.methods):
        return [{} for _ in samples]
    count_bins = get_options(batch).get_bin_count
    return [discretize_sample(s.values, count_bins(len(s.values))) for s in samples]


def compute_mce_matrices(
    batch: Batch, classes: list[dict[str, BinnedTable]]
) -> list[dict[str, CountedPairs]]:
    return [{key: count_sample_pairs(tables[key]) for key in tables} for tables in classes]


def score_methods(
    batch: Batch,
    samples: list[Sample],
    classes: list[dict[str, BinnedTable]],
    pairs: list[dict[str, CountedPairs]],
) -> BatchResult:
    replicates = zip(batch.iter_seeds(), samples, classes, pairs, strict=True)
    rows = {}
    with open_runner() as runner:
        for seed, sample, tables, counts in replicates:
            attempts = iter_attempts(batch, seed, sample, tables, counts)
            rows[seed[1]] = [add_custom_scores(batch, sample, *attempt) for attempt in attempts]
    return BatchResult(batch, rows, loaded=samples[-1].loaded | runner.loaded)


def get_options(batch: Batch) -> Options:
    """Merge the cell's options, unless its settings are a generator's, with the method's."""
    cell = {} if batch.data and batch.data.call else batch.settings
    return merge_options(cell, batch.methods[0].settings)


def iter_attempts(
    batch: Batch,
    seed: Seed,
    sample: Sample,
    classes: dict[str, BinnedTable],
    counts: dict[str, CountedPairs],
) -> Iterator[tuple[Row, Structure | None]]:
    """Yield each method's scored row on one sample, with its answer."""
    plain = Problem(sample.values, sample.names, derive_method_seed(seed), get_options(batch).alpha)
    problems = {c: replace(plain, binned=classes[c], pairs=counts[c].pairs) for c in classes}
    attempt = partial(run_method, memory=seed[1] < MEMORY_REPLICATES)
    get_matrix_scores = cache(lambda c: score_matrix(classes[c], counts[c].pairs, sample))
    for method in batch.methods:
        if method.name not in ON_CLASSES:
            yield score_method(method, sample, partial(attempt, plain))
            continue
        for classing, problem in problems.items():
            row, answer = score_method(method, sample, partial(attempt, problem))
            row["classing"] = classing
            for cost in ("seconds", "cpu_seconds"):
                row[cost] += classes[classing].seconds + counts[classing].seconds
            if method.name in ("mce", "mce_threshold"):
                row |= get_matrix_scores(classing)
            yield row, answer


def run_method(problem: Problem, method: Method, *, memory: bool) -> Attempt:
    """Run a built-in method. An InputError or a timeout becomes the attempt's error."""
    function = get_builtin_method(method.name)
    settings = {name: value for name, value in method.settings.items() if name not in BIN_OPTIONS}
    if "alpha" in settings:
        problem = replace(problem, alpha=settings.pop("alpha"))
    try:
        with measure_costs(memory=memory) as cost, _enforce_cpu_timeout(method.timeout):
            return Attempt(function(problem, **settings), None, cost)
    except (InputError, TimeoutError) as error:
        return Attempt(None, str(error), cost)


@contextmanager
def _enforce_cpu_timeout(seconds: float | None) -> Iterator[None]:
    """Raise a TimeoutError in the block after `seconds` of processor time."""

    def raise_timeout(*_: Any) -> None:
        raise TimeoutError(f"no answer within {seconds:g} s")

    if seconds is None:
        yield
        return
    previous_handler = signal.signal(signal.SIGPROF, raise_timeout)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous_handler)
