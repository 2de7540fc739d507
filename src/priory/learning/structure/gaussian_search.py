"""The search over orderings for a table of continuous variables alone, as one kernel.

Such a family is scored from the correlations in well under a microsecond, so the interpreter would
take nearly all the time of `search`. The moves are the same: each variable goes to its best place,
and an arc is turned round by force. Parents grow and shrink from those at hand, as in FLOP
(Wienöbst, Henckel and Weichwald, 2025).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.data.cell_moments import CellMoments
from priory.learning.structure.mixed_scores import COLLINEAR, LEAST_VARIANCE
from priory.learning.structure.parents import TIE, Constraints, as_flags
from priory.learning.structure.scores import as_set
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.progress import progress
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans

_KICKS_A_VARIABLE = 8
_KICKS_AT_ONCE = 256
_STEPS_A_PAIR, _NARROW = 2e4, 450
_DRAWS_A_KICK = 16
_FURTHER, _BARRED, _AGAIN = 0.3, 0.4, 0.5
_SLOTS_A_VARIABLE, _LARGEST_CACHE = 256, 1 << 23


class _Correlated(NamedTuple):
    correlations: Floats
    cases: float
    price: float
    required: Flags
    """Children by parents, as is `is_open`: whether the search may add or drop the arc."""
    is_open: Flags
    max_parents: int
    salts: Ints
    """A family's key is the exclusive or of its parents' salts, and the child's from the end."""


class _Cache(NamedTuple):
    """Families by the last bits of their keys. A newcomer takes over its slot."""

    keys: Ints
    scores: Floats
    ratios: Floats
    """For adding or dropping each parent, the change in variance over the most that would pay."""
    parents: Ints
    swept: Floats
    steps_left: Floats
    """One number. Kicks in a dense graph are slow, so they stop when it runs out."""


class _State(NamedTuple):
    order: Ints
    ranks: Ints
    """Twice each variable's place, so that one on the move can stand between two others."""
    arcs: Flags
    """Children by parents."""
    keys: Ints
    scores: Floats


class _Scratch(NamedTuple):
    families: Flags
    is_waiting: Flags
    is_below: Flags
    is_moved: Flags


