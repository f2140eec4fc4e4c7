import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from entrospace import as_table
from entrospace.cluster.description import describe_cluster, rank_cluster_variables


def test_coinciding_level_comes_first_and_variables_are_ranked_by_auc():
    rng, is_member = np.random.default_rng(0), np.arange(100) < 40
    frame = pd.DataFrame(
        rng.normal(size=(100, 2)) + np.outer(is_member, [-1, 20]), columns=["a", "b"]
    )
    frame["species"] = np.where(np.arange(100) < 41, "Gentoo", "Adelie")
    cluster = describe_cluster(as_table(frame), np.arange(40), ["a", "b"], p_value=0, recurrence=1)
    ranking = rank_cluster_variables([cluster])
    assert ranking["description"].tolist() == ["species is Gentoo", "high b", "low a"]
    assert ranking["score"].iloc[2] == pytest.approx(1 - 2 * roc_auc_score(is_member, frame["a"]))
