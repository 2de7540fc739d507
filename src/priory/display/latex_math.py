"""Text and formulas in LaTeX."""

import re
from fractions import Fraction

from priory.display.formulas import Index, Math, Matrix, Ratio, Symbol, flattened, plain
from priory.display.numbers import format_cell, format_operand, is_quantity, is_shown_as_ratio
from priory.display.text import printable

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


def text(words: str) -> str:
    """Words that stay words, whatever they hold."""
    return re.sub(r"([-,'])(?=\1)", r"\1{}", printable(words).translate(_IN_TEXT))


def side(part: object) -> str:
    """One side of an equation, in math mode. A number alone has its decimal beside it."""
    if not is_quantity(part):
        return _math(part)
    _, is_rounded, decimal = format_cell(part).rpartition("≈ ")
    ratio = _math(part) if is_shown_as_ratio(part) else ""
    return (ratio + r"\approx " if is_rounded else "") + _decimal(decimal)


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
        case Fraction() if is_shown_as_ratio(part):
            return rf"{'-' * (part < 0)}\tfrac{{{abs(part.numerator)}}}{{{part.denominator}}}"
        case Fraction() | float():
            return _decimal(format_operand(part))
    return rf"\text{{{text(format_cell(part))}}}"


def _decimal(digits: str) -> str:
    mantissa, _, power = digits.replace("inf", r"\infty").partition("e")
    return rf"{mantissa}{{\cdot}}10^{{{int(power)}}}" if power else mantissa
