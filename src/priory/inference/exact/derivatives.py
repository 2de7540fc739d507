"""How an answer depends on each finding and each parameter, from derivatives of the evidence."""

from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings
from priory.inference.exact.engine import Engine, engine_of, input_weights
from priory.inference.exact.passes import LOGS, PLAIN
from priory.inference.exact.plan import Plan, require_feasible, without_underflow
from priory.inference.exact.problem import restrict
from priory.inference.exact.questions import contradiction, is_small
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.exact.search import best_tree
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel

_CANCELLED = 1e-13  # A difference this small beside its terms is rounding.
_LARGEST_LOG = 690.0


class Split(NamedTuple):
    """Each array has two rows: with the target in the state, and with it in any other."""

    plan: Plan
    in_logs: bool
    totals: Floats
    derivatives: Floats
    """Of the totals, by each weight of the plan's inputs or by each entry of its tables."""


def split_derivatives(
    engine: Engine, findings: Findings, target: int, state: int, *, by_tables: bool
) -> Split:
    """Two passes each way, with no finding sliced in, so that derivatives at zeros are kept."""
    plan = _plan(engine, sorted({*findings, target}), by_tables)
    if not by_tables:  # No method estimates derivatives by the tables, so that is no advice.
        require_feasible(plan, None, PLAIN)
    plan.idle.append(plan.borrow())  # Refuse before laying it out.
    part = plan.layout.tables if by_tables else slice(0, plan.layout.tables.start)
    place = plan.input_places[target]
    first, last = plan.input_starts[place : place + 2]

    def both_sides(in_logs: bool) -> tuple[Split, float]:
        totals, derivatives = np.empty(2), np.empty((2, part.stop - part.start))
        values, arithmetic = (engine.log_values, LOGS) if in_logs else (engine.values, PLAIN)
        weights, codes, _ = input_weights(plan, findings, in_logs)
        sides = np.array((weights, weights))
        sides[0, first:last] = sides[1, first + state] = -np.inf if in_logs else 0
        sides[0, first + state] = weights[first + state]
        workspace = plan.borrow()
        for side in range(2):
            workspace.load(plan, plan.problem, values, in_logs)
            totals[side] = workspace.forward(plan, sides[side], codes, arithmetic)[0]
            workspace.backward(plan, at_zeros=True)
            derivatives[side] = workspace.memory[part]
        plan.idle.append(workspace)
        if (larger := max(totals.tolist())) == -np.inf:
            raise contradiction(engine, findings)
        return Split(plan, in_logs, totals, derivatives), larger

    return without_underflow(both_sides)


def _plan(engine: Engine, inputs: list[int], by_tables: bool) -> Plan:
    if is_small(engine):
        whole = engine.whole
        if not by_tables:
            return whole
        return engine.cached("tables", lambda: Plan(whole.problem, whole.tree, wants_tables=True))
    problem = restrict(
        engine.flat, ancestral_factors(engine.flat, inputs), engine.unobserved, inputs=inputs
    )

    def make() -> Plan:
        tree = best_tree(problem, 6)
        return Plan(
            problem, tree, wanted=problem.inputs[: 0 if by_tables else None], wants_tables=by_tables
        )

    return engine.cached(("split", by_tables, *inputs), make)


def withdrawals(
    engine: Engine, findings: Findings, target: int, state: int
) -> tuple[float, Floats]:
    """P(target = state) under all the findings, and then without each in turn.

    The total is linear in a finding's weights, so the sum of its derivatives by them is the
    total with all those weights at 1 (Darwiche, 2003).
    """
    plan, in_logs, totals, derivatives = split_derivatives(
        engine, findings, target, state, by_tables=False
    )
    add = np.logaddexp if in_logs else np.add
    sides = add.reduceat(derivatives, plan.input_starts[:-1], axis=1)
    own = plan.input_places[target]
    own_derivatives = derivatives[0, plan.input_starts[own] : plan.input_starts[own + 1]]
    sides[0, own] = own_derivatives[state]
    own_derivatives[state] = add.identity
    sides[1, own] = add.reduce(own_derivatives)
    asked = sides[:, [own, *(plan.input_places[variable] for variable in findings)]]
    asked[:, 0] = totals
    whole = add(asked[0], asked[1])
    answers = np.exp(asked[0] - whole) if in_logs else asked[0] / whole
    return float(answers[0]), answers[1:]


def slopes(network: Network, findings: Findings, target: int, state: int) -> tuple[float, Floats]:
    """P(target = state), and how it moves with each parameter as the rest of its row gives way.

    With A and B the totals in and out of the state, the answer A / (A + B) has the derivative
    (B dA - A dB) / (A + B)^2.
    """
    split = split_derivatives(engine_of(network), findings, target, state, by_tables=True)
    if split.in_logs:
        log_total = np.logaddexp(*split.totals)
        shares = split.totals - log_total
        rises, falls = np.exp(
            np.minimum(shares[::-1, None] + split.derivatives - log_total, _LARGEST_LOG)
        )
        answer = np.exp(shares[0])
    else:
        total = split.totals[0] + split.totals[1]
        rises, falls = (split.totals[::-1, None] / total / total) * split.derivatives
        answer = split.totals[0] / total
    free = np.zeros(len(network.flat.values) + 1)  # The spare place takes the plan's own ones.
    net = rises - falls
    free[split.plan.table_sources] = net * (np.abs(net) > _CANCELLED * rises)
    parameters = network.parameters
    free = parameters.derivatives(free[:-1])
    derivatives = np.empty(len(free))
    _move_in_proportion.sized(8 * len(free))(
        parameters.given, parameters.starts, parameters.sizes, free, derivatives
    )
    return float(answer), derivatives


@lean_kernel
def _move_in_proportion(
    values: Floats, value_starts: Ints, sizes: Ints, free: Floats, derivatives: Floats
) -> None:
    """From each entry's own derivative, take the weighted mean of the others' in its row."""
    for variable in range(len(sizes)):
        size = sizes[variable]
        for row in range(value_starts[variable], value_starts[variable + 1], size):
            largest = row
            for entry in range(row, row + size):
                largest = entry if values[entry] > values[largest] else largest
            # The largest is summed apart, so that taking it away cancels no digits.
            rest = rest_weighted = rest_plain = 0.0
            for entry in range(row, row + size):
                if entry != largest:
                    rest += values[entry]
                    rest_weighted += values[entry] * free[entry]
                    rest_plain += free[entry]
            for entry in range(row, row + size):
                if entry != largest:
                    weighted = rest_weighted + values[largest] * free[largest]
                    mean = (weighted - values[entry] * free[entry]) / (1 - values[entry])
                elif rest > 0:
                    mean = rest_weighted / rest
                else:
                    mean = rest_plain / (size - 1) if size > 1 else free[entry]
                is_rounding = abs(free[entry] - mean) <= _CANCELLED * abs(mean)
                derivatives[entry] = 0.0 if is_rounding else free[entry] - mean
