"""Family scores. A set of variables is the bits of an integer.

Each score is a sum over the cells of the family's table, less the same sum for the parents alone.
Those sums belong to sets of variables, and are kept for every family that needs them again.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.core.numbers import read_amount
from priory.data.examples import Examples
from priory.learning.structure.moments import (
    IndexedRows,
    count_moments,
    fill,
    finish_table,
    index_rows,
    place_moments,
)
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.kernel import by_reference, inlined, passed_kernel
from priory.runtime.settings import memory_limit, require_memory

SCORES = {"bic": "BIC", "aic": "AIC", "bdeu": "BDeu", "sparse": "Sparse"}
MOST_PARENTS = 12

_USED, _KEPT, _NEEDED = range(3)  # The store's tallies: of numbers, of sets, and of room lacking.
_LARGEST_STORE = 1 << 26
_SETS_A_VARIABLE, _CELLS_A_SET = 512, 24
_MOST_LOOKED_UP = 1 << 18
_NOTHING = 1e-9  # What subtraction may leave of a fractional count of 0.
_TOTAL, _IS_SWEPT, _SWEEP = range(3)  # A set's block has these, the sweep's rest, and its moments.


class Criterion(NamedTuple):
    """The log-likelihood less a price for each parameter or, given a prior weight, BDeu."""

    price: float = 0.0
    prior: float = 0.0
    toll: float = 0.0
    """A further price for each arc."""

    @classmethod
    def named(
        cls, name: str, cases: float, equivalent_sample_size: float, variables: int = 1
    ) -> "Criterion":
        """One of `SCORES`, for this many cases and variables."""
        if name == "sparse":
            # Among more variables, more arcs look good by chance (Foster and George, 1994).
            return cls(price=1.0, toll=2 * math.log(variables))
        if name == "bdeu":
            return cls(prior=equivalent_sample_size)
        return cls(price=math.log(max(cases, 1)) / 2 if name == "bic" else 1.0)


def read_prior(equivalent_sample_size: object) -> float:
    """BDeu's prior weight, as the user gave it."""
    if not (prior := read_amount(equivalent_sample_size, "equivalent_sample_size")):
        raise ModelError("equivalent_sample_size must be more than 0.")
    return prior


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
    bits = 0
    for variable in variables:
        bits |= 1 << variable
    return bits


class Scores(Protocol):
    """What a search asks about families, on cases with no blanks. Higher is better."""

    sizes: list[int]

    @property
    def tables(self) -> "FamilyScores":
        """What scores the discrete children."""

    def of(self, child: int, parents: int) -> float:
        """The score of one family."""

    def with_each(self, child: int, parents: int) -> Floats:
        """The family's score with each variable as a further parent."""


class Scorer(NamedTuple):
    """The rows, and a store with a block for each set of variables that has been counted."""

    rows: IndexedRows
    criterion: Criterion
    n_log_n: Floats
    """Looked up if the counts are all whole and small, and otherwise empty."""
    salts: Ints
    """A set's key is the exclusive or of its members' salts and the last."""
    places: Ints
    """A hash table of keys, beside the addresses of their blocks."""
    store: Floats
    tallies: Ints
    lists: Ints
    """Room for a family, and for a subset of it."""


