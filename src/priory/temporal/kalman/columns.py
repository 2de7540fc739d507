"""The names of a linear Gaussian model's states, readings and inputs, and the reading of inputs."""

from typing import Any, Unpack

import numpy as np

from priory.core.variable import Names
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.matching import as_names
from priory.data.sequences import has_headings
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.temporal.channels import numbers_channel, read_names, require_inputs
from priory.temporal.kalman.passes import Series
from priory.temporal.kalman.system import System
from priory.temporal.readings import Reader, Readings


class Columns:
    """Three lists of names, of which the last two are channels."""

    def __init__(self, system: System, states: Any, readings: Any, inputs: Any) -> None:
        self.states = read_names(states, system.n, "states", "x")
        self.readings = numbers_channel(
            read_names(readings, system.m, "readings", "y"), readings is not None
        )
        self.inputs = numbers_channel(
            read_names(inputs, system.k, "inputs", "u"), inputs is not None
        )
        given = {"states": states, "readings": readings, "inputs": inputs}
        self.named = tuple(kind for kind, names in given.items() if names is not None)
        """Which of the three were named by the user."""
        Names(self.readings.names.labels + self.inputs.names.labels)  # They may share a table.

    def read(
        self, observations: Any, inputs: Any, ahead: int, missing: Missing, options: SequenceOptions
    ) -> tuple[Readings, list[Series]]:
        """Each sequence, with the inputs for its steps and for `ahead` more."""
        own_inputs = self.inputs.names.labels if "inputs" in self.named else ()
        own = options.copy()
        own["exclude"] = [*as_names(options.get("exclude")), *own_inputs]
        readings = Reader(self.readings, missing, **own).read(observations)
        (rows,), sequences = readings.values, readings.sequences
        if inputs is None and not self.inputs.names.labels:
            return readings, [Series(rows[span], None) for span in readings.spans]
        count, series = len(sequences.items), []
        pushes = inputs if sequences.are_several and inputs is not None else [inputs] * count
        if not isinstance(pushes, list | tuple) or len(pushes) != count:
            raise DataError(f"For {count} sequences, give inputs as a list of {count} too.")
        for number, (span, given) in enumerate(zip(readings.spans, pushes, strict=True)):
            if given is None and own_inputs and has_headings(sequences.items[number]):
                given = sequences.items[number]
            with sequences.naming(number):
                steps = span.stop - span.start + ahead
                series.append(Series(rows[span], self.inputs_for(steps, given, missing, **options)))
        return readings, series

    def inputs_for(
        self, steps: int, inputs: Any, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Floats | None:
        """The inputs between these steps, if the model takes any."""
        if inputs is None and (steps < 2 or not self.inputs.names.labels):
            return None
        self.require_control(inputs)
        (rows,) = Reader(self.inputs, missing, **options).encode(inputs)
        require_inputs(len(rows), steps)
        return self.known(rows[: max(steps - 1, 0)])

    def require_control(self, inputs: Any) -> None:
        """Refuse inputs that the model does not take, or the lack of those that it does."""
        if not self.inputs.names.labels:
            raise ModelError("This model takes no inputs. Build it with a control matrix.")
        if inputs is None:
            raise DataError("This model has a control matrix. Give inputs=, with 0 for no action.")

    def known(self, inputs: Floats) -> Floats:
        """Inputs, of which none may be a gap."""
        if np.isnan(inputs).any():
            step, column = np.argwhere(np.isnan(inputs))[0].tolist()
            name = self.inputs.names.labels[column]
            advice = "Give it a column, and write 0 for no action."
            raise DataError(f"At step {step}, {name} is missing. {advice}", step, name)
        return inputs
