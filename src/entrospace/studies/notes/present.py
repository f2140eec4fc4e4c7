from dataclasses import replace

import pandas as pd

from entrospace.evaluation.results import Results
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.matrix import build_matrix_drawing
from entrospace.studies.notes import EXPERIMENTS
from entrospace.studies.notes.pictures import draw_method_steps, draw_paper_table

_TITLES = {
    "6.1": "Experiment 6.1: the original data, nested means",
    "6.2": "Experiment 6.2: clusters moved to lower density, nested means",
    "6.3": "Experiment 6.3: the data of 6.2, equal-count classes",
}


def describe_design(results: Results) -> str:
    return (
        "In 10,000 rows of 15 standard normal variables, 1000 rows cluster in V3-V5 and 1500 "
        "others in V8-V12. Each variable is cut into 16 classes, and each pair's table gives one "
        "MCE: 1 for unrelated variables with even classes, 0 where each determines the other."
    )


def build_drawings(results: Results) -> list[Drawing]:
    name = results.name
    examples = {settings.experiment: example for settings, example in results.exhibits}
    # The clusters are easiest to point at where they lie away from the centre.
    featured = max(examples, key=lambda experiment: EXPERIMENTS[experiment][0])
    matrices = [
        build_matrix_drawing(
            example.matrix,
            f"{name}_{experiment.replace('.', '_')}",
            _TITLES[experiment],
            "The MCE of each pair in the first replicate, in the note's SVD order and colours.",
            order="svd",
        )
        for experiment, example in examples.items()
    ]
    last = [*examples][-1]
    suppressed = build_matrix_drawing(
        examples[last].matrix,
        f"{name}_suppressed",
        f"Experiment {last} in optimal leaf order, as 1 - MCE",
        "As Carr was tempted to show it, with every MCE above 0.98 left blank.",
        suppress=True,
        complement=True,
    )
    kinds = [
        results.table.assign(pairs=label, mce=results.table[score])
        for score, label in results.labels().items()
    ]
    means = along(
        results,
        "pairs",
        {"mce": "Mean MCE"},
        title="Mean MCE by kind of pair",
        caption="The lower the MCE of a kind of pair beside that of noise, the more it stands out.",
        name="means",
        series=["experiment"],
        table=pd.concat(kinds),
    )
    return [
        draw_method_steps(f"{name}_method", examples[featured], EXPERIMENTS[featured][1]),
        draw_paper_table(f"{name}_paper_table"),
        *(replace(matrix, size=(5.4, 4.7)) for matrix in (*matrices, suppressed)),
        means,
    ]


PRESENTATION = Presentation("Do Carr's experiments replicate?", describe_design, build_drawings)
