"""Validation across the keys of a config, before any job runs."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from entrospace.config.data import TABLE, GeneratorSettings
from entrospace.config.external_code import check_data, check_method, check_score
from entrospace.config.figure_checks import check_figures
from entrospace.config.limits import check_sweep_sizes
from entrospace.config.model import PROJECT, Config, Dataset, read_config
from entrospace.config.questions import check_questions
from entrospace.config.study import COST_LABELS, Study, find_study
from entrospace.config.sweeps import Sweep, get_axis_method
from entrospace.config.validation_errors import (
    describe_unknown_name,
    parse_model,
    require_known_name,
)
from entrospace.errors import InputError, prefix_input_errors

_RESERVED_COLUMNS = ("sweep", "cell", "replicate", "seed", "error", "chosen", "score", "seconds")
_SUMMARY_COLUMNS = ("mean", "low", "high", "count")
_DERIVED_COLUMNS = (*_SUMMARY_COLUMNS, "method", "entry", "gain", "gain_in", "at")


def load_config(
    files: Sequence[Path] = (),
    overrides: Sequence[str] = (),
    *,
    values: Mapping[str, Any] | None = None,
) -> Config:
    """Read and validate a config. An InputError names the invalid key."""
    sources = ", ".join(map(str, [*files, *overrides])) or "config/config.yaml"
    with prefix_input_errors(f"Invalid config ({sources if values is None else 'of the module'})"):
        config = read_config(files, overrides, values=values)
        check_sweep_sizes(config.sweeps)
        if not config.names:
            raise InputError("sweeps: expected at least one sweep or dataset, got none")
        _require_unique("name", [name.lower() for name in config.targets])
        if reserved := set(config.targets) & list_rule_names():
            raise InputError(f"name: {reserved.pop()!r} is a rule of the workflow; choose another")
        for sweep in config.sweeps:
            with prefix_input_errors(f"sweep {sweep.name!r}"):
                _check_sweep(sweep)
        for dataset in config.datasets:
            with prefix_input_errors(f"dataset {dataset.name!r}"):
                _check_dataset(dataset)
        check_figures(config)
    return config


def list_rule_names() -> set[str]:
    """List the workflow's rules. A sweep becomes a rule, so these names are reserved."""
    files = [PROJECT / "Snakefile", *PROJECT.glob("workflow/rules/*.smk")]
    return {n for file in files for n in re.findall(r"^rule (\w+):", file.read_text("utf-8"), re.M)}


def _require_unique(key: str, values: Iterable[object]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise InputError(f"{key}: {value!r} is repeated")


def _require_known_names(key: str, kind: str, words: Iterable[str], valid: Iterable[str]) -> None:
    valid = list(valid)
    with prefix_input_errors(key):
        for word in words:
            require_known_name(kind, word, valid)


def _check_sweep(sweep: Sweep) -> None:
    with prefix_input_errors("study"):
        study = find_study(sweep.study)
    if sweep.data:
        with prefix_input_errors("data"):
            if study.table_settings is None:
                raise InputError(f"the {sweep.study} study makes its own data")
            check_data(sweep.data)
    _check_keys(sweep, study)
    _check_cells(sweep)
    _check_methods(sweep, study)
    _check_scores(sweep, study)
    if sweep.score:
        if not study.ranked_by:
            raise InputError(f"score: the {sweep.study} study ranks no methods")
        _require_known_names("score", "score", [sweep.score], sweep.load_scores())
    if sweep.questions:
        _require_known_names(
            "questions", "question", sweep.questions, [c.key for c in study.claims.load()]
        )
        check_questions(sweep)


def _check_scores(sweep: Sweep, study: Study) -> None:
    _require_unique("scores", [score.name for score in sweep.scores])
    for score in sweep.scores:
        columns = {*_RESERVED_COLUMNS, *_DERIVED_COLUMNS, *COST_LABELS, *study.groups}
        columns |= {*study.scores.load(), *sweep.expand_cells()[0].settings.model_dump()}
        with prefix_input_errors(f"score {score.name!r}"):
            if score.name in columns:
                raise InputError("name: the results have a column of this name; choose another")
            check_score(score)


def _check_cells(sweep: Sweep) -> None:
    for axis, values in sweep.vary.items():
        if axis in sweep.fixed:
            raise InputError(f"{axis} is in both vary and fixed")
        if not values:
            raise InputError(f"vary.{axis}: expected at least one value, got []")
        if "." in axis:
            _require_unique(f"vary.{axis}", [json.dumps(value) for value in values])
    axes = sweep.get_data_axes()
    methods, model = sweep.get_methods(), sweep.get_settings_model()
    seen = set()
    for point in sweep.expand_points():
        location = ", ".join(f"{axis}={point[axis]}" for axis in axes)
        with prefix_input_errors(f"at {location}" if location else "fixed"):
            if (text := (settings := parse_model(model, point)).model_dump_json()) in seen:
                raise InputError("vary: expected distinct cells, but this one is repeated")
            seen.add(text)
            settings.check([method.name for method in methods if not method.is_external])


def _check_methods(sweep: Sweep, study: Study) -> None:
    methods = sweep.get_methods()
    _require_unique("methods", [method.name for method in methods])
    for name in (m.name for m in methods if not m.is_external and m.name not in study.methods):
        hint = 'An external method is written {name: NAME, call: "FILE.py:FUNCTION"}'
        cause = describe_unknown_name("method", name, study.methods)
        raise InputError(
            f"methods: {cause}. {hint}" if study.accepts_external_methods else f"methods: {cause}"
        )
    for method in methods:
        with prefix_input_errors(f"method {method.name!r}"):
            if method.is_external and method.name in {*study.methods} - {*study.replaceable}:
                raise InputError("name: a built-in method has this name; choose another")
            if both := {f"{method.name}.{name}" for name in method.best_of} & sweep.vary.keys():
                raise InputError(f"best_of: {both.pop()} is also an axis")
            for variant in sweep.expand_variants(method)[: 1 if method.is_external else None]:
                check_method(variant, study)


def _check_keys(sweep: Sweep, study: Study) -> None:
    """Require each key of `vary` and `fixed` to be a setting of the data or of a method."""
    model, methods = sweep.get_settings_model(), [method.name for method in sweep.get_methods()]
    for key, names in (("vary", sweep.vary), ("fixed", sweep.fixed)):
        _require_known_names(
            key, "method", [get_axis_method(name) for name in names if "." in name], methods
        )
        columns = _RESERVED_COLUMNS + _SUMMARY_COLUMNS * (key == "vary")
        data_keys = [name for name in names if "." not in name]
        if not issubclass(model, GeneratorSettings):
            _require_known_names(
                key, "key", data_keys, [name for name in model.model_fields if name != TABLE]
            )
        elif reserved := set(data_keys) & {*columns, *study.groups, *study.scores.load()}:
            raise InputError(
                f"{key}: the results have a column {reserved.pop()}; rename the setting"
            )


def _check_dataset(dataset: Dataset) -> None:
    if bool(dataset.path) == bool(dataset.sklearn):
        given = "both" if dataset.path else "neither"
        raise InputError(f"expected exactly one of 'path' or 'sklearn', got {given}")
    if dataset.path and not Path(dataset.path).is_file():
        raise InputError(f"path: there is no file {dataset.path}")
