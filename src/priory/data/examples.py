"""The cases to learn from, as codes, numbers and weights."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.core.variable import Names, Variable, check_name
from priory.data.distinct import Codes
from priory.data.encode import Encoder
from priory.data.frame_types import Missing
from priory.data.matching import as_names, kept_columns, match_columns
from priory.data.numeric import column_numbers, encode_numbers
from priory.data.parts import Part, Parts, is_dask_frame, local_parts
from priory.data.source import open_cases
from priory.runtime.arrays import Flags, Floats
from priory.runtime.errors import DataError

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_HEAVIEST = 1e100
_MOST_SORTED = 1 << 24  # Bytes.
_NO_NUMBERS = np.empty((0, 0))

LARGEST_NUMBER = 1e100
"""Weighted squares of measurements must not overflow."""


class Examples(NamedTuple):
    """Some cases."""

    codes: Codes
    """All the variables by cases, with -1 for a blank. A number that is shown has the code 0."""
    weights: Floats | None
    """How many times each case counts. None is once."""
    numbers: Floats = _NO_NUMBERS
    """The `continuous` variables by cases, with NaN for a blank."""
    continuous: tuple[int, ...] = ()
    """Which rows of `codes` those are, ascending."""

    @property
    def repeats(self) -> Floats:
        """The weights, spelled out."""
        return np.ones(self.codes.shape[1]) if self.weights is None else self.weights

    @property
    def bytes(self) -> int:
        """The memory that the cases take."""
        return int(self.codes.nbytes + self.numbers.nbytes + 8 * self.codes.shape[1])

    def only(self, rows: Any) -> "Examples":
        """The cases that are flagged."""
        weights = None if self.weights is None else self.weights[rows]
        numbers = self.numbers.compress(rows, axis=1) if self.continuous else _NO_NUMBERS
        return Examples(self.codes.compress(rows, axis=1), weights, numbers, self.continuous)

    def taken(self, rows: Any) -> "Examples":
        """The cases at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        numbers = self.numbers.take(rows, axis=1) if self.continuous else _NO_NUMBERS
        return Examples(self.codes.take(rows, axis=1), weights, numbers, self.continuous)

    def of(self, variables: Sequence[int]) -> "Examples":
        """These variables alone, in this order."""
        place = {v: row for row, v in enumerate(self.continuous)}
        kept = {new: place[v] for new, v in enumerate(variables) if v in place}
        numbers = self.numbers[list(kept.values())] if kept else _NO_NUMBERS
        return Examples(self.codes[list(variables)], self.weights, numbers, tuple(kept))

    def sorted(self) -> "Examples":
        """The cases in an order that depends only on what they hold, with like ones together."""
        keys = np.zeros(self.codes.shape[1], np.uint64)
        for column in np.delete(self.codes, self.continuous, 0) if self.continuous else self.codes:
            np.add(keys, column, out=keys, dtype=np.uint64, casting="unsafe")
            keys *= _SCRAMBLE
        for bits in self.numbers.view(np.uint64):
            keys += bits
            keys ^= keys >> np.uint64(32)  # Round numbers differ only in their high bits.
            keys *= _SCRAMBLE
        if self.continuous and self.weights is not None and (self.weights != 1).any():
            return self.taken(np.lexsort((self.weights, keys)))
        return self.taken(keys.argsort())

    def merged(self) -> "Examples":
        """Each distinct case once, with its weights added up, whatever order they came in."""
        if not self.codes.shape[1]:
            return self._replace(weights=self.repeats)
        ordered = self.sorted()
        is_new = np.ones(ordered.codes.shape[1], bool)  # Unlike cases may share a key, so compare.
        is_new[1:] = (ordered.codes[:, 1:] != ordered.codes[:, :-1]).any(axis=0)
        for bits in ordered.numbers.view(np.uint64):
            is_new[1:] |= bits[1:] != bits[:-1]
        weights = np.add.reduceat(ordered.repeats, np.flatnonzero(is_new))
        distinct = ordered if len(weights) == len(is_new) else ordered.only(is_new)
        return distinct._replace(weights=weights)

    def joined(self, *others: "Examples") -> "Examples":
        """These cases and then the others."""
        if not others:
            return self
        return Examples(
            np.hstack([own.codes for own in (self, *others)]),
            np.concatenate([own.repeats for own in (self, *others)]),
            np.hstack([own.numbers for own in (self, *others)]),
            self.continuous,
        )


def in_fixed_order(parts: Parts[Examples]) -> Parts[Examples]:
    """A small table as one sorted part, so that no rounding depends on its order or source."""
    held = parts.gathered(lambda examples: examples.bytes, _MOST_SORTED)
    if not held:
        return parts
    whole = Examples.joined(*held).sorted()
    return Parts(lambda: [whole])


def sizes_of(variables: Sequence[Variable]) -> list[int]:
    """How many codes each variable has: one for each state, or one for any number."""
    return [len(variable.states) or 1 for variable in variables]


