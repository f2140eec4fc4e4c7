"""The fitted subspace mixture, read as clusters that may nest and share rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.cluster.search.densities import Background, Gaussian
from entrospace.cluster.search.sample import NORMAL_IQR, NORMAL_SD, Units
from entrospace.cluster.search.significance import ScanResult
from entrospace.runtime.threads import map_chunks

# Limits of cost in fitting the overlaps: the rows, those of one component, and the EM steps.
MAX_OVERLAP_ROWS, MAX_OVERLAP_MEMBERS, MAX_OVERLAP_STEPS = 10_000, 500, 20


@dataclass(frozen=True, eq=False)
class Component:
    """A `gaussian` against a `background` in some `variables`, with its prior `log_odds`.

    `directions` holds, one to a row, the linear forms in which a rotated component is narrow.
    """

    variables: Ints
    gaussian: Gaussian
    background: Background
    log_odds: float
    test: ScanResult
    directions: Floats | None

    def compute_log_ratios(self, data: Floats) -> Floats:
        """Compute each row's log density over the background's, from its cells in `variables`."""
        ratios = np.full(data.shape[1], -np.inf)
        data = data.take(rows := self.gaussian.find_nearby_rows(data), axis=1)
        ratios[rows] = self.gaussian.compute_log_density(
            data
        ) - self.background.compute_log_density(data)
        return ratios

    def contains(self, inner: Component) -> bool:
        """Check whether `inner` has all these variables and more, and its mean is a member."""
        shared = np.isin(inner.variables, self.variables)
        if shared.all() or shared.sum() < len(self.variables):
            return False
        distance = self.gaussian.compute_distances(inner.gaussian.mean[shared, None])[0]
        return bool(distance < 3**2 * len(self.variables))


@dataclass(frozen=True, eq=False)
class SubspaceModel:
    """Components in some of the variables of `units`.

    `overlaps[k, l]` is the log odds that a row whose most probable component is k is also in l.
    `has_background` says that other rows surround the components, and `has_residual` that the
    cells which they leave are still dependent.
    """

    units: Units
    components: list[Component]
    overlaps: Floats
    has_background: bool
    has_residual: bool

    def assign_rows(self, values: Floats) -> tuple[Ints, list[Ints]]:
        """Return each table row's most probable component or -1, and each component's rows."""
        if not self.components:
            return np.full(len(values), -1), []
        used = np.unique(np.concatenate([component.variables for component in self.components]))
        units = self.units[used]

        def assign_chunk(part: slice) -> tuple[Ints, list[Ints]]:
            cells = units.standardize_cells(np.array([values[part, j] for j in units.columns]))
            ratios = np.array(
                [
                    component.compute_log_ratios(cells[used.searchsorted(component.variables)])
                    for component in self.components
                ]
            )
            labels = _assign_labels(self.components, ratios)
            rows = np.flatnonzero(labels >= 0)
            is_member = ratios[:, rows] > -self.overlaps[labels[rows]].T
            return labels, [part.start + rows[line] for line in is_member]

        labels, members = zip(*map_chunks(assign_chunk, (len(values), len(used) // 2)), strict=True)
        return np.concatenate(labels), list(map(np.concatenate, zip(*members, strict=True)))

    def predict(self, values: Floats) -> Ints:
        """Predict each row's most probable component, or -1 for the background."""
        return self.assign_rows(values)[0]


def fit_overlaps(components: list[Component], values: Floats) -> Floats:
    """Fit `SubspaceModel.overlaps` to standard `values`, by EM for each pair's mixing weight."""
    overlaps = np.zeros((len(components),) * 2)
    if len(components) > 1:
        ratios = np.array(
            [
                component.compute_log_ratios(values[component.variables, :MAX_OVERLAP_ROWS])
                for component in components
            ]
        )
        labels = _assign_labels(components, ratios)
        for k, log_odds in enumerate(overlaps):
            data = ratios[:, np.flatnonzero(labels == k)[:MAX_OVERLAP_MEMBERS]]
            data[k] = -np.inf
            for _ in range(MAX_OVERLAP_STEPS):
                sizes = expit(data + log_odds[:, None]).sum(axis=1)
                previous = log_odds.copy()
                log_odds[:] = np.log((sizes + 1e-3) / (data.shape[1] - sizes + 1e-3))
                if np.abs(log_odds - previous).max() < 0.01:
                    break
    np.fill_diagonal(overlaps, np.inf)
    return overlaps


def _assign_labels(components: list[Component], log_ratios: Floats) -> Ints:
    log_odds = log_ratios + np.array([component.log_odds for component in components])[:, None]
    return np.where(log_odds.max(axis=0) > 0, log_odds.argmax(axis=0), -1)


def drop_redundant(components: list[Component], members: list[Mask]) -> list[Component]:
    """Drop each component that is only the union, or the intersection, of other clusters."""

    def is_union(outer: Component, rows: Mask) -> bool:
        inner = [
            data
            for component, data in zip(components, members, strict=True)
            if len(component.variables) > len(outer.variables)
            and rows[data].mean() >= constants.CONTAINMENT_FRACTION
        ]
        return bool(inner) and bool(
            np.any(inner, axis=0)[rows].mean() >= constants.CONTAINMENT_FRACTION
        )

    def is_intersection(inner: Component) -> bool:
        outer = [component.variables for component in kept if component.contains(inner)]
        return bool(outer) and bool(np.isin(inner.variables, np.concatenate(outer)).all())

    kept = [
        component
        for component, rows in zip(components, members, strict=True)
        if not is_union(component, rows)
    ]
    return [component for component in kept if not is_intersection(component)]


def is_surrounded(components: list[Component], unclaimed: Floats) -> bool:
    """Check whether most of the components' variables have `unclaimed` cells, spread far wider."""
    widest = np.zeros(len(unclaimed))
    for component in components:
        # A rotated component is as wide as the background in single variables.
        limit = np.inf if component.directions is None else constants.MAX_SD_RATIO * NORMAL_SD / 2
        np.maximum.at(widest, component.variables, np.minimum(component.gaussian.sd, limit))
    ordered = np.sort(unclaimed[widest > 0], axis=1)
    counts = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    low, high = np.take_along_axis(ordered, counts * np.array([1, 3]) // 4, axis=1).T
    # A few unclaimed cells may be the components' own tails.
    is_wide = (high - low > 2 * NORMAL_IQR * widest[widest > 0]) & (
        counts[:, 0] > constants.TAIL_FRACTION * ordered.shape[1]
    )
    return bool(len(is_wide) and is_wide.mean() > 0.5)
