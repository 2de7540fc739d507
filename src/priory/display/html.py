"""Blocks as HTML that needs no script, style sheet or network."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from priory.display.blocks import Bar, Block, Equation, Grid, Heading
from priory.display.formulas import Index, Math, Matrix, Ratio, flattened, plain, plain_side
from priory.display.numbers import format_cell, is_quantity
from priory.runtime.whole_files import FilePath, writing_whole

_STACK = "display:inline-block;vertical-align:middle;text-align:center;margin:0.15em"
_PAGE_STYLE = (
    "body{font-family:system-ui,sans-serif;line-height:1.45;max-width:60em;margin:2em auto;"
    "padding:0 1em}h4{margin:1.6em 0 0.4em;font-size:1.1em}"
    "table{border-collapse:collapse;margin:0.8em 0}th,td{padding:0.15em 0.7em}"
    "th{border-bottom:1px solid}tbody tr:nth-child(even){background:#8881}"
)


class Illustration(NamedTuple):
    """A picture on a page. Whoever drew it has escaped its text."""

    svg: str


def to_html(blocks: Iterable[Block | Illustration]) -> str:
    """Render blocks as one element."""
    # The classes stop a notebook from reading a name between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_render, blocks))}</div>'


def to_html_page(blocks: Iterable[Block | Illustration], title: str) -> str:
    """Render blocks, and any pictures among them, as a whole page."""
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}'
        f"</title><style>{_PAGE_STYLE}</style></head><body>{to_html(blocks)}</body></html>"
    )


def write_page(path: FilePath, title: str, blocks: Iterable[Block | Illustration]) -> None:
    """Write a page under its title, whole or not at all."""
    page = to_html_page([Heading(title), *blocks], title)
    with writing_whole(path) as file:
        file.write(page.encode(errors="replace"))


def _render(block: Block | Illustration) -> str:
    if isinstance(block, Illustration):
        return block.svg.replace("<svg ", '<svg style="max-width:100%;height:auto" ', 1)
    if isinstance(block, Grid):
        return _grid(block)
    if isinstance(block, Equation):
        return _formula(block)
    tag = "h4" if isinstance(block, Heading) else "p"
    return f"<{tag}>{escape(block.text)}</{tag}>"


def _formula(formula: Equation) -> str:
    sides = [escape(plain_side(s)) if is_quantity(s) else _math(s) for s in formula.sides]
    sides[1:] = [side if side.startswith("≈") else f"= {side}" for side in sides[1:]]
    # A side stays in one piece if it can, so a long formula breaks before an equals sign.
    spans = " ".join(f'<span style="display:inline-block">{side}</span>' for side in sides)
    return f'<div style="margin:0.5em 0 0.5em 1.5em">{spans}</div>'


def _math(part: object) -> str:
    match part:
        case Math():
            return "".join(map(_math, flattened(part)))
        case Index(inner):
            return f"<sub>{_math(inner)}</sub>"
        case Ratio(top, bottom):
            return (
                f'<span style="{_STACK}"><span style="display:block;border-bottom:1px solid">'
                f"{_math(top)}</span>{_math(bottom)}</span>"
            )
        case Matrix(rows):
            cells = "".join(f"<span>{_math(cell)}</span>" for row in rows for cell in row)
            return (
                f'<span style="{_STACK};display:inline-grid;gap:0 0.8em;padding:0 0.4em;'
                f"grid-template-columns:repeat({len(rows[0])},auto);border:solid;"
                f'border-width:0 1px;border-radius:0.4em">{cells}</span>'
            )
    return escape(plain(part))


def _grid(grid: Grid) -> str:
    sides = [_side(cell) for cell in grid.rows[0]] if grid.rows else ["left"] * len(grid.header)
    header = "".join(
        f'<th style="text-align:{side}">{_math(title)}</th>'
        for title, side in zip(grid.header, sides, strict=False)
    )
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in grid.rows)
    rest = f"<p>... and {grid.omitted:,} more rows</p>" if grid.omitted else ""
    return f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>{rest}"


def _cell(cell: object) -> str:
    if isinstance(cell, Bar):
        style = f"width:{8 * cell.share:.2f}em;height:0.8em;background:#4c78a8"
        return f'<td><div style="{style}"></div></td>'
    content = _math(cell) if isinstance(cell, Math) else escape(format_cell(cell))
    return f'<td style="text-align:{_side(cell)}">{content}</td>'


def _side(cell: object) -> str:
    return "right" if is_quantity(cell) else "left"
