"""The normal distribution cut to a range, with its tails kept in logarithms."""

from typing import Any, NamedTuple

import numpy as np

from priory.runtime.arrays import Floats

LOG_ROOT_TWO_PI = float(np.log(2 * np.pi) / 2)

_NARROW = 1e-4
_STEPS = np.arange(-51, 52) / 16
# Tanh-sinh nodes on (0, 1). They crowd at the ends, which is where an integrand may jump.
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_STEPS)))
_LOG_WEIGHTS = np.log(np.pi / 16 * np.cosh(_STEPS) * _NODES * _NODES[::-1])


class Cut(NamedTuple):
    """Standard normals that are known to lie from `low` up to `high`."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, low: Any, high: Any, means: Floats, deviations: Floats) -> "Cut":
        """A range of normals, in their own deviations. With none, it holds wholly or not at all."""
        with np.errstate(all="ignore"):
            ends = [(end - means) / deviations for end in (low, high)]
        return cls(*(np.where(np.isnan(end), -np.inf, end) for end in ends))

    def log_mass(self) -> Floats:
        """The logarithm of each range's probability."""
        from scipy.special import log_ndtr

        low, high, _ = self._mirrored()
        with np.errstate(all="ignore"):
            upper = log_ndtr(high)
            logs = upper + np.log(-np.expm1(np.minimum(log_ndtr(low) - upper, 0)))
        return np.where((low < high) & (upper > -np.inf), logs, -np.inf)

    def quantile(self, shares: Floats) -> Floats:
        """The point with this share of each range's probability on its side further from 0."""
        from scipy.special import log_ndtr, ndtri_exp

        low, high, sign = self._mirrored()
        with np.errstate(all="ignore"):
            logs = np.logaddexp(log_ndtr(low), np.log(shares) + self.log_mass())
            points: Floats = sign * np.clip(ndtri_exp(np.minimum(logs, -1e-17)), low, high)
        return np.where(np.isfinite(points), points, 0.0)

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance within each range."""
        log_mass = self.log_mass()
        with np.errstate(all="ignore"):
            ends = np.array(self)
            heights = np.exp(-(ends**2) / 2 - LOG_ROOT_TWO_PI - log_mass)
            tilted = np.where(np.isfinite(ends), ends * heights, 0)
            mean, width = heights[0] - heights[1], self.high - self.low
            variance = np.clip(1 + tilted[0] - tilted[1] - mean**2, 0, 1)
            is_narrow = width * np.maximum(1, np.abs(self.low)) < _NARROW  # Those terms cancel.
            return (
                np.where(is_narrow, (self.low + self.high) / 2, mean),
                np.where(is_narrow, width**2 / 12, variance),
            )

    def log_mass_with(
        self, low: Any, high: Any, means: Floats, loadings: Floats, deviations: Floats
    ) -> Floats:
        """As `log_mass`, with mean + loading * Z + deviation * noise from `low` to `high` too."""
        with np.errstate(all="ignore"):
            crossings = np.nan_to_num([(end - means) / loadings for end in (low, high)])
        first, second = np.clip(np.sort(np.clip(crossings, -1e9, 1e9), axis=0), *self)
        total = np.full(first.shape, -np.inf)
        for piece in (Cut(self.low, first), Cut(first, second), Cut(second, self.high)):
            inner = np.full(first.shape, -np.inf)
            for some in np.array_split(np.arange(len(_NODES)), min(1 + first.size // 2000, 103)):
                column = (some, *[None] * first.ndim)
                centres = means + loadings * piece.quantile(_NODES[column])
                logs = Cut.of(low, high, centres, deviations).log_mass() + _LOG_WEIGHTS[column]
                inner = np.logaddexp(inner, np.logaddexp.reduce(logs, axis=0))
            total = np.logaddexp(total, piece.log_mass() + inner)
        return total

    def _mirrored(self) -> tuple[Floats, Floats, Floats]:
        """Each range or its mirror image, whichever lies lower, where the tail is accurate."""
        is_high = self.low > -self.high
        return (
            np.where(is_high, -self.high, self.low),
            np.where(is_high, -self.low, self.high),
            np.where(is_high, -1.0, 1.0),
        )


def unexplained(variances: Floats, loadings: Floats) -> Floats:
    """The deviations that are left once a standard normal with these loadings is known."""
    left = variances - loadings**2
    return np.sqrt(np.where(left > 1e-14 * variances, left, 0))
