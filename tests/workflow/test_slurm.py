"""Opt in with ENTROSPACE_TEST_SLURM=1, as root, with slurmctld, slurmd, munge and iproute2."""

import os
import re
from pathlib import Path

import pytest


@pytest.mark.skipif(not os.environ.get("ENTROSPACE_TEST_SLURM"), reason="opt-in: starts a SLURM")
def test_slurm_gives_the_tables_of_a_local_run(fresh, tmp_path):
    (fresh.directory / "mine.py").write_text("def find(data, seed):\n    return [['V1', 'V2']]\n")
    fresh.sweep["methods"].append({"name": "mine", "call": "mine.py:find"})
    fresh.config["sweeps"].append({"name": "other", "study": "skew", "vary": {"skew": [0, 1]}})
    isolated = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    process = fresh.start(
        *("--workflow-profile", fresh.root / "profiles/slurm", "--slurm-no-account"),
        *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"),
        *("--seconds-between-status-checks", "2"),
        cores=4,
        within=[*isolated, Path(__file__).with_name("slurm.sh"), tmp_path / "slurm"],
    )
    output = process.communicate(timeout=900)[0]
    assert process.returncode == 0, output
    # Twelve short jobs go as three groups; each sweep's summary and figures go alone.
    assert re.search(r"completed on SLURM: 7$", output), output
    assert fresh.read_published_files() == fresh.run_from_scratch()
