"""A hidden Markov model and one sequence of readings, in fractions."""

from fractions import Fraction
from typing import Any

import numpy as np

from priory.core.arrays import Numbers
from priory.core.errors import DataError, TooLarge
from priory.core.numbers import exact_array
from priory.core.table import Table
from priory.temporal.hmm.parameters import Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors import Categorical
from priory.worked.chain import MOST_STEPS, exact_transitions
from priory.worked.limits import ONE_SEQUENCE, require

_MOST_ENTRIES = 100_000


class Sensing:
    """The numbers that a solution needs. A density is not rational, so it is shown rounded."""

    def __init__(
        self, model: Parameters, initial: Table, transition: Table, readings: Readings
    ) -> None:
        self.model, self.readings, self.count = model, readings, int(readings.bounds[-1])
        if readings.sequences.are_several or not self.count:
            raise DataError(ONE_SEQUENCE)
        require(self.count, MOST_STEPS, "steps")
        self.state, self.matrix = exact_transitions(transition)
        self.initial = initial.exact()
        tables = [sensor.table for sensor in model.sensors if isinstance(sensor, Categorical)]
        require(sum(table.probabilities.size for table in tables), _MOST_ENTRIES, "probabilities")
        self._rows = {table.name: table.exact() for table in tables}
        self.is_exact = len(tables) == len(model.sensors)

    def read(self, t: int) -> str:
        """What was read at a step; nothing, at a gap."""
        found = self.readings.findings(self.model.sensors, t)
        return ", ".join(f"{name}={value}" for name, value in found.items())

    def likelihood(self, t: int) -> Numbers:
        """How likely a step's readings are in each state."""
        product = np.full(len(self.state), Fraction(1))
        for sensor, column in zip(self.model.sensors, self.readings.columns, strict=True):
            if not isinstance(sensor, Categorical):
                logs = sensor.log_likelihoods(column[t : t + 1])[:, 0]
                if abs(logs.max()) > 100:
                    raise self.too_faint(t)
                product = product * exact_array(np.exp(logs))
            elif column[t] >= 0:
                product = product * self._rows[sensor.name][:, column[t]]
        return product

    def shown(self, numbers: Any) -> Any:
        """Numbers as they are, or as floats if densities went into them."""
        if self.is_exact:
            return numbers
        array = np.asarray(numbers)
        if any(0 < number < 1e-300 or number > 1e300 for number in array.flat):
            return numbers  # Beyond a float, a long fraction is shown rounded anyway.
        return array.astype(float).tolist()

    def too_faint(self, t: int) -> TooLarge:
        """The error for a reading whose likelihood is beyond what can be written out."""
        return TooLarge(
            f"The reading at step {t} is too unlikely to show step by step. Check it, or ask "
            "without explain for the answer alone."
        )
