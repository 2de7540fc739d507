"""What the page asks about a model. Questions hold all the state, so answering changes nothing.

A question gives `findings` as pairs of positions, of a node and its state, and may name a `node`
and a `state` by position too. A continuous node has its number in place of a state.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

from priory.core.between import Between
from priory.core.findings import Likelihood
from priory.core.labels import Labels
from priory.core.numbers import read_number
from priory.core.variable import Names, Variable
from priory.decisions.decision_net import DecisionNet
from priory.display.html import to_html
from priory.networks.bayes_net import BayesNet
from priory.networks.markov_net import MarkovNet
from priory.pictures.picture import Picture
from priory.pictures.scene import amount
from priory.runtime.errors import ModelError
from priory.viewer import inspection

MOST_WORKED_VARIABLES = 20
_SHOWN_TESTS, _SHOWN_FINDINGS = 10, 30

Question = Mapping[str, Any]


class Answers:
    """One network, laid out once."""

    def __init__(self, net: BayesNet | MarkovNet | DecisionNet, title: str) -> None:
        self._net: Any = net
        self._title = title
        self._scene = net.scene()
        self._picture = Picture(self._scene)
        self._svg = self._picture.svg()
        self._names = Names(node.name for node in self._scene.nodes)
        self._is_decision = isinstance(net, DecisionNet)

    def description(self) -> dict[str, Any]:
        """The picture, and what each part of it stands for."""
        layout = self._picture.layout
        placed = zip(self._scene.nodes, layout.centres.round().tolist(), layout.shapes, strict=True)
        return {
            "title": self._title,
            "svg": self._svg,
            "box": layout.box,
            "nodes": [
                {"name": node.name, "title": node.title, "kind": node.kind, "states": node.labels}
                | {"x": x, "y": y, "width": shape.width, "height": shape.height}
                | {"isContinuous": node.has_density}
                for node, (x, y), shape in placed
            ],
            "arcs": [arc[:2] for arc in self._scene.arcs],
            "isDirected": self._scene.is_directed,
            "hasWorked": len(self._net.variables) <= MOST_WORKED_VARIABLES,
        }

    def link(self, evidence: Mapping[str, object], target: str | None) -> str:
        """The end of the address that opens the page with these findings and this target."""
        pairs = {}
        for name, finding in evidence.items():
            if isinstance(finding, set | Likelihood | Between):
                raise ModelError(
                    f"The page takes one state or number for each finding. Give {name} one."
                )
            labels, states = (
                self._scene.nodes[self._names.index(name)].labels,
                self._net.states(name),
            )
            pairs[name] = labels[states.index(finding)] if states else repr(finding)
        query = f"?{urlencode(pairs)}" if pairs else ""
        if target is None:
            return query
        return f"{query}#{urlencode({'target': self._variable(self._target(target))})}"

    def address(self, question: Question) -> dict[str, Any]:
        """The findings in an address's `query` and the target in its `fragment`, by position."""
        findings: list[tuple[int, float]] = []
        target, faults = None, []
        for name, text in parse_qsl(str(question.get("query", ""))):
            try:
                v = self._position(name)
                if self._scene.nodes[v].has_density:
                    findings.append((v, float(read_number(text, name))))
                    continue
                labels, variable = (
                    self._scene.nodes[v].labels,
                    Variable(name, self._net.states(name)),
                )
                findings.append((v, labels.index(text) if text in labels else variable.index(text)))
            except ModelError as fault:
                faults.append(f"{name}={text} is left out: {fault}")
        if name := dict(parse_qsl(str(question.get("fragment", "")))).get("target", ""):
            try:
                target = self._target(name)
            except ModelError as fault:
                faults.append(f"The target is left out: {fault}")
        return {"findings": findings, "target": target, "problem": " ".join(faults[:3])}

    def beliefs(self, question: Question) -> dict[str, Any]:
        """Every bar."""
        belief = self._belief(question)
        readout: dict[str, Any] = belief.readout()._asdict()
        if self._is_decision:
            readout["summary"] = f"Expected utility {amount(belief.solve().expected_utility)}"
        return readout

    def diagnosis(self, question: Question) -> dict[str, Any]:
        """The next best tests of a target, and what each finding does to one of its states."""
        belief, target = self._belief(question), self._variable(question.get("node"))
        self._target(target)
        made, tests = {}, None
        if self._is_decision:
            made = {decision.name: None for decision in self._net.decisions}
            tests = [name for name in belief.variables if name not in {*made, target}]
            tests = [name for name in tests if name not in belief.evidence]
            belief = belief.following()
        posterior, states = belief.query(target), belief.states(target)
        chosen = question.get("state")
        usual = Labels(states).find(True) if Labels(states).is_boolean else None
        chosen = usual if chosen is None else chosen
        state = posterior.mode if chosen is None else _at(states, chosen)
        if target in belief.evidence:
            return {"problem": f"{target} is observed. Withdraw that finding to diagnose it."}
        drivers = [row for row in belief.impact(target, state) if row.variable not in made]
        return {
            "state": states.index(state),
            "probability": float(posterior[state]),
            "tests": [
                (self._names.index(row.variable), row.bits)
                for row in belief.next_tests(target, among=tests)[:_SHOWN_TESTS]
                if row.bits > 1e-12
            ],
            "drivers": [
                (self._names.index(row.variable), row.without) for row in drivers[:_SHOWN_FINDINGS]
            ],
        }

    def node(self, question: Question) -> dict[str, Any]:
        """A node's table, its Markov blanket, and the nodes that the findings separate from it."""
        v = _at(range(len(self._scene.nodes)), question.get("node"))
        findings = self._findings(question)
        observed = {self._names.index(name) for name in findings}
        blanket, separated = inspection.neighbourhood(self._net, self._scene, v, observed)
        table = inspection.table_of(self._net, self._scene.nodes[v], findings)
        return {"table": to_html(table), "blanket": blanket, "separated": separated}

    def worked(self, question: Question) -> dict[str, Any]:
        """The steps to a chance node's posterior or, for any other node, to the best policy."""
        if len(self._net.variables) > MOST_WORKED_VARIABLES:
            raise ModelError(f"Steps are shown for up to {MOST_WORKED_VARIABLES} variables.")
        belief, node = self._belief(question), _at(self._scene.nodes, question.get("node"))
        if node.kind != "chance":
            worked = belief.explain_solve()
        else:
            worked = (belief.following() if self._is_decision else belief).explain(node.name)
        return {"html": to_html(worked.blocks())}

    def _position(self, name: str) -> int:
        self._net.states(name)  # Refuses a utility, which has none.
        return self._names.index(name)

    def _target(self, name: str) -> int:
        if self._scene.nodes[v := self._position(name)].has_density:
            raise ModelError(f"{name} is continuous, and a target needs states.")
        return v

    def _variable(self, position: object) -> str:
        return str(_at(self._net.variables, position))

    def _findings(self, question: Question) -> dict[str, object]:
        pairs = question.get("findings", [])
        if not isinstance(pairs, list) or any(type(p) is not list or len(p) != 2 for p in pairs):
            raise ModelError("Findings are pairs of positions: a node's, and its state's.")
        named = [(self._variable(v), state) for v, state in pairs]
        return {
            name: _at(states, state) if (states := self._net.states(name)) else state
            for name, state in named
        }

    def _belief(self, question: Question) -> Any:
        return self._net.given(self._findings(question))


def _at(items: Any, position: object) -> Any:
    if type(position) is not int or not 0 <= position < len(items):
        raise ModelError("The page does not match the model. Reload it.")
    return items[position]
