"""One interface for families, scikit-learn estimators and functions: rows in, labels out."""

import inspect
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from entrospace.arrays import Mask
from entrospace.cluster.families import DETERMINISTIC, FAMILIES, resolve_family_name
from entrospace.cluster.points import (
    Points,
    build_clustering_table,
    count_distinct,
    embed_objects,
    embed_table,
)
from entrospace.errors import InputError, check_count
from entrospace.information.labels import Codes, combine_columns, count_rows, encode_labels
from entrospace.runtime.blas import limit_blas_threads
from entrospace.sampling.duplicates import hash_rows
from entrospace.tables.frames import convert_to_pandas, fill_masked_values
from entrospace.tables.table import Table


def check_rows(data: Any) -> None:
    """Raise an InputError unless `data` has at least two rows."""
    if count_rows(data) < 2:
        raise InputError(f"clustering needs at least 2 rows, got {count_rows(data)}")


@dataclass(frozen=True)
class Family:
    """Built-in clusterer with its own number of clusters, for `table_gigr` and `stability`.

    Parameters
    ----------
    name : str
        "centroid", "mixture", "hierarchical", "density", "graph" or "grid", or a usual name such
        as "kmeans" or "ward".
    k : int, optional
        The number of clusters. It overrides the `k` of the call.
    distance : callable, optional
        The distance between two objects, for data that is no table; see `by_distance`.

    Examples
    --------
    >>> from entrospace import table_gigr
    >>> x = [0, 1, 10, 11, 20, 21, 30, 31]
    >>> table_gigr(x, x, x_clusterer=Family("ward", k=4), k=2).value
    1.0
    """

    name: str = "centroid"
    k: int | None = None
    distance: Callable[[Any, Any], float] | None = None


def resolve_family(clusterer: Any) -> Family | None:
    """Return the family that `clusterer` names, or None for an estimator or a function."""
    family = Family(clusterer) if isinstance(clusterer, str) else clusterer
    return (
        replace(family, name=resolve_family_name(family.name))
        if isinstance(family, Family)
        else None
    )


def by_distance(
    distance: Callable[[Any, Any], float], *, family: str = "hierarchical", k: int | None = None
) -> Family:
    """Make a clusterer for any objects from a distance between two of them.

    Landmark scaling embeds each object by its distances to at most 100 others, in linear time.

    Parameters
    ----------
    distance : callable
        `distance(a, b)` is symmetric, finite and not negative.
    family : str
        The family that clusters the embedding.
    k : int, optional
        The number of clusters. It overrides the `k` of the call.

    Returns
    -------
    Family
        A clusterer for `table_gigr` and `stability`.

    Examples
    --------
    >>> from entrospace import stability
    >>> edits = by_distance(lambda a, b: sum(p != q for p, q in zip(a, b)), k=2)
    >>> stability(["AAAA", "AAAT", "CCGG", "CCGT"], edits).labels.tolist()
    [0, 0, 1, 1]
    """
    return Family(family, k, distance)


