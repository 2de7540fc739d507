"""Cells to float64, with NaN for "not observed"."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from priory.core.arrays import Floats
from priory.core.labels import plain
from priory.data.blocks import Block
from priory.data.cases import Cases
from priory.data.matching import Markers, Missing
from priory.data.source import open_column

_DECIMAL_POINT = re.compile(r"\.\d")
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*")


def read_numbers(cases: Cases, columns: Sequence[int], missing: Missing = None) -> Floats:
    """The columns at these positions (see `match_columns`), shaped (len(columns), rows)."""
    parts = [block_numbers(cases, block, columns, missing) for block in cases.blocks()]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def encode_numbers(cells: Any, name: str, missing: Missing = None) -> Floats:
    """A flat list, array or series of numbers. `name` is for messages.

    >>> encode_numbers([1, None, " 2.5", "NA"], "heat").tolist()
    [1.0, nan, 2.5, nan]
    """
    numbers: Floats = read_numbers(open_column(cells, name), [0], missing)[0]
    return numbers


def block_numbers(
    cases: Cases, block: Block, columns: Sequence[int], missing: Missing = None
) -> Floats:
    """As `read_numbers`, for one block."""
    markers = Markers(missing)
    numbers = np.empty((len(columns), block.rows))
    for out, column in zip(numbers, columns, strict=True):
        ready = block.numbers(column)
        if ready is None or np.isinf(ready).any():  # It may be listed as missing.
            _parse(cases, block, column, markers, out)
        else:
            out[:] = ready
        for marker in markers.numbers:
            out[out == float(marker)] = np.nan
    return numbers


def _parse(cases: Cases, block: Block, column: int, markers: Markers, out: Floats) -> None:
    (found,) = block.distinct([column])
    texts = [value for value in found.values if isinstance(value, str)]
    has_commas = not _DECIMAL_POINT.search("\n".join(texts)) and (
        cases.has_decimal_commas
        or any("," in text and not _MAYBE_THOUSANDS.fullmatch(text) for text in texts)
    )
    table = [_number(value, markers, has_commas) for value in found.values]
    found.translate(table, out, blank=math.nan)
    if np.isinf(out).any():
        row = int(np.isinf(out).argmax())
        reason = (
            f"{plain(found.values[found.indexes[row]])!r} is not a plain, finite number. Write it "
            'like 1234.5 or, if it means "not observed", list it as missing.'
        )
        raise block.refusal(row, cases.columns[column], reason)


def _number(value: object, markers: Markers, has_commas: bool) -> float:
    """A cell's number: NaN if it is not observed, and infinity if it cannot be used."""
    number = math.inf
    try:
        if isinstance(value, str) and "_" not in value:
            number = float(value.replace(",", ".") if has_commas else value)
        elif isinstance(value, Real | Decimal) and not isinstance(value, bool):
            number = float(value)
    except (ValueError, OverflowError):
        pass
    return math.nan if math.isinf(number) and value in markers else number
