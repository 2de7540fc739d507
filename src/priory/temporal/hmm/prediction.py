"""Steps that have not been read: forecasts, and sequences drawn from a model."""

from typing import Any

import numpy as np

from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.temporal.beliefs import Forecast
from priory.temporal.chain.simulation import simulate
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.sensor import Values


def forecasts(
    model: HMMArrays, readings: Readings, beliefs: Floats, logs: Floats, steps: int
) -> Any:
    """The steps after each sequence, from its last belief and its log-likelihood."""
    ends = zip(beliefs, np.diff(readings.bounds).tolist(), logs.tolist(), strict=True)
    return readings.sequences.answer(
        [forecast(model, belief, start, steps, log) for belief, start, log in ends]
    )


def forecast(
    model: HMMArrays, belief: Floats, start: int, steps: int, log_likelihood: float
) -> Forecast:
    """The steps from `start` on, given the belief about the one before, if there is one."""
    widths = (
        len(sensor.symbols) if isinstance(sensor, Categorical) else len(sensor.columns) ** 2
        for sensor in model.sensors
    )
    cells = len(model.state) * (1 + max(len(s.columns) for s in model.sensors)) + sum(widths)
    require_memory(8 * steps * cells, f"A forecast of {steps:,} steps")
    beliefs = np.empty((steps, len(model.state)))
    span = range(start, start + steps)
    for step, row in zip(span, beliefs, strict=True):
        belief = row[:] = belief @ model.transition if step else model.initial
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    by_sensor = {sensor.name: sensor.forecast(beliefs, span) for sensor in model.sensors}
    by_sensor.pop(model.state.name, None)  # A chain's sensor only repeats the state.
    readings = {name: reading for name, reading in by_sensor.items() if reading is not None}
    return Forecast(model.state, beliefs, log_likelihood, span, readings)


def draw(model: HMMArrays, steps: int, seed: int | None) -> tuple[Ints, list[Values]]:
    """A path of states, and each sensor's readings along it."""
    columns = 1 + sum(len(sensor.columns) for sensor in model.sensors)
    require_memory(24 * steps * columns, f"A sample of {steps:,} steps")
    uniforms = Uniforms(seed)
    path = simulate(model.initial, model.transition, uniforms.block(0, steps))
    sensors = enumerate(model.sensors, 1)
    return path, [sensor.draw(path, uniforms.generator(key)) for key, sensor in sensors]
