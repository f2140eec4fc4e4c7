from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, entropy

from entrospace.subspaces.blocks import find_blocks
from entrospace.subspaces.triples import find_triples, triple_score
from entrospace.synthetic.backgrounds import INDEPENDENT, SMOOTH


def test_triple_score_is_maximum_scaled_conditional_entropy():
    counts = np.random.default_rng(0).integers(0, 20, (2, 3, 5))
    given = (
        entropy(counts.ravel()) - entropy(counts.sum(axis=xy)) for xy in [(1, 2), (0, 2), (0, 1)]
    )
    expected = max(h / np.log(cells) for h, cells in zip(given, [15, 10, 6], strict=True))
    for axes in permutations(range(3)):
        assert triple_score(np.pad(counts, 1).transpose(axes)) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [200, 1000, 8000])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_product_of_signs_is_a_triple_and_no_block(rows, missing):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 8))
    values[:, 6] = np.abs(values[:, 6]) * np.sign(values[:, 1] * values[:, 4])
    values[rng.random(values.shape) < missing] = np.nan
    assert find_triples(values, alpha=0.01).to_frame().variables.tolist() == [("V2", "V5", "V7")]
    assert not find_blocks(values, alpha=0.01).blocks


def test_a_sum_of_categories_is_a_triple():
    x, y, other = np.random.default_rng(0).integers(0, [[3], [3], [200]], (3, 600))
    data = pd.DataFrame({"x": x, "other": other, "y": y, "z": (x + y) % 3}).astype("category")
    (triple,) = find_triples(data)
    assert triple.variables == ("x", "y", "z")
    assert triple.score == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("name", ["normal", "mostly_zero", "missing", "mixed", *SMOOTH])
def test_false_triple_rate_is_controlled_for_pairwise_dependence(name):
    rng = np.random.default_rng(0)
    tables = ((INDEPENDENT | SMOOTH)[name](rng, (rows, 8)) for rows in [200, 1000, 5000] * 13)
    assert sum(bool(find_triples(table)) for table in tables) <= binom.isf(0.001, 39, 0.05)


def test_two_columns_have_no_triple():
    assert find_triples(np.random.default_rng(0).normal(size=(200, 2))) == ()


@pytest.mark.parametrize(("shape", "max_count"), [((20, 301), 300), ((40_000, 200), 196)])
def test_oversized_table_raises_with_limit(shape, max_count):
    with pytest.raises(ValueError, match=f"limited to {max_count} variables"):
        find_triples(np.random.default_rng(0).random(shape))


def test_duplicate_rows_and_random_walks_give_no_triple():
    values = np.random.default_rng(0).normal(size=(300, 6))
    assert not find_triples(np.tile(values, (12, 1)))
    assert not find_triples(np.random.default_rng(0).normal(size=(5000, 8)).cumsum(axis=0))
