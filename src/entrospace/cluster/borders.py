"""The border between two sets of rows: its density dip, and the fit of two Gaussians across it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.cluster import constants
from entrospace.cluster.curves import MAX_COLUMNS, find_curve_parameters
from entrospace.cluster.dip import compute_split_z_score, penalize_z_score
from entrospace.cluster.embedding import EmbeddedSample

# The log-likelihood by which a uniform density beats a Gaussian on each of its own values.
UNIFORM_GAIN = math.log(2 * math.pi * math.e / 12) / 2


@dataclass(frozen=True, eq=False)
class Border:
    """Two sets of rows of `sample`. Every z-score is penalized for their fraction of the sample.

    `allows_curve` says that the null hypothesis includes a curve through both.
    """

    sample: EmbeddedSample
    first: Ints
    second: Ints
    allows_curve: bool = True

    @classmethod
    def from_labels(cls, sample: EmbeddedSample, labels: Ints, first: int, second: int) -> Border:
        """Build the border between all the rows with two of the `labels`."""
        return cls(sample, np.flatnonzero(labels == first), np.flatnonzero(labels == second))

    @cached_property
    def discriminant_z_score(self) -> float:
        """The dip on Fisher's discriminant."""
        if min(len(self.first), len(self.second)) < constants.MIN_GROUP_SIZE:
            return -math.inf
        return self._compute_dip(*self._discriminant)

    @property
    def has_dip(self) -> bool:
        """Whether the dip on the discriminant exceeds the merging threshold."""
        return self.discriminant_z_score > constants.MERGE_Z_SCORE

    @property
    def z_score(self) -> float:
        """The least dip on the discriminant and along any curve through both sets, or 0."""
        return max(0.0, min([self.discriminant_z_score, *self.curve_z_scores]))

    @cached_property
    def curve_z_scores(self) -> list[float]:
        """The dip in each column that may parametrize a curve through both sets.

        The bends and slopes of a curve make dips on the discriminant, but none in its parameter.
        """
        if self.discriminant_z_score == -math.inf or not self.allows_curve:
            return []
        columns, tie_variances = self._continuous_columns
        width = self.sample.scaled.shape[1]
        parameters = find_curve_parameters(self._discriminant[0], columns, len(self.first), width)
        return [self._compute_dip(columns[j], tie_variances[j]) for j in parameters]

    def compute_column_z_score(self) -> float:
        """Compute the deepest dip in a single continuous column.

        Its ties are dequantized fully, so that the steps of a lattice are no dips.
        """
        pairs = zip(*self._continuous_columns, strict=True)
        return max((self._compute_dip(column, 2 * ties) for column, ties in pairs), default=0)

    def compute_mixture_z_score(self, null_gain: float = 0.0) -> float:
        """Compute the root of the deviance between one and two Gaussians on the discriminant.

        The null model has a log-likelihood of `null_gain` more than one Gaussian for each row.
        """
        scores, tie_variance = self._discriminant
        sides = np.split(scores, [len(self.first)])
        sizes, means, variances = np.array([(len(x), x.mean(), x.var()) for x in sides]).T[
            ..., None
        ]
        prior = constants.PRIOR_ROWS * (sizes * variances).sum() / len(scores)
        variances = (sizes * variances + prior) / (sizes + constants.PRIOR_ROWS)
        variances += tie_variance + 1e-12
        logs = np.log(sizes / len(scores) / np.sqrt(variances))
        two = np.logaddexp(*logs - (scores - means) ** 2 / (2 * variances)).mean()
        variance = scores.var() + tie_variance + 1e-12
        one = -(math.log(variance) + scores.var() / variance) / 2
        return self._penalize_z_score(math.sqrt(2 * len(scores) * max(two - one - null_gain, 0)))

    def find_leading_coordinate(self) -> int:
        """Find the coordinate in which the two sets differ most."""
        return int(np.abs(self._compute_effects(self.sample.scaled[self._rows])).argmax())

    @cached_property
    def _rows(self) -> Ints:
        return np.concatenate([self.first, self.second])

    def _penalize_z_score(self, z_score: float) -> float:
        return penalize_z_score(z_score, len(self._rows) / len(self.sample.points))

    def _compute_dip(self, scores: Floats, tie_variance: float) -> float:
        return self._penalize_z_score(compute_split_z_score(scores, len(self.first), tie_variance))

    def _compute_effects(self, cells: Floats) -> Floats:
        """Compute the standardized difference of the two sets in each column of `cells`."""
        first, second = np.split(cells, [len(self.first)])
        return np.asarray((second.mean(axis=0) - first.mean(axis=0)) / (cells.std(axis=0) + 1e-9))

    @cached_property
    def _continuous_columns(self) -> tuple[Floats, Floats]:
        """The continuous columns that best separate the sets, with `first` low, and their ties."""
        sample = self.sample
        cells = sample.scaled[np.ix_(self._rows, sample.continuous)]
        effects = self._compute_effects(cells)
        best = np.argsort(-np.abs(effects))[:MAX_COLUMNS]
        tie_variances = sample.embedding.scaler.tie_variances[sample.continuous[best]]
        return cells.T[best] * np.sign(effects[best, None]), tie_variances

    @cached_property
    def _discriminant(self) -> tuple[Floats, float]:
        """Each row's score on Fisher's discriminant as fitted without it, and their tie variance.

        The direction then cannot make a dip, however many dimensions there are.
        """
        points, size = self.sample.points[self._rows], len(self.first)
        points -= points.mean(axis=0)
        count, fraction = len(points), 1 - size / len(points)
        target = (np.arange(count) >= size) - fraction
        difference = target @ points / (count * fraction * (1 - fraction))
        total = points.T @ points / count
        within = total - np.outer(difference, difference) * fraction * (1 - fraction)
        ridge = _compute_ridge(self.sample, within, difference, count)
        # The discriminant is a ridge regression, whose leave-one-out fit has a closed form.
        influence = points @ np.linalg.inv(count * (total + ridge))
        direction, leverage = target @ influence, np.einsum("ij,ij->i", points, influence)
        scores = (points @ direction - leverage * target) / (1 - leverage)
        return scores, float(direction @ self.sample.tie_covariance @ direction)


def _compute_ridge(
    sample: EmbeddedSample, within: Floats, difference: Floats, row_count: int
) -> Floats:
    """Compute the shrinkage, the dequantization, and the removal of one discrete column.

    A flag or a category has a gap by nature. The most discriminative one is left out, so that
    a dip counts only if the other columns share it.
    """
    dimension, trace, squares = len(within), np.trace(within), (within**2).sum()
    # Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010).
    excess = max(squares - trace**2 / dimension, 1e-12)
    shrinkage = min(0.95, (squares + trace**2) / ((row_count + 1) * excess))
    ridge = np.eye(dimension) * (trace / dimension * shrinkage / (1 - shrinkage) + 1e-9)
    ridge += sample.tie_covariance
    if len(discrete := sample.discrete):
        axes, columns = sample.embedding.axes[discrete], sample.embedding.scaler.columns[discrete]
        terms = (axes @ np.linalg.solve(within + ridge, difference)) * (axes @ difference)
        strongest = discrete[columns == np.bincount(columns, terms).argmax()]
        # Thirty times its tie variance leaves a column next to no weight.
        ridge += 30 * sample.embedding.compute_tie_covariance(strongest)
    return np.asarray(ridge)
