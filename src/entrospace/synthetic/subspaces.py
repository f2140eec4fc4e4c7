"""Clusters planted in subspaces of a background, after section 5 of Carr's notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.errors import InputError, check_seed
from entrospace.synthetic.backgrounds import CORRELATED, INDEPENDENT, Shape
from entrospace.tables.results import Result

PerVariable = float | tuple[float, ...]
_CORRELATION_TOLERANCE = 1e-5


@dataclass(frozen=True)
class ClusterRecipe:
    """One cluster to plant. Variables count from 1, as in the names V1, V2, ...

    Its size is given as `rows`, or as a `fraction` of the table's rows.
    `shares` is the fraction of its rows that also belong to the cluster before it. The shape
    "xor" is Gaussian with an even number of negative offsets, so that no pair shows it.
    """

    variables: tuple[int, ...]
    rows: int | None = None
    centre: PerVariable = 0.0
    sd: PerVariable = 0.05
    direction: PerVariable = 1.0
    correlation: tuple[tuple[float, ...], ...] | None = None
    shape: Literal["gaussian", "box", "xor"] = "gaussian"
    shares: float = 0.0
    fraction: float | None = field(default=None, metadata={"exclude_if": lambda x: x is None})

    def count_rows(self, table_rows: int, density: float = 1.0) -> int:
        """Count the cluster's rows in a table of `table_rows` rows, at `density`."""
        return round(((self.fraction or 0) * table_rows + (self.rows or 0)) * density)


NOTES_CLUSTERS = (
    ClusterRecipe(
        variables=(3, 4, 5),
        rows=1000,
        sd=(0.05, 0.02, 0.03),
        direction=-1.0,
        correlation=((1, 0.5, -0.3), (0.5, 1, -0.4), (-0.3, -0.4, 1)),
    ),
    ClusterRecipe(variables=(8, 9, 10, 11, 12), rows=1500, centre=0.5, sd=0.02, direction=0.5),
)


@dataclass(frozen=True, eq=False)
class Planted(Result):
    """The truth of one cluster. `partner` is the noise variable in its plane of rotation."""

    variables: tuple[str, ...]
    rows: Ints
    partner: str | None = None

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.variables, self.rows.tobytes()))


@dataclass(frozen=True, eq=False)
class Dataset(Result):
    """Generated values, rows by variables, with their truth."""

    values: Floats
    truth: tuple[Planted, ...]

    @property
    def names(self) -> list[str]:
        return [f"V{j + 1}" for j in range(self.values.shape[1])]


class DrawnBackground(NamedTuple):
    """The values, the order in which clusters take rows, and the generator for further draws."""

    values: Floats
    order: Ints
    rng: np.random.Generator


def subspace_clusters(
    *,
    rows: int = 10_000,
    variables: int = 15,
    clusters: Sequence[ClusterRecipe] = NOTES_CLUSTERS,
    position: float = 0.0,
    density: float = 1.0,
    spread: float = 1.0,
    rotation: float = 0.0,
    rotated_variables: int | None = None,
    background: str = "normal",
    background_correlation: float | None = None,
    random_state: int | Sequence[int] = 0,
) -> Dataset:
    """Plant `clusters` in a background. The defaults give experiment 6.1, `position=2` gives 6.2.

    Parameters
    ----------
    rows, variables : int
        The size of the table.
    clusters : sequence of ClusterRecipe
        The clusters to plant; by default the two of Carr's notes.
    position : float
        Moves each cluster by this many times its `direction`.
    density : float
        Multiplies each cluster's rows. The total stays.
    spread : float
        Multiplies each cluster's standard deviations.
    rotation : float
        Degrees of each cluster's rotation in the plane of its first variable and a noise variable.
    rotated_variables : int, optional
        Rotates each cluster about its centre, uniformly at random, within this many variables: its
        own and further ones, noise variables first. Its truth then lists them all.
    background : str
        Independent columns: "normal", "uniform", "heavy_tailed", "skewed", "two_mode", "counts",
        "mostly_zero", "rare_flags", "missing", or "mixed" for each in turn. Equicorrelated ones:
        "correlated", "correlated_heavy" or "correlated_skewed".
    background_correlation : float, optional
        The correlation of each pair of an equicorrelated background, from 0 to below 1; by default
        0.7. Other backgrounds ignore it.
    random_state : int or sequence of int
        Seeds every draw.

    Returns
    -------
    Dataset
        The `values`, their `names`, and as `truth` the variables and rows of each cluster.

    Examples
    --------
    >>> [planted.variables for planted in subspace_clusters().truth]
    [('V3', 'V4', 'V5'), ('V8', 'V9', 'V10', 'V11', 'V12')]
    """
    check_fit(rows, variables, clusters, density, rotation, rotated_variables)
    for seed in np.ravel(np.array(random_state, dtype=object)):
        check_seed(seed)
    drawn = draw_background(background, background_correlation, (rows, variables), random_state)
    return plant_clusters(drawn, clusters, position, density, spread, rotation, rotated_variables)


