from dataclasses import replace

import numpy as np
import pytest

from entrospace import as_table, find_clusters, subspace_clusters
from entrospace.analysis import recurrence
from entrospace.analysis.recurrence import estimate_recurrence


@pytest.mark.parametrize("variables", [15, 100])
def test_recurrence_is_high_only_for_real_cluster(variables):
    table = as_table(subspace_clusters(rows=2000, variables=variables, density=0.2).values)
    clusters = find_clusters(table)
    arbitrary = replace(clusters[1], rows=np.arange(200))
    real, false = estimate_recurrence(table, replace(clusters, clusters=(clusters[0], arbitrary)))
    assert real > 0.97
    assert false < 0.15


@pytest.mark.parametrize(("p_value", "expected"), [(0.01, 0), (0.001, 1)])
def test_match_in_wide_table_is_corrected_for_all_variables(p_value, expected, monkeypatch):
    values = np.random.default_rng(0).normal(size=(500, 200))
    values[:50, :3] = 1 + values[:50, :3] / 100
    table, widths = as_table(values), []
    clusters = find_clusters(table)

    def find_with_p_value(subsample, **options):
        widths.append(len(subsample.names))
        return [replace(each, p_value=p_value) for each in find_clusters(subsample, **options)]

    monkeypatch.setattr(recurrence, "find_clusters", find_with_p_value)
    # There are 27 times as many triples of 200 variables as of 67.
    assert estimate_recurrence(table, clusters) == (pytest.approx(expected, abs=0.05),)
    assert widths == [67] * 3
