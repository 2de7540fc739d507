"""Searching over orderings of the variables, in each of which parents come before children.

A variable is moved to its best place until none can gain (best order score search, Andrews et al.,
2023). Then an arc is turned round by force, the neighbourhood settles again, and the result is
kept if it is no worse (iterated local search). Between stages, arcs that the ordering happened to
bar are let in.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from random import Random

from priory.learning.structure.parents import TIE, ParentChoice, ParentChooser
from priory.learning.structure.scores import as_set, members
from priory.runtime.progress import progress

_STAGES, _MOST_STAGES = 3, 10
_WORK_A_PAIR, _NARROW = 1.3, 20
_FURTHER = 0.3
_NEIGHBOURHOOD = 4
Ordered = tuple[list[int], list[int]]
"""Each variable's set of parents, and an ordering that suits them."""

_WEAK = 8.0


def search(chooser: ParentChooser, order: Sequence[int], kicks: int, seed: int) -> Ordered:
    """Each variable's set of parents, and the ordering. `order` must suit the required arcs."""
    best = add_greedily(chooser, chooser.constraints.required, order)
    best_score, order, random = -math.inf, best[1], Random(seed)
    # Each stage on a wide, sparse graph is cheap beside the scoring of all pairs, so it gets more.
    budget = _WORK_A_PAIR * (len(order) ** 2 - _NARROW**2)
    with progress("Searching") as show:
        for stage in range(_MOST_STAGES if kicks else 1):
            if stage >= _STAGES and chooser.scores.work > budget:
                break
            current = _Ordering(chooser, order)
            current.settle(order)
            for _ in range(-(-kicks // _STAGES)):
                current.try_kick(random)
                show(stage)
            found = refine(chooser, [choice.parents for choice in current.choices], current.order)
            regrown = add_greedily(chooser, strong_parents(chooser, found[0]), found[1])
            for parents, order in (found, refine(chooser, *regrown)):
                score = sum(map(chooser.scores.of, range(len(order)), parents))
                if score > best_score + TIE:
                    best_score, best = score, (parents, order)
            order = best[1]
    return best


class _Ordering:
    """An ordering, with the parents that each variable chooses under it."""

    def __init__(self, chooser: ParentChooser, order: Sequence[int]) -> None:
        self._chooser = chooser
        self._required = chooser.constraints.required
        self.order = list(order)
        self.choices = [ParentChoice(0.0, 0, 0)] * len(order)
        self._choose_again(0, len(order), as_set(order))

    def score(self) -> float:
        return sum([choice.score for choice in self.choices])

    def settle(self, variables: Iterable[int]) -> None:
        """Move these variables, and then any whose family changes, while that gains anything."""
        waiting = deque(variables)
        queued = as_set(waiting)
        while waiting:
            variable = waiting.popleft()
            changed = self._move(variable)
            waiting += members(changed & ~queued)
            queued = (queued | changed) & ~(1 << variable)

    def try_kick(self, random: Random) -> None:
        """Turn some arcs round and settle. Undo it if that lowers the score."""
        order, choices, before = self.order.copy(), self.choices.copy(), self.score()
        moved = self._kick(random)
        while random.random() < min(0.7, _NEIGHBOURHOOD / len(order)):  # Then kicks interact.
            moved += self._kick(random)
        self.settle(dict.fromkeys(moved))
        if self.score() < before - TIE:
            self.order, self.choices = order, choices

    def _kick(self, random: Random) -> list[int]:
        """Move a variable before a near ancestor, with its ancestors that do not descend from that.

        It gives the variables to settle.
        """
        parents = [choice.parents for choice in self.choices]
        children = [child for child, own in enumerate(parents) for _ in range(own.bit_count())]
        if not children:
            return []
        child = _pick(random, children)
        top = _pick(random, members(parents[child]))
        while parents[top] and random.random() < _FURTHER:
            top = _pick(random, members(parents[top]))
        first, last = self.order.index(top), self.order.index(child) + 1
        between, below, moved = self.order[first:last], 1 << top, 1 << child
        for variable in between:
            below |= bool(parents[variable] & below) << variable
        if self._required[child] & below:
            return []
        for variable in reversed(between):
            if moved >> variable & 1:
                moved |= parents[variable] & ~below
        self.order[first:last] = sorted(between, key=lambda variable: ~moved >> variable & 1)
        pair = 1 << top | 1 << child
        others = members(self._choose_again(first, last, moved & as_set(between) | pair) & ~pair)
        others.sort(key=lambda _: random.random())
        return [*others, top, child]  # Last, because they would only move straight back.

    def _move(self, variable: int) -> int:
        """Put a variable in its best place, and give the set of those whose families changed."""
        order, choices, choose = self.order, self.choices, self._chooser.choose
        place, bit, required = order.index(variable), 1 << variable, self._required
        start = sum([1 << other for other in order[:place]])
        best_gain, best_place = TIE, place
        for places in (range(place - 1, -1, -1), range(place + 1, len(order))):
            allowed, own, others_gain = start, choices[variable], 0.0
            is_earlier, relevant = places.step < 0, own.relevant | required[variable]
            for position in places:
                other = order[position]
                other_bit, theirs = 1 << other, choices[other]
                allowed ^= other_bit
                if not (relevant & other_bit or (theirs.relevant | required[other]) & bit):
                    continue
                if required[variable] & other_bit or required[other] & bit:
                    break
                if theirs.relevant & bit:
                    before = allowed | bit if is_earlier else allowed ^ other_bit
                    others_gain += choose(other, before).score - theirs.score
                if relevant & other_bit:
                    own = choose(variable, allowed)
                    relevant = own.relevant | required[variable]
                gain = others_gain + own.score - choices[variable].score
                if gain > best_gain:
                    best_gain, best_place = gain + TIE, position
        if best_place == place:
            return 0
        order.insert(best_place, order.pop(place))
        return self._choose_again(min(place, best_place), max(place, best_place) + 1, bit)

    def _choose_again(self, first: int, last: int, moved: int) -> int:
        """Update the places in a range, after the set `moved` has moved within it."""
        allowed, changed = sum([1 << other for other in self.order[:first]]), 0
        for variable in self.order[first:last]:
            old = self.choices[variable]
            if moved >> variable & 1 or old.relevant & moved:
                new = self.choices[variable] = self._chooser.choose(variable, allowed)
                if new.parents != old.parents:
                    changed |= 1 << variable | new.parents | old.parents
            allowed |= 1 << variable
        return changed


def _pick(random: Random, choices: Sequence[int]) -> int:
    """Of `Random`'s methods, only `random` gives the same numbers in every version of Python."""
    return choices[int(random.random() * len(choices))]


def add_greedily(chooser: ParentChooser, parents: Sequence[int], order: Sequence[int]) -> Ordered:
    """The graph that always adding the best arc leads to."""
    parents, order = list(parents), list(order)
    waiting: list[tuple[int, int, int]] = []

    def offer(child: int) -> None:
        score, below = chooser.scores.of(child, parents[child]), _below(parents, order, child)
        for bit, better in chooser.additions(child, parents[child]):
            if not bit & below:
                return heappush(waiting, (round((score - better) / TIE), bit, child))
        return None

    for child in order:
        offer(child)
    while waiting:
        _, bit, child = heappop(waiting)
        below = _below(parents, order, child)
        if not bit & below:
            parents[child] |= bit
            order = _moved_last(order, below)
        offer(child)
    return parents, order


def strong_parents(chooser: ParentChooser, parents: Sequence[int]) -> list[int]:
    """The graph without the arcs that gain little, any of which may bar a better one by a cycle."""
    score, required = chooser.scores.of, chooser.constraints.required
    return [
        required[child]
        | as_set(v for v in members(own) if score(child, own) - score(child, own ^ 1 << v) > _WEAK)
        for child, own in enumerate(parents)
    ]


def refine(chooser: ParentChooser, parents: Sequence[int], order: Sequence[int]) -> Ordered:
    """The parents and an ordering, after each change to a family that gains and is acyclic."""
    parents, order, everything = list(parents), list(order), as_set(order)
    is_changed = True
    while is_changed:
        is_changed = False
        for child in order:
            below = _below(parents, order, child)
            found = chooser.refine(child, everything ^ below, parents[child])
            if found != parents[child]:
                parents[child], is_changed = found, True
                order = _moved_last(order, below)
    return parents, order


def _below(parents: Sequence[int], order: Sequence[int], variable: int) -> int:
    """The set of a variable and its descendants."""
    below = 1 << variable
    for other in order[order.index(variable) :]:
        if parents[other] & below:
            below |= 1 << other
    return below


def _moved_last(order: list[int], variables: int) -> list[int]:
    return sorted(order, key=lambda variable: variables >> variable & 1)
