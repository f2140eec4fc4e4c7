from collections import Counter
from itertools import permutations, product
from types import SimpleNamespace as Cells

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrospace.subspaces.match import cell_match

clusterings = st.lists(
    st.builds(
        Cells,
        variables=st.lists(st.sampled_from("abcd"), min_size=1, unique=True),
        rows=st.lists(st.integers(0, 7), min_size=1, unique=True),
    ),
    min_size=1,
    max_size=4,
)


@settings(derandomize=True, deadline=None)
@given(clusterings, clusterings)
def test_cell_match_equals_the_best_of_all_matchings(predicted, truth):
    ours, theirs = (
        [set(product(c.rows, c.variables)) for c in side] for side in (predicted, truth)
    )
    union = sum(map(Counter, ours), Counter()) | sum(map(Counter, theirs), Counter())
    shared = max(
        sum(len(a & b) for a, b in zip(order, theirs, strict=False))
        for order in permutations(ours + [set()] * (4 - len(ours)))
    )
    assert cell_match(predicted, truth) == pytest.approx(shared / union.total())


def test_empty_prediction_matches_only_empty_truth():
    subset = [Cells(variables="ab", rows=[1, 2])]
    assert (cell_match([], []), cell_match([], subset), cell_match(subset, [])) == (1, 0, 0)
