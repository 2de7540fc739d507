"""Blocks as HTML that needs no script, style sheet or network."""

from collections.abc import Iterable
from html import escape

from priory.display.blocks import Bar, Block, Grid, Heading
from priory.display.numbers import format_cell, is_quantity


def to_html(blocks: Iterable[Block]) -> str:
    """Render blocks as one element."""
    # The classes stop a notebook from reading a name between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_render, blocks))}</div>'


def _render(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    tag = "h4" if isinstance(block, Heading) else "p"
    return f"<{tag}>{escape(block.text)}</{tag}>"


def _grid(grid: Grid) -> str:
    header = "".join(f'<th style="text-align:left">{escape(title)}</th>' for title in grid.header)
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in grid.rows)
    rest = f"<p>... and {grid.omitted:,} more rows</p>" if grid.omitted else ""
    return f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>{rest}"


def _cell(cell: object) -> str:
    if isinstance(cell, Bar):
        style = f"width:{8 * cell.share:.2f}em;height:0.8em;background:#4c78a8"
        return f'<td><div style="{style}"></div></td>'
    side = "right" if is_quantity(cell) else "left"
    return f'<td style="text-align:{side}">{escape(format_cell(cell))}</td>'
