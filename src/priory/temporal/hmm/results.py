"""A hidden Markov model's arrays, labelled for the user."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.variable import Variable
from priory.data.frames import labelled_frame, number_frame
from priory.runtime.arrays import Floats, Ints
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.sensor import Values
from priory.temporal.sequences import Several

Labeller = Callable[[Variable, Any, float], Any]


def by_sequence(
    label: Labeller, state: Variable, readings: Readings, rows: NDArray[Any], logs: Floats
) -> Any:
    """A result for each sequence, from a row for each step and a logarithm for each sequence."""
    result = partial(_labelled, label, state, readings.bounds, rows, logs)
    return Several(len(logs), result) if readings.sequences.are_several else result(0)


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


def _labelled(
    label: Labeller, state: Variable, bounds: Ints, rows: NDArray[Any], logs: Floats, number: int
) -> Any:
    return label(state, rows[bounds.item(number) : bounds.item(number + 1)], logs.item(number))
