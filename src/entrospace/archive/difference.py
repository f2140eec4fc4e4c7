"""Match two runs by their settings, and find the scores and verdicts that differ."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from entrospace.archive.monte_carlo import (
    compute_change_p_value,
    compute_unpaired_p_value,
    is_close,
)
from entrospace.archive.runs import Run
from entrospace.arrays import Floats
from entrospace.config.sweeps import Sweep, get_axis_method
from entrospace.errors import InputError
from entrospace.evaluation.superiority import adjust_p_values

ALPHA = 0.05
_COLUMNS = ["sweep", "condition", "score", "a", "b", "difference", "p_value", "status"]


@dataclass(frozen=True)
class Condition:
    """One method in one cell: its `scores` by name, each with a value for every replicate."""

    sweep: str
    label: str
    replicates: list[int]
    scores: dict[str, Floats]


@dataclass(frozen=True)
class RunDifference:
    """`scores` has a row for each score of each matched condition. Its `status` is "equal",
    "within error", "changed", or "untestable" if there are too few replicates for a test.
    """

    scores: pd.DataFrame
    only_in_a: list[str]
    only_in_b: list[str]
    verdicts: list[str]
    dataset_tables: list[str]
    dataset_table_count: int

    @property
    def has_changes(self) -> bool:
        is_changed = self.scores["status"].isin(["changed", "untestable"]).any()
        return bool(is_changed or self.verdicts or self.dataset_tables)


def compare_runs(a: Run, b: Run) -> RunDifference:
    """Compare every condition that both runs have, with Holm's correction over the scores.

    Runs with the same seed share their datasets, so their replicates are paired.
    """
    rows: list[tuple[Any, ...]] = []
    only_in_a, remaining = [], _index_conditions(b)
    is_paired = a.config.seed == b.config.seed
    for key, conditions in _index_conditions(a).items():
        candidates = remaining[key]
        # Sweeps may share a condition. Those of the same name are matched first.
        for first in sorted(conditions, key=lambda c: all(c.sweep != o.sweep for o in candidates)):
            if not candidates:
                only_in_a.append(f"{first.sweep}: {first.label}")
                continue
            index = next((i for i, c in enumerate(candidates) if c.sweep == first.sweep), 0)
            rows += _compare_conditions(first, candidates.pop(index), is_paired)
    scores = pd.DataFrame(rows, columns=_COLUMNS)
    if (tested := scores["status"] == "within error").any():
        scores.loc[tested, "p_value"] = adjust_p_values(scores.loc[tested, "p_value"])
        scores.loc[tested & (scores["p_value"] <= ALPHA), "status"] = "changed"
    only_in_b = [f"{c.sweep}: {c.label}" for unmatched in remaining.values() for c in unmatched]
    # The tables of a scanned dataset have no Monte Carlo error.
    datasets = {d.name for d in a.config.datasets} & {d.name for d in b.config.datasets}
    names = sorted({name for run in (a, b) for d in datasets for name in run.list_tables(d)})
    changed = [f"{n}.csv" for n in names if not _is_equal(a.read_table(n), b.read_table(n))]
    return RunDifference(scores, only_in_a, only_in_b, _compare_verdicts(a, b), changed, len(names))


def _compare_conditions(a: Condition, b: Condition, is_paired: bool) -> Iterator[tuple[Any, ...]]:
    _, a_rows, b_rows = np.intersect1d(a.replicates, b.replicates, return_indices=True)
    for score in (name for name in a.scores if name in b.scores):
        x, y = a.scores[score], b.scores[score]
        if is_paired:
            x, y = x[a_rows], y[b_rows]
        x_valid, y_valid = x[np.isfinite(x)], y[np.isfinite(y)]
        if not len(x_valid) and not len(y_valid):
            continue
        means = [values.mean() if len(values) else np.nan for values in (x_valid, y_valid)]
        if is_close(x, y):
            p_value, status = 1.0, "equal"
        else:
            if is_paired:
                is_valid = np.isfinite(x) & np.isfinite(y)
                p_value = compute_change_p_value(y[is_valid] - x[is_valid])
            else:
                p_value = compute_unpaired_p_value(x_valid, y_valid)
            status = "untestable" if np.isnan(p_value) else "within error"
        yield a.sweep, a.label, score, *means, means[1] - means[0], p_value, status


def _index_conditions(run: Run) -> defaultdict[str, list[Condition]]:
    """Key each condition by its study, data, cell settings, method and method settings."""
    conditions = defaultdict[str, list[Condition]](list)
    tables = {name: run.read_table(name) for name in {sweep.study for sweep in run.config.sweeps}}
    for sweep in run.config.sweeps:
        summary = run.read_table(f"{sweep.name}_summary")
        if summary.empty:  # The run was limited to other targets.
            continue
        if "sweep" not in (table := tables[sweep.study]):
            raise InputError(f"{run.root}: tables/{sweep.study}.csv is missing or damaged")
        table = table[table["sweep"] == sweep.name]
        # Cell names are digests, which differ between releases. Their order does not.
        cells = dict(zip(table["cell"].unique(), sweep.expand_cells(), strict=False))
        keys = summary.loc[:, "cell":"score"].columns.tolist()[:-1]
        groups = [key for key in keys[1:] if key not in sweep.get_data_axes()]
        scores = {name: _parse_numbers(table[name]) for name in summary["score"].unique()}
        replicates = table["replicate"].to_numpy(int)
        generator = sweep.data.call.rpartition("/")[2] if sweep.data and sweep.data.call else None
        for values, rows in table.groupby([*keys, "sweep"], sort=False).indices.items():
            point = dict(zip(keys, values, strict=False))  # type: ignore[call-overload]
            settings = cells[point["cell"]].settings.model_dump(mode="json")
            method = _get_method_settings(sweep, {key: point[key] for key in groups if point[key]})
            label = ", ".join(f"{key}={point[key]}" for key in keys[1:] if point[key])
            key = json.dumps([sweep.study, generator, settings, method], sort_keys=True)
            values_by_score = {name: column[rows] for name, column in scores.items()}
            conditions[key].append(
                Condition(sweep.name, label, replicates[rows].tolist(), values_by_score)
            )
    return conditions


def _get_method_settings(sweep: Sweep, groups: dict[str, str]) -> dict[str, str]:
    """Spell a method's settings alike, whether `settings`, `fixed` or `vary` gave them."""
    name = groups.get("method")
    methods = [method for method in sweep.get_methods() if method.name == name]
    settings = {f"{name}.{key}": v for method in methods for key, v in method.settings.items()}
    settings |= {key: value for key, value in sweep.fixed.items() if get_axis_method(key) == name}
    return {k: f"{v:.10g}" if type(v) is float else str(v) for k, v in settings.items()} | groups


def _parse_numbers(column: pd.Series[str]) -> Floats:
    return pd.to_numeric(column, errors="coerce").to_numpy(float)


def _compare_verdicts(a: Run, b: Run) -> list[str]:
    first, second = (
        {
            f"{row.sweep!s}: {row.question!s}": row.verdict
            for row in run.read_table("findings").itertuples()
        }
        for run in (a, b)
    )
    return [
        f"{key} was {verdict!r}, and is {second[key]!r}"
        for key, verdict in first.items()
        if second.get(key, verdict) != verdict
    ]


def _is_equal(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    if a.shape != b.shape or list(a) != list(b):
        return False
    is_different = a.to_numpy() != b.to_numpy()
    x, y = (_parse_numbers(pd.Series(frame.to_numpy()[is_different])) for frame in (a, b))
    return not np.isnan(x).any() and is_close(x, y)
