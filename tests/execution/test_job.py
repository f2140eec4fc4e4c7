import gc
import json

import pytest

from entrospace.config.model import Config
from entrospace.execution.job import run_job
from entrospace.execution.plan import Plan
from entrospace.execution.request import Request
from entrospace.execution.storage import load_result

STEPS = {
    "generate_datasets": [],
    "discretize_datasets": [0],
    "compute_mce_matrices": [1],
    "score_methods": [0, 1, 2],
}


@pytest.mark.parametrize("worker_count", [1, 4])
def test_transient_results_equal_stored_results(tmp_path, worker_count):
    fixed = {"rows": 5000, "variables": 6, "clusters": [{"variables": [1, 2], "rows": 500}]}
    sweep = {"name": "s", "replicates": 2, "fixed": fixed, "methods": ["mce"]}
    plan = Plan(Config.parse({"seed": 0, "results": str(tmp_path), "sweeps": [sweep]}))
    task = plan.get_job(plan.batches[0][0]).to_json()

    def run_steps(suffix, memories):
        outputs = [tmp_path / f"{index}{suffix}" for index in range(3)] + [tmp_path / "scores.zip"]
        for (step, indices), output, retained in zip(STEPS.items(), outputs, memories, strict=True):
            inputs = [str(outputs[index]) for index in indices]
            function, log = f"studies.recovery.compute:{step}", str(tmp_path / "log")
            assert run_job(Request(function, task, 1, log, str(output), inputs), retained)
        rows = [row for rows in load_result(outputs[-1]).rows.values() for row in rows]
        scores = [{k: v for k, v in r.items() if not k.endswith(("seconds", "_mb"))} for r in rows]
        return json.dumps(scores), sum(output.stat().st_size for output in outputs[:3])

    expected, stored_bytes = run_steps(".npz", [None] * 4)
    workers = [{} for _ in range(worker_count)]
    scores, transient_bytes = run_steps(".tmp", (workers * 4)[:4])
    assert scores == expected
    assert transient_bytes < stored_bytes / 50
    assert not workers[-1]
    # Frozen objects are hidden from `gc.get_referrers`, which breaks the caller's other libraries.
    assert gc.get_freeze_count() == 0
