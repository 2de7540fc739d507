"""Searching over orderings of the variables, in each of which parents come before children.

A variable is moved to its best place until none can gain (best order score search, Andrews et al.,
2023). Then an arc is turned round by force, the neighbourhood settles again, and the result is
kept if it is no worse (iterated local search).
"""

from collections import deque
from collections.abc import Iterable, Sequence
from random import Random

from priory.core.progress import progress
from priory.learning.parents import TIE, Choice, ParentChooser
from priory.learning.scores import as_set, members


def search(
    chooser: ParentChooser, order: Sequence[int], kicks: int, seed: int
) -> tuple[list[int], list[int]]:
    """Each variable's set of parents, and the ordering. `order` must suit the required arcs."""
    random, current = Random(seed), _Ordering(chooser, order)
    with progress("Searching", kicks + 1) as show:
        current.settle(order)
        for kick in range(kicks):
            show(kick + 1)
            order, choices = current.order.copy(), current.choices.copy()
            before = current.score()
            current.settle(current.kick(random))
            if current.score() < before - TIE:
                current.order, current.choices = order, choices
        current.settle(current.order)
    return current.refined(), current.order


class _Ordering:
    """An ordering, with the parents that each variable chooses under it."""

    def __init__(self, chooser: ParentChooser, order: Sequence[int]) -> None:
        self._chooser = chooser
        self._required = chooser.constraints.required
        self.order = list(order)
        self.choices = [Choice(0.0, 0, 0)] * len(order)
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

    def kick(self, random: Random) -> list[int]:
        """Turn an arc round, by moving its child and the child's ancestors before its parent."""
        arcs = [
            (child, free)
            for child, choice in enumerate(self.choices)
            if (free := choice.parents & ~self._required[child])
        ]
        if not arcs:
            return []
        child, free = arcs[int(random.random() * len(arcs))]
        parent = members(free)[int(random.random() * free.bit_count())]
        first, last = self.order.index(parent), self.order.index(child) + 1
        between, moved = self.order[first + 1 : last], 1 << child
        for variable in reversed(between):
            if moved >> variable & 1:
                if self._required[variable] >> parent & 1:
                    return []
                moved |= self.choices[variable].parents
        ahead = [variable for variable in between if moved >> variable & 1]
        behind = [variable for variable in between if not moved >> variable & 1]
        self.order[first:last] = [*ahead, parent, *behind]
        pair = 1 << parent | 1 << child
        changed = self._choose_again(first, last, as_set(ahead) | pair)
        others = members(changed & ~pair)
        others.sort(key=lambda _: random.random())
        return [*others, parent, child]  # Last, because they would only move straight back.

    def refined(self) -> list[int]:
        """The parents after single changes that keep the graph acyclic, in or out of order."""
        parents = [choice.parents for choice in self.choices]
        everything, is_changed = as_set(self.order), True
        while is_changed:
            is_changed = False
            for child in self.order:
                below = 1 << child
                for variable in self.order:
                    if parents[variable] & below:
                        below |= 1 << variable
                _, found = self._chooser.refine(child, everything ^ below, parents[child])
                if found != parents[child]:
                    parents[child], is_changed = found, True
                    self.order = sorted(self.order, key=lambda v: below >> v & 1)
        return parents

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