def by_label(label: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    """Make a clusterer for any objects from a function that labels one of them.

    Parameters
    ----------
    label : callable
        Takes an item of a sequence or a row of a table, and returns any hashable value.

    Returns
    -------
    callable
        A clusterer for `table_gigr` and `stability`.

    Examples
    --------
    >>> by_label(len)(["ACG", "T", "GGA"])
    [3, 1, 3]
    """
    return lambda objects: [label(item) for item in _list_objects(objects)]


@dataclass(frozen=True)
class PreparedClusterer:
    """Clusterer bound to data that is preprocessed once for many runs.

    `items` are the rows that are `present`, in `order` if that is given. `label` takes any subset
    of them, and a seed.
    """

    items: Any
    present: Mask
    label: Callable[[Any, int], Any]
    table: Table | None = None
    pairwise: bool = False
    deterministic: bool = False
    order: Codes | None = None

    @property
    def indices(self) -> Codes:
        """Row of the data for each of `items`."""
        return np.flatnonzero(self.present) if self.order is None else self.order

    @property
    def skipped(self) -> dict[Hashable, str]:
        """Reason for each unused column."""
        return self.table.skipped if self.table else {}

    def run(self, seed: int, *, rows: Codes | None = None, items: Any = None) -> Codes:
        """Label each row of the data, with -1 for a row that is empty or not in `rows`."""
        items = self.items if items is None else items
        indices = self.indices
        if rows is not None:
            items, indices = _take_rows(items, rows), indices[rows]
            items = _take_rows(items.T, rows).T if self.pairwise else items
        with limit_blas_threads():
            labels = encode_labels(self.label(items, seed), "the clusterer's result")
        if len(labels) != len(indices):
            raise InputError(
                f"the clusterer gave {len(labels)} labels for {len(indices)} rows; "
                "wrap a function of one object in by_label"
            )
        codes = np.full(len(self.present), -1)
        codes[indices] = labels
        if self.order is not None:
            labelled = codes >= 0
            codes[labelled] = pd.factorize(codes[labelled])[0]
        return codes


def choose_default_k(rows: float) -> int:
    """Choose the default k: about ten rows per cell of a k by k table, from 2 to 32."""
    return min(max(2, math.isqrt(round(rows) // 10)), 32)


def prepare_clusterer(
    data: Any,
    clusterer: Any,
    *,
    k: int | None = None,
    default_k: Callable[[Points], int] = lambda points: choose_default_k(len(points)),
    repeat: bool = False,
) -> PreparedClusterer:
    """Prepare `data` for a family, an estimator or a callable. `k` applies to families alone.

    With `repeat`, whatever would make all runs agree by construction is ruled out: an estimator's
    own `random_state` is replaced, and a k above the number of distinct points is refused.
    """
    check_rows(data)
    if family := resolve_family(clusterer):
        return _prepare_family(data, family, k if family.k is None else family.k, default_k, repeat)
    if isinstance(clusterer, type):
        raise InputError(f"pass an instance, such as {clusterer.__name__}(), not the class")
    estimator = hasattr(clusterer, "fit_predict") or hasattr(clusterer, "fit")
    if not estimator and not callable(clusterer):
        raise InputError(
            f"a clusterer is a family's name, an estimator or a callable, not {clusterer!r}"
        )
    label = partial(_fit_predict, clusterer, repeat) if estimator else _bind_seed(clusterer)
    if not isinstance(data, Table):
        present = np.ones(count_rows(data), bool)
        kinds = (str(getattr(clusterer, name, "")) for name in ("metric", "affinity"))
        pairwise = estimator and any(kind.startswith("precomputed") for kind in kinds)
        if not estimator or isinstance(clusterer, Pipeline) or issparse(data):
            return PreparedClusterer(data, present, label, pairwise=pairwise)
        values = np.asarray(fill_masked_values(data))
        if values.dtype.kind in "biuf" and (pairwise or np.isfinite(values).all()):
            return PreparedClusterer(
                values.reshape(len(values), -1), present, label, pairwise=pairwise
            )
    table = build_clustering_table(data)
    return PreparedClusterer(*embed_table(table, keep_order=True), label, table)


def cluster_rows(
    data: Any, clusterer: Any = "centroid", *, k: int | None = None, random_state: int = 0
) -> Codes:
    """Label the rows of `data` from 0 with `clusterer`, and an empty row with -1."""
    return prepare_clusterer(data, clusterer, k=k).run(random_state)


def _prepare_family(
    data: Any, family: Family, k: int | None, default_k: Callable[[Points], int], repeat: bool
) -> PreparedClusterer:
    method = FAMILIES[family.name]
    if k is not None:
        check_count("k", k, 1)
    if family.distance is not None:
        with limit_blas_threads():
            points = embed_objects(_list_objects(data), family.distance)
        present, table, order = np.ones(len(points), bool), None, None
    else:
        table = build_clustering_table(data)
        if k is None and table.categorical.tolist() == [True]:
            present = ~np.isnan(table.values[:, 0])
            levels = table.values[present, 0].astype(np.intp)
            return PreparedClusterer(levels, present, lambda codes, _: codes, table)
        present = np.asarray(~np.isnan(table.values).all(axis=1))
        order = sort_rows_by_content(table.values)
        order = order[present[order]]
        points, _ = embed_table(Table(table.names, table.values[order], table.levels))
    count = default_k(points) if k is None else int(k)
    if repeat and (distinct := count_distinct(points, count)) < count:
        raise InputError(f"k is {count}, but the data has only {distinct} distinct points")

    def assign_labels(items: Points, seed: int) -> Codes:
        if count == 1:
            return np.zeros(len(items), np.intp)
        if count_distinct(items, count + 1) <= count:
            return combine_columns(items.T)
        return method(items, count, seed)

    return PreparedClusterer(
        points,
        present,
        assign_labels,
        table,
        deterministic=family.name in DETERMINISTIC,
        order=order,
    )


def sort_rows_by_content(values: Points) -> Codes:
    """Order the rows by a hash, so that seeded results ignore the order of rows and of columns."""
    checksums = np.nan_to_num(values + 0.0, copy=False).view(np.uint64).sum(axis=0)
    order = hash_rows(values[:, checksums.argsort(kind="stable")]).argsort()
    # A fixed permutation separates equal rows, so that the first rows are a random sample.
    return np.random.default_rng(0).permutation(order)


def _fit_predict(estimator: Any, reseed: bool, items: Any, seed: int) -> Any:
    """Fit a clone and return its labels. `seed` fills an unset seed, or any if `reseed`."""
    model = clone(estimator, safe=False)
    if isinstance(model, BaseEstimator):
        for name, value in model.get_params().items():
            if name.endswith("random_state") and (reseed or value is None):
                model.set_params(**{name: seed})
    elif reseed and hasattr(model, "random_state"):
        model.random_state = seed
    if hasattr(model, "fit_predict"):
        return model.fit_predict(items)
    model.fit(items)
    return model.labels_ if hasattr(model, "labels_") else model.predict(items)


def _bind_seed(function: Callable[..., Any]) -> Callable[[Any, int], Any]:
    try:
        names = {"random_state", "seed"} & set(inspect.signature(function).parameters)
    except ValueError:  # built-in functions may have no signature
        names = set()
    return lambda items, seed: function(items, **dict.fromkeys(names, seed))


def _list_objects(data: Any) -> list[Any]:
    """List the items of a sequence, the values of a single column, or the rows of a table."""
    data = convert_to_pandas(data)
    if isinstance(data, pd.DataFrame):
        return list(data.iloc[:, 0] if data.shape[1] == 1 else data.to_numpy())
    return list(data)


def _take_rows(items: Any, rows: Codes) -> Any:
    if isinstance(items, pd.DataFrame | pd.Series):
        return items.iloc[rows]
    if hasattr(items, "to_pandas"):  # Polars and Arrow keep their type
        return items.take(rows) if hasattr(items, "take") else items[rows]
    if issparse(items):
        return items.tocsr()[rows]
    return items[rows] if isinstance(items, np.ndarray) else [items[i] for i in rows]
