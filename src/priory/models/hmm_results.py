"""A hidden Markov model's arrays, labelled for the user."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats, Ints
from priory.core.variable import Variable
from priory.data.frames import labelled_frame, number_frame
from priory.display.blocks import Block, Heading, Paragraph
from priory.display.showable import Showable
from priory.temporal.hmm.parameters import Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors import Categorical
from priory.temporal.sensors.base import Values

_SHOWN_SEQUENCES = 5

Labeller = Callable[[Variable, Any, float], Any]


class Several(Showable, Sequence[Any]):
    """A result for each sequence, labelled only when it is asked for."""

    def __init__(
        self, label: Labeller, state: Variable, bounds: Ints, rows: NDArray[Any], logs: Floats
    ) -> None:
        self._label, self._state = label, state
        self._bounds, self._rows, self._logs = bounds, rows, logs

    def __len__(self) -> int:
        return len(self._logs)

    def __getitem__(self, index: Any) -> Any:
        found = range(len(self))[index]
        if isinstance(found, range):
            return [self[position] for position in found]
        rows = self._rows[self._bounds.item(found) : self._bounds.item(found + 1)]
        return self._label(self._state, rows, self._logs.item(found))

    def blocks(self) -> list[Block]:
        """The first few results."""
        blocks: list[Block] = []
        for number, result in enumerate(self[:_SHOWN_SEQUENCES]):
            blocks += [Heading(f"Sequence {number}"), *result.blocks()]
        rest = len(self) - _SHOWN_SEQUENCES
        return [*blocks, Paragraph(f"... and {rest:,} more sequences")] if rest > 0 else blocks


def by_sequence(
    label: Labeller, state: Variable, readings: Readings, rows: NDArray[Any], logs: Floats
) -> Any:
    """A result for each sequence, from a row for each step and a logarithm for each sequence."""
    results = Several(label, state, readings.bounds, rows, logs)
    return results if readings.sequences.are_several else results[0]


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
