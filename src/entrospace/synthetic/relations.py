"""Pairs of tables, x and y, that are related in a known way or not at all."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

Pair = tuple[Any, Any]
Relation = Callable[[Generator, int, float], Pair]


class Reads(list[str]):
    """DNA sequences, which unlike a column of text are compared by their content."""


def _generate_independent(rng: Generator, rows: int, noise: float) -> Pair:
    return rng.uniform(-1, 1, (rows, 2)), rng.uniform(-1, 1, (rows, 2))


def _generate_linear(rng: Generator, rows: int, noise: float) -> Pair:
    x = rng.uniform(-1, 1, (rows, 2))
    return x, x @ [[0.8, 0.6], [-0.6, 0.8]] + rng.normal(0, noise, x.shape)


def _generate_parabola(rng: Generator, rows: int, noise: float) -> Pair:
    x = rng.uniform(-1, 1, (rows, 1))
    return x, x**2 + rng.normal(0, noise, x.shape)


def _generate_ring(rng: Generator, rows: int, noise: float) -> Pair:
    angle = rng.uniform(0, 2 * np.pi, (rows, 1))
    x, y = rng.normal([np.cos(angle), np.sin(angle)], noise)
    return x, y


def _generate_categorical(rng: Generator, rows: int, noise: float) -> Pair:
    """Generate eight towns in two regions, with a fraction `noise` of the regions redrawn."""
    town = rng.integers(8, size=rows)
    region = np.where(rng.random(rows) < noise, rng.integers(2, size=rows), town % 2)
    return np.array(list("ABCDEFGH"))[town], np.array(["north", "south"])[region]


def _generate_dna(rng: Generator, rows: int, noise: float) -> Pair:
    """Generate unaligned reads of three genes, with a fraction `noise` mutated, and a trait."""
    gene = rng.integers(3, size=rows)
    positions = rng.integers(11, size=(rows, 1)) + np.arange(30)
    bases = rng.integers(4, size=(3, 40))[gene[:, None], positions]
    bases = np.where(rng.random(bases.shape) < noise, rng.integers(4, size=bases.shape), bases)
    reads = ["".join(read) for read in np.array(list("ACGT"))[bases]]
    return Reads(reads), gene[:, None] + rng.normal(0, 0.3, (rows, 1))


def _make_weak_relation(columns: int, signal: Callable[[Any, Generator], Any]) -> Relation:
    """Make a relation with uniform x, and y equal to `signal` plus Gaussian noise."""

    def generate_pair(rng: Generator, rows: int, noise: float) -> Pair:
        x = rng.uniform(-1, 1, (rows, columns))
        return x, rng.normal(signal(x, rng), noise)[:, None]

    return generate_pair


def add_irrelevant_columns(x: Any, count: int, rng: Generator) -> Any:
    """Append `count` independent uniform columns to `x`."""
    if not count:
        return x
    extra = pd.DataFrame(rng.uniform(-1, 1, (len(x), count)))
    return pd.concat([pd.DataFrame(x), extra], axis=1, ignore_index=True)


def rotate_columns(x: Any, degrees: float, rng: Generator) -> Any:
    """Rotate `x` by `degrees` in each plane of a random decomposition into orthogonal planes.

    At 90 degrees every former column is a random combination of the new ones.
    """
    if not degrees:
        return x
    values, angle = np.asarray(x), np.radians(degrees)
    axes = np.linalg.qr(rng.normal(size=(values.shape[1], values.shape[1]))).Q
    coordinates = values @ axes
    paired = values.shape[1] // 2 * 2
    turned = (coordinates[:, :paired:2] + 1j * coordinates[:, 1:paired:2]) * np.exp(1j * angle)
    coordinates[:, :paired:2], coordinates[:, 1:paired:2] = turned.real, turned.imag
    return coordinates @ axes.T


RELATIONS: dict[str, Relation] = {
    "independent": _generate_independent,
    "linear": _generate_linear,
    "parabola": _generate_parabola,
    "ring": _generate_ring,
    "categorical": _generate_categorical,
    "dna": _generate_dna,
    # At a noise of 1 and 100 rows, a good test finds each of these in most tables, but not in all.
    "slope": _make_weak_relation(1, lambda x, _: 0.6 * x[:, 0]),
    "sum": _make_weak_relation(5, lambda x, _: 0.35 * x.sum(axis=1)),
    "bowl": _make_weak_relation(1, lambda x, _: 1.5 * x[:, 0] ** 2),
    "wave": _make_weak_relation(1, lambda x, _: 0.9 * np.sin(2 * np.pi * x[:, 0])),
    "funnel": _make_weak_relation(1, lambda x, rng: rng.normal(0, 1.5 * (1 + x[:, 0]))),
    "checkerboard": _make_weak_relation(2, lambda x, _: 0.6 * np.sign(x[:, 0] * x[:, 1])),
}
