"""The greedy search: propose rows, grow them into a component, test it, and repeat."""

import math
from collections import Counter

import numpy as np

from entrospace.arrays import Floats
from entrospace.cluster import constants
from entrospace.cluster.search import rotation
from entrospace.cluster.search.densities import Background, Gaussian
from entrospace.cluster.search.growth import MAX_MEMBERS, Fit, Growth
from entrospace.cluster.search.model import (
    Component,
    SubspaceModel,
    drop_redundant,
    fit_overlaps,
    is_surrounded,
)
from entrospace.cluster.search.sample import NORMAL_SD, Sample
from entrospace.cluster.search.seeds import RankGrid, Seed, Windows, select_windows
from entrospace.cluster.search.significance import (
    Population,
    ScanResult,
    compute_independence_p_value,
    run_scan_test,
)
from entrospace.cluster.search.variables import estimate_spreads, find_narrow_directions

# Limits of cost: the variables that are always scanned, and the rows of the final background.
FIRST_VARIABLES, BACKGROUND_ROWS = 128, 3600
# The windows that are extended: for each variable, in all, and where as many are significant.
WINDOWS_PER_VARIABLE, MAX_WINDOWS, STRONG_WINDOWS = 28, 8000, 24
# The seeds of one kind that may fail in one pass. A large one counts twice.
MAX_FAILURES, SEED_LEVEL = 2, 0.05


def search_subspaces(sample: Sample, alpha: float, information: Floats, seed: int) -> SubspaceModel:
    """Search a sample for clusters with a p-value of at most `alpha`.

    `information` is each column's effective sample size over the number of the sample's rows.
    """
    if len(sample.values) < 2 or len(sample.rows) < 2 * constants.MIN_CLUSTER_SIZE:
        return SubspaceModel(
            sample.units, [], np.empty((0, 0)), has_background=False, has_residual=False
        )
    search = _Search(sample.values, alpha, information[sample.units.columns], seed)
    has_residual = search.run_passes()
    growth = search.growth
    unclaimed = growth.unclaimed[:, :BACKGROUND_ROWS]
    components = drop_redundant(
        [search.build_component(fit, test) for fit, test in search.accepted],
        [growth.draw_members(fit.responsibilities) for fit, _ in search.accepted],
    )
    p_value = compute_independence_p_value(unclaimed[:FIRST_VARIABLES])
    has_residual = has_residual or p_value < constants.MIN_FIT_P_VALUE
    # Components that take every row and clearly leave dependence are a coarse partition.
    is_partition = (
        p_value < constants.MIN_FIT_P_VALUE**2 and growth.is_free.mean() < constants.TAIL_FRACTION
    )
    has_background = not is_partition and is_surrounded(components, unclaimed)
    overlaps = fit_overlaps(components, sample.values)
    return SubspaceModel(sample.units, components, overlaps, has_background, has_residual)


