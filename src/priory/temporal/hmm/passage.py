"""How long it will be until a hidden state is reached, as for a machine's remaining life."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from priory.core.numbers import read_count, read_number
from priory.data.frames import number_frame
from priory.display.blocks import Block, Grid
from priory.display.showable import Showable
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError, TooLarge
from priory.temporal.chain.long_run import hitting_probabilities, hitting_times
from priory.temporal.moves import MOST_DENSE, Matrix

_MOST_WORK = 1e10
_MOST_DOUBLINGS = 1_024
_NEGLIGIBLE = 1e-150  # Products of smaller numbers underflow, which is slow.
_ROUNDING = 1e-12


class Passage:
    """The ways from each state to a goal."""

    def __init__(self, transition: Matrix, goal: Ints) -> None:
        self._transition, self._goal = transition, goal
        self.is_outside = np.ones(transition.shape[0])
        self.is_outside[goal] = 0
        if not isinstance(transition, np.ndarray) and transition.shape[0] <= MOST_DENSE:
            transition = transition.toarray()
        moves: Any = transition * self.is_outside
        # For each power of two: the moves that avoid the goal, and the chance of meeting it.
        self._leaps = [(moves, transition @ (1 - self.is_outside))]

    @cached_property
    def means(self) -> Floats:
        """The expected steps from each state."""
        return hitting_times(self._transition, self._goal)

    @cached_property
    def chances(self) -> Floats:
        """The chance of ever arriving, from each state."""
        return hitting_probabilities(self._transition, [self._goal])[:, 0]

    def last_short_of(self, belief: Floats, steps: float, share: float) -> tuple[int, float]:
        """The most steps, up to `steps`, with less than `share` arrived; and how much has."""
        arrived, waiting = float(belief[self._goal].sum()), belief * self.is_outside
        taken = power = 0
        is_dense, is_rising = isinstance(self._leaps[0][0], np.ndarray), True
        while power >= 0:
            moves, arrives = self._leap(power)
            if taken + 2**power <= steps and (more := arrived + waiting @ arrives) < share:
                taken, arrived, waiting = taken + 2**power, float(more), waiting @ moves
                waiting[waiting < _NEGLIGIBLE] = 0
                if not waiting.any():
                    break
            else:
                is_rising = False
            power += is_dense if is_rising else -1
            if power == _MOST_DOUBLINGS or (not is_dense and taken * moves.size > _MOST_WORK):
                most = "1.8e308 steps" if is_dense else f"{_MOST_WORK:,.0f} steps times moves"
                raise TooLarge(
                    f"That is too many steps away to follow, past {most}. Ask for the mean instead."
                )
        return taken, arrived

    def _leap(self, power: int) -> tuple[Any, Floats]:
        if power == len(self._leaps):
            moves, arrives = self._leaps[-1]
            moves, arrives = moves @ moves, arrives + moves @ arrives
            totals = moves.sum(axis=1) + arrives  # Their errors would double at each squaring.
            self._leaps.append((moves / totals[:, None], arrives / totals))
        return self._leaps[power]


class TimeTo(Showable):
    """The steps from the last reading until the state is first one of some; 0 if it is already."""

    def __init__(self, passage: Passage, belief: Floats, backend: str) -> None:
        self._passage, self._belief, self._backend = passage, belief, backend

    @property
    def mean(self) -> float:
        """The expected steps, which are infinite if those states may never be reached."""
        is_possible = self._belief > 0
        return float(self._belief[is_possible] @ self._passage.means[is_possible])

    @property
    def probability(self) -> float:
        """The chance that they are ever reached."""
        return min(1.0, float(self._belief @ self._passage.chances))

    def cdf(self, steps: int) -> float:
        """The chance that they are reached within this many `steps`."""
        steps = read_count(steps, "steps")
        return min(1.0, self._passage.last_short_of(self._belief, steps, math.inf)[1])

    def quantile(self, q: float) -> float:
        """The fewest steps within which they are reached with the chance `q`; or infinity."""
        if not 0 <= (share := float(read_number(q, "q"))) < 1:
            raise ModelError(f"q is a probability below 1, such as 0.9, not {q}.")
        share *= 1 - _ROUNDING
        if self.cdf(0) >= share:
            return 0
        if self.probability <= share:
            return math.inf
        return self._passage.last_short_of(self._belief, math.inf, share)[0] + 1

    def to_frame(self, backend: str | None = None) -> Any:
        """One row: the mean, and the median inside a 90% interval.

        It is of the kind that was read, unless `backend` is "polars", "pandas" or "pyarrow".
        """
        columns = {name: np.array([steps], float) for name, steps in self._figures().items()}
        return number_frame(columns, backend or self._backend)

    def blocks(self) -> list[Block]:
        """The mean, and the median inside a 90% interval."""
        return [Grid(("Steps", ""), list(self._figures().items()))]

    def _figures(self) -> dict[str, float]:
        quantiles = {f"{q:.0%}": self.quantile(q) for q in (0.05, 0.5, 0.95)}
        return {"mean": self.mean, **quantiles}
