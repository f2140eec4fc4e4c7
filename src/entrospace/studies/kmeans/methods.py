"""The built-in methods: k-means at a given k, two references, and the selectors of k."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from entrospace.arrays import Floats, Ints
from entrospace.cluster.choice import choose_k
from entrospace.cluster.density_curve import split_at_dips
from entrospace.studies.kmeans import criteria
from entrospace.studies.kmeans.lloyd import Initialization

# Stabilities this close to the maximum tie, and the largest such k is selected: merging distant
# clusters can be as stable as separating them.
STABILITY_TOLERANCE = 0.02


@dataclass(eq=False)
class Problem:
    """One dataset as the methods see it. K-means gets `points`, and `choose_k` the raw `table`.

    `classify` is the Bayes classifier, if the distribution is known.
    """

    table: pd.DataFrame | Floats
    points: Floats
    k: int
    runs: int
    k_max: int
    seed: int
    classify: Callable[[], Ints] | None = None
    subsample_seconds: float = field(default=0, init=False)

    @property
    def candidates(self) -> range:
        return range(2, self.k_max + 1)

    def create_rng(self) -> Generator:
        """Create a generator, so that a method's result is independent of the other methods."""
        return np.random.default_rng(self.seed)

    @cached_property
    def subsample_tables(self) -> list[list[Floats]]:
        """The contingency tables that GIGR and the adjusted Rand index share."""
        started = time.perf_counter()
        tables = self.tabulate_candidates(criteria.run_subsamples)
        self.subsample_seconds = time.perf_counter() - started
        return tables

    def tabulate_candidates(self, run: Callable[..., Ints]) -> list[list[Floats]]:
        """Tabulate pairs of runs at each candidate k, on the points and on a matched Gaussian."""
        rng = self.create_rng()
        return [
            [criteria.tabulate_runs(run(points, k, self.runs, rng)) for k in self.candidates]
            for points in (self.points, criteria.sample_matched_gaussian(self.points, rng))
        ]


@dataclass(frozen=True, eq=False)
class Answer:
    """One row of `labels` per run, and the scores that only the method can compute."""

    labels: Ints
    scores: dict[str, float] = field(default_factory=dict)


def run_single_starts(problem: Problem, init: Initialization) -> Answer:
    rng = problem.create_rng()
    return Answer(criteria.run_restarts(problem.points, problem.k, problem.runs, rng, init))


def run_best_start(problem: Problem, k: int | None = None) -> Answer:
    rng = problem.create_rng()
    return Answer(criteria.fit_best_start(problem.points, k or problem.k, problem.runs, rng).labels)


def run_bayes_classifier(problem: Problem) -> Answer:
    assert problem.classify is not None
    return Answer(problem.classify()[None])


def run_dip_cut(problem: Problem) -> Answer:
    """Cut the first principal component at the dips of its density."""
    return Answer(split_at_dips(criteria.compute_principal_components(problem.points)[:, 0])[None])


def run_choose_k(problem: Problem) -> Answer:
    choice = choose_k(problem.table, k_max=problem.k_max, random_state=problem.seed)
    return Answer(np.unique_inverse(choice.labels)[1][None])


def select_by_stability(
    problem: Problem, index: Callable[[Floats], Floats], *, resample: bool
) -> Answer:
    """Select the k whose runs agree best by `index`, and compare with a matched Gaussian."""
    tables = (
        problem.subsample_tables if resample else problem.tabulate_candidates(criteria.run_restarts)
    )
    observed, reference = np.array([[index(table).mean() for table in row] for row in tables])
    k = problem.candidates[np.flatnonzero(observed >= observed.max() - STABILITY_TOLERANCE)[-1]]
    scores = {
        "stability": observed.max(),
        "gaussian_stability": reference.max(),
        "exceeds_gaussian": (1 + np.sign(round(observed.max() - reference.max(), 9))) / 2,
    }
    return Answer(run_best_start(problem, k).labels, scores)


def select_by_prediction_strength(problem: Problem) -> Answer:
    """Select the largest k whose strength reaches the threshold. One cluster has strength 1."""
    rng, k = problem.create_rng(), 1
    for candidate in problem.candidates:
        strength = criteria.compute_prediction_strength(
            problem.points, candidate, problem.runs, rng
        )
        k = candidate if strength >= criteria.MIN_PREDICTION_STRENGTH else k
    return run_best_start(problem, k)


def select_by_gap(problem: Problem, *, maximize: bool) -> Answer:
    rng = problem.create_rng()
    gaps, errors = criteria.compute_gap_statistic(problem.points, problem.k_max, problem.runs, rng)
    k = 1 + int(gaps.argmax()) if maximize else criteria.apply_gap_rule(gaps, errors)
    return run_best_start(problem, k)


def select_by_silhouette(problem: Problem) -> Answer:
    labels = np.concatenate([run_best_start(problem, k).labels for k in problem.candidates])
    widths = criteria.compute_silhouettes(problem.points, labels, problem.create_rng())
    return Answer(labels[[widths.argmax()]])


METHODS: dict[str, Callable[[Problem], Answer]] = {
    "random_start": partial(run_single_starts, init="random"),
    "kmeans++": partial(run_single_starts, init="k-means++"),
    "best_start": run_best_start,
    "bayes": run_bayes_classifier,
    "dips": run_dip_cut,
    "choose_k": run_choose_k,
    "most_stable": partial(select_by_stability, index=criteria.compute_gigr, resample=False),
    "gigr_resampling": partial(select_by_stability, index=criteria.compute_gigr, resample=True),
    "rand_resampling": partial(
        select_by_stability, index=criteria.compute_adjusted_rand, resample=True
    ),
    "prediction_strength": select_by_prediction_strength,
    "gap": partial(select_by_gap, maximize=False),
    "gap_maximum": partial(select_by_gap, maximize=True),
    "silhouette": select_by_silhouette,
}
