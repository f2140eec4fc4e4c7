"""Summary tables of a sweep, as CSV and LaTeX files."""

from collections.abc import Mapping

import pandas as pd

from entrospace import display_names
from entrospace.display_names import CUSTOM_LABELS, format_label, format_record_names
from entrospace.evaluation.comparison import Comparison
from entrospace.evaluation.results import Results
from entrospace.evaluation.summaries import STATISTICS, list_estimates
from entrospace.paper.comparison import build_comparison_files
from entrospace.paper.latex import render_latex_table
from entrospace.plotting.mathtext import FormulaTable
from entrospace.tables.csv_export import encode_csv

_MAX_LATEX_SCORES = 3


def build_sweep_files(
    results: Results, comparison: Comparison | None, labels: Mapping[str, str]
) -> dict[str, bytes]:
    """Build the summary and comparison tables by path. `labels` applies to LaTeX only."""
    summary = results.summarize_cells()
    # Data whose ground truth is only labels has none of the main scores.
    scores = [*([comparison.score] if comparison else []), *results.labels()]
    scores += [score for score in results.study.ranked_by if score in results.scores]
    formulas = FormulaTable()
    with CUSTOM_LABELS.set(formulas.protect_labels(labels)):
        latex = _render_summary_latex(summary, results.labels(*scores))
        files = {
            f"tables/{results.name}_summary.csv": encode_csv(summary),
            f"tables/{results.name}_summary.tex": latex.encode(),
        } | (build_comparison_files(comparison) if comparison else {})
    return {
        path: formulas.restore_text(data.decode()).encode() if path.endswith(".tex") else data
        for path, data in files.items()
    }


def _render_summary_latex(summary: pd.DataFrame, labels: Mapping[str, str]) -> str:
    """Render one row per cell and group, with the first scores of `labels` that are present."""
    scores = [score for score in labels if (summary["score"] == score).any()][:_MAX_LATEX_SCORES]
    keys = [column for column in summary if column not in ("score", *STATISTICS)]
    summary = summary[summary["score"].isin(scores)]
    rows = summary.groupby(keys, sort=False, dropna=False).ngroup()
    left = summary[keys].set_axis(rows)[~rows.duplicated().to_numpy()]
    left = left.iloc[pd.factorize(left.pop("cell"))[0].argsort(kind="stable")]
    cells = left.apply(format_record_names).map(format_label, na_action="ignore")
    cells = cells.rename(columns=display_names.format_axis_label)
    texts = [f"{estimate:.3f}".replace(" (", "\n(") for estimate in list_estimates(summary)]
    for score in scores:
        is_score = (summary["score"] == score).to_numpy()
        cells[format_label(score, labels[score])] = pd.Series(texts, rows)[is_score]
    cells["n"] = summary["count"].groupby(rows).min().astype(str)
    return render_latex_table(cells.astype(object).fillna(""), keys=left.shape[1])
