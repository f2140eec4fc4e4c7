from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csgraph
from scipy.spatial.distance import squareform

from entrospace.subspaces.ordering import (
    MAX_EXACT_VARIABLES,
    order_variables,
    predict_leaf_contiguity,
)

REFERENCE = Path(__file__).parents[1] / "reference"
every = pytest.mark.parametrize("method", ["leaf", "svd", "mst"])
either_size = pytest.mark.parametrize("size", [30, MAX_EXACT_VARIABLES + 20])


def make_block_matrix(size):
    """A matrix with five shuffled blocks, named by position, and each variable's block."""
    rng = np.random.default_rng(0)
    blocks = rng.permutation(size) % 5
    half = np.triu(rng.uniform(0.95, 1, (size, size)) - 0.1 * (blocks == blocks[:, None]), 1)
    return pd.DataFrame(half + half.T), blocks


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
@pytest.mark.parametrize("name", ["clusters", "skewed", "tied", "half_ranks"])
def test_svd_order_equals_that_of_the_notes_r_code(name, classing):
    matrix = pd.read_csv(REFERENCE / name / f"{classing}_mce.csv")
    expected = pd.read_csv(REFERENCE / name / f"{classing}_svd_order.csv").variable
    assert order_variables(matrix, method="svd") == expected.tolist()


def test_svd_order_of_a_large_matrix_equals_that_of_the_full_decomposition():
    matrix, _ = make_block_matrix(MAX_EXACT_VARIABLES + 20)
    expected = np.abs(np.linalg.svd(matrix)[0][:, 0]).argsort()
    assert order_variables(matrix, method="svd") == expected.tolist()


@either_size
def test_leaf_order_keeps_equal_blocks_contiguous(size):
    matrix, blocks = make_block_matrix(size)
    order = order_variables(matrix)
    assert sorted(order) == list(range(size))
    assert np.count_nonzero(np.diff(blocks[order])) == 4


@either_size
def test_leaf_order_follows_points_on_a_line(size):
    positions = np.random.default_rng(0).random(size)
    steps = np.diff(
        positions[order_variables(pd.DataFrame(np.abs(positions - positions[:, None])))]
    )
    assert (steps > 0).all() or (steps < 0).all()


def test_mst_order_is_breadth_first_through_scipys_tree():
    matrix, _ = make_block_matrix(60)
    order = order_variables(matrix, method="mst")
    tree = csgraph.minimum_spanning_tree(matrix.to_numpy())
    parents = csgraph.breadth_first_order(tree, order[0], directed=False)[1]
    assert sorted(order) == list(range(60))
    assert (np.diff([order.index(parents[j]) for j in order[1:]]) >= 0).all()


@every
def test_a_constant_variable_comes_last_and_moves_no_other(method):
    matrix, _ = make_block_matrix(12)
    names = [*range(5), "flat", *range(5, 12)]
    wider = matrix.reindex(index=names, columns=names)
    assert order_variables(wider, method=method) == [
        *order_variables(matrix, method=method),
        "flat",
    ]


@every
def test_an_untested_pair_counts_as_unrelated(method):
    matrix, _ = make_block_matrix(12)
    matrix.iloc[2, 7] = matrix.iloc[7, 2] = np.nan
    assert order_variables(matrix, method=method) == order_variables(
        matrix.fillna(1), method=method
    )


@every
@pytest.mark.parametrize("size", [0, 1, 2, 3, MAX_EXACT_VARIABLES + 1])
def test_duplicate_variables_are_all_listed(method, size):
    assert set(order_variables(np.zeros((size, size)), method=method)) == {
        f"V{j + 1}" for j in range(size)
    }


def test_invalid_input_raises():
    with pytest.raises(ValueError, match="square"):
        order_variables(np.zeros((2, 3)))
    with pytest.raises(ValueError, match="got 'best'"):
        order_variables(np.zeros((2, 2)), method="best")


@every
def test_rows_are_matched_to_columns_by_name(method):
    matrix, _ = make_block_matrix(30)
    assert order_variables(matrix[::-1], method=method) == order_variables(matrix, method=method)


def test_contiguity_test_matches_enumeration_of_leaf_orders():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        values = squareform(rng.random(21))
        orders = [[[j]] for j in range(7)]
        for a, b in linkage(squareform(values), "average")[:, :2].astype(int):
            pairs = [(left, right) for left in orders[a] for right in orders[b]]
            orders.append([x + y for x, y in pairs] + [y + x for x, y in pairs])
        roles = rng.permutation(list("bbbooo-"))
        results = {"bbb" in "".join(roles[order]).replace("-", "") for order in orders[-1]}
        expected = results.pop() if len(results) == 1 else None
        actual = predict_leaf_contiguity(values, [roles == "b"], roles != "-")
        assert actual == expected
        outcomes.add(actual)
    assert outcomes == {False, True, None}
