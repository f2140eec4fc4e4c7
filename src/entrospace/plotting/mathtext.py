"""Formulas in the labels of a config.

All text is escaped, wrapped and truncated before it is drawn, so that a table's text stays text.
A formula passes through those steps as a placeholder of private-use characters.
"""

import re
from collections.abc import Mapping

# Pandoc's rule, under which "from $5 to $10" has no formula. The first branch is an escaped "$".
_FORMULA = re.compile(r"\\\$|\$(?!\s)(?:\\.|[^$\\])+(?<!\s)\$(?!\d)")
_FIRST_PLACEHOLDER = 0xF0000
_PADDING = "\U0010fffd"


def find_formulas(text: str) -> list[str]:
    r"""List the formulas of `text`, with their delimiters.

    >>> find_formulas(r"$x^2$ costs \$1, or from $5 to $10")
    ['$x^2$']
    """
    return [formula for formula in _FORMULA.findall(text) if formula != r"\$"]


class FormulaTable:
    """Placeholders of the formulas in one figure or table."""

    def __init__(self) -> None:
        self._replacements = {ord(_PADDING): ""}

    def protect_text(self, text: str) -> str:
        """Replace each formula by a placeholder, padded to about its rendered length."""
        return _FORMULA.sub(lambda match: self._add_formula(match[0]), text)

    def protect_labels(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {name: self.protect_text(text) for name, text in labels.items()}

    def restore_text(self, text: str) -> str:
        return text.translate(self._replacements)

    def _add_formula(self, formula: str) -> str:
        if formula == r"\$":
            return "$"
        self._replacements[code := _FIRST_PLACEHOLDER + len(self._replacements)] = formula
        glyph_count = len(re.findall(r"\\[A-Za-z]+|[^${}^_\s]", formula))
        return chr(code).ljust(glyph_count, _PADDING)
