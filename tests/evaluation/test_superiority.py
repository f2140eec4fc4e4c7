import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from entrospace.evaluation.superiority import adjust_p_values


@pytest.mark.parametrize("count", [1, 2, 30])
def test_holm_correction_matches_statsmodels(count):
    p_values = np.random.default_rng(count).choice([0, 1e-4, 0.002, 0.003, 0.04, 0.5, 1], count)
    expected = multipletests(p_values, method="holm")[1]
    np.testing.assert_array_equal(adjust_p_values(p_values), expected)
