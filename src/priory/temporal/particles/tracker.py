"""The bootstrap particle filter, one reading at a time."""

import copy
from itertools import islice, repeat
from typing import Any

from priory.core.numbers import read_count
from priory.inference.sampling.uniforms import Uniforms
from priory.temporal.particles.custom import Functions, is_gap
from priory.temporal.particles.intake import inputs_into
from priory.temporal.particles.results import Cloud, Summaries
from priory.temporal.particles.swarm import Particles, Swarm
from priory.temporal.tracker import Tracker, early_input, read_again


class ParticleTracker(Tracker[Cloud]):
    """An online filter for a user's own model. Its `log_likelihood` is an estimate."""

    def __init__(self, functions: Functions, method: Particles) -> None:
        self._functions = functions
        self._swarm = Swarm(method, Uniforms(method.seed).generator())
        self._particles = functions.start(method, self._swarm.generator)
        self._is_read = False

    @property
    def belief(self) -> Cloud:
        """The particles and their weights, given every reading so far."""
        return Cloud(self._particles, self._swarm.weights)

    def step(self, reading: Any = None, inputs: Any = None) -> Cloud:
        """The next row of `filter`: `inputs` are those that acted since the last step."""
        if not self._has_begun and inputs is not None:
            raise early_input()
        return self._update(self._has_begun, inputs, reading)

    def elapse(self, inputs: Any = None) -> Cloud:
        """Move on one step without a reading."""
        return self._update(True, inputs, None)

    def observe(self, reading: Any = None) -> Cloud:
        """Take in the present step's reading, of which there is one."""
        if self._is_read and not is_gap(reading):
            raise read_again(["The sensor"])
        return self._update(False, None, reading)

    def forecast(self, steps: int = 1, inputs: Any = None) -> Summaries:
        """The steps to come, as `ParticleFilter.forecast` gives them. `inputs[0]` acts from now."""
        steps = read_count(steps, "steps")
        pushes = islice(inputs_into(inputs, self._has_begun + steps), self._has_begun, None)
        twin = copy.copy(self)
        twin._swarm = copy.deepcopy(self._swarm)  # The tracker's own random numbers stay unused.
        clouds = map(twin.step, repeat(None), pushes)
        summaries = Summaries(self.belief, clouds, range(self._coming, self._coming + steps))
        summaries.log_likelihood = self.log_likelihood
        return summaries

    def _update(self, moves: bool, inputs: Any, reading: Any) -> Cloud:
        swarm, particles, time = copy.copy(self._swarm), self._particles, self._time + moves
        is_read, bits = not is_gap(reading), swarm.generator.bit_generator
        state = bits.state
        try:
            if moves:
                survivors = swarm.survivors(particles)
                particles = self._functions.move(survivors, swarm.generator, inputs, time)
            if is_read:
                swarm.weigh(self._functions.weigh(particles, reading, time), time)
        except BaseException:
            bits.state = state
            raise
        self._swarm, self._particles, self._time, self._has_begun = swarm, particles, time, True
        self._log_likelihood = swarm.log_likelihood
        self._is_read = is_read or (self._is_read and not moves)
        return self.belief
