import re

import pytest
from matplotlib.figure import Figure

from entrospace.config.sweeps import Sweep
from entrospace.execution.batches import Batch, run_experiment
from entrospace.execution.gather import gather_batches
from entrospace.studies.recovery import compute as recovery
from entrospace.studies.recovery import external


@pytest.fixture
def sweep():
    """Compute a sweep in this process, and return its results."""

    def run_batch(batch):
        if batch.study != "recovery":
            return run_experiment(batch)
        if batch.methods[0].call:
            return external.score_external_method(batch)
        data = recovery.generate_datasets(batch)
        classes = recovery.discretize_datasets(batch, data)
        return recovery.score_methods(
            batch, data, classes, recovery.compute_mce_matrices(batch, classes)
        )

    def run_sweep(**values):
        plan = Sweep.parse({"name": "s", **values})
        shared = {"study": plan.study, "methods": plan.get_methods(), "seed": 0, "start": 0}
        shared["stop"] = plan.replicates
        batches = [
            Batch(settings=cell.settings.model_dump(mode="json"), data=cell.data, **shared)
            for cell in plan.expand_cells()
        ]
        return gather_batches(plan, *map(run_batch, batches))

    return run_sweep


@pytest.fixture
def findings():
    """The finding on each claim that some results speak to, checked for its form."""

    def test_claims(results):
        by_key = {claim.key: claim.test(results) for claim in results.study.claims.load()}
        by_key = {key: finding for key, finding in by_key.items() if finding}
        for finding in by_key.values():
            assert finding.evidence.endswith(".")
            assert not re.search(r"\. |\bnan\b", finding.evidence)
            assert finding.conditions
        return by_key

    return test_claims


@pytest.fixture
def verdicts(findings):
    """The verdict on each claim that some results speak to."""
    return lambda results: {key: by_key.verdict for key, by_key in findings(results).items()}


@pytest.fixture
def drawn():
    """Draw every figure of some results, and return their names."""

    def draw_figures(results):
        drawings = results.study.presentation.load().drawings(results)
        for drawing in drawings:
            drawing.draw(Figure(drawing.size, layout="constrained"), drawing.data)
        return [drawing.name for drawing in drawings]

    return draw_figures
