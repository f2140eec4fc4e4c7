"""Approximate log Bayes factors from chi-square statistics of contrasts.

The sum of squared cross products of the contrasts of two clusterings is Pearson's chi-square of
their contingency table, which is 2n times their mutual information to second order.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from entrospace.arrays import Floats, Ints, Singles
from entrospace.dependence.permutations import BATCH_ELEMENTS, PermutationScheme, RowPermutations
from entrospace.dependence.scales import ContrastBasis

# Sum of the prior odds of all pairs of scales. The larger it is, the more do many weakly dependent
# pairs add up, and the less does one strongly dependent pair count.
PAIR_PRIOR_ODDS = 0.3


def compute_log_bayes_factor(ratio: Singles, degrees: ArrayLike, dispersion: ArrayLike) -> Singles:
    """Convert a chi-square, given as its `ratio` to `degrees`, to a log likelihood ratio.

    `dispersion` is the product of both leverage dispersions over the row count.
    """
    degrees, dispersion = (np.maximum(v, 0, dtype=np.float32) for v in (degrees, dispersion))
    # High-leverage rows move all contrasts at once, which inflates the variance of a chi-square.
    # The effective degrees of freedom match that variance (Satterthwaite).
    effective = degrees / (1 + np.maximum(degrees - 1, 0) * dispersion / 2)
    ratio = np.maximum(ratio, 1)
    # The overlap of two small clusters has a Poisson tail. Bennett's function of the deviance
    # residual z gives that tail, and tends to z**2 / 2 for large clusters.
    jump = np.sqrt(np.maximum(dispersion, 1e-4))
    scaled = np.sqrt(np.abs(effective * (ratio - 1 - np.log(ratio)))) * jump
    return np.asarray(((1 + scaled) * np.log1p(scaled) - scaled) / jump**2)


class ScalePairStatistic:
    """Log Bayes factor of each pair of a scale of y and a scale of x."""

    def __init__(self, x: ContrastBasis, y: ContrastBasis, scheme: PermutationScheme) -> None:
        def compute_outer_product(field: str) -> Singles:
            x_values, y_values = ([getattr(s, field) for s in side.scales] for side in (x, y))
            return np.asarray(np.outer(y_values, x_values)[:, :, None], np.float32)

        self._compute_products = scheme.bind_products(x.evaluate, y.evaluate)
        self._x_sums, self._y_sums = _build_summation_matrix(x), _build_summation_matrix(y)
        self._degrees = compute_outer_product("size")
        self._dispersion = compute_outer_product("leverage_dispersion") / len(scheme.rows)
        gathered_rows = len(scheme.rows) if isinstance(scheme, RowPermutations) else 0
        self.batch_size = max(BATCH_ELEMENTS // (y.width * max(x.width, gathered_rows)), 1)
        weights = compute_outer_product("weight")
        self.log_prior = np.log(PAIR_PRIOR_ODDS * weights / weights.sum())

    def compute_log_factors(self, orders: Ints, allowance: float = 0) -> Singles:
        """Return y scales x x scales x permutations, ignoring dispersion up to `allowance`."""
        products = self._compute_products(orders)
        _, width, count = products.shape
        squares = self._x_sums @ np.square(products, out=products).reshape(len(products), -1)
        squares = squares.reshape(-1, width, count).transpose(1, 0, 2).reshape(width, -1)
        chi_squares = (self._y_sums @ squares).reshape(*self._degrees.shape[:2], count)
        return compute_log_bayes_factor(
            chi_squares / self._degrees, self._degrees, self._dispersion - allowance
        )

    def compute_log_odds(self, orders: Ints) -> Floats:
        """Compute log(prod(1 + odds) - 1), the log odds that any of the pairs is dependent."""
        log_odds = self.compute_log_factors(orders) + self.log_prior
        capped = np.minimum(log_odds, 30)
        log_odds -= capped
        log_odds += np.log1p(np.exp(capped, out=capped), out=capped)
        total = log_odds.sum(axis=(0, 1), dtype=float)
        return np.asarray(total + np.log(-np.expm1(-total)))


def _build_summation_matrix(basis: ContrastBasis) -> csr_array:
    """Build the 0/1 matrix that sums the contrasts of each scale."""
    indices = np.concatenate([scale.start + np.arange(scale.size) for scale in basis.scales])
    bounds = np.cumsum([0, *(scale.size for scale in basis.scales)])
    return csr_array((np.ones(len(indices), np.float32), indices, bounds))
