"""The unimodal null model, a Gaussian copula, and the parametric bootstrap test against it.

Each replicate has the data's own margins and is fitted anew, so the p-value allows for the fitting.
The approach is that of SigClust (Liu, Hayes, Nobel and Marron, 2008).
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from entrospace.arrays import Floats, Ints, Singles
from entrospace.cluster import constants
from entrospace.cluster.embedding import compute_principal_axes
from entrospace.cluster.kmeans import fit_kmeans
from entrospace.cluster.latent_classes import Levels, fit_latent_classes
from entrospace.standardization import standardize_columns

# Limits of cost: the size of the tested table, and the stages of the bootstrap. Each has a number
# of replicates, and the range of p-values that goes on to the next.
MAX_ROWS, MAX_COLUMNS = 1000, 48
STAGES = ((8, 5e-4, 0.5), (24, 0.01, 0.2), (64, 0, 0))
# Three latent classes are identifiable from five flags on, or from four columns with more levels.
MIN_FLAGS = 5
HERMITE_TERMS, ENTROPY_ROWS, MAX_K, NOISE_DRAWS = 24, 200, 6, 5

# Each statistic is small for clustered data. A second result holds a covariate for each.
type Statistics = Callable[[Singles], tuple[list[float], list[float]]]
type Spectrum = tuple[Floats, Floats]


def compute_normal_scores(columns: Floats) -> Floats:
    """Replace each variable's values by the normal quantiles of their mean ranks. NaN stays.

    >>> compute_normal_scores(np.array([[5, 1, np.nan, 5, 9]])).round(2).tolist()
    [[0.0, -1.15, nan, 0.0, 1.15]]
    """
    order, ordered = columns.argsort(axis=1), np.sort(columns, axis=1)
    ranks = np.arange(columns.shape[1])[None] + 0.5
    if (tied := ordered[:, 1:] == ordered[:, :-1]).any():
        tied = np.pad(tied, [(0, 0), (1, 1)])
        first = np.maximum.accumulate(np.where(tied[:, :-1], 0, ranks), axis=1)
        last = np.minimum.accumulate(np.where(tied[:, 1:], np.inf, ranks)[:, ::-1], axis=1)
        ranks = (first + last[:, ::-1]) / 2
    present = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    # Without ties or missing values, one line of quantiles serves all the variables.
    fractions = ranks / np.maximum(present[:1] if (present == present[0]).all() else present, 0.1)
    np.put_along_axis(ordered, order, ndtri(fractions), axis=1)
    return ordered


def fit_latent_correlation(columns: Floats) -> Floats:
    """Fit the correlation matrix of a Gaussian copula to non-constant variables by rows.

    With ties, the correlation of normal scores is sum(a[k] * b[k] * rho ** k) over their Hermite
    coefficients (Mehler's formula). Solving that for rho gives the tetrachoric correlation of
    flags, a polychoric one of ratings, and the usual one of continuous variables.
    """
    count, row_count = columns.shape
    scores = _standardize_variables(compute_normal_scores(columns))
    observed = scores @ scores.T / row_count
    thresholds = ndtri(np.arange(1, row_count) / row_count)
    jumps = np.diff(np.sort(scores), axis=1) * np.exp(-(thresholds**2) / 2) / math.sqrt(2 * math.pi)
    orders = np.arange(1, HERMITE_TERMS + 1)
    hermite = np.polynomial.hermite_e.hermevander(thresholds, HERMITE_TERMS - 1)
    coefficients = jumps @ hermite / np.sqrt(np.cumprod(orders, dtype=float))
    remainder = np.sqrt(np.maximum(1 - (coefficients**2).sum(axis=1), 0))
    first, second = np.triu_indices(count, 1)
    terms = (coefficients[first] * coefficients[second]).T
    rho = np.zeros(len(first))
    for step in 0.5 ** np.arange(1, 12):
        # The omitted terms matter only near 1, and are lumped at three times the last order.
        implied = (
            np.sign(rho) * remainder[first] * remainder[second] * np.abs(rho) ** (3 * len(orders))
        )
        implied += rho * np.polynomial.polynomial.polyval(rho, terms, tensor=False)
        rho += np.where(implied < observed[first, second], step, -step)
    correlation = np.eye(count)
    correlation[first, second] = correlation[second, first] = rho
    return correlation


class CopulaTest:
    """Tests `scaled` rows, which are in random order, against a copula with the same margins.

    Parameters
    ----------
    scaled : ndarray
        Rows by coordinates.
    columns : ndarray of int
        The table's column behind each coordinate.
    information : float
        The effective sample size over the number of rows.
    seed : int
        Seeds the replicates.
    """

    def __init__(self, scaled: Floats, columns: Ints, information: float, seed: int) -> None:
        self._scaled, self._sources, self._seed = scaled[:MAX_ROWS], columns, seed
        self._information = min(1.0, information * len(scaled) / len(self._scaled))

    @cached_property
    def _variables(self) -> tuple[Floats, bool]:
        """The tested variables, and whether they are flags, as they are if most are categories.

        The copula fits every pair of flags exactly, so only structure beyond pairs is evidence.
        """
        variables, nominal = _select_variables(self._scaled, self._sources)
        categorical = nominal | ((np.diff(np.sort(variables)) > 0).sum(axis=1) < 3)
        if categorical.sum() > constants.CATEGORY_FRACTION * len(variables):
            flags = _standardize_variables((variables[categorical] > 0).astype(float))
            return flags[: len(flags) * (len(flags) + nominal.all() >= MIN_FLAGS)], True
        return variables, False

    @cached_property
    def _ordered(self) -> Singles:
        return np.sort(self._variables[0]).astype(np.float32)

    def test_gaussian_factors(self, k: int = 2) -> float:
        """Compute the p-value of the Gaussian copula, where about `k` clusters are expected."""
        if self._variables[1]:
            return self._run_bootstrap(self._compute_latent_class_deviances, uniform=False)
        return self._run_bootstrap(partial(self._compute_concentrations, k=k), uniform=False)

    def test_unimodal_factors(self) -> float:
        """Compute the p-value of a copula with uniform factors, the flattest unimodal ones.

        The statistic is the 2-means index of the first component. Numbers are tested only if no
        other component depends on that one, as it does along a curve.
        """
        if not self._variables[1] and self._is_curved():
            return 1.0
        return self._run_bootstrap(self._compute_two_means_index, uniform=True)

    @cached_property
    def _spectrum(self) -> Spectrum:
        """The spectrum of the latent correlations.

        Tetrachoric ones are noisy, and a replicate would add its own noise to theirs. So their
        residuals from one factor are shrunk by the noise of a few replicates.
        """
        correlation = fit_latent_correlation(self._variables[0])
        variances, axes = spectrum = _compute_spectrum(correlation)
        if not self._variables[1]:
            return spectrum
        rng = np.random.default_rng(self._seed)
        draws = (self._draw_replicate(spectrum, rng, uniform=False) for _ in range(NOISE_DRAWS))
        errors = np.array([fit_latent_correlation(x.astype(float)) - correlation for x in draws])
        noise = np.median((errors**2).sum(axis=(1, 2)))
        # The first principal component overstates the loadings by the mean unique variance.
        loadings = axes[:, -1] * math.sqrt(variances[-1] - variances[:-1].mean())
        residuals = correlation - np.outer(loadings, loadings)
        np.fill_diagonal(residuals, 0)
        kept = math.sqrt(max(1 - noise / ((residuals**2).sum() + 1e-12), 0))
        return _compute_spectrum(correlation - (1 - kept) * residuals)

    def _run_bootstrap(self, compute_statistics: Statistics, *, uniform: bool) -> float:
        """Compare each statistic with its t prediction interval, with Bonferroni's correction."""
        if len(self._variables[0]) < 2:
            return 1.0
        data, rng = self._variables[0].astype(np.float32), np.random.default_rng(self._seed)
        observations, replicates = [compute_statistics(data)], list[tuple[list[float], ...]]()
        for count, low, high in STAGES:
            while len(replicates) < count:
                replicate = self._draw_replicate(self._spectrum, rng, uniform=uniform)
                replicates.append(compute_statistics(replicate))
            # Later stages also average the data's statistics over the random starts of their fits.
            while len(observations) < count // STAGES[0][0]:
                observations.append(compute_statistics(rng.permutation(data, axis=1)))
            observed, covariates = np.mean(observations, axis=0)
            y, x = np.array(replicates).transpose(1, 0, 2)
            # Regression on a covariate conditions on the fitted correlations.
            offset, x = covariates - x.mean(axis=0), x - x.mean(axis=0)
            squares = (x * x).sum(axis=0) + 1e-12
            slope = (x * y).sum(axis=0) / squares
            variance = ((y - y.mean(axis=0) - slope * x) ** 2).sum(axis=0) / (count - 2)
            variance *= (1 + 1 / count + offset**2 / squares) / self._information
            t = ((y.mean(axis=0) + slope * offset - observed) / np.sqrt(variance + 1e-8)).max()
            p_value = min(1.0, len(observed) * float(stdtr(count - 2, -t)))
            if not low < p_value < high:
                break
        return p_value

    def _draw_replicate(
        self, spectrum: Spectrum, rng: np.random.Generator, *, uniform: bool
    ) -> Singles:
        variances, axes = spectrum
        factors = rng.standard_normal(self._ordered.shape, dtype=np.float32)
        if uniform:
            leading = factors[-3:]
            noise = np.minimum(np.median(variances[:-1]) / (variances[-3:, None] + 1e-9), 1)
            signal = rng.uniform(-1, 1, leading.shape)
            leading[:] = np.sqrt(noise) * leading + np.sqrt(3 * (1 - noise)) * signal
        latent = (axes * np.sqrt(variances)).astype(np.float32) @ factors
        sample = np.empty_like(self._ordered)
        np.put_along_axis(sample, latent.argsort(axis=1), self._ordered, axis=1)
        return sample

    def _compute_concentrations(self, sample: Singles, k: int) -> tuple[list[float], list[float]]:
        """Compute k-means indices, and a kernel estimate of the whitened entropy."""
        scores, rng = _compute_whitened_components(sample), np.random.default_rng(self._seed)
        indices = self._compute_indices(scores, (2, 3))
        # Whitening hides a row of groups, which the copula scatters off their line.
        components = scores * np.linalg.norm(scores @ sample.T, axis=1, keepdims=True)
        index = fit_kmeans(components.T, min(k, MAX_K), 3, rng)[1] / (components**2).sum()
        scores *= np.float32(6 / (len(scores) + 0.5))  # A bandwidth of 0.3 in two dimensions.
        norms = (scores**2).sum(axis=0)
        exponents = 2 * scores[:, :ENTROPY_ROWS].T @ scores - norms - norms[:ENTROPY_ROWS, None]
        entropy = -np.log(np.exp(np.maximum(exponents, -30)).sum(axis=1) - 0.95).mean()
        return [*indices, math.log(index + 1e-4), float(entropy)], [0.0] * 4

    def _compute_indices(self, scores: Singles, ks: tuple[int, ...]) -> list[float]:
        """Compute the log inertia of k-means on k - 1 whitened `scores`, for each of `ks`."""
        rng = np.random.default_rng(self._seed)
        inertias = [fit_kmeans(scores[: k - 1].T, k, 3, rng)[1] / scores.shape[1] for k in ks]
        return [math.log(inertia + 1e-4) for inertia in inertias]

    def _compute_two_means_index(self, sample: Singles) -> tuple[list[float], list[float]]:
        """Compute the 2-means index. That of flags falls as they correlate, so has a covariate."""
        covariate = _compute_log_determinant(sample, 1) if self._variables[1] else 0.0
        return self._compute_indices(_compute_whitened_components(sample), (2,)), [covariate]

    def _compute_latent_class_deviances(self, sample: Singles) -> tuple[list[float], list[float]]:
        """Compute the 3-means index, and the deviances of 3 and 16 latent classes."""
        levels = Levels.from_columns(np.arange(len(sample)), np.ones(len(sample), dtype=bool))
        indicators, rng = levels.encode_rows(sample.T), np.random.default_rng(self._seed)
        deviances = self._compute_indices(_compute_whitened_components(sample), (3,))
        covariates = [0.0]
        for k, start_count in ((3, 1), (16, 3)):
            starts = np.array([fit_kmeans(sample[:16].T, k, 1, rng)[0] for _ in range(start_count)])
            deviances.append(-float(fit_latent_classes(levels, indicators, starts, 10)[2].mean()))
            covariates.append(_compute_log_determinant(sample, min(k - 1, 5)))
        return deviances, covariates

    def _is_curved(self) -> bool:
        """Test at 0.4 whether the mean or spread of any component depends on the first one."""
        if len(self._variables[0]) < 2:
            return False
        first, *others = _compute_whitened_components(self._variables[0].astype(np.float32), 8)
        if not others:
            return False
        targets = _standardize_variables(np.vstack([others, np.abs(others)]))
        basis = np.linalg.qr(np.vander(first.argsort().argsort() / len(first) - 0.5, 5)).Q
        statistics = ((targets @ basis) ** 2).sum(axis=1)
        # A curve bends mainly into the second component, so its mean has half of the level.
        p_values = chdtrc(4, statistics)
        return bool(2 * min(p_values[0], len(targets) * p_values.min()) < 0.4)


def _compute_spectrum(correlation: Floats) -> Spectrum:
    """Compute the ascending eigenvalues, at least 0, and the eigenvectors with a fixed sign."""
    variances, axes = np.linalg.eigh(correlation)
    return np.maximum(variances, 0), axes * np.where(axes[0] < 0, -1, 1)


def _compute_log_determinant(columns: Singles, factor_count: int) -> float:
    """Compute the log determinant of a factor model with equal noise for standardized variables."""
    variances = np.linalg.eigvalsh(columns @ columns.T / columns.shape[1])[::-1].clip(1e-3)
    factors, noise = np.split(variances, [min(factor_count, len(variances) - 1)])
    return float(np.log(factors).sum() + len(noise) * np.log(noise.mean()))


def _compute_whitened_components(columns: Singles, count: int = 4) -> Singles:
    """Compute at most `count` leading principal components of standardized variables, whitened."""
    variances, axes = np.linalg.eigh(columns @ columns.T / columns.shape[1])
    kept = np.flatnonzero(variances > 1e-5 * variances[-1])[: -count - 1 : -1]
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ columns)


