"""Dealing rows into folds, so that each fold has its share of every class."""

from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import floats, read_count
from priory.core.variable import Names
from priory.data.cases import Cases
from priory.data.columns import find_variables
from priory.data.examples import Source
from priory.data.held_table import HeldTable
from priory.data.matching import Markers
from priory.data.numeric import plain_numbers
from priory.data.source import open_column
from priory.data.survey import FEW_NUMBERS
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing

_MOST_CASES = 2**53


class Strata(NamedTuple):
    """The values that a target takes, and the position of each row's, or -1."""

    name: str
    values: list[Label] | Floats
    codes: Ints

    @classmethod
    def of(cls, table: HeldTable, name: str, column: int, missing: Any) -> "Strata":
        """A column's states or, if it has many numbers, those in order."""
        numbers, others = plain_numbers(table.cases, table.block, column, Markers(missing))
        values = np.unique(numbers[~np.isnan(numbers)])
        if others is None and len(values) > FEW_NUMBERS:
            return cls(name, values, np.where(np.isnan(numbers), -1, values.searchsorted(numbers)))
        return cls(name, *_labels_in(table.cases, name, missing))

    @property
    def numbers(self) -> Floats | None:
        """Each row's number, if the target may be a measurement."""
        return None if isinstance(self.values, list) else np.append(self.values, np.nan)[self.codes]

    def refusal(self, folds: "Folds") -> DataError | None:
        """Why the values cannot be classes that are learned and tested in these folds."""
        size, name = len(self.values), self.name
        counts = np.bincount(self.codes + 1, folds.weights, size + 1)[1:]
        labels = self.values if isinstance(self.values, list) else [f"{v:g}" for v in self.values]
        if np.count_nonzero(counts) < 2:
            told = f"only the value {labels[counts.argmax()]!r}" if counts.any() else "no value"
            advice = "Give rows of two classes or more."
            return DataError(f"The target {name} has {told}. {advice}", column=name)
        if folds.numbers is None:
            rows = np.bincount(self.codes + 1, folds.copies, size + 1)[1:]
            rare = [
                f"{labels[c]!r} has {rows[c]:.0f}"
                for c in np.flatnonzero(rows)
                if rows[c] < folds.count
            ]
            fault = f"Each class of {name} needs a row in each of the {folds.count:,} folds, but"
            advice = "Use fewer folds, or merge or drop the rare classes."
        else:
            shown = (self.codes >= 0) & (folds.weights > 0)
            pairs = np.unique(self.codes[shown] * folds.count + folds.firsts[shown])
            is_alone = np.bincount(pairs // folds.count) == 1
            rare = [f"{labels[c]!r} is in one" for c in np.flatnonzero(is_alone)]
            fault = f"Each class of {name} must be in two folds, to be learned and tested, but"
            advice = "Number the folds otherwise, or merge or drop the rare classes."
        return DataError(f"{fault} {listing(rare, 5)}. {advice}", column=name) if rare else None


class Folds(NamedTuple):
    """Each row's cases, dealt to one fold after another as cards are."""

    count: int  # type: ignore[assignment]
    firsts: Ints
    """The fold of each row's first case."""
    copies: Ints
    """How many cases of each row are dealt: its weight, or one that has all the weight."""
    weights: Floats
    numbers: Ints | None = None
    """The folds' own numbers, if the user gave them."""

    def held_out(self, fold: int) -> Floats:
        """The weight that each row has in a fold."""
        dealt = (self.copies - 1 - (fold - self.firsts) % self.count) // self.count + 1
        return floats(dealt * (self.weights / np.maximum(self.copies, 1)))


def make_folds(folds: Any, weights: Floats, strata: Strata | None, seed: int) -> Folds:
    """So many folds at random, or those that are given as a number for each row."""
    copies = (weights > 0).astype(np.int64)
    if np.ndim(folds):
        return _given_folds(folds, copies, weights)
    count = read_count(folds, "folds", 2)
    if (weights == weights.round()).all() and weights.sum() < _MOST_CASES:
        copies = weights.astype(np.int64)  # Else alike cases would all be held out together.
    if copies.sum() < count:
        raise DataError(f"{copies.sum():,} rows cannot fill {count:,} folds. Use fewer folds.")
    order = np.random.default_rng(seed).permutation(len(weights))
    if strata:
        order = order[strata.codes[order].argsort(kind="stable")]
    firsts = np.empty(len(order), np.int64)
    firsts[order] = (copies[order].cumsum() - copies[order]) % count
    return Folds(count, firsts, copies, weights)


def fold_numbers(cases: Cases, column: int) -> Floats:
    """The numbers in a column of one block or, if it has names, their places in order."""
    (block,), name = cases.blocks(), cases.columns[column]
    numbers, others = plain_numbers(cases, block, column, Markers([]))
    if others is not None:
        codes = _labels_in(cases, name.strip(), [])[1]
        numbers = np.where(codes < 0, np.nan, codes)
    if (is_blank := np.isnan(numbers)).any():
        raise block.refusal(int(is_blank.argmax()), name, "every row needs a fold.")
    return numbers


def _labels_in(cases: Cases, name: str, missing: Any) -> tuple[list[Label], Ints]:
    source = Source(cases, missing, None)
    (variable,) = find_variables(source, Names([name]), target=0).variables
    (codes,) = source.examples([variable]).total(lambda only, _: only).codes
    return list(variable.states), codes.astype(np.int64)


def _given_folds(folds: Any, copies: Ints, weights: Floats) -> Folds:
    given = fold_numbers(open_column(folds, "folds"), 0)
    if len(given) != len(weights):
        raise DataError(f"There are {len(given):,} fold numbers for {len(weights):,} rows.")
    if not ((given == given.round()) & (np.abs(given) < _MOST_CASES)).all():
        raise ModelError("Give folds= as a count, or as a whole number or a name for each row.")
    numbers = np.unique(given[copies > 0])
    if len(numbers) < 2:
        raise DataError("The rows are all in one fold, which leaves none to learn from.")
    return Folds(len(numbers), numbers.searchsorted(given), copies, weights, numbers.astype(int))
