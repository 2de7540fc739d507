"""The bootstrap particle filter for a hidden Markov model."""

import numpy as np

from priory.core.variable import Variable
from priory.runtime.arrays import Floats
from priory.runtime.threads import spans
from priory.temporal.beliefs import Beliefs
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.readings import Readings
from priory.temporal.particles.swarm import Particles, Swarm

_BLOCK_STEPS = 1024


class SampledBeliefs(Beliefs):
    """Beliefs from particles, with the `effective_samples` behind each step's."""

    __slots__ = ("effective_samples",)

    def __init__(self, variable: Variable, array: Floats, log: float, effective: Floats) -> None:
        super().__init__(variable, array, log)
        self.effective_samples = effective


def filter_particles(
    model: HMMArrays, readings: Readings, method: Particles
) -> list[SampledBeliefs]:
    """Each sequence's beliefs."""
    size = len(model.state)
    out = readings.allocate(size, "Filtering")
    effective = np.empty(len(out))
    method.require_memory(2)
    # Complex numbers sort by their real part first, so one search finds a row and a place in it.
    totals = np.vstack([model.transition, model.initial]).cumsum(axis=1)
    edges = (np.arange(size + 1)[:, None] + 1j * (totals / totals[:, -1:])).ravel()
    results = []
    for number, swarm in enumerate(Swarm.each(method, readings.sequences)):
        own = slice(*readings.bounds[number : number + 2].tolist())
        columns, states = [column[own] for column in readings.columns], np.full(method.n, size)
        for span in spans(own.stop - own.start, _BLOCK_STEPS):
            table, offsets, codes, _ = model.likelihoods(columns, span, True)
            for step, code in enumerate(codes, span.start):
                points = swarm.survivors(states) + 1j * swarm.generator.random(method.n)
                states = edges.searchsorted(points, "right") % size
                swarm.weigh((table[code] + offsets[code])[states], step)
                out[own.start + step] = swarm.shares(states, size)
                effective[own.start + step] = swarm.effective_samples
        results.append(SampledBeliefs(model.state, out[own], swarm.log_likelihood, effective[own]))
    return results
