"""Blocks as plain text for a terminal."""

import sys
import unicodedata
from collections.abc import Iterable

from priory.display.blocks import Bar, Block, Equation, Grid, Heading
from priory.display.formulas import plain_side
from priory.display.numbers import format_cell, is_quantity
from priory.runtime.wording import printable

_LINE = 92
_BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_PLAIN = dict.fromkeys("▏▎▍", "") | dict.fromkeys("▌▋▊▉█", "#")
_PLAIN |= {"−": "-", "×": "*", "≈": "~", "≠": "!=", "≤": "<=", "≥": ">=", "±": "+/-", "¬": "not "}
_PLAIN |= {"→": "->", "←": "<-", "⊥": "_|_", "∈": "in", "Σ": "sum", "Π": "product", "ᵀ": "'"}
_PLAIN |= {"⁻": "^-", "⁺": "^+"}


def to_text(blocks: Iterable[Block]) -> str:
    """Render blocks, with an empty line between them unless both are formulas.

    Signs that standard output cannot encode, as when it is redirected on Windows, are spelt out.
    """
    parts, follows_formula = [], False
    for block in blocks:
        is_formula = isinstance(block, Equation)
        parts += ["\n" if is_formula and follows_formula else "\n\n", _render(block)]
        follows_formula = is_formula
    return _encodable("".join(parts[1:]))


def formula_lines(formula: Equation) -> list[str]:
    """A formula on one line if it fits, and otherwise with a line for each side after the first."""
    first, *rest = (printable(plain_side(side)) for side in formula.sides)
    steps = [side if side.startswith("≈") else f"= {side}" for side in rest]
    line = " ".join([first, *steps])
    if _width(line) <= _LINE or len(steps) < 2:
        return [line]
    if _width(f"{first} {steps[0]}") > _LINE:
        return [first, *(f"  {step}" for step in steps)]
    return [f"{first} {steps[0]}", *(f"{' ' * _width(first)} {step}" for step in steps[1:])]


def draw_bar(share: float) -> str:
    """A share between 0 and 1, in block characters."""
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()


def _render(block: Block) -> str:
    if isinstance(block, Equation):
        return "\n".join(f"  {line}" for line in formula_lines(block))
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


def _column(title: object, cells: list[object]) -> list[str]:
    texts = [
        draw_bar(cell.share) if isinstance(cell, Bar) else printable(format_cell(cell))
        for cell in (title, *cells)
    ]
    texts = list(map(_encodable, texts))
    width = max(map(_width, texts))
    if any(map(is_quantity, cells)):
        return [" " * (width - _width(text)) + text for text in texts]
    return [text + " " * (width - _width(text)) for text in texts]


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.isascii() or encoding.lower().startswith("utf"):
        return text
    return "".join(c if c.encode(encoding, "ignore") else _spelt_out(c) for c in text)


def _spelt_out(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    if (name := unicodedata.name(character, "")).startswith("GREEK SMALL LETTER"):
        return name.split()[-1].lower()
    return unicodedata.normalize("NFKC", character).encode("ascii", "backslashreplace").decode()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
