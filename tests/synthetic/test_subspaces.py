import numpy as np
import pytest
from scipy import stats

from entrospace.subspaces.rotation import find_minimum_entropy_angle, rotate_points
from entrospace.synthetic.staggered import generate_staggered_bands
from entrospace.synthetic.subspaces import ClusterRecipe, subspace_clusters


@pytest.mark.parametrize(("position", "centres"), [(0, (0, 0.5)), (2, (-2, 1.5))])
def test_defaults_match_notes_experiments(position, centres):
    dataset = subspace_clusters(position=position)
    first, second = (dataset.values[planted.rows] for planted in dataset.truth)
    assert (dataset.values.shape, len(first), len(second)) == ((10_000, 15), 1000, 1500)
    assert not set(dataset.truth[0].rows) & set(dataset.truth[1].rows)
    assert first[:, 2:5].mean(axis=0) == pytest.approx(centres[0], abs=0.01)
    assert second[:, 7:12].mean(axis=0) == pytest.approx(centres[1], abs=0.01)
    assert first[:, 2:5].std(axis=0) == pytest.approx([0.05, 0.02, 0.03], rel=0.1)
    correlations = np.corrcoef(first[:, 2:5].T)[np.triu_indices(3, 1)]
    assert correlations == pytest.approx([0.5, -0.3, -0.4], abs=0.1)


@pytest.mark.parametrize("degrees", [15, 45, 200])
def test_rotation_changes_only_cluster_rows(degrees):
    unrotated, rotated = (subspace_clusters(position=1, rotation=d) for d in (0, degrees))
    expected = unrotated.values.copy()
    for planted, centre in zip(rotated.truth, (-1, 1), strict=True):
        j, k = (rotated.names.index(name) for name in (planted.variables[0], planted.partner))
        point = expected[planted.rows, j] - centre + 1j * expected[planted.rows, k]
        point *= np.exp(1j * np.radians(degrees))
        expected[planted.rows, j], expected[planted.rows, k] = point.real + centre, point.imag
    np.testing.assert_allclose(rotated.values, expected, atol=1e-12)


def test_density_scales_rows_of_overlapping_clusters():
    recipes = [ClusterRecipe((1, 2), 400), ClusterRecipe((3, 4), 200, shares=0.5)]
    first, second = subspace_clusters(clusters=recipes, density=0.5).truth
    assert (len(first.rows), len(second.rows)) == (200, 100)
    assert len(np.intersect1d(first.rows, second.rows)) == 50


def test_xor_is_pairwise_independent():
    recipe = ClusterRecipe((1, 2, 3), 10_000, sd=1, shape="xor")
    signs = np.sign(subspace_clusters(clusters=[recipe]).values[:, :3])
    assert (signs.prod(axis=1) == 1).all()
    assert np.abs(np.corrcoef(signs.T) - np.eye(3)).max() < 0.04


@pytest.mark.parametrize("angle", [0, 17, 100])
def test_staggered_bands_have_uniform_margins_and_detectable_angle(angle):
    points, _ = generate_staggered_bands(3000, 0.05, angle)
    assert min(stats.kstest(margin + 0.5, "uniform").pvalue for margin in points.T) > 0.01
    assert find_minimum_entropy_angle(rotate_points(points, angle)) == pytest.approx(
        (45 - angle) % 180, abs=2
    )


def test_fraction_scales_with_table_rows_and_density():
    recipes = [ClusterRecipe((1, 2), fraction=0.02)]
    sizes = [
        len(subspace_clusters(rows=rows, clusters=recipes, density=density).truth[0].rows)
        for rows, density in [(1000, 1), (5000, 1), (5000, 0.5)]
    ]
    assert sizes == [20, 100, 50]


@pytest.mark.parametrize(("count", "further"), [(3, []), (6, [1, 2, 6]), (8, [1, 2, 6, 7, 8])])
def test_random_rotation_is_an_isometry_of_the_cluster_rows(count, further):
    settings = {"rows": 2000, "variables": 8, "clusters": [ClusterRecipe((3, 4, 5), 500, 1.0)]}
    plain, rotated = (subspace_clusters(**settings, rotated_variables=k) for k in (None, count))
    (planted,), centre = rotated.truth, np.array([0, 0, 1, 1, 1, 0, 0, 0])
    assert planted.variables == tuple(f"V{j}" for j in [3, 4, 5, *further])
    changed = np.zeros(plain.values.shape, bool)
    changed[np.ix_(planted.rows, np.subtract([3, 4, 5, *further], 1))] = True
    np.testing.assert_array_equal(plain.values != rotated.values, changed)
    before, after = (dataset.values[planted.rows] - centre for dataset in (plain, rotated))
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-9)


def test_random_rotations_use_separate_noise_variables():
    first, second = subspace_clusters(rotated_variables=7).truth
    assert not set(first.variables) & set(second.variables)


@pytest.mark.parametrize(("correlation", "expected"), [(None, 0.7), (0.0, 0), (0.3, 0.3)])
def test_correlated_background_has_requested_correlation(correlation, expected):
    dataset = subspace_clusters(
        clusters=[], background="correlated", background_correlation=correlation
    )
    pairs = np.corrcoef(dataset.values.T)[np.triu_indices(15, 1)]
    assert pairs == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clusters": [ClusterRecipe((1, 2))]}, "exactly one of 'rows' and 'fraction'"),
        ({"clusters": [ClusterRecipe((1, 2), 5, fraction=0.1)]}, "rows=5 and fraction=0.1"),
        ({"clusters": [ClusterRecipe((1, 2), fraction=2)]}, "at most 1, got 2"),
        ({"rotated_variables": 4}, "5 variables and variables=15, got 4"),
        ({"rotated_variables": 6, "rotation": 30}, "rotation or rotated_variables"),
        ({"background_correlation": 1}, "background_correlation"),
        ({"background": "gaussian"}, "got 'gaussian'"),
    ],
)
def test_subspace_clusters_rejects_invalid_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        subspace_clusters(**settings)
