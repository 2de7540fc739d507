"""Weighted draws whose total weight is an unbiased estimate of a product's sum."""

from typing import NamedTuple

import numpy as np

from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Floats, Ints


class Population(NamedTuple):
    """One run of sequential Monte Carlo."""

    variables: Ints
    codes: Codes
    """A row for each of `variables`."""
    log_weights: Floats

    @property
    def log_total(self) -> float:
        """The logarithm of the estimate."""
        return log_mean(self.log_weights)


def log_mean(logs: Floats) -> float:
    """The logarithm of the mean of numbers, from theirs."""
    largest = float(logs.max())
    return largest if largest == -np.inf else largest + float(np.log(np.exp(logs - largest).mean()))


def effective_share(log_weights: Floats) -> float:
    """The effective number of draws, as a share of them all."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.mean() ** 2 / (weights**2).mean())


def resampled(log_weights: Floats, count: int, generator: "np.random.Generator") -> Ints:
    """So many positions, in order, each about as often as its weight deserves."""
    cumulative = np.exp(log_weights - log_weights.max()).cumsum()
    marks = (np.arange(count) + generator.random()) / count
    return np.searchsorted(cumulative / cumulative[-1], marks.clip(max=1 - 1e-16), side="right")
