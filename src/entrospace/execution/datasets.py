"""The `scan` rule: the output of `entrospace scan` as a section of the report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from entrospace.analysis.scan import scan
from entrospace.config.model import Dataset, Figures
from entrospace.config.settings import StrictModel
from entrospace.errors import prefix_input_errors
from entrospace.paper.sweep import TableReport, render_drawings
from entrospace.reporting.command_report import select_identifiers
from entrospace.reporting.scan import build_scan_report
from entrospace.sampling.design import attach_design
from entrospace.tables.columns import as_table
from entrospace.tables.reading import read_table
from entrospace.tables.roles import expand_counts

_COLUMN_OPTIONS = {"columns", "exclude", "categorical", "ordinal"}
_COLUMN_OPTIONS |= {"subject_column", "time_column", "count_column"}
# What the target classes of each scikit-learn dataset denote.
_TARGET_NAMES = {
    "wine": "cultivars",
    "iris": "species",
    "breast_cancer": "diagnoses",
    "digits": "digits",
}


class DatasetTask(StrictModel):
    dataset: Dataset
    figures: Figures


def build_dataset_section(task: DatasetTask) -> TableReport:
    dataset, name = task.dataset, task.dataset.name
    source = Path(dataset.path).name if dataset.path else f"scikit-learn's {dataset.sklearn} data"
    frame = _read_dataset(dataset)
    with prefix_input_errors(source):
        table = as_table(frame, **dataset.model_dump(include=_COLUMN_OPTIONS))
        table = attach_design(expand_counts(table, dataset.columns or ()))
        keys = select_identifiers(frame, table, dataset.exclude)
        del frame
        result = scan(table)
        report = build_scan_report(source, table, keys, result)
    section, files = report.build_section(
        name, lambda drawings: render_drawings(drawings, task.figures)
    )
    if kind := _TARGET_NAMES.get(dataset.sklearn or ""):
        agreement = _describe_agreement(
            result.clusters.labels, _load_sklearn_dataset(dataset).target, kind
        )
        section = replace(section, blocks=[agreement, *section.blocks])
    return TableReport(section, files)


def _describe_agreement(labels: ArrayLike, classes: pd.Series, kind: str) -> str:
    from sklearn.metrics import adjusted_rand_score

    return (
        f"The rows belong to {classes.nunique()} known {kind}, which the scan does not see. Its "
        "clusters agree with them at an adjusted Rand index of "
        f"{adjusted_rand_score(classes, labels):z.2f}, where 1 is perfect and 0 is chance."
    )


def _read_dataset(dataset: Dataset) -> pd.DataFrame:
    if dataset.path:
        options = dataset.model_dump(exclude={"name", "path", "sklearn", *_COLUMN_OPTIONS})
        return read_table(dataset.path, **options)
    table: pd.DataFrame = _load_sklearn_dataset(dataset).data
    return table


def _load_sklearn_dataset(dataset: Dataset) -> Any:
    import sklearn.datasets

    return getattr(sklearn.datasets, f"load_{dataset.sklearn}")(as_frame=True)
