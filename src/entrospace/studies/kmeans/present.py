from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import ensure_height
from entrospace.plotting.spectrum import plot_spectrum
from entrospace.studies.kmeans import SELECTORS, SEPARATED
from entrospace.synthetic.spectra import HIGH, LOW

_TERMS = (
    "A *random start* places the K centres at random rows; *k-means++* samples each in proportion "
    "to its squared distance from the earlier ones.",
    "The *Bayes classifier* assigns each row to its most probable true component.",
    "The *cut at dips* divides the values at the significant minima of their density estimate.",
    "*Separation* is the distance between neighbouring centres over their mean standard deviation; "
    f"clusters count as *separated* from {SEPARATED}.",
    "A natural cluster is *split* if two labels each hold 10% of it, and *merged* if it shares its "
    "majority label with another. A run *recovers* the clusters if it does neither.",
    "A run *respects* the clusters unless it joins part of a split cluster to another cluster.",
    "*Elongation* is the factor by which the first variable is stretched.",
    "A *matched Gaussian* is a normal sample with the size and sample covariance of the data.",
)
_AXES = {
    "natural_clusters": "natural clusters, N",
    "k": "clusters fitted, K",
    "separation": "separation, in standard deviations",
}
_COLUMNS = {"a": "K-means, run a", "b": "K-means, run b", "dips": "Cut at the dips"}
_MAX_SPECTRA = 6
# The note fits three clusters, and its overlapping clusters still show dips.
_NOTE_K, _NOTE_OVERLAP = 3, 3.5


def describe_design(results: Results) -> str:
    methods = format_list([format_label(name) for name in results.table["method"].unique()])
    data = (
        "The natural clusters are the true classes of the sweep's data, which is standardized."
        if results.sweep.data
        else "Each dataset is a sample from N Gaussians, the natural clusters."
    )
    return f"{data} The methods are {methods}."


def build_drawings(results: Results) -> list[Drawing]:
    """Build the spectra and the scores along each axis; `questions` supersede the latter."""
    is_selector = results.table["method"].isin(SELECTORS)
    figures = []
    axes: list[str | None] = [*results.axes] or [None]
    for axis in axes:
        suffix = f", by {format_label(axis)}" * bool(axis)
        # The notes distinguish cases by K and separation, so neither is averaged over.
        panel = next(
            (name for name in ("k", "separation") if name in {*results.axes} - {axis}), None
        )
        for rows, scores, title, prefix in (
            (~is_selector, ("stability", "found", "split", "merged"), "Splits and merges", ""),
            (is_selector, ("right_k", "clusters"), "Selected number of clusters", "count_"),
        ):
            if rows.any():
                name, table = prefix + (axis or "scores"), results.table[rows]
                labels = results.labels(*scores)
                figure = along(
                    results, axis, labels, title=title + suffix, name=name, panel=panel, table=table
                )
                figures.append(replace(figure, optional=bool(results.sweep.questions)))
    return _build_spectra(results) + figures


def _build_spectra(results: Results) -> list[Drawing]:
    """Show the largest separation and the note's overlap, at the K nearest to the note's."""
    if not results.exhibits:
        return []
    separations = sorted({settings.separation for settings, _ in results.exhibits})
    overlap = min(separations, key=lambda separation: abs(separation - _NOTE_OVERLAP))
    names = {overlap: "spectra_closest", separations[-1]: "spectra"}
    is_requested = any(map(results.is_claim_requested, ("equal", "overlap_equal")))
    figures = []
    for separation, name in reversed(names.items()):
        cells = [cell for cell in results.exhibits if cell[0].separation == separation]
        k = min((settings.k for settings, _ in cells), key=lambda k: abs(k - _NOTE_K))
        frames = {s.natural_clusters: example for s, example in reversed(cells) if s.k == k}
        frames = dict(sorted(frames.items())[:_MAX_SPECTRA])
        data = pd.concat(frames, names=["natural_clusters"]).reset_index(level=0)
        figures.append(
            Drawing(
                f"{results.name}_{name}",
                f"K-means with K = {k}, centres {separation:g} standard deviations apart",
                "Each bar is a value, coloured by its cluster, under the density curve. A row is "
                "one dataset of N natural clusters: two runs from random starts, and the cut at "
                "the dips of the curve, which is not given K.",
                data.rename(columns=_COLUMNS),
                _draw_spectra,
                (7.5, 0.8 + 0.6 * len(frames)),
                optional=bool(results.sweep.questions) and not is_requested,
            )
        )
    return figures


def _draw_spectra(figure: Figure, data: pd.DataFrame) -> None:
    datasets = data.groupby("natural_clusters")
    ensure_height(figure, 6 + 4.5 * len(datasets))
    grid = figure.subplots(len(datasets), len(_COLUMNS), sharex=True, squeeze=False)
    for row, (count, dataset) in zip(grid, datasets, strict=True):
        for ax, title in zip(row, _COLUMNS.values(), strict=True):
            plot_spectrum(dataset["value"], dataset[title], ax=ax)
            ax.set(xlim=(LOW, HIGH), title=title if ax in grid[0] else "")
            ax.label_outer()
        row[0].set_ylabel(f"N = {count}")


PRESENTATION = Presentation(
    "When does k-means find the natural clusters, and how many should it look for?",
    describe_design,
    build_drawings,
    terms=_TERMS,
    axes=_AXES,
)
