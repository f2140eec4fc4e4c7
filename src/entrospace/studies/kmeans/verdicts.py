"""State a verdict with the range of conditions over which it holds."""

from dataclasses import replace
from itertools import groupby

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding
from entrospace.evaluation.conditions import ClaimResult, format_range
from entrospace.evaluation.results import split_rows
from entrospace.evaluation.summaries import list_estimates
from entrospace.formatting import format_list
from entrospace.plotting.drawing import Drawing

_MAX_TABLE_ROWS = 16
_PREDICATES = {
    "holds": "holds",
    "fails": "fails",
    "depends": "holds in some cases only",
    "not settled": "is not settled",
}


def count_independent_datasets(rows: pd.DataFrame) -> pd.DataFrame:
    """Make each independently seeded dataset a replicate of its own."""
    keys = ["natural_clusters", "dimensions", "replicate"]
    return rows.assign(replicate=rows.groupby(keys).ngroup())


def describe_scope(rows: pd.DataFrame) -> str:
    """Describe the settings in `rows`, outside which a verdict says nothing."""
    dimensions, row_counts = (format_range(rows[name], ".0f") for name in ("dimensions", "rows"))
    parts = [f"{row_counts} rows", f"{dimensions} dimension{'s' * (dimensions != '1')}"]
    if rows["natural_clusters"].max() > 1:
        parts.append(f"separation {format_range(rows['separation'], 'g')}")
        if rows[["size_ratio", "width_ratio"]].eq(1).all(axis=None):
            parts.append("equal sizes and widths")
    parts += [
        f"{format_label(name)} {format_range(rows[name], 'g')}"
        for name in ("size_ratio", "width_ratio", "elongation")
        if rows[name].max() > 1
    ]
    return f"tested with {format_list(parts)}"


def format_separations(conditions: pd.DataFrame, verdict: str, how: str = "all") -> str:
    """List the ranges of separations at which "all" or "any" of the conditions have `verdict`.

    >>> verdicts = ["holds", "fails", "holds", "holds"]
    >>> format_separations(pd.DataFrame({"separation": [2, 3, 4, 8], "verdict": verdicts}), "holds")
    '2, 4 to 8'
    """
    selected = conditions["verdict"].eq(verdict).groupby(conditions["separation"]).agg(how)
    runs = groupby(selected.index, selected.get)
    return ", ".join(format_range(list(run), "g") for is_selected, run in runs if is_selected)


def describe_range(judged: ClaimResult) -> str:
    """Describe the separations at which a claim holds and fails, as a predicate."""
    if "separation" not in judged.by:
        return _PREDICATES[judged.verdict]
    conditions, is_pooled = judged.conditions, len(judged.by) > 1
    universal = format_separations(conditions, "holds")
    holds, fails = (format_separations(conditions, v, "any") for v in ("holds", "fails"))
    if holds and holds == fails and not universal:
        return f"holds in some cases and fails in others at separation {holds}"
    every, some = " in every case" * is_pooled, " in some cases" * is_pooled
    clauses = [f"holds{every if universal else some} at separation {universal or holds}"] * bool(
        holds
    )
    clauses += [f"fails{some} at separation {fails}"] * bool(fails)
    return " and ".join(clauses) or _PREDICATES["not settled"]


def describe_condition(judged: ClaimResult, condition: pd.Series, spec: str) -> str:
    """Format one condition's estimate with its interval, and name the condition."""
    (estimate,) = list_estimates(judged.conditions.loc[[condition.name]])
    names = [
        format_label(condition[name])
        if isinstance(condition[name], str)
        else f"{format_label(name)} {format_label(condition[name])}"
        for name in judged.by
    ]
    return f"{estimate:{spec}}" + f", for {', '.join(names)}" * bool(names)


def build_range_finding(
    judged: ClaimResult, rows: pd.DataFrame, summary: str, figure: Drawing, criterion: str
) -> Finding:
    """Build a finding whose sentence and table give the separations at which the claim holds."""
    if "separation" not in judged.by:
        return judged.to_finding(f"{summary}; {describe_scope(rows)}.", figure, criterion)
    evidence = f"{summary}; the claim {describe_range(judged)}; {describe_scope(rows)}."
    return replace(judged.to_finding(evidence, figure, criterion), table=_build_range_table(judged))


def _build_range_table(judged: ClaimResult) -> pd.DataFrame | None:
    """Tabulate the ranges, with one column per method."""
    keys = [name for name in judged.by if name not in ("separation", "method")]
    conditions = judged.conditions
    if "method" not in judged.by:
        conditions = conditions.assign(method="Separations")
    if not keys or conditions.groupby(keys).ngroups > _MAX_TABLE_ROWS:
        return None
    return pd.DataFrame(
        {format_label(k).capitalize(): format_label(v) for k, v in zip(keys, values, strict=True)}
        | {format_label(m): _format_cell(part) for m, part in split_rows(case, "method").items()}
        for values, case in conditions.groupby(keys, sort=False)
    ).fillna("")


def _format_cell(conditions: pd.DataFrame) -> str:
    ranges = {verdict: format_separations(conditions, verdict) for verdict in ("holds", "fails")}
    return "; ".join(f"{v} at {text}" for v, text in ranges.items() if text) or "not settled"
