"""The best parents of a variable among those that come before it, by growing and shrinking.

Every family that is met gets a number, and keeps its score and the additions that improve it
(the grow-shrink trees of Andrews et al., 2023). The first score found stands, so ties are firm.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priory.learning.structure.scores import MOST_PARENTS, Scorer, find_slot, members
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.kernel import inlined

TIE = 1e-6
"""Scores closer than this are equal, so that rounding decides nothing."""
ONE, SWEEP, REPORT = range(3)
"""What `ask` may want: a family's score, those with each further parent, or only to be heard."""

_CHILD, _COUNT, _FIRST, _LAST, _SHRUNK = range(5)
SCORED, _FAMILIES, _ADDITIONS, _ASKED = range(4)
_STEPS_AHEAD = 3
_FEW_VARIABLES, _FEW_CELLS = 5, 20_000
_LARGEST_SWEEP = 1 << 23
_BEYOND_CHANCE = 5.0  # Standard deviations.
_ADDITIONS_A_FAMILY = 8
_STEPS_BETWEEN_REPORTS = 1 << 24


class Constraints(NamedTuple):
    """For each variable, the set of parents that it must have and the set that it may not."""

    required: Sequence[int]
    forbidden: Sequence[int]
    max_parents: int

    def orients(self, parent: int, child: int) -> bool:
        """Whether an arc is required, or its reverse forbidden."""
        return bool((self.required[child] >> parent | self.forbidden[parent] >> child) & 1)


class StoreTooSmall(Exception):
    """One family needs more room than the scorer has."""


class TooManyFamilies(Exception):
    """The search needs more room than its `Chooser` has."""


class Chooser(NamedTuple):
    """The families met so far, and all that it takes to score others."""

    scorer: Scorer
    score_family: Callable[[Scorer, int, Ints, Floats], bool]
    ask: Callable[[int, int], int]
    """Python's side, which scores the children that are continuous. It gives 1 if all is well."""
    is_continuous: Flags
    required: Flags
    """Children by parents, as is `forbidden`."""
    forbidden: Flags
    max_parents: int
    places: Ints
    keys: Ints
    records: Ints
    """For each family: its child; its number of parents; where its additions start and end, and
    the family that it shrinks to, once those are known."""
    parents: Ints
    scores: Floats
    additions: Ints
    """Pairs: a further parent that helps, and the family with it once that is known."""
    addition_scores: Floats
    swept: Floats
    best_subsets: Ints
    """Among very few variables, each child's best family within each set; and otherwise empty."""
    tallies: Ints


def new_chooser(
    scorer: Scorer,
    score_family: Callable[[Scorer, int, Ints, Floats], bool],
    ask: Callable[[int, int], int],
    continuous: Sequence[int],
    constraints: Constraints,
    room: int,
) -> Chooser:
    """A chooser with room for so many families."""
    sizes = scorer.rows.sizes.tolist()
    count = len(sizes)
    is_tiny = count <= _FEW_VARIABLES and math.prod(sizes) <= _FEW_CELLS
    is_continuous = np.isin(np.arange(count), continuous)
    return Chooser(
        scorer,
        score_family,
        ask,
        is_continuous,
        as_flags(constraints.required),
        as_flags(constraints.forbidden)
        | np.eye(count, dtype=bool)
        | np.outer(~is_continuous, is_continuous),
        min(constraints.max_parents, MOST_PARENTS),
        np.zeros((2 << room.bit_length(), 2), np.int64),
        np.empty(room, np.int64),
        np.empty((room, _SHRUNK + 1), np.int64),
        np.empty(room * MOST_PARENTS, np.int64),
        np.empty(room),
        np.empty((_ADDITIONS_A_FAMILY * room, 2), np.int64),
        np.empty(_ADDITIONS_A_FAMILY * room),
        np.empty(count + 1),
        np.full((count, 1 << count if is_tiny else 0), -1),
        np.zeros(4, np.int64),
    )


def as_flags(sets: Sequence[int]) -> Flags:
    """A row for each set."""
    flags = np.zeros((len(sets), len(sets)), bool)
    for row, own in zip(flags, sets, strict=True):
        row[members(own)] = True
    return flags


@inlined
def child_of(chooser: Chooser, family: int) -> int:
    """The variable whose family it is."""
    return int(chooser.records[family, _CHILD])


@inlined
def span_of(chooser: Chooser, family: int) -> slice:
    """Where the family's own lie among all the `parents`, in ascending order."""
    return slice(MOST_PARENTS * family, MOST_PARENTS * family + chooser.records[family, _COUNT])


def score_of(chooser: Chooser, family: int) -> float:
    """The family's score, which is computed when it is first wanted."""
    if np.isnan(chooser.scores[family]):
        _compute(chooser, family, ONE)
    score: float = chooser.scores[family]
    return score


def start_families(chooser: Chooser, firsts: Ints) -> None:
    """Give each variable the family of its required parents."""
    for child in range(len(firsts)):
        firsts[child] = _numbered(chooser, chooser.scorer.salts[len(firsts) + child], child)
        for parent in range(len(firsts)):
            if chooser.required[child, parent]:
                firsts[child] = toggled(chooser, firsts[child], parent)


