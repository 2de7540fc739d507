"""Cells to float64, with NaN for "not observed"."""

import math
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from priory.core.labels import plain
from priory.data.cases import Cases, RowBlock
from priory.data.distinct import FEW_VALUES, Distinct
from priory.data.forks import can_query_polars
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.data.number_spellings import Doubtful, currencies, respell
from priory.data.source import open_column
from priory.runtime.arrays import Floats
from priory.runtime.wording import listing


def encode_numbers(cells: Any, name: str, missing: Missing = None) -> Floats:
    """A flat list, array or series of numbers. `name` is for messages.

    >>> encode_numbers([1, None, " 2.5", "NA"], "heat").tolist()
    [1.0, nan, 2.5, nan]
    """
    cases = open_column(cells, name)
    return np.concatenate([column_numbers(cases, block, 0, missing) for block in cases.blocks()])


def column_numbers(cases: Cases, block: RowBlock, column: int, missing: Missing = None) -> Floats:
    """One column of a block, in which every cell must be a finite number or a blank."""
    numbers, others = plain_numbers(cases, block, column, Markers(missing))
    if others is not None and (is_faulty := others.indexes >= 0).any():
        row = int(is_faulty.argmax())
        cell = plain(others.values[others.indexes[row]])
        fault = "infinite, not" if isinstance(cell, float) and math.isinf(cell) else "not"
        reason = (
            f"{cell!r} is {fault} a plain, finite number. "
            'Write it like 1234.5 or, if it means "not observed", list it as missing.'
        )
        raise block.refusal(row, cases.columns[column], reason)
    return numbers


def plain_numbers(
    cases: Cases, block: RowBlock, column: int, markers: Markers
) -> tuple[Floats, Distinct | None]:
    """A column's numbers, with NaN elsewhere; and any cells that are neither numbers nor blank."""
    numbers, others = block.numbers(column) if cases.decimal_marks.trusts_points else None, None
    if numbers is None or np.isinf(numbers).any():  # It may be listed as missing.
        (found,) = block.distinct([column])
        table = value_numbers(cases, block, column, found, markers)
        is_other = np.isinf(table)
        numbers = np.append(np.where(is_other, np.nan, table), np.nan)[found.indexes]
        if is_other.any():
            places = np.append(np.where(is_other, np.cumsum(is_other) - 1, -1), -1)
            values = [found.values[index] for index in np.flatnonzero(is_other).tolist()]
            others = Distinct(values, places[found.indexes])
    for marker in markers.numbers:
        numbers = np.where(numbers == float(marker), np.nan, numbers)
    return numbers, others


def value_numbers(
    cases: Cases, block: RowBlock, column: int, found: Distinct, markers: Markers
) -> Floats:
    """The number of each distinct value: NaN if not observed, and infinity if it is no number."""
    values = found.values
    texts = [value for value in values if isinstance(value, str)]
    if not texts and set(map(type, values)) <= {float, int}:
        with suppress(OverflowError):
            numbers: Floats = np.array(values, np.float64)
            if not np.isinf(numbers).any():
                return numbers
    mark = _decimal_mark(cases, block, column, found, texts)
    if len(texts) <= FEW_VALUES or len(values) > len(texts) + 1 or not can_query_polars():
        return np.array([_number(value, markers, mark) for value in values])
    import polars as pl

    cells = pl.Series(values, dtype=pl.String, strict=False).str.strip_chars()
    if mark == ",":  # What holds a point then fails here, and is read singly below.
        cells = cells.str.replace_many([",", "."], [".", "?"])
    numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    for index in np.flatnonzero(~np.isfinite(numbers)).tolist():
        numbers[index] = _number(values[index], markers, mark)
    return numbers


def plainly_spelled(cases: Cases, block: RowBlock, column: int, found: Distinct) -> list[Any]:
    """The distinct values, with text that is a number in its plain spelling."""
    texts = [value for value in found.values if isinstance(value, str)]
    mark = _decimal_mark(cases, block, column, found, texts)
    return [respell(v, mark) or v if isinstance(v, str) else v for v in found.values]


def _decimal_mark(
    cases: Cases, block: RowBlock, column: int, found: Distinct, texts: list[str]
) -> str:
    if len(currencies(texts)) > 1:
        priced = {sign: text for text in texts if respell(text, ".") for sign in currencies([text])}
        if len(priced) > 1:
            *_, cell = priced.values()
            reason = f"it mixes currencies: {listing(priced.values())}. Convert them to one."
            raise block.refusal(found.first_row(cell), cases.columns[column], reason)
    try:
        return cases.decimal_marks.of_column(texts)
    except Doubtful as doubt:
        raise block.refusal(found.first_row(doubt.cell), cases.columns[column], doubt) from None


def _number(value: object, markers: Markers, mark: str) -> float:
    number = math.inf
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            number = float(respell(value, mark) or "inf")
        elif isinstance(value, Real | Decimal) and not isinstance(value, bool):
            number = float(value)
    return math.nan if math.isinf(number) and value in markers else number
