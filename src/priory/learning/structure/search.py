"""Searching over orderings of the variables, in each of which parents come before children.

A variable is moved to its best place until none can gain (best order score search, Andrews et al.,
2023). Then an arc is turned round by force, the neighbourhood settles again, and the result is
kept if it is no worse (iterated local search). Between stages, arcs that the ordering happened to
bar are let in.
"""

import ctypes
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.learning.structure.greedy import add_greedily, drop_weak_parents, move_to_end, refine
from priory.learning.structure.parents import (
    REPORT,
    SCORED,
    SWEEP,
    TIE,
    Chooser,
    Constraints,
    StoreTooSmall,
    TooManyFamilies,
    child_of,
    choose,
    new_chooser,
    report,
    score_of,
    span_of,
    start_families,
)
from priory.learning.structure.scores import Scorer, Scores, as_set, score_family
from priory.runtime.arrays import Flags, Ints
from priory.runtime.kernel import by_reference, inlined, lean_kernel, short_loops
from priory.runtime.progress import progress
from priory.runtime.settings import require_memory
from priory.runtime.threads import stop_if_interrupted

_STAGES, _MOST_STAGES = 3, 10
_WORK_A_PAIR, _NARROW = 1.3, 20
_MOST_WORK = 2e7  # Families times variables, past which no stage is added.
_FURTHER = 0.3
_NEIGHBOURHOOD = 4
_FAMILIES_A_VARIABLE, _BYTES_A_FAMILY = 400, 400
_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # Park and Miller's generator, the same when compiled.
_Ask = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class _Ordering(NamedTuple):
    """An ordering, with the family that each variable chooses under it."""

    order: Ints
    ranks: Ints
    """Twice each variable's place, so that one on the move can stand between two others."""
    families: Ints
    relevant: Flags
    """For each variable, those whose coming or going could change its choice."""


class _OrderWalk(NamedTuple):
    """The ordering at hand, the one to go back to, and room to work in."""

    now: _Ordering
    kept: _Ordering
    firsts: Ints
    """Each variable's family of required parents."""
    queue: Ints
    """The variables that wait to be moved, in a ring."""
    ends: Ints
    is_waiting: Flags
    is_changed: Flags
    """Whose choice has been made again since the ordering was kept."""
    flags: Flags
    lists: Ints
    random: Ints


def search(
    scores: Scores,
    continuous: Sequence[int],
    constraints: Constraints,
    order: Sequence[int],
    kicks: int,
    seed: int,
) -> tuple[list[int], list[int], float]:
    """Each variable's parents, the ordering and the score. `order` must suit the required arcs."""
    count, room = len(order), _FAMILIES_A_VARIABLE * len(order)
    run, is_compiled = _search.settled((scores.tables.steps + 30 * count) * (2 * count + kicks))
    faults: list[BaseException] = []
    chooser: Chooser

    def ask(wanted: int, family: int) -> int:
        """No exception can pass through a kernel, so one waits here until that has stopped."""
        try:
            stop_if_interrupted()
            if wanted == REPORT:
                show(0)
                return 1
            child, parents = (
                child_of(chooser, family),
                as_set(chooser.parents[span_of(chooser, family)].tolist()),
            )
            if wanted == SWEEP:
                chooser.swept[:-1] = scores.with_each(child, parents)
            chooser.swept[-1] = scores.of(child, parents)
        except BaseException as fault:
            faults.append(fault)
            return 0
        return 1

    def attempt(scorer: Scorer) -> tuple[list[int], list[int], float]:
        nonlocal chooser
        require_memory(room * _BYTES_A_FAMILY + 6 * count**2, "This search", "Lower effort=.")
        examples = scorer, 0, np.empty(0, np.int64), np.empty(1)
        scoring = score_family.address(*examples) if is_compiled else score_family.source
        chooser = new_chooser(scorer, scoring, _Ask(ask), continuous, constraints, room)
        best = np.array([order, order], np.int64)
        score = run(chooser, _new_walk(count, seed), kicks, *best)
        return (
            [as_set(chooser.parents[span_of(chooser, own)].tolist()) for own in best[0]],
            best[1].tolist(),
            score,
        )

    with progress("Searching") as show:
        while True:
            try:
                return attempt(scores.tables.scorer)
            except StoreTooSmall:
                scores.tables.enlarge()
            except TooManyFamilies:  # The counts are kept, so starting again costs little.
                room *= 4
            except InterruptedError:
                raise (faults[0] if faults else KeyboardInterrupt) from None


