"""Feature selection for scikit-learn pipelines."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from entrospace.analysis.scan import scan
from entrospace.arrays import Mask, Seed
from entrospace.errors import InputError
from entrospace.information.association import BinnedVariables
from entrospace.information.resolutions import MIN_BINS
from entrospace.sampling.design import build_sample_design
from entrospace.subspaces.pairs import rank_target_pairs
from entrospace.tables.columns import as_table
from entrospace.tables.frames import (
    convert_to_pandas,
    normalize_estimator_input,
)
from entrospace.tables.table import Table

MIN_ROWS_PER_LABEL = 10  # integers that repeat this often on average may be class labels


class SubspaceSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the variables that lie in a block or a cluster, or are related to the target.

    Noise and skipped columns, such as identifiers, are dropped.

    Parameters
    ----------
    classing : {"equal_count", "nested_means"}, default "equal_count"
        The discretization of numbers; see `discretize`.
    alpha : float, default 0.05
        The probability of any false block, of any false cluster, and of any false link to `y`.
    triples : bool, default False
        Also keep the variables that only show their structure three at a time.
    random_state : int, RandomState, Generator or None, default 0
        Seeds the search for clusters.

    Attributes
    ----------
    scan_ : Scan
        The scan of `X`.
    support_ : ndarray of bool
        Whether each column is kept.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 5))
    >>> X[:, 1] += X[:, 0]
    >>> SubspaceSelector().fit(X).get_support().tolist()
    [True, True, False, False, False]
    >>> SubspaceSelector().fit(X, X[:, 4] > 0).get_support().tolist()
    [True, True, False, False, True]
    """

    def __init__(
        self,
        *,
        classing: str = "equal_count",
        alpha: float = 0.05,
        triples: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.classing = classing
        self.alpha = alpha
        self.triples = triples
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns to keep.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Rows by variables. A DataFrame may hold any kind of column.
        y : array of one or more columns, optional
            Labels or numbers to predict. Variables that are related to it are kept as well.

        Returns
        -------
        self
        """
        X = normalize_estimator_input(X)
        X = validate_data(
            self,
            X,
            skip_check_array=isinstance(X, pd.DataFrame),
            ensure_all_finite=False,
            ensure_min_samples=2,
            ensure_min_features=2,
        )
        table = as_table(X)
        self.scan_ = scan(table, **self.get_params())
        kept = set(table.names) - set(self.scan_.noise_variables)
        targets = [] if y is None else _build_target_tables(y, len(table.values))
        for target in targets:
            joined = table.concat_columns(target)
            design = build_sample_design(joined)
            variables = BinnedVariables.from_table(joined, design, self.classing)
            pairs = rank_target_pairs(joined, design, variables, len(table.names), self.alpha)
            kept |= {
                pair.variables[1] for pair in pairs if pair.p_value * len(targets) <= self.alpha
            }
        self.support_ = np.array([name in kept for name in table.columns])
        return self

    def transform(self, X: Any) -> Any:
        """Drop the columns that were not chosen.

        Parameters
        ----------
        X : DataFrame or 2-D array
            With the columns that `fit` was given.

        Returns
        -------
        ndarray or DataFrame
            The kept columns, as `set_output` says. An array of mixed kinds holds objects.
        """
        X = normalize_estimator_input(X)
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (
            not isinstance(X, pd.DataFrame)
            or (output or get_config()["transform_output"]) != "default"
        ):
            return super().transform(X)
        # Scikit-learn would make one array of all columns first, which dates and numbers refuse.
        support = self.get_support()
        kept = validate_data(self, X, skip_check_array=True, reset=False).iloc[:, support]
        if not support.any():
            warnings.warn("No features were selected: all are noise.", stacklevel=2)
        elif all(map(pd.api.types.is_numeric_dtype, kept.dtypes)):
            return check_array(kept, dtype=None, ensure_all_finite=False)
        return kept.astype(object if support.any() else float).to_numpy()

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _build_target_tables(y: Any, rows: int) -> list[Table]:
    """Convert each usable column of `y`. Repeating integers count as numbers and as labels."""
    y = convert_to_pandas(y)
    frame = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y))
    if len(frame) != rows:
        raise InputError(f"X has {rows:,} rows, but y has {len(frame):,}")
    targets = []
    for _, column in frame.infer_objects().items():
        target_frame = column.to_frame("y")
        targets.append(table := as_table(target_frame, columns=["y"]))
        is_integer = not table.levels and not np.nan_to_num(table.values % 1).any()
        if is_integer and MIN_BINS < column.nunique() <= rows / MIN_ROWS_PER_LABEL:
            targets.append(as_table(target_frame, categorical=["y"]))
    return [target for target in targets if target.names]
