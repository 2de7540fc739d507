"""Decimal text to float64, correctly rounded, for all of a file's tables in one pass."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import FormatError
from priory.runtime.kernel import should_compile
from priory.runtime.threads import map_threads

_SECONDS_A_CHARACTER = 2e-8  # What NumPy takes. The kernel is several times faster.
_BLOCK = 1 << 19

_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?", re.ASCII)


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
    blocks, start = [], 0
    while start < len(text):
        end = text.find(b" ", start + _BLOCK) + 1 or len(text)
        blocks.append(text[start:end])
        start = end
    try:
        if should_compile(len(text) * _SECONDS_A_CHARACTER):
            arrays = map_threads(_with_kernel, blocks)
        else:  # NumPy would read a blank block as -1.
            arrays = [np.fromstring(block, sep=" ") for block in blocks if not block.isspace()]
    except ValueError:
        arrays = []
    return np.concatenate([np.empty(0), *arrays])


def _encoded(text: str) -> bytes:
    return text.replace("\xa0", " ").encode()  # Pasted tables carry no-break spaces.


def _with_kernel(text: bytes) -> Floats:
    from priory.formats.decimal_kernel import powers_of_ten, scan

    values, hard = np.empty(len(text) // 2), np.empty(len(text) // 2, np.int64)
    characters = np.frombuffer(text, np.uint8)
    count, hard_count = scan.sized(math.inf)(characters, *powers_of_ten(), values, hard)
    hard = hard[:hard_count]
    words = [text[at : text.index(b" ", at) + 1] for at in values[hard].astype(np.int64).tolist()]
    converted = np.fromstring(b"".join(words), sep=" ")
    values[hard] = converted.reshape(hard_count)
    return values[:count]
