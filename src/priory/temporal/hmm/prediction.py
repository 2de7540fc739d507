"""Steps that have not been read: forecasts, and runs drawn from a model."""

from functools import partial
from typing import Any

import numpy as np

from priory.data.frames import labelled_frame, number_frame
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.temporal.beliefs import Forecast
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import last_beliefs
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.moves import Walker
from priory.temporal.readings import Readings, Values
from priory.temporal.results import Origin, Several, answer, origin_of


def forecasts(
    model: HMMArrays, readings: Readings, steps: int, log_start: float = 0.0
) -> Forecast | Several[Forecast]:
    """The steps after each sequence. `log_start` is taken out of each one's log-likelihood."""
    beliefs, logs = last_beliefs(model, readings)
    origins = (
        origin_of(readings, i, log - log_start).after(steps) for i, log in enumerate(logs.tolist())
    )
    return answer(readings, list(map(partial(forecast, model), beliefs, origins)))


def forecast(model: HMMArrays, belief: Floats, origin: Origin) -> Forecast:
    """The steps of the `origin`, given the belief about the one before them, if there is one."""
    steps = origin.steps.stop - origin.steps.start
    widths = (
        len(sensor.symbols) if isinstance(sensor, Categorical) else len(sensor.columns) ** 2
        for sensor in model.sensors
    )
    cells = len(model.state) * (1 + max(len(s.columns) for s in model.sensors)) + sum(widths)
    require_memory(8 * steps * cells, f"A forecast of {steps:,} steps")
    beliefs = np.empty((steps, len(model.state)))
    for step, row in zip(origin.steps, beliefs, strict=True):
        belief = row[:] = belief @ model.transition if step else model.initial
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    by_sensor = {sensor.name: sensor.forecast(beliefs, origin) for sensor in model.sensors}
    by_sensor.pop(model.state.name, None)  # A chain's sensor only repeats the state.
    readings = {name: reading for name, reading in by_sensor.items() if reading is not None}
    return Forecast(model.state, beliefs, origin, readings)


def draw_run(model: HMMArrays, steps: int, seed: int | None) -> tuple[Ints, list[Values]]:
    """A path of states, and each sensor's readings along it."""
    columns = 1 + sum(len(sensor.columns) for sensor in model.sensors)
    require_memory(24 * steps * columns, f"A sample of {steps:,} steps")
    uniforms = Uniforms(seed)
    path = Walker(model.initial, model.transition).path(uniforms.block(0, steps))
    sensors = enumerate(model.sensors, 1)
    return path, [sensor.draw(path, uniforms.generator(key)) for key, sensor in sensors]


def sample_frame(model: HMMArrays, path: Ints, drawn: list[Values], backend: str) -> Any:
    """A column for the state, and each sensor's columns."""
    library = "pandas" if backend == "pandas" else "polars"
    frames = [labelled_frame([model.state], path[None], library)]
    for sensor, values in zip(model.sensors, drawn, strict=True):
        if isinstance(sensor, Categorical):
            frames.append(labelled_frame([sensor.table.variable], values[None], library))
        else:
            parts = np.ascontiguousarray(values.T)
            frames.append(number_frame(dict(zip(sensor.columns, parts, strict=True)), library))
    if backend == "pandas":
        return frames[0].join(frames[1:])
    frame = frames[0].hstack([column for other in frames[1:] for column in other])
    return frame.to_arrow() if backend == "pyarrow" else frame