def toggled(chooser: Chooser, family: int, parent: int) -> int:
    """The family with a parent added, or dropped if it is there."""
    known, key = chooser.tallies[_FAMILIES], chooser.keys[family] ^ chooser.scorer.salts[parent]
    other = _numbered(chooser, key, child_of(chooser, family))
    if other == known:
        listed, count, is_placed = chooser.parents[MOST_PARENTS * other :], 0, False
        for own in chooser.parents[span_of(chooser, family)]:
            if own > parent and not is_placed:
                listed[count], count = parent, count + 1
            if own != parent:
                listed[count], count = own, count + 1
            is_placed |= own >= parent
        if not is_placed:
            listed[count], count = parent, count + 1
        chooser.records[other, _COUNT] = count
    return other


def choose(chooser: Chooser, first: int, ranks: Ints, relevant: Flags) -> int:
    """From the required family, add the best earlier variable while any helps, and then drop those
    that no longer do. The variables whose coming or going could change that become `relevant`."""
    family, additions, rank = first, chooser.additions, ranks[child_of(chooser, first)]
    if chooser.best_subsets.shape[1]:
        relevant[:] = True
        return _best_subset(chooser, first, ranks)
    while True:
        place, last = _additions_of(chooser, family)
        while place < last and ranks[additions[place, 0]] > rank:
            relevant[additions[place, 0]] = True
            place += 1
        if place == last:
            if chooser.records[family, _SHRUNK] < 0:
                chooser.records[family, _SHRUNK] = _shrunk(chooser, family)
            return int(chooser.records[family, _SHRUNK])
        relevant[additions[place, 0]] = True
        family = _grown(chooser, family, place)


def best_addition(chooser: Chooser, family: int, is_barred: Flags) -> int:
    """The family with the best further parent that helps and is not barred, or else itself."""
    first, last = _additions_of(chooser, family)
    for place in range(first, last):
        if not is_barred[chooser.additions[place, 0]]:
            return _grown(chooser, family, place)
    return family


def refined(chooser: Chooser, family: int, is_barred: Flags) -> int:
    """Add, drop or exchange one parent at a time while that helps, or else add a few."""
    required = chooser.required[child_of(chooser, family)]
    while True:
        best = _better(chooser, family, best_addition(chooser, family, is_barred))
        for parent in chooser.parents[span_of(chooser, family)]:
            if not required[parent]:
                fewer = toggled(chooser, family, parent)
                best = _better(chooser, best, best_addition(chooser, fewer, is_barred))
        ahead = family
        # Causes that act together may pay for their parameters only once all have been added.
        for _ in range(_STEPS_AHEAD if best == family else 0):
            further = _most_dependent(chooser, ahead, is_barred)
            if further < 0:
                break
            ahead = toggled(chooser, ahead, further)
            best = _better(chooser, best, ahead)
        if best == family:
            return family
        family = best


@inlined
def report(chooser: Chooser, steps: int) -> None:
    """Now and then, let Python show progress and take an interrupt."""
    chooser.tallies[_ASKED] += steps
    if chooser.tallies[_ASKED] > _STEPS_BETWEEN_REPORTS:
        chooser.tallies[_ASKED] = 0
        if chooser.ask(REPORT, 0) != 1:
            raise InterruptedError


@inlined
def _numbered(chooser: Chooser, key: int, child: int) -> int:
    """The number of the family with this key. A new one starts with no parents."""
    places, slot = chooser.places, find_slot(chooser.places, key)
    if not places[slot, 0]:
        family = chooser.tallies[_FAMILIES]
        if family == len(chooser.keys):
            raise TooManyFamilies
        places[slot, 0], places[slot, 1], chooser.tallies[_FAMILIES] = key, family, family + 1
        chooser.keys[family], chooser.scores[family], record = key, np.nan, chooser.records[family]
        record[_CHILD], record[_COUNT], record[_FIRST], record[_SHRUNK] = child, 0, -1, -1
    return int(places[slot, 1])


