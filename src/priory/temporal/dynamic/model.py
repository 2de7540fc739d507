"""Dynamic Bayesian networks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import read_amount, read_count
from priory.core.table import Table
from priory.data.frame_types import (
    Cell,
    Missing,
    OneSequence,
    Pandas,
    PandasLike,
    Polars,
    PolarsTable,
    SequenceOptions,
    SequenceReadOptions,
    ToPolars,
)
from priory.data.frames import check_backend, labelled_frame
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.learning.em import MAX_ITERATIONS, TOLERANCE
from priory.networks.bayes_net import BayesNet
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing
from priory.temporal.dynamic import inference
from priory.temporal.dynamic.fitting import Fitting
from priory.temporal.dynamic.online import SliceRecursion, StepBelief
from priory.temporal.dynamic.simulation import draw_slices, particle_beliefs
from priory.temporal.dynamic.slices import Slices, read_slices
from priory.temporal.particles.swarm import Particles, read_method
from priory.temporal.reader import Reader
from priory.temporal.residuals import Residuals, residuals_by_step
from priory.temporal.results import Origin, Several, answer_ahead, answer_by_rows
from priory.temporal.step_reader import StepReader
from priory.temporal.time_model import TimeModel, steps_read
from priory.temporal.tracker import Tracker

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from priory.pictures.scene import Scene

Chosen = Iterable[str] | str | None
PolarsSequence: TypeAlias = "PolarsTable | Sequence[Mapping[Any, Cell] | None]"


class _Options(SequenceReadOptions, total=False):
    variables: Chosen


class DynamicNet(TimeModel):
    """A network that repeats at each step, where `Wear[-1]` is `Wear` in the slice before.

    `initial` holds the first slice's tables and `transition` those of every later one. A table
    that serves both is given once, in either. Readings have a row for each step and a column for
    any variable. Each question takes one sequence, or a list of them and gives a result for each.

    >>> dbn = DynamicNet(initial={"Rain": 0.5, "Umbrella | Rain": {True: 0.9, False: 0.2}},
    ...                  transition={"Rain | Rain[-1]": {True: 0.7, False: 0.3}})
    >>> dbn.filter({"Umbrella": [True, True]})["Rain=True"].round(4).to_list()
    [0.8182, 0.8834]
    """

    def __init__(
        self,
        initial: Mapping[str, Any] | Sequence[Table],
        transition: Mapping[str, Any] | Sequence[Table],
    ) -> None:
        self._model = Slices(*read_slices(initial, transition))
        self.variables = self._model.names.labels

    @property
    def initial(self) -> dict[str, Table]:
        """Each variable's table in the first slice."""
        return dict(zip(self.variables, self._model.initial, strict=True))

    @property
    def transition(self) -> dict[str, Table]:
        """Each variable's table in every later slice."""
        return dict(zip(self.variables, self._model.transition, strict=True))

    @property
    def interface(self) -> tuple[str, ...]:
        """The variables that the next slice depends on."""
        return tuple(self.variables[v] for v in self._model.later.after)

    def states(self, variable: str) -> tuple[Label, ...]:
        """The states of `variable`, in order."""
        return self._model.variables[self._model.names.index(variable)].states

    def unroll(self, steps: int) -> BayesNet:
        """The network of this many `steps`, with variables named `Wear[0]`, `Wear[1]`, ..."""
        return BayesNet(self._model.unrolled(read_count(steps, "steps", 1)))

    @overload
    def filter(
        self,
        observations: PandasLike,
        method: Particles | None = None,
        *,
        backend: None = None,
        **options: Unpack[_Options],
    ) -> "pd.DataFrame": ...
    @overload
    def filter(
        self,
        observations: PolarsSequence,
        method: Particles | None = None,
        *,
        backend: Polars = None,
        **options: Unpack[_Options],
    ) -> "pl.DataFrame": ...
    @overload
    def filter(
        self,
        observations: Sequence[ToPolars],
        method: Particles | None = None,
        *,
        backend: Polars = None,
        **options: Unpack[_Options],
    ) -> "Several[pl.DataFrame]": ...
    @overload
    def filter(
        self,
        observations: object,
        method: Particles | None = None,
        *,
        backend: str | None = None,
        **options: Unpack[_Options],
    ) -> Any: ...
    def filter(
        self,
        observations: Any,
        method: Particles | None = None,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
        **options: Unpack[SequenceOptions],
    ) -> Any:
        """A frame of `"Variable=state"` columns: each step, given the readings up to it.

        Args:
            observations: One sequence of readings, or several.
            method: `Particles(n)` for an estimate; by default the filter is exact.
            variables: Those to give columns for; by default all.
            missing: The cells that mean "not observed", in place of the usual ones.
            backend: "polars", "pandas" or "pyarrow"; by default, the kind of frame that was read.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, wanted = self._model, self._wanted(variables, backend)
        steps = self._read(observations, missing, options)
        if method is None:
            beliefs = inference.beliefs(model, steps, inference.forward(model, steps), wanted)
        else:
            beliefs = particle_beliefs(model, steps, read_method(method), wanted)
        frames = self._frames(beliefs, wanted, backend)
        return answer_by_rows(steps.readings, frames, np.zeros(steps.readings.count))

    @overload
    def smooth(
        self, observations: PandasLike, *, backend: None = None, **options: Unpack[_Options]
    ) -> "pd.DataFrame": ...
    @overload
    def smooth(
        self, observations: PolarsSequence, *, backend: Polars = None, **options: Unpack[_Options]
    ) -> "pl.DataFrame": ...
    @overload
    def smooth(
        self,
        observations: Sequence[ToPolars],
        *,
        backend: Polars = None,
        **options: Unpack[_Options],
    ) -> "Several[pl.DataFrame]": ...
    @overload
    def smooth(
        self, observations: object, *, backend: str | None = None, **options: Unpack[_Options]
    ) -> Any: ...
    def smooth(
        self,
        observations: Any,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
        **options: Unpack[SequenceOptions],
    ) -> Any:
        """A frame of `"Variable=state"` columns: each step, given all the readings.

        Args:
            observations: One sequence of readings, or several.
            variables: Those to give columns for; by default all.
            missing: The cells that mean "not observed", in place of the usual ones.
            backend: "polars", "pandas" or "pyarrow"; by default, the kind of frame that was read.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, wanted = self._model, self._wanted(variables, backend)
        steps = self._read(observations, missing, options)
        beliefs = inference.beliefs(model, steps, inference.both_ways(model, steps), wanted)
        frames = self._frames(beliefs, wanted, backend)
        return answer_by_rows(steps.readings, frames, np.zeros(steps.readings.count))

    @overload
    def forecast(
        self,
        observations: PandasLike,
        steps: int = 1,
        *,
        backend: None = None,
        **options: Unpack[_Options],
    ) -> "pd.DataFrame": ...
    @overload
    def forecast(
        self,
        observations: PolarsSequence = (),
        steps: int = 1,
        *,
        backend: Polars = None,
        **options: Unpack[_Options],
    ) -> "pl.DataFrame": ...
    @overload
    def forecast(
        self,
        observations: Sequence[ToPolars],
        steps: int = 1,
        *,
        backend: Polars = None,
        **options: Unpack[_Options],
    ) -> "Several[pl.DataFrame]": ...
    @overload
    def forecast(
        self,
        observations: object = (),
        steps: int = 1,
        *,
        backend: str | None = None,
        **options: Unpack[_Options],
    ) -> Any: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
        **options: Unpack[SequenceOptions],
    ) -> Any:
        """A frame of `"Variable=state"` columns, for each of the steps after the readings.

        Args:
            observations: The readings so far: one sequence, or several. With none, from step 0.
            steps: How many steps to forecast.
            variables: Those to give columns for; by default all.
            missing: The cells that mean "not observed", in place of the usual ones.
            backend: "polars", "pandas" or "pyarrow"; by default, the kind of frame that was read.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, wanted = self._model, self._wanted(variables, backend)
        count, read = read_count(steps, "steps"), self._read(observations, missing, options)
        beliefs = inference.forecast(model, inference.last_messages(model, read), count, wanted)
        frames = self._frames(beliefs, wanted, backend)
        return answer_ahead(read.readings, count, frames, np.zeros(read.readings.count))

    def log_likelihood(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> float:
        """Of the readings, summed over sequences; -inf if they are impossible.

        Args:
            observations: One sequence of readings, or several.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        return inference.log_likelihood(self._model, self._read(observations, missing, options))

    @overload
    def residuals(
        self,
        observations: OneSequence,
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Residuals: ...
    @overload
    def residuals(
        self,
        observations: Sequence[Any],
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Residuals]: ...
    def residuals(
        self,
        observations: Any,
        *,
        seed: int | None = 0,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Residuals | Several[Residuals]:
        """Each variable that is read as a normal score, given the steps before.

        Args:
            observations: One sequence of readings, or several.
            seed: Fixes the random part that spreads a label or a count over its share.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        steps = self._read(observations, missing, options)
        scores = inference.normal_scores(self._model, steps, seed)
        return residuals_by_step(steps.readings, scores, np.zeros(steps.readings.count))

    @overload
    def sample(
        self, steps: int, *, seed: int | None = None, backend: Polars = None
    ) -> "pl.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None) -> Any: ...
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None = None) -> Any:
        """A run of the network, as a frame with a row for each step.

        Args:
            steps: How long the run is.
            seed: The same seed gives the same result.
            backend: "polars", which is the default, "pandas" or "pyarrow".
        """
        steps, backend = read_count(steps, "steps"), check_backend(backend)
        return labelled_frame(self._model.variables, draw_slices(self._model, steps, seed), backend)

    def tracker(
        self, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[StepBelief, Any]:
        """An online filter, which starts at `initial`.

        Args:
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `exclude`, for keys of a step to pass over. A tracker reads no times.
        """
        reader = StepReader(self._model.channels, missing, **options)
        return Tracker(SliceRecursion(self._model), reader)

    def fit(
        self,
        sequences: Any,
        *,
        fixed: Iterable[str] | str = (),
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "DynamicNet":
        """A new network of this shape: by counting if nothing is hidden, else by EM from this one.

        Args:
            sequences: One sequence of readings, or several.
            fixed: The variables whose tables are to stay as they are.
            pseudo_count: Added to every cell of the other tables.
            max_iterations: Stop after this many, with a warning.
            tolerance: Stop once less than this is left to gain in log-likelihood.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        held = set(self._model.names.indexes(() if fixed is None else fixed))
        pseudo_count = read_amount(pseudo_count, "pseudo_count")
        steps = self._read(sequences, missing, options)
        if not steps.read:
            raise DataError("There are no readings to fit to.")
        fitting = Fitting(self._model, steps, held, pseudo_count)
        first, later, report = fitting.run(max_iterations=max_iterations, tolerance=tolerance)
        return DynamicNet(first, later)._reporting(report, self._count_parameters(held))

    def scene(self, bars: bool = True) -> "Scene":
        """The first two slices."""
        return self.unroll(2).scene(bars)

    def blocks(self) -> list[Block]:
        """A row for each variable."""
        pairs = zip(self._model.initial[:SHOWN_ROWS], self._model.transition, strict=False)
        rows = [
            (one.name, listing(one.states, 6), listing(one.parents, 6), listing(other.parents, 6))
            for one, other in pairs
        ]
        header = ("Variable", "States", "Parents at first", "Parents later")
        return [
            Paragraph(f"A dynamic network of {len(self.variables):,} variables in each slice."),
            Grid(header, rows, len(self.variables) - len(rows)),
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DynamicNet) and self._tables() == other._tables()

    def __hash__(self) -> int:
        return hash(self._tables())

    def _suits_a_notebook(self) -> bool:
        return self.unroll(2)._suits_a_notebook()

    def _count_parameters(self, fixed: Collection[int] = ()) -> int:
        pairs = enumerate(zip(self._model.initial, self._model.transition, strict=True))
        return sum(
            first.free_parameters + (later is not first) * later.free_parameters
            for v, (first, later) in pairs
            if v not in fixed
        )

    def _score(self, observations: Any, *arguments: Any, **options: Any) -> tuple[float, int]:
        steps = inference.StepCodes.of(
            Reader(self._model.channels, *arguments, **options).read(observations)
        )
        return inference.log_likelihood(self._model, steps), steps_read(steps.readings)

    def _read(
        self, observations: Any, missing: Missing, options: SequenceOptions
    ) -> inference.StepCodes:
        return inference.StepCodes.of(
            Reader(self._model.channels, missing, **options).read(observations)
        )

    def _frames(
        self, beliefs: Floats, wanted: list[int], backend: str | None
    ) -> Callable[[slice, Origin], Any]:
        def frame(span: slice, origin: Origin) -> Any:
            style = origin.style.choosing(backend)
            return inference.belief_frame(self._model, beliefs[:, span], wanted, style)

        return frame

    def _tables(self) -> tuple[Table, ...]:
        return (*self._model.initial, *self._model.transition)

    def _wanted(self, variables: Chosen, backend: str | None) -> list[int]:
        check_backend(backend)
        if variables is None:
            return list(range(len(self.variables)))
        if not (wanted := self._model.names.distinct_indexes([variables])):
            raise ModelError("variables= names none. Name some, or leave it out for them all.")
        return wanted
