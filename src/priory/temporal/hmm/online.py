"""A hidden Markov model's filter one step at a time, exactly or by particles."""

from typing import Any

import numpy as np

from priory.core.distribution import Distribution
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.threads import spans
from priory.temporal.beliefs import Forecast, SampledBeliefs
from priory.temporal.hmm.arrays import FORWARD, HMMArrays
from priory.temporal.hmm.prediction import forecast
from priory.temporal.hmm.recursions import SUNK
from priory.temporal.moves import Walker
from priory.temporal.particles.swarm import Particles, Swarm
from priory.temporal.readings import Readings
from priory.temporal.results import Origin, origin_of
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Recursion, Tracker

_BLOCK_CELLS = 1 << 16


class HMMRecursion(Recursion[Floats, Floats, Distribution, Forecast]):
    """The belief is held as logarithms, so that no state is lost however unlikely it gets."""

    def __init__(self, model: HMMArrays, reader: StepReader) -> None:
        self._model, self._reader = model, reader

    def start(self) -> Floats:
        """The initial distribution."""
        return self._model.log_start[FORWARD]

    def predict(self, posterior: Floats, step: int, inputs: Any) -> Floats:
        """In plain numbers, but for the states that those would lose."""
        predicted = np.exp(posterior) @ self._model.transition
        is_faint = predicted < SUNK
        logs = np.log(np.where(is_faint, 1, predicted))
        if is_faint.any():
            firsts, sources, chances = self._model.moves[FORWARD]
            terms = np.append(logarithm(chances) + posterior[sources], -np.inf)
            sums = np.where(np.diff(firsts), np.logaddexp.reduceat(terms, firsts[:-1]), -np.inf)
            logs[is_faint] = sums[is_faint]
        return logs

    def condition(self, prior: Floats, cells: list[Any], step: int) -> tuple[Floats, float]:
        """Multiply by the likelihoods, and normalise."""
        if all(cell is None for cell in cells):
            return prior, 0.0
        readings = self._reader.one_step(cells)
        table, offsets, (code,), _ = self._model.likelihoods(readings.values, slice(1), True)
        logs = prior + table[code]
        if (top := logs.max()) == -np.inf:
            raise readings.impossible(0, step)
        rest = np.log(np.exp(logs - top).sum())
        return logs - top - rest, float(offsets[code] + top + rest)

    def belief(self, posterior: Floats) -> Distribution:
        """The distribution of the state."""
        return Distribution.from_array((self._model.state,), np.exp(posterior))

    def forecast(self, posterior: Floats | None, inputs: Any, rows: Origin) -> Forecast:
        """The states, and what each sensor will read."""
        return forecast(self._model, np.exp(self.start() if posterior is None else posterior), rows)


def hmm_tracker(model: HMMArrays, reader: StepReader) -> Tracker[Distribution, Forecast]:
    """An online filter, which starts at the model's initial distribution."""
    return Tracker(HMMRecursion(model, reader), reader)


def filter_particles(
    model: HMMArrays, readings: Readings, method: Particles
) -> list[SampledBeliefs]:
    """Each sequence's beliefs, by the bootstrap particle filter."""
    size, out = len(model.state), model.allocate(readings.steps, "Filtering")
    effective, walker = np.empty(len(out)), Walker(model.initial, model.transition)
    method.require_memory(2)
    results: list[SampledBeliefs] = []
    for own, swarm in zip(readings.spans, Swarm.each(method, readings.sequences), strict=True):
        values, states = [column[own] for column in readings.values], np.full(method.n, size)
        for span in spans(own.stop - own.start, _BLOCK_CELLS // size + 1):
            table, offsets, codes, _ = model.likelihoods(values, span, True)
            for step, code in enumerate(codes, span.start):
                survivors = swarm.survivors(states)
                states = walker.step(survivors, swarm.generator.random(method.n))
                swarm.weigh((table[code] + offsets[code])[states], step)
                out[own.start + step] = swarm.shares(states, size)
                effective[own.start + step] = swarm.effective_samples
        origin = origin_of(readings, len(results), swarm.log_likelihood)
        results.append(SampledBeliefs(model.state, out[own], origin, effective[own]))
    return results
