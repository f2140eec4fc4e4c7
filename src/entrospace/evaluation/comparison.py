"""Ranking and pairwise tests of a sweep's methods on one score."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from entrospace.config.sweeps import get_axis_method
from entrospace.display_names import format_label, format_series_name
from entrospace.evaluation import ranks
from entrospace.evaluation.claims import positive
from entrospace.evaluation.conditions import ClaimResult, select_best_rows
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.evaluation.summaries import STATISTICS, list_estimates
from entrospace.evaluation.superiority import RULE_TEXT, compute_significance

COSTS = ("seconds", "peak_mb")
# Two means in one condition tie if they differ by less than the report prints.
_TIE_TOLERANCE = 5e-4


@dataclass(frozen=True, eq=False)
class Comparison:
    """Comparison of entries. An entry is a method with its values in the columns `groups`.

    Attributes
    ----------
    rows, means
        Compared rows with the column `entry`; mean score by complete cell (rows) and entry.
    unit
        Sampling unit of the paired tests: "replicate", or "table" for fixed tables.
    ranking
        `mean`, `mean_rank`, `wins`, `failures` and costs by entry, the best mean first.
    problems, p_value, critical
        Block count and p-value of Friedman's test, and Nemenyi's critical difference.
    differences
        `first` minus `second` for each pair, with Holm's `corrected_p` and `significant`.
    winners
        `best` entry and `runner_up` by cell; `tied`; `clear` if the best beats all significantly.
    failures, settings
        Failure counts by entry and `error`; each method's mean at its default and best settings.
    """

    results: Results
    score: str
    groups: list[str]
    rows: pd.DataFrame
    means: pd.DataFrame
    unit: str
    ranking: pd.DataFrame
    problems: int
    p_value: float
    critical: float
    differences: pd.DataFrame
    winners: pd.DataFrame
    failures: pd.DataFrame
    settings: pd.DataFrame

    @property
    def score_label(self) -> str:
        return format_label(self.score, self.results.scores[self.score].label)

    @property
    def lower_is_better(self) -> bool:
        return self.results.scores[self.score].lower_is_better

    @property
    def conditions(self) -> pd.DataFrame:
        return self.winners.set_index("cell")[self.results.axes]

    def format_entry(self, entry: str) -> str:
        method, *rest = select_rows(self.ranking, "entry", entry)[self.groups].iloc[0]
        details = format_series_name(rest, self.groups[1:])
        return format_label(method) + f" ({details})" * bool(details)

    def get_superior_entries(self, entry: str) -> list[str]:
        """Return the entries that are significantly better than `entry`."""
        pairs = select_rows(self.differences, "second", entry)
        return list(pairs["first"][pairs["significant"]])


def compare_methods(results: Results, score: str | None = None) -> Comparison | None:
    """Compare the entries on `score`, by default the sweep's. Return None for fewer than two."""
    if not results.study.ranked_by:
        return None
    rows = results.table.assign(error=results.table.get("error"))
    # A method with several rows for one dataset may have its error in only one of them.
    attempt = ["cell", "replicate", results.groups[0], *results.method_axes]
    rows["error"] = rows.groupby(attempt, dropna=False)["error"].transform("first")
    # Methods that share a job are repeated for each value of another method's axis.
    for axis in results.method_axes:
        rows[axis] = rows[axis].where(rows[results.groups[0]] == get_axis_method(axis))
    rows = rows.drop_duplicates(["cell", "replicate", *results.groups])
    rows = rows.query(results.study.ranked_rows) if results.study.ranked_rows else rows
    method, *others = results.groups
    groups = [method, *(name for name in others if rows[name].nunique(dropna=False) > 1)]
    requested = score or results.sweep.score
    defaults = [*(custom.name for custom in results.sweep.scores), *results.study.ranked_by]
    candidates = [name for name in ([requested] if requested else defaults) if name in rows]
    # The two discretizations of a single method are not compared.
    if not candidates or len(rows[[groups[0], *results.method_axes]].drop_duplicates()) < 2:
        return None
    rows = _add_entry_column(rows, groups)
    score = _choose_ranking_score(results, rows, candidates)
    scores = rows.pivot_table(score, ["cell", "replicate"], "entry", sort=False)
    scores = scores.dropna(axis=1, how="all").dropna()
    if scores.empty or scores.shape[1] < 2:
        return None

    sign = -1 if results.scores[score].lower_is_better else 1
    means = scores.groupby(level="cell", sort=False).mean()
    has_fixed_tables = results.has_fixed_tables
    problems = means if len(means) > 1 or has_fixed_tables else scores
    ranked = ranks.compute_ranks(sign * problems)
    unit_ids = scores.index.get_level_values("replicate")
    if has_fixed_tables:
        tables = rows.drop_duplicates("cell").set_index("cell")["table"]
        unit_ids = scores.index.get_level_values("cell").map(tables.to_dict())
    units = scores.groupby(unit_ids).mean()
    scores_by_unit = scores.set_axis(unit_ids)
    ranking = _build_ranking(results, rows, groups, score, scores_by_unit, sign * problems)
    order = [entry for entry in ranking["entry"] if entry in scores]
    return Comparison(
        results=results,
        score=score,
        groups=groups,
        rows=rows,
        means=means[order],
        unit="table" if has_fixed_tables else "replicate",
        ranking=results.study.presentation.load().resolve_settings(ranking),
        problems=len(ranked),
        p_value=ranks.compute_friedman_p_value(ranked),
        critical=ranks.compute_critical_difference(len(order), len(ranked)),
        differences=_compare_pairs(results, score, units[order]),
        winners=_find_winners(results, score, scores, sign),
        failures=rows.groupby(["entry", "error"], sort=False).size().reset_index(name="datasets"),
        settings=_compare_settings(results, rows, score, sign),
    )


