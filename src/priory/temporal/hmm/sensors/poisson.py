"""A sensor that counts events."""

import math
from typing import Any

import numpy as np

from priory.runtime.arrays import Flags, Floats, Ints, logarithm
from priory.runtime.errors import ModelError
from priory.temporal.hmm.sensors.sensor import Refit, Sensor
from priory.temporal.readings import Values
from priory.temporal.results import Origin, ReadingForecast

_LARGEST_RATE = 1e15  # Floats hold every whole number up to about here.


class Poisson(Sensor):
    """A count with the mean `rate` in each state: `{state: rate}`, or a list in the states' order.

    >>> Poisson({"good": 0.5, "worn": 4})
    Poisson(rate={'good': 0.5, 'worn': 4})
    """

    rate: Floats
    expects = f"a whole number that is not negative, up to {9 * _LARGEST_RATE:g}"

    def __init__(self, rate: Any) -> None:
        if rate is None:
            raise ModelError("A Poisson sensor needs a rate for each state.")
        super().__init__(rate=rate)

    @property
    def free_parameters(self) -> int:
        """A rate for each state."""
        return len(self.rate)

    @property
    def centres(self) -> Floats:
        """The rates."""
        return self.rate

    def faults(self, values: Values) -> Flags:
        """Which numbers are not counts."""
        faulty: Flags = (values < 0) | (np.floor(values) < values) | (values > 9 * _LARGEST_RATE)
        return faulty

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        is_gap = np.isnan(values[:, 0])
        counts, rate = np.where(is_gap, 0, values[:, 0]), self.rate[:, None]
        logs: Floats = np.log(np.where(rate > 0, rate, 1)) * counts
        logs -= rate
        logs -= _log_factorials(counts)
        logs[self.rate == 0] = np.where(counts > 0, -np.inf, 0)
        logs[:, is_gap] = 0
        return logs

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """Each state's expected number of readings, and their sum."""
        sums: Floats = np.stack([~np.isnan(values[:, 0]), np.nan_to_num(values[:, 0])]) @ weights
        return sums

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood."""
        readings, total = statistics
        rate = np.divide(total, readings, out=self.rate.copy(), where=readings > 0)
        return Refit(Poisson(rate).under(self.name, self.state), readings == 0)

    def tails(self, values: Values, uniforms: Floats) -> Floats:
        """The logarithms of the chances of a lower count and of a higher one."""
        from scipy.special import pdtr, pdtrc

        counts, rate, equal = values[:, 0], self.rate[:, None], self.log_likelihoods(values)
        strict = np.stack([np.where(counts == 0, 0, pdtr(counts - 1, rate)), pdtrc(counts, rate)])
        ties = equal + logarithm(np.stack([uniforms, 1 - uniforms]))[:, None]
        with np.errstate(invalid="ignore"):
            logs: Floats = np.logaddexp(logarithm(strict), ties)
        return logs[:, None]

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        return generator.poisson(self.rate[states])[:, None]

    def forecast(self, beliefs: Floats, origin: Origin) -> ReadingForecast:
        """The mean and variance of the count at each step."""
        return self._mixture(origin, beliefs, self.rate[:, None], self.rate[:, None, None])

    def _check(self) -> None:
        self.columns = (self.name,)
        self.rate = self._by_state("rate", ())
        if self.rate.ndim != 1:
            raise ModelError(f"The rate of {self.name} must be one number for each state.")
        is_sound = (self.rate >= 0) & (self.rate <= _LARGEST_RATE)
        self._require(is_sound, f"the rate must be between 0 and {_LARGEST_RATE:g}")

    def _shown(self) -> dict[str, Floats]:
        return {f"Rate of {self.name}": self.rate}

    def _parameters(self) -> tuple[Floats, ...]:
        return (self.rate,)


def _log_factorials(counts: Floats) -> Floats:
    # Counts repeat, so a look-up table beats a special function, and spares importing SciPy.
    largest = int(counts.max(initial=0))
    distinct, codes = (
        (range(largest + 1), counts.astype(np.intp))
        if largest < len(counts)
        else np.unique(counts, return_inverse=True)
    )
    logs: Floats = np.array([math.lgamma(count + 1) for count in distinct])[codes]
    return logs