class FamilyScores:
    """The `Scores` of discrete families."""

    def __init__(self, examples: Examples, sizes: Ints, criterion: Criterion) -> None:
        rows, self.sizes = index_rows(examples, sizes), sizes.tolist()
        total = rows.weights.sum()
        counts = np.arange(total + 1 if len(rows.mask) and total < _MOST_LOOKED_UP else 0)
        sets = _SETS_A_VARIABLE * len(sizes)
        room = min(sets * _CELLS_A_SET * rows.slots[-1], _LARGEST_STORE, memory_limit() // 32)
        self.scorer = Scorer(
            rows,
            Criterion._make(map(float, criterion)),
            counts * np.log(np.maximum(counts, 1)),
            np.random.default_rng(0).integers(1, 1 << 62, 2 * len(sizes) + 1),
            np.zeros((1 << max(sets, 4 << min(len(sizes), MOST_PARENTS + 1)).bit_length(), 2), int),
            np.empty(int(room)),
            np.zeros(3, np.int64),
            np.empty((2, len(sizes) + 1), np.int64),
        )
        self.steps = examples.codes.size // 4 + 100 * int(rows.slots[-1])
        """About how much work it is to score a family."""

    @property
    def tables(self) -> "FamilyScores":
        """Itself, since every child is discrete."""
        return self

    def of(self, child: int, parents: int) -> float:
        """The score of one family."""
        return self._compute(child, parents, 1).item()

    def with_each(self, child: int, parents: int) -> Floats:
        """The family's score with each variable as a further parent."""
        return self._compute(child, parents, len(self.sizes) + 1)[:-1]

    def enlarge(self) -> None:
        """Make room for the last family that did not fit."""
        needed = int(self.scorer.tallies[_NEEDED])
        advice = "Leave out or group the columns that have many states."
        require_memory(8 * needed, "Scoring one family", advice)
        _forget(self.scorer)
        size = max(needed + 1, min(4 * needed, memory_limit() // 16))
        self.scorer = self.scorer._replace(store=np.empty(int(size)))

    def _compute(self, child: int, parents: int, count: int) -> Floats:
        scores, listed = np.empty(count), np.array(members(parents), np.int64)
        while not score_family.sized(self.steps)(self.scorer, child, listed, scores):
            self.enlarge()
        return scores


@passed_kernel
def score_family(scorer: Scorer, child: int, parents: Ints, scores: Floats) -> bool:
    """Score a family, last in `scores`; and before it, if there is room, with each parent more.

    False means that the store is too small for it.
    """
    scorer = by_reference(scorer)
    sizes, store, (price, _, toll) = scorer.rows.sizes, scorer.store, scorer.criterion
    family, count, cells, is_wide = scorer.lists[0], len(parents), 1.0, len(scores) > 1
    place = 0
    for parent in parents:
        cells *= sizes[parent]
        place += int(parent < child)
    width = scorer.rows.slots[-1]
    if not _make_room(scorer, 2 << count, 2 * cells * sizes[child] * width + width):
        return False
    for i in range(count):
        family[i] = parents[i]
    without = _sums(scorer, family[:count], is_wide)
    for i in range(count):
        family[i + int(i >= place)] = parents[i]
    family[place] = child
    within = _sums(scorer, family[: count + 1], is_wide)
    cost = price * cells * (sizes[child] - 1)
    scores[-1] = store[within + _TOTAL] - store[without + _TOTAL] - cost - toll * count
    for v in range(len(scores) - 1):
        gain = store[at(within + _SWEEP + v)] - store[at(without + _SWEEP + v)]
        scores[at(v)] = gain - cost * sizes[at(v)] - toll * (count + 1)
    return True


@inlined
def _make_room(scorer: Scorer, sets: int, numbers: float) -> bool:
    """Forget every set, if a family's might not fit beside them."""
    tallies, needed = scorer.tallies, numbers + sets * (_SWEEP + len(scorer.rows.sizes))
    if needed > len(scorer.store):
        tallies[_NEEDED] = int(min(needed, 2.0**62))
        return False
    if (
        tallies[_USED] + needed > len(scorer.store)
        or tallies[_KEPT] + sets > len(scorer.places) // 2
    ):
        _forget(scorer)
    return True


def _forget(scorer: Scorer) -> None:
    scorer.places[:, 0] = 0
    scorer.tallies[_USED] = scorer.tallies[_KEPT] = 0


def _sums(scorer: Scorer, members: Ints, is_wide: bool) -> int:
    """The address of a set's block, with its sum and, if `is_wide`, its sum with each variable."""
    rows, store, every = scorer.rows, scorer.store, (1 << len(members)) - 1
    address, _ = _block(scorer, members, every)
    if store[address + _IS_SWEPT] or not (is_wide or np.isnan(store[address + _TOTAL])):
        return address
    width, cells = rows.slots[-1] if is_wide else 1, 1
    for member in members:
        cells *= rows.sizes[member]
    first = len(store) - (cells + 1) * width  # The end of the store is free to work in.
    table, sums = store[first : first + cells * width], store[first + cells * width :]
    for subset in range(every + 1):
        start, end = _block(scorer, members, subset)
        moments = store[start + _SWEEP + len(rows.sizes) : end]
        place_moments(rows, members, subset, moments, table, width)
    finish_table(rows.sizes, members, table, width)
    fill(sums, 0.0)
    for start in range(0, len(table), width):
        if table[start] > _NOTHING:
            _add_terms(scorer, sums, table[start : start + width], scorer.criterion.prior / cells)
    store[address + _TOTAL], store[address + _IS_SWEPT] = sums[0], is_wide
    for v in range(len(rows.sizes) if is_wide else 0):
        total = 0.0
        for slot in range(rows.slots[v], rows.slots[v + 1]):
            total += sums[at(slot)]
        store[address + _SWEEP + v] = total
    return address


@inlined
def _block(scorer: Scorer, members: Ints, subset: int) -> tuple[int, int]:
    """Where the block of some members, given as bits, starts and ends. It is counted if new."""
    rows, places, tallies, chosen = scorer.rows, scorer.places, scorer.tallies, scorer.lists[1]
    key, count, length = scorer.salts[-1], 0, rows.slots[-1]
    for place in range(len(members)):
        if subset >> place & 1:
            chosen[count] = member = members[place]
            key, count = key ^ scorer.salts[member], count + 1
            length *= rows.sizes[member] - 1
    slot, head = find_slot(places, key), _SWEEP + len(rows.sizes)
    if not places[slot, 0]:
        start = tallies[_USED]
        count_moments(rows, chosen[:count], scorer.store[start + head : start + head + length])
        scorer.store[start + _TOTAL], scorer.store[start + _IS_SWEPT] = np.nan, 0.0
        places[slot, 0], places[slot, 1] = key, start
        tallies[_USED] += head + length
        tallies[_KEPT] += 1
    return places[slot, 1], places[slot, 1] + head + length


@inlined
def find_slot(places: Ints, key: int) -> int:
    """The row of a hash table that has this key, or else the empty one for it."""
    slot = key & (len(places) - 1)
    while places[slot, 0] and places[slot, 0] != key:
        slot = (slot + 1) & (len(places) - 1)
    return slot


@inlined
def _add_terms(scorer: Scorer, sums: Floats, counts: Floats, prior: float) -> None:
    """A cell's term for each slot: BDeu's if the cell has a `prior`, and otherwise n ln n."""
    sizes, slots, n_log_n = scorer.rows.sizes, scorer.rows.slots, scorer.n_log_n
    if prior > 0:
        sums[0] += math.lgamma(prior + counts[0]) - math.lgamma(prior)
        for v in range(len(sizes) if len(sums) > 1 else 0):
            share = prior / sizes[v]
            empty = math.lgamma(share)
            for slot in range(slots[v], slots[v + 1]):
                if counts[slot] > _NOTHING:
                    sums[slot] += math.lgamma(share + counts[slot]) - empty
    elif len(n_log_n):
        for slot in range(len(sums)):
            sums[at(slot)] += n_log_n[at(np.int64(counts[at(slot)]))]
    else:
        for slot in range(len(sums)):
            if counts[at(slot)] > _NOTHING:
                sums[at(slot)] += counts[at(slot)] * np.log(counts[at(slot)])
