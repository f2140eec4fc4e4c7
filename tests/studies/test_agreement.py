from typing import get_args

import numpy as np
import pytest

from entrospace.studies.agreement import Dataset
from entrospace.synthetic.shapes import SHAPES


@pytest.mark.parametrize("name", sorted({*SHAPES, *get_args(Dataset)}))
def test_shapes_are_labelled_and_differ_between_seeds(name):
    (values, truth), (other, _) = (SHAPES[name](np.random.default_rng(i), 100) for i in (0, 1))
    assert name in get_args(Dataset)
    assert len(values) == len(truth) == 100
    assert not np.array_equal(values, other)


def test_only_density_and_graph_recover_rings(sweep, drawn):
    results = sweep(study="agreement", replicates=1, fixed={"dataset": "rings"})
    rows = results.select_rows(predicted="true_labels")
    assert set(rows["given"][rows["gigr"] > 0.9]) == {"density", "graph", "true_labels"}
    assert drawn(results) == ["s_gigr", "s_truth_dataset"]


@pytest.mark.parametrize(
    ("datasets", "similar", "suitability"),
    [(["blobs", "wine"], "depends", "not settled"), (["many_blobs", "skewed"], "holds", "holds")],
)
def test_verdicts_depend_on_datasets(sweep, verdicts, datasets, similar, suitability):
    results = sweep(study="agreement", replicates=5, vary={"dataset": datasets})
    actual = verdicts(results)
    assert (actual["similar"], actual["each_has_a_place"]) == (similar, suitability)
    assert actual["similar_both_ways"] == "holds"
