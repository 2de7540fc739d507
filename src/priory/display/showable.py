"""The base of everything that prints itself."""

from priory.display.blocks import Block
from priory.display.text import to_text


class Showable:
    """Prints as labelled tables, in a terminal and in a notebook."""

    __slots__ = ()

    def blocks(self) -> list[Block]:
        """What to show, as plain data."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        from priory.display.html import to_html

        return to_html(self.blocks())
