"""A hidden Markov model as the algorithms see it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.variable import Variable
from priory.runtime.arrays import Floats, logarithm
from priory.temporal.hmm.recursions import GUARDED, STRICT, SUNK, UNGUARDED
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.sensor import Sensor, Values

FORWARD, BACKWARD = 1, -1

_REFILLS = 1e-40  # With no transition rarer than this, a state that underflows is soon refilled.
_UNDERFLOWS = -700.0


class Likelihoods(NamedTuple):
    """How likely each step's readings are in each state: `table[codes[t]]`, scaled by an offset."""

    table: Floats
    offsets: Floats
    """The logarithm of the factor that was taken out of each row."""
    codes: NDArray[np.int32]
    guard: int


class HMMArrays:
    """The numbers of a model, and the forms of them that the kernels read."""

    def __init__(
        self, state: Variable, initial: Floats, transition: Floats, sensors: Sequence[Sensor]
    ) -> None:
        self.state = state
        self.initial = np.array(initial)
        self.transition = np.array(transition, order="C")
        self.sensors = tuple(sensors)

    @cached_property
    def into(self) -> dict[int, Floats]:
        """For each direction, the matrix whose row j leads into state j."""
        return {FORWARD: self.transition.T.copy(), BACKWARD: self.transition}

    @cached_property
    def log_into(self) -> dict[int, Floats]:
        """The logarithms of `into`."""
        logs = logarithm(self.transition)
        return {FORWARD: logs.T.copy(), BACKWARD: logs}

    @cached_property
    def log_start(self) -> dict[int, Floats]:
        """For each direction, the logarithm of the weights that a sweep starts from."""
        return {FORWARD: logarithm(self.initial), BACKWARD: np.zeros(len(self.state))}

    def likelihoods(self, columns: Sequence[Values], steps: slice, in_logs: bool) -> Likelihoods:
        """The likelihoods of a block of steps, or their logarithms."""
        first = self.sensors[0]
        if len(self.sensors) == 1 and isinstance(first, Categorical):
            table = first.logarithms if in_logs else first.likelihoods
            codes = columns[0][steps].astype(np.int32)
            return Likelihoods(table, np.zeros(len(table)), codes, self._guard)
        logs = first.log_likelihoods(columns[0][steps])
        for sensor, values in zip(self.sensors[1:], columns[1:], strict=True):
            logs += sensor.log_likelihoods(values[steps])
        offsets = logs.max(axis=0)
        offsets[offsets == -np.inf] = 0
        logs -= offsets
        guard = self._guard
        if not in_logs:
            if guard == GUARDED and ((logs < _UNDERFLOWS) & (logs > -np.inf)).any():
                guard = STRICT
            with np.errstate(under="ignore"):
                np.exp(logs, out=logs)
        codes = np.arange(len(offsets), dtype=np.int32)
        return Likelihoods(np.ascontiguousarray(logs.T), offsets, codes, guard)

    @cached_property
    def _guard(self) -> int:
        if self.transition.min() >= _REFILLS:
            return UNGUARDED
        return GUARDED if self.transition[self.transition > 0].min() >= SUNK else STRICT

    def __reduce__(self) -> tuple[Any, ...]:
        return HMMArrays, (self.state, self.initial, self.transition, self.sensors)