class PartReader(NamedTuple):
    """How to read a part, on whichever machine holds it."""

    missing: Missing
    weights: int | Floats | None
    """The position of the column of weights, or the weights themselves."""

    def weigh(self, part: Part) -> Floats | None:
        """The weights of a part's rows."""
        cases, block, first = part
        if self.weights is None:
            return None
        if isinstance(self.weights, int):
            heading = cases.columns[self.weights]
            weights = column_numbers(cases, block, self.weights)
        else:
            heading, weights = "weights", self.weights[first : first + block.rows]
        if not (is_fine := (weights >= 0) & (weights <= _HEAVIEST)).all():
            reason = f"a weight must be a number from 0 to {_HEAVIEST:g}, and cannot be blank."
            raise block.refusal(int(is_fine.argmin()), heading, reason)
        return weights

    def read(self, variables: Sequence[Variable], columns: dict[int, int], part: Part) -> Examples:
        """A part's examples, without those of weight 0."""
        labelled = {v: column for v, column in columns.items() if variables[v].states}
        encoder = Encoder(part.cases, variables, labelled, self.missing)
        codes = found = encoder.encode(part.block)
        if len(found) < len(variables):
            codes = np.full((len(variables), part.block.rows), -1, found.dtype)
            codes[list(encoder.positions)] = found
        weights = self.weigh(part)
        examples = Examples(codes, weights)
        if continuous := tuple(v for v, own in enumerate(variables) if not own.states):
            numbers = np.full((len(continuous), part.block.rows), np.nan)
            for v, row in zip(continuous, numbers, strict=True):
                if v in columns:
                    codes[v] += self._measure(part, columns[v], row)
            examples = Examples(codes, weights, numbers, continuous)
        return examples if weights is None or weights.all() else examples.only(weights > 0)

    def _measure(self, part: Part, column: int, out: Floats) -> Flags:
        """Fill in the numbers that are shown, so that 0 and NaN each have one pattern of bits."""
        numbers = column_numbers(part.cases, part.block, column, self.missing)
        is_shown: Flags = ~np.isnan(numbers)
        np.add(numbers, 0.0, out=out, where=is_shown)
        if (is_huge := np.abs(out) > LARGEST_NUMBER).any():
            reason = f"a continuous variable takes numbers up to {LARGEST_NUMBER:g}. Rescale it."
            raise part.block.refusal(int(is_huge.argmax()), part.cases.columns[column], reason)
        return is_shown


class Source:
    """A frame, a file or a Dask DataFrame, with the options for reading it."""

    def __init__(
        self,
        frame: Any,
        missing: Missing,
        weights: Any,
        expected: Iterable[str] = (),
        exclude: Iterable[str] | str = (),
        sheet: str | int | None = None,
        decimal: str | None = None,
    ) -> None:
        self.exclude = as_names(exclude)
        self.is_distributed = is_dask_frame(frame)
        self.parts: Parts[Part]
        if self.is_distributed:
            from priory.data.partitions import open_partitions

            self.cases = open_cases(dict.fromkeys(frame.columns, ()))
            self.parts = open_partitions(frame, decimal)
        else:
            self.cases = open_cases(frame, expected=expected, sheet=sheet, decimal=decimal)
            self.parts = local_parts(self.cases)
        markers = list(missing) if isinstance(missing, Iterator) else missing
        self.reader = PartReader(markers, self._find_weights(weights))

    @property
    def names(self) -> list[str]:
        """The headings, apart from empty ones, excluded ones and that of the weights."""
        skipped = self.reader.weights if isinstance(self.reader.weights, int) else None
        kept = kept_columns(self.cases.columns, self.exclude)
        headings = (self.cases.columns[i].strip() for i in kept if i != skipped)
        return list(dict.fromkeys(filter(None, headings)))

    def variable_names(self, chosen: Iterable[str] | None, target: str | None) -> Names:
        """The names that were chosen, with the target among them, or else all the headings."""
        if chosen is None:
            self.check_excluded()
        names = Names(self.names if chosen is None else map(check_name, chosen))
        if chosen is not None and target is not None and names.find(target) is None:
            names = Names((check_name(target), *names.labels))
        if not names.labels:
            raise DataError("There are no columns to learn from. Each needs a heading.")
        return names

    def check_excluded(self) -> None:
        """Where every other column is learned from, a slip in `exclude` would let one in."""
        headings = Names(dict.fromkeys(self.cases.columns))
        for name in self.exclude:
            if not headings.matches(name):
                fault = headings.unknown(name, "a column, so it cannot be excluded")
                if "," in name:
                    fault.args = (f"{fault} Give each name by itself, with its own --exclude.",)
                raise fault

    def columns_of(self, names: Labels | Sequence[str]) -> dict[int, int]:
        """For the position of each name that has a column, the position of that column."""
        return match_columns(self.cases, names, self.exclude)

    def examples(self, variables: Sequence[Variable]) -> Parts[Examples]:
        """Each part's examples of these variables."""
        reader = self.reader
        columns = self.columns_of([variable.name for variable in variables])
        if isinstance(reader.weights, int) and reader.weights in columns.values():
            heading = self.cases.columns[reader.weights]
            raise DataError(f"{heading} is a variable, so it cannot hold the weights too.")
        if self.is_distributed:
            from priory.data.partitions import settle_missing

            reader = reader._replace(missing=settle_missing(self.parts, variables, reader.missing))
        return self.parts.map(partial(reader.read, variables, columns))

    def _find_weights(self, weights: Any) -> int | Floats | None:
        if weights is None:
            return None
        if isinstance(weights, str):
            headings = Names(dict.fromkeys(self.cases.columns))
            if headings.find(weights) is None:
                raise headings.unknown(weights, "a column, so it cannot hold the weights")
            return match_columns(self.cases, [weights])[0]
        if self.is_distributed:
            raise DataError("With a Dask DataFrame, give weights= as the name of a column.")
        numbers = encode_numbers(weights, "weights")
        rows = sum(block.rows for block in self.cases.blocks())
        if len(numbers) != rows:
            raise DataError(f"There are {len(numbers):,} weights for {rows:,} rows. Give one each.")
        return numbers
