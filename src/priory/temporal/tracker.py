"""The one online filter, over each model's own start, predict and condition."""

from collections.abc import Mapping
from typing import Any, Generic, Protocol, TypeVar

from priory.core.labels import is_blank
from priory.core.numbers import read_count
from priory.data.frames import POLARS_STYLE
from priory.display.blocks import Block
from priory.display.showable import Showable
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing
from priory.temporal.results import Origin

Prior = TypeVar("Prior")
Posterior = TypeVar("Posterior")
B = TypeVar("B", bound=Showable, covariant=True)
F = TypeVar("F", covariant=True)


class Recursion(Generic[Prior, Posterior, B, F]):
    """A model's filter, as functions that change nothing. `B` is a belief, `F` a forecast."""

    takes_inputs = False
    takes_times = False
    """If so, what it gets as `inputs` is the time between steps."""

    def start(self) -> Prior:
        """The state at step 0, before it is read."""
        raise NotImplementedError

    def predict(self, posterior: Posterior, step: int, inputs: Any) -> Prior:
        """The state at this step, from that at the one before and any inputs between them."""
        raise NotImplementedError

    def condition(self, prior: Prior, cells: list[Any], step: int) -> tuple[Posterior, float]:
        """The state given this step's readings, and their log-likelihood."""
        raise NotImplementedError

    def belief(self, posterior: Posterior) -> B:
        """The state, labelled."""
        raise NotImplementedError

    def forecast(self, posterior: Posterior | None, inputs: Any, rows: Origin) -> F:
        """The steps of `rows`, from the state at the one before them, if there is one."""
        raise NotImplementedError


class StepSource(Protocol):
    """What turns a step's readings, in any form, into a cell for each column."""

    columns: tuple[str, ...]

    def step(self, reading: Any, named: Mapping[str, Any], number: int) -> list[Any]:
        """The cells, with None or NaN for a gap."""


class Tracker(Showable, Generic[B, F]):
    """An online filter, in constant time and memory per step. A refused call changes nothing.

    A step's readings are one value or vector, a `{name: reading}`, or keywords.
    """

    def __init__(self, recursion: Recursion[Any, Any, B, F], source: StepSource) -> None:
        self._recursion, self._source = recursion, source
        self._gap: list[Any] = [None] * len(source.columns)
        self._reach(0, recursion.start(), 0.0, self._gap)
        self._has_begun = False

    @property
    def belief(self) -> B:
        """The state now, given every reading so far."""
        return self._recursion.belief(self._posterior)

    @property
    def log_likelihood(self) -> float:
        """Of every reading so far."""
        return float(self._log_likelihood)

    @property
    def time(self) -> int:
        """The step that the belief is about, counted from 0."""
        return self._time

    def step(self, reading: Any = None, inputs: Any = None, /, **named: Any) -> B:
        """The next row of `filter`: `elapse`, except at the very start, and then `observe`.

        Args:
            reading: One value or vector, a `{name: reading}`, or None for a gap.
            inputs: Those that acted since the last step.
            **named: Readings by name. For a model that takes times, `dt=` is the time since the
                last step, which the first does not need.
        """
        dt = None
        if named:
            reading, inputs, dt = (
                self._keyword("reading", reading, named),
                self._keyword("inputs", inputs, named),
                self._keyword("dt", None, named),
            )
        cells = self._source.step(reading, named, self._time + self._has_begun)
        drive = self._drive(inputs, dt)
        if self._has_begun:
            return self._advance(drive, cells)
        if inputs is not None:
            raise ModelError("No input acts before the first step. Give inputs from the second on.")
        return self._reach(0, self._prior, 0.0, cells)

    def elapse(self, inputs: Any = None, *, dt: Any = None) -> B:
        """Move on one step, under any `inputs` or for a time `dt`, without a reading."""
        return self._advance(self._drive(inputs, dt), self._gap)

    def observe(self, reading: Any = None, /, **named: Any) -> B:
        """Add a `reading`, or `named` ones, to the present step. Each is read once in a step."""
        cells = self._source.step(self._keyword("reading", reading, named), named, self._time)
        if self._cells is not self._gap:
            both = list(zip(self._source.columns, self._cells, cells, strict=True))
            if again := [name for name, old, new in both if not (is_blank(old) or is_blank(new))]:
                raise ModelError(
                    f"{listing(again)} has been read at this step already. Call elapse() first."
                )
            cells = [new if is_blank(old) else old for _, old, new in both]
        return self._reach(self._time, self._prior, self._log_before, cells)

    def forecast(
        self, steps: int = 1, inputs: Any = None, *, dt: Any = None, backend: str | None = None
    ) -> F:
        """What the model's `forecast` gives for the readings so far. The tracker stays as it is.

        Args:
            steps: How many steps to forecast.
            inputs: A row for each move to come, of which the first acts from now.
            dt: For a model that takes times, that between steps: one for all, or one for each.
            backend: "polars", which is the default, "pandas" or "pyarrow".
        """
        inputs = self._drive(inputs, dt)
        start, style = self._time + self._has_begun, POLARS_STYLE.choosing(backend)
        rows = Origin(range(start, start + read_count(steps, "steps")), self.log_likelihood, style)
        return self._recursion.forecast(self._posterior if self._has_begun else None, inputs, rows)

    def blocks(self) -> list[Block]:
        """The belief."""
        return self.belief.blocks()

    def _advance(self, inputs: Any, cells: list[Any]) -> B:
        time = self._time + 1
        prior = self._recursion.predict(self._posterior, time, inputs)
        return self._reach(time, prior, self._log_likelihood, cells)

    def _reach(self, time: int, prior: Any, log_before: float, cells: list[Any]) -> B:
        """The prior is kept, so that the step can be conditioned again as more readings come."""
        self._posterior, gained = self._recursion.condition(prior, cells, time)
        self._time, self._prior, self._cells, self._has_begun = time, prior, cells, True
        self._log_before, self._log_likelihood = log_before, log_before + gained
        return self._recursion.belief(self._posterior)

    def _drive(self, inputs: Any, dt: Any) -> Any:
        """What the recursion moves under: the inputs, or the time."""
        if inputs is not None and not self._recursion.takes_inputs:
            raise ModelError(
                "This model takes no inputs. A Kalman model does, with a control matrix."
            )
        if dt is not None and not self._recursion.takes_times:
            raise ModelError(
                "This model's steps are all of one length, so it takes no dt. "
                "For readings at any times, use Kalman.continuous."
            )
        return inputs if dt is None else dt

    def _keyword(self, name: str, value: Any, named: dict[str, Any]) -> Any:
        """An argument may be given by keyword, unless the model reads something of its name."""
        is_argument = value is None and name in named and name not in self._source.columns
        return named.pop(name) if is_argument else value
