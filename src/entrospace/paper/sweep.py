"""Report of one sweep: its figures, findings and summary tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from entrospace.config.labels import disambiguate_figure_labels, disambiguate_labels
from entrospace.config.model import Figures
from entrospace.config.validation_errors import describe_unknown_name
from entrospace.display_names import CUSTOM_LABELS, format_label, format_record_names
from entrospace.errors import InputError, prefix_input_errors
from entrospace.evaluation.claims import MIN_REPLICATES, Claim, Finding
from entrospace.evaluation.comparison import compare_methods
from entrospace.evaluation.results import Results
from entrospace.formatting import format_count, format_list
from entrospace.paper import comparison
from entrospace.paper.charts import along, describe_replicates
from entrospace.paper.custom_figures import build_custom_drawing
from entrospace.paper.rankings import build_ranking_blocks
from entrospace.paper.summary import build_sweep_files
from entrospace.plotting.drawing import Drawing, FigureOptions, RenderedFigure, render_drawing
from entrospace.reporting.page import Block, Section
from entrospace.runtime.processes import map_in_forks

_MAX_LISTED_VALUES = 12
_MAX_METHODS_IN_TITLE = 2
# For a question whose requirements the design meets, but the results do not. It has no figure.
_UNANSWERED = Finding(
    "not settled",
    "The sweep asks this question, but too few of its results meet the conditions of the test.",
    "",
    "Add replicates or cells; the sweep of the full study that asks it has a design that works.",
)


@dataclass(frozen=True)
class Presentation:
    """Text and figures of a study: its `question`, and the `method` and `drawings` of a sweep.

    `terms` are sentences that each define a *term*, shown at its first occurrence. `axes` maps
    settings to labels. With `compares`, a sweep without `questions` is reported as a method
    comparison. `resolve_settings` replaces requested settings by the values used.
    """

    question: str
    method: Callable[[Results], str]
    drawings: Callable[[Results], Sequence[Drawing]]
    terms: Sequence[str] = ()
    axes: Mapping[str, str] = field(default_factory=dict)
    compares: bool = False
    resolve_settings: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy


@dataclass(frozen=True, eq=False)
class SweepReport:
    """Content of the report on one sweep. A user sweep is a comparison that opens the page.

    `figures` is keyed by name, `findings` by "STUDY.CLAIM" and `files` by path.
    `comparison_figures` starts with the ranking; `evidence_figures` serve only a finding.
    """

    name: str
    study: str
    title: str
    question: str
    is_user_sweep: bool
    design: str
    terms: Sequence[str]
    comparison: Sequence[Block]
    figures: Mapping[str, RenderedFigure]
    comparison_figures: Sequence[str]
    evidence_figures: Sequence[str]
    findings: Mapping[str, Finding]
    files: Mapping[str, bytes]


@dataclass(frozen=True, eq=False)
class TableReport:
    """Section on a scanned table, with its files other than figures by path."""

    section: Section
    files: Mapping[str, bytes]


def build_sweep_report(figures: Figures, results: Results) -> SweepReport:
    """Test the claims that the sweep requests, and render its figures."""
    methods = [method.name for method in results.sweep.get_methods()]
    figures = disambiguate_figure_labels(methods, figures)
    with CUSTOM_LABELS.set(disambiguate_labels(methods, {})):
        return _build_report(figures, results)


def _build_report(figures: Figures, results: Results) -> SweepReport:
    sweep, presentation = results.sweep, results.study.presentation.load()
    claims = results.study.claims.load()
    # On external data, a claim is tested only on request.
    tests_all = sweep.questions is None and sweep.data is None
    requested = [claim for claim in claims if tests_all or claim.key in (sweep.questions or ())]
    tested = {claim.key: finding for claim in requested if (finding := _test_claim(claim, results))}
    defaults = {drawing.name: drawing for drawing in presentation.drawings(results)}
    defaults |= {d.name: d for d in _plot_custom_scores(results, list(defaults.values()))}
    is_user_sweep = results.has_external_methods or bool(sweep.scores)
    is_user_sweep |= presentation.compares and not sweep.questions
    ranks = {}
    if compared := compare_methods(results):
        drawings = comparison.build_comparison_drawings(compared)
        ranks = {d.name: replace(d, optional=not is_user_sweep) for d in drawings}
    # The option `scores` does not apply to the figure of a finding.
    cited = [finding.figure for finding in tested.values()]
    evidence = {d.name: replace(d, with_scores=None) for d in cited if isinstance(d, Drawing)}
    needed = {finding.figure_name for finding in tested.values()}
    if _UNANSWERED in tested.values():
        needed |= defaults.keys()
    custom = {}
    for figure in figures.custom:
        with prefix_input_errors(f"figures.custom.{figure.name}"):
            if figure.name in needed:
                raise InputError("name: the figure of a claim has this name; choose another")
            methods = figures.resolve_options(figure.name).get("methods", ())
            custom[figure.name] = build_custom_drawing(results, figure, methods)
    # Custom figures come first, and replace built-in ones of the same name.
    drawings = [
        replace(drawing, optional=False) if name in needed else drawing
        for name, drawing in (custom | defaults | ranks | evidence | custom).items()
    ]
    return SweepReport(
        name=sweep.name,
        study=sweep.study,
        title=sweep.title or _format_title(results, compared is not None),
        question=presentation.question,
        is_user_sweep=is_user_sweep,
        design=f"{presentation.method(results)} {_describe_design(results)}",
        terms=list(presentation.terms),
        comparison=build_ranking_blocks(results, compared),
        figures={figure.name: figure for figure in render_drawings(drawings, figures)},
        comparison_figures=list(ranks),
        evidence_figures=[name for name in evidence if name not in defaults],
        findings={
            f"{sweep.study}.{key}": replace(finding, figure=finding.figure_name)
            for key, finding in tested.items()
        },
        files=build_sweep_files(results, compared, figures.labels or {}),
    )


def _plot_custom_scores(results: Results, drawings: Sequence[Drawing]) -> list[Drawing]:
    """Plot along each axis the custom scores that none of the study's `drawings` shows."""
    data = [drawing.data for drawing in drawings if not drawing.optional]
    plotted = {name for summary in data for name in summary.get("score", ())}
    axes: list[str | None] = [*results.axes] or [None]
    return [
        along(
            results,
            axis,
            results.labels(name),
            title=results.scores[name].label + f", by {format_label(axis)}" * bool(axis),
            name="_".join(filter(None, [name, axis])),
        )
        for name in (score.name for score in results.sweep.scores)
        if name not in plotted and results.table[name].notna().any()
        for axis in axes
    ]


