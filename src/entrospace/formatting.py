"""Format counts, p-values and lists for prose."""

from collections.abc import Mapping, Sequence


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`.

    >>> format_count(1, "row"), format_count(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_p_value(p_value: float) -> str:
    """Format `p_value` to two significant digits, or as an upper bound.

    >>> format_p_value(0.0234), format_p_value(1e-80)
    ('p = 0.023', 'p < 0.0001')
    """
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def format_p_value_cell(p_value: float) -> str:
    """Format `p_value` for a table cell, without the symbol."""
    return "<0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def format_list(items: Sequence[object], max_count: int = 100) -> str:
    """Join the first `max_count` items as in a sentence, and count the others.

    >>> format_list(["a", "b", "c"]), format_list(["a", "b", "c", "d"], 2)
    ('a, b and c', 'a, b and 2 more')
    """
    parts = [str(item) for item in items[:max_count]]
    if len(items) > max_count:
        parts.append(f"{len(items) - max_count:,} more")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def group_by_reason[T](reasons: Mapping[T, str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for key, reason in reasons.items():
        groups.setdefault(reason, []).append(key)
    return groups
