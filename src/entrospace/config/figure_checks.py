"""Validation of the key `figures` against the sweeps."""

from collections import Counter

from entrospace.config.model import Config, CustomFigure, FigureOptions
from entrospace.config.study import COST_LABELS, find_study
from entrospace.config.sweeps import Sweep
from entrospace.config.validation_errors import describe_unknown_name, require_known_name
from entrospace.errors import InputError, prefix_input_errors
from entrospace.plotting.mathtext import find_formulas


def check_figures(config: Config) -> None:
    figures, sweeps = config.figures, {sweep.name: sweep for sweep in config.sweeps}
    for name in figures.each:
        if config.find_figure_owner(name) is None:
            start = describe_unknown_name("sweep", name.partition("_")[0], config.names)
            raise InputError(f"figures.each.{name}: a figure is named SWEEP_PART; {start}")
    options_by_key: dict[str, FigureOptions] = {"figures": figures}
    options_by_key |= {f"figures.each.{name}": options for name, options in figures.each.items()}
    for figure in figures.custom:
        options_by_key[key := f"figures.custom.{figure.name}"] = figure
        with prefix_input_errors(key):
            _check_custom_figure(figure, sweeps[require_known_name("sweep", figure.sweep, sweeps)])
    for key, options in options_by_key.items():
        _check_options(key, options, config)


def _check_options(key: str, options: FigureOptions, config: Config) -> None:
    with prefix_input_errors(f"{key}.methods"):
        for name in options.methods or []:
            methods = {method.name: None for s in config.sweeps for method in s.get_methods()}
            require_known_name("method", name, methods)
    with prefix_input_errors(f"{key}.scores"):
        for name in options.scores or []:
            scores = {score: None for sweep in config.sweeps for score in sweep.load_scores()}
            require_known_name("score", name, scores)
    for name, colour in (options.colours or {}).items():
        from matplotlib.colors import is_color_like

        if not is_color_like(colour):
            raise InputError(
                f'{key}.colours.{name}: {colour!r} is not a colour, such as teal or "#0072B2"'
            )
    if options.font:
        from matplotlib import font_manager

        fonts = sorted({*font_manager.get_font_names(), *font_manager.font_family_aliases})
        with prefix_input_errors(f"{key}.font"):
            require_known_name("font", options.font, fonts)
    texts = {f"labels.{name}": text for name, text in (options.labels or {}).items()}
    for name, text in (texts | {"title": options.title or ""}).items():
        with prefix_input_errors(f"{key}.{name}"):
            check_formulas(text)


def check_formulas(text: str) -> None:
    for formula in find_formulas(text):
        from matplotlib.mathtext import MathTextParser

        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1].partition(": ")[2]
            raise InputError(f"expected mathtext, got {formula!r}: {cause}") from None


def _check_custom_figure(figure: CustomFigure, sweep: Sweep) -> None:
    is_map = figure.kind == "heatmap"
    if is_map and not (figure.value and isinstance(figure.y, str)):
        raise InputError("kind: heatmap requires one setting in y, and the score in value")
    for key, hint in (("hue", "col") if is_map else ("value", "y"), ("scores", "y or value")):
        if getattr(figure, key):
            raise InputError(f"{key}: not valid for kind {figure.kind}; use {hint}")
    if (
        figure.limits
        and not (0 if figure.y_scale == "log" else -1e308) < figure.limits[0] < figure.limits[1]
    ):
        expected = "0 < low < high" if figure.y_scale == "log" else "low < high"
        raise InputError(f"limits: expected {expected}, got {list(figure.limits)}")

    scores, study = sweep.load_scores(), find_study(sweep.study)
    means = [name for name, score in scores.items() if not (score.estimator or is_map)]
    settings = [
        *sweep.expand_cells()[0].settings.model_dump(),
        *study.groups,
        *sweep.get_method_axes(),
    ]
    keys = {
        "x": [figure.x],
        "y": [str(figure.y)] * is_map,
        "hue": figure.hue_names,
        "col": [figure.col] if figure.col else [],
    }
    for key, names in (keys | {"where": list(figure.where)}).items():
        with prefix_input_errors(key):
            for name in names:
                require_known_name("column", name, settings + means * (key == "x"))
    with prefix_input_errors("value" if is_map else "y"):
        for name in figure.score_names:
            require_known_name("score", name, [*scores, *COST_LABELS])
    counts = Counter([*(name for names in keys.values() for name in names), *figure.score_names])
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"expected distinct columns, got {repeated[0]!r} more than once")

    if "method" in figure.where and study.methods:
        with prefix_input_errors("where.method"):
            for name in figure.list_values("method"):
                require_known_name("method", name, [m.name for m in sweep.get_methods()])
    if not figure.select_cells(sweep):
        raise InputError(f"where: no cell of the sweep has {figure.where}; it varies {sweep.vary}")
