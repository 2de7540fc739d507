"""The bootstrap particle filter for a user's own model, one step at a time."""

import copy
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import number_key
from priory.core.variable import Names
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.frames import FrameStyle
from priory.data.sequences import is_table, split_sequences
from priory.data.source import is_frame
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.channels import Channels, numbers_channel, require_inputs
from priory.temporal.particles.functions import Functions, is_gap
from priory.temporal.particles.results import Cloud, Summaries
from priory.temporal.particles.swarm import Particles, Swarm
from priory.temporal.readings import Reader
from priory.temporal.results import Origin
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Recursion


class _Moment(NamedTuple):
    particles: NDArray[Any]
    swarm: Swarm
    random_state: Any
    """Where the generator stood, so that a refused step or a forecast uses up no numbers."""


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
        return _Moment(moved, swarm, bits.state)

    def condition(self, prior: _Moment, cells: list[Any], step: int) -> tuple[_Moment, float]:
        """Weigh each particle by the reading."""
        if cells[0] is None:
            return prior, 0.0
        swarm = copy.copy(prior.swarm)
        swarm.log_likelihood = 0.0
        swarm.weigh(self._functions.weigh(prior.particles, cells[0], step), step)
        return prior._replace(swarm=swarm), swarm.log_likelihood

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
            reading = _flat(np.array([self._reader.step(reading, named, number)], float))[0]
        elif named:
            raise DataError(
                f"To give {listing(named)} by name, build the filter with readings=[...]."
            )
        return [None if is_gap(reading) else reading]


def step_rows(
    data: Any,
    channels: Channels | None = None,
    missing: Missing = None,
    **options: Unpack[SequenceOptions],
) -> tuple[Any, FrameStyle]:
    """An item for each step. A table's rows become arrays, or numbers if it has one column."""
    sequences = split_sequences(data, lambda _: True)
    (item,), style = sequences.items, sequences.style(0)
    if channels is None and is_table(item):
        if is_frame(item) and missing is None and not options:
            return _flat(np.asarray(item.collect() if hasattr(item, "collect") else item)), style
        headings = Reader(Channels([]), missing, **options).headings(item) or ()
        if any(number_key(heading) is not None for heading in headings) and isinstance(
            item, str | os.PathLike
        ):
            raise DataError(
                f"If {item} starts with readings, add a first row that names the columns."
            )
        channels = numbers_channel(Names(headings), is_named=True)
    if channels is not None:
        return _flat(Reader(channels, missing, **options).encode(item)[0]), style
    if missing is not None:
        raise DataError(
            "missing= is for tables, and for a filter that is built with readings=[...]."
        )
    if isinstance(item, np.ma.MaskedArray):
        return np.where(item.mask, np.nan, item.data), style
    if isinstance(item, list | tuple | np.ndarray):
        return item, style
    return item.to_pylist() if hasattr(item, "to_pylist") else list(item), style


def inputs_into(inputs: Any, steps: int) -> Iterator[Any]:
    """The input that leads into each step. The first has none."""
    rows = None if inputs is None else step_rows(inputs)[0]
    if rows is not None:
        require_inputs(len(rows), steps)
    return (rows[step - 1] if step and rows is not None else None for step in range(steps))


def _flat(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:, 0] if rows.shape[1] == 1 else rows
