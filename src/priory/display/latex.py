"""A solution's blocks as LaTeX, once a notation has been applied to them."""

import re
from collections.abc import Iterable, Sequence

from priory.display.blocks import Bar, Block, Equation, Grid, Heading
from priory.display.formulas import Index, Math, Matrix, Ratio, Symbol, flattened, plain
from priory.display.numbers import Numeral, format_cell, is_quantity
from priory.display.text import formula_lines
from priory.runtime.wording import printable

_LINE = 88  # About how many characters fit across the page.
_MOST_COLUMNS = 10
_ROWS_TOGETHER = 16

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,array}
\raggedright
\raggedbottom
\setlength{\parskip}{0.6em}
"""
_WIDEST_RATIO = 70  # Characters. A longer one is written with a slash, so that it can break.

_COMMANDS = {
    "×": r"\times",
    "≈": r"\approx",
    "≠": r"\neq",
    "≤": r"\leq",
    "≥": r"\geq",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "⊥": r"\perp",
    "∈": r"\in",
    "¬": r"\neg",
    "…": r"\dots",
    "Σ": r"\Sigma",
    "α": r"\alpha",
    "β": r"\beta",
    "δ": r"\delta",
    "λ": r"\lambda",
    "μ": r"\mu",
    "π": r"\pi",
    "σ": r"\sigma",
    "−": "-",
}
_IN_TEXT = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After a line break, these would be its options.
    | {mark: rf"\ensuremath{{{command}}}" for mark, command in _COMMANDS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
_IN_MATH = str.maketrans(
    {mark: f"{command} " for mark, command in _COMMANDS.items()}
    | {"Σ": r"\sum", "Π": r"\prod", "|": r"\mid ", "{": r"\{", "}": r"\}", "ᵀ": r"^{\top}"}
    | {"⁻": "^{-}", "⁺": "^{+}", ",": r",\allowbreak "}
)


def to_latex(blocks: Iterable[Block]) -> str:
    """Render blocks as part of a document."""
    return "\n\n".join(map(_render, blocks))


def to_latex_document(blocks: Iterable[Block]) -> str:
    """Render blocks as a whole document. A character that pdfLaTeX lacks shows as its code."""
    body = to_latex(blocks)
    fallbacks = "".join(
        rf"\ifdefined\pdftexversion\ifcsname u8:\detokenize{{{mark}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(mark):04X}}}{{[U+{ord(mark):04X}]}}\fi\fi" + "\n"
        for mark in sorted(set(body))
        if not mark.isascii()
    )
    return f"{_PREAMBLE}{fallbacks}\\begin{{document}}\n\n{body}\n\n\\end{{document}}"


def _render(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    if isinstance(block, Equation):
        return _formula(block)
    words = text(block.text)
    return rf"\subsection*{{{words}}}" if isinstance(block, Heading) else words


def _formula(formula: Equation) -> str:
    """Formulas are set as paragraphs, because a displayed one cannot break between its terms."""
    first, *rest = map(side, formula.sides)
    steps = [step if step.startswith(r"\approx") else f"= {step}" for step in rest]
    sides = [" ".join([first, *steps[:1]]), *(f"{{}}{step}" for step in steps[1:])]
    lines = sides if len(formula_lines(formula)) > 1 else [" ".join(sides)]
    body = "\\\\\n".join(rf"$\displaystyle {line}$" for line in lines)
    return rf"{{\raggedright\leftskip=1.5em\hangindent=2em\lineskip=5pt\noindent {body}\par}}"


def _grid(grid: Grid) -> str:
    columns = list(zip(grid.header, *grid.rows, strict=True))
    # A table too wide for the page continues below, with its first column again.
    first, *others = columns
    step = _MOST_COLUMNS - 1
    parts = [_table([first, *others[i : i + step]]) for i in range(0, len(others) or 1, step)]
    return "\n".join(parts) + (rf"\dots\ and {grid.omitted:,} more rows" if grid.omitted else "")


def _table(columns: Sequence[Sequence[object]]) -> str:
    widths = [max(3, *(len(format_cell(cell)) for cell in column)) for column in columns]
    is_right = [any(map(is_quantity, column)) for column in columns]
    is_wide = sum(widths) + 2 * len(widths) > _LINE
    shares = [min(width, 45) + 3 for width in widths]
    specification = "".join(
        rf">{{\ragged{'left' if right else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{share / sum(shares) - 0.001:.3f}\linewidth-2\tabcolsep}}"
        if is_wide
        else "lr"[right]
        for share, right in zip(shares, is_right, strict=True)
    )
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in zip(*columns, strict=True))
    size = r"\footnotesize\setlength{\tabcolsep}{3pt}" if is_wide else ""
    # Short tables let the page break between them, where longtable would need a second pass.
    length = _ROWS_TOGETHER // (2 if is_wide else 1)
    return "\n".join(
        rf"{{{size}\renewcommand{{\arraystretch}}{{1.3}}\noindent"
        + "\n".join(
            [
                rf"\begin{{tabular}}[t]{{{specification}}}",
                rf"\hline {header} \hline",
                *rows[first : first + length],
                r"\hline\end{tabular}\par\smallskip}",
            ]
        )
        for first in range(0, len(rows) or 1, length)
    )


def _cell(cell: object) -> str:
    if isinstance(cell, Bar):
        return rf"\rule{{{5 * cell.share:.2f}em}}{{1ex}}"
    if isinstance(cell, Math) or is_quantity(cell):
        return f"${side(cell)}$"
    return text(format_cell(cell))


def text(words: str) -> str:
    """Words that stay words, whatever they hold."""
    return re.sub(r"([-,'])(?=\1)", r"\1{}", printable(words).translate(_IN_TEXT))


def side(part: object) -> str:
    """One side of an equation, in math mode. A number alone has its decimal beside it."""
    if isinstance(part, Numeral) and part.is_rounded:
        return (_math(part) if part.ratio else "") + rf"\approx {_decimal(part.decimal)}"
    return _math(part)


def _math(part: object) -> str:
    match part:
        case Math():
            return "".join(map(_math, flattened(part)))
        case Symbol(notation):
            words = re.sub(r"[A-Za-z]{2,}", "\0\\g<0>\1", notation).translate(_IN_MATH)
            words = words.replace("^{-}¹", "^{-1}").replace("\0max\1", r"\max")
            return words.replace("\0", r"\operatorname{").replace("\1", "}")
        case Index(inner):
            return f"_{{{_math(inner)}}}"
        case Ratio(top, bottom):
            if max(len(plain(top)), len(plain(bottom))) > _WIDEST_RATIO:
                return rf"\bigl({_math(top)}\bigr) \mathbin{{/}} \bigl({_math(bottom)}\bigr)"
            return rf"\frac{{{_math(top)}}}{{{_math(bottom)}}}"
        case Matrix(rows):
            body = r" \\[4pt] ".join(" & ".join(map(_math, row)) for row in rows)
            return rf"\left[\begin{{array}}{{{'c' * len(rows[0])}}}{body}\end{{array}}\right]"
        case Numeral(ratio, decimal):
            if ratio is None:
                return _decimal(decimal)
            return rf"{'-' * (ratio < 0)}\tfrac{{{abs(ratio.numerator)}}}{{{ratio.denominator}}}"
    return rf"\text{{{text(format_cell(part))}}}"


def _decimal(digits: str) -> str:
    mantissa, _, power = digits.replace("inf", r"\infty").partition("e")
    return rf"{mantissa}{{\cdot}}10^{{{int(power)}}}" if power else mantissa
