"""A student with a calculator, who reads only the printed text of a solution."""

import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

NUMBER = r"\d+(?:\.\d+)?(?:e[+-]\d+)?"
ARITHMETIC = re.compile(r"(?:e[+-]|max|[-−+×/()\[\],;. \d])+")


class Matrix:
    def __init__(self, *rows):
        self.array = np.array(rows, object)

    def __add__(self, other):
        return Matrix(*(self.array + getattr(other, "array", other)))

    def __sub__(self, other):
        return self + other * -1

    def __rsub__(self, other):
        return self * -1 + other

    def __mul__(self, other):
        is_matrix = isinstance(other, Matrix)
        return Matrix(*(self.array @ other.array if is_matrix else self.array * other))

    def __truediv__(self, other):
        return self * (1 / other)

    __radd__, __rmul__ = __add__, __mul__


def keyed_in(text):
    """The value of printed arithmetic, as a list of entries; None if it is not arithmetic."""
    if not ARITHMETIC.fullmatch(text):
        return None
    code = re.sub(NUMBER, r"F('\g<0>')", text).replace("×", "*").replace("−", "-")
    code = code.replace("[", "M([").replace("]", "])").replace(";", "],[")
    value = eval(code, {"F": Fraction, "M": Matrix, "max": lambda *values: max(values)})
    return list(value.array.flat) if isinstance(value, Matrix) else [value]


def matches(working, printed, is_exact):
    """Whether the working gives each printed number, to the last digit that is printed."""
    entries = re.split(r"[,;] ", printed.strip("[]"))
    for value, entry in zip(keyed_in(working), entries, strict=True):
        if is_exact or "/" in entry:
            allowed = 0 if is_exact else Fraction(1, 20_000)
        else:
            allowed = Fraction(10) ** Decimal(entry).as_tuple().exponent / 2
        if abs(value - Fraction(entry)) > allowed:
            return False
    return True


def claims(text):
    """Each (working, printed result, whether that is said to be exact) in a solution."""
    for line in re.sub(r"\n +(?=[=≈] )", " ", text).splitlines():
        if line.startswith("  ") and "  " not in line[2:]:
            *parts, last = re.split(r" ([=≈]) ", line.strip())
            if is_result(last):
                for place in range(0, len(parts), 2):
                    if keyed_in(parts[place]):
                        yield parts[place], last, "≈" not in parts[place + 1 :: 2]
        cells = re.split(r"  +", line.strip())
        for working, cell in zip(cells, cells[1:], strict=False):  # noqa: RUF007
            last = cell.rpartition("≈ ")[2]
            if re.search(" [×+/] ", working) and keyed_in(working) and is_result(last):
                yield working, last, False


def is_result(text):
    entry = rf"-?{NUMBER}(?:/\d+)?"
    return re.fullmatch(rf"{entry}|\[{entry}(?:[,;] {entry})*\]", text) is not None
