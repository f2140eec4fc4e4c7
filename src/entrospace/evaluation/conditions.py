"""Verdicts and paired differences over the conditions of a sweep."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from entrospace.display_names import format_axis_label, format_label, format_record_names
from entrospace.evaluation import claims
from entrospace.evaluation.claims import Finding, NamedFigure, Rule, Verdict, combine_verdicts
from entrospace.evaluation.results import Results
from entrospace.evaluation.summaries import list_estimates
from entrospace.evaluation.superiority import compute_significance

_MAX_TABLE_ROWS = 12
_MAX_LISTED_VALUES = 5
_PHRASES = {"holds": "holds in", "fails": "fails in", "not settled": "is not settled in"}


@dataclass(frozen=True, eq=False)
class ClaimResult:
    """Verdicts on a claim. `conditions` has the columns `by`, the statistics and `verdict`.

    `tested` describes the conditions, `exceptions` holds the settled verdicts of the cells that
    they average over, and `heading` is the label of the score. `resolve_settings` replaces
    requested settings by the values used, for display.
    """

    conditions: pd.DataFrame
    by: list[str]
    tested: str
    exceptions: frozenset[Verdict]
    heading: str
    resolve_settings: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy

    @property
    def verdict(self) -> Verdict:
        return combine_verdicts([*self.conditions["verdict"], *self.exceptions])

    @property
    def lowest(self) -> pd.Series:
        return self.conditions.iloc[self.conditions["mean"].argmin()]

    @property
    def highest(self) -> pd.Series:
        return self.conditions.iloc[self.conditions["mean"].argmax()]

    def format_range(self, spec: str = ".0%") -> str:
        return format_range(self.conditions["mean"], spec)

    def to_finding(
        self,
        evidence: str,
        figure: NamedFigure | str,
        criterion: str,
        heading: str = "",
        spec: str = "",
    ) -> Finding:
        """Build the finding. `heading` replaces the label of the score in its table."""
        counts = self.conditions["verdict"].value_counts()
        tally = ", ".join(f"{text} {counts[v]}" for v, text in _PHRASES.items() if v in counts)
        parts = [criterion, self.tested]
        if len(self.conditions) > 1:
            parts.append(f"Of these {len(self.conditions)} conditions it {tally}.")
        if self.verdict != combine_verdicts(self.conditions["verdict"]):
            hidden = " or ".join(sorted(self.exceptions - set(counts.index)))
            parts.append(f"In single cells of these averages it clearly {hidden}.")
        table, resolved = None, self.resolve_settings(self.conditions)
        if 1 < len(self.conditions) <= _MAX_TABLE_ROWS:
            table = resolved[self.by].map(format_label)
            table = table.rename(columns=lambda column: format_label(column).capitalize())
            estimates = list_estimates(self.conditions)
            table[heading or self.heading] = [format(e, spec or ".0%") for e in estimates]
            if "corrected_p" in self.conditions:
                table["Corrected p"] = self.conditions["corrected_p"].map("{:.2g}".format)
            table["Verdict"] = self.conditions["verdict"]
        conditions = " ".join(filter(None, parts))
        extremes = format_extremes(resolved, self.by, spec)
        estimate = f"{heading or self.heading}, mean (95% CI): {extremes}."
        return Finding(self.verdict, evidence, figure, conditions, table, "", criterion, estimate)


def judge(
    results: Results,
    rows: pd.DataFrame,
    score: str,
    rule: Rule | Mapping[Any, Rule],
    *,
    also: Sequence[str] = (),
    over: Collection[str] = (),
    rule_by: str = "sweep",
) -> ClaimResult:
    """Apply `rule` to `score` in every combination of the axes, the groups and `also`.

    The axes in `over` are averaged, but a cell with the opposite verdict still counts. A mapping
    gives one rule for each value of the column `rule_by`.
    """
    varied = [
        name for name in _list_keys(results, rows, also) if rows[name].nunique(dropna=False) > 1
    ]
    by = [name for name in varied if name not in over]

    def compute_verdicts(keys: list[str]) -> pd.DataFrame:
        keys = list(dict.fromkeys([*keys, rule_by]))
        summary = results.summarize_scores(rows, keys, [score])
        if rule is claims.positive:
            summary = summary.join(_test_conditions(results, rows, keys, score))
        rules = [rule[key] if isinstance(rule, Mapping) else rule for key in summary[rule_by]]
        verdicts = [
            decide(estimate) if estimate.count >= claims.MIN_REPLICATES else "not settled"
            for decide, estimate in zip(rules, list_estimates(summary), strict=True)
        ]
        return summary.assign(verdict=verdicts)

    cells = set(compute_verdicts(varied)["verdict"]) if by != varied else set()
    listed = "; ".join(_describe_axis(rows[name]) for name in by)
    mean = "; ".join(_describe_axis(rows[name]) for name in varied if name in over)
    tested = f"Tested for each {listed}. " * bool(listed) + f"Averaged over {mean}." * bool(mean)
    heading = results.scores[score].label if score in results.scores else score
    if score == "gain" and "gain_in" in rows and len(rows):
        heading = f"{results.scores[rows['gain_in'].iloc[0]].label}, paired difference"
    exceptions = frozenset(cells - {"not settled"})
    resolve = results.study.presentation.load().resolve_settings
    return ClaimResult(compute_verdicts(by), by, tested.strip(), exceptions, heading, resolve)


def _test_conditions(
    results: Results, rows: pd.DataFrame, keys: list[str], score: str
) -> pd.DataFrame:
    """Test the paired differences in the column `score`, with the conditions as one family."""
    unit = "table" if results.has_fixed_tables else "replicate"
    conditions = rows.dropna(subset=score).groupby(keys, sort=False, dropna=False)
    differences = [part.groupby(unit)[score].mean().to_numpy() for _, part in conditions]
    yes_or_no = any(results.scores[name].yes_or_no for name in rows["gain_in"].unique())
    return compute_significance(differences, yes_or_no=yes_or_no)


def compute_paired_differences(
    results: Results, first: pd.DataFrame, second: pd.DataFrame, score: str, *apart: str
) -> pd.DataFrame:
    """Add to `first` the column `gain`: its `score` minus that of the paired row of `second`.

    Rows are paired by replicate, and by every axis and group that is not in `apart`.
    """
    keys = _list_keys(results, first, ["replicate"], without=apart)
    others = _compute_group_means(second, keys, score).rename(columns={score: "_other"})
    paired = first.merge(others, on=keys)
    return paired.assign(gain=paired[score] - paired.pop("_other"), gain_in=score)


def compute_baseline_differences(
    results: Results, rows: pd.DataFrame, baselines: pd.DataFrame, score: str, *apart: str
) -> pd.DataFrame:
    """Add to `baselines` the column `gain`: the paired `score` in `rows` minus its own."""
    negated = compute_paired_differences(results, baselines, rows, score, *apart)
    return negated.assign(gain=-negated["gain"])


def select_best_rows(
    results: Results, rows: pd.DataFrame, score: str, *candidates: str, over: Collection[str] = ()
) -> pd.DataFrame:
    """Select, in each condition, the level of `candidates` with the highest mean `score`."""
    keys = _list_keys(results, rows, ["sweep"], without=[*candidates, *over])
    means = _compute_group_means(rows, _list_keys(results, rows, ["sweep"], without=over), score)
    winners = means.sort_values(score, ascending=False, kind="stable").drop_duplicates(keys)
    return rows.merge(winners.drop(columns=score))


def format_range(values: Any, spec: str = ".0%") -> str:
    """Format the minimum and maximum of `values`.

    >>> format_range([0.5, 1]), format_range([0.999, 1])
    ('50% to 100%', '100%')
    """
    ends = (format(end, spec.replace(".", "z.")) for end in (min(values), max(values)))
    return " to ".join(dict.fromkeys(ends))


def format_extremes(summary: pd.DataFrame, keys: list[str], spec: str) -> str:
    """Format the lowest and the highest estimate of a summary, each with its condition."""
    summary = summary.dropna(subset="mean").sort_values("mean", kind="stable")
    if summary.empty:
        return "not available"
    estimates, names = list_estimates(summary), format_conditions(summary[keys])
    if len(summary) == 1 or not keys:
        return format(estimates[0], spec)
    if estimates[0] == estimates[-1]:
        return f"{estimates[0]:{spec}} in every condition"
    return f"from {estimates[0]:{spec}} at {names[0]}, to {estimates[-1]:{spec}} at {names[-1]}"


def format_conditions(settings: pd.DataFrame) -> list[str]:
    """Name each row of `settings`, without missing values. A number is prefixed by its axis."""
    return [
        ", ".join(
            f"{format_axis_label(str(axis))} " * (not isinstance(value, str)) + format_label(value)
            for axis, value in zip(settings, row, strict=True)
            if pd.notna(value)
        )
        or "the defaults"
        for row in settings.apply(format_record_names).itertuples(index=False)
    ]


def _compute_group_means(rows: pd.DataFrame, keys: list[str], score: str) -> pd.DataFrame:
    """Average `score` by `keys`. All-missing keys keep their dtype, which a merge requires."""
    means = rows.groupby(keys, dropna=False)[score].transform("mean")
    return rows[keys].assign(**{score: means.to_numpy()}).drop_duplicates(keys)


def _list_keys(
    results: Results, rows: pd.DataFrame, also: Sequence[str], without: Collection[str] = ()
) -> list[str]:
    """List the columns that identify a condition. Excluding `method` excludes its axes too."""
    excluded = {*without, *(results.method_axes if "method" in without else ())}
    names = dict.fromkeys([*also, *results.groups, *results.axes])
    return [name for name in names if name in rows and name not in excluded]


def _describe_axis(column: pd.Series) -> str:
    values = column.drop_duplicates()
    labels = list(map(format_label, values))
    text = (" / " if any("," in label for label in labels) else ", ").join(labels)
    if column.dtype.kind in "if" and len(values) > _MAX_LISTED_VALUES:
        low, high = format_label(values.min()), format_label(values.max())
        text = f"{len(values)} values from {low} to {high}"
    return f"{format_label(column.name)} ({text})"
