"""The sample design of a table: independent rows, subjects or a time series.

It is decided once. Estimates use `rows`; only p-values, permutations and resamples use the rest.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from entrospace.arrays import Floats, Ints, Mask
from entrospace.formatting import format_list
from entrospace.sampling.duplicates import find_first_occurrences, hash_rows
from entrospace.sampling.serial_dependence import (
    MAX_KEYS,
    compute_rank_scores,
    is_serial,
    is_serial_within,
)
from entrospace.standardization import standardize_columns
from entrospace.tables.roles import encode_subjects, encode_times
from entrospace.tables.subjects import find_time_columns, is_panel
from entrospace.tables.table import Table

INDEPENDENT_DESIGN = "Design: independent rows."
MIN_EFFECTIVE_SIZE = 10  # below it, the design effect is too uncertain for a test
MIN_DESIGN_EFFECT = 1.25  # weaker serial dependence is ignored: an AR(1) coefficient under 1/3
PEAK_RATIO = 30  # to the median of neighbouring frequencies, from which power is that of a cycle
MAX_BANDS, MAX_CLOCKS, CHUNK_CELLS = 40, 4, 2**20  # these bound time and memory


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """How the rows of a table depend on each other. A single series counts as one subject.

    `rows` lists the table rows that are tested, and `representative` maps each table row to
    its index in `rows`. `subjects` numbers the subject of each of `rows`, and `order` sorts them by
    subject, then by time or else by content. `profiles` is variables by bands of lags: the design
    effect of a pair is their inner product. The sources name the subjects and the time, if any.
    `clocks` lists the variables that are times themselves.
    """

    rows: Ints
    representative: Ints
    profiles: Floats
    subjects: Ints | None = None
    order: Ints | None = None
    subject_source: str = ""
    time_source: str = ""
    clocks: tuple[int, ...] = ()
    has_unknown_subjects: bool = False

    @property
    def series(self) -> bool:
        """Whether the rows are serially dependent."""
        return bool(self.time_source)

    @property
    def time_order(self) -> Ints | None:
        """The indices of `rows` by subject and time, if they are serially dependent."""
        return self.order if self.series else None

    @property
    def kind(self) -> Literal["independent", "subjects", "series"]:
        """The type of design. Subjects that are followed in time are "subjects"."""
        return "subjects" if self.subject_source else "series" if self.series else "independent"

    @property
    def description(self) -> str:
        """One line that names the design."""
        if self.kind == "independent":
            return INDEPENDENT_DESIGN
        units = f"{self._count_rows().size:,} {self.subject_source}"
        design = units if self.subject_source else "a time series"
        design += f", serially dependent in the order of {self.time_source}" * self.series
        size = f"{self.effective_size:,.0f} of {len(self.rows):,} rows"
        return f"Design: {design}; the effective sample size is as low as {size}."

    @property
    def effective_sizes(self) -> Floats:
        """Each variable's effective sample size, against a variable as dependent as itself."""
        return np.asarray(len(self.rows) / np.square(self.profiles).sum(axis=1))

    @property
    def effective_size(self) -> float:
        """The smallest effective sample size of any variable but a time."""
        return float(np.delete(self.effective_sizes, list(self.clocks)).min(initial=len(self.rows)))

    @property
    def untestable(self) -> Mask:
        """Whether each variable has too few effective rows; in a series, net of white noise."""
        sizes, row_count = self.effective_sizes, len(self.rows)
        if self.kind == "series":  # noise scales all autocorrelations, and hides a unit root
            noise_free = self.profiles[:, 1] ** 2 / 2 / (1 / sizes - 1 / row_count).clip(1e-100)
            sizes = np.where(
                sizes < min(3 * MIN_EFFECTIVE_SIZE, row_count / 2),
                np.minimum(sizes, noise_free),
                sizes,
            )
        return (sizes < MIN_EFFECTIVE_SIZE) & (self.kind != "independent")

    @property
    def independent_rows(self) -> Ints:
        """Ascending table indices of nearly independent rows, at least one for each subject."""
        sizes = self._count_rows()
        starts = 0 if self.subjects is None else (sizes.cumsum() - sizes)[self.subjects]
        return self.rows.compress((self._rank_rows() - starts) % self._compute_spacing() == 0)

    @property
    def units(self) -> Ints:
        """Each table row's sampling unit: its duplicates, its subject or its block of times."""
        if self.subjects is not None and self.subjects.max() + 1 >= MIN_EFFECTIVE_SIZE:
            return self.subjects[self.representative]
        length = max(min(self._compute_spacing(), len(self.rows) // MIN_EFFECTIVE_SIZE), 1)
        return self._rank_rows()[self.representative] // length

    def list_notes(self, untestable: Sequence[Hashable] = ()) -> tuple[str, ...]:
        """List a dependent design, the reason for the `untestable` names, and any duplicates."""
        notes = [self.description] * (self.kind != "independent")
        if untestable:
            remedy = " net of white noise. Test the differences between successive rows instead"
            reason = f"fewer than {MIN_EFFECTIVE_SIZE} effective rows{remedy * self.series}"
            notes.append(f"Untestable: {format_list(untestable, 12)}, with {reason}.")
        count = len(self.representative) - len(self.rows)
        if count and self.has_unknown_subjects:
            notes.append(f"The tests omit rows without a subject: {count:,}.")
        elif count:
            rows = "1 row repeats" if count == 1 else f"{count:,} rows repeat"
            notes.append(f"{rows} others beyond chance. Such duplicates count once.")
        return tuple(notes)

    def compute_design_effects(self, x: Any, y: Any) -> Floats:
        """Compute the variance inflation of the statistics of the variable pairs `x`, `y`."""
        return compute_design_effects(self.profiles, x, y, len(self.rows))

    def estimate_profiles(self, values: Any) -> Floats:
        """Estimate the autocorrelations of columns of `rows`, within subjects, in bands of lags.

        They are those of the ranks, or of their magnitudes if clearly more dependent. Without a
        time order there is one band, the intraclass correlation.
        """
        if self.kind == "independent":
            return np.ones((values.shape[1], 1))
        sizes, indices, profiles = self._count_rows(), np.arange(len(self.rows)), []
        band_count = min(math.isqrt(sizes.max()) + 2, MAX_BANDS) if self.series else 1
        lags = np.unique(np.geomspace(1, sizes.max(), band_count + 1).round().astype(np.intp)) - 1
        last = np.repeat(sizes.cumsum() - 1, sizes)
        pair_counts = np.diff([np.minimum(lag, last - indices).sum() for lag in lags])
        for chunk in np.array_split(values, min(1 + values.size // CHUNK_CELLS, len(values.T)), 1):
            ranks = compute_rank_scores(chunk[self.order].astype(float))
            scores = np.hstack([ranks, standardize_columns(np.abs(ranks).round(9))])
            sums, ends = scores.cumsum(axis=0), (np.minimum(indices + lag, last) for lag in lags)
            products = np.diff([np.einsum("ij,ij->j", scores, sums[end]) for end in ends], axis=0)
            bands = np.insert(products.T * np.sqrt(2 / len(scores) / pair_counts), 0, 1, axis=1)
            if self.subjects is None:
                bands = np.column_stack([bands, _estimate_cycles(scores)])
            location, spread = both = bands.reshape(2, len(ranks.T), -1)
            effects = np.square(both).sum(axis=2, keepdims=True)
            profiles.append(np.where(effects[1] > MIN_DESIGN_EFFECT * effects[0], spread, location))
        return np.vstack(profiles)

    def draw_subsample(self, fraction: float, rng: np.random.Generator) -> Ints:
        """Draw a `fraction` of the units without replacement, as ascending table indices."""
        count = int((units := self.units).max()) + 1
        return np.flatnonzero((rng.permutation(count) < math.ceil(fraction * count))[units])

    def draw_permutations(self, count: int, rng: np.random.Generator) -> Ints:
        """Draw `count` permutations of `rows` within subjects: circular shifts if serial."""
        sizes, order = self._count_rows(), np.argsort(ranks := self._rank_rows())
        starts, indices = np.repeat(sizes.cumsum() - sizes, sizes), np.arange(len(order))
        if self.series:
            shifts = rng.integers(sizes, size=(count, len(sizes))).repeat(sizes, axis=1)
            moved = starts + (indices - starts + shifts) % np.repeat(sizes, sizes)
        else:
            moved = np.argsort(starts + rng.random((count, len(order))), axis=1)
        return np.asarray(order[moved][:, ranks])

    def take(self, indices: Ints) -> Self:
        """Restrict the design to the table rows `indices`, without deciding anything anew."""
        representative, kept = pd.factorize(self.representative[indices])
        rows = np.unique(representative, return_index=True)[1]
        order = None if self.order is None else np.argsort(self._rank_rows()[kept])
        subjects = None if self.subjects is None else _encode_labels(self.subjects[kept])
        return replace(
            self, rows=rows, representative=representative, subjects=subjects, order=order
        )

    def _rank_rows(self) -> Ints:
        return np.arange(len(self.rows)) if self.order is None else np.argsort(self.order)

    def _count_rows(self) -> Ints:
        return np.array([len(self.rows)]) if self.subjects is None else np.bincount(self.subjects)

    def _compute_spacing(self) -> int:
        """Compute the design effect of a mean, which for an AR(1) is twice that of a pair."""
        return math.ceil(2 * len(self.rows) / self.effective_size - 1.5)


def compute_design_effects(profiles: Floats, x: Any, y: Any, row_count: int) -> Floats:
    """Compute the design effects of pairs of `profiles`: infinite if too few rows remain.

    The inner product holds for a correlation. Other contrasts can overlap where two profiles do
    not, so the effect is at least that of the less dependent variable with itself.
    """
    a, b = profiles[x], profiles[y]
    effects = np.maximum(np.vecdot(a, b), np.minimum(np.vecdot(a, a), np.vecdot(b, b)))
    return np.where(effects > max(row_count / MIN_EFFECTIVE_SIZE, 1), np.inf, effects)


def build_sample_design(table: Table, *, subjects: Any = None, times: Any = None) -> SampleDesign:
    """Decide the sample design of `table`. `subjects` and `times` override those of the table.

    >>> from entrospace import as_table
    >>> x = np.random.default_rng(0).normal(size=(100, 3))
    >>> [build_sample_design(as_table(y)).kind for y in (x[x[:, 0].argsort()], x.cumsum(axis=0))]
    ['independent', 'series']
    """
    if isinstance(table.design, SampleDesign) and subjects is None and times is None:
        return table.design
    origin, roles = np.arange(len(table.values)), table.roles if subjects is None else {}
    subjects = table.subjects if subjects is None else encode_subjects(subjects, len(origin))
    times = table.times if times is None else encode_times(times, len(origin))
    if subjects is not None:
        is_known = subjects >= 0  # other rows may belong to any subject, and are not tested
        _, first, codes = np.unique(subjects, return_index=True, return_inverse=True)
        origin, subjects = np.where(is_known, origin, is_known.argmax()), subjects[is_known]
        subjects = _encode_labels(subjects)
        if np.array_equal(table.values, table.values[first[codes]], equal_nan=True):
            origin, subjects = first[codes], None
    elif "count" not in roles:
        origin = find_first_occurrences(table)
    rows = np.flatnonzero(origin == np.arange(len(origin)))
    design = SampleDesign(rows, np.searchsorted(rows, origin), np.ones((len(table.names), 1)))
    values, independent = table.values if len(rows) == len(origin) else table.values[rows], design
    if subjects is not None:
        role = "group" if "group" in roles else "subject"
        source = f"{role}s ({roles.get(role, 'subjects')!r})"
        design = replace(design, subjects=subjects, subject_source=source)
        design = replace(design, has_unknown_subjects=len(rows) < len(origin))
    if times is not None:
        time_source = repr(table.roles["time"]) if "time" in table.roles else "the given times"
        design = _order_rows(design, [hash_rows(values), times[rows]], time_source)
    else:
        design = _infer_order(design, table, values)
    profiles, clocks = (
        design.estimate_profiles(values),
        tuple(find_time_columns(table)) * design.series,
    )
    if subjects is None:  # each band's sampling error adds about 2 / n to the effect of white noise
        effects = np.delete(np.square(profiles).sum(axis=1), list(clocks))
        if effects.max(initial=1) < MIN_DESIGN_EFFECT + 4 * profiles.shape[1] / len(rows):
            return independent
    elif (group := roles.get("group")) in table.levels:
        profiles[table.names.index(group), 1:] = 0  # rows are exchangeable unless groups differ
    return replace(design, profiles=profiles, clocks=clocks)


def attach_design(table: Table) -> Table:
    """Fix the design of `table`, for every method that receives it or a subset of its rows."""
    return replace(table, design=build_sample_design(table))


def _infer_order(design: SampleDesign, table: Table, values: Floats) -> SampleDesign:
    """Order the rows by their time columns, or else as they are, if they are then serial."""
    if (candidate := _order_by_time_columns(design, table, values)) is not None:
        return candidate
    candidate = _order_rows(design, [np.arange(len(values))], "the rows")
    if design.subjects is None:
        return candidate if "count" not in table.roles and is_serial(values) else design
    if is_serial_within(values[candidate.order], np.sort(design.subjects)):
        return candidate
    return _order_rows(design, [hash_rows(values)], "")


def _order_by_time_columns(
    design: SampleDesign, table: Table, values: Floats
) -> SampleDesign | None:
    if not (columns := find_time_columns(table)[:MAX_CLOCKS]):
        return None
    clocks, others = pd.DataFrame(values[:, columns]), np.delete(values, columns, axis=1)
    is_unique = clocks.assign(subject=design.subjects).duplicated().mean() < 0.1
    # A number that is named as a time may be a duration, unless the times fill a regular grid.
    steps = np.diff(np.unique(values[:, columns[0]].clip(-1e100, 1e100)))
    is_regular = len(columns) > 1 or steps.sum() <= 2 * len(steps) * steps.min(initial=1e101)
    is_grid = is_regular and math.prod(clocks.nunique().tolist()) <= 4 * len(values)
    regular = bool(is_unique and is_grid)
    dated, grouped = regular or table.names[columns[0]] in table.origins, design
    for k in np.flatnonzero(table.categorical) if design.subjects is None else ():
        if is_panel(values[:, k], values[:, columns[0]]):  # a few series in long format
            labels, source = _encode_labels(values[:, k]), f"groups ({table.names[k]!r})"
            grouped = replace(design, subjects=labels, subject_source=source)
    # The primary time column gives the smoothest series, and the others break its ties.
    hashes, scores = hash_rows(values), compute_rank_scores(others[:, :MAX_KEYS], grouped.subjects)
    orders = dict.fromkeys((*rest, j) for j in columns for rest in (columns[::-1], columns))
    candidate = min(
        (_order_rows(grouped, [hashes, *values[:, o].T], repr(table.names[o[-1]])) for o in orders),
        key=lambda candidate: np.square(np.diff(scores[candidate.order], axis=0)).sum(),
    )
    if design.subjects is not None:
        return candidate if is_unique else None
    values = (others if dated or grouped is not design else values)[candidate.order]
    if grouped.subjects is None:
        return candidate if is_serial(values, dated=dated, regular=regular) else None
    return candidate if is_serial_within(values, np.sort(grouped.subjects), dated=True) else None


def _estimate_cycles(scores: Floats) -> Floats:
    """Estimate the profile entry of spectral peaks, such as seasons, which bands average out.

    Two cycles of one period, with variance fractions s, have the design effect s_x s_y n / 2.
    """
    power = np.abs(np.fft.rfft(scores, axis=0)) ** 2 * 2 / len(scores) ** 2
    peaks = power * (power > PEAK_RATIO * median_filter(power, (21, 1), mode="mirror"))
    return np.asarray(peaks[4:].sum(axis=0) * math.sqrt(len(scores) / 2))


def _order_rows(design: SampleDesign, keys: list[Any], time_source: str) -> SampleDesign:
    """Order the rows by subject, and then by `keys`, the last of which is the primary one."""
    keys = keys if design.subjects is None else [*keys, design.subjects]
    return replace(design, order=np.lexsort(keys), time_source=time_source)


def _encode_labels(labels: Any) -> Ints:
    return np.unique(labels, return_inverse=True)[1]
