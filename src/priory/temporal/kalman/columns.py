"""The names of a Gaussian model's states, readings and inputs, and the reading of inputs."""

from typing import Any

import numpy as np

from priory.core.variable import Names
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.matching import as_names
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError, ModelError
from priory.temporal.channels import numbers_channel, read_names, require_inputs
from priory.temporal.kalman.results import without_states
from priory.temporal.kalman.system import System
from priory.temporal.reader import Reader
from priory.temporal.readings import Readings


class KalmanColumns:
    """Three lists of names, of which the last two are channels."""

    def __init__(
        self, system: System, states: Any, readings: Any, inputs: Any, takes_times: bool = False
    ) -> None:
        self.states = read_names(states, system.n, "states", "x")
        self.readings = numbers_channel(
            read_names(readings, system.m, "readings", "y"),
            readings is not None,
            takes_times=takes_times,
        )
        self.inputs = numbers_channel(
            read_names(inputs, system.k, "inputs", "u"), inputs is not None
        )
        self.estimated = self.states, self.readings.names
        """The names that estimates have: of the states, and of the readings."""
        given = {"states": states, "readings": readings, "inputs": inputs}
        self.named = tuple(kind for kind, names in given.items() if names is not None)
        """Which of the three were named by the user."""
        Names(self.readings.names.labels + self.inputs.names.labels)  # They may share a table.

    def read(self, observations: Any, missing: Missing, options: SequenceOptions) -> Readings:
        """The readings of each sequence."""
        own_inputs = self.inputs.names.labels if "inputs" in self.named else ()
        own = options.copy()
        own["exclude"] = [*as_names(options.get("exclude")), *own_inputs]
        return Reader(self.readings, missing, **own).read(without_states(observations))

    def read_inputs(
        self,
        readings: Readings,
        inputs: Any,
        ahead: int,
        missing: Missing,
        options: SequenceOptions,
    ) -> tuple[Floats, Floats] | None:
        """The inputs that lead into each row of readings, and into `ahead` more after each."""
        if inputs is None and not self.inputs.names.labels:
            return None
        lengths, width = np.diff(readings.bounds), len(self.inputs.names.labels)
        if inputs is None and not ("inputs" in self.named and readings.has_headings):
            if lengths.max() + ahead < 2:
                return np.zeros((readings.steps, width)), np.zeros((len(lengths) * ahead, width))
            self.require_control(None)
        self.require_control(())
        given = Reader(self.inputs, missing, **options).read_beside(readings, inputs, gap=0.0)
        spare = np.diff(given.bounds) - lengths - ahead
        for number in np.flatnonzero((spare < -1) | (spare > 0))[:1].tolist():
            with readings.sequences.naming(number):
                steps = int(lengths[number]) + ahead
                require_inputs(steps + int(spare[number]), steps)

        def into(owners: Ints, steps: Ints) -> Floats:
            pushes, moves = np.zeros((len(steps), width)), steps > 0
            pushes[moves] = given.values[0][(given.bounds[owners] + steps - 1)[moves]]
            for row in np.flatnonzero(np.isnan(pushes).any(axis=1))[:1].tolist():
                with readings.sequences.naming(int(owners[row])):
                    self.known(pushes[row : row + 1], int(steps[row]) - 1)
            return pushes

        numbers = np.arange(len(lengths))
        owners, later = np.repeat(numbers, lengths), lengths[:, None] + np.arange(ahead)
        past = into(owners, np.arange(readings.steps) - readings.bounds[owners])
        return past, into(np.repeat(numbers, ahead), later.ravel())

    def inputs_for(self, steps: int, inputs: Any, missing: Missing = None) -> Floats | None:
        """The inputs between these steps, if the model takes any."""
        if inputs is None and (steps < 2 or not self.inputs.names.labels):
            return None
        self.require_control(inputs)
        (rows,) = Reader(self.inputs, missing).encode(inputs)
        require_inputs(len(rows), steps)
        return self.known(rows[: max(steps - 1, 0)])

    def require_control(self, inputs: Any) -> None:
        """Refuse inputs that the model does not take, or the lack of those that it does."""
        if not self.inputs.names.labels:
            raise ModelError("This model takes no inputs. A Kalman model with a control does.")
        if inputs is None:
            raise DataError("This model has a control matrix. Give inputs=, with 0 for no action.")

    def known(self, inputs: Floats, start: int = 0) -> Floats:
        """Inputs from this step on, of which none may be a gap."""
        if np.isnan(inputs).any():
            step, column = np.argwhere(np.isnan(inputs))[0].tolist()
            name, step = self.inputs.names.labels[column], start + step
            advice = "Give it a column, and write 0 for no action."
            raise DataError(f"At step {step}, {name} is missing. {advice}", step, name)
        return inputs
