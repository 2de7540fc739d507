"""Each kind of answer, put together from slices."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from priory.core.findings import Findings
from priory.inference.exact.descent import best_states, choice_count, drawn_states
from priory.inference.exact.engine import Engine, ForwardPass
from priory.inference.exact.passes import LOGS, PLAIN
from priory.inference.exact.plan import without_underflow
from priory.inference.exact.problem import Problem
from priory.inference.exact.slicing import SlicedPlan, SliceRuns
from priory.runtime.arrays import Floats, Ints, logarithm
from priory.runtime.threads import stop_if_interrupted

R = TypeVar("R")


class SlicedQuestion:
    """A problem that is too large to run whole. An impossible one has a log total of -inf."""

    def __init__(
        self, engine: Engine, slices: SlicedPlan, problem: Problem, findings: Findings
    ) -> None:
        self._slices = slices
        self._runs = partial(SliceRuns, engine, slices, problem, findings)

    def log_result(self, arithmetic: int) -> tuple[Floats, float]:
        """The logarithms of the result, up to a constant, and of its total."""

        def add_up(runs: SliceRuns) -> tuple[Floats, float]:
            place = self._slices.each.result
            logs = np.full(place.stop - place.start, -np.inf)
            for _, _, own in runs.each(lambda run: run.result.copy()):
                np.logaddexp(logs, own if runs.in_logs else logarithm(own), out=logs)
            return logs, float(np.logaddexp.reduce(logs))

        return self._safely(add_up, arithmetic)

    def posteriors(self) -> tuple[Floats, float]:
        """The inputs' posteriors, end to end, and the log total."""

        def read(run: ForwardPass) -> Floats:
            # A slice that all but underflows has no posterior, and no weight either.
            return np.nan_to_num(run.workspace.posteriors(run.plan, run.weights, run.codes))

        def average(runs: SliceRuns) -> tuple[Floats, float]:
            mean, log_total = np.zeros(self._slices.whole.input_starts[-1]), -math.inf
            for number, log_own, own in runs.each(read):
                log_before, log_total = log_total, float(np.logaddexp(log_total, log_own))
                mean *= math.exp(log_before - log_total)
                mean[runs.problem(number)[1]] += math.exp(log_own - log_total) * own
            starts = self._slices.whole.input_starts
            sums = np.add.reduceat(mean, starts[:-1]).clip(1e-300)
            return mean / np.repeat(sums, np.diff(starts)), log_total

        return self._safely(average)

    def best_states(self, arithmetic: int) -> tuple[Ints, float]:
        """The states behind the largest total of any slice, and its logarithm."""
        slices, runs = self._slices, self._runs(arithmetic)

        def read(run: ForwardPass) -> Ints:
            memory = run.workspace.memory
            return best_states(run.plan.layout, memory, only_maximised=arithmetic == LOGS)[:-1]

        best = max(runs.each(read), key=lambda found: found[1], default=None)
        if best is None:
            return slices.held, -math.inf
        number, log_total, states = best
        states[slices.held] = slices.states(number)
        return states, log_total + runs.log_scale

    def draws(self) -> "tuple[SlicedDraws, float]":
        """What draws from the normalised product, and the log total."""

        def weigh(runs: SliceRuns) -> tuple[SlicedDraws, float]:
            logs = np.full(self._slices.size, -np.inf)
            for number, log_own, _ in runs.each(lambda run: None):
                logs[number] = log_own
            return SlicedDraws(self._slices, runs, logs), float(np.logaddexp.reduce(logs))

        return self._safely(weigh)

    def _safely(
        self, gather: Callable[[SliceRuns], tuple[R, float]], arithmetic: int = PLAIN
    ) -> tuple[R, float]:
        """Underflow is judged by the sum of all the slices, since many of them are truly 0."""

        def run(in_logs: bool) -> tuple[tuple[R, float], float]:
            runs = self._runs(LOGS if in_logs else PLAIN)
            result, log_total = gather(runs)
            return (result, log_total + runs.log_scale), math.exp(log_total)

        return without_underflow(run) if arithmetic == PLAIN else run(True)[0]


class SlicedDraws:
    """Each draw picks a slice by its total. Then each slice that was picked runs once."""

    def __init__(self, slices: SlicedPlan, runs: SliceRuns, log_totals: Floats) -> None:
        self._slices, self._runs, self._log_totals = slices, runs, log_totals
        self._room = threading.Semaphore(slices.workers)
        self.uniforms_per_draw = choice_count(slices.each.layout) + 1

    def states(self, uniforms: Floats) -> Ints:
        """A draw for each column of uniform numbers."""
        slices, layout = self._slices, self._slices.each.layout
        cumulative = np.exp(self._log_totals - self._log_totals.max()).cumsum()
        picked = np.searchsorted(cumulative / cumulative[-1], uniforms[0], side="right")
        states = np.empty((len(layout.sizes), len(picked)), np.int64)
        for number in np.unique(picked).tolist():
            stop_if_interrupted()
            own = np.flatnonzero(picked == number)
            with self._room:
                run = self._runs.forward(number)
                assert run
                drawn = drawn_states(
                    layout, run.workspace.memory, self._runs.in_logs, uniforms[1:, own]
                )
                run.release()
            drawn[slices.held] = slices.states(number)[:, None]
            states[:, own] = drawn
        return states
