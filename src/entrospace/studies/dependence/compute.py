import time
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.dependence.clusterers import choose_default_k
from entrospace.execution.labelled_data import LabelledData
from entrospace.execution.methods.clusterer import ExternalClusterer
from entrospace.studies.dependence import Options, Settings, check_row_count
from entrospace.studies.dependence.methods import METHODS, Sample, score_table_gigr
from entrospace.synthetic.relations import RELATIONS, add_irrelevant_columns, rotate_columns

SCORES = {
    "detected": Score("Share of tables with dependence detected", yes_or_no=True, main=True),
    "value": Score("GIGR, or canonical correlation", within=UNIT_INTERVAL, main=True),
    "adjusted": Score("GIGR adjusted for chance", within=(-1, 1), main=True),
    "reverse": Score("GIGR of y for x", within=UNIT_INTERVAL),
}


def run(
    settings: Options, seed: Seed, methods: Sequence[Method], data: LabelledData | None = None
) -> list[Row]:
    """Score `methods` on a built-in relation, or on the table of `data` against its target."""
    if data is None:
        assert isinstance(settings, Settings)
        # Methods are compared within a cell, so independent tables across cells narrow intervals.
        cell = (settings.relation, settings.rows, settings.noise, settings.irrelevant)
        rng = np.random.default_rng([*seed, zlib.crc32(repr(cell).encode())])
        x, y = RELATIONS[settings.relation](rng, settings.rows, settings.noise)
        x = add_irrelevant_columns(x, settings.irrelevant, rng)
        return _score_methods(settings, rotate_columns(x, settings.rotation, rng), y, methods, rng)
    complete = data.table.notna().any(axis=1) & data.target.notna().any(axis=1)
    check_row_count(int(complete.sum()), [m.name for m in methods if not m.is_external])
    x, y = (side[complete].reset_index(drop=True) for side in (data.table, data.target))
    rows = _score_methods(settings, x, y, methods, np.random.default_rng(seed))
    # Rankings leave out the relation "independent", which a generator may also take.
    return [row | {"relation": getattr(settings, "relation", "data")} for row in rows]


def _score_methods(
    settings: Options, x: Any, y: Any, methods: Sequence[Method], rng: Generator
) -> list[Row]:
    if methods[0].is_external:
        return [_score_external(methods[0], settings, x, y, rng)]
    x, y = Sample(x), Sample(y)
    rows, method_seed = [], rng.integers(2**31)
    for method in methods:
        started = time.perf_counter()
        # Each method draws the same numbers, whichever others run beside it.
        if scores := METHODS[method.name](settings, x, y, np.random.default_rng(method_seed)):
            rows.append({"method": method.name, **scores, "seconds": time.perf_counter() - started})
    return rows


def _score_external(method: Method, settings: Options, x: Any, y: Any, rng: Generator) -> Row:
    """Score GIGR of two tables under an external clusterer."""
    clusterer = ExternalClusterer(method, settings.k or choose_default_k(len(x)))
    x_labels, y_labels = (clusterer.labels(side, int(rng.integers(2**31))) for side in (x, y))
    started = time.perf_counter()
    scores = score_table_gigr(settings, x, y, lambda _: x_labels, lambda _: y_labels, rng)
    seconds = clusterer.seconds + time.perf_counter() - started
    return {"method": method.name, **scores, "error": clusterer.error, "seconds": seconds}
