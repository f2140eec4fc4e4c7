"""The measurements of docs/power.md and docs/blocks.md, by simulation.

Usage: python benchmarks/power.py {formula,resolutions,false_alarms}
"""

import argparse
import math

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri

from entrospace import as_table, estimate_power, find_blocks
from entrospace.information.association import LINK, BinnedVariables, iter_strips
from entrospace.information.discretization import (
    compute_bin_count,
    discretize_table,
    round_bin_count,
)
from entrospace.sampling.design import build_sample_design
from entrospace.synthetic.backgrounds import INDEPENDENT

CLASSINGS = ("equal_count", "nested_means")
CENTRES = (0, 0.25, 0.5, 1, 1.5)
BIN_COUNTS = (4, 6, 8, 12, 16, 24)
# Every variable of a simulated table holds the cluster, so one table tests 435 pairs.
SIMULATED_VARIABLES = 30


def simulate_power(rng, *, rows, variables, cluster_rows, centre, sd, n_classes, classing):
    """Simulate the G test at `n_classes` or, for None, the pair test of `find_blocks`."""
    values = rng.standard_normal((rows, SIMULATED_VARIABLES))
    members = rng.choice(rows, cluster_rows, replace=False)
    values[members] = centre + sd * values[members]
    table = as_table(values)
    if n_classes:
        binned = BinnedVariables.from_bins(discretize_table(table, classing, n_classes))
    else:
        binned = BinnedVariables.from_table(table, build_sample_design(table), classing)
    (strip,) = iter_strips(binned)
    significant = strip.encode_pairs(0.05 / math.comb(variables, 2)) >= LINK
    return significant.sum() / math.comb(SIMULATED_VARIABLES, 2)


def solve_for_rows(power, **settings):
    """Find the cluster rows at which the formula gives `power`, or NaN."""

    def compute_excess(cluster_rows):
        return estimate_power(cluster_rows=cluster_rows, **settings) - power

    limit = settings["rows"] / 2
    return brentq(compute_excess, 1, limit, xtol=0.1) if compute_excess(limit) > 0 else math.nan


def measure_formula(rng):
    """Compare formula and simulation on random settings, at sizes of intermediate power."""
    records = []
    while len(records) < 240:
        rows, variables, sd = np.exp(rng.uniform(*np.log([[500, 10, 0.02], [25_000, 2000, 0.4]])))
        classing, rows_per_cell = CLASSINGS[len(records) % 2], (35, 10, 3, 0.5)[len(records) // 60]
        count = round_bin_count(math.isqrt(int(rows / rows_per_cell)), classing)
        settings = {"rows": int(rows), "variables": int(variables), "sd": sd, "classing": classing}
        settings |= {"centre": rng.uniform(-2.5, 2.5), "n_classes": count}
        if math.isnan(size := solve_for_rows(rng.uniform(0.1, 0.95), **settings)):
            continue
        settings["cluster_rows"] = round(size)
        simulated = np.mean([simulate_power(rng, **settings) for _ in range(2)])
        records.append((rows_per_cell, estimate_power(**settings) - simulated))
    errors = pd.DataFrame(records, columns=["rows_per_cell", "error"]).groupby("rows_per_cell")
    return errors["error"].agg(
        bias="mean", mean_error=lambda x: x.abs().mean(), max_error=lambda x: x.abs().max()
    )


def simulate_boundary(rng, start, **settings):
    """Find the cluster rows for 80% power, by a probit line through three simulated sizes."""
    sizes = np.round(start * np.array([0.85, 1, 1.18])).astype(int)
    power = [simulate_power(rng, cluster_rows=size, **settings) for size in sizes]
    slope, intercept = np.polyfit(np.log(sizes), ndtri(np.clip(power, 0.01, 0.99)), 1)
    return math.exp((ndtri(0.8) - intercept) / slope)


def measure_resolutions(rng):
    """Simulate one pair's boundary at the notes' bin count, at the best, and in `find_blocks`."""
    records = []
    for rows, sd in (2000, 0.05), (10_000, 0.05), (10_000, 0.25), (100_000, 0.25):
        table = {"rows": rows, "variables": 15, "sd": sd, "classing": "equal_count"}
        default = compute_bin_count(rows)
        starts = pd.DataFrame(
            {
                count: [solve_for_rows(0.8, centre=c, n_classes=count, **table) for c in CENTRES]
                for count in {default, *BIN_COUNTS}
            }
        )
        best = int(starts.mean(skipna=False).idxmin())
        runs = [(default, starts[default]), (best, starts[best]), (None, starts.min(axis=1) * 1.1)]
        needed = [
            np.mean(
                [
                    simulate_boundary(rng, size, centre=centre, n_classes=count, **table)
                    for centre, size in zip(CENTRES, sizes, strict=True)
                ]
            )
            for count, sizes in runs
        ]
        records.append((rows, sd, default, needed[0], best, *needed[1:], needed[2] / needed[1]))
    names = ["rows", "sd", "default", "needed", "best", "needed", "find_blocks", "ratio"]
    return pd.DataFrame(records, columns=names)


def measure_false_alarms(rng):
    """Count the tables of 15 independent columns that have a block, half under each classing."""
    backgrounds = ("normal", "skewed", "two_mode", "counts", "mostly_zero", "rare_flags", "missing")
    return pd.DataFrame(
        {
            rows: {
                name: np.mean(
                    [
                        bool(find_blocks(INDEPENDENT[name](rng, (rows, 15)), classing=c).blocks)
                        for c in CLASSINGS * 200
                    ]
                )
                for name in backgrounds
            }
            for rows in (200, 500, 2000, 10_000)
        }
    )


if __name__ == "__main__":
    measurements = {
        "formula": measure_formula,
        "resolutions": measure_resolutions,
        "false_alarms": measure_false_alarms,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    result = measurements[parser.parse_args().measurement](np.random.default_rng(2027))
    print(result.round(3).to_string())
