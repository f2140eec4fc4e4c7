"""One adaptive run per method and classing, in which each replicate is one trial."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import Score
from entrospace.execution.methods.runner import Attempt, get_runner
from entrospace.execution.methods.structure import Subspace
from entrospace.information.discretization import compute_bin_count, round_bin_count
from entrospace.studies.boundary import MAX_CLUSTER_FRACTION, MIN_CLUSTER_ROWS, Settings
from entrospace.studies.boundary.adaptive import POWER, Boundary, BoundaryPosterior
from entrospace.studies.boundary.calibration import calibrate_alpha
from entrospace.studies.boundary.theory import compute_scan_boundary, predict_boundary
from entrospace.studies.recovery.classed import count_sample_pairs, discretize_sample
from entrospace.studies.recovery.compute import run_method
from entrospace.studies.recovery.methods import ON_CLASSES, TESTS
from entrospace.studies.recovery.problem import Problem
from entrospace.studies.recovery.samples import Sample, convert_dataset, derive_method_seed
from entrospace.studies.recovery.scores import (
    convert_to_subspaces,
    drop_rotation_partners,
    score_variables,
)
from entrospace.studies.recovery.settings import merge_options

# The null tables take the replicate numbers from here on, above those of any sweep.
_FIRST_NULL_REPLICATE = 2**31


def estimate_boundary(trials: pd.DataFrame) -> Boundary:
    """Estimate the boundary, with its interval, from the rows of a table of trials."""
    posterior = BoundaryPosterior(MAX_CLUSTER_FRACTION * trials["rows"].max())
    posterior.add_trials(trials["cluster_rows"], trials["found"])
    return posterior.estimate_boundary()


SCORES = {
    "boundary_rows": Score(
        f"Cluster rows for {POWER:.0%} power",
        main=True,
        lower_is_better=True,
        estimator=estimate_boundary,
    ),
    "predicted_rows": Score("Cluster rows by the formula", lower_is_better=True),
    "ideal_rows": Score("Cluster rows for an ideal scan", lower_is_better=True),
    "cluster_rows": Score("Cluster rows tried"),
    "found": Score("Subspace found (Jaccard > 0.5)", yes_or_no=True),
    "classes_used": Score("Classes per variable"),
    "alpha_used": Score("Calibrated alpha"),
    "false_alarm_rate": Score("False-alarm rate before calibration", lower_is_better=True),
}


def run(settings: Settings, seed: Seed, methods: Sequence[Method]) -> Iterator[list[Row]]:
    """Yield each replicate's trials. A run whose boundary is out of range stops early."""
    runs = [
        AdaptiveRun(settings, method, classing, seed[0])
        for method in methods
        for classing in (settings.classings if method.name in ON_CLASSES else [None])
    ]
    ideal = {"ideal_rows": compute_scan_boundary(settings) if settings.is_standard else None}
    for replicate in itertools.count():
        trials = (adaptive_run.run_trial(replicate) for adaptive_run in runs)
        yield [trial | ideal for trial in trials if trial]


class AdaptiveRun:
    """The trials of one method under one classing. Each depends on the outcomes before it."""

    def __init__(self, settings: Settings, method: Method, classing: str | None, seed: int) -> None:
        self._settings, self._seed, self._method, self._classing = settings, seed, method, classing
        self._options = merge_options(dict(settings), {} if method.is_external else method.settings)
        self._posterior = BoundaryPosterior(MAX_CLUSTER_FRACTION * settings.rows)
        self._constants: Row = dict.fromkeys(SCORES)
        if settings.null_tables:
            self._calibrate_method()
        if classing:
            requested = self._options.get_bin_count(settings.rows)
            bin_count = round_bin_count(requested or compute_bin_count(settings.rows), classing)
            self._constants["classes_used"] = bin_count
            if method.name == "mce":
                tested = settings.model_copy(update={"alpha": self._options.alpha})
                self._constants["predicted_rows"] = predict_boundary(tested, bin_count, classing)

    def run_trial(self, replicate: int) -> Row | None:
        """Run the next trial and return its row, or None if the run has stopped."""
        if (size := self._posterior.choose_size()) is None:
            return None
        seed, cluster_rows = (self._seed, replicate), max(MIN_CLUSTER_ROWS, round(size))
        sample = self._draw_sample(cluster_rows, seed)
        attempt = self._run_method(self._method, sample, seed)
        subspaces = _list_subspaces(attempt, sample)
        found = score_variables(subspaces, sample.truth.subspaces or [])["found"]
        self._posterior.add_trials(cluster_rows, found)
        row = {"method": self._method.name, "classing": self._classing, **self._constants}
        row |= {"cluster_rows": cluster_rows, "found": found, "error": attempt.error}
        return row | {"boundary_rows": self._posterior.estimate_boundary().rows, **attempt.cost}

    def _calibrate_method(self) -> None:
        """Measure the false-alarm rate and, where the method takes an alpha, calibrate it."""
        method, table_count = self._method, self._settings.null_tables
        takes_alpha = not method.is_external and method.name in TESTS

        def has_finding(index: int, alpha: float) -> bool:
            sample = self._draw_sample(0, seed := (self._seed, _FIRST_NULL_REPLICATE + index))
            variant = method.with_settings({"alpha": alpha}) if takes_alpha else method
            return bool(_list_subspaces(self._run_method(variant, sample, seed), sample))

        if takes_alpha:
            alpha, rate = calibrate_alpha(has_finding, table_count, self._options.alpha)
            self._method = method.with_settings({"alpha": alpha})
            self._options = self._options.model_copy(update={"alpha": alpha})
            self._constants["alpha_used"] = alpha
        else:
            rate = sum(has_finding(index, 0) for index in range(table_count)) / table_count
        self._constants["false_alarm_rate"] = rate

    def _draw_sample(self, cluster_rows: int, seed: Seed) -> Sample:
        """Draw a table whose background and centre depend on `seed` alone."""
        settings = self._settings
        offset = np.random.default_rng([*seed, 1]).uniform(-0.5, 0.5) * settings.centre_range
        planted = settings.plant_cluster(cluster_rows, settings.centre + offset)
        return convert_dataset(planted.generate_dataset(seed))

    def _run_method(self, method: Method, sample: Sample, seed: Seed) -> Attempt:
        if method.is_external:
            return get_runner().run_method(method, sample.to_frame(), derive_method_seed(seed))
        binned = pairs = None
        if self._classing:
            bin_count = self._options.get_bin_count(self._settings.rows)
            (binned,) = discretize_sample(sample.values, bin_count, [self._classing]).values()
            pairs = count_sample_pairs(binned).pairs
        arguments = sample.values, sample.names, derive_method_seed(seed), self._options.alpha
        return run_method(Problem(*arguments, binned, pairs), method, memory=False)


def _list_subspaces(attempt: Attempt, sample: Sample) -> list[Subspace]:
    """List the subspaces of an answer as they are scored. A failed attempt has none."""
    if attempt.answer is None:
        return []
    return drop_rotation_partners(convert_to_subspaces(attempt.answer, sample.names), sample.truth)
