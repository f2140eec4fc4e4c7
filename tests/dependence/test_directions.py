import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, special_ortho_group

from entrospace import table_gigr
from entrospace.dependence.directions import DirectionStatistic, build_lattice
from entrospace.dependence.permutations import choose_scheme
from entrospace.dependence.scales import build_table_basis
from entrospace.tables.columns import as_table

LINKS = {
    "monotone": lambda u, noise: np.tanh(u) + 0.4 * noise,
    "symmetric": lambda u, noise: np.abs(u) + 0.3 * noise,
    "periodic": lambda u, noise: np.sin(3 * u) + 0.4 * noise,
    "spread": lambda u, noise: np.exp(u) * noise,
}


def generate_single_index(link, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x, direction = rng.normal(size=(rows, columns)), np.resize([1, -1], columns) / np.sqrt(columns)
    return x, LINKS[link](x @ direction, rng.normal(size=rows)), direction


def compute_cosine(weights, direction):
    return abs(sum(weights[f"V{j}"] * value for j, value in enumerate(direction, 1)))


@pytest.mark.parametrize("rows", [200, 3000])
@pytest.mark.parametrize("link", LINKS)
def test_table_gigr_recovers_direction_on_either_side(link, rows):
    x, y, direction = generate_single_index(link, rows, 5)
    forward, backward = table_gigr(x, y, shuffles=99), table_gigr(y, x, shuffles=99)
    assert forward.p_value == backward.p_value == 0.01
    assert forward.y_direction is backward.x_direction is None
    assert compute_cosine(forward.x_direction, direction) > 0.97
    assert compute_cosine(backward.y_direction, direction) > 0.97


def test_table_gigr_recovers_directions_of_both_tables():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 400, 4))
    y[:, 0] = x[:, 0] + 0.3 * y[:, 0]
    first, second = special_ortho_group.rvs(4, size=2, random_state=rng)
    result = table_gigr(x @ first, y @ second, shuffles=99)
    assert compute_cosine(result.x_direction, first[0]) > 0.9
    assert compute_cosine(result.y_direction, second[0]) > 0.9


def test_direction_names_relevant_columns_with_their_signs():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(400, 8)), columns=list("abcdefgh"))
    x["smoker"] = rng.choice(["no", "yes"], 400, p=[0.4, 0.6])
    y = 2 * x["b"] - x["e"] - 2 * (x["smoker"] == "yes") + rng.normal(size=400)
    result = table_gigr(x, y, shuffles=99)
    assert result.x_columns == ("b", "e", "smoker")
    weights = [result.x_direction[name] for name in result.x_columns]
    assert weights == pytest.approx(np.array([2, -1, -1]) / np.sqrt(6), abs=0.08)
    assert " b - " in repr(result)


def test_radial_dependence_has_no_direction():
    x = np.random.default_rng(0).normal(size=(400, 6))
    result = table_gigr(x, np.linalg.norm(x, axis=1), shuffles=99)
    assert (result.p_value, result.x_direction, len(result.x_columns)) == (0.01, None, 6)


@pytest.mark.parametrize(("link", "columns"), [("periodic", 5), ("symmetric", 12)])
def test_direction_search_has_power_with_few_rows(link, columns):
    tables = [generate_single_index(link, 100, columns, seed)[:2] for seed in range(12)]
    assert sum(table_gigr(*pair, shuffles=39).p_value <= 0.05 for pair in tables) >= 10


@pytest.mark.parametrize("rows", [60, 640])
@pytest.mark.parametrize("inverse", [False, True])
def test_permuted_statistic_equals_statistic_of_permuted_rows(rows, inverse):
    rng = np.random.default_rng(0)
    x, y = (
        build_table_basis(as_table(side), 3, np.zeros(rows, bool), rng)
        for side in rng.normal(size=(2, rows, 3))
    )
    scheme = choose_scheme(np.zeros(rows, int), 1, rng)
    orders, layout = scheme.draw_orders(1, rng), scheme.rows.reshape(-1, scheme.unit_count)
    partners = np.empty(rows, int)
    partners[layout] = layout[:, orders[0].argsort() if inverse else orders[0]]
    permuted = type(y)(y.scales, lambda indices: y.evaluate(partners[indices]))
    actual, expected = (
        DirectionStatistic(x, side, scheme, np.random.default_rng(1), inverse=inverse)
        for side in (y, permuted)
    )
    # The symmetric shape is left out, since its calibration draws differ between the two.
    assert actual.compute_log_factors(orders)[::2] == pytest.approx(
        expected.compute_log_factors(np.arange(scheme.unit_count)[None])[::2], abs=1e-3
    )


def test_direction_search_keeps_level_when_rows_barely_exceed_columns():
    rng = np.random.default_rng(0)
    p_values = [
        table_gigr(
            rng.lognormal(size=(20, 8)), rng.normal(size=20), shuffles=9, random_state=i
        ).p_value
        for i in range(100)
    ]
    assert binomtest(sum(p <= 0.3 for p in p_values), 100, 0.3).pvalue > 0.01


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: x[:3],
        lambda x: np.c_[x[:, 0], x[:, 0]],
        lambda x: np.c_[x, x.sum(axis=1)],
        lambda x: np.sign(x),
        lambda x: np.where(x > 0.5, np.nan, x),
        lambda x: np.tile(x, 30) + np.random.default_rng(1).normal(size=(40, 120)),
    ],
)
def test_degenerate_predictors_give_unit_direction_or_none(transform):
    x = transform(np.random.default_rng(0).normal(size=(40, 4)))
    result = table_gigr(x, np.nansum(x, axis=1), shuffles=19)
    assert 0 < result.p_value <= 1
    assert np.linalg.norm(list((result.x_direction or {"": 1}).values())) == pytest.approx(1)


def test_lattice_holds_shortest_even_vectors():
    points = np.array(list(itertools.product(range(-6, 7), repeat=3)))
    norms = np.sort(np.square(points[points.sum(axis=1) % 2 == 0]).sum(axis=1))
    lattice = build_lattice(3, 100) * 2 ** (1 / 3)
    assert np.square(lattice).sum(axis=1) == pytest.approx(norms[1:201:2], rel=1e-5)
