"""Page blocks of a method comparison: ranking, winners by condition, and failures."""

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.comparison import Comparison
from entrospace.evaluation.conditions import ClaimResult, format_conditions, format_extremes
from entrospace.evaluation.ranks import DECIMALS
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.evaluation.summaries import list_estimates
from entrospace.evaluation.superiority import MIN_UNITS, RULE_TEXT
from entrospace.formatting import format_count, format_list, format_p_value
from entrospace.paper.comparison import describe_ranking_scope, format_ranking_cells
from entrospace.reporting.page import Block, DataTable, Items

_MAX_FAILURE_ROWS = 20
_MAX_LISTED_NAMES = 4
_MAX_SUMMARY_SCORES = 3


def build_ranking_blocks(results: Results, comparison: Comparison | None) -> list[Block]:
    if comparison is None:
        items = [] if results.sweep.questions else _describe_scores(results)
        return [*([Items(items, numbered=True)] if items else []), *_tabulate_failures(results)]
    items = [_describe_best_mean(comparison), _describe_significance(comparison)]
    items += _describe_external_ranks(comparison) + _describe_wins(comparison)
    caption = f"Means with 95% intervals, best first, and {describe_ranking_scope(comparison)}."
    ranking = DataTable(format_ranking_cells(comparison), f"{caption} {RULE_TEXT}")
    blocks: list[Block] = [Items(items, numbered=True), ranking]
    if len(comparison.means) > 1:
        winners = _tabulate_winners(comparison)
        blocks.append(DataTable(winners, "The best mean by condition", stacked=True))
    if len(comparison.settings):
        table = comparison.settings.pivot_table("mean", "method", "choice", sort=False)
        table = table.rename(index=format_label).reset_index().rename(columns=str.capitalize)
        caption = "at the defaults and at the best settings, chosen with the truth"
        formats = dict.fromkeys(table.columns[1:], ".3f")
        blocks.append(DataTable(table, f"{comparison.score_label} {caption}", formats))
    return blocks + _tabulate_failures(results)


def describe_superiority(result: ClaimResult) -> str:
    """Describe the result of `judge_superiority` as a predicate, with the undecided p-values."""
    phrases = {"holds": "is significantly better than", "fails": "is significantly worse than"}
    clauses = []
    for verdict, part in split_rows(result.conditions, "verdict").items():
        names = [
            format_label(method) + f" (corrected {format_p_value(p)})" * (verdict not in phrases)
            for method, p in part[["method", "corrected_p"]].to_numpy()
        ]
        clauses.append(
            f"{phrases.get(verdict, 'does not differ significantly from')} {format_list(names)}"
        )
    return ", and ".join(clauses)


def _describe_best_mean(comparison: Comparison) -> str:
    ranking = comparison.ranking.dropna(subset="mean")
    first, second = list_estimates(ranking.head(2).assign(count=0))
    leader, runner_up = map(comparison.format_entry, ranking["entry"][:2])
    method_count = ranking[comparison.groups[0]].nunique()
    entries = format_count(method_count, "method")
    if method_count < comparison.rows[comparison.groups[0]].nunique():
        entries += " with this score"
    if len(ranking) > method_count:
        entries = f"{len(ranking)} variants of {entries}"
    verb = "shares" if round(first.mean - second.mean, DECIMALS) == 0 else "has"
    return (
        f"{comparison.score_label}, mean (95% CI): of {entries}, {leader} {verb} the best, "
        f"{first:.2f}, and {runner_up} has {second:.2f}."
    )


def _describe_scores(results: Results) -> list[str]:
    """Describe the main scores of a sweep without a comparison, and their extreme conditions."""
    rows, sentences = results.table, []
    rows = rows.query(results.study.ranked_rows) if results.study.ranked_rows else rows
    rows = results.study.presentation.load().resolve_settings(rows)
    candidates = [results.sweep.score, *results.labels(), *results.study.ranked_by]
    for name in filter(None, dict.fromkeys(candidates)):
        score = results.scores[name]
        if not (score.estimator or (name in rows and rows[name].notna().any())):
            continue
        scored = rows if score.estimator else rows.dropna(subset=name)
        keys = [k for k in (*results.groups, *results.axes) if scored[k].nunique(dropna=False) > 1]
        summary = results.summarize_scores(scored, keys, [name]).dropna(subset="mean")
        spec, clauses = ".0f" if score.estimator else ".2f", []
        # Only the means of one method can be pooled over conditions.
        if is_pooled := not (keys and (score.estimator or keys[0] in results.groups)):
            pooled = format(results.estimate_mean(scored, name), spec)
            clauses.append(pooled + f" over {len(summary):,} conditions" * bool(keys))
        if keys and len(summary) and (not is_pooled or summary["mean"].nunique() > 1):
            clauses.append(format_extremes(summary, keys, spec))
        methods = list(dict.fromkeys(scored.get("method", ())))
        subject = f" ({format_label(methods[0])})" if len(methods) == 1 else ""
        statistic = "estimate" if score.estimator else "mean"
        heading = f"{score.label[:1].upper()}{score.label[1:]}{subject}, {statistic} (95% CI)"
        sentences += [f"{heading}: {', '.join(clauses)}."] if clauses else []
    return sentences[:_MAX_SUMMARY_SCORES]


