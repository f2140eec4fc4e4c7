"""The space in which a table is partitioned: its leading principal components, half whitened."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entrospace.arrays import Floats, Ints, Mask, Singles
from entrospace.cluster import constants
from entrospace.cluster.latent_classes import Levels
from entrospace.cluster.scaling import Scaler
from entrospace.runtime.threads import map_chunks

# Limits of cost: the principal components, the random sketch of a wide table, and the rows that
# tell flags from numbers.
MAX_COMPONENTS, SKETCH_SIZE, SCREENED_ROWS = 30, 100, 500


@dataclass(frozen=True, eq=False)
class Embedding:
    """A `scaler`, and the `axes` (coordinates by components) on which its points are projected."""

    scaler: Scaler
    axes: Floats

    @classmethod
    def fit(cls, values: Floats, categorical: Mask) -> tuple[Embedding, Floats]:
        """Fit the embedding, and return it with the scaled rows.

        Of a wide table it keeps the components above the Marchenko-Pastur edge of the noise.
        """
        scaler = Scaler.fit(values, categorical, robust=True)
        scaled = scaler.transform(values)
        row_count, width = scaled.shape
        variances, axes = compute_principal_axes(scaled, MAX_COMPONENTS)
        count = min(max(2, row_count // constants.ROWS_PER_COMPONENT), len(variances))
        if width > MAX_COMPONENTS:
            residual = np.einsum("ij,ij->", scaled, scaled) / row_count - variances[:count].sum()
            noise = residual / (width - count) * row_count / max(row_count - count, 1)
            edge = noise * (1 + np.sqrt(width / row_count)) ** 2
            count = min(count, max(2, int((variances > edge).sum())))
        count = max(1, int((variances[:count] > 1e-8 * variances[0]).sum()))
        lengths = np.maximum(variances[:count], 1e-12) ** (constants.WHITENING_POWER / 2)
        return cls(scaler, axes[:, :count] / lengths), scaled

    def project(self, scaled: Floats) -> Floats:
        """Project scaled rows. The result is rounded, so that other units give equal points."""
        return _multiply_matrices(scaled, self.axes).round(6)

    def compute_tie_covariance(self, coordinates: Ints | slice = slice(None)) -> Floats:
        """Compute the covariance that dequantizes the ties of `coordinates`."""
        axes = self.axes[coordinates]
        return np.asarray((axes.T * self.scaler.tie_variances[coordinates]) @ axes)


@dataclass(frozen=True, eq=False)
class EmbeddedSample:
    """The fitted rows of a table's `columns`: `scaled`, and as `points` in `embedding`."""

    columns: Ints
    embedding: Embedding
    scaled: Floats
    points: Floats

    @cached_property
    def tie_covariance(self) -> Floats:
        """The covariance that dequantizes all ties."""
        return self.embedding.compute_tie_covariance()

    @cached_property
    def discrete(self) -> Ints:
        """The coordinates whose step is wider than 0.29 standard deviations, as of a rating."""
        return np.flatnonzero(self.embedding.scaler.tie_variances > constants.TIE_VARIANCE / 12)

    @cached_property
    def continuous(self) -> Ints:
        """The other numeric coordinates."""
        return np.setdiff1d(np.arange(len(self.embedding.scaler.numeric)), self.discrete)

    @cached_property
    def levels(self) -> tuple[Levels, Singles] | None:
        """The levels of a table of mostly categories, and their indicators; otherwise None."""
        cells, columns = self.scaled[:SCREENED_ROWS], self.embedding.scaler.columns
        # Where no donor has a value, the mean of 0 is imputed.
        is_binary = ((cells == cells.min(0)) | (cells == cells.max(0)) | (cells == 0)).all(axis=0)
        if len(np.unique(columns[is_binary])) <= constants.CATEGORY_FRACTION * (columns.max() + 1):
            return None
        levels = Levels.from_columns(columns, is_binary)
        return levels, levels.encode_rows(self.scaled)

    @property
    def has_numbers(self) -> bool:
        """Whether it has a continuous column, or is not mostly categories."""
        return not self.levels or len(self.continuous) > 0

    @cached_property
    def unwhitened(self) -> Floats:
        """The points with the variances of their principal components."""
        power = constants.WHITENING_POWER / (1 - constants.WHITENING_POWER)
        return np.asarray(self.points * np.maximum(self.points.std(axis=0), 1e-9) ** power)


def compute_principal_axes(points: Floats, count: int) -> tuple[Floats, Floats]:
    """Compute the `count` largest variances of centred points, and their axes.

    A wide table uses randomized subspace iteration (Halko, Martinsson and Tropp, 2011).
    """
    row_count, width = points.shape
    basis = np.eye(width if width <= 3 * SKETCH_SIZE else 0)
    if not len(basis):
        # Mixing rows, and not columns, keeps the order of the columns out of the result.
        sketch = np.random.default_rng(0).normal(size=(row_count, min(row_count, SKETCH_SIZE)))
        for _ in range(1 if row_count <= SKETCH_SIZE else 2):
            basis = np.linalg.qr(_multiply_matrices(points.T, sketch))[0]
            sketch = _multiply_matrices(points, basis)
        points = sketch
    variances, axes = np.linalg.eigh(points.T @ points / row_count)
    return variances[: -count - 1 : -1], basis @ axes[:, : -count - 1 : -1]


def has_correlation(points: Floats) -> bool:
    """Check whether the top eigenvalue of standardized points exceeds that of independent ones.

    The bound is the 95th percentile, 0.98, of the Tracy-Widom law with Johnstone's (2001) scaling.
    It only saves the cost of a search, and is no part of any p-value.
    """
    row_count, width = points.shape
    if width < 2:
        return False
    root_sum = np.sqrt(row_count) + np.sqrt(width)
    bound = root_sum**2 + 0.98 * root_sum * (row_count**-0.5 + width**-0.5) ** (1 / 3)
    # Indicators and rare flags have variances below 1.
    points = points / np.sqrt(np.maximum((points**2).mean(axis=0), 1 / 2))
    return bool(row_count * compute_principal_axes(points, 1)[0][0] > bound)


def _multiply_matrices(left: Floats, right: Floats) -> Floats:
    """Multiply matrices in threads, without changing the order of any sum."""
    return np.vstack(map_chunks(lambda part: left[part] @ right, left.shape, 256))
