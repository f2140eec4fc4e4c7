import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from entrospace.arrays import Ints, Mask
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.errors import InputError
from entrospace.execution.custom_scores import PARTITIONS
from entrospace.execution.labelled_data import LabelledData, derive_seed
from entrospace.execution.methods.clusterer import ExternalClusterer
from entrospace.execution.methods.standardized import standardize_table
from entrospace.execution.methods.structure import UNKNOWN
from entrospace.information.gigr import compute_gigr_matrix, compute_off_diagonal_mean
from entrospace.studies.kmeans import SINGLE_STARTS, Options, Settings
from entrospace.studies.kmeans.criteria import compute_adjusted_rand
from entrospace.studies.kmeans.methods import METHODS, Answer, Problem
from entrospace.synthetic.spectra import generate_mixture

# Contingency tables: runs x natural clusters x labels.
Counts = Ints

# The fraction of a natural cluster that a label must hold to count towards a split.
MIN_FRACTION = 0.1
_MIN_ROWS, _MAX_EXAMPLE_ROWS = 10, 5000
_Rate = partial(Score, within=UNIT_INTERVAL)
SCORES = {
    "stability": Score("Stability", within=(-1, 1), main=True),
    "gaussian_stability": Score("Stability of a matched Gaussian", within=(-1, 1)),
    "exceeds_gaussian": _Rate("More stable than a matched Gaussian"),
    "found": _Rate("Runs that recover the clusters", main=True),
    "respected": _Rate("Runs that respect the clusters"),
    "any_split": _Rate("Runs that split a cluster", lower_is_better=True),
    "any_merged": _Rate("Runs that merge clusters", lower_is_better=True),
    "split": Score("Natural clusters split", lower_is_better=True, main=True),
    "merged": Score("Natural clusters merged", lower_is_better=True, main=True),
    "right_k": Score("True k selected", yes_or_no=True, main=True),
    "clusters": Score("Clusters found", main=True),
    "adjusted_rand": Score("Adjusted Rand index", within=(-1, 1)),
    "regrouped": Score("Datasets on which runs merge different clusters", yes_or_no=True),
}


def run(
    settings: Any, seed: Seed, methods: Sequence[Method], data: LabelledData | None = None
) -> list[Row]:
    problem, truth = _convert_data(settings, seed, data) if data else _generate_data(settings, seed)
    true_labels = np.where(truth < 0, UNKNOWN, truth)
    rows = []
    for method in methods:
        if method.is_external:
            answer, details = _run_external_method(method, problem)
        else:
            reused = problem.subsample_seconds * method.name.endswith("_resampling")
            started = time.perf_counter()
            answer = METHODS[method.name](problem)
            details = {"seconds": time.perf_counter() - started + reused}
        details["seconds"] /= len(answer.labels)
        scores = _score_answer(answer, truth, is_repeated=len(answer.labels) > 1 and problem.k > 1)
        if method.name in (*SINGLE_STARTS, "best_start", "bayes"):
            scores["right_k"] = None
        partitions = [(labels, true_labels) for labels in answer.labels]
        rows.append({"method": method.name, **scores, **details, PARTITIONS: partitions})
    return rows


def score_runs(counts: Counts) -> dict[str, NDArray[Any]]:
    """Count the natural clusters that each run splits and merges.

    Split: two labels each hold `MIN_FRACTION` of it. Merged: it shares its majority label.
    Respected: no label holds `MIN_FRACTION` of both a split cluster and another one.
    """
    sizes = counts.sum(axis=2)
    is_substantial = counts >= MIN_FRACTION * sizes[:, :, None]
    # With many labels, no two of them need reach MIN_FRACTION.
    split = (is_substantial.sum(axis=2) > 1) | (counts.max(axis=2) < sizes / 2)
    merged = _compute_coassignment(counts).sum(axis=2) > 1
    is_shared = is_substantial.sum(axis=1, keepdims=True) > 1
    return {
        "found": ~(split | merged).any(axis=1),
        "respected": ~(is_substantial & split[:, :, None] & is_shared).any(axis=(1, 2)),
        "any_split": split.any(axis=1),
        "any_merged": merged.any(axis=1),
        "split": split.sum(axis=1),
        "merged": merged.sum(axis=1),
        "clusters": counts.any(axis=1).sum(axis=1),
        "adjusted_rand": compute_adjusted_rand(counts.astype(float)),
    }


