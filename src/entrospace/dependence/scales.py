"""Soft clusterings of one table, at several scales and in several subsets of its columns.

A soft clustering into k clusters is represented by k - 1 orthonormal contrasts: uncorrelated
functions of a row with mean 0 and variance 1. For hard clusters they span the indicators. They are
ordered by smoothness, so the first contrasts of a fine clustering span a coarser one.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from sklearn.utils.extmath import randomized_svd

from entrospace.arrays import Floats, Mask, Singles
from entrospace.information.discretization import discretize_table
from entrospace.information.labels import Codes
from entrospace.tables.table import Table

# Contrasts of the finest clustering. They resolve 16 periods along a column.
MAX_CONTRASTS = 32
MIN_CLUSTER_SIZE = 3
# Total contrasts of the single columns. A column gets at least two: linear and quadratic.
MARGINAL_CONTRAST_BUDGET = 96
# Levels have no order to smooth over, so a categorical column gets this multiple of its budget.
LEVEL_FACTOR = 4
# Equal-count bins of a numeric column: eight per half period of the shortest cosine.
QUANTILE_BINS = 255
# Cap on a spacing, in local median spacings. One uniform spacing in a thousand exceeds it.
MAX_SPACING_RATIO = 10
# Interactions are included up to this table width, or up to this product of both widths. Either
# limit keeps their cost near that of the single columns.
MAX_PAIRED_COLUMNS, MAX_PAIRED_PRODUCT = 12, 40
# If the product of both widths exceeds this number squared, only a random subset of the columns is
# tested singly. The joint clusterings still use all columns.
MAX_MARGINALS = 100
# Sample size for fitting the joint clusterings, and the number of Gaussian kernel centres.
MAX_FIT_ROWS, KERNEL_CENTRES = 2000, 128
# Standard scores are winsorized here, so that no cluster consists of outliers.
MAX_Z = 3.0
# Relative prior weight of each kind of clustering. The last three use all columns jointly.
PRIORS = {"single": 0.4, "pair": 0.2, "centres": 0.1, "axes": 0.1, "shells": 0.1}


@dataclass(frozen=True)
class Scale:
    """Soft clustering of `columns`, spanned by the contrasts `start` to `start + size`.

    `weight` is its prior weight. `leverage_dispersion` is the squared coefficient of variation of
    the row leverages: 0 for clusters of equal size, and large if one cluster is very small.
    """

    columns: tuple[Hashable, ...] = ()
    clusters: int = 1
    start: int = 0
    size: int = 0
    weight: float = 1.0
    leverage_dispersion: float = 0.0


@dataclass(frozen=True)
class Predictors:
    """Numeric and binary columns by row: standardized, and as `rank` whitened components."""

    names: tuple[Hashable, ...]
    get_values: Callable[[Codes], Singles]
    whiten: Callable[[Codes], Singles]
    rank: int


@dataclass(frozen=True)
class ContrastBasis:
    """Soft clusterings of a table. `evaluate(rows)` returns a rows x `width` contrast matrix."""

    scales: list[Scale]
    evaluate: Callable[[Codes], Singles]
    predictors: Predictors | None = None

    @property
    def width(self) -> int:
        """Number of contrasts."""
        return max((scale.start + scale.size for scale in self.scales), default=0)


@dataclass(frozen=True)
class _Column:
    """Bin of each row, and lookup tables by bin. Their last entry is for a missing value."""

    bins: NDArray[np.integer]
    contrasts: Singles
    coordinates: Singles
    fractions: Floats
    levels: int = 0


def build_table_basis(
    table: Table, other_width: int, imputed: Mask, rng: np.random.Generator
) -> ContrastBasis:
    """Build the contrasts of single columns, of column pairs and of all columns of `table`.

    `other_width` is the column count of the table that it is tested against. A missing value has
    zero contrasts, except in the `imputed` rows, where it is sampled from its column.
    """
    names, width = table.names, len(table.names)
    budget = min(max(MARGINAL_CONTRAST_BUDGET // width, 2), MAX_CONTRASTS)
    size = 1 << (budget.bit_length() - 1)
    columns = list(_bin_columns(table, size, imputed, rng))
    max_marginals = MAX_MARGINALS**2 // min(other_width, MAX_MARGINALS)
    marginals = np.sort(rng.permutation(width)[:max_marginals])
    scales: list[Scale] = []
    for j in marginals:
        column, weight = columns[j], PRIORS["single"] / len(marginals)
        _add_scales(scales, (names[j],), column.contrasts, weight, column.fractions, column.levels)

    def get_marginals(rows: Codes) -> list[Singles]:
        return [columns[j].contrasts.take(columns[j].bins[rows], axis=0) for j in marginals]

    if width == 1:
        return ContrastBasis(scales, lambda rows: get_marginals(rows)[0])

    def get_points(rows: Codes) -> Singles:
        return np.hstack([column.coordinates.take(column.bins[rows], axis=0) for column in columns])

    sample_rows = rng.permutation(len(table.values))[:MAX_FIT_ROWS]
    sample = get_points(sample_rows)
    maps = _fit_joint_maps(sample, names, scales)
    if width <= MAX_PAIRED_COLUMNS or width * other_width <= MAX_PAIRED_PRODUCT:
        sources = [names[j] for j, column in enumerate(columns) for _ in column.coordinates.T]
        maps += _fit_interactions(sample, sources, scales)

    def evaluate_contrasts(rows: Codes) -> Singles:
        points = get_points(rows)
        return np.hstack([*get_marginals(rows), *(fitted(points) for fitted in maps)])

    return ContrastBasis(scales, evaluate_contrasts, _fit_predictors(columns, names, sample_rows))


def _fit_predictors(
    columns: list[_Column], names: tuple[Hashable, ...], sample_rows: Codes
) -> Predictors | None:
    """Whiten the columns of one coordinate, or return None if they span under two dimensions."""
    scalar = {n: c for n, c in zip(names, columns, strict=True) if c.coordinates.shape[1] == 1}
    if len(scalar) < 2:
        return None

    def get_values(rows: Codes) -> Singles:
        return np.hstack([c.coordinates.take(c.bins[rows], axis=0) for c in scalar.values()])

    project = _fit_pca(np.asarray, get_values(sample_rows))
    if (rank := project(get_values(sample_rows[:1])).shape[1]) < 2:
        return None
    return Predictors(tuple(scalar), get_values, lambda rows: project(get_values(rows)), rank)


def build_point_basis(points: Floats, rng: np.random.Generator) -> ContrastBasis:
    """Build the joint contrasts of points whose single coordinates have no meaning."""
    values = points.astype(np.float32)
    scales: list[Scale] = []
    maps = _fit_joint_maps(values[rng.permutation(len(values))[:MAX_FIT_ROWS]], (), scales)
    return ContrastBasis(scales, lambda rows: np.hstack([fitted(values[rows]) for fitted in maps]))


def wrap_hard_labels(labels: Codes, columns: tuple[Hashable, ...]) -> ContrastBasis:
    """Build the indicator contrasts of `labels`, as the only clustering of `columns`."""
    column, scales = _encode_levels(labels, LEVEL_FACTOR * MAX_CONTRASTS), list[Scale]()
    _add_scales(scales, columns, column.contrasts, 1.0, column.fractions, column.levels)
    return ContrastBasis(scales, lambda rows: column.contrasts.take(labels[rows], axis=0))


def _add_scales(
    scales: list[Scale],
    columns: tuple[Hashable, ...],
    contrasts: Singles,
    weight: float,
    fractions: Floats | None = None,
    levels: int = 0,
) -> None:
    """Append the scales of 1, 2, 4, ... and all `contrasts`, or the single scale of `levels`.

    `fractions` weights each row of `contrasts` by the fraction of table rows that it represents.
    """
    if not (total := contrasts.shape[1]):
        return
    start = scales[-1].start + scales[-1].size if scales else 0
    sizes = [total] if levels else [*(1 << i for i in range((total - 1).bit_length())), total]
    leverage = np.cumsum(contrasts**2, axis=1)[:, np.subtract(sizes, 1)] / sizes
    moments = np.mean(leverage**2, axis=0) if fractions is None else fractions @ leverage**2
    # Most dependence is smooth, so the coarser scales weigh more.
    priors = np.power(sizes, -0.5)
    priors *= weight / priors.sum()
    for size, prior, moment in zip(sizes, priors.tolist(), moments.tolist(), strict=True):
        scales.append(Scale(columns, levels or size + 1, start, size, prior, max(moment - 1, 0)))


def _bin_columns(
    table: Table, size: int, imputed: Mask, rng: np.random.Generator
) -> Iterator[_Column]:
    # Bins of under two rows would repeat edges, which is slow to resolve, so each value gets a bin.
    is_short = len(table.values) < 2 * QUANTILE_BINS
    all_bins = discretize_table(table, n_classes=QUANTILE_BINS * (2 if is_short else 1))
    for values, bins, categorical in zip(table.values.T, all_bins, table.categorical, strict=True):
        encode = _encode_levels if categorical else partial(_encode_numbers, values)
        column = encode(bins, LEVEL_FACTOR * size if categorical else size)
        missing = bins < 0
        if (drawn := missing & imputed).any() and not missing.all():
            bins[drawn] = rng.choice(bins[~missing], drawn.sum())
        yield column


def _encode_levels(bins: NDArray[np.integer], size: int) -> _Column:
    """Encode levels as clusters. Singleton levels are pooled, and at most `size` + 1 remain."""
    counts = np.bincount(bins[bins >= 0], minlength=1)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    cluster = np.minimum(rank, np.count_nonzero(counts > 1)) % (size + 1)
    sizes = np.bincount(cluster, counts)
    contrasts = _make_contrasts(np.eye(len(sizes))[:, :-1], sizes)[np.append(cluster, -1)]
    # A binary column increases with its level code, which fixes the sign of its direction weight.
    contrasts[:, contrasts[-2] < contrasts[0]] *= -1
    coordinates = np.clip(contrasts[:, :MAX_CONTRASTS], -MAX_Z, MAX_Z)
    coordinates /= np.sqrt(max(coordinates.shape[1], 1), dtype=np.float32)
    fractions = np.append(counts, 0) / len(bins)
    return _Column(bins, contrasts, coordinates, fractions, int(np.count_nonzero(counts)))


def _encode_numbers(values: Floats, bins: NDArray[np.integer], size: int) -> _Column:
    """Encode numbers by a linear term, a quadratic term and cosines of increasing frequency."""
    counts = np.bincount(bins + 1, minlength=2)[1:]
    maxima = np.full(len(counts) + 1, -np.inf)
    np.fmax.at(maxima, bins, values)
    maxima, occupied = maxima[:-1], np.flatnonzero(counts)
    if len(occupied) < 2:
        return _encode_levels(bins, size)
    maxima = _rescale_to_finite(maxima)
    grid = np.zeros(len(counts))
    grid[occupied] = _equalize_spacing(maxima[occupied], counts[occupied])
    size = min(size, len(occupied) - 1, int(counts.sum()) // MIN_CLUSTER_SIZE or 1)
    basis = np.cos(np.outer(grid, np.pi * np.arange(1, size + 1)))
    basis[:, :2] = np.column_stack([grid, grid**2])[:, : basis.shape[1]]
    fractions, scores = np.append(counts, 0) / len(bins), _compute_z_scores(maxima, counts)
    return _Column(bins, _make_contrasts(basis, counts), scores, fractions)


def _rescale_to_finite(values: Floats) -> Floats:
    """Rescale `values` to [-1, 1] to prevent overflow, and map infinities to -2 and 2."""
    magnitude = np.abs(values[np.isfinite(values)]).max(initial=0) or 1.0
    return np.asarray(np.clip(values / magnitude, -2, 2))


def _equalize_spacing(values: Floats, counts: Codes) -> Floats:
    """Map sorted `values` to [0, 1], by ranks globally and by their spacings locally.

    Ranks remove skew and outliers, but their sampling error blurs high frequencies.
    """
    steps = np.diff(values) + 1e-300
    median_step = median_filter(steps, 2 * (len(values) // 10) + 1)
    steps = np.minimum(steps, MAX_SPACING_RATIO * median_step) / median_step
    positions = np.cumsum([counts[0], *(steps * (counts[1:] + counts[:-1])), counts[-1]])
    return np.asarray(positions[:-1] / positions[-1])


def _compute_z_scores(values: Floats, counts: Codes) -> Singles:
    """Compute standard scores from the mean and deviation of the 2% winsorized values."""
    fractions = counts / counts.sum()
    low, high = values[np.cumsum(fractions).searchsorted([0.02, 0.98])]
    inner = np.clip(values, low, high) if low < high else values
    mean = fractions @ inner
    spread = np.sqrt(fractions @ (inner - mean) ** 2) or 1.0
    return np.append(((values - mean) / spread).clip(-MAX_Z, MAX_Z), 0).astype(np.float32)[:, None]


def _make_contrasts(functions: Floats, counts: NDArray[np.number]) -> Singles:
    """Orthonormalize `functions` of the bin by QR, and append a zero row for missing values."""
    root = np.sqrt(counts / max(counts.sum(), 1))[:, None]
    q, r = np.linalg.qr(np.hstack([root, root * functions]))
    kept = np.flatnonzero(np.abs(r.diagonal()[1:]) > 1e-7) + 1
    contrasts = np.zeros((len(counts) + 1, len(kept)), np.float32)
    np.divide(q[:, kept], root, out=contrasts[:-1], where=root > 0)
    return contrasts


Map = Callable[[Singles], Singles]


def _fit_joint_maps(sample: Singles, names: tuple[Hashable, ...], scales: list[Scale]) -> list[Map]:
    """Fit kernel principal components, linear principal components and the radius."""
    mean = sample.mean(axis=0)
    width = np.float32(2 * sample.var(axis=0).sum() or 1)
    centres = sample[:KERNEL_CENTRES] - mean
    lengths = np.einsum("ij,ij->i", centres, centres)

    def compute_squared_norms(points: Singles) -> Singles:
        return np.asarray(np.einsum("ij,ij->i", points, points)[:, None])

    def compute_kernel(points: Singles) -> Singles:
        """Evaluate a Gaussian kernel whose bandwidth is the mean squared pairwise distance."""
        points = points - mean
        exponent = points @ (centres.T * (2 / width))
        exponent -= lengths / width
        exponent -= compute_squared_norms(points) / width
        return np.asarray(np.exp(exponent, out=exponent))

    def compute_radii(points: Singles) -> Singles:
        return np.sqrt(compute_squared_norms(points - mean))

    kinds: dict[str, Map] = {"centres": compute_kernel, "axes": np.asarray, "shells": compute_radii}
    maps = [_fit_pca(function, sample) for function in kinds.values()]
    for kind, fitted in zip(kinds, maps, strict=True):
        _add_scales(scales, names, fitted(sample), PRIORS[kind])
    return maps


def _fit_pca(function: Map, sample: Singles) -> Map:
    """Fit the leading principal components of `function(sample)`, scaled to unit variance."""
    values = function(sample).astype(float)
    mean = values.mean(axis=0)
    size = min(MAX_CONTRASTS, values.shape[1], len(values) // MIN_CLUSTER_SIZE or 1)
    values -= mean
    if values.shape[1] <= KERNEL_CENTRES:
        variances, axes = np.linalg.eigh(values.T @ values / len(values))
        spreads, axes = np.sqrt(np.abs(variances[::-1][:size])), axes[:, ::-1][:, :size]
    else:
        _, spreads, rows = randomized_svd(values, size, n_iter=2, random_state=0)
        spreads, axes = spreads / np.sqrt(len(values)), rows.T
    # Smaller components are the rounding error of single precision.
    kept = spreads > 1e-4
    whitening = (axes[:, kept] / spreads[kept]).astype(np.float32)
    offset = (mean @ whitening).astype(np.float32)
    return lambda points: function(points) @ whitening - offset


def _fit_interactions(
    sample: Singles, sources: Sequence[Hashable], scales: list[Scale]
) -> list[Map]:
    """Fit the standardized product of each pair of numeric or binary columns, as in XOR."""
    scalar = [j for j, source in enumerate(sources) if sources.count(source) == 1]
    if len(scalar) < 2:
        return []
    first, second = np.transpose(list(combinations(scalar, 2)))
    centre = sample.mean(axis=0)

    def compute_products(points: Singles) -> Singles:
        points = points - centre
        return np.asarray(points[:, first] * points[:, second])

    values = compute_products(sample)
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-2)
    dispersions = np.maximum(np.square(np.square((values - mean) / spread)).mean(axis=0) - 1, 0)
    start, weight = scales[-1].start + scales[-1].size, PRIORS["pair"] / len(first)
    for i, dispersion in enumerate(dispersions.tolist()):
        pair = (sources[first[i]], sources[second[i]])
        scales.append(Scale(pair, 2, start + i, 1, weight, dispersion))
    return [lambda points: (compute_products(points) - mean) / spread]
