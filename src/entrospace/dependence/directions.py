"""Dependence along a linear combination of columns, searched anew in every permutation.

The predictors z are one table's whitened numeric columns. A response g is a smooth contrast of the
other table. Three alternatives cover the shapes of E[g | z] = f(w'z):

- monotone: the regression of g on z, as in sliced inverse regression (Li, 1991);
- symmetric: the extreme eigenvectors of E[g z z'], the principal Hessian directions (Li, 1992);
- periodic: the periodogram of g on a lattice of frequency vectors.
"""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from entrospace.arrays import Floats, Ints, Singles
from entrospace.dependence.chi_square import compute_log_bayes_factor
from entrospace.dependence.permutations import (
    BATCH_ELEMENTS,
    MAX_PERMUTED_ROWS,
    PermutationScheme,
    RowPermutations,
    invert_orders,
)
from entrospace.dependence.scales import ContrastBasis, Scale
from entrospace.dependence.single_index import SingleIndexFit, fit_single_index

# Prior odds of the monotone, symmetric and periodic alternatives. With PAIR_PRIOR_ODDS, they were
# chosen for power on the study's weak relations, rotated and not, and on those of hyppo.
SHAPE_PRIOR_ODDS = np.array([0.08, 0.016, 0.008])
# Limits on responses x dimensions and on responses x frequencies: the cost of one permutation.
DIMENSION_BUDGET, FREQUENCY_BUDGET = 64, 2048
# Limits on responses x rows, where groups and where single rows are permuted.
GROUPED_ROW_BUDGET, SINGLE_ROW_BUDGET = 2**15, 2**12
# At this lattice spacing, in radians per standard deviation, the nearest frequency retains over
# half of a sinusoid's variance in five dimensions. Beyond eight it is not searched.
FREQUENCY_SPACING, MAX_PERIODIC_DIMENSIONS, MAX_LATTICE_INDEX = 1.2, 8, 12
# Null draws that estimate the mean and variance of the symmetric statistic.
CALIBRATION_DRAWS = 64


