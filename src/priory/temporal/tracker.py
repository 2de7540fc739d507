"""What every online filter shares."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from priory.display.blocks import Block
from priory.display.showable import Showable
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

B = TypeVar("B", bound=Showable)
M = TypeVar("M")


class Tracker(Showable, Generic[B]):
    """An online filter, in constant time and memory per step. A refused call changes nothing.

    Each has `step`, its two halves `elapse` and `observe`, and `forecast`.
    """

    _time = 0
    _log_likelihood = 0.0
    _has_begun = False

    @property
    def belief(self) -> B:
        """The state now, given every reading so far."""
        raise NotImplementedError

    @property
    def log_likelihood(self) -> float:
        """Of every reading so far."""
        return float(self._log_likelihood)

    @property
    def time(self) -> int:
        """The step that the belief is about, counted from 0."""
        return self._time

    def blocks(self) -> list[Block]:
        """The belief."""
        return self.belief.blocks()

    @property
    def _coming(self) -> int:
        """The step that the next call of `step` is about, where a forecast starts."""
        return self._time + self._has_begun


class DiscreteTracker(Tracker[B], Generic[B, M]):
    """A tracker that moves from one moment to the next, with no inputs between them."""

    _now: M

    def step(self, reading: Any = None, /, **named: Any) -> B:
        """The next row of `filter`: `elapse`, except at the very start, and then `observe`."""
        moment = self._predicted() if self._has_begun else self._now
        return self._reach(self._conditioned(moment, reading, named))

    def elapse(self) -> B:
        """Move on one step without a reading."""
        return self._reach(self._predicted())

    def observe(self, reading: Any = None, /, **named: Any) -> B:
        """Add readings to the present step. Nothing is read twice in a step."""
        return self._reach(self._conditioned(self._now, reading, named))

    def _predicted(self) -> M:
        raise NotImplementedError

    def _conditioned(self, moment: M, reading: Any, named: Mapping[str, Any]) -> M:
        raise NotImplementedError

    def _reach(self, moment: M) -> B:
        raise NotImplementedError


def read_again(names: Iterable[str]) -> ModelError:
    """The error for a second reading within one step."""
    return ModelError(f"{listing(names)} has been read at this step already. Call elapse() first.")


def early_input() -> ModelError:
    """The error for an input that would lead into the first step."""
    return ModelError("No input acts before the first step. Give inputs from the second on.")
