"""The latent class model: a mixture whose columns are independent multinomials in each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from entrospace.arrays import Floats, Ints, Mask, Singles
from entrospace.cluster.mixture import EM_TOLERANCE

# Jeffreys' prior adds this count to every level.
PRIOR_COUNT = 0.5
_TERCILE = float(ndtri(2 / 3))


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of a table's columns. Each is the interval (`low`, `high`] of one coordinate.

    `counts` has the number of levels of each level's column.
    """

    coordinates: Ints
    low: Floats
    high: Floats
    counts: Singles

    @classmethod
    def from_columns(cls, columns: Ints, is_binary: Mask) -> Levels:
        """Build one level for an indicator, two for a flag, and three for a number."""
        sizes, levels = np.bincount(columns)[columns], []
        for j, size in enumerate(sizes.tolist()):
            cuts = [0] if is_binary[j] or size > 1 else [-_TERCILE, _TERCILE]
            intervals = list(zip([-np.inf, *cuts], [*cuts, np.inf], strict=True))[size > 1 :]
            levels += [(j, *interval, max(size, len(intervals))) for interval in intervals]
        coordinates, low, high, counts = np.array(levels).T
        return cls(coordinates.astype(np.intp), low, high, counts.astype(np.float32))

    def encode_rows(self, scaled: Floats | Singles) -> Singles:
        """Encode scaled rows as indicators, levels by rows."""
        cells = scaled[:, self.coordinates]
        return np.ascontiguousarray(((cells > self.low) & (cells <= self.high)).T, np.float32)


@dataclass(frozen=True, eq=False)
class LatentClasses:
    """The log probability of each class, and of each of `levels` in it."""

    levels: Levels
    log_weights: Singles
    log_rates: Singles

    def predict(self, scaled: Floats) -> Ints:
        """Predict the most probable class of each scaled row."""
        logs = self.log_rates @ self.levels.encode_rows(scaled) + self.log_weights
        return np.asarray(logs.argmax(axis=0))

    def select(self, classes: Ints) -> LatentClasses:
        """Select some of the classes."""
        return LatentClasses(self.levels, self.log_weights[classes], self.log_rates[classes])


def fit_latent_classes(
    levels: Levels, indicators: Singles, labels: Ints, max_steps: int = 50
) -> tuple[LatentClasses, Singles, Floats]:
    """Fit by EM, with each row scored, to first order, by classes fitted without it.

    Parameters
    ----------
    levels : Levels
        The levels behind `indicators`.
    indicators : ndarray
        Levels by rows.
    labels : ndarray of int
        Each row's initial class. A leading axis holds several starts, and every result has it too.
    max_steps : int
        The most steps of EM.

    Returns
    -------
    model : LatentClasses
    responsibilities : ndarray
        The posterior probabilities, classes by rows.
    log_likelihood : ndarray
        Its mean over the rows.
    """
    classes = np.arange(labels.max() + 1)[:, None]
    # EM cannot leave a start that one flag determines, unless that is blurred.
    responsibilities = np.where(labels[..., None, :] == classes, 0.9, 0.1 / len(classes))
    responsibilities = responsibilities.astype(np.float32)
    for _ in range(max_steps):
        sizes = responsibilities.sum(axis=-1, keepdims=True)
        counts = responsibilities @ indicators.T + PRIOR_COUNT
        totals = sizes + PRIOR_COUNT * levels.counts
        weights = (sizes + PRIOR_COUNT) / (indicators.shape[1] + PRIOR_COUNT * len(classes))
        model = LatentClasses(levels, np.log(weights), np.log(counts / totals))
        logs = model.log_rates @ indicators + model.log_weights
        logs -= responsibilities * ((1 / counts - 1 / totals) @ indicators)
        top = logs.max(axis=-2, keepdims=True)
        odds = np.exp(np.maximum(logs - top, -30))
        densities = odds.sum(axis=-2, keepdims=True)
        previous, responsibilities = responsibilities, odds / densities
        if np.abs(responsibilities - previous).sum() < EM_TOLERANCE * labels.size:
            break
    return model, responsibilities, (np.log(densities) + top).mean(axis=(-2, -1))
