"""Bounds on what would have happened, over every mechanism that fits a network's tables.

The actual world and the supposed one share each variable's noise. So a variable whose parents
agree in both has one state, and otherwise its two rows may be coupled in any way. Taking the
worst and the best coupling of each variable in turn, children first, bounds the answer.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any, Protocol

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Findings, add_findings, finding_weights, label_findings, read_event
from priory.core.variable import Variable
from priory.display.blocks import Block, Paragraph
from priory.display.numbers import format_cell
from priory.display.showable import Showable
from priory.graphs.acyclic import closure
from priory.inference.factorisation import Network
from priory.networks.belief import Belief
from priory.networks.markov_net import MarkovNet
from priory.networks.network_model import NetworkModel
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError, NotIdentified, TooLarge

_MOST_ENTRIES = 4_000_000
_MOST_UNKNOWNS = 200_000  # In the linear program for variables with more than two states.
_SUPPOSED = "\0supposed"


class CausalModel(Protocol):
    """A Bayesian network whose arcs run from cause to effect."""

    network: Network
    undirected_edges: tuple[tuple[str, str], ...]

    def given(self, findings: Mapping[str, Any] | None = None, /) -> Belief:
        """The belief after seeing."""

    def do(self, settings: Mapping[str, Any] | None = None, /) -> NetworkModel:
        """The network after setting."""


@dataclass(frozen=True, repr=False)
class Bounds(Showable):
    """The least and the most that a probability can be."""

    low: float
    high: float

    def blocks(self) -> list[Block]:
        """The range, or the one number."""
        if self.low == self.high:
            return [Paragraph(f"Exactly {format_cell(self.low)}")]
        return [Paragraph(f"Between {format_cell(self.low)} and {format_cell(self.high)}")]


def counterfactual(
    net: CausalModel,
    event: Mapping[str, Any],
    do: Mapping[str, Any],
    given: Mapping[str, Any] | None,
) -> Bounds:
    """See `BayesNet.counterfactual`."""
    names, variables = net.network.names, net.network.variables
    if net.network.continuous:
        raise ModelError("Counterfactuals need a discrete network. Learn it with bins=.")
    after, actual = net.do(do), net.given(given)
    causes = {v: int(s) for v, s in add_findings({}, names, variables, do, {}).items()}
    known = add_findings({}, names, variables, given, {})
    changed = net.network.graph.with_descendants(causes)
    # Fréchet's bounds, among the cases with the findings that the intervention cannot change.
    same = label_findings(variables, {v: f for v, f in known.items() if v not in changed})
    chance = after.given(same).probability_of(event)
    if (log_evidence := actual.log_probability) == -math.inf:
        actual.mpe()  # It refuses, and names the findings that conflict.
    if changed.isdisjoint(known):
        return Bounds(chance, chance)
    twins = _Twins(net, causes, known, read_event(names, variables, event))
    try:
        low, high = (math.exp(twins.log_extreme(sign) - log_evidence) for sign in (1, -1))
    except TooLarge:
        scale = math.prod(np.max(f) for v, f in known.items() if v in changed and np.ndim(f))
        share = math.exp(log_evidence - net.given(same).log_probability) / scale
        low, high = 1 - (1 - chance) / max(share, 1e-300), chance / max(share, 1e-300)
    low, high = min(max(low, 0.0), 1.0), min(high, 1.0)
    return Bounds(high if math.isclose(low, high, rel_tol=1e-9) else low, high)


class _Twins:
    """The factors of both worlds."""

    def __init__(
        self, net: CausalModel, causes: dict[int, int], known: Findings, event: Findings
    ) -> None:
        self._net, self._causes, graph = net, causes, net.network.graph
        self._variables = variables = net.network.variables
        changed = graph.with_descendants(causes) - causes.keys()
        supposed = closure(changed.intersection(event), graph.parent_indexes, changed)
        shared = {p for v in supposed for p in graph.parent_indexes[v]}.union(event)
        self._actual = graph.with_ancestors((shared - changed - causes.keys()).union(known))
        self._twins = {
            v: Variable(variables[v].name + _SUPPOSED, variables[v].states) for v in supposed
        }
        self._coupled = supposed & self._actual
        for v in self._coupled:
            if unoriented := [edge for edge in net.undirected_edges if variables[v].name in edge]:
                raise NotIdentified(
                    f"The answer depends on the direction of {' - '.join(unoriented[0])}, "
                    "which the data could not tell. Accept the arcs with oriented().",
                    unoriented[0],
                )
        self._findings = [_weighing(variables[v], finding) for v, finding in known.items()]
        for v, finding in event.items():
            weights = _weighing(self._twins.get(v, variables[v]), finding)
            self._findings.append(
                weights.with_finding(variables[v], causes[v]) if v in causes else weights
            )

    def log_extreme(self, sign: int) -> float:
        """The least probability of the event and the evidence or, with a sign of -1, the most."""
        graph, factors, log_scale = self._net.network.graph, list(self._findings), 0.0
        below = graph.with_descendants(self._coupled)
        for v in reversed(graph.topological_order):
            axes = [self._variables[v]] * (v in self._actual)
            axes += [self._twins[v]] if v in self._twins else []
            tables = [self._table(v, axis) for axis in axes]
            if v not in below or not axes:
                factors += tables
                continue
            readers = [f for f in factors if any(axis in f.axes for axis in axes)]
            factors = [f for f in factors if not any(axis in f.axes for axis in axes)]
            scope = {axis for factor in (*readers, *tables) for axis in factor.axes}
            if math.prod(map(len, scope)) > _MOST_ENTRIES:
                raise TooLarge("The two worlds need too large a table.")
            if v in self._coupled:
                result = self._couple(v, reduce(mul, readers), tables, sign)
            else:
                result = reduce(mul, [*readers, *tables]).sum_out(axes[0].name)
            if not (largest := result.array.max()):
                return -math.inf
            log_scale += math.log(largest)
            factors.append(Factor.from_array(result.axes, np.asarray(result.array / largest)))
        constant = math.prod(float(factor.array) for factor in factors if not factor.axes)
        rest = [factor for factor in factors if factor.axes]
        if not constant or not all(factor.array.any() for factor in rest):
            return -math.inf
        return log_scale + math.log(constant) + (MarkovNet(rest).log_partition if rest else 0)

    def _table(self, v: int, axis: Variable) -> Factor:
        """A variable's table in the world of this axis."""
        factor = self._net.network.tables[v].factor
        if axis is self._variables[v]:
            return factor
        parents = self._net.network.graph.parent_indexes[v]
        axes = (*(self._twins.get(p, self._variables[p]) for p in parents), axis)
        factor = Factor.from_array(axes, factor.array)
        for p in self._causes.keys() & parents:
            factor = factor.with_finding(self._variables[p], self._causes[p])
        return factor

    def _couple(self, v: int, worth: Factor, tables: list[Factor], sign: int) -> Factor:
        """The extreme expectation of `worth` over a variable's two states."""
        pair = self._variables[v], self._twins[v]
        agree = Factor.from_array((), np.array(1.0))
        for p in self._net.network.graph.parent_indexes[v]:
            parent = self._variables[p]
            if p in self._causes:
                agree *= _weighing(parent, self._causes[p])
            elif p in self._twins:
                agree *= Factor.from_array((parent, self._twins[p]), np.eye(len(parent)))
        every = dict.fromkeys(axis for factor in (worth, *tables) for axis in factor.axes)
        rest, size = tuple(axis for axis in every if axis not in pair), len(pair[0])

        def rows(factor: Factor, last: tuple[Variable, ...]) -> Floats:
            shape = tuple(map(len, (*rest, *last)))
            spread = np.broadcast_to(factor.aligned((*rest, *last)), shape)
            return spread.reshape(-1, *(size for _ in last))

        costs, first, second = (
            rows(worth, pair),
            rows(tables[0], pair[:1]),
            rows(tables[1], pair[1:]),
        )
        value = np.einsum("nii,ni->n", costs, first)
        differ = rows(agree, ()) == 0
        value[differ] = sign * least_transport(sign * costs[differ], first[differ], second[differ])
        return Factor.from_array(rest, np.maximum(value, 0).reshape(tuple(map(len, rest))))


