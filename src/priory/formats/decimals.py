"""Decimal text to float64, correctly rounded, for all of a file's tables in one pass."""

import math
import re
import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from priory.data.forks import can_query_polars
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import FormatError

_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?", re.ASCII)
# Characters from which Polars parses faster than NumPy: once it is imported, and importing it too.
_WORTH_POLARS, _WORTH_IMPORTING = 50_000, 10_000_000


class Decimals:
    """Collects runs of numbers, and converts them together when the first is asked for.

    White space and the characters in `separators` part one number from the next.
    """

    def __init__(self, separators: str = "") -> None:
        blanks = (separators + "\t\n\r\f\v").encode()
        self._blanks = bytes.maketrans(blanks, b" " * len(blanks))
        self._waiting: list[NumberRun] = []

    def add(self, pieces: Sequence[str], line: int) -> "NumberRun":
        """Note the pieces of text, such as rows, that hold a table which starts on `line`."""
        run = NumberRun(self, pieces, line)
        self._waiting.append(run)
        return run

    def convert(self) -> None:
        """Give every waiting run its numbers."""
        runs, self._waiting = self._waiting, []
        # A NaN after each piece shows where it ends, and no sound file holds one.
        pieces = [piece for run in runs for piece in run.pieces]
        marked = parse_decimals(self._spaced(" nan ".join([*pieces, ""])))
        is_number = np.isfinite(marked)
        ends = np.flatnonzero(~is_number)
        if len(ends) != len(pieces):
            raise self._refusal(runs)
        values = marked[is_number]
        bounds = np.append(0, ends - np.arange(len(ends)))
        counts, rows = np.diff(bounds), starts([len(run.pieces) for run in runs])
        spans = zip(runs, pairwise(rows.tolist()), pairwise(bounds[rows].tolist()), strict=True)
        for run, (first, last), (start, end) in spans:
            run.converted = values[start:end], counts[first:last]

    def _spaced(self, text: str) -> bytes:
        return _encoded(text).translate(self._blanks)

    def _refusal(self, runs: list["NumberRun"]) -> FormatError:
        for run in runs:
            text = " ".join(run.pieces)
            for word in re.finditer(rb"[^ ]+", self._spaced(text)):
                if not is_decimal(token := word[0].decode(errors="replace")):
                    line = run.line + _encoded(text).count(b"\n", 0, word.start())
                    return FormatError(f"Expected a number, but found {token[:40]!r}.", line=line)
        return FormatError("A table holds something that is not a number.", line=runs[0].line)


class NumberRun:
    """The numbers of one table."""

    __slots__ = ("_decimals", "converted", "line", "pieces")

    def __init__(self, decimals: Decimals, pieces: Sequence[str], line: int) -> None:
        self._decimals = decimals
        self.pieces = pieces
        self.line = line
        self.converted: tuple[Floats, Ints] | None = None

    @property
    def values(self) -> Floats:
        """All the numbers, in order."""
        return self._get()[0]

    @property
    def counts(self) -> Ints:
        """How many numbers each piece holds."""
        return self._get()[1]

    def _get(self) -> tuple[Floats, Ints]:
        if self.converted is None:
            self._decimals.convert()
        assert self.converted
        return self.converted


def is_decimal(token: str) -> bool:
    """Whether a token is a finite number."""
    return bool(_NUMBER.fullmatch(token)) and math.isfinite(float(token))


def parse_decimals(text: bytes) -> Floats:
    """The numbers in text that has a space after each. It is empty if anything else is there."""
    is_large = len(text) >= (_WORTH_POLARS if "polars" in sys.modules else _WORTH_IMPORTING)
    if is_large and can_query_polars():
        return _with_polars(text)
    try:  # NumPy would read blank text as -1.
        return np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except ValueError:
        return np.empty(0)


def _with_polars(text: bytes) -> Floats:
    import polars as pl

    try:
        # The heading keeps Polars from guessing at compression. Spare spaces become empty lines.
        lines = b"x " + text
        frame = pl.read_csv(lines, eol_char=" ", quote_char=None, schema={"x": pl.Float64})
    except pl.exceptions.PolarsError:
        return np.empty(0)
    return frame.to_series().drop_nulls().to_numpy()


def _encoded(text: str) -> bytes:
    return text.replace("\xa0", " ").encode()  # Pasted tables carry no-break spaces.
