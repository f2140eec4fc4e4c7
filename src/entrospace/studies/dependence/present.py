from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.paper.charts import along
from entrospace.paper.glossary import FAMILIES
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import create_panels
from entrospace.plotting.style import PALETTE
from entrospace.synthetic.relations import RELATIONS

_RELATIONS = {
    "independent": "independent has two unrelated columns on each side",
    "linear": "linear turns two columns and adds noise",
    "parabola": "parabola squares one column",
    "ring": "ring has the two coordinates of a circle",
    "categorical": "categorical has eight towns and their two regions",
    "dna": "dna has unaligned reads of three genes and a numeric trait of each gene",
    "slope": "slope is a weak straight line",
    "sum": "sum adds five columns",
    "bowl": "bowl is a shallow parabola",
    "wave": "wave is two periods of a sine",
    "funnel": "funnel has a spread that grows with x",
    "checkerboard": "checkerboard follows the sign of the product of two columns",
}
_TERMS = (
    FAMILIES,
    "*Canonical correlation* is the usual test of a linear relation between two tables.",
    "*Distance correlation*, *HSIC* (a kernel test) and *MGC* (multiscale graph correlation) are "
    "the standard tests for dependence of any shape. *Aggregated HSIC* pools several kernels.",
    "*Multiscale GIGR* (`table_gigr`) is a permutation test of a chi-square statistic pooled over "
    "clusterings and directions, where plain GIGR clusters each table once.",
    "*Power* is the fraction of related tables in which a test detects the relation.",
    "The *adjusted GIGR*, or GIGR *adjusted for chance*, averages 0 for unrelated clusterings.",
)
_TESTS = {
    "gigr": "GIGR clusters each table once, as in the notes, and is tested by permutation.",
    "table_gigr": "Multiscale GIGR, the default of table_gigr, pools chi-square statistics over "
    "clusterings and directions.",
    "canonical_correlation": "Canonical correlation is tested by Bartlett's statistic; it takes "
    "categories as indicators, and cannot take sequences.",
    "distance_correlation hsic mgc": "Distance correlation, HSIC (a Gaussian kernel of the median "
    "distance) and MGC see standardised columns, and are tested by permutation.",
    "hsic_aggregated": "Aggregated HSIC pools each single column and all columns, at half, once "
    "and twice the median distance.",
}
_ROWS = 500
_MEASURES = {"value": "x for y", "reverse": "y for x", "adjusted": "x for y, adjusted for chance"}


def describe_design(results: Results) -> str:
    used = set(results.table["method"])
    tests = [text for names, text in _TESTS.items() if used & set(names.split())]
    if data := results.sweep.data:
        source = "the two tables of a generator" if data.call else "a table against its labels"
        return " ".join([f"Each replicate tests {source}.", *tests])
    relations = "; ".join(_RELATIONS[name] for name in results.table["relation"].unique())
    if results.table["rotation"].any():
        tests.insert(0, "A rotation turns x in random orthogonal planes, which mixes its columns.")
    return " ".join([f"Each replicate draws two tables, x and y: {relations}.", *tests])


def build_drawings(results: Results) -> list[Drawing]:
    measures = results.select_rows(method="gigr").rename(columns=_MEASURES)
    kept = [column for column in measures if column not in _MEASURES.values()]
    measures = measures.melt(kept, var_name="measure", value_name="gigr")
    others = [axis for axis in results.axes if axis != "relation"]
    panel = "relation" if others and "relation" in results.axes else None
    asked = results.sweep.questions
    full = not asked or "rivals" in asked or results.has_external_methods
    picture = _plot_relations(results) if full and not results.sweep.data else None
    figures = [picture] if picture else []
    for axis in others or ["relation"]:
        # Along k, the values get the next figure; beside other tests, they compare with nothing.
        valued = "value" in results.table and results.table["value"].notna().all()
        scores = ["detected", "value"] if valued and axis != "k" else ["detected"]
        figures.append(
            along(
                results,
                axis,
                results.labels(*scores),
                title=f"GIGR beside other tests of dependence, by {format_label(axis)}",
                caption="For independent tables, every detection is false."
                * ("independent" in set(results.table["relation"])),
                panel=panel,
                optional=not full,
            )
        )
        if axis in ("relation", "k") and len(measures):
            figures.append(
                along(
                    results,
                    axis,
                    {"gigr": "GIGR"},
                    title=f"GIGR both ways and adjusted, by {format_label(axis)}",
                    caption="Both directions share their information, but divide it by the "
                    "entropy of the side that is predicted.",
                    name=f"gigr_{axis}",
                    series=["measure"],
                    panel=panel,
                    table=measures,
                    optional=bool(asked) and axis == "k",
                )
            )
    return figures


def _plot_relations(results: Results) -> Drawing | None:
    """Plot an example of each numeric relation, at the sweep's lowest noise."""
    noise, rng, views = results.table["noise"].min(), np.random.default_rng(0), []
    for name in results.table["relation"].unique():
        x, y = map(np.asarray, RELATIONS[name](rng, _ROWS, noise))
        if x.dtype.kind == y.dtype.kind == "f":
            second = x[:, 1] if x.shape[1] > 1 else np.nan
            views.append(
                pd.DataFrame({"relation": name, "x1": x[:, 0], "x2": second, "y": y[:, 0]})
            )
    if not views:
        return None
    data = pd.concat(views).round(3)
    colours = " Where x has several columns, two are shown, and y is the colour, from blue to red."
    return Drawing(
        f"{results.name}_relations",
        "The relations between x and y",
        f"An example of each, with {_ROWS} rows at noise {noise:g}."
        + colours * bool(data["x2"].notna().any()),
        data,
        _draw_relations,
        (max(4.0, 1.25 * len(views)), 1.5),
    )


def _draw_relations(figure: Figure, points: pd.DataFrame) -> None:
    views = points.groupby("relation", sort=False)
    for ax, (name, view) in zip(
        create_panels(figure, len(views), 6, ems=9, height=8), views, strict=True
    ):
        several = view["x2"].notna().any()
        style: dict[str, Any] = {"c": view["y"], "cmap": "RdBu_r"} if several else {"c": PALETTE[0]}
        x_name, y_name, size = ("x1", "x2", 7) if several else ("x1", "y", 3)
        ax.scatter(view[x_name], view[y_name], size, linewidths=0, rasterized=True, **style)
        ax.set(title=format_label(name), xticks=[], yticks=[], xlabel=x_name, ylabel=y_name)


PRESENTATION = Presentation(
    "What dependence between two tables does GIGR see, and how fine should its clusters be?",
    describe_design,
    build_drawings,
    terms=_TERMS,
    axes={
        "k": "clusters in each table, k",
        "irrelevant": "irrelevant columns",
        "rotation": "rotation of x, in degrees",
    },
)