class DirectionStatistic:
    """Log Bayes factor of each shape and each response of `y`, along the best direction of `x`.

    `inverse` says that `x` is the table whose units `orders` indexes.
    """

    def __init__(
        self,
        x: ContrastBasis,
        y: ContrastBasis,
        scheme: PermutationScheme,
        rng: np.random.Generator,
        *,
        inverse: bool,
    ) -> None:
        assert x.predictors is not None
        self.inverse, self.predictors, rank = inverse, x.predictors, x.predictors.rank
        self.responses, weights = _select_responses(y, DIMENSION_BUDGET // max(rank, 4))
        self._frequencies = np.zeros((0, rank), np.float32)
        if periodic := rank <= MAX_PERIODIC_DIMENSIONS:
            lattice = build_lattice(rank, FREQUENCY_BUDGET // len(weights))
            self._frequencies = np.float32(FREQUENCY_SPACING) * lattice
        self.log_prior = np.log(np.outer(SHAPE_PRIOR_ODDS[: 2 + periodic], weights))[:, :, None]
        self._triangle = np.tril_indices(rank)
        budget = SINGLE_ROW_BUDGET if isinstance(scheme, RowPermutations) else GROUPED_ROW_BUDGET
        scheme = scheme.subsample_rows(max(budget // len(weights), MAX_PERMUTED_ROWS), rng)
        self.rows, self._z = scheme.rows, self.predictors.whiten(scheme.rows)
        self.batch_size = BATCH_ELEMENTS // max(len(self._z) * len(weights), 2 * FREQUENCY_BUDGET)

        def get_responses(rows: Ints) -> Singles:
            return y.evaluate(rows)[:, [scale.start + scale.size - 1 for scale in self.responses]]

        self._compute_products = scheme.bind_products(self._compute_features, get_responses)
        self._permute_responses = scheme.bind_values(get_responses)
        dispersions = np.array([[scale.leverage_dispersion] for scale in self.responses])
        self._dispersion = np.mean(self._z**2, axis=1).var() * dispersions / len(self._z)
        # Random permutations carry no information on the observed pairing, so the level holds.
        orders = scheme.draw_orders(CALIBRATION_DRAWS // len(weights), rng)
        null, _ = self._search_symmetric(self._split_products(orders)[1], orders)
        self._null_mean = max(float(null.mean()), 1)
        self._null_degrees = 2 * self._null_mean**2 / max(float(null.var()), 1)

    def compute_log_factors(self, orders: Ints, allowance: float = 0) -> Singles:
        """Return shapes x responses x permutations, ignoring dispersion up to `allowance`."""
        orders = invert_orders(orders) if self.inverse else orders
        linear, quadratic, periodogram = self._split_products(orders)
        regression = self._compute_deviance(np.square(linear).sum(axis=0), len(linear))
        symmetric, _ = self._search_symmetric(quadratic, orders)
        chi_squares = [
            (regression / len(linear), len(linear)),
            (symmetric / self._null_mean, self._null_degrees),
        ]
        factors = [
            compute_log_bayes_factor(*pair, self._dispersion - allowance) for pair in chi_squares
        ]
        if len(periodogram):
            peak = periodogram.max(axis=0)
            periodogram -= peak
            factors.append(peak + np.log(np.exp(periodogram, out=periodogram).mean(axis=0)))
        return np.stack(factors)

    def compute_log_odds(self, orders: Ints) -> Floats:
        """Compute the log odds of a dependence along any direction, for each of `orders`."""
        log_odds = self.compute_log_factors(orders) + self.log_prior
        return np.asarray(np.logaddexp.reduce(log_odds, axis=(0, 1)))

    def fit_index(
        self, identity: Ints, shape: int, response: int, target: Floats | None = None
    ) -> tuple[int, SingleIndexFit]:
        """Refine the observed direction of one shape, and count the clusters that resolve it.

        The fit is to `target`, by default the response itself.
        """
        linear, quadratic, periodogram = self._split_products(identity)
        if shape == 0:
            direction, clusters = linear[:, response, 0], 2
        elif shape == 1:
            direction, clusters = self._search_symmetric(quadratic, identity)[1][response, 0], 3
        else:
            direction = self._frequencies[periodogram[:, response, 0].argmax()]
            # One cluster per half period of a uniform column, whose range is sqrt(12), plus one.
            clusters = round(float(np.linalg.norm(direction)) * np.sqrt(12) / np.pi) + 1
        if target is None:
            target = self._permute_responses(identity)[:, 0, response].astype(float)
        return clusters, fit_single_index(
            self.predictors.get_values(self.rows),
            self.predictors.names,
            target,
            (self._z @ direction).astype(float),
            degree=clusters + shape + 1,
        )

    def _compute_features(self, rows: Ints) -> Singles:
        z, (first, second) = self.predictors.whiten(rows), self._triangle
        phases = z @ self._frequencies.T
        return np.hstack([z, z[:, first] * z[:, second], np.cos(phases), np.sin(phases)])

    def _split_products(self, orders: Ints) -> tuple[Singles, Singles, Singles]:
        """Return the linear and quadratic cross products, and the periodogram (null mean 1)."""
        sizes = [self._z.shape[1], len(self._triangle[0]), len(self._frequencies)]
        linear, quadratic, cosines, sines = np.split(
            self._compute_products(orders), np.cumsum(sizes)
        )
        return linear, quadratic, np.square(cosines) + np.square(sines)

    def _search_symmetric(self, quadratic: Singles, orders: Ints) -> tuple[Singles, Singles]:
        """Return the deviance of g on exp(-(w'z)**2 / 2) and w, for the better extreme eigenvector.

        The bounded link is less sensitive to outlying rows than the eigenvalue, whose link is u**2.
        """
        row_count, rank = self._z.shape
        hessians = np.zeros((*quadratic.shape[1:], rank, rank), np.float32)
        hessians[..., *self._triangle] = np.moveaxis(quadratic, 0, -1)
        vectors = np.linalg.eigh(hessians).eigenvectors[..., [0, -1]].mT
        links = vectors.reshape(-1, rank) @ self._z.T
        links *= links * np.float32(-0.5)
        links = np.exp(links, out=links).reshape(*vectors.shape[:3], row_count)
        responses = np.ascontiguousarray(self._permute_responses(orders).T)
        variances = np.vecdot(links, links) / row_count - links.mean(axis=-1) ** 2
        scores = np.matvec(links, responses) ** 2 / (row_count * np.maximum(variances, 1e-3))
        best = np.where(scores[..., :1] >= scores[..., 1:], vectors[:, :, 0], vectors[:, :, 1])
        return self._compute_deviance(scores.max(axis=-1), 1), best

    def _compute_deviance(self, score: Singles, degrees: int) -> Singles:
        """Convert a score statistic n R**2 to Bartlett's corrected -n log(1 - R**2)."""
        row_count = len(self._z)
        r_squared = np.minimum(score / row_count, 0.999)
        return np.asarray(-(row_count - 2 - degrees / 2) * np.log1p(-r_squared))


def _select_responses(basis: ContrastBasis, max_count: int) -> tuple[list[Scale], Floats]:
    """Select the contrasts of highest prior weight, each as the last contrast of a scale.

    Candidates are the first two contrasts of a nested clustering, and all those of hard clusters.
    """
    scale_counts = Counter(scale.start for scale in basis.scales)
    weights: dict[int, float] = {}
    scales: dict[int, Scale] = {}
    for scale in basis.scales:
        if scale.size <= 2 or scale_counts[scale.start] == 1:
            for size in range(1, scale.size + 1):
                index = scale.start + size
                weights[index] = weights.get(index, 0) + scale.weight / scale.size
                scales.setdefault(index, scale if size == scale.size else replace(scale, size=size))
    selected = sorted(weights, key=weights.__getitem__, reverse=True)[:max_count]
    total = sum(weights.values())
    return [scales[i] for i in selected], np.array([weights[i] / total for i in selected])


@cache
def build_lattice(dimensions: int, count: int) -> Singles:
    """Build about `count` shortest vectors of the checkerboard lattice D_n, one of each +- pair.

    The lattice is scaled to one point per unit volume.

    >>> (build_lattice(2, 4) * 2**0.5).round().astype(int).tolist()
    [[1, -1], [1, 1], [0, 2], [2, 0]]
    """
    steps = np.arange(-MAX_LATTICE_INDEX, MAX_LATTICE_INDEX + 1)
    points = np.zeros((1, 0), np.intp)
    for _ in range(dimensions):
        points = np.column_stack([points.repeat(len(steps), axis=0), np.tile(steps, len(points))])
        points = points[np.argsort(np.vecdot(points, points), kind="stable")[: 8 * count]]
    leading = points[np.arange(len(points)), (points != 0).argmax(axis=1)]
    points = points[(leading > 0) & (points.sum(axis=1) % 2 == 0)][:count]
    return np.asarray(points / 2 ** (1 / dimensions), np.float32)
