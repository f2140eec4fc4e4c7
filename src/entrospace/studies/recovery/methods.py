"""The built-in methods. The keyword parameters of each are the settings that it takes."""

import inspect
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import create_model
from scipy.special import stdtr

from entrospace.cluster.choice import choose_k
from entrospace.cluster.clusters import find_clusters
from entrospace.config.settings import Method, StrictModel
from entrospace.config.validation_errors import parse_model
from entrospace.errors import InputError, prefix_input_errors
from entrospace.execution.methods.structure import Indices, Matrix, Structure, Subspace
from entrospace.information.discretization import Bins
from entrospace.information.kernel import count_pairs
from entrospace.studies.recovery.classed import expand_matrix
from entrospace.studies.recovery.problem import Problem
from entrospace.studies.recovery.settings import BIN_OPTIONS, AtLeastTwo, Options, check_bin_options
from entrospace.subspaces.blocks import find_blocks
from entrospace.subspaces.splitting import find_connected_components
from entrospace.subspaces.threshold import estimate_mce_null, find_low_mce_blocks
from entrospace.subspaces.triples import find_triples
from entrospace.subspaces.windows import window_evidence


def run_g_test(problem: Problem) -> Structure:
    """Return the MCE matrix, and the blocks of pairs that the G test finds significant."""
    assert problem.binned is not None
    assert problem.pairs is not None
    matrix = 1 - expand_matrix(problem.binned, problem.pairs, problem.names)
    permuted = _permute_columns(problem.binned.classes, problem.seed)
    return Structure(problem.blocks, matrix, _get_pair_max(1 - count_pairs(permuted).matrix))


def run_mce_threshold(problem: Problem, permutations: AtLeastTwo | None = None) -> Structure:
    """Return the MCE matrix, and the blocks of pairs whose MCE is below a permutation threshold."""
    binned = problem.binned
    assert binned is not None
    assert problem.pairs is not None
    null = estimate_mce_null(binned.classes, problem.alpha, problem.seed, permutations)
    parts = find_low_mce_blocks(problem.pairs.mce, binned.classes, null)
    blocks = [Subspace([binned.names[j] for j in part]) for part in parts]
    return Structure(
        blocks, 1 - expand_matrix(binned, problem.pairs, problem.names), 1 - null.threshold
    )


def run_find_blocks(problem: Problem) -> Structure:
    result = find_blocks(problem.values, alpha=problem.alpha)
    return Structure([Subspace(block.variables) for block in result.blocks])


def run_find_clusters(problem: Problem) -> Structure:
    result = find_clusters(problem.values, alpha=problem.alpha, random_state=problem.seed)
    subspaces = [Subspace(cluster.variables, cluster.rows) for cluster in result]
    return Structure(subspaces, has_rows=True, labels=result.labels)


def run_choose_k(problem: Problem, k_max: AtLeastTwo | None = None) -> Structure:
    settings = {"k_max": k_max} if k_max else {}
    return Structure(labels=choose_k(problem.values, random_state=problem.seed, **settings).labels)


def run_correlation(problem: Problem) -> Structure:
    rows = len(problem.values)
    r = np.abs(problem.standardized.T @ problem.standardized / rows).clip(0, 1 - 1e-12)
    p_values = 2 * stdtr(rows - 2, -r * np.sqrt((rows - 2) / (1 - r**2)))
    return Structure(_connect_significant_pairs(problem, p_values), r)


def run_window_scan(problem: Problem) -> Structure:
    log_p = window_evidence(problem.numbers)
    permuted = np.random.default_rng(problem.seed).permuted(problem.numbers, axis=0)
    threshold = _get_pair_max(window_evidence(permuted))
    return Structure(_connect_significant_pairs(problem, np.exp(-log_p)), log_p, threshold)


def run_triples(problem: Problem) -> Structure:
    result = find_triples(problem.values, alpha=problem.alpha)
    return Structure([Subspace(triple.variables) for triple in result])


def _connect_significant_pairs(problem: Problem, p_values: Matrix) -> list[Subspace]:
    """Return the connected components of the significant pairs, with Bonferroni's correction."""
    size = len(problem.names)
    groups = find_connected_components(
        size, (p_values * size * (size - 1) / 2 <= problem.alpha).__getitem__
    )
    return [Subspace([problem.names[j] for j in group]) for group in groups if len(group) > 1]


def _permute_columns(classes: Bins, seed: int) -> Bins:
    """Permute the rows once, and shift each variable cyclically by a different offset.

    Any two variables are then paired at random, at a tenth of the cost of a permutation each.
    """
    (variables, rows), permuted = classes.shape, np.empty_like(classes)
    orders = _draw_row_orders(seed, rows, math.ceil(variables / rows))
    for j, line in enumerate(classes):
        line.take(orders[j // rows][j % rows :][:rows], out=permuted[j], mode="clip")
    return permuted


@lru_cache(maxsize=1)  # Both classings of a dataset use the same.
def _draw_row_orders(seed: int, rows: int, count: int) -> list[Indices]:
    """Draw `count` permutations of the rows, each written twice so that a slice is a shift."""
    rng = np.random.default_rng(seed)
    return [np.tile(rng.permutation(rows), 2) for _ in range(count)]


def _get_pair_max(matrix: Matrix) -> float:
    """Return the maximum over pairs of different variables."""
    return float(np.fmax.reduce(matrix[np.tri(len(matrix), k=-1, dtype=bool)], initial=-np.inf))


METHODS: dict[str, Callable[..., Structure]] = {
    "mce": run_g_test,
    "mce_threshold": run_mce_threshold,
    "find_blocks": run_find_blocks,
    "find_clusters": run_find_clusters,
    "choose_k": run_choose_k,
    "correlation": run_correlation,
    "window_scan": run_window_scan,
    "triples": run_triples,
}
# These start from the classes, and so run once for each classing. They take `BIN_OPTIONS`.
ON_CLASSES = ("mce", "mce_threshold", "block_kmeans", "block_mixture")
# These test for structure, and take `alpha`.
TESTS = (*ON_CLASSES, "find_blocks", "find_clusters", "correlation", "window_scan", "triples")


def get_builtin_method(name: str) -> Callable[..., Structure]:
    """Return one of `METHODS`, or a function of `baselines`, which takes a second to import."""
    if name in METHODS:
        return METHODS[name]
    from entrospace.studies.recovery import baselines

    return getattr(baselines, f"run_{name}")  # type: ignore[no-any-return]


def check_method(method: Method) -> None:
    """Raise an InputError unless a built-in method takes the settings that it is given."""
    _, *args = inspect.signature(get_builtin_method(method.name)).parameters.values()
    fields = {
        arg.name: (Any if arg.annotation is arg.empty else arg.annotation, arg.default)
        for arg in args
    }
    for name, methods in (("alpha", TESTS), *((name, ON_CLASSES) for name in BIN_OPTIONS)):
        if method.name in methods:
            fields[name] = (Options.model_fields[name].annotation, Options.model_fields[name])
    for name in method.best_of.keys() & BIN_OPTIONS:
        raise InputError(f"best_of: {name} can be an axis, but not chosen for each dataset")
    model = create_model("Settings", __base__=StrictModel, **fields)  # type: ignore[call-overload]
    with prefix_input_errors("settings"):
        for point in method.expand_best_of():
            parse_model(model, method.settings | point)
        check_bin_options(*map(method.settings.get, BIN_OPTIONS))
