"""The questions that a network answers, with or without findings."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import (
    Conditioned,
    Findings,
    describe_findings,
    read_event,
)
from priory.core.numbers import read_count
from priory.core.roles import Roles
from priory.core.table import Table
from priory.data.frame_types import (
    Pandas,
    Polars,
)
from priory.display.blocks import Block, Paragraph
from priory.inference.estimated import EstimatedNumber, exponential, log_ratio
from priory.inference.exact.automatic import EXACT
from priory.inference.factorisation import Factorisation
from priory.inference.method import D, Method, check_method
from priory.networks.explaining import Explaining
from priory.networks.results import Assignment, Marginals
from priory.pictures.drawing import NOTEBOOK_NODES, Appearance, Drawable
from priory.runtime.arrays import Ints
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from priory.core.ranking import Ranking
    from priory.inference.exact.cost import Cost
    from priory.networks.diagnosis import Impact, NextTest, Sensitivities
    from priory.networks.explanations import Explanations
    from priory.networks.faults import Faults, Importance
    from priory.pictures.scene import Readout, Scene

_QUICK_OPERATIONS = 1e7


class Questions(Conditioned["Belief"], Explaining, Drawable):
    """A model with findings, of which there may be none. Asking changes nothing."""

    __slots__ = ()

    _model: Factorisation
    _method: Method[Distribution]
    """What answers a question that names no method."""
    _looks: Appearance | None

    def using(self, method: Method[Any]) -> "Belief":
        """The same belief, with every question answered by this `method`."""
        belief = self._believing(self._findings)
        belief._method = self._suited(method)
        return belief

    @overload
    def query(self, *variables: str, method: None = None, by: None = None) -> Distribution: ...
    @overload
    def query(self, *variables: str, method: Method[D], by: None = None) -> D: ...
    @overload
    def query(
        self, *variables: str, method: Method[Any] | None = None, by: Sequence[str] | str
    ) -> Table: ...
    def query(
        self,
        *variables: str,
        method: Method[Distribution] | None = None,
        by: Sequence[str] | str | None = None,
    ) -> Distribution | Table:
        """The `Distribution` of some variables, or a `Mixture` if any is continuous.

        Args:
            *variables: One name, or several for their joint distribution.
            method: What finds the answer, such as `Anytime()` or `Gibbs()`, in place of the usual
                one.
            by: Variables to condition on, which gives a whole `Table` of one variable.
        """
        model, targets = self._model, self._asked(variables)
        if method is not None:
            method = self._suited(method)
        elif by is None and len(targets) == 1 and self._method.prefers_all_marginals(model):
            return self._posteriors()[targets[0]]
        method = method or self._method
        if by is None:
            return method.posteriors(model, self._findings, [tuple(targets)])[0]
        if len(targets) != 1:
            raise ModelError("A conditional table is for one variable. Ask for one with by=.")
        family = self._asked([by, *variables])
        weights = method.conditional(model, self._findings, family)
        return Table.from_joint([model.variables[v] for v in family], weights)

    @overload
    def marginals(self, method: None = None) -> Marginals[Distribution]: ...
    @overload
    def marginals(self, method: Method[D]) -> Marginals[D]: ...
    def marginals(self, method: Method[Distribution] | None = None) -> Marginals[Distribution]:
        """Every variable's posterior.

        Args:
            method: What finds the answer, such as `Anytime()` or `Gibbs()`, in place of the usual
                one.
        """
        if method is None:
            return Marginals(self._model, self._posteriors())
        return Marginals(self._model, self._suited(method).marginals(self._model, self._findings))

    def probability_of(self, event: Mapping[str, Any], *or_events: Mapping[str, Any]) -> float:
        """The probability that at least one event holds.

        Args:
            event: `{variable: state}` for facts that all hold. A set of states, or a `Between`, may
                stand for a state.
            *or_events: Other events of the same form.
        """
        model = self._model
        events = [read_event(model.names, model.variables, each) for each in (event, *or_events)]
        return self._method.event_probability(model, self._findings, events)

    @property
    def log_probability(self) -> float:
        """The logarithm of the evidence's probability. Only -inf means that it is impossible.

        With a number among the findings, it is that of a density.
        """
        if not self._findings:
            return 0.0
        model, method = self._model, self._method
        logs = method.log_total(model, self._findings), method.log_partition(model)
        may_exceed_one = any(
            np.size(finding) == 1 if model.variables[v].is_continuous else np.max(finding) > 1
            for v, finding in self._findings.items()
            if not isinstance(finding, int)
        )
        return log_ratio(*logs, math.inf if may_exceed_one else 0.0)

    @property
    def log_probability_bounds(self) -> tuple[float, float]:
        """What `log_probability` lies between. They are equal where it is exact."""
        return EstimatedNumber.of(self.log_probability).bounds

    @property
    def probability(self) -> float:
        """The probability of the evidence, which can underflow to 0."""
        return exponential(self.log_probability)

    def mpe(self) -> Assignment:
        """The most probable explanation: the likeliest joint state of all that is not observed.

        Continuous variables are integrated out.
        """
        return self._likeliest(None, self._unobserved)

    def explanations(self, k: int) -> "Explanations":
        """The `k` likeliest joint states, each like `mpe()`; fewer, if no more are possible."""
        from priory.networks.explanations import Explanations

        found = self._method.ranked(self._model, self._findings, read_count(k, "k", 1))
        return Explanations(self._assignment(self._unobserved, *each) for each in found)

    def marginal_map(self, *variables: str) -> Assignment:
        """The likeliest joint state of these `variables`, with all others summed out."""
        targets = self._asked(variables)
        return self._likeliest(targets, targets.copy)

    def plan(self, *variables: str) -> "Cost":
        """The cost of all marginals, or of a query on these `variables`, without running it."""
        targets = self._asked(variables) if variables else None
        return self._method.cost(self._model, self._findings, targets)

    @overload
    def sample(
        self, n: int, seed: int | None = None, *, backend: Polars = None
    ) -> "pl.DataFrame": ...
    @overload
    def sample(self, n: int, seed: int | None = None, *, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def sample(self, n: int, seed: int | None = None, *, backend: str | None) -> Any: ...
    def sample(self, n: int, seed: int | None = None, *, backend: str | None = None) -> Any:
        """A frame of independent draws from the posterior.

        Args:
            n: How many rows to draw.
            seed: Makes the draws repeatable.
            backend: The kind of frame: Polars by default, or "pandas" or "pyarrow".
        """
        from priory.data.frames import check_backend
        from priory.networks.samples import drawn_frame

        check_backend(backend)
        return drawn_frame(
            self._model, self._method.draws(self._model, self._findings, n, seed), backend
        )

    def faults(self) -> "Faults":
        """The states that the network names as faults, the likeliest first."""
        from priory.networks.faults import faults

        return faults(self._model, self._roles(), self._posteriors())

    def importance(self, target: str, state: object) -> "Ranking[Importance]":
        """How much each two-state root matters to `target` being in `state`, as in a fault tree."""
        from priory.networks.faults import importance

        return importance(self._model, self._findings, self._method, self._roles(), target, state)

    def next_tests(
        self,
        target: str,
        among: Iterable[str] | None = None,
        costs: Mapping[str, float] | None = None,
    ) -> "Ranking[NextTest]":
        """The unobserved variables, by the bits that each would tell about one.

        Args:
            target: The variable to find out about.
            among: The variables to rank; by default the network's `tests`, or else all.
            costs: `{variable: cost}`, to rank by bits for each unit of cost. One left out costs
                what the network's `tests` say, or else 1.
        """
        from priory.networks.diagnosis import next_tests, offered

        among, costs = offered(self._model.names, self._roles().tests, among, costs)
        return next_tests(
            self._model, self._findings, self._method, self._posteriors(), target, among, costs
        )

    def impact(self, target: str, state: object) -> "Ranking[Impact]":
        """The probability that `target` is in `state`, with each finding withdrawn in turn.

        The largest change comes first.
        """
        from priory.networks.diagnosis import impact

        return impact(self._model, self._findings, self._method, target, state)

    def sensitivity(self, target: str, state: object) -> "Sensitivities":
        """The derivative by every parameter of the probability that `target` is in `state`.

        The steepest comes first. The rest of the parameter's row moves in proportion, or in equal
        shares if it is all 0.
        """
        from priory.networks.diagnosis import sensitivity

        return sensitivity(self._model, self._findings, self._method, target, state)

    def credible_interval(
        self, variable: str, state: object, level: float = 0.95, seed: int = 0
    ) -> tuple[float, float]:
        """How far P(variable = state) could move, given the counts behind a fitted network.

        Where the fit had no prior, ½ is added to each count. Tables that were typed stay fixed.

        Args:
            variable: The variable asked about.
            state: Its state, or a `Between`.
            level: The share of the networks, drawn from the counts, whose answers the interval
                holds.
            seed: The seed of those draws.
        """
        from priory.networks.intervals import credible_interval

        return credible_interval(self._model, self._findings, variable, state, level, seed)

    def scene(self, bars: bool = True) -> "Scene":
        """The network, with a bar for each state."""
        from priory.networks.scenes import network_scene, without_bars

        scene = network_scene(self._model, self._looks)
        return (
            scene._replace(readout=self.readout()) if bars else without_bars(scene, self._findings)
        )

    def readout(self) -> "Readout":
        """The part of the picture that findings change."""
        from priory.networks.scenes import marginal_readout

        return marginal_readout(self._posteriors(), self._findings)

    def _suited(self, method: Method[Any]) -> Method[Any]:
        """A user's method, checked, in the form that suits the network."""
        check_method(method)
        if not self._model.continuous:
            return method
        from priory.inference.continuous.weighting import suited

        return suited(method)

    def _suits_a_notebook(self) -> bool:
        return len(self.variables) <= NOTEBOOK_NODES and self.plan().operations <= _QUICK_OPERATIONS

    def _posteriors(self) -> Sequence[Distribution]:
        return self._method.marginals(self._model, self._findings)

    def _likeliest(self, targets: list[int] | None, shown: Callable[[], list[int]]) -> Assignment:
        return self._assignment(
            shown, *self._method.likeliest(self._model, self._findings, targets)
        )

    def _unobserved(self) -> list[int]:
        return [
            v
            for v, variable in enumerate(self._model.variables)
            if not (variable.is_continuous or isinstance(self._findings.get(v), int))
        ]

    def _roles(self) -> Roles:
        return self._looks.roles if self._looks else Roles()

    def _assignment(
        self, shown: Callable[[], list[int]], codes: Ints, log_total: float
    ) -> Assignment:
        model, method = self._model, self._method
        return Assignment(model, shown, codes, log_total, lambda: method.log_partition(model))


class Belief(Questions):
    """What a network says once some findings are known. Get one from `given`."""

    __slots__ = ("_findings", "_known_posteriors", "_looks", "_method", "_model")

    def __init__(
        self,
        model: Factorisation,
        findings: Findings,
        method: Method[Distribution] = EXACT,
        looks: Appearance | None = None,
    ) -> None:
        self._model, self._findings, self._method, self._looks = model, findings, method, looks
        self._known_posteriors: Sequence[Distribution] | None = None

    @property
    def model(self) -> Any:
        """The network, with no findings."""
        return self._looks

    @property
    def method(self) -> Method[Distribution]:
        """What answers its questions. `using` changes it."""
        return self._method

    def blocks(self) -> list[Block]:
        """The findings. Nothing is computed until a question is asked."""
        named = describe_findings(self._model.variables, self._findings, 40)
        return [Paragraph(f"Belief given {named or 'nothing'}")]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._findings, self._method, self._looks)

    def _believing(self, findings: Findings) -> "Belief":
        return type(self)(self._model, findings, self._method, self._looks)

    def _posteriors(self) -> Sequence[Distribution]:
        if self._known_posteriors is None:
            self._known_posteriors = super()._posteriors()
        return self._known_posteriors
