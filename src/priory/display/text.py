"""Blocks as plain text for a terminal."""

import unicodedata
from collections.abc import Iterable

from priory.display.blocks import Bar, Block, Grid, Heading
from priory.display.numbers import format_cell, is_quantity

_BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"


def to_text(blocks: Iterable[Block]) -> str:
    """Render blocks, with an empty line between them."""
    return "\n\n".join(map(_render, blocks))


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _render(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    text = printable(block.text)
    return f"{text}\n{'-' * _width(text)}" if isinstance(block, Heading) else text


def _grid(grid: Grid) -> str:
    columns = [
        _column(title, [row[position] for row in grid.rows])
        for position, title in enumerate(grid.header)
    ]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if not any(grid.header):
        lines = lines[1:]
    if grid.omitted:
        lines.append(f"... and {grid.omitted:,} more rows")
    return "\n".join(lines)


def _column(title: str, cells: list[object]) -> list[str]:
    texts = [
        _bar(cell.share) if isinstance(cell, Bar) else printable(format_cell(cell))
        for cell in (title, *cells)
    ]
    width = max(map(_width, texts))
    if any(map(is_quantity, cells)):
        return [" " * (width - _width(text)) + text for text in texts]
    return [text + " " * (width - _width(text)) for text in texts]


def _bar(share: float) -> str:
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
