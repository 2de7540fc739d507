"""A table of cases, wherever it is kept."""

from collections.abc import Iterator, Sequence
from typing import Any

from priory.data.blocks import Block

BLOCK_CELLS = 4_000_000
"""About how many cells of a file are in memory at once."""


class Cases:
    """Named columns whose rows come a block at a time, as often as they are asked for."""

    def __init__(self, columns: Sequence[str], backend: str = "polars", file: str = "") -> None:
        self.columns = tuple(columns)
        """The headings as written. They may be empty, and may repeat."""
        self.backend = backend
        """The kind of frame that results go out as: "polars", "pandas" or "pyarrow"."""
        self.file = file
        self.index: Any = None
        """A pandas frame's index."""
        self.has_decimal_commas = False
        """Whether 1,234 is known to be a little over 1."""

    def blocks(self) -> Iterator[Block]:
        """The rows in order, in at least one block. A Polars block's own names are arbitrary."""
        raise NotImplementedError


class HeldCases(Cases):
    """Cases that are in memory already, as one block."""

    def __init__(self, columns: Sequence[object], block: Block, backend: str = "polars") -> None:
        super().__init__([str(column) for column in columns], backend)
        self._block = block
        self.index = block.frame.index if block.is_from_pandas else None

    def blocks(self) -> Iterator[Block]:
        """The one block."""
        yield self._block