def _standardize_variables(columns: Floats) -> Floats:
    return standardize_columns(columns.T, min_scale=1e-12).T


def _select_variables(scaled: Floats, columns: Ints) -> tuple[Floats, np.ndarray]:
    """Reduce coordinates to standardized variables in a canonical order and sign.

    A nominal variable becomes the mean of the first component in each level. The second result
    marks those.
    """
    scaled = scaled - scaled.mean(axis=0)
    variances, axes = compute_principal_axes(scaled, 6)
    first_component = scaled @ axes[:, 0]
    importance = np.bincount(columns, axes**2 @ np.sqrt(np.maximum(variances, 0)))
    variables, nominal = [], []
    for j in np.argsort(-importance.round(9), kind="stable")[:MAX_COLUMNS]:
        block = scaled[:, columns == j]
        if block.shape[1] > 1:
            levels = np.unique_inverse(block @ np.sqrt(np.arange(2, block.shape[1] + 2)))[1]
            values = (np.bincount(levels, first_component) / np.bincount(levels))[levels]
        else:
            values = block.sum(axis=1)
        if np.ptp(values) > 1e-9:
            variables.append(values * (-1 if values[0] < 0 else 1))
            nominal.append(block.shape[1] > 1)
    stacked = np.reshape(variables, (len(variables), len(scaled)))
    return _standardize_variables(stacked).round(6), np.array(nominal, dtype=bool)
