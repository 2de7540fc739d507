"""Dynamic Bayesian networks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from priory.core.labels import Label
from priory.core.numbers import read_amount, read_count
from priory.core.table import Table
from priory.data.frames import check_backend, labelled_frame
from priory.data.matching import Missing
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport
from priory.networks.bayes_net import BayesNet
from priory.pictures.drawing import Drawable
from priory.runtime.errors import DataError, ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing
from priory.temporal.dynamic import inference, simulation
from priory.temporal.dynamic.fitting import Fitting
from priory.temporal.dynamic.intake import read_steps
from priory.temporal.dynamic.notation import read_slices
from priory.temporal.dynamic.results import belief_frame, belief_frames
from priory.temporal.dynamic.slices import Slices
from priory.temporal.dynamic.tracker import DynamicTracker
from priory.temporal.particles.swarm import Particles, read_method

Chosen = Iterable[str] | str | None


class DynamicNet(Immutable, Drawable):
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
        self._fit_report: FitReport | None = None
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

    @property
    def fit_report(self) -> FitReport | None:
        """How the model was fitted, if it was."""
        return self._fit_report

    def states(self, variable: str) -> tuple[Label, ...]:
        """The variable's states."""
        return self._model.variables[self._model.names.index(variable)].states

    def unroll(self, steps: int) -> BayesNet:
        """The network of this many slices, with variables named `Wear[0]`, `Wear[1]`, ..."""
        return BayesNet(self._model.unrolled(read_count(steps, "steps", 1)))

    def filter(
        self,
        observations: Any,
        method: Particles | None = None,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
    ) -> Any:
        """A frame of `"Variable=state"` columns: each step, given the readings up to it."""
        model, wanted = self._model, self._wanted(variables, backend)
        steps = read_steps(model, observations, missing)
        if method is None:
            beliefs = inference.beliefs(model, steps, inference.forward(model, steps), wanted)
        else:
            beliefs = simulation.particle_beliefs(model, steps, read_method(method), wanted)
        return belief_frames(model, steps, beliefs, wanted, backend)

    def smooth(
        self,
        observations: Any,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
    ) -> Any:
        """A frame of `"Variable=state"` columns: each step, given all the readings."""
        model, wanted = self._model, self._wanted(variables, backend)
        steps = read_steps(model, observations, missing)
        beliefs = inference.beliefs(model, steps, inference.both_ways(model, steps), wanted)
        return belief_frames(model, steps, beliefs, wanted, backend)

    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        *,
        variables: Chosen = None,
        missing: Missing = None,
        backend: str | None = None,
    ) -> Any:
        """A frame of `"Variable=state"` columns, for each of the steps after the readings."""
        model, wanted = self._model, self._wanted(variables, backend)
        count, read = read_count(steps, "steps"), read_steps(model, observations, missing)
        ahead = [
            inference.forecast(model, p, count, wanted)
            for p in inference.last_messages(model, read)
        ]
        frames = [
            belief_frame(model, beliefs, wanted, backend or cases.backend)
            for beliefs, cases in zip(ahead, read.sequences.items, strict=True)
        ]
        return read.sequences.answer(frames)

    def log_likelihood(self, observations: Any, *, missing: Missing = None) -> float:
        """Of the readings, summed over sequences; -inf if they are impossible."""
        return inference.log_likelihood(self._model, read_steps(self._model, observations, missing))

    def sample(self, steps: int, *, seed: int | None = None, backend: str | None = None) -> Any:
        """A run of the network, as a frame with a row for each step."""
        steps, backend = read_count(steps, "steps"), check_backend(backend)
        codes = simulation.draw(self._model, steps, seed)
        return labelled_frame(self._model.variables, codes, backend)

    def tracker(self, *, missing: Missing = None) -> DynamicTracker:
        """An online filter, which starts at `initial`."""
        return DynamicTracker(self._model, missing)

    def fit(
        self,
        sequences: Any,
        *,
        fixed: Iterable[str] | str = (),
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
    ) -> "DynamicNet":
        """A new network of this shape: by counting if nothing is hidden, else by EM from this one.

        `fixed` names variables whose tables are to stay as they are.
        """
        held = set(self._model.names.indexes(() if fixed is None else fixed))
        pseudo_count = read_amount(pseudo_count, "pseudo_count")
        steps = read_steps(self._model, sequences, missing)
        if not steps.read:
            raise DataError("There are no readings to fit to.")
        fitting = Fitting(self._model, steps, held, pseudo_count)
        first, later, report = fitting.run(max_iterations=max_iterations, tolerance=tolerance)
        fitted = DynamicNet(first, later)
        fitted._fit_report = report
        return fitted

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

    def _tables(self) -> tuple[Table, ...]:
        return (*self._model.initial, *self._model.transition)

    def _wanted(self, variables: Chosen, backend: str | None) -> list[int]:
        check_backend(backend)
        if variables is None:
            return list(range(len(self.variables)))
        if not (wanted := self._model.names.distinct_indexes([variables])):
            raise ModelError("variables= names none. Name some, or leave it out for them all.")
        return wanted
