import pickle

import numpy as np
import pytest

from entrospace import choose_k, scan, stability, table_gigr

VALUES = np.random.default_rng(0).normal(size=(60, 2))


@pytest.mark.parametrize(
    "call",
    [
        scan,
        lambda data: choose_k(data, k_max=2, runs=2),
        lambda data: stability(data, k=2, runs=2),
        lambda data: table_gigr(data, data, shuffles=9),
    ],
)
def test_results_are_equal_if_their_values_are(call):
    result = call(VALUES)
    assert result == call(VALUES) == pickle.loads(pickle.dumps(result))
    assert result != call(VALUES[:40])
