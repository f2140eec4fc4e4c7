"""Defaults of a study: no claims, and a figure of its main scores along each axis."""

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Claim
from entrospace.evaluation.results import Results
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing


def build_drawings(results: Results) -> list[Drawing]:
    scores = results.labels() or results.labels(*results.scores)
    if not results.axes:
        return [along(results, None, scores, title="Scores")]
    return [along(results, a, scores, title=f"Scores by {format_label(a)}") for a in results.axes]


CLAIMS: list[Claim] = []
PRESENTATION = Presentation(
    "", lambda results: f"The study is {results.sweep.study}.", build_drawings
)
