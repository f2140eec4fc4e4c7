"""Validation error messages: the key, the cause, and the closest valid name."""

import dataclasses
import difflib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from entrospace.config.settings import StrictModel
from entrospace.errors import InputError


def describe_unknown_name(kind: str, word: object, valid: Iterable[str]) -> str:
    """
    >>> describe_unknown_name("key", "sead", ["seed", "sweeps"])
    "unknown key 'sead'; did you mean 'seed'? Valid: seed, sweeps"
    >>> describe_unknown_name("key", "params", ["name", "settings"])
    "unknown key 'params'. Valid: name, settings"
    """
    valid = list(valid)
    return f"{suggest_name(kind, word, valid)} Valid: {', '.join(valid) or 'none'}"


def suggest_name(kind: str, word: object, valid: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(word), list(valid), n=1)
    nearest += [name for name in valid if name.lower().startswith(str(word).lower())]
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    return f"unknown {kind} {word!r}{hint}"


def require_known_name(kind: str, word: str, valid: Collection[str]) -> str:
    """Return `word` if it is in `valid`, else raise an InputError that suggests a name."""
    if word not in valid:
        raise InputError(describe_unknown_name(kind, word, valid))
    return word


def parse_model[Model: StrictModel](model: type[Model], values: Any) -> Model:
    """Validate `values` as `model`. An InputError starts with the invalid key."""
    try:
        return model.parse(values)
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] == "missing")
    path, siblings = _resolve_location(model, error["loc"])
    context = error.get("ctx", {})
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        cause = describe_unknown_name("key", error["loc"][-1], siblings)
    elif error["type"] == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        cause = describe_unknown_name("value", error["input"], choices)
    elif error["type"] == "string_pattern_mismatch":
        cause = f"expected only letters, digits, _ and -, got {error['input']!r}"
    elif error["type"] == "value_error":
        cause = str(context["error"])
    elif error["type"] == "missing":
        cause = "this key is required"
    else:
        expected = error["msg"].replace("Input ", "").replace("valid array", "list")
        cause = f"{expected.replace('an object', 'keys with values')}, not {error['input']!r}"
    raise InputError(f"{path}: {cause}" if path else cause)


def _resolve_location(model: Any, location: Sequence[int | str]) -> tuple[str, list[str]]:
    """Format a Pydantic location as a key path, and list the valid keys at its end."""
    path, siblings, annotation = "", [], model
    for part in location:
        fields = get_model_fields(annotation)
        if isinstance(part, int):
            path += f"[{part}]"
        elif getattr(annotation, "__origin__", None) is dict:
            path, annotation = f"{path}.{part}", get_args(annotation)[1]
        elif fields:  # Any other part names a member of a union.
            path, siblings, annotation = f"{path}.{part}", list(fields), fields.get(part)
    return path.removeprefix("."), siblings


def get_model_fields(annotation: Any) -> dict[str, Any]:
    """Return the field types of the first model or dataclass in `annotation`."""
    if dataclasses.is_dataclass(annotation):
        return {field.name: field.type for field in dataclasses.fields(annotation)}
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {name: field.annotation for name, field in annotation.model_fields.items()}
    return next(filter(None, map(get_model_fields, get_args(annotation))), {})