def search_gaussian(
    moments: CellMoments,
    price: float,
    constraints: Constraints,
    effort: float,
    seed: int,
) -> tuple[list[int], float]:
    """Each variable's set of parents, and the graph's score."""
    count, cases, scatter = moments.means.size, moments.weights.item(), moments.scatter[0]
    slots = 1 << min(_SLOTS_A_VARIABLE * count, _LARGEST_CACHE // count).bit_length()
    advice = "Leave some columns out."
    require_memory(8 * count * (slots + 4 * count), f"Searching {count:,} variables", advice)
    varies = scatter.diagonal() > 0
    lengths = np.sqrt(np.where(varies, scatter.diagonal(), cases))
    correlations = scatter / lengths / lengths[:, None]
    np.fill_diagonal(correlations, 1)
    required, forbidden = as_flags(constraints.required), as_flags(constraints.forbidden)
    is_open = ~(required | forbidden | np.eye(count, dtype=bool))
    most = min(max(constraints.max_parents, int(required.sum(axis=1).max())), count)
    generator = np.random.default_rng(seed)
    salts = generator.integers(1 << 62, size=2 * count)
    problem = _Correlated(
        correlations, cases, price, required, is_open, min(constraints.max_parents, most), salts
    )
    cache = _Cache(
        np.full(slots, -1),
        np.empty(slots),
        np.empty((slots, count)),
        np.empty(most + 1, np.int64),
        np.empty((most + 2, count)),
        np.array([effort * _STEPS_A_PAIR * max(count, _NARROW) ** 2]),
    )
    keys = np.bitwise_xor.reduce(required * salts[:count], axis=1) ^ salts[: count - 1 : -1]
    order = _most_predictable_first(correlations, required)
    state = _State(np.array(order), 2 * np.argsort(order), required.copy(), keys, np.zeros(count))
    kept = _State._make(array.copy() for array in state)
    scratch = _Scratch(np.zeros((2, count), bool), *np.zeros((3, count), bool))
    kicks = round(effort * _KICKS_A_VARIABLE * count)
    run = _search.sized(100 * count**2 * (1 + effort * _KICKS_A_VARIABLE))
    with progress("Searching", kicks) as show:
        for some in spans(kicks, _KICKS_AT_ONCE) or [slice(0, 0)]:
            uniforms = generator.random((some.stop - some.start, _DRAWS_A_KICK))
            run(problem, cache, state, kept, scratch, uniforms)
            show(some.stop)
            if cache.steps_left[0] < 0:
                break
    scales = np.log(2 * math.pi * math.e * lengths**2 / cases).sum()
    score = float(state.scores.sum() - cases / 2 * scales - 2 * price * count)
    return [as_set(np.flatnonzero(own).tolist()) for own in state.arcs], score


def _most_predictable_first(correlations: Floats, required: Flags) -> list[int]:
    """FLOP's first ordering: next comes the variable that those before it explain best."""
    order: list[int] = []
    factor, is_left = np.zeros(correlations.shape), np.ones(len(required), bool)
    unexplained, waiting = np.ones(len(required)), required.sum(axis=1)
    merits = -np.abs(correlations - np.eye(len(required))).max(axis=1)
    for step, row in enumerate(factor):
        order.append(v := int(np.where(is_left & (waiting == 0), merits.round(9), np.inf).argmin()))
        is_left[v] = False
        waiting -= required[:, v]
        if unexplained[v] > COLLINEAR:
            explained = np.einsum("i,ij", factor[:step, v], factor[:step])
            row[:] = (correlations[v] - explained) / np.sqrt(unexplained[v])
        merits = unexplained = unexplained - row**2
    return order


@lean_kernel
def _search(
    problem: _Correlated,
    cache: _Cache,
    state: _State,
    kept: _State,
    scratch: _Scratch,
    uniforms: Floats,
) -> None:
    """Settle, and then kick once for each row of `uniforms`, undoing whatever lowers the score."""
    for v in range(len(state.order)):
        state.keys[v], state.scores[v] = _choose(
            problem, cache, state, v, state.arcs[v], state.keys[v]
        )
        scratch.is_waiting[v] = True
    _settle(problem, cache, state, scratch, -1, -1)
    _copy(state, kept)
    for draws in uniforms:
        if cache.steps_left[0] < 0:
            return
        top, child = _kick(problem, cache, state, scratch, draws)
        if draws[-1] < _AGAIN:
            top, child = _kick(problem, cache, state, scratch, draws[_DRAWS_A_KICK // 2 :])
        _settle(problem, cache, state, scratch, top, child)
        gain = 0.0
        for v in range(len(state.order)):
            gain += state.scores[v] - kept.scores[v]
        if gain < -TIE:
            _copy(kept, state)
        else:
            _copy(state, kept)


def _copy(source: _State, target: _State) -> None:
    for v in range(len(source.order)):
        target.order[v], target.ranks[v] = source.order[v], source.ranks[v]
        if target.keys[v] != source.keys[v]:
            _copy_flags(source.arcs[v], target.arcs[v])
        target.keys[v], target.scores[v] = source.keys[v], source.scores[v]


@inlined
def _copy_flags(source: Flags, target: Flags) -> None:
    for v in range(len(source)):
        target[at(v)] = source[at(v)]


def _kick(
    problem: _Correlated, cache: _Cache, state: _State, scratch: _Scratch, draws: Floats
) -> tuple[int, int]:
    """Move a variable before a near ancestor, with its ancestors that do not descend from that."""
    order, ranks, arcs = state.order, state.ranks, state.arcs
    child = int(draws[0] * len(order))
    top = _any_parent(arcs[child], draws[1])
    if top < 0 or draws[6] < _BARRED:
        top, child = child, _best_barred(problem, cache, state, scratch, child, top)
        scratch.is_waiting[top] = True
    for step in (2, 4):
        above = _any_parent(arcs[top], draws[step + 1])
        if draws[step] >= _FURTHER or above < 0:
            break
        top = above
    first, last, is_below, is_moved = (
        ranks[top] // 2,
        ranks[child] // 2,
        scratch.is_below,
        scratch.is_moved,
    )
    for v in range(len(order)):
        is_below[v], is_moved[v] = v == top, v == child
    for v in order[first + 1 : last]:
        for parent in range(len(order)):
            is_below[v] |= arcs[v, parent] & is_below[parent]
    for place in range(last, first, -1):
        for parent in range(len(order) if is_moved[order[place]] else 0):
            is_moved[parent] |= arcs[order[place], parent] and not is_below[parent]
    for place in range(first + 1, last + 1):
        if is_moved[order[place]]:
            _walk(problem, cache, state, scratch, order[place], ranks[top] // 2, True)
    return top, child


def _best_barred(
    problem: _Correlated, cache: _Cache, state: _State, scratch: _Scratch, child: int, dropped: int
) -> int:
    """Of the later variables, the best parent in place of one that is `dropped`; or the child."""
    trial, key, found = scratch.families[0], state.keys[child], child
    _copy_flags(state.arcs[child], trial)
    if dropped >= 0:
        trial[dropped], key = False, key ^ problem.salts[dropped]
    ratios = cache.ratios[_slot(problem, cache, child, trial, key)]
    for v in state.order[state.ranks[child] // 2 :]:
        if ratios[v] < ratios[found]:
            found = v
    return found


def _any_parent(parents: Flags, uniform: float) -> int:
    count = 0
    for is_parent in parents:
        count += int(is_parent)
    left = int(uniform * count)
    for v in range(len(parents)):
        left -= int(parents[v])
        if left < 0:
            return v
    return -1


def _settle(
    problem: _Correlated, cache: _Cache, state: _State, scratch: _Scratch, top: int, child: int
) -> None:
    """Move those that wait, and any whose family changes. The two that were forced go last."""
    count, is_waiting, is_busy = len(state.order), scratch.is_waiting, True
    while is_busy:
        is_busy = top >= 0
        for v in range(count):
            if is_waiting[v] and v not in (top, child):
                gain, place = _walk(problem, cache, state, scratch, v, 0, False)
                other_gain, later = _walk(problem, cache, state, scratch, v, count - 1, False)
                if other_gain > gain + TIE:
                    gain, place = other_gain, later
                if gain > 0:
                    _walk(problem, cache, state, scratch, v, place, True)
                is_busy |= _exchange(problem, cache, state, scratch, v) or gain > 0
                is_waiting[v] = False
        top = child = -1


def _exchange(
    problem: _Correlated, cache: _Cache, state: _State, scratch: _Scratch, child: int
) -> bool:
    """Choose again without each parent in turn, since it may stand in for a better one."""
    ranks, trial, before = state.ranks, scratch.families[0], state.keys[child]
    for parent in range(len(ranks)):
        if state.arcs[child, parent] and problem.is_open[child, parent]:
            _copy_flags(state.arcs[child], trial)
            rank, ranks[parent] = ranks[parent], 2 * len(ranks)
            key, score = _choose(problem, cache, state, child, trial, state.keys[child])
            ranks[parent] = rank
            if score > state.scores[child] + TIE:
                _adopt(state, scratch, child, trial, key, score)
    return bool(state.keys[child] != before)


def _walk(
    problem: _Correlated,
    cache: _Cache,
    state: _State,
    scratch: _Scratch,
    v: int,
    end: int,
    moves: bool,
) -> tuple[float, int]:
    """Pass a variable over those up to the place `end`, and give the best gain and its place.

    Unless it `moves`, nothing changes.
    """
    order, ranks, arcs, keys, scores = state
    start = reached = best_place = ranks[v] // 2
    step, own, theirs = (1 if end > start else -1), scratch.families[0], scratch.families[1]
    _copy_flags(arcs[v], own)
    key, score, others_gain, best_gain = keys[v], scores[v], 0.0, 0.0
    for place in range(start + step, end + step, step):
        other = order[place]
        if problem.required[v, other] or problem.required[other, v]:
            break
        ranks[v], reached = 2 * place + step, place
        if (
            arcs[other, v]
            if step > 0
            else _wants(problem, cache, other, arcs[other], keys[other], v)
        ):
            _copy_flags(arcs[other], theirs)
            their_key, their_score = _choose(problem, cache, state, other, theirs, keys[other])
            others_gain += their_score - scores[other]
            if moves:
                _adopt(state, scratch, other, theirs, their_key, their_score)
        if own[other] if step < 0 else _wants(problem, cache, v, own, key, other):
            key, score = _choose(problem, cache, state, v, own, key)
        if others_gain + score - scores[v] > best_gain + TIE:
            best_gain, best_place = others_gain + score - scores[v], place
    ranks[v] = 2 * start
    if moves:
        _adopt(state, scratch, v, own, key, score)
        for place in range(start, reached, step):
            order[place] = order[place + step]
            ranks[order[place]] = 2 * place
        order[reached], ranks[v] = v, 2 * reached
    return best_gain, best_place


def _adopt(
    state: _State, scratch: _Scratch, child: int, parents: Flags, key: int, score: float
) -> None:
    if key != state.keys[child]:
        scratch.is_waiting[child] = True
        for v in range(len(parents)):
            scratch.is_waiting[v] |= parents[v] | state.arcs[child, v]
        _copy_flags(parents, state.arcs[child])
        state.keys[child], state.scores[child] = key, score


@inlined
def _wants(
    problem: _Correlated, cache: _Cache, child: int, parents: Flags, key: Any, v: int
) -> Any:
    return cache.ratios[_slot(problem, cache, child, parents, key), at(v)] < 1


@inlined
def _choose(
    problem: _Correlated, cache: _Cache, state: _State, child: int, parents: Flags, key: Any
) -> tuple[Any, float]:
    """Drop the parents that now come later, and then add or drop the best one while that pays."""
    ranks, rank = state.ranks, state.ranks[child]
    for v in range(len(parents)):
        if parents[at(v)] and ranks[at(v)] > rank:
            parents[at(v)], key = False, key ^ problem.salts[at(v)]
    score, toggled = -np.inf, 0
    while True:
        slot = _slot(problem, cache, child, parents, key)
        if cache.scores[slot] <= score:  # Rounding promised what it could not keep.
            parents[toggled] = not parents[toggled]
            return key ^ problem.salts[toggled], score
        score, ratios, best = cache.scores[slot], cache.ratios[slot], 1.0
        for v in range(len(parents)):
            if ratios[at(v)] < best and ranks[at(v)] < rank:
                best, toggled = ratios[at(v)] * (1 - 1e-12), v
        if best == 1:
            return key, score
        parents[toggled], key = not parents[toggled], key ^ problem.salts[toggled]


@inlined
def _slot(problem: _Correlated, cache: _Cache, child: int, parents: Flags, key: Any) -> Any:
    slot = at(key & (len(cache.keys) - 1))
    if cache.keys[slot] != key:
        cache.keys[slot] = key
        cache.scores[slot] = _score(problem, cache, child, parents, cache.ratios[slot])
    return slot


def _score(
    problem: _Correlated, cache: _Cache, child: int, is_parent: Flags, ratios: Floats
) -> float:
    """The family's score. Sweeping out the parents also tells what each other arc would change."""
    parents, swept, width, count = cache.parents, cache.swept, len(ratios), 0
    for v in range(width):
        parents[count] = v
        count += int(is_parent[at(v)])
    parents[count] = child
    cache.steps_left[0] -= (count + 2) ** 2 * width
    unexplained, own = swept[count + 1], swept[count]
    for i in range(count + 1):
        row, source = swept[i], problem.correlations[parents[i]]
        for v in range(width):
            row[at(v)], unexplained[at(v)] = source[at(v)], 1.0
    for i in range(count):
        row, parent = swept[i], parents[i]
        inverse = 1 / row[parent] if row[parent] > COLLINEAR else 0.0
        for j in range(count + 1):
            if j != i:
                target = swept[j]
                slope = target[parent] * inverse
                for v in range(width):
                    target[at(v)] -= slope * row[at(v)]
                target[parent] = slope
        for v in range(width):
            unexplained[at(v)] -= row[at(v)] * row[at(v)] * inverse
            row[at(v)] *= inverse
        row[parent] = -inverse
    variance = max(own[child], LEAST_VARIANCE)
    worth = np.exp(2 * problem.price / problem.cases)
    margin, is_open = (1 + 2 * TIE / problem.cases) / variance, problem.is_open[child]
    has_room = count < problem.max_parents
    for v in range(width):
        left = max(variance - own[at(v)] * own[at(v)] / unexplained[at(v)], LEAST_VARIANCE)
        may_add = has_room & is_open[at(v)] & (unexplained[at(v)] > COLLINEAR)
        ratios[at(v)] = left * worth * margin if may_add else 2.0
    for i in range(count):
        parent = parents[i]
        loss = own[parent] ** 2 / -swept[i, parent] if swept[i, parent] < 0 else 0.0
        left = max(own[child] + loss, LEAST_VARIANCE)
        ratios[parent] = left / worth * margin if is_open[parent] else 2.0
    score: float = -problem.cases / 2 * np.log(variance) - problem.price * count
    return score
