"""The step that scores an external method."""

from entrospace.config.settings import Method, Row, Seed
from entrospace.execution.batches import Batch, BatchResult
from entrospace.execution.methods.runner import Runner, open_runner
from entrospace.execution.methods.structure import Structure
from entrospace.studies.recovery.attempts import add_custom_scores, score_method
from entrospace.studies.recovery.samples import Sample, derive_method_seed, draw_sample


def score_external_method(batch: Batch) -> BatchResult:
    (method,), rows = batch.methods, {}
    with open_runner(batch.answers) as runner:
        for seed in batch.iter_seeds():
            sample = draw_sample(batch, seed)
            runner.loaded |= sample.loaded
            rows[seed[1]] = [
                add_custom_scores(batch, sample, *run_attempt(runner, method, sample, seed))
            ]
    return BatchResult(batch, rows, loaded=runner.loaded, retry=runner.retry)


def run_attempt(
    runner: Runner, method: Method, sample: Sample, seed: Seed
) -> tuple[Row, Structure | None]:
    data = sample.to_frame()
    return score_method(
        method, sample, lambda m: runner.run_method(m, data, derive_method_seed(seed))
    )