def _format_title(results: Results, has_comparison: bool) -> str:
    methods = results.sweep.get_methods()
    external = [format_label(method.name) for method in methods if method.is_external]
    if not has_comparison or len(methods) < 2:
        return f"The sweep {results.name}"
    if 0 < len(external) < min(len(methods), _MAX_METHODS_IN_TITLE + 1):
        others = format_count(len(methods) - len(external), "other method")
        return f"The sweep {results.name}: {format_list(external)} beside {others}"
    return f"The sweep {results.name}: {len(methods)} methods compared"


def _describe_design(results: Results) -> str:
    axes = [
        f"{format_label(axis)} ({_format_levels(results.table[axis])})" for axis in results.axes
    ]
    if not axes:
        return f"There are {describe_replicates(results)}."
    cells = f"{results.table['cell'].nunique():,} conditions of {describe_replicates(results)}"
    return f"The sweep varies {format_list(axes)}: {cells} each."


def _format_levels(column: pd.Series) -> str:
    values = [format_label(value) for value in format_record_names(column).unique()]
    if len(values) > _MAX_LISTED_VALUES:
        return f"{len(values)} values, from {values[0]} to {values[-1]}"
    return ("; " if any(", " in value for value in values) else ", ").join(values)


def render_drawings(drawings: Sequence[Drawing], figures: Figures) -> list[RenderedFigure]:
    """Render each drawing with its options from the config."""
    names = [drawing.name for drawing in drawings]
    if unknown := [name for name in figures.each if name not in names]:
        raise InputError(f"figures.each: {describe_unknown_name('figure', unknown[0], names)}")
    tasks = []
    for drawing in drawings:
        options = figures.resolve_options(drawing.name)
        if (scores := options.pop("scores", None)) and drawing.with_scores:
            drawing = replace(drawing.with_scores(scores) or drawing, optional=drawing.optional)
        data = drawing.data
        methods = options.pop("methods", ())
        if "method" in data and (chosen := data["method"].isin(methods)).any():
            data = data[chosen]
        if len(data) and (not drawing.optional or drawing.name in figures.each):
            tasks.append((replace(drawing, data=data), FigureOptions(**options)))
    return map_in_forks(lambda task: render_drawing(*task), tasks)


def _test_claim(claim: Claim, results: Results) -> Finding | None:
    finding = claim.test(results)
    if finding is None and claim.key in (results.sweep.questions or ()):
        return _UNANSWERED
    # A claim on fixed tables counts those tables, whatever the number of their permutations.
    if finding is None or results.has_fixed_tables or results.sweep.replicates >= MIN_REPLICATES:
        return finding
    reason = f"A verdict needs {MIN_REPLICATES} replicates or more."
    return replace(finding, verdict="not settled", conditions=f"{finding.conditions} {reason}")
