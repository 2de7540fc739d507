"""Text that a spreadsheet would run as a formula: made harmless, and recognised again."""

import re

from priory.core.labels import Labels

FORMULA = r"^\s*[=+\-@]|^[\t\r]"
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def as_text(label: str) -> str:
    """The label, behind an apostrophe if it would be run.

    >>> as_text("=1+1"), as_text("-5"), as_text("a=b")
    ("'=1+1", '-5', 'a=b')
    """
    return f"'{label}" if re.match(FORMULA, label) and not re.match(NUMBER, label) else label


def find_label(labels: Labels, cell: object) -> int | None:
    """The position of the label in a cell, which `as_text` may have written."""
    position = labels.find(cell)
    if position is None and isinstance(cell, str) and cell == as_text(cell[1:]):
        return labels.find(cell[1:])
    return position
