"""Family scores, each computed once. A set of variables is the bits of an integer."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from priory.data.examples import Examples
from priory.learning.structure.moments import index_rows, score_families
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import fits_in_memory, require_memory

SCORES = ("bic", "aic", "bdeu")
MOST_PARENTS = 12

_FIRST_STORE = 1 << 22
_LARGEST_STORE = 1 << 26
_LARGEST_SWEEP = 1 << 23
_BEYOND_CHANCE = 5.0  # Standard deviations.


class Criterion(NamedTuple):
    """The log-likelihood less a price for each parameter or, given a prior weight, BDeu."""

    price: float = 0.0
    prior: float = 0.0

    @classmethod
    def named(cls, name: str, cases: float, equivalent_sample_size: float) -> "Criterion":
        """One of `SCORES`, for this many cases."""
        if name == "bdeu":
            return cls(prior=equivalent_sample_size)
        return cls(price=math.log(max(cases, 1)) / 2 if name == "bic" else 1.0)


def members(variables: int) -> list[int]:
    """The variables in a set, ascending."""
    found = []
    while variables:
        lowest = variables & -variables
        found.append(lowest.bit_length() - 1)
        variables ^= lowest
    return found


def as_set(variables: Iterable[int]) -> int:
    """The set of these variables."""
    return sum(1 << variable for variable in set(variables))


class Scores(Protocol):
    """What a search asks about families, on cases with no blanks. Higher is better."""

    sizes: list[int]
    criterion: Criterion

    @property
    def work(self) -> int:
        """How many sets of variables have been counted."""

    def of(self, child: int, parents: int) -> float:
        """The score of one family."""

    def with_each(self, child: int, parents: int) -> Floats:
        """The family's score with each variable as a further parent."""

    def most_dependent(self, child: int, parents: int, candidates: list[int]) -> int | None:
        """A further parent that is far beyond chance, though it may not pay its way."""

    def note(self, child: int, parents: int, score: float) -> float:
        """Keep a score that `with_each` gave. The first one found stands, so that ties are firm."""

    def may_grow(self, child: int, parents: int) -> bool:
        """Whether any further parent is worth scoring."""


class FamilyScores:
    """The `Scores` of discrete families."""

    def __init__(self, examples: Examples, sizes: Ints, criterion: Criterion) -> None:
        self._rows = index_rows(examples, sizes)
        self.sizes: list[int] = sizes.tolist()
        self.criterion = criterion
        self._width = int(self._rows.slots[-1])
        self._steps = examples.codes.size
        self._known: list[dict[int, float]] = [{} for _ in self.sizes]
        self._store = np.empty(_FIRST_STORE if fits_in_memory(8 * _FIRST_STORE) else 0)
        self._swept: dict[tuple[int, int], Floats] = {}
        self._addresses: dict[int, int] = {}
        self._used = 0
        self.work = 0
        """How many sets of variables have been counted."""

    def of(self, child: int, parents: int) -> float:
        """The score of one family."""
        known = self._known[child]
        if parents not in known:
            known[parents] = self._compute(child, parents, 1).item()
        return known[parents]

    def with_each(self, child: int, parents: int) -> Floats:
        """The family's score with each variable as a further parent."""
        if (child, parents) not in self._swept:
            scores = self._compute(child, parents, len(self.sizes) + 1)
            self._known[child].setdefault(parents, scores.item(-1))
            if len(self._swept) * len(scores) > _LARGEST_SWEEP:
                self._swept.clear()
            self._swept[child, parents] = scores[:-1]
        return self._swept[child, parents]

    def most_dependent(self, child: int, parents: int, candidates: list[int]) -> int | None:
        """The further parent that a G-test favours most, if it is far beyond chance."""
        if not candidates:
            return None
        gains = self.with_each(child, parents)[candidates] - self.of(child, parents)
        degrees = self._parameters(child, parents) * (self._rows.sizes[candidates] - 1)
        statistics = 2 * (gains + self.criterion.price * degrees)
        deviations = np.round((statistics - degrees) / np.sqrt(2 * degrees + 1), 6)
        return candidates[deviations.argmax()] if deviations.max() > _BEYOND_CHANCE else None

    def note(self, child: int, parents: int, score: float) -> float:
        """Keep a score that `with_each` gave. The first one found stands, so that ties are firm."""
        return self._known[child].setdefault(parents, score)

    def may_grow(self, child: int, parents: int) -> bool:
        """Whether a further parent could pay for its parameters, and its table could be held."""
        count = self._parameters(child, parents)
        is_small = not parents or count * self._width <= _LARGEST_SWEEP
        return is_small and -2 * count * self.criterion.price > self.of(child, parents) + 1e-6

    def _parameters(self, child: int, parents: int) -> int:
        return math.prod([self.sizes[v] for v in members(parents)]) * (self.sizes[child] - 1)

    def _compute(self, child: int, parents: int, count: int) -> Floats:
        family, subsets, lengths = members(parents | 1 << child), [0], [self._width]
        for variable in family:
            bit, others = 1 << variable, self.sizes[variable] - 1
            subsets += [subset | bit for subset in subsets]
            lengths += [length * others for length in lengths]
        if self._used + sum(lengths) > len(self._store):
            self._make_room(sum(lengths))
        places = list(map(self._addresses.get, subsets))
        for position, place in enumerate(places):
            if place is None:
                self._addresses[subsets[position]] = self._used
                places[position] = ~self._used
                self._used += lengths[position]
                self.work += 1
        scores = np.empty(count)
        score_families.sized(self._steps // 4 + 8 * sum(lengths))(
            self._rows,
            np.array(family),
            child,
            np.array(places),
            self._store,
            *self.criterion,
            scores,
        )
        return scores

    def _make_room(self, needed: int) -> None:
        """Enlarge the store of moments, or forget them all if it is as large as it may be."""
        advice = "Leave out or group the columns that have many states."
        require_memory(16 * needed, "Scoring one family", advice)
        size = max(2 * len(self._store), self._used + needed)
        if size > _LARGEST_STORE or not fits_in_memory(16 * size):
            self._addresses, self._used = {}, 0
            size = max(len(self._store), needed)
        if size > len(self._store):
            kept, self._store = self._store[: self._used], np.empty(size)
            self._store[: self._used] = kept
