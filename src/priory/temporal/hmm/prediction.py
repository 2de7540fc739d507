"""Steps that have not been read: forecasts, and runs drawn from a model."""

from typing import Any

import numpy as np

from priory.data.frames import labelled_frame, number_frame
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.settings import require_memory
from priory.temporal.beliefs import Forecast
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import last_beliefs
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.moves import Walker
from priory.temporal.readings import Readings, Values
from priory.temporal.results import Origin, Several, answer_ahead


def forecasts(
    model: HMMArrays, readings: Readings, steps: int, log_start: float = 0.0
) -> Forecast | Several[Forecast]:
    """The steps after each sequence. `log_start` is taken out of each one's log-likelihood."""
    beliefs, logs = last_beliefs(model, readings)
    rows = _ahead(model, beliefs, np.diff(readings.bounds) == 0, steps)
    return answer_ahead(
        readings, steps, lambda span, origin: _labelled(model, rows[span], origin), logs - log_start
    )


def forecast(model: HMMArrays, belief: Floats, origin: Origin) -> Forecast:
    """The steps of the `origin`, given the belief about the one before them, if there is one."""
    start, stop = origin.steps.start, origin.steps.stop
    return _labelled(
        model, _ahead(model, belief[None], np.array([not start]), stop - start), origin
    )


def _ahead(model: HMMArrays, beliefs: Floats, are_unbegun: Flags, steps: int) -> Floats:
    """The state at the steps after each of these beliefs in turn, or from the first step on."""
    widths = (
        len(sensor.symbols) if isinstance(sensor, Categorical) else len(sensor.columns) ** 2
        for sensor in model.sensors
    )
    count, size = beliefs.shape
    cells = size * (1 + max(len(s.columns) for s in model.sensors)) + sum(widths)
    require_memory(8 * count * steps * cells, f"A forecast of {steps:,} steps")
    rows = np.empty((count, steps, size))
    beliefs = np.where(are_unbegun[:, None], model.initial, beliefs)
    beliefs = np.where(are_unbegun[:, None], beliefs, beliefs @ model.transition)
    for step in range(steps):
        beliefs = rows[:, step] = beliefs @ model.transition if step else beliefs
    rows /= rows.sum(axis=2, keepdims=True)
    return rows.reshape(-1, size)


def _labelled(model: HMMArrays, beliefs: Floats, origin: Origin) -> Forecast:
    sensors = (own for own in model.sensors if own.name != model.state.name)  # Not a chain's own.
    by_sensor = {sensor.name: sensor.forecast(beliefs, origin) for sensor in sensors}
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
