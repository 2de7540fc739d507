"""A hidden Markov model as the algorithms see it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priory.core.variable import Variable
from priory.runtime.arrays import Floats, Ints, logarithm
from priory.runtime.settings import require_memory
from priory.temporal.hmm.recursions import GUARDED, STRICT, SUNK, UNGUARDED, Likelihoods
from priory.temporal.hmm.schedule import Schedule
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.wide_recursions import WideLikelihoods, WideMoves
from priory.temporal.moves import Matrix, Moves, are_few, count_moves
from priory.temporal.readings import Values
from priory.temporal.wide import Wide

FORWARD, BACKWARD = 1, -1

_REFILLS = 1e-40  # With no transition rarer than this, a state that underflows is soon refilled.
_UNDERFLOWS = -700.0


class HMMArrays:
    """The numbers of a model, and the forms of them that the kernels read."""

    def __init__(
        self, state: Variable, initial: Floats, transition: Matrix, sensors: Sequence[Sensor]
    ) -> None:
        self.state = state
        self.initial = np.array(initial)
        is_dense = isinstance(transition, np.ndarray)
        self.transition: Matrix = np.array(transition, order="C") if is_dense else transition
        self.sensors = tuple(sensors)

    @cached_property
    def into(self) -> dict[int, Floats]:
        """For each direction, the matrix whose row j leads into state j."""
        return {FORWARD: self.transition.T.copy(), BACKWARD: self.transition}

    @cached_property
    def log_into(self) -> dict[int, Floats]:
        """The logarithms of `into`."""
        logs = logarithm(self.transition)
        return {FORWARD: logs.T.copy(), BACKWARD: logs}

    @cached_property
    def moves(self) -> dict[int, Moves]:
        """For each direction, the entries of `into`."""
        moves = Moves.of(self.transition)
        return {FORWARD: moves.reversed(), BACKWARD: moves}

    @cached_property
    def wide_moves(self) -> dict[int, WideMoves]:
        """The same, in numbers that never underflow."""
        return {
            direction: WideMoves(own.starts, own.targets.astype(np.uint32), Wide.of(own.chances))
            for direction, own in self.moves.items()
        }

    @cached_property
    def has_few_moves(self) -> bool:
        """Whether to follow the moves one by one, and never multiply by the whole matrix."""
        is_dense = isinstance(self.transition, np.ndarray)
        return not is_dense or are_few(count_moves(self.transition), len(self.state))

    @cached_property
    def starts_wide(self) -> bool:
        """Whether plain arithmetic is not worth a try: too slow, or too likely to be wasted."""
        if self.has_few_moves:
            return True
        if self._guard == UNGUARDED or self._only_table:
            return False
        return not np.tril(self.transition, -1).any()

    @cached_property
    def log_start(self) -> dict[int, Floats]:
        """For each direction, the logarithm of the weights that a sweep starts from."""
        return {FORWARD: logarithm(self.initial), BACKWARD: np.zeros(len(self.state))}

    def schedule(self, bounds: Ints) -> Schedule:
        """The jobs for sequences that start at these steps."""
        width = max(len(sensor.columns) for sensor in self.sensors)
        moves = len(self.moves[BACKWARD].targets) if self.has_few_moves else None
        return Schedule(bounds, len(self.state), width, moves)

    def allocate(self, steps: int, work: str) -> Floats:
        """An array of steps by states, if there is room for it."""
        advice = "log_likelihood, forecast and a tracker keep nothing for each step."
        require_memory(8 * steps * len(self.state), f"{work} {steps:,} steps", advice)
        return np.empty((steps, len(self.state)))

    def likelihoods(self, columns: Sequence[Values], steps: slice, in_logs: bool) -> Likelihoods:
        """The likelihoods of a block of steps, or their logarithms."""
        if only := self._only_table:
            table = only.logarithms if in_logs else only.likelihoods
            codes = columns[0][steps].astype(np.int32)
            return Likelihoods(table, np.zeros(len(table)), codes, self._guard)
        logs = self.sensors[0].log_likelihoods(columns[0][steps])
        for sensor, values in zip(self.sensors[1:], columns[1:], strict=True):
            logs += sensor.log_likelihoods(values[steps])
        offsets = logs.max(axis=0)
        offsets[offsets == -np.inf] = 0
        logs -= offsets
        guard = self._guard
        if not in_logs:
            if guard == GUARDED and ((logs < _UNDERFLOWS) & (logs > -np.inf)).any():
                guard = STRICT
            with np.errstate(under="ignore"):
                np.exp(logs, out=logs)
        codes = np.arange(len(offsets), dtype=np.int32)
        return Likelihoods(np.ascontiguousarray(logs.T), offsets, codes, guard)

    def wide_likelihoods(self, columns: Sequence[Values], steps: slice) -> WideLikelihoods:
        """The likelihoods of a block of steps, in numbers that never underflow."""
        logs, offsets, codes, _ = self.likelihoods(columns, steps, True)
        only = self._only_table
        return WideLikelihoods(
            only.wide_likelihoods if only else Wide.of_logs(logs), offsets, codes
        )

    @cached_property
    def _only_table(self) -> Categorical | None:
        first, *others = self.sensors
        return first if isinstance(first, Categorical) and not others else None

    @cached_property
    def _guard(self) -> int:
        if self.has_few_moves:
            return STRICT
        if self.transition.min() >= _REFILLS:
            return UNGUARDED
        return GUARDED if self.transition[self.transition > 0].min() >= SUNK else STRICT

    def __reduce__(self) -> tuple[Any, ...]:
        return HMMArrays, (self.state, self.initial, self.transition, self.sensors)
