"""One dataset of a sweep, regenerated, with each method's false negatives and false positives."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from entrospace.config.model import Config
from entrospace.config.settings import Method, Row
from entrospace.display_names import format_label, format_series_name
from entrospace.errors import InputError
from entrospace.execution.batches import Batch
from entrospace.execution.methods.runner import open_runner
from entrospace.execution.methods.structure import Structure, Subspace
from entrospace.plotting.drawing import render_drawing
from entrospace.plotting.matrix import build_matrix_drawing
from entrospace.studies.recovery import compute, external
from entrospace.studies.recovery.classed import CLASSINGS, count_sample_pairs, expand_matrix
from entrospace.studies.recovery.samples import Sample, draw_sample
from entrospace.studies.recovery.scores import convert_to_subspaces, get_rotation_partners
from entrospace.tables.csv_export import encode_csv

_SCORES = ("pair_auroc", "variable_f1", "exact", "cell_match", "adjusted_rand")


def inspect_cell(config: Config, cell: str, replicate: int) -> tuple[str, dict[str, bytes]]:
    sweep, chosen = config.find_cell(cell)
    if not 0 <= replicate < sweep.replicates:
        raise InputError(f"{cell} has the replicates 0 to {sweep.replicates - 1}, not {replicate}")
    settings, seed = chosen.settings.model_dump(mode="json"), (config.seed, replicate)
    batch = Batch(
        study=sweep.study,
        settings=settings,
        data=chosen.data,
        methods=[Method(name="mce")],
        seed=config.seed,
        start=replicate,
        stop=replicate + 1,
    )
    sample = draw_sample(batch, seed)
    truth = sample.truth.subspaces or []

    point = [
        f"{axis} {format_label(settings[axis])}"
        for axis in sweep.get_data_axes()
        if axis != "clusters"
    ]
    lines = [", ".join([f"{cell}, replicate {replicate}", *point]), "", "Truth"]
    lines += [
        f"  {' '.join(item.variables)}"
        + ("" if item.rows is None else f": {len(item.rows):,} of {len(sample.values):,} rows")
        + (f", turned into {item.partner}, which is not scored" if item.partner else "")
        for item in truth
    ]
    if (labels := sample.truth.labels) is not None:
        lines += [f"  classes of {', '.join(map(str, np.bincount(labels[labels >= 0])))} rows"]
    for method in [item for entry in sweep.get_methods() for item in sweep.expand_variants(entry)]:
        varied = [
            f"{k} {v}" for k, v in sweep.get_method_axis_values([method]).items() if v is not None
        ]
        for row, answer in _run_attempts(batch, method, sample, f"{config.results}/work/answers"):
            scores = [f"{name} {row[name]:.3f}" for name in _SCORES if row[name] is not None]
            title = ", ".join([format_series_name([row["method"], row["classing"]]), *varied])
            lines += ["", f"{title}: {', '.join(scores)}"]
            lines += _describe_errors(answer, sample) if answer else [f"  failed: {row['error']}"]

    files = {
        "data.csv": encode_csv(sample.to_frame()),
        "truth.json": json.dumps(sample.truth.to_dict()).encode(),
    }
    (classes,) = compute.discretize_datasets(batch, [sample])
    for name in CLASSINGS:
        mce = expand_matrix(classes[name], count_sample_pairs(classes[name]).pairs, sample.names)
        matrix = pd.DataFrame(mce, sample.names, sample.names)
        title = f"MCE with {format_label(name)}, and the true subspaces outlined"
        blocks = [item.variables for item in truth]
        files |= render_drawing(
            build_matrix_drawing(matrix, f"matrix_{name}", title, "", blocks=blocks)
        ).files
    return "\n".join(lines), files


def _run_attempts(
    batch: Batch, method: Method, sample: Sample, answers: str
) -> list[tuple[Row, Structure | None]]:
    (seed,) = batch.iter_seeds()
    if method.is_external:
        with open_runner(answers) as runner:
            return [external.run_attempt(runner, method, sample, seed)]
    batch = batch.model_copy(update={"methods": [method]})
    classes = compute.discretize_datasets(batch, [sample])
    return list(
        compute.iter_attempts(
            batch, seed, sample, classes[0], compute.compute_mce_matrices(batch, classes)[0]
        )
    )


def _describe_errors(answer: Structure, sample: Sample) -> Iterator[str]:
    """Compare each true subspace with the most similar one of `answer`."""
    answer, truth = convert_to_subspaces(answer, sample.names), sample.truth
    if truth.labels is not None and answer.labels is not None:
        sizes = np.bincount(answer.labels + 1)[1:]
        yield f"  clusters of {', '.join(map(str, sizes)) or 'no'} rows"
    if answer.subspaces is None or truth.subspaces is None:
        return
    matched, ignored = [], get_rotation_partners(truth)
    for planted in truth.subspaces:
        true = set(planted.variables)
        overlapping = [subspace for subspace in answer.subspaces if true & set(subspace.variables)]
        if not overlapping:
            yield f"  {' '.join(planted.variables)}: missed"
            continue
        best = max(overlapping, key=lambda subspace: _compute_jaccard_indices(subspace, planted))
        matched.append(best)
        changes = {
            "missed": [name for name in planted.variables if name not in best.variables],
            "added": [name for name in best.variables if name not in true | ignored],
        }
        parts = [f"{verb} {' '.join(names)}" for verb, names in changes.items() if names]
        parts = parts or ["all its variables and no other"]
        if best.rows is not None and planted.rows is not None:
            shared = len(np.intersect1d(best.rows, planted.rows))
            parts += [f"missed {len(planted.rows) - shared} rows, added {len(best.rows) - shared}"]
        yield f"  {' '.join(planted.variables)}: {'; '.join(parts)}"
    for subspace in answer.subspaces:
        if subspace not in matched:
            yield f"  added {' '.join(subspace.variables)}, which matches no true subspace"


def _compute_jaccard_indices(answer: Subspace, planted: Subspace) -> list[float]:
    """Compute the Jaccard index of the variables, and as a tie-breaker that of the rows."""
    parts = [(answer.variables, planted.variables), (answer.rows, planted.rows)]
    sets = [({*a}, {*b}) for a, b in parts if a is not None and b is not None]
    return [len(a & b) / max(len(a | b), 1) for a, b in sets]
