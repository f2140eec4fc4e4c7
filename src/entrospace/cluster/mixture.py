"""A mixture of multivariate t components, fitted by expectation-maximization (EM)."""

from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Floats, Ints, Singles
from entrospace.cluster import constants
from entrospace.runtime.jit import jit

# EM stops after so many steps, or once the responsibilities of a row change by this on average.
MAX_EM_STEPS, EM_TOLERANCE = 6, 2e-3
# Rows at a time, so that their whitened offsets stay in the processor's cache.
CHUNK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components with full covariances.

    `transforms[k] @ [x, 1]` whitens x for component k, and `log_peaks[k]` is the log of its
    weighted density at its mean, up to a constant.
    """

    transforms: Singles
    log_peaks: Singles

    def compute_distances(self, points: Floats | Singles) -> Singles:
        """Compute squared Mahalanobis distances, components by rows."""
        count, dimension, _ = self.transforms.shape
        columns = np.ones((dimension + 1, len(points)), dtype=np.float32)
        columns[:-1] = points.T
        stacked = self.transforms.reshape(-1, dimension + 1)
        distances = np.empty((count, len(points)), dtype=np.float32)
        for start in range(0, len(points), CHUNK_ROWS):
            part = slice(start, start + CHUNK_ROWS)
            whitened = (stacked @ columns[:, part]).reshape(count, dimension, -1)
            distances[:, part] = np.einsum("kji,kji->ki", whitened, whitened)
        return distances

    def compute_log_densities(self, distances: Singles) -> Singles:
        """Compute the weighted log densities at squared Mahalanobis `distances`."""
        freedom = constants.DEGREES_OF_FREEDOM
        power = (freedom + self.transforms.shape[1]) / 2
        return np.asarray(self.log_peaks[:, None] - power * np.log1p(distances / freedom))

    def predict(self, points: Floats) -> Ints:
        """Predict the most probable component of each point."""
        return np.asarray(self.compute_log_densities(self.compute_distances(points)).argmax(axis=0))

    def select(self, components: Ints) -> Mixture:
        """Select some of the components."""
        return Mixture(self.transforms[components], self.log_peaks[components])


def fit_mixture(points: Floats, labels: Ints, tie_covariance: Floats) -> tuple[Mixture, Singles]:
    """Fit a mixture by expectation-maximization (Dempster, Laird and Rubin, 1977).

    Each covariance is shrunk to the pooled one. The E step scores each row by components fitted
    without it, or a small component in many dimensions would keep whatever rows it started with.

    Parameters
    ----------
    points : ndarray
        Rows by dimensions, without missing values.
    labels : ndarray of int
        The initial component of each row.
    tie_covariance : ndarray
        Added to every covariance.

    Returns
    -------
    mixture : Mixture
        One component for each initial label.
    responsibilities : ndarray
        The posterior probabilities, components by rows. A component may have lost all its rows.
    """
    singles = points.astype(np.float32)
    responsibilities = np.eye(labels.max() + 1, dtype=np.float32)[:, labels]
    for _ in range(MAX_EM_STEPS):
        mixture = _run_m_step(singles, responsibilities, tie_covariance)
        previous, responsibilities = (
            responsibilities,
            _run_e_step(mixture, singles, responsibilities),
        )
        if np.abs(responsibilities - previous).sum() < EM_TOLERANCE * len(points):
            break
    return mixture, responsibilities


def _run_m_step(points: Singles, responsibilities: Singles, tie_covariance: Floats) -> Mixture:
    """Run the M step."""
    row_count, dimension = points.shape
    sizes = np.maximum(responsibilities.sum(axis=1), 1e-4)
    means = responsibilities @ points / sizes[:, None]
    scatters = np.zeros((len(sizes), dimension, dimension), np.float32)
    _add_scatters(points, responsibilities, means, np.empty(dimension, np.float32), scatters)
    pooled = scatters.sum(axis=0, dtype=np.float64) / row_count
    # One isotropic pseudo-row for each dimension keeps the pooled covariance regular.
    pooled.flat[:: dimension + 1] += np.trace(pooled) / row_count + 1e-9
    prior = constants.PRIOR_ROWS * dimension
    whiteners = (scatters + prior * pooled) / (sizes + prior)[:, None, None] + tie_covariance
    _invert_cholesky_factors(whiteners)
    transforms = np.concatenate([whiteners, -whiteners @ means[:, :, None]], axis=2, dtype="f4")
    log_peaks = np.log(sizes / row_count) + np.log(np.einsum("kjj->kj", whiteners)).sum(axis=1)
    return Mixture(transforms, log_peaks.astype(np.float32))


@jit(fastmath=True, _nrt=False)
def _add_scatters(
    points: Singles, responsibilities: Singles, means: Singles, offset: Singles, scatters: Singles
) -> None:
    """Add each row's weighted outer product to `scatters`, unless its weight is negligible."""
    for k in range(len(means)):
        for i in range(len(points)):
            weight = responsibilities[k, i]
            if weight > 1e-3:
                for a in range(len(offset)):
                    offset[a] = points[i, a] - means[k, a]
                for a in range(len(offset)):
                    factor = weight * offset[a]
                    for b in range(len(offset)):
                        scatters[k, a, b] += factor * offset[b]


@jit(fastmath=True, error_model="numpy", _nrt=False)
def _invert_cholesky_factors(matrices: Floats) -> None:
    """Replace each covariance matrix by the inverse of its lower Cholesky factor.

    Gaussian elimination leaves that inverse, unscaled, in the eliminated entries.
    """
    dimension = matrices.shape[1]
    for k in range(len(matrices)):
        for a in range(dimension):
            pivot = max(matrices[k, a, a], 1e-12)
            matrices[k, a, a] = 1
            for row in range(a + 1, dimension):
                factor = matrices[k, row, a] / pivot
                matrices[k, row, a] = 0
                for b in range(dimension):
                    matrices[k, row, b] -= factor * matrices[k, a, b]
            scale = pivot**-0.5
            for b in range(dimension):
                matrices[k, a, b] *= scale if b <= a else 0


def _run_e_step(mixture: Mixture, points: Singles, responsibilities: Singles) -> Singles:
    """Run the E step, with each row's own contribution removed by the Sherman-Morrison formula."""
    distances, sizes = mixture.compute_distances(points), responsibilities.sum(axis=1)[:, None]
    stretch = np.maximum(sizes, 0.5) / np.maximum(sizes - responsibilities, 0.5)
    prior = constants.PRIOR_ROWS * points.shape[1]
    determinant = np.maximum(1 - responsibilities * distances * stretch / (sizes + prior), 0.05)
    logs = mixture.compute_log_densities(distances * stretch**2 / determinant)
    logs -= np.log(determinant) / 2
    odds = np.exp(np.maximum(logs - logs.max(axis=0), -50))  # exp is slow where it underflows
    return np.asarray(odds / odds.sum(axis=0))
