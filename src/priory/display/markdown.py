"""Blocks as Markdown with pipe tables. Formulas are Unicode text, which every viewer can show."""

import re
from collections.abc import Iterable

from priory.display.blocks import Bar, Block, Equation, Grid, Heading
from priory.display.numbers import format_cell, is_quantity
from priory.display.text import draw_bar, formula_lines
from priory.runtime.wording import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "\\`*_[]|$~#"} | _ENTITIES)
_LIST_MARK = re.compile(r"^(\d*)([-+.)])(?=\s|$|-)")


def to_markdown(blocks: Iterable[Block]) -> str:
    """Render blocks, with an empty line between them."""
    return "\n\n".join(map(_render, blocks))


def _render(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    if isinstance(block, Equation):
        return "  \n".join(f"> {_line(line)}" for line in formula_lines(block))
    return f"### {_escape(block.text)}" if isinstance(block, Heading) else _line(block.text)


def _grid(grid: Grid) -> str:
    rules = [
        "---:" if any(is_quantity(row[column]) for row in grid.rows) else "---"
        for column in range(len(grid.header))
    ]
    rows = [map(_cell, grid.header), rules, *(map(_cell, row) for row in grid.rows)]
    rest = f"\n\n... and {grid.omitted:,} more rows" if grid.omitted else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + rest


def _cell(cell: object) -> str:
    return draw_bar(cell.share) if isinstance(cell, Bar) else _escape(format_cell(cell))


def _line(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _escape(text).strip())


def _escape(text: str) -> str:
    return printable(text).translate(_ESCAPES)
