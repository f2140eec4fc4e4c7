"""Display labels of methods, settings and values."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
import yaml

# Labels from the config, set while a figure or table is rendered.
CUSTOM_LABELS: ContextVar[Mapping[str, str]] = ContextVar("labels", default=MappingProxyType({}))

_MAX_NAME_KEYS = 2
_LABELS = {
    "mce": "G test",
    "mce_threshold": "MCE threshold",
    "find_blocks": "find_blocks",
    "find_clusters": "find_clusters",
    "choose_k": "choose_k",
    "block_kmeans": "k-means per block",
    "block_mixture": "mixture per block",
    "kmeans": "k-means",
    "kmeans++": "k-means++",
    "mixture": "Gaussian mixture",
    "silhouette": "k-means by silhouette",
    "most_stable": "GIGR between restarts",
    "gigr_resampling": "GIGR between subsamples",
    "rand_resampling": "adjusted Rand between subsamples",
    "gap": "gap statistic",
    "gap_maximum": "maximum gap statistic",
    "best_start": "k-means, best start",
    "bayes": "Bayes classifier",
    "dips": "cut at dips",
    "hdbscan": "HDBSCAN",
    "gigr": "GIGR",
    "table_gigr": "multiscale GIGR",
    "hsic": "HSIC",
    "hsic_aggregated": "aggregated HSIC",
    "mgc": "MGC",
    "dna": "DNA",
    "n_classes": "number of classes",
}


def format_label(value: Any, default: str | None = None) -> str:
    """Format a method, setting, score or value for display.

    >>> [format_label(value) for value in ("mce", "nested_means", 0.50, 20_000, None)]
    ['G test', 'nested means', '0.5', '20,000', 'default']
    """
    if pd.isna(value):
        return "default"
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        return f"{value:,.0f}" if abs(float(value)) >= 10_000 else f"{value:g}"
    name = str(value)
    return CUSTOM_LABELS.get().get(name) or default or _LABELS.get(name, name.replace("_", " "))


def format_axis_label(axis: str, default: str | None = None) -> str:
    """Format the name of an axis, including one of the form METHOD.SETTING.

    >>> format_axis_label("mine.max_depth")
    'max depth of mine'
    """
    method, _, setting = axis.rpartition(".")
    qualified = f"{format_label(setting)} of {format_label(method)}" if method else None
    return format_label(axis, default or qualified)


def format_series_name(values: Sequence[Any], columns: Sequence[str] = ()) -> str:
    """Format the key of a series. With `columns`, a number is prefixed by its setting.

    >>> format_series_name(["mine", None, 4], ["method", "classing", "mine.depth"])
    'mine, depth 4'
    """
    settings = [column.rpartition(".")[2] for column in columns] or [""] * len(values)
    return ", ".join(
        f"{format_label(setting) * pd.api.types.is_number(value)} {format_label(value)}".strip()
        for setting, value in zip(settings, values, strict=True)
        if pd.notna(value)
    )


def format_record_names(values: pd.Series) -> pd.Series:
    """Name record-valued settings, such as planted clusters, by the keys in which they differ.

    >>> clusters = pd.Series(["[{rows: 5, sd: 1, k: 3}]", "[{rows: 9, sd: 2, k: 3}]"])
    >>> list(format_record_names(clusters))
    ['rows 5, sd 1', 'rows 9, sd 2']
    """
    records = {value: _parse_records(value) for value in values.unique()}
    if not any(records.values()):
        return values
    keys = dict.fromkeys(key for group in records.values() for record in group for key in record)
    levels = {key: {str([r.get(key) for r in group]) for group in records.values()} for key in keys}
    name_keys = [key for key in keys if len(levels[key]) > 1][:_MAX_NAME_KEYS]

    def format_record(record: Mapping[str, Any]) -> str:
        return ", ".join(f"{key} {record[key]}" for key in name_keys if key in record)

    names = {value: " and ".join(map(format_record, g)) or "none" for value, g in records.items()}
    return values.map(names) if len(set(names.values())) == len(names) > 1 else values


def _parse_records(value: Any) -> list[dict[str, Any]]:
    try:
        parsed = yaml.safe_load(value) if str(value).startswith(("[{", "{")) else []
    except yaml.YAMLError:
        return []
    items = parsed if isinstance(parsed, list) else [parsed]
    return [item for item in items if isinstance(item, dict)]
