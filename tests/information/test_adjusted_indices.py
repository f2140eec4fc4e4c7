import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from entrospace.information.adjusted_indices import compute_adjusted_indices

LABELS = st.integers(-1, 4)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.tuples(LABELS, LABELS), min_size=6, max_size=60))
def test_adjusted_indices_match_sklearn(pairs):
    x, y = np.array(pairs).T
    expected = adjusted_rand_score(x, y), adjusted_mutual_info_score(x, y)
    assert compute_adjusted_indices(x, y) == pytest.approx(expected, abs=1e-9)