def draw_background(
    name: str, correlation: float | None, shape: Shape, seed: int | Sequence[int]
) -> DrawnBackground:
    if correlation is not None and not 0 <= correlation < 1:
        raise InputError(f"background_correlation must be from 0 to below 1, got {correlation!r}")
    if name not in (generators := INDEPENDENT | CORRELATED):
        raise InputError(f"background must be one of {list(generators)}, got {name!r}")
    rng = np.random.default_rng(seed)
    if name in CORRELATED and correlation is not None:
        values = CORRELATED[name](rng, shape, correlation)
    else:
        values = generators[name](rng, shape)
    return DrawnBackground(values, rng.permutation(shape[0]), rng)


def plant_clusters(
    background: DrawnBackground,
    clusters: Sequence[ClusterRecipe],
    position: float,
    density: float,
    spread: float,
    rotation: float,
    rotated_variables: int | None,
) -> Dataset:
    """Overwrite cells of `background` with `clusters`, which must have passed `check_fit`."""
    values, order, rng = background
    rows, variables = values.shape
    partners = iter(_list_noise_variables(variables, clusters))
    truth = []
    ranges = _compute_row_ranges(clusters, rows, density)
    subspaces = _list_subspaces(variables, clusters, rotated_variables)
    for recipe, span, subspace in zip(clusters, ranges, subspaces, strict=True):
        members = np.sort(order[span.start : span.stop])
        offsets = _draw_offsets(recipe, len(members), rng) * spread
        partner = next(partners) if rotation else None
        if partner:
            cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
            cluster_values, noise_values = offsets[:, 0].copy(), values[members, partner - 1]
            offsets[:, 0] = cos * cluster_values - sin * noise_values
            values[members, partner - 1] = sin * cluster_values + cos * noise_values
        if rotated_variables:
            further = np.ix_(members, np.array(subspace[len(recipe.variables) :], np.intp) - 1)
            rotated = np.hstack([offsets, values[further]]) @ _draw_rotation(len(subspace), rng)
            offsets, values[further] = np.hsplit(rotated, [len(recipe.variables)])
        centre = np.add(recipe.centre, np.multiply(position, recipe.direction))
        values[np.ix_(members, np.subtract(recipe.variables, 1))] = centre + offsets
        names = tuple(f"V{j}" for j in subspace)
        truth.append(Planted(names, members, f"V{partner}" if partner else None))
    return Dataset(values, tuple(truth))


def check_fit(
    rows: int,
    variables: int,
    clusters: Sequence[ClusterRecipe],
    density: float,
    rotation: float,
    rotated_variables: int | None = None,
) -> None:
    """Raise an InputError if `clusters` cannot be planted in a table of this size."""
    for i, recipe in enumerate(clusters):
        _check_recipe(recipe, variables, f"clusters[{i}]")
    if rotated_variables is not None:
        minimum = max((len(recipe.variables) for recipe in clusters), default=2)
        if rotation:
            raise InputError(
                f"expected rotation or rotated_variables, got rotation={rotation:g} too"
            )
        if not minimum <= rotated_variables <= variables:
            raise InputError(
                f"rotated_variables must lie between a cluster's {minimum} variables and "
                f"variables={variables}, got {rotated_variables}"
            )
    ranges = _compute_row_ranges(clusters, rows, density)
    subspaces = _list_subspaces(variables, clusters, rotated_variables)
    for i, span in enumerate(ranges):
        if len(span) < 2:
            raise InputError(f"density={density} leaves clusters[{i}] fewer than 2 rows")
        if span.start < (ranges[i - 1].start if i else 0):
            raise InputError(f"clusters[{i}].shares asks for more rows than the cluster before has")
        for j in range(i):
            if span.start < ranges[j].stop and set(subspaces[i]) & set(subspaces[j]):
                raise InputError(f"clusters[{i}] shares both rows and variables with clusters[{j}]")
    if ranges and ranges[-1].stop > rows:
        raise InputError(
            f"clusters need {ranges[-1].stop} rows at density {density}, but rows is {rows}"
        )
    shortfall = len(clusters) - len(_list_noise_variables(variables, clusters))
    if rotation and shortfall > 0:
        raise InputError(
            f"rotation={rotation:g} requires variables >= {variables + shortfall} (one noise "
            f"variable per cluster), got variables={variables}"
        )


