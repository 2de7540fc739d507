"""A dynamic network's filter, one step at a time."""

from itertools import accumulate
from typing import Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Declared
from priory.data.frames import state_columns
from priory.data.sequences import Sequences
from priory.inference.exact.questions import Posteriors
from priory.networks.results import Marginals
from priory.runtime.arrays import Floats
from priory.temporal.dynamic import inference
from priory.temporal.dynamic.slices import Slices
from priory.temporal.readings import Readings
from priory.temporal.results import Origin
from priory.temporal.tracker import Recursion


class StepBelief(Marginals[Distribution]):
    """A mapping from every variable to its belief at one step.

    It is also that step's row of `filter`: as an array, and when indexed by `"Variable=state"`.
    """

    __slots__ = ("_row",)

    def __init__(self, model: Declared, row: Floats) -> None:
        bounds = [0, *accumulate(map(len, model.variables))]
        super().__init__(model, Posteriors(model.variables, bounds, row))
        self._row = row

    def __getitem__(self, variable: str) -> Any:
        if variable not in self and variable in (headings := state_columns(self._model.variables)):
            return self._row.item(headings.index(variable))
        return super().__getitem__(variable)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._row, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return StepBelief, (self._model, self._row)


_Posterior = tuple[Floats, Floats]
"""The logarithms of the belief about the interface, and every variable's belief, end to end."""


class SliceRecursion(Recursion[Floats | None, _Posterior, StepBelief, Any]):
    """A slice predicts as it conditions, so a prior is the belief about the interface before it."""

    def __init__(self, model: Slices) -> None:
        self._model, self._all = model, tuple(range(len(model.variables)))

    def start(self) -> None:
        """Nothing comes before the first slice."""

    def predict(self, posterior: _Posterior, step: int, inputs: Any) -> Floats:
        """All that the next slice reads."""
        return posterior[0]

    def condition(
        self, prior: Floats | None, cells: list[Any], step: int
    ) -> tuple[_Posterior, float]:
        """Every variable takes a code, so that one plan serves whichever of them are read."""
        codes = np.array([[-1 if cell is None else cell] for cell in cells], np.int32)
        readings = Readings(
            self._model.channels.each, tuple(codes), np.arange(2), Sequences([cells], False)
        )
        steps = inference.StepCodes(self._all, codes, readings)
        (stretch,) = inference.forward(self._model, steps, prior, step)
        row = inference.beliefs(self._model, steps, [stretch], self._all)[:, 0]
        return (stretch.past[-1], row), min(0.0, stretch.log_likelihoods.item())

    def belief(self, posterior: _Posterior) -> StepBelief:
        """Every variable's distribution."""
        return StepBelief(self._model.first.network, posterior[1])

    def forecast(self, posterior: _Posterior | None, inputs: Any, rows: Origin) -> Any:
        """A frame of `"Variable=state"` columns."""
        past, count = posterior and posterior[0], rows.steps.stop - rows.steps.start
        beliefs = inference.forecast(self._model, [past], count, self._all)
        return inference.belief_frame(self._model, beliefs, self._all, rows.style)
