"""A solution's blocks, rewritten in a notation for the renderers."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from priory.display.blocks import Block, Equation, Grid
from priory.display.formulas import Math, Matrix, Symbol, leaves, mapped
from priory.display.notation import Notation, Phrase, Signed, Time, TruthColumn, phrase
from priory.display.numbers import Numeral
from priory.display.rounding import checked, fitting, related, written


def notated(blocks: Sequence[Block], notation: Notation) -> list[Block]:
    """The blocks with their words chosen, and each number written out as a `Numeral`."""
    writer = _Writer(notation)
    shown = list(map(writer.block, blocks))
    # Only now is it known whether two names would be the same in small letters.
    return list(map(writer.block, blocks)) if writer.has_clashes() else shown


class _Writer:
    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._spellings: dict[str, set[str]] = defaultdict(set)

    def has_clashes(self) -> bool:
        return any(len(names) > 1 for names in self._spellings.values())

    def block(self, block: Block) -> Block:
        if isinstance(block, Equation):
            notation = self._notation
            if isinstance(result := block.sides[-1], Matrix):
                notation = fitting([*result.rows, *map(leaves, block.sides[:-1])], notation)
            return Equation(related(checked(list(map(self._worded, block.sides)), notation)))
        if isinstance(block, Grid):
            header = [written(self._worded(title), self._notation) for title in block.header]
            notation = fitting(block.rows, self._notation)
            rows = [self._row(block.header, row, notation) for row in block.rows]
            return Grid(header, rows, block.omitted)  # type: ignore[arg-type]
        return type(block)(str(self._worded(block.text)))

    def _row(
        self, header: Sequence[object], row: Sequence[object], notation: Notation
    ) -> list[object]:
        cells = [
            self._sign(title, title.truths[cell])
            if notation.signs and isinstance(title, TruthColumn)
            else self._worded(cell)
            for title, cell in zip(header, row, strict=True)
        ]
        for i in range(len(cells) - 1):
            if isinstance(cells[i], Math) and isinstance(cells[i + 1], Fraction | float):
                cells[i : i + 2] = checked(cells[i : i + 2], notation)
        cells = [written(cell, notation) for cell in cells]
        # Where a whole column is rounded, ≈ in each cell would only clutter it.
        return [
            cell._replace(is_rounded=False)
            if isinstance(cell, Numeral)
            and (notation.decimals is not None or isinstance(raw, float))
            else cell
            for cell, raw in zip(cells, row, strict=True)
        ]

    def _worded(self, part: object) -> object:
        return mapped(part, self._word)

    def _word(self, leaf: object) -> object:
        notation = self._notation
        match leaf:
            case Time():
                return leaf + int(notation.time_from)
            case Signed() if notation.signs:
                return self._sign(leaf.name, leaf.is_true)
            case Symbol(text):
                return Symbol(text.replace("VOI", notation.information))
            case Phrase():
                parts = (written(self._worded(part), notation) for part in leaf.parts)
                return str(phrase(leaf.template, *parts))
        return leaf

    def _sign(self, name: str, is_true: bool) -> str:
        alike = self._spellings[name.lower()]
        alike.add(name)
        return ("+" if is_true else "¬") + (name.lower() if len(alike) == 1 else name)
