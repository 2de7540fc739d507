"""A hidden Markov model's arrays, labelled for the user."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats, Ints
from priory.core.variable import Variable
from priory.data.frames import labelled_frame, number_frame
from priory.temporal.hmm.parameters import Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors import Categorical
from priory.temporal.sensors.base import Values


def by_sequence(
    label: Callable[[Variable, Any, float], Any],
    state: Variable,
    readings: Readings,
    rows: NDArray[Any],
    logs: Floats,
) -> Any:
    """A result for each sequence, from a row for each step and a logarithm for each sequence."""
    bounds = readings.bounds.tolist()
    parts = zip(bounds, bounds[1:], logs.tolist(), strict=False)
    return readings.sequences.answer([label(state, rows[a:b], log) for a, b, log in parts])


def sample_frame(model: Parameters, path: Ints, drawn: list[Values], backend: str) -> Any:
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
