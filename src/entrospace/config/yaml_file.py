"""A schema-aware YAML loader: a repeated key is an error, and 1e-3 is a number."""

import copy
import io
import itertools
import re
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml

from entrospace.config.validation_errors import get_model_fields
from entrospace.errors import InputError

MAX_FILE_BYTES = 1_000_000
# These two hold after every alias is expanded.
MAX_NODES = 200_000
MAX_CHARACTERS = 10_000_000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")


def parse_scalar(text: str) -> int | float | str:
    """
    >>> [parse_scalar(text) for text in ("1e-3", "1e4", "010", "ten")]
    [0.001, 10000, 10, 'ten']
    """
    if not _NUMBER.match(text):
        return text
    if text.lstrip("+-").isdigit():
        return int(text)
    value = float(text)
    return int(value) if "e" in text.lower() and value.is_integer() else value


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0] and _NUMBER.match(value):
            return "!number"
        return super().resolve(kind, value, implicit)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(
                    f"the key {name} is repeated, on lines {lines[name]} and {line}"
                )
            lines[name] = line
        return node


_Loader.add_constructor("!number", lambda loader, node: parse_scalar(node.value))


class _Dumper(yaml.SafeDumper):
    """Also serializes the subclasses of dict that Snakemake creates, and paths."""


_Dumper.add_multi_representer(dict, yaml.SafeDumper.represent_dict)
_Dumper.add_multi_representer(PurePath, lambda dumper, path: dumper.represent_str(str(path)))


def read_mapping(values: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """Convert and limit already parsed `values` as if they had been read from a file."""
    try:
        text = yaml.dump(dict(values), Dumper=_Dumper, sort_keys=False)
    except yaml.YAMLError as error:
        raise InputError(f"expected only YAML values: {error}") from None
    return dict(_load_document(text, model))


def read_yaml(path: Path, model: Any = Any) -> dict[str, Any]:
    """Read a YAML mapping. Where `model` expects text, `007` or `no` stays as typed."""
    with path.open("rb") as file:
        source = io.BytesIO(file.read(MAX_FILE_BYTES + 1))
    if len(source.getvalue()) > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    source.name = str(path)
    values = _load_document(source, model)
    if not isinstance(values, dict):
        raise InputError(f"expected keys with values, such as `seed: 1`, got {values!r:.40}")
    return values


def read_entry(entry: str, model: Any) -> dict[str, Any]:
    """Parse KEY=VALUE from the command line by the rules of a file."""
    key, _, text = entry.partition("=")
    expected = get_model_fields(model).get(key, Any)
    return {key: text if expected is str else _load_document(text, expected)}


def _load_document(source: str | io.BytesIO, expected: Any) -> Any:
    try:
        loader = _Loader(source)
        if node := loader.get_single_node():
            _measure_expansion(node, {})
            _retag_scalars(loader, node, expected)
            return loader.construct_document(node)
    except yaml.YAMLError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError("an alias stands inside its own anchor, or nesting is too deep") from None
    return None


def _measure_expansion(node: yaml.Node, sizes: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Count the nodes and characters that `node` expands to, visiting each anchor once."""
    if isinstance(node, yaml.ScalarNode):
        return 1, len(node.value)
    if id(node) not in sizes:
        is_mapping = isinstance(node, yaml.MappingNode)
        children = itertools.chain.from_iterable(node.value) if is_mapping else node.value
        parts = [_measure_expansion(child, sizes) for child in children]
        node_count, character_count = sizes[id(node)] = (
            1 + sum(count for count, _ in parts),
            sum(count for _, count in parts),
        )
        if node_count > MAX_NODES or character_count > MAX_CHARACTERS:
            raise InputError(
                f"line {node.start_mark.line + 1}: with its aliases expanded, the config exceeds "
                f"the limit of {MAX_NODES:,} values or {MAX_CHARACTERS:,} characters"
            )
    return sizes[id(node)]


def _retag_scalars(loader: _Loader, node: yaml.Node, expected: Any) -> None:
    """Tag scalars as text where `expected` allows only text, else numerals as numbers."""
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        node.value = list(node.value)
        has_generator = _has_generator(loader, node)
        for i, (key, value) in enumerate(node.value):
            name = str(key.value)
            node.value[i] = key, (value := copy.copy(value))  # An alias may share it.
            # The arguments of a method or a generator stay as YAML reads them.
            if name in ("vary", "fixed") and name in get_model_fields(expected):
                if not has_generator:
                    _retag_study_settings(loader, value)
            elif not (name in ("settings", "best_of") and name in get_model_fields(expected)):
                _retag_scalars(loader, value, _get_value_type(expected, name))
    elif isinstance(node, yaml.SequenceNode):
        node.value = list(map(copy.copy, node.value))
        for item in node.value:
            _retag_scalars(loader, item, expected)
    elif not _collect_leaf_types(expected) & {int, float, bool, Any} and not node.tag.endswith(
        ":null"
    ):
        node.tag = loader.DEFAULT_SCALAR_TAG
    elif _NUMBER.match(node.value):
        node.tag = "!number"


def _has_generator(loader: _Loader, sweep: yaml.MappingNode) -> bool:
    for key, data in sweep.value:
        if key.value == "data" and isinstance(data, yaml.MappingNode):
            loader.flatten_mapping(data)
            return any(k.value == "call" and not v.tag.endswith(":null") for k, v in data.value)
    return False


def _retag_study_settings(loader: _Loader, node: yaml.Node) -> None:
    """Retag the entries of `vary` or `fixed`, except those of the form METHOD.SETTING."""
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        node.value = [(key, copy.copy(value)) for key, value in node.value]
        for key, value in node.value:
            if "." not in str(key.value):
                _retag_scalars(loader, value, Any)


def _get_value_type(expected: Any, key: str) -> Any:
    for kind in (expected, *get_args(expected)):
        if get_origin(kind) is dict:
            return get_args(kind)[1]
    return get_model_fields(expected).get(key, Any)


def _collect_leaf_types(kind: Any) -> set[Any]:
    """Collect the non-generic types inside `kind`."""
    if get_origin(kind) is Annotated:
        return _collect_leaf_types(get_args(kind)[0])
    if get_origin(kind) is Literal:
        return set(map(type, get_args(kind)))
    return set().union(*map(_collect_leaf_types, get_args(kind))) or {kind}
