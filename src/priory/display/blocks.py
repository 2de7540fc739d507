"""What can be shown. Blocks are plain data, and every string in them is text, never markup."""

from collections.abc import Sequence
from typing import NamedTuple

from priory.display.formulas import Math


class Heading(NamedTuple):
    """The title of what follows."""

    text: str


class Paragraph(NamedTuple):
    """A sentence or a few."""

    text: str


class Bar(NamedTuple):
    """A cell that draws a share between 0 and 1."""

    share: float


class Grid(NamedTuple):
    """A table. Floats and fractions are formatted by the renderer and aligned to the right."""

    header: Sequence[str | Math]
    rows: Sequence[Sequence[object]]
    omitted: int = 0
    """How many more rows there are than those given."""


class Equation(NamedTuple):
    """Things that are equal, from symbols through this problem's numbers to a result."""

    sides: Sequence[object]


Block = Heading | Paragraph | Grid | Equation

SHOWN_ROWS = 200
"""How many rows a result prints before it says how many are left."""