def _compute(chooser: Chooser, family: int, wanted: int) -> None:
    """Leave the scores that are wanted in `swept`."""
    child, swept, rows = child_of(chooser, family), chooser.swept, chooser.scorer.rows
    if not chooser.is_continuous[child]:
        scores = swept if wanted == SWEEP else swept[-1:]
        parents = chooser.parents[span_of(chooser, family)]
        if not chooser.score_family(chooser.scorer, child, parents, scores):
            raise StoreTooSmall
        report(chooser, rows.codes.size // 16 + 100 * rows.slots[-1])
    elif chooser.ask(wanted, family) != 1:
        raise InterruptedError
    chooser.tallies[SCORED] += 1
    if np.isnan(chooser.scores[family]):
        chooser.scores[family] = swept[-1]


@inlined
def _additions_of(chooser: Chooser, family: int) -> tuple[int, int]:
    """Where the further parents that help are listed, best first."""
    if chooser.records[family, _FIRST] < 0:
        _list_additions(chooser, family)
    return int(chooser.records[family, _FIRST]), int(chooser.records[family, _LAST])


def _list_additions(chooser: Chooser, family: int) -> None:
    additions, scores, swept = chooser.additions, chooser.addition_scores, chooser.swept
    first = last = chooser.tallies[_ADDITIONS]
    if first + len(swept) > len(scores):
        raise TooManyFamilies
    if _sweep(chooser, family):
        forbidden, least = (
            chooser.forbidden[child_of(chooser, family)],
            chooser.scores[family] + TIE,
        )
        for v in range(len(forbidden)):
            if swept[v] > least and not forbidden[v]:
                place, last = last, last + 1
                while place > first and scores[place - 1] < swept[v] - TIE:
                    additions[place, 0], scores[place] = additions[place - 1, 0], scores[place - 1]
                    place -= 1
                additions[last - 1, 1] = -1
                additions[place, 0], scores[place] = v, swept[v]
    chooser.records[family, _FIRST], chooser.records[family, _LAST] = first, last
    chooser.tallies[_ADDITIONS] = last


def _sweep(chooser: Chooser, family: int) -> bool:
    """Score each further parent, if one could pay for its parameters, and its table be held."""
    parents, count = chooser.parents[span_of(chooser, family)], _parameters(chooser, family)
    if len(parents) >= chooser.max_parents:
        return False
    if not chooser.is_continuous[child_of(chooser, family)]:
        is_large = len(parents) and count * chooser.scorer.rows.slots[-1] > _LARGEST_SWEEP
        if (
            is_large
            or -2 * count * chooser.scorer.criterion.price <= score_of(chooser, family) + TIE
        ):
            return False
    _compute(chooser, family, SWEEP)
    for parent in parents:
        chooser.swept[parent] = -np.inf
    return True


@inlined
def _parameters(chooser: Chooser, family: int) -> float:
    sizes = chooser.scorer.rows.sizes
    count: float = sizes[child_of(chooser, family)] - 1.0
    for parent in chooser.parents[span_of(chooser, family)]:
        count *= sizes[parent]
    return count


def _grown(chooser: Chooser, family: int, place: int) -> int:
    if chooser.additions[place, 1] < 0:
        grown = toggled(chooser, family, int(chooser.additions[place, 0]))
        chooser.additions[place, 1] = grown
        if np.isnan(chooser.scores[grown]):
            chooser.scores[grown] = chooser.addition_scores[place]
    return int(chooser.additions[place, 1])


def _shrunk(chooser: Chooser, family: int) -> int:
    required = chooser.required[child_of(chooser, family)]
    while True:
        best, best_score = family, score_of(chooser, family) - 2 * TIE
        for parent in chooser.parents[span_of(chooser, family)]:
            if not required[parent]:
                fewer = toggled(chooser, family, parent)
                if score_of(chooser, fewer) >= best_score + TIE:
                    best, best_score = fewer, score_of(chooser, fewer)
        if best == family:
            return family
        family = best


def _better(chooser: Chooser, family: int, other: int) -> int:
    return other if score_of(chooser, other) > score_of(chooser, family) + TIE else family


def _most_dependent(chooser: Chooser, family: int, is_barred: Flags) -> int:
    """The further parent that a G-test favours most, if it is far beyond chance; or else -1."""
    child, (price, _, toll) = child_of(chooser, family), chooser.scorer.criterion
    if chooser.is_continuous[child] or not _sweep(chooser, family):
        return -1
    count, best, most = _parameters(chooser, family), -1, _BEYOND_CHANCE
    for v in range(len(is_barred)):
        degrees = count * (chooser.scorer.rows.sizes[v] - 1)
        statistic = 2 * (chooser.swept[v] - chooser.scores[family] + price * degrees + toll)
        deviation = (statistic - degrees) / np.sqrt(2 * degrees + 1)
        if deviation > most + TIE and not (is_barred[v] or chooser.forbidden[child, v]):
            best, most = v, deviation
    return best


def _best_subset(chooser: Chooser, first: int, ranks: Ints) -> int:
    """Among very few variables, every set of parents can be tried."""
    child, allowed = child_of(chooser, first), 0
    for v in range(len(ranks)):
        is_open = not (chooser.forbidden[child, v] or chooser.required[child, v])
        allowed |= int(is_open and ranks[v] < ranks[child]) << v
    if chooser.best_subsets[child, allowed] < 0:
        best = first
        for subset in range(1, allowed + 1):
            family = first
            for v in range(0 if subset & ~allowed else len(ranks)):
                if (
                    subset >> v & 1
                    and len(chooser.parents[span_of(chooser, family)]) < chooser.max_parents
                ):
                    family = toggled(chooser, family, v)
            best = _better(chooser, best, family)
        chooser.best_subsets[child, allowed] = best
        score_of(chooser, best)
    return int(chooser.best_subsets[child, allowed])
