"""The bootstrap (Efron, 1979) by reweighting distinct cases, and running many such jobs."""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from priory.data.examples import Examples
from priory.runtime.arrays import Floats
from priory.runtime.progress import progress, unwatched
from priory.runtime.threads import map_threads

R = TypeVar("R")

_MOST_DRAWS = 2**53


def bootstrap(
    examples: Examples,
    function: Callable[[Examples], R],
    count: int,
    seed: int,
    *,
    on_dask: bool = False,
) -> list[R]:
    """The function of each of `count` resamples, in order. One seed gives one result."""
    job = partial(_of_resample, examples, function, seed)
    return run_jobs(job, count, "Resampling", on_dask=on_dask)


def resample(examples: Examples, seed: int, number: int) -> Examples:
    """As many cases again, drawn with replacement. Those never drawn are left out."""
    weights = resampled_weights(examples, seed, number)
    return examples._replace(weights=weights).only(weights > 0)


def resampled_weights(examples: Examples, seed: int, number: int) -> Floats:
    """Each case's weight in one resample.

    A weight counts cases, so the total weight stays the same. Each row stands for at least one.
    """
    weights = examples.repeats
    if not (total := float(weights.sum())):
        return weights
    draws = min(max(round(total), len(weights)), _MOST_DRAWS)
    drawn = np.random.default_rng([seed, number]).multinomial(draws, weights / total)
    return np.multiply(drawn, total / draws, dtype=np.float64)


def run_jobs(job: Callable[[int], R], count: int, label: str, *, on_dask: bool = False) -> list[R]:
    """`job(0)`, `job(1)` and so on: on threads under one progress bar, or on Dask's workers."""
    if on_dask and count:
        from priory.data.partitions import Partitions

        return Partitions(range(count)).map(partial(_listed, job)).total(operator.add)
    finished = itertools.count(1)
    with progress(label, count) as show:

        def run(number: int) -> R:
            with unwatched():
                result = job(number)
            show(next(finished))
            return result

        return map_threads(run, range(count))


def _of_resample(
    examples: Examples, function: Callable[[Examples], R], seed: int, number: int
) -> R:
    return function(resample(examples, seed, number))


def _listed(job: Callable[[int], R], number: int) -> list[R]:
    with unwatched():
        return [job(number)]
