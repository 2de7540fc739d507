"""A Dask DataFrame's partitions as parts. Dask schedules them, and redoes any that it loses."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import numpy as np

from priory.core.variable import Names, Variable
from priory.data.encode import LOST_BY_PANDAS, Encoder, check_nothing_lost
from priory.data.frame_types import Missing
from priory.data.matching import MARKERS, match_headings
from priory.data.parts import Part, Parts
from priory.data.source import open_cases
from priory.runtime.threads import spans

T = TypeVar("T")
R = TypeVar("R")

_COMBINED_AT_ONCE = 8
_dask: Any = dask


class Partitions(Parts[T]):
    """Parts that are Dask tasks."""

    def __init__(self, tasks: Sequence[Any]) -> None:
        self._tasks = tasks

    def map(self, function: Callable[[T], R]) -> "Partitions[R]":
        """The function of each part. Nothing runs yet."""
        sent = _dask.delayed(function, pure=False, traverse=False)
        return Partitions([_dask.delayed(_call, pure=False)(sent, task) for task in self._tasks])

    def total(self, combine: Callable[[T, T], T]) -> T:
        """All the parts combined, in an order that never varies."""
        tasks, merge = self._tasks, _dask.delayed(reduce, pure=False)
        while len(tasks) > 1:
            tasks = [merge(combine, tasks[some]) for some in spans(len(tasks), _COMBINED_AT_ONCE)]
        total: T = tasks[0].compute()
        return total

    def gathered(self, size: Callable[[T], int], most: int) -> list[T] | None:
        """All the parts on this machine, if their `size` in bytes comes to no more than `most`."""

        def within(some: list[T] | None, others: list[T] | None) -> list[T] | None:
            if some is None or others is None:
                return None
            return some + others if sum(map(size, some + others)) <= most else None

        return self.map(lambda part: within([part], [])).total(within)

    def kept(self, size: Callable[[T], int]) -> "Partitions[T]":
        """The same parts, held by the workers."""
        return Partitions(list(_dask.persist(*self._tasks)))


def open_partitions(frame: Any, decimal: str | None = None) -> Partitions[Part]:
    """Each partition as cases of its own."""
    opened = _dask.delayed(_open, pure=False)
    return Partitions(
        [opened(task, number, decimal) for number, task in enumerate(frame.to_delayed())]
    )


def settle_missing(parts: Parts[Part], variables: Sequence[Variable], missing: Missing) -> Missing:
    """Look for states that pandas turned into blanks, which takes all the partitions together.

    The result, passed as `missing`, stops each partition from looking by itself.
    """
    if missing is not None:
        return missing
    if not all(LOST_BY_PANDAS.isdisjoint(variable.states) for variable in variables):
        shown = sorted(parts.map(partial(_codes_shown, variables)).total(set.union))
        for position, heading in dict.fromkeys(entry[:2] for entry in shown):
            codes = np.array([code for own, _, code in shown if own == position])
            check_nothing_lost(variables[position], heading, codes)
    return MARKERS


def _call(function: Callable[[T], R], part: T) -> R:
    return function(part)


def _open(frame: Any, number: int, decimal: str | None) -> Part:
    cases = open_cases(frame, decimal=decimal)
    (block,) = cases.blocks()
    block.file = f"partition {number}"
    return Part(cases, block)


def _codes_shown(variables: Sequence[Variable], part: Part) -> set[tuple[int, str, int]]:
    safe = [v for v, each in enumerate(variables) if LOST_BY_PANDAS.isdisjoint(each.states)]
    names = Names(variable.name for variable in variables)
    found = match_headings(part.cases.columns, names, targets=range(len(variables)))
    at_risk = {v: column for v, column in found.items() if v not in safe}
    encoder = Encoder(part.cases, variables, at_risk, MARKERS, "blank")
    columns = zip(encoder.positions, encoder.columns, encoder.encode(part.block), strict=True)
    return {
        (v, heading, code) for v, heading, codes in columns for code in np.unique(codes).tolist()
    }