def has_regrouping(counts: Counts) -> bool:
    """Check whether two runs differ in which natural clusters share a majority label."""
    coassignment = _compute_coassignment(counts)
    return bool((coassignment != coassignment[0]).any())


def build_example(settings: Settings, seed: Seed, methods: Sequence[Method]) -> pd.DataFrame | None:
    """Label a univariate dataset by two random starts and by the dip cut, for the spectra."""
    if settings.dimensions > 1:
        return None
    problem, _ = _generate_data(settings, seed)
    first, second = METHODS["random_start"](problem).labels[:2].astype(np.int8)
    dips = METHODS["dips"](problem).labels[0].astype(np.int8)
    values = (problem.points[:, 0] / settings.elongation).round(2)
    columns = {"value": values, "a": first, "b": second, "dips": dips}
    return pd.DataFrame(columns).head(_MAX_EXAMPLE_ROWS)


def _generate_data(settings: Settings, seed: Seed) -> tuple[Problem, Ints]:
    # Cells with different numbers of clusters or dimensions are independent, so claims pool them.
    rng = np.random.default_rng([*seed, settings.natural_clusters, settings.dimensions])
    shape = settings.model_dump(include={"dimensions", "size_ratio", "width_ratio"})
    mixture = generate_mixture(settings.natural_clusters, settings.separation, rng, **shape)
    spherical, truth = mixture.sample_points(settings.rows, rng)
    points = spherical.copy()
    points[:, 0] *= settings.elongation
    options = settings.k, settings.runs, settings.k_max, int(rng.integers(2**31))
    return Problem(points, points, *options, partial(mixture.classify_points, spherical)), truth


def _convert_data(settings: Options, seed: Seed, data: LabelledData) -> tuple[Problem, Ints]:
    truth, points = data.encode_labels(), standardize_table(data.table)[0].to_numpy(float)
    if len(points) < _MIN_ROWS or not points.shape[1]:
        raise InputError(
            f"data: expected at least {_MIN_ROWS} rows and one non-constant column, got "
            f"{len(points)} rows and {points.shape[1]} such columns"
        )
    k = settings.k or int(truth.max()) + 1
    return Problem(
        data.table, points, k, settings.runs, settings.k_max, derive_seed(seed, 1)
    ), truth


def _run_external_method(method: Method, problem: Problem) -> tuple[Answer, Row]:
    clusterer = ExternalClusterer(method, problem.k)
    seeds = problem.create_rng().integers(2**31, size=problem.runs).tolist()
    labels = np.array([clusterer.labels(problem.table, seed) for seed in seeds])
    return Answer(labels), {"seconds": clusterer.seconds, "error": clusterer.error}


def _score_answer(answer: Answer, truth: Ints, *, is_repeated: bool) -> Row:
    """Score the runs on the rows that have a true label."""
    shape = (truth.max() + 1, answer.labels.max() + 1)
    cells = (truth * shape[1] + answer.labels)[:, truth >= 0]
    counts = np.array([np.bincount(row, minlength=np.prod(shape)).reshape(shape) for row in cells])
    scores = {name: float(values.mean()) for name, values in score_runs(counts).items()}
    row: Row = {"stability": None, **scores, "right_k": scores["clusters"] == shape[0]}
    row |= {"regrouped": None, "gaussian_stability": None, "exceeds_gaussian": None}
    if is_repeated:
        row["stability"] = compute_off_diagonal_mean(compute_gigr_matrix(list(answer.labels)))
        row["regrouped"] = has_regrouping(counts)
    return row | answer.scores


def _compute_coassignment(counts: Counts) -> Mask:
    """Mark, per run, the pairs of natural clusters that share their majority label."""
    majority = counts.argmax(axis=2)
    return np.asarray(majority[:, :, None] == majority[:, None, :])
