"""The questions that a decision network answers, with or without evidence."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import (
    Conditioned,
    Findings,
    describe_findings,
)
from priory.core.labels import Label
from priory.core.ranking import Ranking
from priory.core.table import Table
from priory.data.frame_types import Pandas, Polars
from priory.decisions.appraisal import appraise, decision_at_hand
from priory.decisions.diagram import Diagram
from priory.decisions.information import Comparison, InformationValue, check_observable
from priory.decisions.observations import Observation, rank
from priory.decisions.risk import UtilityFunction
from priory.decisions.solution import Options, Solution
from priory.decisions.stability import StableRange, find_parameter
from priory.display.blocks import Block, Paragraph
from priory.inference.method import D, Method
from priory.networks.results import Marginals
from priory.pictures.drawing import NOTEBOOK_NODES, Drawable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from priory.decisions.decision_net import DecisionNet
    from priory.display.worked import Worked
    from priory.networks.belief import Belief
    from priory.pictures.scene import Readout, Scene


class DecisionQuestions(Conditioned["DecisionBelief"], Immutable, Drawable):
    """What a `DecisionNet` and its beliefs both answer.

    Wherever it is taken, `utility` is an increasing function that is applied to the total.
    """

    diagram: Diagram

    @property
    def model(self) -> "DecisionNet":
        """The decision network."""
        raise NotImplementedError

    @property
    def open_decisions(self) -> tuple[str, ...]:
        """The decisions still to be made, in order."""
        return tuple(self.variables[d] for d in self.diagram.choices if d not in self._findings)

    def solve(self, utility: UtilityFunction | None = None) -> Solution:
        """The best policy for each open decision, and what following them is worth.

        Args:
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        return Solution(appraise(self.diagram, self.diagram.posed(self._findings), utility))

    def expected_utilities(self, utility: UtilityFunction | None = None) -> Options:
        """Each option of the first open decision, with the later decisions played best.

        Args:
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        problem = self.diagram.posed(self._findings)
        decision = decision_at_hand(self.diagram, problem)
        return Options(appraise(self.diagram, problem, utility), decision)

    def value_of_information(
        self,
        *variables: str | Iterable[str],
        before: str | None = None,
        utility: UtilityFunction | None = None,
    ) -> InformationValue:
        """The most that one would pay to see some variables, together, before a decision.

        Args:
            *variables: Chance variables that neither that decision nor a later one influences.
            before: The decision that they are seen just before; by default the first open one.
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        diagram = self.diagram
        asked, decision = self._to_see(variables, before)
        base = appraise(diagram, diagram.posed(self._findings), utility)
        return InformationValue.of(Comparison(base, asked, decision))

    def explain_solve(self, utility: UtilityFunction | None = None) -> "Worked":
        """The steps to the maximum expected `utility` or else total, in exact fractions."""
        from priory.decisions.worked import risk, solving

        if utility is None:
            return solving.explain_solve(self.diagram, self._findings)
        return risk.explain_attitude(self.diagram, self._findings, utility, as_money=False)

    def explain_expected_utilities(self) -> "Worked":
        """The steps to each option's expected utility."""
        from priory.decisions.worked.solving import explain_expected_utilities

        return explain_expected_utilities(self.diagram, self._findings)

    def explain_value_of_information(
        self, *variables: str | Iterable[str], before: str | None = None
    ) -> "Worked":
        """The steps to the value of seeing some variables.

        Args:
            *variables: Chance variables that neither that decision nor a later one influences.
            before: The decision that they are seen just before; by default the first open one.
        """
        from priory.decisions.worked.information import explain_information

        return explain_information(self.diagram, self._findings, *self._to_see(variables, before))

    def explain_risk_profile(self, utility: UtilityFunction | None = None) -> "Worked":
        """The steps to the probability of each total, under the policies best by `utility`."""
        from priory.decisions.worked.risk import explain_risk_profile

        return explain_risk_profile(self.diagram, self._findings, utility)

    def explain_certainty_equivalent(self, utility: UtilityFunction) -> "Worked":
        """The steps to the sure total that is worth as much as the best policies, by `utility`."""
        from priory.decisions.worked.risk import explain_attitude

        return explain_attitude(self.diagram, self._findings, utility, as_money=True)

    def rank_observations(
        self,
        among: Iterable[str] | None = None,
        costs: Mapping[str, object] | None = None,
        *,
        before: str | None = None,
        utility: UtilityFunction | None = None,
    ) -> Ranking[Observation]:
        """The value of seeing each variable alone, net of its cost, highest first.

        Args:
            among: The variables to rank; by default all that could be seen and are not anyway.
            costs: `{variable: cost}`, in the units of the total. One left out costs nothing.
            before: The decision that each is seen just before; by default the first open one.
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        decision = self.diagram.open_decision(self._findings, before)
        return rank(
            self.diagram, self.diagram.posed(self._findings), decision, among, costs, utility
        )

    def stable_range(
        self,
        node: str,
        state: Label | None = None,
        parents: Mapping[str, Any] | None = None,
        *,
        utility: UtilityFunction | None = None,
    ) -> StableRange:
        """How far one probability or utility can move before the first open decision changes.

        Args:
            node: The chance variable or utility that holds the number.
            state: For a chance variable, the state whose probability moves. The rest of its row
                moves in proportion.
            parents: `{parent: state}`, which picks the row.
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        if not isinstance(parents, Mapping | None) or isinstance(state, Mapping):
            raise ModelError("Pick the row with parents={parent: state, ...}.")
        parameter = find_parameter(self.diagram, node, state, parents or {})
        return StableRange(self.diagram, self._findings, parameter, utility)

    def following(self, utility: UtilityFunction | None = None) -> "Belief":
        """The ordinary belief in which each open decision follows its best policy.

        Args:
            utility: An increasing function of the total, such as `Exponential`. By default, the
                total itself.
        """
        problem = self.diagram.posed(self._findings)
        return self._as_belief(appraise(self.diagram, problem, utility).solved.policies())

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
        """The distribution of some variables, if the open decisions follow their best policies.

        Args:
            *variables: One chance variable or decision, or several for their joint distribution.
            method: What finds the answer, such as `Anytime()` or `Gibbs()`, in place of the usual
                one.
            by: Variables to condition on, which gives a whole `Table` of one variable.
        """
        diagram = self.diagram
        asked = diagram.names.distinct_indexes([*variables, by or ()])
        is_open = any(
            diagram.last_cause[v] >= 0 and diagram.last_cause[v] not in self._findings
            for v in asked
        )
        belief = self._played_best if is_open else self._undecided
        return belief.query(*variables, method=method, by=by)

    @overload
    def marginals(self, method: None = None) -> Marginals[Distribution]: ...
    @overload
    def marginals(self, method: Method[D]) -> Marginals[D]: ...
    def marginals(self, method: Method[Distribution] | None = None) -> Marginals[Distribution]:
        """Every variable's distribution, if the open decisions follow their best policies.

        Args:
            method: What finds the answer, such as `Anytime()` or `Gibbs()`, in place of the usual
                one.
        """
        return self._played_best.marginals(method)

    def probability_of(self, event: Mapping[str, Any], *or_events: Mapping[str, Any]) -> float:
        """The probability that at least one event holds, under the best policies.

        Args:
            event: `{variable: state}` for facts that all hold. A set of states, or a `Between`, may
                stand for a state.
            *or_events: Other events of the same form.
        """
        return self._played_best.probability_of(event, *or_events)

    def explain_probability_of(
        self, event: Mapping[str, Any], *or_events: Mapping[str, Any]
    ) -> "Worked":
        """The steps to the probability that `event` or any of `or_events` holds."""
        return self._played_best.explain_probability_of(event, *or_events)

    @overload
    def sample(
        self, n: int, seed: int | None = None, *, backend: Polars = None
    ) -> "pl.DataFrame": ...
    @overload
    def sample(self, n: int, seed: int | None = None, *, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def sample(self, n: int, seed: int | None = None, *, backend: str | None) -> Any: ...
    def sample(self, n: int, seed: int | None = None, *, backend: str | None = None) -> Any:
        """A frame of independent cases, in which the best policies are followed.

        Args:
            n: How many rows to draw.
            seed: Makes the draws repeatable.
            backend: The kind of frame: Polars by default, or "pandas" or "pyarrow".
        """
        return self._played_best.sample(n, seed, backend=backend)

    @property
    def probability(self) -> float:
        """The probability of the findings, given the decisions that have been made."""
        return self._undecided.probability

    @property
    def log_probability(self) -> float:
        """Its logarithm, which is -inf only if they are impossible."""
        return self._undecided.log_probability

    def scene(self, bars: bool = True) -> "Scene":
        """The network, with what its decisions and utilities are worth."""
        from priory.decisions.scenes import diagram_scene
        from priory.networks.scenes import without_bars

        scene = diagram_scene(self.diagram, self.model)
        return (
            scene._replace(readout=self.readout()) if bars else without_bars(scene, self._findings)
        )

    def readout(self) -> "Readout":
        """The part of the picture that findings change."""
        from priory.decisions.scenes import diagram_readout

        played, options = self._played_best, None
        with suppress(ModelError):  # No decision is open, or the next one waits for an observation.
            options = self.expected_utilities()
        return diagram_readout(self.diagram, self._findings, played, options)

    def _suits_a_notebook(self) -> bool:
        return len(self.variables) <= NOTEBOOK_NODES and self._undecided._suits_a_notebook()

    def _believing(self, findings: Findings) -> "DecisionBelief":
        return DecisionBelief(self.model, findings)

    @cached_property
    def _played_best(self) -> "Belief":
        return self.following()

    @cached_property
    def _undecided(self) -> "Belief":
        """Enough for whatever no open decision influences."""
        return self._as_belief({})

    def _to_see(self, variables: Iterable[object], before: str | None) -> tuple[list[int], int]:
        asked = self.diagram.names.distinct_indexes(variables)
        if not asked:
            raise ModelError("Name the variables to see, or use rank_observations() for each one.")
        decision = self.diagram.open_decision(self._findings, before)
        check_observable(self.diagram, asked, decision)
        return asked, decision

    def _as_belief(self, policies: Mapping[int, Any]) -> "Belief":
        from priory.networks.bayes_net import BayesNet

        made = {
            d: ((d,), np.asarray(f)) for d, f in self._findings.items() if d in self.diagram.choices
        }
        return BayesNet(self.diagram.as_tables({**made, **policies})).given(self.evidence)


class DecisionBelief(DecisionQuestions):
    """A decision network with evidence, and with its first decisions perhaps made."""

    def __init__(self, model: "DecisionNet", findings: Findings) -> None:
        model.diagram.check(findings)
        vars(self).update(
            _net=model, _model=model.diagram, diagram=model.diagram, _findings=findings
        )

    _net: "DecisionNet"

    @property
    def model(self) -> "DecisionNet":
        """The decision network."""
        return self._net

    def blocks(self) -> list[Block]:
        """What is known, and what is left to decide."""
        known = describe_findings(self.diagram.variables, self._findings)
        left = listing(self.open_decisions)
        return [Paragraph(f"Given {known or 'nothing'}. Still to decide: {left or 'nothing'}.")]

    def __reduce__(self) -> tuple[Any, ...]:
        return DecisionBelief, (self._net, self._findings)
