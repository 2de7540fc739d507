"""The forward and backward recursions over the moves that exist, in numbers that never underflow.

They serve sparse models, and any model in which plain arithmetic would lose a state: in one that
runs left to right, nothing refills the states that are behind.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel
from priory.temporal.hmm.recursions import COUNT, FILTER, SMOOTH, STORE, Duty, Runs
from priory.temporal.wide import LOG_UNIT, UNIT, Wide, as_float, plus, tidied


class WideMoves(NamedTuple):
    """The moves into each state, laid end to end."""

    starts: Ints
    sources: NDArray[np.uint32]
    chances: Wide


class WideLikelihoods(NamedTuple):
    """As `Likelihoods`."""

    table: Wide
    offsets: Floats
    codes: NDArray[np.int32]


class WideCarried(NamedTuple):
    """What a sweep carries from block to block."""

    beliefs: Wide
    """A row for each run, whose least depth is 0."""
    log_totals: Floats
    """The logarithm of what has been taken out of each row."""
    counts: Floats
    """How often each move is expected to have been made."""


@lean_kernel
def wide_sweep(
    moves: WideMoves,
    likelihoods: WideLikelihoods,
    runs: Runs,
    duty: Duty,
    totals: WideCarried,
    out: Wide,
    work: Wide,
) -> int:
    """As `scaled_sweep`. Gives the first impossible step, or -1.

    Stored predictions fill both arrays of `out`, and answers are plain floats in its mantissas.
    `work` has three rows: the belief before a step, the prediction, and the belief after.
    """
    table, offsets, codes = likelihoods
    (firsts, lengths, direction), (task, resumes, count_from) = runs, duty
    before, predicted, belief = _row(work, 0), _row(work, 1), _row(work, 2)
    impossible = -1
    for run in range(len(lengths)):
        _copy(_row(totals.beliefs, run), before, 0.0)
        for step in range(lengths[run]):
            t = firsts[run] + (step if direction > 0 else lengths[run] - 1 - step)
            code = int(codes[t])
            if task == STORE:
                predicted = _row(out, t)
            if resumes or step > 0:
                _predict(moves, before, predicted)
            else:
                _copy(before, predicted, 0.0)
            least = overlap = _condition(predicted, _row(table, code), belief)
            if task == FILTER:
                _normalise(belief, least, out.mantissas[t])
            elif task in (SMOOTH, COUNT):
                stored = _row(out, t)
                overlap = _condition(belief, stored, stored)
                _normalise(stored, overlap, stored.mantissas)
                if task == COUNT and step >= count_from:
                    _count(moves, before, predicted, stored.mantissas, totals.counts)
            if overlap == np.inf:
                impossible = t if impossible < 0 else min(impossible, t)
                break
            if least:
                _copy(belief, belief, least)
            before, belief = belief, before
            totals.log_totals[run] += offsets[code] + least * LOG_UNIT
        _copy(before, _row(totals.beliefs, run), 0.0)
    return impossible


@inlined
def _row(numbers: Wide, row: int) -> Wide:
    return Wide(numbers.mantissas[row], numbers.depths[row])


@inlined
def _copy(numbers: Wide, into: Wide, raised: float) -> None:
    for j in range(len(numbers.depths)):
        into.mantissas[j], into.depths[j] = numbers.mantissas[j], numbers.depths[j] - raised


@inlined
def _predict(moves: WideMoves, belief: Wide, predicted: Wide) -> None:
    starts, sources, chances = moves
    for j in range(len(belief.depths)):
        total, depth = 0.0, np.inf
        for move in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            i = sources[move]
            term = belief.mantissas[i] * chances.mantissas[move]
            total, depth = plus(total, depth, term, belief.depths[i] + chances.depths[move])
        predicted.mantissas[j], predicted.depths[j] = tidied(total, depth)


@inlined
def _condition(left: Wide, right: Wide, product: Wide) -> float:
    """Multiply, and give the least depth."""
    least = np.inf
    for j in range(len(left.depths)):
        mantissa = left.mantissas[j] * right.mantissas[j]
        is_low = mantissa < UNIT
        mantissa *= 1 / UNIT if is_low else 1.0
        depth = left.depths[j] + right.depths[j] + (1.0 if is_low else 0.0)
        product.mantissas[j], product.depths[j] = mantissa, depth
        least = depth if depth < least else least
    return least


@inlined
def _normalise(weights: Wide, least: float, shares: Floats) -> None:
    total = 0.0
    for j in range(len(shares)):
        total += as_float(weights.mantissas[j], weights.depths[j] - least)
    scale = 1 / total if total else 0.0
    for j in range(len(shares)):
        shares[j] = as_float(weights.mantissas[j] * scale, weights.depths[j] - least)


@inlined
def _count(
    moves: WideMoves, before: Wide, predicted: Wide, smoothed: Floats, counts: Floats
) -> None:
    """Share each state's probability among the moves into it, as they share its prediction."""
    starts, sources, chances = moves
    for j in range(len(smoothed)):
        if smoothed[j]:
            scale = 1 / predicted.mantissas[j]
            for move in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                i = sources[move]
                share = before.mantissas[i] * chances.mantissas[move] * scale
                depth = before.depths[i] + chances.depths[move] - predicted.depths[j]
                counts[move] += smoothed[j] * as_float(share, depth)