def _check_recipe(recipe: ClusterRecipe, variables: int, path: str) -> None:
    size = len(recipe.variables)
    if size < 2 or len(set(recipe.variables)) < size:
        raise InputError(f"{path}.variables must be two or more distinct, got {recipe.variables}")
    if not all(1 <= j <= variables for j in recipe.variables):
        raise InputError(f"{path}.variables must lie between 1 and variables ({variables})")
    for key in ("centre", "sd", "direction"):
        if np.shape(getattr(recipe, key)) not in ((), (size,)):
            raise InputError(f"{path}.{key} must be one number, or {size}: one for each variable")
    if (recipe.rows is None) == (recipe.fraction is None):
        given = f"rows={recipe.rows} and fraction={recipe.fraction}"
        raise InputError(f"{path}: expected exactly one of 'rows' and 'fraction', got {given}")
    if recipe.fraction is not None and not 0 < recipe.fraction <= 1:
        raise InputError(f"{path}.fraction must be above 0 and at most 1, got {recipe.fraction}")
    if np.min(recipe.sd) <= 0:
        raise InputError(f"{path}.sd must be above 0, got {recipe.sd}")
    if not 0 <= recipe.shares <= 1:
        raise InputError(f"{path}.shares must lie between 0 and 1, got {recipe.shares}")
    if (matrix := recipe.correlation) is not None and not (
        [len(row) for row in matrix] == [size] * size
        and np.abs(matrix - np.transpose(matrix)).max() <= _CORRELATION_TOLERANCE
        and np.abs(np.diag(matrix) - 1).max() <= _CORRELATION_TOLERANCE
        and np.linalg.eigvalsh(matrix).min() > 0
    ):
        raise InputError(
            f"{path}.correlation must be a positive definite {size} x {size} correlation matrix"
        )


def _compute_row_ranges(
    clusters: Sequence[ClusterRecipe], rows: int, density: float
) -> list[range]:
    """Compute each cluster's range of indices into the permuted rows."""
    ranges, end = [], 0
    for recipe in clusters:
        size = recipe.count_rows(rows, density)
        start = end - round(size * recipe.shares)
        end = start + size
        ranges.append(range(start, end))
    return ranges


def _list_noise_variables(variables: int, clusters: Sequence[ClusterRecipe]) -> list[int]:
    used = {j for recipe in clusters for j in recipe.variables}
    return [j for j in range(1, variables + 1) if j not in used]


def _list_subspaces(
    variables: int, clusters: Sequence[ClusterRecipe], rotated_variables: int | None
) -> list[list[int]]:
    """List each cluster's variables, followed by the further ones of its random rotation."""
    subspaces, unused = [], _list_noise_variables(variables, clusters)
    for recipe in clusters:
        candidates = dict.fromkeys([*recipe.variables, *unused, *range(1, variables + 1)])
        subspaces.append([*candidates][: rotated_variables or len(recipe.variables)])
        unused = [j for j in unused if j not in subspaces[-1]]
    return subspaces


def _draw_rotation(size: int, rng: np.random.Generator) -> Floats:
    """Draw an orthogonal matrix from the Haar measure, by the QR decomposition."""
    q, r = np.linalg.qr(rng.standard_normal((size, size)))
    return np.asarray(q * np.sign(r.diagonal()))


def _draw_offsets(recipe: ClusterRecipe, rows: int, rng: np.random.Generator) -> Floats:
    shape = (rows, len(recipe.variables))
    box = recipe.shape == "box"
    unit = rng.uniform(-(3**0.5), 3**0.5, shape) if box else rng.standard_normal(shape)
    if recipe.shape == "xor":
        unit[:, -1] *= np.sign(unit).prod(axis=1)
    if recipe.correlation is not None:
        unit = unit @ np.linalg.cholesky(recipe.correlation).T
    return np.asarray(unit * recipe.sd)
