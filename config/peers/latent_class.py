"""A latent class model, fitted by StepMix (Morin and others 2025)."""

import numpy as np
import pandas as pd
from stepmix import StepMix
from stepmix.utils import get_mixed_descriptor

BIN_COUNT, MAX_LEVELS, MAX_CLASSES = 5, 32, 16
# The search over the number of classes ends after this many without an improvement.
MAX_CONSECUTIVE_REJECTIONS = 2


def find_classes(data, seed, numbers):
    """Select the number of classes by BIC.

    Categories are multinomial. Numeric columns are "gaussian", or multinomial in quantile "bins".
    Missing values are left out of the likelihood.
    """
    table, descriptor = encode_table(data, numbers)
    best_bic, best_labels, best_count = np.inf, None, 0
    for count in range(1, MAX_CLASSES + 1):
        if count > best_count + MAX_CONSECUTIVE_REJECTIONS:
            break
        model = StepMix(
            count, measurement=descriptor, n_init=5, abs_tol=1e-4, progress_bar=0, random_state=seed
        ).fit(table)
        if (bic := model.bic(table)) < best_bic:
            best_bic, best_labels, best_count = bic, model.predict(table), count
    return {"labels": best_labels}


def encode_table(data, numbers):
    """Return the columns as standard scores or integer codes, and StepMix's description of them."""
    columns, kinds = {}, {}
    for name, column in data.loc[:, data.nunique() > 1].items():
        is_continuous = column.dtype.kind in "iuf" and column.nunique() > BIN_COUNT
        if is_continuous and numbers == "gaussian":
            kind, columns[name] = "gaussian_diag", (column - column.mean()) / column.std()
        else:
            if is_continuous:
                column = np.floor(column.rank(pct=True).clip(upper=0.999) * BIN_COUNT)
            levels = column.value_counts().index[:MAX_LEVELS]
            kind, columns[name] = "categorical", column.map({x: i for i, x in enumerate(levels)})
        kinds.setdefault(kind + "_nan" * columns[name].hasnans, []).append(name)
    return get_mixed_descriptor(pd.DataFrame(columns).astype(float), **kinds)
