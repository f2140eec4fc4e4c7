"""Growing a seed into a component of the mixture, by EM and variable selection in turn."""

import math
from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.cluster.search.densities import Background, Gaussian
from entrospace.cluster.search.variables import (
    find_basis_variables,
    find_narrow_directions,
    select_narrow_variables,
    select_rotated_variables,
)

# Limits of cost: the members and the other rows that select variables, the rounds of selection,
# the EM steps of a round, and the rows that give a large component MAX_MEMBERS in its fit.
MAX_MEMBERS, MAX_OTHERS, MAX_ROUNDS, MAX_EM_STEPS, MIN_FITTED_ROWS = 300, 600, 8, 6, 1500
# The relative change at which rounds end. EM steps end at half of it.
TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Fit:
    """A component that is being fitted to the first `len(eligible)` rows.

    Attributes
    ----------
    variables : ndarray of int
        All its variables.
    is_novel : ndarray of bool
        For each of them, whether most of its rows are unclaimed by earlier components.
    eligible : ndarray of bool
        The rows that it competes for.
    responsibilities : ndarray
        The posterior probability that each row is a member.
    is_rotated : bool
        Whether some variable is narrow only given the others.
    """

    variables: Ints
    is_novel: Mask
    eligible: Mask
    responsibilities: Floats
    is_rotated: bool = False

    @property
    def novel(self) -> Ints:
        """The variables that it does not inherit from a cluster around it."""
        return self.variables[self.is_novel]


