"""The VisuMap note's claims on the similarity of clustering algorithms, and their figures."""

from dataclasses import replace
from functools import partial

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import MIN_REPLICATES, Finding, above, claim
from entrospace.evaluation.conditions import compute_paired_differences, judge, select_best_rows
from entrospace.evaluation.results import Results, split_rows
from entrospace.paper.charts import along, over
from entrospace.paper.glossary import ADJUSTED_RAND, FAMILIES
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.studies.agreement import TRUTH

_SIMILARITY = "Two algorithms with a GIGR close to 1{} give similar results."
_MIN_GIGR = 0.9
_MIN_RAND = 0.8
_MAX_RAND_DEFICIT = 0.1


def _get_dataset_axis(results: Results) -> str:
    """Return the column that names the dataset of a row."""
    if not results.sweep.data:
        return "dataset"
    return "table" if results.has_fixed_tables else next(iter(results.axes), "sweep")


def _select_truth_rows(results: Results) -> pd.DataFrame:
    """Select the rows that compare a clusterer with the true labels."""
    rows = results.select_rows(predicted=TRUTH)
    return rows[rows["given"] != TRUTH]


def _build_truth_figure(results: Results, axis: str, name: str, title: str) -> Drawing:
    scores, rows = {"rand": "Adjusted Rand index with the true labels"}, _select_truth_rows(results)
    return along(results, axis, scores, title=title, name=name, series=["given"], table=rows)


def _evaluate_similarity(results: Results, *, mutual: bool) -> Finding | None:
    rows = results.table
    sides = rows[["given", "predicted"]]
    rows = rows[(rows["given"] != rows["predicted"]) & (sides != TRUTH).all(axis=1)]
    rows = rows[(rows["gigr"] >= _MIN_GIGR) & ((rows["reverse"] >= _MIN_GIGR) | (not mutual))]
    # Skip datasets with too few replicates in which a pair reaches _MIN_GIGR.
    replicate_counts = rows.groupby("cell")["replicate"].transform("nunique")
    if (rows := rows[replicate_counts >= min(MIN_REPLICATES, results.sweep.replicates)]).empty:
        return None
    rows = rows.drop(columns=results.groups)
    judged = judge(results, rows, "rand", above(_MIN_RAND))
    axis = _get_dataset_axis(results)
    direction = "in both directions" if mutual else "in one direction"
    minimum = f", least on {format_label(judged.lowest.get(axis))}"
    return judged.to_finding(
        f"Two clusterings with a GIGR of {_MIN_GIGR} or more {direction} have a mean adjusted Rand "
        f"index of {judged.format_range('.2f')}{minimum * (judged.verdict == 'depends')}.",
        along(
            results,
            axis,
            results.labels("rand"),
            title=f"How alike two clusterings are when their GIGR is close to 1 {direction}",
            caption="A clustering that cuts another into small pieces predicts it well without "
            "being like it." * (not mutual),
            name="similar" + "_both_ways" * mutual,
            series=[],
            table=rows,
            mark=_MIN_RAND,
        ),
        f"Their mean adjusted Rand index must exceed {_MIN_RAND}, on every dataset where such "
        "pairs are found in "
        f"{MIN_REPLICATES} replicates or more.",
        spec=".2f",
    )


@claim(
    "each_has_a_place", "VisuMap", "Every type of clustering algorithm suits some kind of problem."
)
def _evaluate_suitability(results: Results) -> Finding | None:
    """Test an existence claim, which a finite set of datasets cannot refute."""
    rows = _select_truth_rows(results)
    if results.sweep.data or rows["dataset"].nunique() < 2:
        return None
    deficits = compute_paired_differences(
        results, rows, select_best_rows(results, rows, "rand", "given"), "rand", "given"
    )
    conditions = judge(
        results, deficits, "gain", above(-_MAX_RAND_DEFICIT), also=["given", "cell"]
    ).conditions
    informative = conditions[
        conditions["cell"].isin(conditions["cell"][conditions["verdict"] == "fails"])
    ]
    best_datasets = {
        family: list(
            dict.fromkeys(
                family_rows["dataset"][family_rows["verdict"] == "holds"].map(format_label)
            )
        )
        for family, family_rows in split_rows(informative, "given").items()
    }
    family_count, suited_count = rows["given"].nunique(), sum(map(bool, best_datasets.values()))
    table = [(format_label(f), ", ".join(names) or "none") for f, names in best_datasets.items()]
    title = "How well each type of algorithm finds the true labels"
    return Finding(
        "holds" if suited_count == family_count else "not settled",
        f"Of {family_count} types of algorithm, {suited_count} are among the best on some dataset "
        f"where another type falls more than {_MAX_RAND_DEFICIT} short of the best.",
        _build_truth_figure(results, "dataset", "each_has_a_place", title),
        f"Each type must come within {_MAX_RAND_DEFICIT} of the best adjusted Rand index on one of "
        f"{rows['dataset'].nunique()} datasets. A dataset on which all do equally well does not "
        "count. The claim is that such problems exist, so datasets made to suit a type do count, "
        "and finding none would not refute it.",
        pd.DataFrame(table, columns=["Type", "Among the best on"]),
    )


CLAIMS = [
    claim("similar", "VisuMap", _SIMILARITY.format(""))(
        partial(_evaluate_similarity, mutual=False)
    ),
    claim("similar_both_ways", "entrospace", _SIMILARITY.format(" in both directions"))(
        partial(_evaluate_similarity, mutual=True)
    ),
    _evaluate_suitability,
]


def describe_design(results: Results) -> str:
    return (
        "Six families of clusterers label the same rows, and GIGR is taken between each two, and "
        "with the true labels. Unless k is set, each is told the true number of clusters; density "
        "and grid take it only as a guide. The adjusted Rand index is a symmetric reference "
        "measure of similarity."
        + " A replicate draws a new shape, or a new subsample of a table of scikit-learn."
        * (not results.sweep.data)
    )


def build_drawings(results: Results) -> list[Drawing]:
    matrices = over(
        results,
        "predicted",
        "given",
        "gigr",
        results.scores["gigr"].label,
        title="Agreement between the families of clusterers",
        caption="A cell is the share of the predicted family's entropy that the given one removes; "
        "the diagonal compares two runs of one family. A family with many small clusters can "
        "predict the others without being like them.",
        name="gigr",
        series=[_get_dataset_axis(results)],
    )
    figures = [matrices]
    for axis in results.axes or [_get_dataset_axis(results)]:
        title = f"How well each family finds the true labels, by {format_label(axis)}"
        # The claim `each_has_a_place` has the same figure.
        is_redundant = (
            results.is_claim_requested("each_has_a_place")
            and results.get_varied_axis("dataset") == axis
            and not results.sweep.data
        )
        figures.append(
            replace(
                _build_truth_figure(results, axis, f"truth_{axis}", title), optional=is_redundant
            )
        )
    return figures


PRESENTATION = Presentation(
    "Do different clustering algorithms give the same clusters?",
    describe_design,
    build_drawings,
    terms=(ADJUSTED_RAND, FAMILIES),
)
