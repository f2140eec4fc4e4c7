"""Distinct labels for the methods of a sweep."""

from collections import Counter
from collections.abc import Mapping, Sequence

from entrospace.config.model import FigureOptions, Figures
from entrospace.display_names import format_label


def disambiguate_labels(methods: Sequence[str], labels: Mapping[str, str]) -> dict[str, str]:
    """Return `labels`, with a new entry for each method whose label another method has.

    A default label gives way to the method's name, and a configured one gains it in brackets.

    >>> disambiguate_labels(["a", "b", "kmeans", "k-means"], {"a": "Ours", "b": "Ours"})
    {'a': 'Ours (a)', 'b': 'Ours (b)', 'kmeans': 'kmeans'}
    """
    original = {name: _collapse_spaces(labels.get(name) or format_label(name)) for name in methods}
    current = dict(original)
    for name in _find_collisions(current):
        text = f"{original[name]} ({name})" if labels.get(name) else name
        current[name] = _collapse_spaces(text)
    while collisions := _find_collisions(current):
        for name in collisions:
            current[name] += f" ({methods.index(name) + 1})"
    changed = [name for name in methods if current[name] != original[name]]
    return dict(labels) | {name: current[name] for name in changed}


def disambiguate_figure_labels(methods: Sequence[str], figures: Figures) -> Figures:
    """Apply `disambiguate_labels` to the shared labels, and to those of each single figure."""
    shared = figures.labels or {}

    def update_labels[T: FigureOptions](options: T) -> T:
        if not options.labels:
            return options
        # These are laid over the shared labels, so every method needs an entry.
        defaults = {name: format_label(name) for name in methods}
        labels = defaults | disambiguate_labels(methods, shared | options.labels)
        return options.model_copy(update={"labels": labels})

    update = {
        "labels": disambiguate_labels(methods, shared),
        "each": {name: update_labels(options) for name, options in figures.each.items()},
        "custom": list(map(update_labels, figures.custom)),
    }
    return figures.model_copy(update=update)


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _find_collisions(labels: Mapping[str, str]) -> list[str]:
    counts = Counter(labels.values())
    return [name for name, text in labels.items() if counts[text] > 1]
