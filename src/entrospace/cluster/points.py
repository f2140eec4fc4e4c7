"""Euclidean embeddings of tables and of arbitrary objects."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from entrospace.arrays import Floats, Mask
from entrospace.cluster.scaling import Scaler
from entrospace.errors import InputError
from entrospace.information.labels import Codes, combine_columns
from entrospace.runtime.threads import split_into_chunks
from entrospace.tables.columns import as_table
from entrospace.tables.table import Table

Points = Floats

# Sample size for estimating the column means and standard deviations.
MAX_SCALING_ROWS = 50_000
LANDMARKS = 100


def build_clustering_table(data: Any) -> Table:
    """Convert as `as_table` does, but accept all-constant data and a single row-number column."""
    table = as_table(data)
    if table.names:
        return table
    if 0 < len(table.constants) == len(table.skipped):
        return replace(table, names=("constant",), values=np.zeros((len(table.values), 1)))
    if len(table.keys) == len(table.columns) == 1 and not isinstance(data, Table):
        forced = as_table(data, columns=table.columns)
        if not forced.levels:
            return forced
    raise InputError(
        f"clustering needs a usable column, and {table.describe_usable_columns()}; "
        "for sequences and other objects, use by_distance or by_label"
    )


def embed_table(table: Table, *, keep_order: bool = False) -> tuple[Points, Mask]:
    """Embed the non-empty rows as points, and return the mask of those rows.

    Each column contributes variance 1: numbers are standardized, and categories become indicators.
    Unless `keep_order`, columns are sorted by value, so that sampling ignores the column order.
    """
    present = np.asarray(~np.isnan(table.values).all(axis=1))
    values = table.values if present.all() else table.values[present]
    order = np.arange(values.shape[1]) if keep_order else np.lexsort(values[:256])
    sample = np.random.default_rng(0).choice(len(values), min(len(values), MAX_SCALING_ROWS), False)
    fitted = values[np.sort(sample)].take(order, axis=1)
    scaler = Scaler.fit(fitted, table.categorical[order], robust=False)
    points = np.empty((len(values), len(scaler.columns)))
    for rows in split_into_chunks((len(values), max(points.shape[1], 32))):
        points[rows] = scaler.transform(values[rows].take(order, axis=1))
    return points, present


def embed_objects(objects: Sequence[Any], distance: Callable[[Any, Any], float]) -> Points:
    """Embed objects by landmark multidimensional scaling, with at most `LANDMARKS` landmarks."""

    def compute_distances(columns: Iterable[int]) -> Points:
        targets = [objects[j] for j in columns]
        matrix = np.array([[distance(a, b) for b in targets] for a in objects], dtype=float)
        if matrix.ndim != 2 or not (np.isfinite(matrix) & (matrix >= 0)).all():
            raise InputError("distance must return one finite number, 0 or more, for two objects")
        return np.asarray(matrix / (matrix.max() or 1))

    landmarks = sample_rows(compute_distances([0]), LANDMARKS)
    products = -0.5 * compute_distances(landmarks) ** 2
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(products[landmarks])
    # Negative variances measure how far from Euclidean the distance is; axes below that are noise.
    kept = variances > min(max(-variances[0], 1e-9 * variances[-1]), variances[-1] / 4)
    if not kept.any():
        return np.zeros((len(objects), 1))
    # einsum, unlike BLAS, gives equal objects exactly equal points.
    points = np.einsum("ij,jk->ik", products, directions[:, kept] / np.sqrt(variances[kept]))
    return np.asarray(points / np.sqrt(points.var(axis=0).max()))


def sample_rows(points: Points, limit: int) -> Codes:
    """Sample at most `limit` row indices, seeded by a checksum of the points.

    The sample is equal in every run, so that only the clusterer's randomness varies. It differs
    between two tables, which a shared sample would make dependent.
    """
    if len(points) <= limit:
        return np.arange(len(points))
    rng = np.random.default_rng(zlib.crc32(points[:1000].astype(np.float32).tobytes()))
    return np.sort(rng.choice(len(points), limit, replace=False))


def count_distinct(points: Points, limit: int) -> int:
    """Count the distinct points, up to `limit`."""
    if len({row.tobytes() for row in points[: 4 * limit] + 0.0}) >= limit:
        return limit
    return min(int(combine_columns(points.T).max()) + 1, limit)