def _describe_significance(comparison: Comparison) -> str:
    leader = comparison.ranking["entry"].iloc[0]
    pairs = select_rows(comparison.differences, "first", leader)
    units = format_count(unit_count := int(pairs["count"].iloc[0]), comparison.unit)
    if unit_count < MIN_UNITS:
        return f"With {units}, no method can be called better: that needs {MIN_UNITS} or more."
    subject = f"Over {units}, {comparison.format_entry(leader)}"
    if undecided := list(map(comparison.format_entry, pairs["second"][~pairs["significant"]])):
        names = format_list(_truncate_list(undecided))
        return f"{subject} does not differ significantly from {names}."
    return f"{subject} is significantly better than each of the others."


def _describe_external_ranks(comparison: Comparison) -> list[str]:
    """State the rank of each external method at its best setting, unless it is first."""
    if "method" not in comparison.ranking:
        return []
    names = [method.name for method in comparison.results.sweep.get_methods() if method.is_external]
    ranking = comparison.ranking.dropna(subset="mean_rank")
    ranks = ranking["mean"].round(DECIMALS).rank(method="min", ascending=comparison.lower_is_better)
    external = ranking.assign(rank=ranks)[ranking["method"].isin(names)].drop_duplicates("method")
    clauses = [
        f"{comparison.format_entry(entry)} has rank {rank:.0f}, with a mean of {mean:.2f}"
        for entry, rank, mean in external[["entry", "rank", "mean"]].to_numpy()
        if rank > 1
    ]
    return (
        [f"Of your methods, {'; '.join(clauses)}."] if 0 < len(clauses) <= _MAX_LISTED_NAMES else []
    )


def _describe_wins(comparison: Comparison) -> list[str]:
    if len(is_tied := comparison.winners["tied"]) < 2:
        return []
    counts = comparison.winners["best"][~is_tied].value_counts()
    clauses = [f"{comparison.format_entry(str(entry))} in {n}" for entry, n in counts.items()]
    text = (
        f"The best mean is that of {format_list(clauses)}"
        if clauses
        else "No method is best in any"
    )
    ties = f", with a tie in {is_tied.sum():,}" if clauses and is_tied.any() else ""
    return [f"{text} of {len(is_tied):,} conditions{ties}."]


def _tabulate_winners(comparison: Comparison) -> pd.DataFrame:
    results, winners = comparison.results, comparison.winners
    conditions = format_conditions(comparison.conditions)
    best = winners["best"].map(comparison.format_entry).mask(winners["tied"], "a tie")
    is_zero = (comparison.means.abs() < 10**-DECIMALS).all(axis=1)
    best = best.mask(winners["cell"].map(is_zero), "none: all score 0")
    rows = []
    for name, part in split_rows(winners.assign(best=best, name=conditions), "best").items():
        clear = "" if part["tied"].all() else str(part["clear"].sum())
        rows.append((name, str(len(part)), clear, "; ".join(_truncate_list(list(part["name"])))))
    table = pd.DataFrame(rows, columns=["Best mean", "Conditions", "Significantly better", "Which"])
    return table.drop(columns="Significantly better") if results.has_fixed_tables else table


def _truncate_list(names: list[str]) -> list[str]:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return names[:_MAX_LISTED_NAMES] + [f"{omitted_count:,} more"] * (omitted_count > 0)


def _tabulate_failures(results: Results) -> list[Block]:
    if "error" not in results.table or results.table["error"].isna().all():
        return []
    counts = results.table.groupby(["method", "error"]).size().sort_values(ascending=False)
    table = counts.head(_MAX_FAILURE_ROWS).reset_index()
    table.columns = ["Method", "Error", "Datasets"]
    return [DataTable(table, f"Failures, which score as an empty answer: {counts.sum():,}")]
