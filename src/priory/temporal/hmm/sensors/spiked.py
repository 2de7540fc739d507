"""A Gaussian sensor that sometimes reads one exact value, as a dropout reads 0."""

from typing import Any

import numpy as np

from priory.core.numbers import read_number
from priory.runtime.arrays import Flags, Floats, Ints, logarithm
from priory.runtime.errors import ModelError
from priory.temporal.hmm.sensors.gaussian import LEAST_VARIANCE, Gaussian
from priory.temporal.hmm.sensors.sensor import ReadingForecast, Refit
from priory.temporal.readings import Values
from priory.temporal.results import Origin

_MOSTLY = 0.95
_LEAST_SHARE = 0.05
_FEWEST_TIES = 5
_OVER_NEIGHBOURS = 3


class SpikedGaussian(Gaussian):
    """A number that is exactly `spike` with the chance `share`, and is otherwise normal.

    `spike_width` is the rounding that the spike stands for, which turns its chance into a density.
    """

    share: Floats
    spike: float
    spike_width: float

    def __init__(
        self, mean: Any, *, variance: Any, share: Any, spike: float, spike_width: float
    ) -> None:
        super().__init__(mean, variance=variance)
        self._given |= {"share": share, "spike": spike, "spike_width": spike_width}

    @property
    def free_parameters(self) -> int:
        """A mean, a variance and a share for each state."""
        return 3 * len(self.state)

    @property
    def centres(self) -> Floats:
        """The normal part's mean, unless the state reads little but the spike."""
        return np.where(self.share > _MOSTLY, self.spike, self.mean)

    def numbers(self, values: Values) -> Floats:
        """The readings, with gaps for those at the spike."""
        return np.where(values == self.spike, np.nan, values)

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        logs = super().log_likelihoods(values)
        np.add(logs, logarithm(1 - self.share)[:, None], out=logs, where=~np.isnan(values.T))
        logs[:, values[:, 0] == self.spike] = np.logaddexp(*self._at_spike())[:, None]
        return logs

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """As a Gaussian's, with the spike's own weight in the corner that they leave empty."""
        is_tied, (spike, normal) = values[:, 0] == self.spike, self._at_spike()
        with np.errstate(invalid="ignore"):
            own = np.nan_to_num(np.exp(spike - np.logaddexp(spike, normal)))
        sums = super().statistics(values, weights * (1 - np.outer(is_tied, own)))
        sums[:, 0, 1] = own * weights[is_tied].sum(axis=0)
        return sums

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood."""
        refit, totals = super().refit(statistics, pseudo_count, floor), statistics[:, 0].sum(axis=1)
        share = np.divide(statistics[:, 0, 1], totals, out=self.share.copy(), where=totals > 0)
        given: dict[str, Any] = self._given | refit.sensor.arguments() | {"share": share}
        sensor = SpikedGaussian(**given).under(self.name, self.state)
        return refit._replace(sensor=sensor, empty=totals == 0)

    def tails(self, values: Values, uniforms: Floats) -> Floats:
        """The spike's share is split at random between the two."""
        below = np.where(values == self.spike, uniforms[:, None], values > self.spike).T[:, None]
        spike = logarithm(np.stack([below, 1 - below]) * self.share[:, None])
        normal = super().tails(values, uniforms) + logarithm(1 - self.share)[:, None]
        with np.errstate(invalid="ignore"):
            logs: Floats = np.logaddexp(spike, normal)
        return logs

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        is_tied = generator.random(len(states)) < self.share[states]
        return np.where(is_tied[:, None], self.spike, super().draw(states, generator))

    def forecast(self, beliefs: Floats, origin: Origin) -> ReadingForecast:
        """The mean and variance of the reading at each step, spike included."""
        apart, rest = self.mean - self.spike, 1 - self.share
        means, variances = self.spike + rest * apart, rest * (self.variance + self.share * apart**2)
        return ReadingForecast(self, origin, beliefs, means[:, None], variances[:, None, None])

    def _at_spike(self) -> tuple[Floats, Floats]:
        """The logarithms of the spike's density and of the normal's, at the spike."""
        normal = super().log_likelihoods(np.array([[self.spike]]))[:, 0]
        return logarithm(self.share / self.spike_width), logarithm(1 - self.share) + normal

    def _check(self) -> None:
        super()._check()
        self.share = self._by_state("share", ())
        self.spike, self.spike_width = (
            float(read_number(self._given[key], f"The {key} of {self.name}"))
            for key in ("spike", "spike_width")
        )
        if self.mean.ndim > 1 or self.share.ndim > 1 or self.spike_width <= 0:
            raise ModelError(f"The spike of {self.name} is of one number, with a positive width.")
        is_sound: Flags = (self.share >= 0) & (self.share <= 1)
        self._require(is_sound, "the share must be between 0 and 1")

    def _shown(self) -> dict[str, Floats]:
        return super()._shown() | {f"P({self.name}={self.spike:g})": self.share}

    def _parameters(self) -> tuple[Floats, ...]:
        return (*super()._parameters(), self.share, np.array([self.spike, self.spike_width]))


def with_spike(pooled: Gaussian, values: Values) -> Gaussian:
    """The sensor with a spike, if far more readings share one value than rounding explains."""
    if pooled.width is not None:
        return pooled
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= len(pooled.state):
        return pooled
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    tied = counts * (counts > _OVER_NEIGHBOURS * beside)
    if tied.max() < max(_FEWEST_TIES, _LEAST_SHARE * counts.sum()):
        return pooled
    # As narrow as a Gaussian that has settled on the value, so that the two can be compared.
    least = np.maximum(pooled.floor(values), LEAST_VARIANCE * pooled.variance[0])
    return SpikedGaussian(
        pooled.mean,
        variance=pooled.variance,
        share=tied.max() / counts.sum(),
        spike=distinct[tied.argmax()].item(),
        spike_width=np.sqrt(2 * np.pi * least).item(),
    ).under(pooled.name, pooled.state)