def _new_walk(count: int, seed: int) -> _OrderWalk:
    now, kept = (
        _Ordering._make((*np.zeros((3, count), np.int64), np.zeros((count, count), bool)))
        for _ in range(2)
    )
    firsts, queue = np.zeros((2, count), np.int64)
    is_waiting, is_changed = np.zeros((2, count), bool)
    flags, lists = np.zeros((3, count), bool), np.zeros((4, count), np.int64)
    random = np.array([1 + int(Random(seed).random() * (_MODULUS - 1))])
    ends = np.zeros(2, np.int64)
    return _OrderWalk(now, kept, firsts, queue, ends, is_waiting, is_changed, flags, lists, random)


@lean_kernel
@short_loops
def _search(chooser: Chooser, walk: _OrderWalk, kicks: int, best: Ints, best_order: Ints) -> float:
    """Leave the best families, and an ordering that suits them. Gives their score."""
    chooser, walk = by_reference(chooser), by_reference(walk)
    now, count, families, order = walk.now, len(best), walk.lists[0], walk.lists[1]
    start_families(chooser, walk.firsts)
    _copy(walk.firsts, best)
    add_greedily(chooser, best, best_order, walk.flags[0], walk.lists[2:])
    best_score = -np.inf
    # Each stage on a wide, sparse graph is cheap beside the scoring of all pairs, so it gets more.
    budget = min(_WORK_A_PAIR * (count**2 - _NARROW**2), _MOST_WORK / count)
    for stage in range(_MOST_STAGES if kicks else 1):
        if stage >= _STAGES and chooser.tallies[SCORED] > budget:
            break
        _copy(best_order, now.order)
        walk.flags[0][:] = True
        _choose_again(chooser, walk, 0, count, walk.flags[0], False)
        for v in now.order:
            _enqueue(walk, v)
        _settle(chooser, walk)
        _restore(walk, now, walk.kept)
        for _ in range(-(-kicks // _STAGES)):
            _try_kick(chooser, walk)
        _copy(now.families, families)
        _copy(now.order, order)
        for is_regrown in (False, True):
            if is_regrown:
                drop_weak_parents(chooser, families)
                add_greedily(chooser, families, order, walk.flags[0], walk.lists[2:])
            refine(chooser, families, order, walk.flags[0], walk.lists[2:])
            score = 0.0
            for family in families:
                score += score_of(chooser, family)
            if score > best_score + TIE:
                best_score = score
                _copy(families, best)
                _copy(order, best_order)
    return best_score


def _try_kick(chooser: Chooser, walk: _OrderWalk) -> None:
    """Turn some arcs round and settle. Undo it if that lowers the score."""
    now, kept, count = walk.now, walk.kept, len(walk.firsts)
    _kick(chooser, walk)
    while _uniform(walk) < min(0.7, _NEIGHBOURHOOD / count):  # Then kicks interact.
        _kick(chooser, walk)
    _settle(chooser, walk)
    gain = 0.0
    for v in range(count):
        if walk.is_changed[v]:
            gain += chooser.scores[now.families[v]] - chooser.scores[kept.families[v]]
    if gain < -TIE:
        _restore(walk, kept, now)
    else:
        _restore(walk, now, kept)
    report(chooser, 100 * count)


def _restore(walk: _OrderWalk, source: _Ordering, target: _Ordering) -> None:
    _copy(source.order, target.order)
    _copy(source.ranks, target.ranks)
    for v in range(len(source.order)):
        if walk.is_changed[v]:
            walk.is_changed[v], target.families[v] = False, source.families[v]
            _copy(source.relevant[v], target.relevant[v])


def _kick(chooser: Chooser, walk: _OrderWalk) -> None:
    """Move a variable before a near ancestor, with its ancestors that do not descend from that."""
    order, ranks, families, _ = walk.now
    top, child = _any_arc(chooser, walk)
    if child < 0:
        return
    above = chooser.parents[span_of(chooser, families[top])]
    while len(above) and _uniform(walk) < _FURTHER:
        top = above[int(_uniform(walk) * len(above))]
        above = chooser.parents[span_of(chooser, families[top])]
    first, last = ranks[top] // 2, ranks[child] // 2 + 1
    is_below, is_moved = walk.flags[0], walk.flags[1]
    is_below[:], is_moved[:] = False, False
    is_below[top] = is_moved[child] = True
    for v in order[first:last]:
        for parent in chooser.parents[span_of(chooser, families[v])]:
            is_below[v] |= is_below[parent]
    for parent in chooser.parents[span_of(chooser, walk.firsts[child])]:
        if is_below[parent]:
            return
    for v in order[first:last][::-1]:
        for parent in chooser.parents[span_of(chooser, families[v])]:
            is_moved[parent] |= is_moved[v] and not is_below[parent] and ranks[parent] > 2 * first
    move_to_end(order[first:last], is_moved, False, walk.lists[2])
    is_moved[top] = True
    start, was_waiting = walk.ends[1], (walk.is_waiting[top], walk.is_waiting[child])
    walk.is_waiting[top] = walk.is_waiting[child] = True
    _choose_again(chooser, walk, first, last, is_moved, True)
    for place in range(start + 1, walk.ends[1]):
        one, other = (
            place % len(order),
            (start + int(_uniform(walk) * (place - start + 1))) % len(order),
        )
        walk.queue[one], walk.queue[other] = walk.queue[other], walk.queue[one]
    walk.is_waiting[top], walk.is_waiting[child] = was_waiting
    _enqueue(walk, top)  # Last, because they would only move straight back.
    _enqueue(walk, child)


@inlined
def _any_arc(chooser: Chooser, walk: _OrderWalk) -> tuple[int, int]:
    count = 0
    for family in walk.now.families:
        count += len(chooser.parents[span_of(chooser, family)])
    left = int(_uniform(walk) * count)
    for family in walk.now.families:
        parents = chooser.parents[span_of(chooser, family)]
        if left < len(parents):
            return int(parents[left]), child_of(chooser, family)
        left -= len(parents)
    return -1, -1


def _settle(chooser: Chooser, walk: _OrderWalk) -> None:
    """Move those that wait, and then any whose family changes, while that gains anything."""
    order, is_moved = walk.now.order, walk.flags[1]
    while walk.ends[0] < walk.ends[1]:
        v = walk.queue[walk.ends[0] % len(order)]
        walk.ends[0] += 1
        start, end = walk.now.ranks[v] // 2, _best_place(chooser, walk, v)
        if start != end:
            step = 1 if end > start else -1
            for place in range(start, end, step):
                order[place] = order[place + step]
            is_moved[:] = False
            order[end], is_moved[v] = v, True
            _choose_again(chooser, walk, min(start, end), max(start, end) + 1, is_moved, True)
        walk.is_waiting[v] = False


def _best_place(chooser: Chooser, walk: _OrderWalk, v: int) -> int:
    order, ranks, families, relevant = walk.now
    required, scores, own_relevant = chooser.required, chooser.scores, walk.flags[0]
    start = best_place = ranks[v] // 2
    best_gain = TIE
    for step in (-1, 1):
        own, others_gain = families[v], 0.0
        _copy(relevant[v], own_relevant)
        for place in range(start + step, -1 if step < 0 else len(order), step):
            other = order[at(place)]
            if not (own_relevant[at(other)] or relevant[at(other), at(v)]):
                continue
            if required[v, other] or required[other, v]:
                break
            ranks[v] = 2 * place + step
            if relevant[other, v]:
                theirs = choose(chooser, walk.firsts[other], ranks, walk.flags[2])
                others_gain += scores[theirs] - scores[families[other]]
            if own_relevant[other]:
                own = _chosen(chooser, walk, v, own_relevant)
            gain = others_gain + (scores[own] - scores[families[v]])
            if gain > best_gain:
                best_gain, best_place = gain + TIE, place
    ranks[v] = 2 * start
    return int(best_place)


def _choose_again(
    chooser: Chooser, walk: _OrderWalk, first: int, last: int, is_moved: Flags, settles: bool
) -> None:
    """Update the places in a range, within which some variables have moved."""
    order, ranks, families, relevant = walk.now
    moved, count = walk.lists[2], 0
    for place in range(first, last):
        ranks[order[place]], moved[count] = 2 * place, order[place]
        count += int(is_moved[order[place]])
    for v in order[first:last]:
        is_due, old = is_moved[v], families[v]
        for other in moved[: 0 if is_due else count]:
            is_due |= relevant[v, other]
        if is_due:
            families[v], walk.is_changed[v] = _chosen(chooser, walk, v, relevant[v]), True
        if settles and families[v] != old:
            _enqueue(walk, v)
            for family in (old, families[v]):
                for parent in chooser.parents[span_of(chooser, family)]:
                    _enqueue(walk, parent)


@inlined
def _chosen(chooser: Chooser, walk: _OrderWalk, v: int, relevant: Flags) -> int:
    _copy(chooser.required[v], relevant)
    return choose(chooser, walk.firsts[v], walk.now.ranks, relevant)


@inlined
def _enqueue(walk: _OrderWalk, v: int) -> None:
    if not walk.is_waiting[v]:
        walk.is_waiting[v], walk.queue[walk.ends[1] % len(walk.queue)] = True, v
        walk.ends[1] += 1


@inlined
def _uniform(walk: _OrderWalk) -> float:
    walk.random[0] = walk.random[0] * _MULTIPLIER % _MODULUS
    return float(walk.random[0] / _MODULUS)


@inlined
def _copy(source: Ints | Flags, target: Ints | Flags) -> None:
    for v in range(len(source)):
        target[at(v)] = source[at(v)]