def compare_rows(results: Results, rows: pd.DataFrame, score: str) -> Comparison | None:
    """Compare the methods on `score` in a subset of the sweep's rows."""
    return compare_methods(replace(results, table=rows), score)


def judge_superiority(
    comparison: Comparison, method: str, baselines: Collection[str]
) -> ClaimResult:
    """Judge whether `method` has a higher mean than each baseline, by the tests of `comparison`.

    A method with several entries is represented by its best one.
    """
    ranking = comparison.ranking.dropna(subset="mean").drop_duplicates("method")
    names = ranking.set_index("entry")["method"]
    forward = comparison.differences
    backward = forward.assign(
        first=forward["second"], second=forward["first"], mean=-forward["mean"]
    ).assign(low=-forward["high"], high=-forward["low"])
    pairs = pd.concat([backward, forward], ignore_index=True)
    pairs["method"] = pairs["second"].map(names)
    pairs = pairs[(pairs["first"].map(names) == method) & pairs["method"].isin(baselines)]
    pairs = pairs.assign(verdict=list(map(positive, list_estimates(pairs))))
    heading = f"{comparison.score_label}, paired difference"
    return ClaimResult(pairs, ["method"], RULE_TEXT, frozenset(), heading)


def _choose_ranking_score(results: Results, rows: pd.DataFrame, scores: Sequence[str]) -> str:
    """Choose the first score that most entries have, unless it is 0 for all external methods.

    A method that returns only labels has 0 on every score of variables. In that case, choose the
    first score that two entries have.
    """
    entries = {name: rows.dropna(subset=name)["entry"].nunique() for name in scores}
    commonest = max(scores, key=entries.__getitem__)
    names = [method.name for method in results.sweep.get_methods() if method.is_external]
    external_rows = rows[rows[results.groups[0]].isin(names)]
    if external_rows["error"].notna().all() or external_rows[commonest].any():
        return commonest
    return next((name for name in scores if entries[name] > 1), commonest)


def select_timings(results: Results, groups: list[str]) -> pd.DataFrame:
    """Select the timings that belong to a single entry, with the axes of their cells."""
    if not set(groups) <= set(results.timings):
        return pd.DataFrame(columns=["cell", "replicate", "entry", *groups, *results.axes])
    timings = results.timings[results.timings[groups[0]].notna()]
    cells = results.table[["cell", *results.axes]].drop_duplicates("cell")
    return _add_entry_column(timings, groups).merge(cells, on="cell")


