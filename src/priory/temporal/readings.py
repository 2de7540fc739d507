"""What the reader of sequences gives a model: an array for each channel, and their origin."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.data.row_order import of_sequence
from priory.data.sequences import (
    Sequences,
    has_headings,
)
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError, ImpossibleEvidence
from priory.temporal.channels import Channel

Values = NDArray[Any]
"""A channel's readings: for each step a code, or -1; or a row of floats, with NaN for gaps."""


class Readings(NamedTuple):
    """Each channel's values at every step of every sequence, laid end to end."""

    channels: tuple[Channel, ...]
    values: tuple[Values, ...]
    bounds: Ints
    """Where each sequence starts, and then the number of steps."""
    sequences: Sequences
    times: Floats | None = None
    """The time of each step, for a model that takes times. Dates count in seconds."""
    stride: float | None = None
    """The time between steps, if `every=` gave the only times that there are."""

    @property
    def count(self) -> int:  # type: ignore[override]
        """How many sequences there are."""
        return len(self.bounds) - 1

    @property
    def has_headings(self) -> bool:
        """Whether the readings came in named columns."""
        return has_headings(self.sequences.items[0])

    @property
    def is_rearranged(self) -> bool:
        """Whether the steps are anything but each item's rows, as they were given."""
        layouts = filter(None, self.sequences.layouts)
        return any(layout.rows is not None or layout.keys for layout in layouts)

    def in_step_order(self, stack: Values, number: int = 0) -> Values:
        """Something for each row as given, as something for each step of one sequence."""
        _, layout, own = self.sequences.locate(number)
        return stack if layout is None else stack[of_sequence(layout, own, len(stack))]

    def times_ahead(self, count: int) -> Floats | None:
        """The times of the next steps, sequences by steps."""
        if self.times is None:
            return None
        if self.stride is not None:
            return np.asarray((np.diff(self.bounds)[:, None] + np.arange(count)) * self.stride)
        parts = []
        for layout in filter(None, self.sequences.layouts):
            later = layout.timeline.elapsed_ahead(layout.bounds, count) if layout.timeline else None
            if later is None:
                raise DataError("One time does not show how long a step is. Give every=.")
            parts.append(later)
        return np.concatenate(parts)

    @property
    def steps(self) -> int:
        """How many steps there are in all."""
        return int(self.bounds[-1])

    @property
    def spans(self) -> list[slice]:
        """Each sequence's steps."""
        return [slice(*pair) for pair in pairwise(self.bounds.tolist())]

    def findings(self, position: int) -> dict[str, object]:
        """What was read at one step, by channel, as a user would give it."""
        found: dict[str, object] = {}
        for channel, values in zip(self.channels, self.values, strict=True):
            (value,) = values[position : position + 1]
            if channel.variable is not None:
                if value >= 0:
                    found[channel.name] = channel.variable.states[value]
            elif not np.isnan(value).all():
                found[channel.name] = value.tolist() if channel.is_vector else value.item()
        return found

    def impossible(self, position: int, start: int = 0) -> ImpossibleEvidence:
        """The error for the step at this position, if each sequence begins at step `start`."""
        sequence = int(self.bounds.searchsorted(position, side="right")) - 1
        step, findings = start + position - int(self.bounds[sequence]), self.findings(position)
        read = ", ".join(f"{name}={value}" for name, value in findings.items())
        fault = ImpossibleEvidence(
            f"The readings are impossible at {self.sequences.place(sequence, step)} (counted from "
            f"0): given the steps before, the model gives probability 0 to {read}. Correct the "
            "reading, or leave it blank.",
            findings,
            step,
        )
        fault.sequence = sequence if self.sequences.are_several else None
        return fault

    def require_steps(self) -> None:
        """Refuse to fit a model to nothing."""
        if not self.steps:
            raise DataError("There are no readings to fit to.")
