"""What a calculator makes of a formula's numbers as they are written."""

import re
from collections import deque
from fractions import Fraction
from typing import Any

import numpy as np

from priory.display.formulas import Math, Matrix, Ratio, Symbol, flattened
from priory.display.numbers import Numeral

_TOKEN = re.compile(r"max|\d+|\S")


def calculate(part: object) -> list[Fraction] | None:
    """The number, or a matrix's entries by row; None if it has names, dots or a division by 0."""
    try:
        return list(np.ravel(_value(part)))
    except (ValueError, ZeroDivisionError):
        return None


def _value(part: object) -> Any:
    match part:
        case Numeral(ratio, decimal):
            return Fraction(decimal) if ratio is None else ratio
        case int():
            return Fraction(part)
        case Ratio(top, bottom):
            return _value(top) / _value(bottom)
        case Matrix(rows):
            return np.array([[_value(entry) for entry in row] for row in rows], object)
        case Math():
            tokens: deque[Any] = deque()
            for leaf in flattened(part):
                tokens += _TOKEN.findall(leaf.text) if isinstance(leaf, Symbol) else [_value(leaf)]
            total = _sum(tokens)
            if not tokens:
                return total
    raise ValueError(part)


def _takes(tokens: deque[Any], *marks: str) -> str | None:
    is_next = tokens and isinstance(tokens[0], str) and tokens[0] in marks
    return tokens.popleft() if is_next else None


def _sum(tokens: deque[Any]) -> Any:
    total = _product(tokens)
    while sign := _takes(tokens, "+", "−"):
        total = total + _product(tokens) * (1 if sign == "+" else -1)
    return total


def _product(tokens: deque[Any]) -> Any:
    product = _term(tokens)
    while sign := _takes(tokens, "×", "/"):
        term = _term(tokens) if sign == "×" else 1 / _term(tokens)
        product = product @ term if np.ndim(product) and np.ndim(term) else product * term
    return product


def _term(tokens: deque[Any]) -> Any:
    _takes(tokens, "max")  # Only a maximum has several values in its brackets.
    if _takes(tokens, "("):
        values = [_sum(tokens)]
        while _takes(tokens, ","):
            values.append(_sum(tokens))
        _takes(tokens, ")")
        return max(values)
    token = tokens.popleft() if tokens else ""
    return Fraction(token) if isinstance(token, str) else token
