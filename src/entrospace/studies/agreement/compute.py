from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from entrospace.cluster.families import FAMILIES
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.dependence.clusterers import prepare_clusterer
from entrospace.execution.custom_scores import PARTITIONS
from entrospace.execution.labelled_data import LabelledData
from entrospace.execution.methods.clusterer import ExternalClusterer
from entrospace.information.gigr import adjusted_gigr, gigr
from entrospace.information.labels import Codes, select_labelled_rows
from entrospace.studies.agreement import TRUTH
from entrospace.synthetic.shapes import SHAPES

SCORES = {
    "gigr": Score("GIGR", within=UNIT_INTERVAL, main=True),
    "adjusted": Score("GIGR adjusted for chance", within=(-1, 1), main=True),
    "reverse": Score("GIGR in the other direction", within=UNIT_INTERVAL),
    "rand": Score("Adjusted Rand index", within=(-1, 1), main=True),
}


def run(
    settings: Any, seed: Seed, methods: Sequence[Method], data: LabelledData | None = None
) -> list[Row]:
    """Compute GIGR and the adjusted Rand index between all clusterers and the true labels.

    The diagonal compares two runs. All families run unless `methods` names some of them.
    """
    rng = np.random.default_rng(seed)
    values: Any
    if data:
        values, truth = data.table, data.encode_labels()
    else:
        values, truth = SHAPES[settings.dataset](rng, settings.rows)
    k = settings.k or max(2, int(truth.max()) + 1)
    families = [method.name for method in methods if not method.is_external] or FAMILIES
    external = {
        method.name: ExternalClusterer(method, k) for method in methods if method.is_external
    }
    clusterers: dict[str, Callable[[int], Codes]] = {
        name: prepare_clusterer(values, name, k=k).run for name in families
    }
    clusterers |= {name: partial(clusterer.labels, values) for name, clusterer in external.items()}
    # A shared seed would start the mixture from the labels of the centroid family.
    first, second = (
        {name: cluster(int(rng.integers(2**31))) for name, cluster in clusterers.items()}
        | {TRUTH: truth}
        for _ in range(2)
    )
    rows = []
    for given, labels in first.items():
        # A failure is counted once, on the diagonal.
        failure = {"method": given, "error": external[given].error} if given in external else {}
        for predicted in first:
            y = (second if predicted == given else first)[predicted]
            x, y = select_labelled_rows(labels, y)
            rows.append(
                {
                    "given": given,
                    "predicted": predicted,
                    "gigr": gigr(x, y),
                    "adjusted": adjusted_gigr(x, y),
                    "reverse": gigr(y, x),
                    "rand": adjusted_rand_score(x, y),
                    PARTITIONS: [(x, y)],
                }
                | (failure if predicted == given else {})
            )
    return rows
