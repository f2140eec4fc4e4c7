import itertools
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, f1_score, roc_auc_score

from entrospace.config.sweeps import Sweep
from entrospace.execution.batches import Batch
from entrospace.execution.methods.structure import Structure, Subspace, read_structure
from entrospace.information.pairs import pair_statistics
from entrospace.studies.recovery import compute, samples
from entrospace.studies.recovery.methods import _permute_columns
from entrospace.studies.recovery.samples import convert_dataset
from entrospace.studies.recovery.scores import score_structure
from entrospace.studies.recovery.settings import Settings
from entrospace.synthetic.subspaces import subspace_clusters

NAMES = ["V1", "V2", "V3"]


@pytest.mark.parametrize("seed", range(5))
def test_auroc_and_f1_agree_with_scikit_learn(seed):
    rng, dataset = np.random.default_rng(seed), subspace_clusters(rows=3000)
    matrix, kept = rng.integers(5, size=(15, 15)).astype(float), rng.random(15) < 0.5
    answer = Structure([Subspace(np.array(dataset.names)[kept].tolist())], matrix)
    group = [0, 0, 1, 1, 1, 0, 0, 2, 2, 2, 2, 2, 0, 0, 0]
    pairs = list(itertools.combinations(range(15), 2))
    inside = [group[i] == group[j] > 0 for i, j in pairs]
    row = score_structure(answer, convert_dataset(dataset).truth, dataset.names, 3000)
    assert row["pair_auroc"] == pytest.approx(roc_auc_score(inside, [matrix[p] for p in pairs]))
    assert row["variable_f1"] == pytest.approx(f1_score(np.array(group) > 0, kept))
    assert row["cell_match"] is None


@pytest.mark.parametrize("with_partner", [False, True])
def test_scores_ignore_rotation_partner(with_partner):
    dataset = subspace_clusters(rotation=30)
    answer = [Subspace([*t.variables, *[t.partner] * with_partner], t.rows) for t in dataset.truth]
    row = score_structure(
        Structure(answer, has_rows=True), convert_dataset(dataset).truth, dataset.names, 10_000
    )
    assert [row[s] for s in ("exact", "variable_f1", "cell_match", "adjusted_rand")] == [1] * 4


def test_data_are_independent_of_method_options():
    plain, other = (
        Settings().generate_dataset((1, 2)),
        Settings(alpha=0.01, n_classes=4).generate_dataset((1, 2)),
    )
    assert np.array_equal(plain.values, other.values)
    assert not np.array_equal(plain.values, Settings().generate_dataset((1, 3)).values)


def count_cells(clusters):
    return Counter(
        (row, name) for cluster in clusters for row in cluster.rows for name in cluster.variables
    )


@pytest.mark.parametrize("seed", range(10))
def test_rnia_and_cluster_f1_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    answer, truth = (
        [
            Subspace(rng.choice(NAMES, 2, replace=False).tolist(), rng.permutation(30)[: 5 + 4 * i])
            for i in range(count)
        ]
        for count in (4, 3)
    )
    row = score_structure(*(Structure(side, has_rows=True) for side in (answer, truth)), NAMES, 30)
    both, either = (
        count_cells(answer) & count_cells(truth),
        count_cells(answer) | count_cells(truth),
    )
    assert row["one_minus_rnia"] == pytest.approx(both.total() / either.total())
    assert row["one_minus_rnia"] >= row["cell_match"]
    assigned = {cluster: set() for cluster in truth}
    for cluster in answer:
        best_match = max(truth, key=lambda t: len(set(t.rows) & set(cluster.rows)) / len(t.rows))
        assigned[best_match] |= (
            set(cluster.rows) if set(cluster.rows) & set(best_match.rows) else set()
        )
    f1_scores = [
        f1_score(*(np.isin(range(30), list(r)) for r in (t.rows, assigned[t]))) for t in truth
    ]
    assert row["cluster_f1"] == pytest.approx(np.mean(f1_scores))


