"""The text and the figure of a boundary sweep's section."""

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.studies.boundary.pictures import AXES, make_boundary_drawing
from entrospace.studies.recovery.present import PRESENTATION as RECOVERY

_TERMS = (
    "The *detection boundary* is the number of cluster rows at which a method finds the cluster's "
    "variables (Jaccard index above 0.5) in 80% of tables.",
    "The *ideal scan* counts the rows in every box of the cluster's width, in every subset of as "
    "many variables as the cluster has. It is a benchmark by formula, too costly to run.",
    *RECOVERY.terms,
)


def describe_design(results: Results) -> str:
    cells = [dict(cell.settings) for cell in results.sweep.expand_cells()]
    cells = [cell for cell in cells if not cell["change"]] or cells

    def format_values(setting: str) -> str:
        return " or ".join(dict.fromkeys(format_label(cell[setting]) for cell in cells))

    methods = format_list([format_label(method.name) for method in results.sweep.get_methods()])
    return (
        f"The data have {format_values('rows')} rows and {format_values('variables')} variables of "
        f"{format_values('background')} background, and one Gaussian cluster of sd "
        f"{format_values('sd')} in {format_values('cluster_variables')} variables. Its centre is "
        f"drawn for each table from an interval of width {format_values('centre_range')} around "
        f"{format_values('centre')}. Each replicate is one trial of an adaptive run, whose cluster "
        f"size depends on the method's earlier outcomes. The methods are {methods}."
    )


def build_drawings(results: Results) -> list[Drawing]:
    return [make_boundary_drawing(results)]


PRESENTATION = Presentation(
    "How small a cluster can each method find?",
    describe_design,
    build_drawings,
    terms=_TERMS,
    axes=AXES,
)
