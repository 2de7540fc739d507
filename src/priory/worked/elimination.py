"""Variable elimination, factor by factor."""

import operator
from collections.abc import Sequence
from functools import reduce

from priory.core.errors import TooLarge, listing
from priory.core.evidence import Findings, describe_finding, finding_weights, observed_states
from priory.core.factor import Factor
from priory.core.network import Network
from priory.display.blocks import Block, Paragraph
from priory.exact.elimination import Elimination, buckets
from priory.exact.engine import engine_of
from priory.exact.questions import joint_by, joint_problem
from priory.worked.solution import Step, Worked

_MOST_OPERATIONS = 100_000


def explain_elimination(
    network: Network, findings: Findings, targets: Sequence[int], method: Elimination
) -> Worked:
    """The posterior of the targets, in exact fractions, with every factor on the way."""
    engine, names = engine_of(network), network.names.labels
    plan = method.plan(network, joint_problem(engine, findings, targets))
    if plan.operations > _MOST_OPERATIONS:
        message = "This question is too large to show step by step. Ask it with query."
        raise TooLarge(message, plan.operations, _MOST_OPERATIONS)
    joint_by(engine, plan, plan.problem, findings, targets)  # This refuses impossible findings.

    observed = observed_states(findings)
    ancestral = network.graph.with_ancestors([*targets, *findings])
    tables = _connected(network, ancestral, observed, targets)
    factors = [network.factor_given(v, observed, exact=True) for v in tables]
    origins = [f"from the table of {names[v]}" for v in tables]
    for v in findings:
        if v in targets or (v in tables and v not in observed):
            finding = findings[v]
            weights = (
                finding_weights(finding, len(network.variables[v]))
                if isinstance(finding, int)
                else finding
            )
            factors.append(Factor.from_array((network.variables[v],), weights).exact())
            origins.append(f"from the finding on {names[v]}")
    planned = plan.problem.variables[plan.tree.order].tolist()
    order = [names[v] for v in planned if v in tables and v not in targets]

    asked = ", ".join(names[v] for v in targets)
    given = ", ".join(describe_finding(network.variables[v], f) for v, f in findings.items())
    question = f"P({asked} | {given})" if given else f"P({asked})"
    steps = [
        Step("Question", (Paragraph(f"Find {question} by variable elimination."),)),
        _dropped(network, ancestral, set(tables), findings),
        Step(
            "Factors",
            tuple(b for n, o in enumerate(origins) for b in _show(n, factors[n], f", {o}")),
        ),
    ]
    remaining = dict(enumerate(factors))
    for number, bucket in enumerate(buckets(factors, order), start=len(factors)):
        terms = " × ".join(_name(key, remaining.pop(key)) for key in bucket.joined)
        remaining[number] = bucket.result
        shown = _show(number, bucket.result, f" = sum over {bucket.variable} of {terms}")
        steps.append(Step(f"Eliminate {bucket.variable}", shown))
    axes = tuple(network.variables[v] for v in targets)
    product = Factor.from_array(axes, reduce(operator.mul, remaining.values()).aligned(axes))
    terms = " × ".join(_name(*item) for item in remaining.items())
    steps.append(Step("Multiply what remains", (Paragraph(terms), *product.blocks())))
    answer = product.normalized()
    steps.append(Step("Normalise", (Paragraph(question), *answer.blocks())))
    return Worked(tuple(steps), answer.to_dict())


def _connected(
    network: Network, ancestral: set[int], observed: dict[int, int], targets: Sequence[int]
) -> list[int]:
    """The tables that a chain of shared hidden variables ties to the targets."""
    tables: set[int] = set()
    frontier = [v for v in targets if v not in observed]
    seen = set(frontier)
    while frontier:
        variable = frontier.pop()
        for table in ancestral.intersection((variable, *network.graph.child_indexes[variable])):
            tables.add(table)
            frontier += [v for v in network.scopes[table] if v not in observed and v not in seen]
            seen.update(network.scopes[table])
    return sorted(tables)


def _dropped(network: Network, ancestral: set[int], used: set[int], findings: Findings) -> Step:
    names = network.names.labels
    reasons = {
        "neither asked about, observed, nor an ancestor of those, so summing out gives 1": [
            name for v, name in enumerate(names) if v not in ancestral
        ],
        "cut off from the question, so normalising cancels it": [
            names[v] for v in sorted(ancestral - used - findings.keys())
        ],
    }
    notes = [f"Drop {listing(dropped)}: {why}." for why, dropped in reasons.items() if dropped]
    return Step("Irrelevant variables", tuple(map(Paragraph, notes or ["There are none."])))


def _name(number: int, factor: Factor) -> str:
    return f"f{number + 1}({', '.join(factor.variables)})"


def _show(number: int, factor: Factor, origin: str) -> tuple[Block, ...]:
    return (Paragraph(_name(number, factor) + origin), *factor.blocks())
