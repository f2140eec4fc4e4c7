"""A batch: consecutive replicates of one cell, which one job computes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from entrospace.config.data import DataSource
from entrospace.config.settings import CustomScore, Method, Row, Seed, StrictModel
from entrospace.config.study import find_study
from entrospace.execution.custom_scores import add_custom_scores
from entrospace.execution.labelled_data import draw_labelled_data
from entrospace.execution.methods.runner import open_runner


class Batch(StrictModel):
    """Replicates `start` to `stop` - 1. `answers` is the cache directory of external methods."""

    study: str
    settings: dict[str, Any]
    methods: list[Method]
    seed: int
    start: int
    stop: int
    data: DataSource | None = None
    answers: str | None = None
    scores: list[CustomScore] = []

    def iter_seeds(self) -> Iterator[Seed]:
        """Yield each replicate's seed. Cells share them (common random numbers), so are paired."""
        return ((self.seed, replicate) for replicate in range(self.start, self.stop))


@dataclass(frozen=True)
class BatchResult:
    """The rows by replicate, and the `exhibit` that figures show of replicate 0.

    Cost columns go to the timings; a row with no other column is only a timing. The next run
    repeats the batch if `retry` is set, or if a file in `loaded` no longer has the digest there.
    """

    batch: Batch
    rows: dict[int, list[Row]] = field(default_factory=dict)
    exhibit: Any = None
    loaded: dict[str, str] = field(default_factory=dict)
    retry: bool = False


def run_experiment(batch: Batch) -> BatchResult:
    """Call a study's `run` on each replicate, and its `exhibit` on the first."""
    study = find_study(batch.study)
    assert study.run is not None
    data, model = batch.data, study.settings
    if data and study.table_settings:
        model = study.generator_settings if data.call else study.table_settings
    run, settings = study.run.load(), model.parse(batch.settings)
    rows = {}
    with open_runner(batch.answers) as runner:
        replicates: Iterator[list[Row]]
        if study.sequential:
            replicates = islice(run(settings, (batch.seed, 0), batch.methods), batch.start, None)
        elif data:
            draw = partial(draw_labelled_data, data, settings.model_extra or {}, runner=runner)
            replicates = (run(settings, s, batch.methods, draw(s)) for s in batch.iter_seeds())
        else:
            replicates = (run(settings, seed, batch.methods) for seed in batch.iter_seeds())
        for seed in batch.iter_seeds():
            start_time = time.perf_counter()
            replicate_rows = next(replicates)
            timing = {"seconds": time.perf_counter() - start_time}
            scored = [add_custom_scores(batch.scores, r, batch.settings) for r in replicate_rows]
            rows[seed[1]] = [*scored, timing]
    exhibit = None
    if study.exhibit and not (batch.start or data):
        exhibit = study.exhibit.load()(settings, (batch.seed, 0), batch.methods)
    return BatchResult(batch, rows, exhibit, runner.loaded, runner.retry)
