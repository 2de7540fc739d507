"""A Gaussian sensor that sometimes reads exact values, as a dropout reads 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.core.numbers import floats, read_number, read_numbers
from priory.runtime.arrays import Floats, Ints, frozen, logarithm
from priory.runtime.errors import ModelError
from priory.temporal.hmm.sensors.gaussian import LEAST_VARIANCE, Gaussian
from priory.temporal.hmm.sensors.sensor import Refit
from priory.temporal.readings import Values
from priory.temporal.results import Origin, ReadingForecast

_MOSTLY = 0.95
_LEAST_SHARE = 0.01
_OVER_NEIGHBOURS = 3
_MOST_SPIKES = 3


class SpikedGaussian(Gaussian):
    """A number that is exactly one of the `spikes` with each state's `shares`, or else normal.

    `spike_width` is the rounding that a spike stands for, which turns its chance into a density.
    """

    shares: Floats
    spikes: Floats
    spike_width: float

    def __init__(
        self, mean: Any, *, variance: Any, shares: Any, spikes: Sequence[float], spike_width: float
    ) -> None:
        super().__init__(mean, variance=variance)
        self._given |= {"shares": shares, "spikes": spikes, "spike_width": spike_width}

    @property
    def free_parameters(self) -> int:
        """In each state a mean, a variance and the shares."""
        return 2 * len(self.state) + self.shares.size

    @property
    def centres(self) -> Floats:
        """The normal part's mean, unless the state reads little but spikes."""
        return np.where(self._rest < 1 - _MOSTLY, self.shares @ self.spikes, self.mean)

    def numbers(self, values: Values) -> Floats:
        """The readings, with gaps for those at a spike."""
        return np.where(np.isin(values, self.spikes), np.nan, values)

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        logs = super().log_likelihoods(values)
        np.add(logs, logarithm(self._rest)[:, None], out=logs, where=~np.isnan(values.T))
        steps, spikes = np.nonzero(values == self.spikes)
        logs[:, steps] = np.logaddexp(*self._at_spikes())[:, spikes]
        return logs

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """As a Gaussian's, with a further column whose top is each spike's own weight."""
        is_tied, (exact, normal) = values == self.spikes, self._at_spikes()
        with np.errstate(invalid="ignore"):
            own = np.nan_to_num(np.exp(exact - np.logaddexp(exact, normal)))
        sums = np.zeros((len(own), 2, 2 + len(self.spikes)))
        sums[:, :, :2] = super().statistics(values, weights * (1 - is_tied @ own.T))
        sums[:, 0, 2:] = own * (weights.T @ is_tied)
        return sums

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood."""
        refit = super().refit(statistics[:, :, :2], pseudo_count, floor)
        totals = statistics[:, 0].sum(axis=1, keepdims=True)
        shares = np.divide(statistics[:, 0, 2:], totals, out=self.shares.copy(), where=totals > 0)
        given: dict[str, Any] = self._given | refit.sensor.arguments() | {"shares": shares}
        sensor = SpikedGaussian(**given).under(self.name, self.state)
        return refit._replace(sensor=sensor, empty=totals[:, 0] == 0)

    def tails(self, values: Values, uniforms: Floats) -> Floats:
        """A spike's share is split at random between the two."""
        below = np.where(values == self.spikes, uniforms[:, None], values > self.spikes).T
        exact = logarithm(self.shares @ np.stack([below, 1 - below]))[:, None]
        normal = super().tails(values, uniforms) + logarithm(self._rest)[:, None]
        with np.errstate(invalid="ignore"):
            logs: Floats = np.logaddexp(exact, normal)
        return logs

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        passed = self.shares.cumsum(axis=1)[states] <= generator.random((len(states), 1))
        exact = np.append(self.spikes, np.nan)[passed.sum(axis=1), None]
        return np.where(np.isnan(exact), super().draw(states, generator), exact)

    def forecast(self, beliefs: Floats, origin: Origin) -> ReadingForecast:
        """The mean and variance of the reading at each step, spikes included."""
        means = self._rest * self.mean + self.shares @ self.spikes
        variances = self._rest * (self.variance + (self.mean - means) ** 2)
        variances += (self.shares * (self.spikes - means[:, None]) ** 2).sum(axis=1)
        return self._mixture(origin, beliefs, means[:, None], variances[:, None, None])

    def _at_spikes(self) -> tuple[Floats, Floats]:
        """As states by spikes, the logarithms of a spike's own density and of the normal's."""
        normal = super().log_likelihoods(self.spikes[:, None]) + logarithm(self._rest)[:, None]
        return logarithm(self.shares / self.spike_width), normal

    def _check(self) -> None:
        super()._check()
        where = f"The spikes of {self.name}"
        self.spikes = frozen(floats(read_numbers(self._given["spikes"], where)))
        self.spike_width = float(read_number(self._given["spike_width"], where))
        self.shares = self._by_state("shares", self.spikes.shape)
        is_listed = np.unique(self.spikes).shape == self.spikes.shape == self.shares.shape[1:]
        if self.mean.ndim > 1 or not is_listed or self.spike_width <= 0:
            raise ModelError(f"{where} are different numbers, with a width and a share for each.")
        totals = self.shares.sum(axis=1)
        is_sound = (self.shares >= 0).all(axis=1) & (totals <= 1 + 1e-12)
        self._require(is_sound, "the sum of the shares must be between 0 and 1")
        self._rest = np.maximum(1 - totals, 0)

    def _shown(self) -> dict[str, Floats]:
        headings = (f"P({self.name}={spike:.15g})" for spike in self.spikes)
        return super()._shown() | dict(zip(headings, self.shares.T, strict=True))

    def _parameters(self) -> tuple[Floats, ...]:
        return (*super()._parameters(), self.shares, self.spikes, np.array(self.spike_width))


def with_spikes(pooled: Gaussian, values: Values) -> Gaussian:
    """The sensor with spikes, if far more readings share some values than rounding explains."""
    if pooled.width is not None:
        return pooled
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= len(pooled.state):
        return pooled
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    is_common = counts >= _LEAST_SHARE * counts.sum()
    tied = np.flatnonzero(is_common & (counts > _OVER_NEIGHBOURS * (beside + 1)))
    if not len(tied := np.sort(tied[counts[tied].argsort()[-_MOST_SPIKES:]])):
        return pooled
    # As narrow as a Gaussian that has settled on one value, so that the two can be compared.
    least = np.maximum(pooled.floor(values), LEAST_VARIANCE * pooled.variance[0])
    return SpikedGaussian(
        pooled.mean,
        variance=pooled.variance,
        shares=counts[tied] / counts.sum(),
        spikes=distinct[tied].tolist(),
        spike_width=np.sqrt(2 * np.pi * least).item(),
    ).under(pooled.name, pooled.state)
