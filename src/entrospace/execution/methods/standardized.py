"""Conversion of a table to the numeric matrix that most clustering packages expect."""

import numpy as np
import pandas as pd

# Only the most frequent levels of a categorical column get an indicator.
_MAX_LEVELS = 32


def standardize_table(data: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Convert numeric columns to z-scores, and categorical ones to indicators.

    Missing values are imputed by the mean, and constant columns are dropped. The second result
    maps each new column to its source in `data`.

    >>> standardize_table(pd.DataFrame({"x": [1, 3], "kind": ["a", "b"], "same": 7}))[0]
         x  kind=a  kind=b
    0 -1.0     1.0     0.0
    1  1.0     0.0     1.0
    """
    columns, sources = {}, {}
    for name, column in data.items():
        observed = column.notna().to_numpy()
        if column.dtype.kind in "mM":
            column = (column - column.min()).dt.total_seconds()
        if numeric := column.dtype.kind in "iuf":
            encoded = {str(name): column.to_numpy(dtype=float, na_value=np.nan)}
        else:
            text = column.astype(str).where(observed)
            counts = text.value_counts().sort_index().nlargest(_MAX_LEVELS)
            encoded = {f"{name}={level}": (text == level).to_numpy(float) for level in counts.index}
        for key, values in encoded.items():
            usable = observed & np.isfinite(values)
            if usable.any() and np.ptp(values[usable]) > 0:
                values = np.where(usable, values, values[usable].mean())
                columns[key] = (values - values.mean()) / values.std() if numeric else values
                sources[key] = str(name)
    return pd.DataFrame(columns, index=data.index), sources
