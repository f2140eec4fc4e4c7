"""Labelled data to cluster: shapes in the plane, and the tables that ship with scikit-learn."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from entrospace.arrays import Floats, Ints

Labelled = tuple[Floats, Ints]
Source = Callable[[Generator, int], Labelled]

_HEX_GRID = [[6 * i, 7 * j + 3.5 * (i % 2)] for i in range(5) for j in range(4)]


def _make_mixture(centres: list[list[float]], roots: list[list[list[float]]]) -> Source:
    def draw_sample(rng: Generator, rows: int) -> Labelled:
        labels = np.arange(rows) % len(centres)
        offsets = np.einsum("ni,nij->nj", rng.standard_normal((rows, 2)), np.array(roots)[labels])
        return np.array(centres)[labels] + offsets, labels

    return draw_sample


def _draw_lognormal_blobs(rng: Generator, rows: int) -> Labelled:
    """Draw four Gaussian blobs and exponentiate them."""
    logarithms, labels = SHAPES["blobs"](rng, rows)
    return np.exp(0.75 * logarithms), labels


def _wrap_generator(maker: str, **options: float) -> Source:
    def draw_sample(rng: Generator, rows: int) -> Labelled:
        from sklearn import datasets

        values, labels = getattr(datasets, maker)(rows, random_state=rng.integers(2**31), **options)
        return values, labels

    return draw_sample


def _wrap_loader(loader: str) -> Source:
    def draw_sample(rng: Generator, rows: int) -> Labelled:
        """Subsample at most four fifths of the rows, so that replicates differ."""
        from sklearn import datasets

        values, labels = getattr(datasets, loader)(return_X_y=True)
        indices = rng.permutation(len(labels))[: min(rows, len(labels) * 4 // 5)]
        return values[indices], labels[indices]

    return draw_sample


SHAPES: dict[str, Source] = {
    "blobs": _make_mixture([[0, 0], [0, 8], [8, 0], [8, 8]], [[[1, 0], [0, 1]]] * 4),
    "many_blobs": _make_mixture(_HEX_GRID, [[[1, 0], [0, 1]]] * len(_HEX_GRID)),
    "skewed": _draw_lognormal_blobs,
    "stripes": _make_mixture([[-2, 2], [0, 0], [2, -2]], [[[3, 3], [-0.3, 0.3]]] * 3),
    "moons": _wrap_generator("make_moons", noise=0.06),
    "rings": _wrap_generator("make_circles", noise=0.05, factor=0.4),
    **{name: _wrap_loader(f"load_{name}") for name in ("iris", "wine", "breast_cancer", "digits")},
}
