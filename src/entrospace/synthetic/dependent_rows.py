"""Tables without clusters, whose rows are sorted, grouped by subject or serially dependent."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from entrospace.arrays import Floats
from entrospace.synthetic.backgrounds import SMOOTH, Shape

if TYPE_CHECKING:
    import pandas as pd


def generate_panel(
    rng: Generator, shape: Shape, *, visits: int = 10, intraclass: float = 0.8
) -> pd.DataFrame:
    """Generate random intercepts plus noise, beside a column `subject_id`."""
    subjects = np.arange(shape[0]) // visits
    intercepts = rng.normal(0, intraclass**0.5, (subjects[-1] + 1, shape[1]))
    values = intercepts[subjects] + rng.normal(0, (1 - intraclass) ** 0.5, shape)
    return _to_frame(values).assign(subject_id=subjects)


def generate_sorted_table(rng: Generator, shape: Shape) -> pd.DataFrame:
    """Generate two ratings and normal columns, sorted lexicographically by the first three."""
    values = rng.standard_normal(shape)
    values[:, :2] = values[:, :2].round().clip(-2, 2)
    return _to_frame(values[np.lexsort(values.T[:3][::-1])])


def generate_sorted_factor(rng: Generator, shape: Shape) -> pd.DataFrame:
    """Generate columns that all correlate at 0.7, sorted by the first. A block is correct here."""
    values = SMOOTH["correlated"](rng, shape)
    return _to_frame(values[values[:, 0].argsort()])


def generate_autoregression(
    rng: Generator, shape: Shape, *, coefficient: float = 0.8
) -> pd.DataFrame:
    """Generate stationary Gaussian AR(1) series."""
    from scipy.signal import lfilter

    innovations = rng.standard_normal(shape)
    innovations[0] /= (1 - coefficient**2) ** 0.5
    return _to_frame(lfilter([1], [1, -coefficient], innovations, axis=0))


def generate_noisy_walk(rng: Generator, shape: Shape, *, noise: float = 2) -> pd.DataFrame:
    """Generate random walks with unit steps, observed with a standard deviation of `noise`."""
    return _to_frame(rng.standard_normal(shape).cumsum(axis=0) + rng.normal(0, noise, shape))


def _to_frame(values: Floats) -> pd.DataFrame:
    # Planning reads the names below, and should not load pandas or SciPy.
    import pandas as pd

    return pd.DataFrame(values)


DEPENDENT_ROWS: dict[str, Callable[[Generator, Shape], pd.DataFrame]] = {
    "panel": generate_panel,
    "sorted": generate_sorted_table,
    "autoregression": generate_autoregression,
    "noisy_walk": generate_noisy_walk,
}
