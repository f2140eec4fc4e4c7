import os
import subprocess
from types import SimpleNamespace

from snakemake.utils import format as fill

from entrospace.config.sweeps import Sweep
from entrospace.execution.batches import Batch, BatchResult
from entrospace.execution.context import STEP_COMMAND
from entrospace.execution.digests import compute_source_digest
from entrospace.execution.plan import Job
from entrospace.execution.storage import load_result, store_result


def test_job_takes_more_inputs_than_fit_a_command_line(tmp_path):
    sweep = Sweep(name="s", study="skew", replicates=1)
    settings = sweep.expand_cells()[0].settings.model_dump()
    batch = Batch(study="skew", settings=settings, methods=[], seed=0, start=0, stop=1)
    store_result(
        BatchResult(batch, {0: [{"classing": "a", "skewed": "b", "mce": 0.5}]}), tmp_path / "it's"
    )
    long_path = "./" * 400 + "it's"
    job = Job(sweep.model_dump(), {"modules": [], "files": [], "source": compute_source_digest([])})
    script = fill(
        STEP_COMMAND,
        params=SimpleNamespace(
            entrospace_step="execution.gather:gather_batches", task=job.to_json()
        ),
        threads=1,
        log="log",
        output="out",
        input=[long_path] * (os.sysconf("SC_ARG_MAX") // len(long_path) + 1),
    )
    (tmp_path / "script").write_text(script)
    subprocess.run(["bash", "script"], cwd=tmp_path, check=True)
    assert load_result(tmp_path / "out").table["mce"].tolist() == [0.5]
