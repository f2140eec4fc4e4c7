"""Scores, timings and exhibits of one sweep."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from entrospace.config.study import COST_LABELS, Score, Study, find_study
from entrospace.config.sweeps import Sweep
from entrospace.evaluation.summaries import Estimate, list_estimates, summarize, summarize_quartiles


@dataclass(frozen=True, eq=False)
class Results:
    """Output of a sweep. `table` has the columns sweep, cell, each setting, replicate and scores.

    `exhibits` pairs the settings of each cell with the return value of the study's `exhibit`.
    """

    sweep: Sweep
    table: pd.DataFrame
    timings: pd.DataFrame
    exhibits: list[tuple[Any, Any]]
    loaded_files: tuple[str, ...] = ()  # Files that external code opened.

    @property
    def name(self) -> str:
        return self.sweep.name

    @property
    def axes(self) -> list[str]:
        """Data settings with more than one value."""
        return [axis for axis, values in self.sweep.get_data_axes().items() if len(values) > 1]

    @property
    def method_axes(self) -> list[str]:
        """Columns METHOD.SETTING, which are missing in the rows of other methods."""
        return list(self.sweep.get_method_axes())

    @property
    def has_external_methods(self) -> bool:
        return any(method.is_external for method in self.sweep.get_methods())

    @property
    def has_fixed_tables(self) -> bool:
        """True if the replicates only permute given tables, and so are not independent."""
        return self.sweep.data is not None and not self.sweep.data.call

    @property
    def has_method_costs(self) -> bool:
        """True if `timings` has rows for single methods, and not only for whole replicates."""
        return bool(self.timings.reindex(columns=self.groups[:1]).notna().any(axis=None))

    @property
    def study(self) -> Study:
        return find_study(self.sweep.study)

    @property
    def groups(self) -> list[str]:
        return [*self.study.groups, *self.method_axes]

    @property
    def scores(self) -> Mapping[str, Score]:
        return self.sweep.load_scores()

    def is_claim_requested(self, key: str) -> bool:
        """Check whether `questions` lists `key`. A sweep without `questions` requests all."""
        return self.sweep.questions is None or key in self.sweep.questions

    def labels(self, *names: str) -> dict[str, str]:
        """Map the scores `names`, by default the main scores, to their labels."""
        names = names or tuple(name for name, score in self.scores.items() if score.main)
        return {name: self.scores[name].label for name in names}

    def select_rows(self, **values: Any) -> pd.DataFrame:
        rows = self.table
        for column, value in values.items():
            rows = select_rows(rows, column, value)
        return rows

    def select_methods(self, methods: Collection[str]) -> pd.DataFrame:
        return self.table[self.table["method"].isin(methods)]

    def select_scored_rows(self, method: str, score: str) -> pd.DataFrame:
        """Select the rows of `method` in which `score` is not missing."""
        rows = self.select_rows(method=method)
        return rows[rows[score].notna()] if score in rows else rows.iloc[:0]

    def get_varied_axis(self, axis: str) -> str | None:
        return axis if axis in self.axes else None

    def join_costs(self) -> pd.DataFrame:
        """Add to `table` the costs of each row's method, or else those of its replicate."""
        keys, timings = ["cell", "replicate"], self.timings
        if self.has_method_costs:
            keys, timings = keys + self.groups, timings.dropna(subset=self.groups[0])
        timings = timings.reindex(columns=[*keys, *COST_LABELS]).drop_duplicates(keys)
        table = self.table.drop(columns=list(COST_LABELS), errors="ignore")
        return table.merge(timings.astype(table.dtypes[keys].to_dict()), "left", keys)

    def pools_tables(self, rows: pd.DataFrame, by: Sequence[str]) -> bool:
        """Check whether a group of `rows` by the columns `by` averages several fixed tables."""
        is_pooled = self.has_fixed_tables and "table" in rows and not {"table", "cell"} & {*by}
        return is_pooled and rows["table"].nunique() > 1

    def summarize_scores(
        self, rows: pd.DataFrame, by: Sequence[str], names: Iterable[str]
    ) -> pd.DataFrame:
        """Compute the mean and 95% confidence interval of each score in `names` by group.

        The column `gain` is a paired difference in the score that the column `gain_in` names. If a
        group pools fixed tables, the table is the sampling unit. A cost gets
        its median and quartiles.
        """
        if self.pools_tables(rows, by):
            rows = rows.assign(replicate=rows["table"])
        scores = dict(self.scores)
        if "gain_in" in rows and len(rows):
            lower, upper = scores[rows["gain_in"].iloc[0]].limits
            scores["gain"] = Score("Gain", within=(lower - upper, upper - lower))
        parts = []
        for is_cost, run in groupby(names, COST_LABELS.__contains__):
            if is_cost:
                parts += [summarize_quartiles(rows, by, name) for name in run]
            else:
                parts.append(summarize(rows, by, {n: scores.get(n, Score(n)) for n in run}))
        return pd.concat(parts, ignore_index=True)

    def estimate_mean(self, rows: pd.DataFrame, name: str) -> Estimate:
        return list_estimates(self.summarize_scores(rows, [], [name]))[0]

    def summarize_cells(self) -> pd.DataFrame:
        measured = self.table.loc[:, "replicate":].drop(columns=["replicate", *self.groups])
        by = ["cell", *self.sweep.get_data_axes(), *self.groups]
        return self.summarize_scores(self.table, by, measured.select_dtypes("number").columns)


def select_rows(rows: pd.DataFrame, column: str, value: object) -> pd.DataFrame:
    return rows[rows[column] == value]


def split_rows(rows: pd.DataFrame, column: str) -> dict[Any, pd.DataFrame]:
    """Group `rows` by `column`, in order of first occurrence and including missing values."""
    return dict(list(rows.groupby(column, sort=False, dropna=False)))