def least_transport(costs: Floats, first: Floats, second: Floats) -> Floats:
    """For each square of costs, their least expectation over joints with these two marginals."""
    count, size = first.shape
    if size == 2:  # One cell fixes the joint, and the best is at an end of its range.
        a, b = first[:, 0], second[:, 0]
        ends = []
        for both in (np.maximum(a - second[:, 1], 0), np.minimum(a, b)):
            joint = np.stack((both, a - both, b - both, first[:, 1] - (b - both)), axis=1)
            ends.append((costs.reshape(-1, 4) * np.maximum(joint, 0)).sum(axis=1))
        return np.asarray(np.minimum(*ends))
    if not count:
        return np.zeros(0)
    if count * size**2 > _MOST_UNKNOWNS:
        raise TooLarge("There are too many couplings to find.")
    from scipy import sparse
    from scipy.optimize import linprog

    scale = np.abs(costs).max(axis=(1, 2), keepdims=True) + 1e-300
    margins = np.vstack(
        (np.kron(np.eye(size), np.ones(size)), np.kron(np.ones(size), np.eye(size)))
    )
    solved = linprog(
        (costs / scale).ravel(),
        A_eq=sparse.kron(sparse.eye(count), margins[:-1]),  # The last follows from the others.
        b_eq=np.hstack((first, second[:, :-1])).ravel(),
        options={"presolve": False, "primal_feasibility_tolerance": 1e-10},
    )
    if not solved.success:
        raise TooLarge("The couplings could not be found.")
    # Any prices for the rows give a true bound, so the solver's rounding cannot break it.
    prices = solved.eqlin.marginals.reshape(count, -1)[:, :size] * scale[:, 0]
    others = (costs - prices[:, :, None]).min(axis=1)
    return np.asarray((prices * first).sum(axis=1) + (others * second).sum(axis=1))


def _weighing(variable: Variable, finding: Any) -> Factor:
    return Factor.from_array((variable,), finding_weights(finding, len(variable)))
