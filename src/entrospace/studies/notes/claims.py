"""The claims of Carr's notes about their experiments."""

import pandas as pd

from entrospace.evaluation.claims import Finding, above, below, claim
from entrospace.evaluation.conditions import format_range, judge
from entrospace.evaluation.results import Results, split_rows
from entrospace.paper.charts import along

_PUBLISHED_MCE = 0.812
_MAJORITY = 0.5
_MIN_CONTIGUOUS_RATE = 0.8


@claim("paper_table", "Carr", f"The paper's table has an MCE of {_PUBLISHED_MCE}.")
def _evaluate_paper_table(results: Results) -> Finding:
    value = results.table["paper_table_mce"].iloc[0]
    return Finding(
        "holds" if round(value, 3) == _PUBLISHED_MCE else "fails",
        f"Computed again from its counts, the worked example of the paper gives {value:.6f}.",
        f"{results.name}_paper_table",
        "The two must agree to the three decimals that the note prints.",
    )


@claim("experiments", "entrospace", "Blocks of low MCE recover both subspaces of section 6.")
def _evaluate_experiments(results: Results) -> Finding:
    judged = judge(results, results.table, "exact_by_threshold", above(_MAJORITY))
    exact_rates = results.table.groupby("experiment")["exact"].mean()
    return judged.to_finding(
        "The pairs below a permutation threshold of the MCE form exactly the two planted blocks in "
        f"{judged.format_range()} of datasets generated as in the note, and those of find_blocks "
        f"in {format_range(exact_rates)}.",
        f"{results.name}_{results.table['experiment'].iloc[0].replace('.', '_')}",
        "The MCE threshold must recover both blocks exactly in over half of the datasets.",
    )


@claim("sorting", "Carr", "Sorting does not work well on the data of section 6.1.")
def _evaluate_sorting(results: Results) -> Finding | None:
    if (rows := results.select_rows(experiment="6.1")).empty:
        return None
    heading = "Datasets with both groups in one piece"
    table = [
        (
            name,
            f"{results.estimate_mean(part, 'contiguous_svd'):.0%}",
            f"{results.estimate_mean(part, 'sorting_gap'):.1%}",
        )
        for name, part in split_rows(results.table, "experiment").items()
    ]
    return Finding(
        judge(results, rows, "contiguous_svd", below(_MIN_CONTIGUOUS_RATE)).verdict,
        "In the note's first experiment, sorting puts the variables of each planted group side by "
        f"side in {rows['contiguous_svd'].mean():.0%} of datasets.",
        along(
            results,
            "experiment",
            {"contiguous_svd": heading},
            title="Whether sorting by SVD keeps the planted groups together",
            name="sorting",
            mark=_MIN_CONTIGUOUS_RATE,
        ),
        "The remark holds if sorting breaks up a group in more than a fifth of the datasets of "
        "6.1. The table also gives the margin: how far the sorting key of the weakest planted "
        "variable lies below that of the nearest noise variable.",
        pd.DataFrame(table, columns=["Experiment", heading, "Margin"]),
    )


CLAIMS = [_evaluate_paper_table, _evaluate_experiments, _evaluate_sorting]
