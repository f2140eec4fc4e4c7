"""`find_clusters` as a scikit-learn clusterer."""

from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from entrospace.arrays import Ints, Seed
from entrospace.cluster.clusters import find_clusters
from entrospace.tables.frames import normalize_estimator_input


class SubspaceClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Label rows with the clusters that `find_clusters` finds. It chooses their number itself.

    Parameters
    ----------
    alpha : float
        The significance level.
    random_state : int, RandomState, Generator or None
        The seed of the search.

    Attributes
    ----------
    labels_ : ndarray of int
        The index in `clusters_` of each row's cluster, or -1 for none.
    clusters_ : Clusters
        The clusters, with their variables and p-values.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(2000, 6))
    >>> x[:100, 1:4] = 1 + x[:100, 1:4] / 100
    >>> np.bincount(SubspaceClusterer().fit_predict(x) + 1).tolist()
    [1900, 100]
    """

    def __init__(self, *, alpha: float = 0.05, random_state: Seed = 0) -> None:
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of `X`. A DataFrame may hold any kind of column; `y` is ignored."""
        X = self._validate_input(X, reset=True)
        self.clusters_ = find_clusters(X, alpha=self.alpha, random_state=self.random_state)
        self.labels_ = self.clusters_.labels.copy()
        return self

    def predict(self, X: Any) -> Ints:
        """Predict the label of each row of `X`, which has the columns that were fitted."""
        check_is_fitted(self)
        return self.clusters_.predict(self._validate_input(X, reset=False))

    def _validate_input(self, X: Any, *, reset: bool) -> Any:
        X = normalize_estimator_input(X)
        is_frame = isinstance(X, pd.DataFrame)
        return validate_data(
            self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
