from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from entrospace.arrays import Ints
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import Score
from entrospace.information.discretization import discretize_table
from entrospace.information.pairs import pair_statistics
from entrospace.studies.skew import Settings
from entrospace.subspaces.blocks import excess_dependence
from entrospace.tables.columns import as_table

# The first two variables are skewed, and the last two are normal.
_PAIRS = {"neither": (2, 3), "one": (0, 2), "both": (0, 1)}
SCORES = {
    "mce": Score("Raw MCE", main=True),
    "own_entropy": Score("Conditional entropy of the first variable"),
    "excess": Score("Dependence in excess of chance", main=True),
}


def run(settings: Settings, seed: Seed, methods: Sequence[Method]) -> list[Row]:
    values = np.random.default_rng(seed).standard_normal((settings.rows, 4))
    if settings.skew:
        values[:, :2] = np.exp(settings.skew * values[:, :2])
    rows, table = [], as_table(values)
    for classing in ("nested_means", "equal_count"):
        codes = discretize_table(table, classing)
        pairs = pair_statistics(codes)
        excess = excess_dependence(pairs)
        rows += [
            {"classing": classing, "skewed": name, "mce": pairs.mce[pair], "excess": excess[pair]}
            | {"own_entropy": _compute_conditional_entropy(*codes[list(pair)].astype(np.intp))}
            for name, pair in _PAIRS.items()
        ]
    return rows


def _compute_conditional_entropy(x: Ints, y: Ints) -> float:
    """Compute H(X|Y) over the log of the number of occupied bins of X, as in the MCE."""
    joint, marginal = (entr(np.bincount(z) / len(z)).sum() for z in (x * (y.max() + 1) + y, y))
    return float((joint - marginal) / np.log(len(np.unique(x))))
