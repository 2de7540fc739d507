"""What the page asks about a model. Questions hold all the state, so answering changes nothing.

A question gives its `findings` as the query of an address, and may name a `node` and a `state`.
"""

import base64
import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode

import numpy as np

from priory.core.between import Between
from priory.core.variable import Continuous, Names, Variable
from priory.decisions.decision_net import DecisionNet
from priory.display.html import to_html
from priory.inference.anytime.method import Anytime
from priory.inference.method import Method
from priory.pictures.scene import Point, amount, percentages
from priory.runtime.errors import ImpossibleEvidence, ModelError, TooLarge
from priory.runtime.settings import hurried
from priory.viewer import inspection
from priory.viewer.addresses import (
    Spelled,
    join_query,
    read_spelled,
    read_state,
    spell,
    split_query,
)
from priory.viewer.boards import Board, blank_scene
from priory.viewer.questions import Question, Reply, field, texts

MOST_WORKED_VARIABLES = 20
SECONDS = 2
"""How long an estimate may take, if nobody has said."""
_PATIENCE = 20
"""The most seconds that a click is expected to wait for an exact answer."""
_SHOWN_TESTS, _SHOWN_FINDINGS, _SHOWN_FAULTS = 10, 30, 8


class Answers:
    """One network, or None for one with no node yet."""

    def __init__(
        self, net: Any, method: Method[Any] | None = None, places: Mapping[str, Point] | None = None
    ) -> None:
        self._is_decision = isinstance(net, DecisionNet)
        if method is not None and self._is_decision:
            raise ModelError("A decision network is solved exactly. Leave the method out.")
        self._declared, self._method = net, method
        self._board = Board(blank_scene(net), places)
        self._scene = self._board.scene
        self._names = Names(node.name for node in self._scene.nodes)
        # Policies, steps and refusals must call each node what its card does.
        counts = Counter(node.title for node in self._scene.nodes)
        self._titles = {
            name: title if counts[title] == 1 else f"{title} ({name})"
            for name, title, *_ in self._scene.nodes
        }
        self._untitled = {title: name for name, title in self._titles.items()}

    def answer(self, topic: str, question: Question) -> Reply:
        """The reply on a topic: an estimate, where an exact one is too large or too slow."""
        if topic == "address":
            return self._address(question)
        topics: dict[str, Callable[[Any, Question], Reply]] = {
            "beliefs": self._beliefs,
            "overview": self._overview,
            "explanation": self._explanation,
            "diagnosis": self._diagnosis,
            "node": self._node,
            "worked": self._worked,
            "export": self._export,
        }
        if topic not in topics:
            raise ModelError(f"This page answers no question about {topic}.")
        if self._declared is None:
            return {"problem": "Double-click the canvas to add the first node.", "isHint": True}
        try:
            belief = self._net.given(self._findings(question))
            if self._method is not None:
                return topics[topic](belief.using(self._method), question)
            if self._is_decision:
                return topics[topic](belief, question)
            with suppress(TooLarge), hurried(_PATIENCE):
                return topics[topic](belief, question)
            return topics[topic](belief.using(Anytime(SECONDS)), question)
        except ImpossibleEvidence as refusal:
            culprits = [self._untitled[title] for title in refusal.findings]
            return {"problem": str(refusal), "contradiction": culprits}

    def description(self, question: Question) -> Reply:
        """The model, with its drawing unless that is `drawn` already."""
        collapsed = set(texts(question, "collapsed"))
        is_drawn = question.get("drawn") == self._board.key(collapsed)
        return {
            "isDirected": self._scene.is_directed,
            "hasWorked": self._has_worked,
            "hasFaults": self._has_faults,
        } | ({} if is_drawn else {"drawing": self._board.drawing(collapsed)})

    def link(self, evidence: Mapping[str, object], target: str | None, state: object = None) -> str:
        """The end of the address that opens the page with these findings and this target."""
        query = f"?{self.query_of(evidence)}" if evidence else ""
        if target is None:
            return query
        variable = self._target(target)
        aim = {"state": spell(variable, state)[0]} if state is not None else {}
        return f"{query}#{urlencode({'target': variable.name} | aim)}"

    def query_of(self, evidence: Mapping[str, object]) -> str:
        """Those of these findings that fit the model, as an address spells them."""
        spelled = {}
        for name, finding in evidence.items():
            with suppress(ModelError):
                variable = self._variable(name)
                spelled[variable.name] = spell(variable, finding)
        return join_query(spelled)

    @cached_property
    def _net(self) -> Any:
        changes = {name: title for name, title in self._titles.items() if name != title}
        return self._declared.rename(changes) if changes else self._declared

    @property
    def _has_worked(self) -> bool:
        return sum(node.kind != "utility" for node in self._scene.nodes) <= MOST_WORKED_VARIABLES

    @property
    def _has_faults(self) -> bool:
        return hasattr(self._declared, "roles") and bool(self._declared.roles.faults)

    def _address(self, question: Question) -> Reply:
        """What fits the model of an address's `query` and of the target in its `fragment`."""
        findings: Spelled = {}
        faults, target, state = [], None, None
        for name, given in split_query(field(question, "query", str, "")).items():
            try:
                variable = self._variable(name)
                finding = read_spelled(variable, given)
                if not self._is_decision:  # There, whether one is allowed depends on the others.
                    self._declared.given({variable.name: finding})
                findings[variable.name] = spell(variable, finding)
            except ModelError as fault:
                faults.append(f"{name}={','.join(given)} is left out: {fault}")
        aim = dict(parse_qsl(field(question, "fragment", str, "")))
        try:
            if "target" in aim:
                target = (variable := self._target(aim["target"])).name
                if "state" in aim:
                    [state] = spell(variable, read_state(variable, aim["state"]))
        except ModelError as fault:
            faults.append(f"The target{' state' * bool(target)} is left out: {fault}")
        notice = " ".join(faults[:3])
        return {"findings": [*findings.items()], "target": target, "state": state, "notice": notice}

    def _beliefs(self, belief: Any, _: Question) -> Reply:
        """Every bar."""
        reply: Reply = belief.readout()._asdict() | {"summary": "", "estimate": ""}
        if self._is_decision:
            reply["summary"] = f"Expected utility {amount(belief.solve().expected_utility)}"
        elif errors := [
            float(np.max(each.standard_error))
            for each in belief.marginals().values()
            if _is_estimate(each) and each.axes[0].states
        ]:
            most = f"{100 * max(errors):.2g}"
            reply["estimate"] = f"These are estimates, with standard errors of up to {most} points."
        return reply

    def _overview(self, belief: Any, _: Question) -> Reply:
        """The probability of the findings, and the likeliest faults."""
        faults = list(belief.faults()) if self._has_faults else []
        lines = []
        for row in faults[:_SHOWN_FAULTS]:
            [figure] = percentages(np.array([row.probability]))
            figure = "≈" * _is_estimate(belief.query(row.variable)) + figure
            lines.append((*self._stated(row.variable, row.state), float(row.probability), figure))
        probability = ""
        if belief.evidence:
            has_numbers = any(not belief.states(title) for title in belief.evidence)
            what = "Density" if has_numbers else "Probability"
            probability = f"{what} of the findings {_equals(belief.log_probability)}"
        return {"probability": probability, "faults": lines, "moreFaults": len(faults) - len(lines)}

    def _explanation(self, belief: Any, _: Question) -> Reply:
        """The likeliest joint state of all that is not observed."""
        belief = belief.following() if self._is_decision else belief
        best = belief.mpe()
        states = [self._stated(*pair) for pair in best.states.items()]
        if not best.is_optimal:
            return {"states": states, "caption": "The best found in the time; not proved the best."}
        caption = "The likeliest states, taken together."
        if all(map(belief.states, best.states)):
            total = belief.log_probability
            chance = _equals(best.log_probability - total, _is_estimate(total))
            caption += f" Given the findings, their probability {chance}."
        return {"states": states, "caption": caption}

    def _diagnosis(self, belief: Any, question: Question) -> Reply:
        """The next best tests of a target, and what each finding does to one of its states."""
        variable = self._target(field(question, "node", str))
        target, made, tests = self._titles[variable.name], set(), None
        if target in belief.evidence:
            return {"problem": f"{target} is observed. Withdraw that finding to diagnose it."}
        if self._is_decision:
            made = {decision.name for decision in self._net.decisions}
            known = {*made, target, *belief.evidence}
            tests = [name for name in belief.variables if name not in known]
            belief = belief.following()
        posterior = belief.query(target)
        if question.get("state") is not None:
            state = read_state(variable, field(question, "state", str))
        elif self._has_faults and variable.name in self._declared.roles.faults:
            state = self._declared.roles.faults[variable.name][0]
        else:
            state = read_state(variable, "true") if variable.labels.is_boolean else posterior.mode
        drivers = [row for row in belief.impact(target, state) if row.variable not in made]
        return {
            "state": spell(variable, state)[0],
            "probability": float(posterior[state]),
            "isEstimate": _is_estimate(posterior),
            "tests": [
                (self._untitled[row.variable], row.bits, row.cost)
                for row in belief.next_tests(target, among=tests)[:_SHOWN_TESTS]
                if row.bits > 1e-12
            ],
            "drivers": [(self._untitled[r.variable], r.without) for r in drivers[:_SHOWN_FINDINGS]],
            "moreDrivers": len(drivers[_SHOWN_FINDINGS:]),
        }

    def _node(self, belief: Any, question: Question) -> Reply:
        """A node's table, its Markov blanket, and the nodes that the findings separate from it."""
        v, names = self._names.index(field(question, "node", str)), self._names.labels
        given = split_query(field(question, "findings", str, ""))
        hard = {self._names.index(name) for name, each in given.items() if self._is_one(name, each)}
        soft = set(self._names.indexes(list(given))) - hard
        blanket, separated = inspection.neighbourhood(self._net, self._scene, v, hard, soft)
        node = self._scene.nodes[v]._replace(name=self._titles[names[v]])
        return {
            "table": "".join(map(to_html, inspection.tables_of(self._net, node, belief))),
            "blanket": [names[each] for each in blanket],
            "separated": [names[each] for each in separated],
        }

    def _worked(self, belief: Any, question: Question) -> Reply:
        """The steps to a chance node's posterior or, for any other node, to the best policy."""
        if not self._has_worked:
            raise ModelError(f"Steps are shown for up to {MOST_WORKED_VARIABLES} variables.")
        node = self._scene.nodes[self._names.index(field(question, "node", str))]
        if node.kind != "chance":
            worked = belief.explain_solve()
        else:
            belief = belief.following() if self._is_decision else belief
            worked = belief.explain(self._titles[node.name])
        return {"html": to_html(worked.blocks())}

    def _export(self, belief: Any, question: Question) -> Reply:
        """The picture with its bars, as a file."""
        picture = self._board.picture(set(texts(question, "collapsed")), belief.readout())
        content = picture.png() if question.get("format") == "png" else picture.svg().encode()
        return {"base64": base64.b64encode(content).decode()}

    def _variable(self, name: str) -> Variable:
        node = self._scene.nodes[self._names.index(name)]
        if node.has_density:
            return Continuous(node.name)
        return Variable(node.name, self._declared.states(node.name))  # A utility is refused.

    def _target(self, name: str) -> Variable:
        if (variable := self._variable(name)).is_continuous:
            raise ModelError(f"{name} is continuous, and a target needs states.")
        return variable

    def _is_one(self, name: str, spelled: list[str]) -> bool:
        """Whether a finding is one state or one number."""
        finding = read_spelled(self._variable(name), spelled)
        return len(spelled) == 1 and not isinstance(finding, Between)

    def _stated(self, title: str, state: Any) -> tuple[str, str]:
        variable = self._variable(self._untitled[title])
        return variable.name, amount(state) if variable.is_continuous else spell(variable, state)[0]

    def _findings(self, question: Question) -> dict[str, object]:
        given = split_query(field(question, "findings", str, ""))
        pairs = zip(map(self._variable, given), given.values(), strict=True)
        return {self._titles[v.name]: read_spelled(v, spelled) for v, spelled in pairs}


def _is_estimate(answer: Any) -> bool:
    if isinstance(answer, float):
        return bool(getattr(answer, "standard_error", 0))
    return not getattr(answer, "is_exact", True)


def _equals(log: float, is_estimate: bool = False) -> str:
    """A number from its logarithm, after its sign, even if it is too small for a float."""
    sign = "≈" if is_estimate or _is_estimate(log) else "="
    if abs(log) < 700 or math.isinf(log):
        return f"{sign} {math.exp(log):.4g}"
    power, rest = divmod(log / math.log(10), 1)
    return f"{sign} {10**rest:.4g}e{power:.0f}"
