"""Which measurements `learn` cuts into bins, found by learning with them and without.

A discrete variable cannot depend on a continuous one, so a network of Gaussians predicts it by
Bayes' rule alone. That is best if they are near to normal, and far too sure of itself if not.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from priory.core.variable import Variable
from priory.data.columns import Columns
from priory.data.examples import Examples, sizes_of
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.learning.measurements import better_as_bins, in_bins
from priory.learning.structure.blankets import Blankets
from priory.learning.structure.completion import Completion
from priory.learning.tables import SMOOTHING, Firmness
from priory.runtime.arrays import Floats

_FOLDS, _ENOUGH_ROWS = 5, 20_000
_SWEEPS, _ROUNDS = 8, 3
_MORE_BINS, _ENOUGH_FOR_MORE = 2, 320
_HEAVY_TAILED = 4.5  # The kurtosis of a Gaussian is 3.
_POOLED = (Firmness(), Firmness(regressions=10), Firmness(regressions=100))
_BLURRED = (Firmness(bins=4), Firmness())
# The standard errors that a choice must gain over the one before it. Choosing freely did worse.
_TO_SMOOTH, _TO_CUT, _TO_CUT_COARSER = 0.5, 1.0, 2.0

Search = Callable[[Sequence[Variable], Examples, bool], Graph]
"""The best graph for some cases, or a rough one."""


class Reading(NamedTuple):
    """One way to read the columns."""

    columns: Columns
    examples: Examples
    """The same rows in every reading, so some may have become alike."""
    graph: Graph
    firmness: Firmness = Firmness()


_Trial = tuple[Reading, Floats]
"""A reading, and its loss on each held-out row."""


def choose_bins(
    whole: Columns, examples: Examples, search: Search, targets: Sequence[int]
) -> Reading:
    """The fewest bins with which each measurement, and each discrete target, is well predicted."""
    measurements, weights = whole.measurements, examples.repeats

    def cut(names: Iterable[str], more_bins: int = 0, is_rough: bool = False) -> Reading:
        columns = whole.with_bins(names, more_bins)
        cases = in_bins(examples, columns.variables)
        return Reading(columns, cases, search(columns.variables, cases.merged(), is_rough))

    unsuited: list[str] = []
    suited = cut(unsuited, is_rough=True)
    for _ in range(_ROUNDS):
        if not (more := _badly_suited(suited)):
            break
        suited = cut(unsuited := unsuited + more, is_rough=True)
    if not targets:
        return suited

    extras = (_MORE_BINS, 0) if weights.sum() >= _ENOUGH_FOR_MORE else (0,)
    trials = [_tried(cut(measurements, more), targets, _BLURRED) for more in extras]
    binned = _first_as_good(trials, weights, _TO_CUT_COARSER)
    if suited.columns.measurements:
        gaussian = _tried(suited, targets, _POOLED)
        are_odd = 2 * sum(own.looks_normal for own in measurements.values()) < len(measurements)
        rivals = [binned, gaussian] if are_odd and _has_heavy_tails(suited) else [gaussian, binned]
        if _first_as_good(rivals, weights, _TO_CUT) is gaussian:
            return gaussian[0]

    # Bins predict the targets better, but a measurement that tells nothing of them needs none.
    more_bins = next(more for more, own in zip(extras, trials, strict=True) if own is binned)
    needed = _blankets(binned[0], targets).union(unsuited)
    for _ in range(_ROUNDS):
        if needed >= measurements.keys():
            break
        fewer = cut(needed, more_bins)
        if _blankets(fewer, targets).isdisjoint(fewer.columns.measurements):
            trial = _tried(fewer, targets, [binned[0].firmness])
            return _first_as_good([trial, binned], weights, 0)[0]
        needed |= _blankets(fewer, targets)
    return binned[0]


def _blankets(reading: Reading, targets: Sequence[int]) -> set[str]:
    graph = reading.graph
    return {name for v in targets for name in graph.markov_blanket(graph.variables[v])}


def _badly_suited(reading: Reading) -> list[str]:
    parts, (variables, _, measurements) = Parts(lambda: [reading.examples]), reading.columns
    return better_as_bins(parts, variables, measurements, reading.graph, may_turn_arcs=True)


def _has_heavy_tails(reading: Reading) -> bool:
    """Whether many residuals have outliers, so that the next row may bring a gross miss."""
    cases, sizes = _completed(reading), sizes_of(reading.columns.variables)
    model = Blankets(cases, sizes, reading.graph.parent_indexes, [SMOOTHING] * len(sizes))
    kurtoses = [
        np.average(model.residuals(v) ** 4, weights=cases.weights) for v in cases.continuous
    ]
    return bool(np.mean(np.greater(kurtoses, _HEAVY_TAILED)) > 1 / 4)


def _completed(reading: Reading) -> Examples:
    """The cases, with each blank drawn from the reading's own graph."""
    cases = reading.examples
    if cases.codes.min() >= 0:
        return cases
    completion = Completion(cases, np.array(sizes_of(reading.columns.variables)), 0)
    completion.redraw(reading.graph.parent_indexes, _SWEEPS)
    return completion.examples.taken(completion.firsts)._replace(weights=cases.weights)


def _first_as_good(trials: list[_Trial], weights: Floats, errors: float) -> _Trial:
    """The first whose loss is within so many standard errors of the least."""
    least = min((losses for _, losses in trials), key=lambda losses: (weights * losses).sum())

    def is_as_good(gaps: Floats) -> bool:
        # A few gross misses are a fault of the model, so they do not count as chance.
        chance = np.sqrt((weights * np.clip(gaps, -1, 1) ** 2).sum())
        return bool((weights * gaps).sum() <= 1 + errors * chance)

    return next(trial for trial in trials if is_as_good(trial[1] - least))


def _tried(reading: Reading, targets: Sequence[int], choices: Sequence[Firmness]) -> _Trial:
    """The log loss of predicting each target from all the other columns, smoothed as suits it."""
    cases, parents = _completed(reading), reading.graph.parent_indexes
    sizes, is_shown = (
        sizes_of(reading.columns.variables),
        reading.examples.codes[list(targets)] >= 0,
    )
    count = cases.codes.shape[1]
    losses = np.zeros((len(choices), count))
    for fold in range(min(_FOLDS, count, math.ceil(_FOLDS * _ENOUGH_ROWS / count))):
        kept = cases.only(np.arange(count) % _FOLDS != fold)
        rows = np.arange(fold, count, _FOLDS)[:_ENOUGH_ROWS]
        for firmness, loss in zip(choices, losses, strict=True):
            pseudo_counts = [
                SMOOTHING * m for m in firmness.each(reading.columns.variables, parents)
            ]
            model = Blankets(kept, sizes, parents, pseudo_counts)
            for v, shown in zip(targets, is_shown, strict=True):
                logs = model.log_posterior(v, cases, rows)
                loss[rows] -= logs[cases.codes[v, rows], np.arange(len(rows))] * shown[rows]
    readings = [reading._replace(firmness=firmness) for firmness in choices]
    return _first_as_good(list(zip(readings, losses, strict=True)), cases.repeats, _TO_SMOOTH)
