"""A user's own sensor."""

import numpy as np

from priory.runtime.arrays import Flags, Floats, Ints
from priory.temporal.channels import Channel
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.readings import Values


class LogLikelihoods(Sensor):
    """A sensor whose reading is ln p(what was seen | state), worked out by the user.

    A reading has a number for each state, and -inf rules a state out. In a frame, its columns are
    `"name=state"`. Fitting leaves the sensor alone, and it cannot be sampled or forecast.
    """

    expects = "a log-likelihood for every state, below infinity, or a gap for all of them"

    def __init__(self) -> None:
        super().__init__()

    @property
    def width(self) -> int:
        """A number for each state."""
        return len(self.state)

    @property
    def channel(self) -> Channel:
        """Here -inf is a number like any other."""
        return super().channel._replace(takes_infinity=True)

    def faults(self, values: Values) -> Flags:
        """Which numbers are infinite, or missing from a reading that has others."""
        is_gap = np.isnan(values)
        faulty: Flags = (values == np.inf) | (is_gap & ~is_gap.all(axis=1, keepdims=True))
        return faulty

    def numbers(self, values: Values) -> Floats:
        """None: they belong to the states as they are numbered."""
        return values[:, :0]

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        return np.ascontiguousarray(np.where(np.isnan(values), 0, values).T)

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """Gaps, since the model does not know what the readings look like."""
        return np.full((len(states), self.width), np.nan)

    def _check(self) -> None:
        self.columns = tuple(f"{self.name}={state}" for state in self.state.states)

    def _shown(self) -> dict[str, Floats]:
        return {f"Log-likelihood for {self.name}": np.array(self.columns)}