def _add_entry_column(rows: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    def format_entry(values: tuple[Any, ...]) -> str:
        parts = (
            f"{group.rpartition('.')[2]}=" * ("." in group) + _format_setting(value)
            for group, value in zip(groups, values, strict=True)
            if pd.notna(value)
        )
        return ", ".join(parts)

    group_ids = rows.groupby(groups, sort=False, dropna=False).ngroup()
    distinct = rows[groups][~group_ids.duplicated()].itertuples(index=False)
    names = dict(zip(group_ids.unique(), map(format_entry, distinct), strict=True))
    return rows.assign(entry=group_ids.map(names))


def _format_setting(value: Any) -> str:
    """Format an integer identically in integer columns and in float columns."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _average_units(results: Results, units: pd.DataFrame, score: str, **extra: str) -> pd.DataFrame:
    """Summarize each column of `units`, with each index value as one observation."""
    long = units.rename_axis(index="replicate", columns="entry")
    rows = long.stack().rename(score).reset_index().assign(**extra)  # type: ignore[call-overload]
    return results.summarize_scores(rows, ["entry"], [score]).set_index("entry")[STATISTICS]


def _build_ranking(
    results: Results,
    rows: pd.DataFrame,
    groups: list[str],
    score: str,
    units: pd.DataFrame,
    signed_scores: pd.DataFrame,
) -> pd.DataFrame:
    table = rows.drop_duplicates("entry").set_index("entry")[groups].assign(score=score)
    table = table.join(_average_units(results, units, score).drop(columns="count"))
    mean_ranks = ranks.compute_ranks(signed_scores).mean(axis=0)
    table["mean_rank"] = pd.Series(mean_ranks, signed_scores.columns)
    is_best = signed_scores.gt(signed_scores.max(axis=1) - _TIE_TOLERANCE, axis=0)
    table["wins"] = is_best[is_best.sum(axis=1) == 1].sum().astype("Int64")
    table["failures"] = rows.groupby("entry")["error"].count()
    table["mean_if_finished"] = rows[rows["error"].isna()].groupby("entry")[score].mean()
    table["datasets"] = rows.groupby("entry").size()
    # The median keeps the first call, which may compile or import, out of a condition's cost.
    timings = select_timings(results, groups).reindex(columns=["entry", "cell", *COSTS])
    costs = timings.groupby(["entry", "cell"]).median().groupby(level="entry")
    table["seconds"], table["peak_mb"] = costs["seconds"].mean(), costs["peak_mb"].max()
    table = table.sort_values(
        ["mean", "mean_rank"],
        ascending=[results.scores[score].lower_is_better, True],
        key=lambda column: column.round(ranks.DECIMALS),
    ).reset_index()
    return table[[*groups, "entry", *table.loc[:, "score":]]]


def _compare_pairs(results: Results, score: str, units: pd.DataFrame) -> pd.DataFrame:
    pairs = list(itertools.combinations(units, 2))
    differences = pd.DataFrame({i: units[a] - units[b] for i, (a, b) in enumerate(pairs)})
    table = pd.DataFrame(pairs, columns=["first", "second"]).assign(score=score)
    table = table.join(_average_units(results, differences, "gain", gain_in=score))
    yes_or_no = results.scores[score].yes_or_no
    return table.join(compute_significance(list(differences.to_numpy().T), yes_or_no=yes_or_no))


def _find_winners(results: Results, score: str, scores: pd.DataFrame, sign: int) -> pd.DataFrame:
    winners, differences = [], []
    for cell, cell_scores in scores.groupby(level="cell", sort=False):
        values, entries = cell_scores.to_numpy(), cell_scores.columns
        means = values.mean(axis=0)
        first, second, *rest = np.argsort(-sign * means.round(ranks.DECIMALS), kind="stable")
        winners.append((cell, entries[first], means[first], entries[second], means[second]))
        # The permutations of one fixed table are a single observation.
        units = means[None] if results.has_fixed_tables else values
        differences += [units[:, first] - units[:, other] for other in (second, *rest)]
    table = pd.DataFrame(winners, columns=["cell", "best", "mean", "runner_up", "runner_up_mean"])
    tests = compute_significance(differences, yes_or_no=results.scores[score].yes_or_no)
    table["tied"] = (table["mean"] - table["runner_up_mean"]).abs() < _TIE_TOLERANCE
    is_significant = tests["significant"].to_numpy().reshape(len(table), -1).all(axis=1)
    table["clear"] = is_significant & ~table["tied"]
    return results.table[["cell", *results.axes]].drop_duplicates("cell").merge(table)


def _compare_settings(results: Results, rows: pd.DataFrame, score: str, sign: int) -> pd.DataFrame:
    """Compare default and best settings. A default is null, or the value in `settings`."""
    records = []
    for method in results.sweep.get_methods():
        axes = [axis for axis in results.method_axes if get_axis_method(axis) == method.name]
        subset = select_rows(rows, results.groups[0], method.name).dropna(subset=score)
        if not axes or subset.empty:
            continue
        given = {axis: method.settings.get(axis.rpartition(".")[2]) for axis in axes}
        texts = subset[axes].map(_format_setting)
        is_default = [subset[a].isna() | (texts[a] == _format_setting(given[a])) for a in axes]
        subset = subset.assign(_signed=sign * subset[score])
        # Where the axis has both null and the value of `settings`, the latter is the default.
        defaults = list(split_rows(subset[np.all(is_default, axis=0)], "entry").values())
        best_entry = subset.groupby("entry")["_signed"].mean().idxmax()
        choices = {
            "defaults": max(defaults, key=lambda p: p[axes].count().sum(), default=subset[:0]),
            "best setting": select_rows(subset, "entry", best_entry),
            "best for each condition": select_best_rows(results, subset, "_signed", *axes),
        }
        for choice, part in choices.items():
            if len(part):
                entry = part["entry"].iloc[0] if part["entry"].nunique() == 1 else ""
                records.append((method.name, choice, entry, score, part[score].mean()))
    return pd.DataFrame(records, columns=["method", "choice", "entry", "score", "mean"])
