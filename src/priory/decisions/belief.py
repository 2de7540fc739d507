"""The questions that a decision network answers, with or without evidence."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.findings import Findings, add_findings, describe_finding, label_finding
from priory.core.labels import Label
from priory.decisions.appraisal import appraise, decision_at_hand
from priory.decisions.diagram import Diagram
from priory.decisions.information import Comparison, InformationValue, check_observable
from priory.decisions.observations import Ranking, rank
from priory.decisions.risk import UtilityFunction
from priory.decisions.solution import Options, Solution
from priory.decisions.stability import StableRange, find_parameter
from priory.display.blocks import Block, Paragraph
from priory.pictures.drawing import Drawable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing

if TYPE_CHECKING:
    from priory.decisions.decision_net import DecisionNet
    from priory.display.worked import Worked
    from priory.networks.belief import Belief


class DecisionQuestions(Immutable, Drawable):
    """What a `DecisionNet` and its beliefs both answer.

    Wherever it is taken, `utility` is an increasing function that is applied to the total.
    """

    diagram: Diagram
    findings: Findings

    @property
    def model(self) -> "DecisionNet":
        """The decision network."""
        raise NotImplementedError

    @property
    def variables(self) -> tuple[str, ...]:
        """The chance variables and then the decisions, in the order declared."""
        return self.diagram.names.labels

    def states(self, variable: str) -> tuple[Label, ...]:
        """A chance variable's states or a decision's options, in the order declared."""
        return self.diagram.variables[self.diagram.names.index(variable)].states

    @property
    def evidence(self) -> dict[str, object]:
        """The findings, and the decisions that have been made."""
        variables = self.diagram.variables
        return {variables[v].name: label_finding(variables[v], f) for v, f in self.findings.items()}

    @property
    def open_decisions(self) -> tuple[str, ...]:
        """The decisions still to be made, in order."""
        return tuple(self.variables[d] for d in self.diagram.choices if d not in self.findings)

    def given(
        self, findings: Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> "DecisionBelief":
        """The belief with more evidence. Giving a decision fixes it."""
        diagram = self.diagram
        known = add_findings(self.findings, diagram.names, diagram.variables, findings, keywords)
        return DecisionBelief(self.model, known)

    def without(self, *variables: str) -> "DecisionBelief":
        """The belief with some findings withdrawn, or some decisions open again."""
        dropped = self.diagram.names.distinct_indexes(variables)
        return DecisionBelief(
            self.model, {v: finding for v, finding in self.findings.items() if v not in dropped}
        )

    def solve(self, utility: UtilityFunction | None = None) -> Solution:
        """The best policy for each open decision, and what following them is worth."""
        return Solution(appraise(self.diagram, self.diagram.posed(self.findings), utility))

    def expected_utilities(self, utility: UtilityFunction | None = None) -> Options:
        """Each option of the first open decision, with the later decisions played best."""
        problem = self.diagram.posed(self.findings)
        decision = decision_at_hand(self.diagram, problem)
        return Options(appraise(self.diagram, problem, utility), decision)

    def value_of_information(
        self,
        *variables: str | Iterable[str],
        before: str | None = None,
        utility: UtilityFunction | None = None,
    ) -> InformationValue:
        """The most that one would pay to see these variables, together, before a decision.

        That is the first open decision, unless `before` names another.
        """
        diagram = self.diagram
        asked, decision = self._to_see(variables, before)
        base = appraise(diagram, diagram.posed(self.findings), utility)
        return InformationValue.of(Comparison(base, asked, decision))

    def explain_solve(self, utility: UtilityFunction | None = None) -> "Worked":
        """The steps to the maximum expected utility, in exact fractions."""
        from priory.decisions.worked import risk, solving

        if utility is None:
            return solving.explain_solve(self.diagram, self.findings)
        return risk.explain_attitude(self.diagram, self.findings, utility, as_money=False)

    def explain_expected_utilities(self) -> "Worked":
        """The steps to each option's expected utility."""
        from priory.decisions.worked.solving import explain_expected_utilities

        return explain_expected_utilities(self.diagram, self.findings)

    def explain_value_of_information(
        self, *variables: str | Iterable[str], before: str | None = None
    ) -> "Worked":
        """The steps to the value of seeing these variables."""
        from priory.decisions.worked.information import explain_information

        return explain_information(self.diagram, self.findings, *self._to_see(variables, before))

    def explain_risk_profile(self, utility: UtilityFunction | None = None) -> "Worked":
        """The steps to the probability of each total under the best policies."""
        from priory.decisions.worked.risk import explain_risk_profile

        return explain_risk_profile(self.diagram, self.findings, utility)

    def explain_certainty_equivalent(self, utility: UtilityFunction) -> "Worked":
        """The steps to the sure total that is worth as much as the best policies."""
        from priory.decisions.worked.risk import explain_attitude

        return explain_attitude(self.diagram, self.findings, utility, as_money=True)

    def rank_observations(
        self,
        among: Iterable[str] | None = None,
        costs: Mapping[str, object] | None = None,
        *,
        before: str | None = None,
        utility: UtilityFunction | None = None,
    ) -> Ranking:
        """The value of seeing each variable alone, net of its cost, highest first."""
        decision = self.diagram.open_decision(self.findings, before)
        return rank(
            self.diagram, self.diagram.posed(self.findings), decision, among, costs, utility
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

        `parents` picks the row. The rest of a row of probabilities moves in proportion.
        """
        if not isinstance(parents, Mapping | None) or isinstance(state, Mapping):
            raise ModelError("Pick the row with parents={parent: state, ...}.")
        parameter = find_parameter(self.diagram, node, state, parents or {})
        return StableRange(self.diagram, self.findings, parameter, utility)

    def following(self, utility: UtilityFunction | None = None) -> "Belief":
        """The ordinary belief in which each open decision follows its best policy."""
        problem = self.diagram.posed(self.findings)
        return self._as_belief(appraise(self.diagram, problem, utility).solved.policies())

    def query(self, *variables: str, **options: Any) -> Any:
        """The distribution of some variables, if the open decisions follow their best policies."""
        diagram = self.diagram
        asked = diagram.names.distinct_indexes([*variables, options.get("by") or ()])
        is_open = any(
            diagram.last_cause[v] >= 0 and diagram.last_cause[v] not in self.findings for v in asked
        )
        return (self._played_best if is_open else self._undecided).query(*variables, **options)

    def marginals(self, **options: Any) -> Any:
        """Every variable's distribution, if the open decisions follow their best policies."""
        return self._played_best.marginals(**options)

    def probability_of(self, event: Mapping[str, Any], *or_events: Mapping[str, Any]) -> float:
        """The probability that at least one event holds, under the best policies."""
        return self._played_best.probability_of(event, *or_events)

    def sample(self, n: int, seed: int | None = None, *, backend: str | None = None) -> Any:
        """A frame of `n` independent cases, in which the best policies are followed."""
        return self._played_best.sample(n, seed, backend=backend)

    @property
    def probability(self) -> float:
        """The probability of the findings, given the decisions that have been made."""
        return self._undecided.probability

    @property
    def log_probability(self) -> float:
        """Its logarithm, which is -inf only if they are impossible."""
        return self._undecided.log_probability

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
        decision = self.diagram.open_decision(self.findings, before)
        check_observable(self.diagram, asked, decision)
        return asked, decision

    def _as_belief(self, policies: Mapping[int, Any]) -> "Belief":
        from priory.networks.bayes_net import BayesNet

        made = {
            d: ((d,), np.asarray(f)) for d, f in self.findings.items() if d in self.diagram.choices
        }
        return BayesNet(self.diagram.as_tables({**made, **policies})).given(self.evidence)


class DecisionBelief(DecisionQuestions):
    """A decision network with evidence, and with its first decisions perhaps made."""

    def __init__(self, model: "DecisionNet", findings: Findings) -> None:
        model.diagram.check(findings)
        vars(self).update(_model=model, diagram=model.diagram, findings=findings)

    _model: "DecisionNet"

    @property
    def model(self) -> "DecisionNet":
        """The decision network."""
        return self._model

    def blocks(self) -> list[Block]:
        """What is known, and what is left to decide."""
        variables = self.diagram.variables
        known = listing(describe_finding(variables[v], f) for v, f in self.findings.items())
        left = listing(self.open_decisions)
        return [Paragraph(f"Given {known or 'nothing'}. Still to decide: {left or 'nothing'}.")]

    def __reduce__(self) -> tuple[Any, ...]:
        return DecisionBelief, (self._model, self.findings)
