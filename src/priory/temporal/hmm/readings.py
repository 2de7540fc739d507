"""Sequences of readings as numbers, laid end to end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ImpossibleEvidence
from priory.runtime.settings import require_memory
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.schedule import Schedule
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.sensor import Sensor, Values
from priory.temporal.sequences import Sequences


class Readings(NamedTuple):
    """Each sensor's values at every step of every sequence."""

    columns: tuple[Values, ...]
    bounds: Ints
    """Where each sequence starts, and then the number of steps."""
    sequences: Sequences

    def schedule(self, model: HMMArrays) -> Schedule:
        """The jobs that these readings make for a model."""
        width = max(len(sensor.columns) for sensor in model.sensors)
        return Schedule(self.bounds, len(model.state), width)

    def allocate(self, states: int, work: str) -> Floats:
        """An array of steps by states, if there is room for it."""
        steps = int(self.bounds[-1])
        advice = "log_likelihood, forecast and a tracker keep nothing for each step."
        require_memory(8 * steps * states, f"{work} {steps:,} steps", advice)
        return np.empty((steps, states))

    def impossible(self, sensors: Sequence[Sensor], position: int) -> ImpossibleEvidence:
        """The error for the step at this position, counted through all the sequences."""
        sequence = int(self.bounds.searchsorted(position, side="right")) - 1
        step = position - int(self.bounds[sequence])
        place = self.sequences.place(sequence, step)
        return impossible_step(self.findings(sensors, position), place, step)

    def findings(self, sensors: Sequence[Sensor], position: int) -> dict[str, object]:
        """What was read at one step, by sensor, as a user would give it."""
        found: dict[str, object] = {}
        for sensor, column in zip(sensors, self.columns, strict=True):
            (value,) = column[position : position + 1]
            if isinstance(sensor, Categorical):
                if value >= 0:
                    found[sensor.name] = sensor.symbols[value]
            elif not np.isnan(value).all():
                found[sensor.name] = value.tolist() if sensor.width else value.item()
        return found


def impossible_step(findings: dict[str, object], place: str, step: int) -> ImpossibleEvidence:
    """The error for readings that cannot follow those before them."""
    read = ", ".join(f"{name}={value}" for name, value in findings.items())
    return ImpossibleEvidence(
        f"The readings are impossible at {place} (counted from 0): given the steps before, the "
        f"model gives probability 0 to {read}. Correct the reading, or leave it out with None.",
        findings,
        step,
    )
