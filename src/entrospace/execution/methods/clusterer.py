"""An external method as a clusterer, which maps a table to one label per row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from entrospace.config.settings import Method
from entrospace.execution.methods.runner import get_runner
from entrospace.execution.methods.structure import Indices
from entrospace.tables.frames import make_positional_names


@dataclass
class ExternalClusterer:
    """A clusterer that runs `method`, passing `k` if the method takes a number of clusters.

    `error` is the last failure's message, and `seconds` the time of all calls, without imports.
    """

    method: Method
    k: int | None
    error: str | None = None
    seconds: float = 0

    def labels(self, values: Any, seed: int) -> Indices:
        """Return labels from 0. Unclustered rows share one, as do all rows after a failure."""
        data = pd.DataFrame(values).reset_index(drop=True)
        data.columns = pd.Index(make_positional_names(data.shape[1]))
        attempt = get_runner().run_method(self.method, data, seed, self.k)
        self.seconds += attempt.cost["seconds"]
        if attempt.answer and attempt.answer.labels is not None:
            return np.unique_inverse(attempt.answer.labels)[1]
        self.error = attempt.error or "bad answer: a clusterer must give labels"
        return np.zeros(len(data), np.intp)