class _Search:
    """One search of `values`, variables by rows, whose roughest variables come first."""

    def __init__(self, values: Floats, alpha: float, information: Floats, seed: int) -> None:
        self._rng, self._alpha, self._information = np.random.default_rng(seed), alpha, information
        self.growth, self._grid = Growth(values, self._rng), RankGrid(values)
        self.accepted: list[tuple[Fit, ScanResult]] = []
        # In a short table, a cluster with enough rows to fill a window also roughens its margins.
        scanned = min(len(values), max(FIRST_VARIABLES, values.shape[1] // 2))
        self._pairs = np.column_stack(np.tril_indices(scanned, -1))
        self._window_count = min(WINDOWS_PER_VARIABLE * scanned, MAX_WINDOWS)
        # Chance gives a window or a box with this score in about `alpha` of all tables.
        self._min_score = math.log(len(self._pairs) / max(alpha, SEED_LEVEL))
        self._failed_seeds = set[bytes]()

    def run_passes(self) -> bool:
        """Add clusters until a pass adds none. Return whether the unclaimed cells are dependent."""
        windows = self._scan_all_pairs()
        while (
            self._evaluate_windows(windows)
            or self._evaluate_rotation()
            or self._evaluate_remaining_rows()
        ):
            windows = self._grid.scan_pairs(
                self._pairs, min(self._window_count, 2 * len(self._pairs))
            )
        return bool(windows.scores.max(initial=0) > self._min_score)

    def build_component(self, fit: Fit, test: ScanResult) -> Component:
        """Fit an accepted component in all its variables, against the final background."""
        growth = self.growth
        gaussian = Gaussian.fit(growth.values[fit.variables], fit.responsibilities)
        others = growth.unclaimed[fit.variables, :BACKGROUND_ROWS]
        directions = find_narrow_directions(gaussian, others) if fit.is_rotated else None
        log_odds = math.log(fit.responsibilities.sum() / (growth.is_free.sum() + 1))
        return Component(
            fit.variables, gaussian, Background.fit(others), log_odds, test, directions
        )

    def _scan_all_pairs(self) -> Windows:
        """Scan the pairs, and keep those that gave a window for the later passes."""
        first = self._pairs[: math.comb(FIRST_VARIABLES, 2)]
        windows = self._grid.scan_pairs(first, self._window_count)
        # If a quarter of these windows are significant, more pairs would only offer more seeds.
        is_saturated = np.sum(windows.scores > self._min_score) >= self._window_count // 4
        if len(self._pairs) > len(first) and not is_saturated:
            windows = self._grid.scan_pairs(self._pairs, self._window_count)
        if len(self._pairs) > self._window_count:
            self._pairs = np.unique(windows.boxes[:, :2], axis=0)
        return windows

    def _evaluate_windows(self, windows: Windows) -> bool:
        """Try the best boxes until those of each kind fail. Return whether any was accepted."""
        # Where many windows are strong, the weak ones wait, and any box gains by extension.
        if is_saturated := np.sum(windows.scores > self._min_score) >= STRONG_WINDOWS:
            windows = select_windows(*windows, STRONG_WINDOWS)
        seeds = self._grid.extend_windows(windows, self._min_score)
        is_stale, failures = np.zeros(len(self._grid.codes), dtype=bool), Counter[int]()
        for seed in seeds if is_saturated else sorted(seeds, key=lambda seed: -seed.score):
            # A box in the variables of a new cluster waits for the next pass.
            if (
                failures[seed.kind] >= MAX_FAILURES
                or is_stale[seed.variables].any()
                or (key := seed.rows[: constants.MIN_CLUSTER_SIZE].tobytes()) in self._failed_seeds
            ):
                continue
            count = len(self.accepted)
            if not self._evaluate_seed(seed):
                failures[seed.kind] += 1 + (3 * len(seed.rows) > MAX_MEMBERS)
                self._failed_seeds.add(key)
            for fit, _ in self.accepted[count:]:
                is_stale[fit.variables] = True
        return bool(is_stale.any())

    def _evaluate_seed(self, seed: Seed) -> bool:
        """Try a seed, and then the best boxes among its members, as nested clusters."""
        if not self._add_component(self.growth.grow_seed(seed.variables, seed.rows)):
            return False
        fit = self.accepted[-1][0]
        members = np.flatnonzero(self.growth.draw_members(fit.responsibilities))
        while (seed := self._grid.extend_rows(members)).score > self._min_score:
            if not self._evaluate_seed(
                seed._replace(variables=np.union1d(fit.variables, seed.variables))
            ):
                break
        return True

    def _evaluate_rotation(self) -> bool:
        """Try the rows of no component that are narrow in oblique directions."""
        basis, rest = self.growth.basis, np.flatnonzero(self.growth.is_free)[: rotation.MAX_ROWS]
        if not rotation.is_feasible(len(basis), len(rest)):
            return False
        values = self.growth.values[basis, : rest[-1] + 1].take(rest, axis=1)
        rows = rest[rotation.propose_rotated_rows(values, self._rng)]
        return len(rows) > 0 and self._add_component(self.growth.grow_rotated_seed(rows))

    def _evaluate_remaining_rows(self) -> bool:
        """Try the rows of no component: the last cluster of a table leaves no window."""
        rest = np.flatnonzero(self.growth.is_free)
        if not self.accepted or len(rest) < constants.MIN_CLUSTER_SIZE:
            return False
        sds = estimate_spreads(self.growth.values.take(rest[:MAX_MEMBERS], axis=1))[1]
        variables = np.flatnonzero(sds < constants.MAX_SD_RATIO * NORMAL_SD)
        return len(variables) >= 2 and self._add_component(self.growth.grow_seed(variables, rest))

    def _add_component(self, fit: Fit | None) -> bool:
        """Add a grown component to the mixture if it passes the scan test."""
        if fit is None or (test := self._test_component(fit)).log_p_value > math.log(self._alpha):
            return False
        growth = self.growth
        if not (test.is_separated or fit.is_rotated) and rotation.is_feasible(*growth.values.shape):
            # It may be only the projection of a rotated cluster on a few columns.
            rotated = growth.grow_rotated_seed(
                np.flatnonzero(growth.draw_members(fit.responsibilities))
            )
            if rotated and rotated.is_rotated and self._add_component(rotated):
                return True
        if len(fit.eligible) < growth.values.shape[1]:
            fit = growth.refit_component(fit, growth.values.shape[1])
        growth.claim_cells(fit)
        self._grid.update_bins(growth.unclaimed, fit.variables)
        self.accepted.append((fit, test))
        return True

    def _test_component(self, fit: Fit) -> ScanResult:
        values, members = self.growth.values, self.growth.draw_members(fit.responsibilities)
        cells = values[fit.variables, : len(members)]
        order = np.argsort(Gaussian.fit(cells, fit.responsibilities, diagonal=True).sd)
        novel = order[fit.is_novel[order]]
        local = Population(cells[novel].compress(fit.eligible, axis=1), members[fit.eligible])
        information = self._information[fit.novel].min() * values.shape[1] / len(members)
        return run_scan_test(
            local, Population(cells[order], members), len(values), min(1.0, information), self._rng
        )
