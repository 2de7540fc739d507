"""Steps that have not been read: forecasts, and sequences drawn from a model."""

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.settings import require_memory
from priory.sampling.uniforms import Uniforms
from priory.temporal.beliefs import Forecast
from priory.temporal.chain.simulation import simulate
from priory.temporal.hmm.filtering import last_beliefs
from priory.temporal.hmm.parameters import Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors import Categorical
from priory.temporal.sensors.base import Values


def forecasts(model: Parameters, readings: Readings, steps: int) -> list[Forecast]:
    """The steps after each sequence."""
    beliefs, logs = last_beliefs(model, readings)
    return [
        forecast(model, belief if length else None, steps, log)
        for belief, length, log in zip(
            beliefs, np.diff(readings.bounds), logs.tolist(), strict=True
        )
    ]


def forecast(
    model: Parameters, belief: Floats | None, steps: int, log_likelihood: float
) -> Forecast:
    """The steps after one with this belief or, given None, from the first step on."""
    widths = (
        len(sensor.symbols) if isinstance(sensor, Categorical) else len(sensor.columns) ** 2
        for sensor in model.sensors
    )
    cells = len(model.state) * (1 + max(len(s.columns) for s in model.sensors)) + sum(widths)
    require_memory(8 * steps * cells, f"A forecast of {steps:,} steps")
    beliefs = np.empty((steps, len(model.state)))
    for row in beliefs:
        belief = row[:] = model.initial if belief is None else belief @ model.transition
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    by_sensor = {sensor.name: sensor.forecast(beliefs) for sensor in model.sensors}
    readings = {name: reading for name, reading in by_sensor.items() if reading is not None}
    return Forecast(model.state, beliefs, log_likelihood, readings)


def draw(model: Parameters, steps: int, seed: int | None) -> tuple[Ints, list[Values]]:
    """A path of states, and each sensor's readings along it."""
    columns = 1 + sum(len(sensor.columns) for sensor in model.sensors)
    require_memory(24 * steps * columns, f"A sample of {steps:,} steps")
    uniforms = Uniforms(seed)
    path = simulate(model.initial, model.transition, uniforms.block(0, steps))
    sensors = enumerate(model.sensors, 1)
    return path, [sensor.draw(path, uniforms.generator(key)) for key, sensor in sensors]
