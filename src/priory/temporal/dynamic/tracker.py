"""A dynamic network's filter, one row of readings at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.labels import is_blank
from priory.core.numbers import read_count
from priory.core.variable import Variable
from priory.data.distinct import Codes
from priory.data.frames import state_columns
from priory.data.matching import Markers, Missing
from priory.networks.results import Marginals
from priory.runtime.arrays import Floats, starts
from priory.runtime.errors import DataError
from priory.temporal.dynamic import inference
from priory.temporal.dynamic.intake import one_sequence
from priory.temporal.dynamic.results import belief_frame
from priory.temporal.dynamic.slices import Slices
from priory.temporal.tracker import DiscreteTracker, read_again


class StepBelief(Marginals):
    """A mapping from every variable to its belief at one step.

    It is also that step's row of `filter`: as an array, and when indexed by `"Variable=state"`.
    """

    __slots__ = ("_row",)

    def __init__(self, model: Any, row: Floats) -> None:
        bounds = starts([len(variable) for variable in model.variables])
        super().__init__(
            model,
            lambda v: Distribution.from_array(
                (model.variables[v],), row[bounds[v] : bounds[v + 1]]
            ),
        )
        self._row = row

    def __getitem__(self, variable: str) -> Any:
        if variable not in self and variable in (headings := state_columns(self._model.variables)):
            return self._row.item(headings.index(variable))
        return super().__getitem__(variable)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._row, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return StepBelief, (self._model, self._row)


class _Moment(NamedTuple):
    time: int
    past: Floats | None
    """The belief about the interface at the step before."""
    log_past: float
    codes: Codes


class DynamicTracker(DiscreteTracker[StepBelief, _Moment]):
    """An online filter for a dynamic network.

    Readings are a `{variable: state}`, or keywords.
    """

    def __init__(self, model: Slices, missing: Missing = None) -> None:
        self._model, self._markers = model, Markers(missing)
        self._all = tuple(range(len(model.variables)))
        self._blank = np.full((len(self._all), 1), -1, np.int32)
        self._reach(_Moment(0, None, 0.0, self._blank))
        self._has_begun = False

    @property
    def belief(self) -> StepBelief:
        """Every variable now, given every reading so far."""
        return self._belief

    def forecast(self, steps: int = 1, *, backend: str | None = None) -> Any:
        """The steps to come, as `DynamicNet.forecast` gives them for the readings so far."""
        past = self._message if self._has_begun else None
        beliefs = inference.forecast(self._model, past, read_count(steps, "steps"), self._all)
        return belief_frame(self._model, beliefs, self._all, backend)

    def _predicted(self) -> _Moment:
        return _Moment(self._now.time + 1, self._message, self._log_likelihood, self._blank)

    def _reach(self, moment: _Moment) -> StepBelief:
        model, steps = self._model, one_sequence(self._all, moment.codes)
        (stretch,) = inference.forward(model, steps, moment.past, moment.time)
        row = inference.beliefs(model, steps, [stretch], self._all)[:, 0]
        self._belief = StepBelief(model.first.network, row)
        self._now, self._message, self._has_begun = moment, stretch.past[-1], True
        self._time = moment.time
        self._log_likelihood = min(0.0, moment.log_past + stretch.log_likelihoods.item())
        return self._belief

    def _conditioned(self, moment: _Moment, reading: Any, named: Mapping[str, Any]) -> _Moment:
        reading = reading.to_dict() if hasattr(reading, "iloc") else reading
        if not (is_blank(reading) or isinstance(reading, Mapping)):
            raise DataError(f"Give one step's readings as {{variable: state}}, not {reading!r}.")
        pairs = [*(() if is_blank(reading) else reading.items()), *named.items()]
        positions = self._model.names.distinct_indexes(name for name, _ in pairs)
        codes, again = moment.codes.copy(), []
        for position, (_, value) in zip(positions, pairs, strict=True):
            variable = self._model.variables[position]
            if (code := self._code(variable, value)) >= 0:
                again += [variable.name] * int(codes[position, 0] >= 0)
                codes[position, 0] = code
        if again:
            raise read_again(again)
        return moment._replace(codes=codes)

    def _code(self, variable: Variable, value: object) -> int:
        if is_blank(value) or (variable.labels.find(value) is None and value in self._markers):
            return -1
        return variable.index(value)