def test_label_truth_gives_only_row_scores_and_skips_unknown_labels():
    true, predicted = ["a", "a", "b", "b", "c", None, "c"], [5, 5, 5, 1, -1, 1, -1]
    truth = read_structure({"labels": true}, NAMES, 7, truth=True)
    row = score_structure(read_structure(predicted, NAMES, 7), truth, NAMES, 7)
    del true[5], predicted[5]
    assert row["adjusted_rand"] == pytest.approx(adjusted_rand_score(true, predicted))
    assert row["adjusted_mutual_info"] == pytest.approx(adjusted_mutual_info_score(true, predicted))
    assert (row["clusters_found"], row["right_k"]) == (2, 0)
    assert [row[name] for name in ("cell_match", "variable_f1", "pair_auroc")] == [None] * 3


def test_variable_truth_gives_no_row_scores():
    truth = read_structure([["V1", "V2"]], NAMES, 4, truth=True)
    answer = [{"variables": ["V1", "V2"], "rows": [0]}, {"variables": ["V3"], "rows": [1]}]
    row = score_structure(read_structure(answer, NAMES, 4), truth, NAMES, 4)
    assert row["block_f1"] == pytest.approx(2 / 3)
    assert [row[name] for name in ("cell_match", "cluster_f1", "adjusted_rand")] == [None] * 3


@pytest.mark.parametrize(("rows", "variables"), [(2000, 15), (100, 250)])
def test_permute_columns_matches_numpy_permutation(rows, variables):
    classes = np.tile(np.arange(rows, dtype=np.int16) % 4, (variables, 1))
    assert (np.sort(_permute_columns(classes, 0), axis=1) == np.sort(classes, axis=1)).all()
    actual, expected = (
        [pair_statistics(shuffle(seed)).g.mean() for seed in range(20)]
        for shuffle in (
            lambda seed: _permute_columns(classes, seed),
            lambda seed: np.random.default_rng(seed).permuted(classes, axis=1),
        )
    )
    assert np.mean(actual) == pytest.approx(np.mean(expected), rel=0.1)


@pytest.mark.parametrize(
    ("fixed", "expected"),
    [
        ({"rows_per_cell": 10}, [8, 14]),
        ({"rows_per_cell": 1000}, [2, 2]),
        ({"rows_per_cell": 10, "mce.n_classes": 5}, [4, 5]),
        ({"n_classes": 5, "mce.rows_per_cell": 20}, [8, 10]),
    ],
)
def test_rows_per_cell_sets_bin_count(fixed, expected):
    clusters = [{"variables": [1, 2], "fraction": 0.02}]
    plan = Sweep.parse(
        {"name": "s", "methods": ["mce"], "fixed": {"rows": 2000, "clusters": clusters} | fixed}
    )
    settings = plan.expand_cells()[0].settings.model_dump(mode="json")
    methods = plan.expand_variants(plan.get_methods()[0])
    batch = Batch(study="recovery", settings=settings, methods=methods, seed=0, start=0, stop=1)
    (sample,) = compute.generate_datasets(batch)
    (tables,) = compute.discretize_datasets(batch, [sample])
    assert [table.classes.max() + 1 for table in tables.values()] == expected
    assert len(sample.truth.subspaces[0].rows) == 40


def test_unset_optional_settings_are_absent_from_cell_settings():
    settings = Settings().model_dump()
    assert not {"rows_per_cell", "rotated_variables", "background_correlation"} & settings.keys()
    assert "fraction" not in settings["clusters"][0]


@pytest.mark.parametrize("cached_tables", [0, 1, 100])
def test_cells_that_share_a_background_get_the_library_data(monkeypatch, cached_tables):
    monkeypatch.setattr(samples, "_MAX_CACHED_BYTES", cached_tables * 3000 * 15 * 8)
    cells = [{}, {"position": 2}, {"rotation": 30}, {"rotated_variables": 6, "spread": 2}]
    cells += [{"background": "correlated", "background_correlation": r} for r in (0.2, 0.9)]
    for cell in cells:
        settings = {"rows": 3000, "density": 0.5} | cell
        batch = Batch(study="recovery", settings=settings, methods=[], seed=4, start=0, stop=2)
        for seed in batch.iter_seeds():
            expected = subspace_clusters(**settings, random_state=seed).values
            np.testing.assert_array_equal(samples.draw_sample(batch, seed).values, expected)
