"""The bootstrap particle filter for a user's own model, one step at a time."""

import copy
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.particles.functions import Functions, is_gap
from priory.temporal.particles.results import Cloud, Summaries
from priory.temporal.particles.runs import flat, inputs_into
from priory.temporal.particles.swarm import Particles, Swarm, resample, too_few
from priory.temporal.results import Origin
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Recursion


class _Moment(NamedTuple):
    particles: NDArray[Any]
    swarm: Swarm
    random_state: Any
    """Where the generator stood, so that a refused step or a forecast uses up no numbers."""
    source: "tuple[_Moment, Any] | None" = None
    """Before a reading: the moment and the inputs that it came from, to draw more from."""


_COLLAPSED = 1 / 20
_ENOUGH = 100
_FEWEST = 10
_MOST_DRAWS = 1 << 21
_MOST_ROUNDS = 1000


class ParticleRecursion(Recursion[_Moment, _Moment, Cloud, Summaries]):
    """A step's one cell is its reading, whatever that is."""

    takes_inputs = True

    def __init__(self, functions: Functions, method: Particles) -> None:
        self._functions, self._method = functions, method
        generator = Uniforms(method.seed).generator()
        particles = functions.start(method, generator)
        self._first = _Moment(particles, Swarm(method, generator), generator.bit_generator.state)

    def start(self) -> _Moment:
        """The particles that `initial` drew."""
        return self._first

    def predict(self, posterior: _Moment, step: int, inputs: Any) -> _Moment:
        """Resample if need be, and move."""
        swarm = copy.copy(posterior.swarm)
        bits = swarm.generator.bit_generator
        bits.state = posterior.random_state
        moved = self._functions.move(
            swarm.survivors(posterior.particles), swarm.generator, inputs, step
        )
        return _Moment(moved, swarm, bits.state, (posterior._replace(source=None), inputs))

    def condition(self, prior: _Moment, cells: list[Any], step: int) -> tuple[_Moment, float]:
        """Weigh each particle by the reading, and draw more if very few of them explain it."""
        if cells[0] is None:
            return prior, 0.0
        method, swarm = self._method, copy.copy(prior.swarm)
        logs = self._functions.weigh(prior.particles, cells[0], step)
        # With a threshold of 0, the user has asked that particles never be replaced.
        least = min(_COLLAPSED * method.n, _ENOUGH) if method.threshold else 0
        swarm.log_likelihood = 0.0
        if logs.max() > -np.inf or least <= 1:
            swarm.weigh(logs, step)
            if swarm.effective_samples >= least:
                return prior._replace(swarm=swarm), swarm.log_likelihood
        return self._retried(prior, cells[0], step, least)

    def _retried(
        self, prior: _Moment, reading: Any, step: int, least: float
    ) -> tuple[_Moment, float]:
        """The step again, in rounds of fresh particles, until together they are worth enough.

        Each place in the new cloud is a reservoir, so the rounds need no more memory than one.
        """
        n, generator = self._method.n, prior.swarm.generator
        generator.bit_generator.state = prior.random_state
        kept, total, squares, worth, rounds = prior.particles, -np.inf, -np.inf, 0.0, 0
        while worth < 4 * least and rounds < max(min(_MOST_DRAWS // n, _MOST_ROUNDS), 10):
            if prior.source is None:
                drawn = self._functions.start(self._method, generator)
            else:
                earlier, inputs = prior.source
                parents = resample(earlier.swarm.weights, generator.random(1))
                drawn = self._functions.move(earlier.particles[parents], generator, inputs, step)
            logs, rounds = self._functions.weigh(drawn, reading, step), rounds + 1
            if (top := logs.max()) == -np.inf:
                continue
            with np.errstate(under="ignore"):
                weights = np.exp(logs - top)
                own = top + np.log(weights.sum())
                total = np.logaddexp(total, own)
                squares = np.logaddexp(squares, 2 * top + np.log(weights @ weights))
                is_new = generator.random(n) < np.exp(own - total)
            kept, worth = kept.astype(np.result_type(kept, drawn)), np.exp(2 * total - squares)
            kept[is_new] = drawn[resample(weights, generator.random(1))[is_new]]
        if worth < min(least, _FEWEST):
            raise too_few(step, rounds * n, worth)
        gained = float(total - np.log(rounds * n))
        return _Moment(kept, prior.swarm.renewed(gained), generator.bit_generator.state), gained

    def belief(self, posterior: _Moment) -> Cloud:
        """The particles and their weights."""
        return Cloud(posterior.particles, posterior.swarm.weights)

    def forecast(self, posterior: _Moment | None, inputs: Any, rows: Origin) -> Summaries:
        """The particles moved on, with no readings."""
        now, has_begun = posterior or self._first, posterior is not None
        pushes = inputs_into(inputs, has_begun + rows.steps.stop - rows.steps.start)

        def clouds(moment: _Moment) -> Iterator[tuple[Cloud, float]]:
            for step, push in zip(rows.steps, islice(pushes, has_begun, None), strict=True):
                moment = self.predict(moment, step, push) if step else moment
                yield self.belief(moment), rows.log_likelihood

        return Summaries(self.belief(now), clouds(now), rows)


class WholeReadings:
    """Gives the user's function each reading as it came or, with a `reader`, its named numbers."""

    columns: tuple[str, ...] = ("The sensor",)

    def __init__(self, reader: StepReader | None = None) -> None:
        self._reader = reader

    def step(self, reading: Any, named: Mapping[str, Any], number: int) -> list[Any]:
        """The one cell."""
        if self._reader:
            reading = flat(np.array([self._reader.step(reading, named, number)], float))[0]
        elif named:
            raise DataError(
                f"To give {listing(named)} by name, build the filter with readings=[...]."
            )
        return [None if is_gap(reading) else reading]
