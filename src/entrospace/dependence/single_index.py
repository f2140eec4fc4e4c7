"""The direction that is reported: a least-squares fit of the single-index model g = f(w'x) + e."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray
from scipy.special import chdtri

from entrospace.arrays import Floats

type Direction = dict[Hashable, float]

# Limit on the fitted weights. Wider tables keep the columns most correlated with the initial index.
MAX_WEIGHTS, MIN_ROWS_PER_WEIGHT = 32, 3
MAX_ITERATIONS = 10
# Family-wise level at which a weight is reported as non-zero.
WEIGHT_ALPHA = 0.01


class SingleIndexFit(NamedTuple):
    """Unit-norm weights by decreasing magnitude, their significant columns, and f(w'x) by row."""

    weights: Direction
    significant_columns: tuple[Hashable, ...]
    fitted: Floats
    r_squared: float


def fit_single_index(
    values: NDArray[np.floating],
    names: Sequence[Hashable],
    response: Floats,
    initial_index: Floats | None,
    degree: int,
) -> SingleIndexFit:
    """Fit w by Gauss-Newton steps from `initial_index`, with f a polynomial of `degree`.

    The polynomial is in tanh(u / 2) of the standardized index u, which bounds the leverage.
    Without `initial_index`, it starts from the linear regression.
    """
    values = values - values.mean(axis=0, dtype=float)
    initial_index = response if initial_index is None else initial_index
    count = max(min(MAX_WEIGHTS, len(values) // MIN_ROWS_PER_WEIGHT), 2)
    columns = np.sort(np.argsort(-np.abs(initial_index @ values), kind="stable")[:count])
    values = values[:, columns]

    def fit_link(weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the residuals, the Jacobian in w orthogonal to f's basis, and w rescaled."""
        weights = weights / ((values @ weights).std() or 1)
        bounded = np.tanh(values @ weights / 2)
        basis = chebyshev.chebvander(bounded, degree)
        projector = np.linalg.pinv(basis, 1e-8)
        coefficients = projector @ response
        slopes = chebyshev.chebval(bounded, chebyshev.chebder(coefficients)) * (1 - bounded**2) / 2
        jacobian = slopes[:, None] * values
        return response - basis @ coefficients, jacobian - basis @ (projector @ jacobian), weights

    residuals, jacobian, weights = fit_link(np.linalg.lstsq(values, initial_index, 1e-4)[0])
    # The scale of w is not identified, so its largest weight is held fixed.
    free = np.arange(len(columns)) != np.abs(weights).argmax()
    for _ in range(MAX_ITERATIONS):
        step = np.zeros(len(columns))
        step[free] = np.linalg.lstsq(jacobian[:, free], residuals, 1e-4)[0]
        trials = (fit_link(weights + step * fraction) for fraction in (1, 0.25))
        improved = next((t for t in trials if t[0] @ t[0] < 0.9999 * (residuals @ residuals)), None)
        if improved is None:
            break
        residuals, jacobian, weights = improved
    free = np.arange(len(columns)) != np.abs(weights).argmax()
    variances = np.zeros(len(columns))
    # Sandwich variances, since the residual variance of a bounded contrast depends on the index.
    variances[free] = np.square(np.linalg.pinv(jacobian[:, free], 1e-4)) @ residuals**2
    residual_degrees = max(len(values) - len(columns) - degree, 1)
    critical = chdtri(1, WEIGHT_ALPHA / len(columns)) / residual_degrees
    significant = weights**2 > variances * critical * len(values)
    # The Wald test fails where f is nearly a step, so dropping the column must also worsen the fit.
    for j in np.flatnonzero(significant & free):
        reduced = fit_link(weights * (np.arange(len(columns)) != j))[0]
        significant[j] = reduced @ reduced > (1 + critical) * (residuals @ residuals)
    order = np.argsort(-np.abs(weights), kind="stable")
    weights *= np.sign(weights[order[0]]) / (np.linalg.norm(weights) or 1)
    return SingleIndexFit(
        {names[columns[j]]: float(weights[j]) for j in order},
        tuple(names[j] for j in columns[significant]),
        response - residuals,
        float(1 - residuals.var() / (response.var() or 1)),
    )
