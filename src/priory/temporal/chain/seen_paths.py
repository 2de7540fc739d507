"""A chain's paths with gaps, as the readings of a hidden Markov model that hides nothing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from priory.core.variable import Variable
from priory.data.distinct import Codes
from priory.runtime.arrays import Floats, starts
from priory.temporal.beliefs import Beliefs
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import last_beliefs
from priory.temporal.hmm.parts import revealing_sensor
from priory.temporal.hmm.prediction import forecasts
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.results import by_sequence
from priory.temporal.sequences import Sequences


class SeenPaths:
    """Encoded paths. With no `start`, each is taken as given its first state."""

    def __init__(
        self,
        state: Variable,
        start: Floats | None,
        matrix: Floats,
        paths: Sequences,
        codes: list[Codes],
    ) -> None:
        # Once the first state is seen any start will do, and its share can be taken out again.
        uniform = np.full(len(state), 1 / len(state))
        self._log_start = math.log(uniform[0]) if start is None else 0.0
        self._model = revealed(state, uniform if start is None else start, matrix)
        self._readings = Readings((np.concatenate(codes),), starts(list(map(len, codes))), paths)

    def beliefs(self, sweep: Callable[[HMMArrays, Readings], tuple[Floats, Floats]]) -> Any:
        """The state at each step, by filtering or smoothing."""
        rows, logs = sweep(self._model, self._readings)
        return by_sequence(Beliefs, self._model.state, self._readings, rows, logs - self._log_start)

    def forecast(self, steps: int) -> Any:
        """The state at each of the steps after the paths."""
        beliefs, logs = last_beliefs(self._model, self._readings)
        return forecasts(self._model, self._readings, beliefs, logs - self._log_start, steps)


def revealed(state: Variable, start: Floats, matrix: Floats) -> HMMArrays:
    """The chain as a hidden Markov model."""
    return HMMArrays(state, start, matrix, [revealing_sensor(state)])
