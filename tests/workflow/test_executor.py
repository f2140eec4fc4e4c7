"""The executor and scheduler plug-ins, through the real workflow."""

import time
from itertools import pairwise

import pandas as pd


def test_rate_limit_is_honoured(fresh):
    fresh.config["sweeps"] = [
        {"name": "tiny", "study": "skew", "replicates": 1, "vary": {"rows": [20, 21, 22, 23]}}
    ]
    process = fresh.start("--max-jobs-per-timespan", "1/1s", "--until", "experiment")
    starts = [time.monotonic() for line in process.stdout if "rule experiment:" in line]
    process.communicate()
    assert (process.returncode, len(starts)) == (0, 4)
    assert min(end - start for start, end in pairwise(starts)) > 0.5


def test_many_cells_share_jobs_and_keep_their_results(first_run, fresh):
    expected = first_run.read_table()
    fresh.sweep |= {"replicates": 1, "questions": []}
    fresh.sweep["vary"]["density"] += [0.3 + index / 1000 for index in range(382)]
    assert fresh.run("--until", "summarize")["score"] == 128
    fresh.sweep["vary"]["density"].insert(1, 0.25)
    assert fresh.run("--dry-run")["score"] == 1
    fresh.sweep["vary"]["density"] = [1, 0.2, 0.3, 0.301]
    # The first pack of three cells is reused; the fourth cell is computed again, alone.
    assert fresh.run()["score"] == 1
    table = fresh.read_table().query("density in [1, 0.2]")
    expected = expected.query("replicate == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
