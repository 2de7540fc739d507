"""Changes to a graph that no ordering limits, so long as they close no cycle.

The graph is each variable's family, with an ordering that is kept in step.
"""

from priory.learning.structure.parents import (
    TIE,
    Chooser,
    best_addition,
    child_of,
    refined,
    score_of,
    span_of,
    toggled,
)
from priory.runtime.arrays import Flags, Ints
from priory.runtime.kernel import inlined

_WEAK = 8.0


def add_greedily(
    chooser: Chooser, families: Ints, order: Ints, is_below: Flags, lists: Ints
) -> None:
    """Always add the best arc, while any helps."""
    offers = lists[0]
    for child in range(len(order)):
        _mark_below(chooser, families, order, child, is_below)
        offers[child] = best_addition(chooser, families[child], is_below)
    while True:
        best, best_gain = -1, 0.0
        for child in range(len(order) - 1, -1, -1):  # So a tied arc runs from the earlier name.
            gain = score_of(chooser, offers[child]) - score_of(chooser, families[child])
            if gain > best_gain + TIE:
                best, best_gain = child, gain
        if best < 0:
            return
        _mark_below(chooser, families, order, best, is_below)
        if best_addition(chooser, families[best], is_below) == offers[best]:
            families[best] = offers[best]
            move_to_end(order, is_below, True, lists[1])
        offers[best] = best_addition(chooser, families[best], is_below)


def drop_weak_parents(chooser: Chooser, families: Ints) -> None:
    """Drop the arcs that gain little, any of which may bar a better one by a cycle."""
    for family in families:
        child = child_of(chooser, family)
        for parent in chooser.parents[span_of(chooser, family)]:
            if not chooser.required[child, parent]:
                fewer = toggled(chooser, family, parent)
                if score_of(chooser, family) - score_of(chooser, fewer) <= _WEAK:
                    families[child] = toggled(chooser, families[child], parent)


def refine(chooser: Chooser, families: Ints, order: Ints, is_below: Flags, lists: Ints) -> None:
    """Make each change to one family that gains."""
    turns, is_changed = lists[0], True
    while is_changed:
        is_changed = False
        for place in range(len(order)):
            turns[place] = order[place]
        for child in turns:
            _mark_below(chooser, families, order, child, is_below)
            found = refined(chooser, families[child], is_below)
            if found != families[child]:
                families[child], is_changed = found, True
                move_to_end(order, is_below, True, lists[1])


@inlined
def move_to_end(order: Ints, flags: Flags, value: bool, spare: Ints) -> None:
    """Put the variables whose flag has this value last, and otherwise keep their order."""
    kept = moved = 0
    for v in order:
        if flags[v] == value:
            spare[moved], moved = v, moved + 1
        else:
            order[kept], kept = v, kept + 1
    for place in range(moved):
        order[kept + place] = spare[place]


def _mark_below(chooser: Chooser, families: Ints, order: Ints, top: int, is_below: Flags) -> None:
    """Flag a variable and its descendants."""
    is_reached = False
    for v in order:
        is_below[v] = v == top
        if is_reached:
            for parent in chooser.parents[span_of(chooser, families[v])]:
                is_below[v] |= is_below[parent]
        is_reached |= v == top
