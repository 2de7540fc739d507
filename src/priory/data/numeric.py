"""Cells to float64, with NaN for "not observed"."""

import math
import re
from collections.abc import Sequence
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
from priory.data.source import open_column
from priory.runtime.arrays import Floats

_DECIMAL_POINT = re.compile(r"\.\d")
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*")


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
    numbers, others = block.numbers(column), None
    if numbers is None or np.isinf(numbers).any():  # It may be listed as missing.
        (found,) = block.distinct([column])
        table = _parse(cases, found.values, markers)
        is_other = np.isinf(table)
        numbers = np.append(np.where(is_other, np.nan, table), np.nan)[found.indexes]
        if is_other.any():
            places = np.append(np.where(is_other, np.cumsum(is_other) - 1, -1), -1)
            values = [found.values[index] for index in np.flatnonzero(is_other).tolist()]
            others = Distinct(values, places[found.indexes])
    for marker in markers.numbers:
        numbers = np.where(numbers == float(marker), np.nan, numbers)
    return numbers, others


def _parse(cases: Cases, values: Sequence[Any], markers: Markers) -> Floats:
    """The number of each value, as `_number` gives it."""
    is_for_polars = len(values) > FEW_VALUES and can_query_polars()
    if not is_for_polars or not set(map(type, values)) <= {str, type(None)}:
        has_commas = _has_commas(cases, [value for value in values if isinstance(value, str)])
        return np.array([_number(value, markers, has_commas) for value in values])
    import polars as pl

    texts = pl.Series(values, dtype=pl.String).str.strip_chars()
    has_commas = _has_commas(cases, texts.drop_nulls().to_list())
    texts = texts.str.replace(",", ".", literal=True) if has_commas else texts
    numbers: Floats = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    for index in np.flatnonzero(~np.isfinite(numbers)).tolist():
        numbers[index] = _number(values[index], markers, has_commas)
    return numbers


def _has_commas(cases: Cases, texts: list[str]) -> bool:
    joined = "\n".join(texts)
    return (
        "," in joined
        and not _DECIMAL_POINT.search(joined)
        and (
            cases.has_decimal_commas
            or any("," in text and not _MAYBE_THOUSANDS.fullmatch(text) for text in texts)
        )
    )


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