class Growth:
    """The mixture so far, as the cells of `values` (variables by rows) that it has `claimed`.

    `unclaimed` is `values` with NaN for those, and `is_free` marks the rows that have none.
    Oblique directions are sought in the `basis` variables.
    """

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        self.values, self.unclaimed = values, values.copy()
        self.claimed = np.zeros(values.shape, dtype=bool)
        self.is_free = np.ones(values.shape[1], dtype=bool)
        self.basis = find_basis_variables(values[:, :MIN_FITTED_ROWS])
        self._draws = rng.random(len(self.is_free))

    def claim_cells(self, fit: Fit) -> None:
        """Add a component that is fitted to all rows to the mixture."""
        rows = self.draw_members(fit.responsibilities).nonzero()[0]
        cells = fit.variables[:, None], rows
        self.claimed[cells], self.unclaimed[cells], self.is_free[rows] = True, np.nan, False

    def draw_members(self, responsibilities: Floats) -> Mask:
        """Draw members with these probabilities: a threshold leaves a hole in the background."""
        return responsibilities > self._draws[: len(responsibilities)]

    def grow_seed(self, variables: Ints, rows: Ints, *, is_rotated: bool = False) -> Fit | None:
        """Grow the seed `rows` in `variables`; None unless they are narrow in two directions."""
        total = self.values.shape[1]
        length = min(total, max(MIN_FITTED_ROWS, total * MAX_MEMBERS // max(len(rows), 1)))
        responsibilities = np.zeros(length)
        responsibilities[rows[rows < length]] = 1
        is_novel = self._mark_novel(variables, rows)
        eligible = np.ones(length, dtype=bool)
        fit = self._grow_fit(Fit(variables, is_novel, eligible, responsibilities, is_rotated))
        return fit if fit is None or fit.is_rotated else self._add_rotated_variables(fit)

    def grow_rotated_seed(self, rows: Ints) -> Fit | None:
        """Grow the seed `rows`, starting from a Gaussian in all `basis` variables."""
        return self.grow_seed(self.basis, rows, is_rotated=True)

    def _add_rotated_variables(self, fit: Fit) -> Fit:
        """Add the variables that are narrow only given the others, if any, and grow it again."""
        inside, others, rows = self._split_rows(fit)
        rotated = self._select_rotated(inside, others)
        rotated[fit.variables] = False
        if not rotated.any():
            return fit
        variables = np.union1d(fit.variables, rotated.nonzero()[0])
        is_novel = self._mark_novel(variables, rows)
        return (
            self._grow_fit(Fit(variables, is_novel, fit.eligible, fit.responsibilities, True))
            or fit
        )

    def _grow_fit(self, fit: Fit) -> Fit | None:
        for round_index in range(MAX_ROUNDS):
            size = fit.responsibilities.sum()
            fit = self.refit_component(fit)
            if (updated := self._select_variables(fit)) is None:
                return None
            if round_index and math.isclose(size, fit.responsibilities.sum(), rel_tol=TOLERANCE):
                if np.array_equal(updated.variables, fit.variables):
                    return fit
                if 2 * round_index >= MAX_ROUNDS - 2:  # Marginal variables can alternate forever.
                    return self.refit_component(updated)
            fit = updated
        return self.refit_component(fit)

    def refit_component(self, fit: Fit, length: int = 0) -> Fit:
        """Run expectation-maximization for one Gaussian against the background.

        `length` extends the fit to more rows.
        """
        length, novel = length or len(fit.eligible), fit.novel
        data, claimed = self.values[novel, :length], self.claimed[:, :length]
        weights, eligible = np.zeros(length), ~claimed[novel].any(axis=0)
        weights[: len(fit.eligible)] = fit.responsibilities
        if len(inherited := fit.variables[~fit.is_novel]):
            # A nested cluster competes only for the rows of the cluster around it.
            cells = self.values[inherited, :length]
            nearby = Gaussian.fit(cells, weights).find_nearby_rows(cells, 3)
            eligible &= claimed[inherited].all(axis=0) & (np.bincount(nearby, minlength=length) > 0)
        weights *= eligible
        others = (~self.draw_members(weights)).nonzero()[0][:MAX_OTHERS]
        background = Background.fit(self.unclaimed[novel, :length].take(others, axis=1))
        rows = (gaussian := Gaussian.fit(data, weights)).find_nearby_rows(data)
        rows = rows[eligible[rows]]
        fraction = weights.sum() / (np.count_nonzero(eligible[: len(fit.eligible)]) + 1)
        cells, weights = data.take(rows, axis=1), weights[rows]
        log_background, count = background.compute_log_density(cells), np.count_nonzero(eligible)
        for _ in range(MAX_EM_STEPS):
            log_odds = gaussian.compute_log_density(cells) - log_background
            log_odds += math.log((fraction + 1e-12) / (1 - fraction))
            previous, weights = weights, 1 / (1 + np.exp(-log_odds.clip(-50, 50)))
            if np.abs(weights - previous).sum() <= TOLERANCE / 2 * (size := weights.sum()):
                break
            gaussian, fraction = Gaussian.fit(cells, weights), size / (count + 1)
        responsibilities = np.zeros(length)
        responsibilities[rows] = weights
        return Fit(fit.variables, fit.is_novel, eligible, responsibilities, fit.is_rotated)

    def _mark_novel(self, variables: Ints, rows: Ints) -> Mask:
        return np.asarray(2 * self.claimed[variables[:, None], rows].sum(axis=1) <= len(rows))

    def _split_rows(self, fit: Fit) -> tuple[Floats, Floats, Ints]:
        """Get the cells of some members, the unclaimed cells of other rows, and those members."""
        members = self.draw_members(fit.responsibilities)
        rows, others = members.nonzero()[0][:MAX_MEMBERS], (~members).nonzero()[0][:MAX_OTHERS]
        return self.values.take(rows, axis=1), self.unclaimed.take(others, axis=1), rows

    def _select_rotated(self, inside: Floats, others: Floats) -> Mask:
        selected = np.zeros(len(inside), dtype=bool)
        selected[self.basis] = select_rotated_variables(inside[self.basis], others[self.basis])
        return selected

    def _select_variables(self, fit: Fit) -> Fit | None:
        inside, others, rows = self._split_rows(fit)
        if len(rows) < constants.MIN_CLUSTER_SIZE:
            return None
        narrow = select_narrow_variables(inside, fit.responsibilities[rows], others)
        narrow[fit.variables[~fit.is_novel]] = True
        selected = narrow | self._select_rotated(inside, others) if fit.is_rotated else narrow
        variables = selected.nonzero()[0]
        if len(variables) < 2 or (
            narrow.sum() < 2
            and len(find_narrow_directions(Gaussian.fit(inside[variables]), others[variables])) < 2
        ):
            return None
        is_novel, is_rotated = self._mark_novel(variables, rows), len(variables) > narrow.sum()
        updated = Fit(variables, is_novel, fit.eligible, fit.responsibilities, bool(is_rotated))
        return updated if is_novel.any() else None
