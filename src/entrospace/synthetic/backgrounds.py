"""Null tables: independent columns of many distributions, and smooth dependence."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from entrospace.arrays import Floats

Shape = tuple[int, int]
Background = Callable[[Generator, Shape], Floats]


def _draw_mixed(rng: Generator, shape: Shape) -> Floats:
    generators = [draw_table for name, draw_table in INDEPENDENT.items() if name != "mixed"]
    return np.hstack([generators[j % len(generators)](rng, (shape[0], 1)) for j in range(shape[1])])


INDEPENDENT: dict[str, Background] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-3, 3, shape),
    "heavy_tailed": lambda rng, shape: rng.standard_t(3, shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "two_mode": lambda rng, shape: rng.standard_normal(shape) + rng.choice([-3, 3], shape),
    "counts": lambda rng, shape: rng.poisson(3, shape).astype(float),
    "mostly_zero": lambda rng, shape: rng.lognormal(size=shape) * (rng.random(shape) < 0.05),
    "rare_flags": lambda rng, shape: (rng.random(shape) < 0.02).astype(float),
    "missing": lambda rng, shape: np.where(
        rng.random(shape) < 0.3, np.nan, rng.standard_normal(shape)
    ),
    "mixed": _draw_mixed,
}


def _draw_correlated(rng: Generator, shape: Shape, correlation: float = 0.7) -> Floats:
    """Draw an equicorrelated normal table."""
    factor = rng.normal(0, correlation**0.5, (shape[0], 1))
    return factor + rng.normal(0, round(1 - correlation, 12) ** 0.5, shape)


def _draw_multivariate_t(rng: Generator, shape: Shape, correlation: float = 0.7) -> Floats:
    """Draw an equicorrelated multivariate t table with 3 degrees of freedom."""
    return _draw_correlated(rng, shape, correlation) / np.sqrt(rng.chisquare(3, (shape[0], 1)) / 3)


def _draw_lognormal(rng: Generator, shape: Shape, correlation: float = 0.7) -> Floats:
    """Draw a table whose logarithm is equicorrelated normal."""
    return np.exp(_draw_correlated(rng, shape, correlation))


def _make_curve(function: Callable[[Floats, Floats], Floats]) -> Background:
    """Make uniform columns, of which the second is a function of the first and normal noise."""

    def draw_table(rng: Generator, shape: Shape) -> Floats:
        values = rng.uniform(-1, 1, shape)
        values[:, 1] = function(values[:, 0], rng.normal(0, 0.1, shape[0]))
        return values

    return draw_table


def _draw_factor_model(rng: Generator, shape: Shape, factor_count: int = 0) -> Floats:
    """Draw normal columns with loadings of 0.5 to 0.9 on `factor_count` factors, or 1 to 3."""
    loadings = rng.standard_normal((factor_count or rng.integers(1, 4), shape[1]))
    lengths = rng.uniform(0.5, 0.9, shape[1])
    common = rng.standard_normal((shape[0], len(loadings))) @ (
        loadings / np.linalg.norm(loadings, axis=0)
    )
    return np.asarray(lengths * common + np.sqrt(1 - lengths**2) * rng.standard_normal(shape))


def _make_items(*thresholds: float) -> Background:
    """Make items of one latent trait, each cut at `thresholds` shifted by its own difficulty."""

    def draw_table(rng: Generator, shape: Shape) -> Floats:
        latent = _draw_factor_model(rng, shape, 1) + rng.normal(0, 0.5, shape[1])
        return np.digitize(latent, thresholds).astype(float)

    return draw_table


# These take the correlation of each pair as a third argument.
CORRELATED: dict[str, Callable[..., Floats]] = {
    "correlated": _draw_correlated,
    "correlated_heavy": _draw_multivariate_t,
    "correlated_skewed": _draw_lognormal,
}
SMOOTH: dict[str, Background] = {
    **CORRELATED,
    "line": _make_curve(lambda x, noise: x + noise),
    "parabola": _make_curve(lambda x, noise: x**2 + noise),
    "wave": _make_curve(lambda x, noise: np.sin(2 * np.pi * x) + 2 * noise),
    "funnel": _make_curve(lambda x, noise: (x + 1) * noise),
    "hinge": _make_curve(lambda x, noise: np.maximum(x, 0) + noise),
    "logistic": _make_curve(lambda x, noise: 1 / (1 + np.exp(-8 * x)) + noise),
    "factors": _draw_factor_model,
    "trait_flags": _make_items(0),
    "trait_ratings": _make_items(-1.3, -0.5, 0.4, 1.2),
}
