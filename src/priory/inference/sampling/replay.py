"""The samplers one draw at a time, in exact fractions, for worked solutions.

A draw takes one uniform number for each unobserved variable, in topological order, and each picks
the first state whose cumulative probability exceeds it. With `seeded_numbers`, these are the very
draws that a query makes. For rejection sampling, draw with no findings.

A Gibbs sweep picks in the same way, with one number for each variable that it redraws.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Findings, finding_weights
from priory.core.numbers import Number, exact, exact_array
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.forward import block_size
from priory.inference.sampling.gibbs import Chains
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.errors import ModelError

States = Mapping[int, int] | Sequence[int]
"""The position of each variable's state, by the position of the variable."""


class Pick(NamedTuple):
    """How one variable of a draw got its state."""

    variable: int
    row: Numbers
    """Its distribution, given its parents and any finding on it."""
    uniform: Number | None
    """The number that picked the state, or None if that was observed."""
    state: int
    weight: Fraction
    """What its finding multiplies the draw's weight by."""


class Redraw(NamedTuple):
    """One variable's turn in a Gibbs sweep."""

    variable: int
    tables: list[int]
    summed: tuple[int, ...] = ()
    """The variables that are tied to it and are still to be drawn."""


class Redrawn(NamedTuple):
    """How a variable got its new state."""

    redraw: Redraw
    given: dict[int, int]
    """The states that its distribution depends on."""
    terms: list[Numbers]
    """What is multiplied, each with an axis for the variable and then for each one summed."""
    products: Numbers
    row: Numbers
    uniform: Number
    state: int


def seeded_numbers(
    network: Network, findings: Findings, n: int, seed: int
) -> Iterator[list[float]]:
    """The uniform numbers of each of a seed's `n` draws."""
    rows = len(network.variables) - sum(isinstance(f, int) for f in findings.values())
    uniforms, size = Uniforms(seed), block_size(network)
    for block, first in zip(count(), range(0, n, size)):
        yield from uniforms.split_block(block, rows, min(size, n - first)).floats().T.tolist()


def replay_draw(network: Network, findings: Findings, numbers: Iterable[Number]) -> list[Pick]:
    """One draw, from the next uniform numbers. Its weight is the product of its choices'."""
    remaining = iter(numbers)
    states: dict[int, int] = {}
    choices = []
    for variable in network.graph.topological_order:
        row = table_row(network, variable, states)
        finding, uniform = findings.get(variable), None
        if isinstance(finding, int):
            states[variable], weight = finding, row[finding]
        else:
            row = row * likelihoods(network, findings, variable)
            weight = row.sum()
            row = row / (weight or 1)
            uniform = next(remaining, None)
            if uniform is None:
                raise ModelError(
                    f"The uniform numbers run out at {network.variables[variable].name}."
                )
            states[variable] = pick(row, uniform) if weight else 0
        choices.append(Pick(variable, row, uniform, states[variable], weight))
    return choices


def weight_terms(network: Network, findings: Findings, states: States) -> dict[int, Fraction]:
    """What each finding contributes to the likelihood weight of a given sample."""
    return {
        v: (table_row(network, v, states) * likelihoods(network, findings, v)).sum()
        for v in network.graph.topological_order
        if v in findings
    }


def blanket_terms(network: Network, variable: int, states: States) -> dict[int, Numbers]:
    """The entry of the variable's table, and of each child's, for each of the variable's states."""
    given = dict(states if isinstance(states, Mapping) else enumerate(states))
    cases = [given | {variable: own} for own in range(len(network.variables[variable]))]
    return {
        v: np.array([table_row(network, v, case)[case[v]] for case in cases], object)
        for v in (variable, *network.graph.child_indexes[variable])
    }


def single_redraws(network: Factorisation, variables: Iterable[int]) -> list[Redraw]:
    """The textbook's sweep: each variable in turn, from every table that mentions it."""
    mentions = _mentions(network, range(len(network.scopes)))
    return [Redraw(v, mentions[v]) for v in variables]


def seeded_sweeps(
    network: Factorisation,
    findings: Findings,
    wanted: Sequence[int],
    chains: Chains,
    seed: int,
    sweeps: int,
) -> tuple[list[Redraw], Floats]:
    """The sweep that a query makes, and a row of numbers for each of its first chain's first."""
    length, below = min(sweeps, chains.stretch), []
    numbers, tables = chains.numbers(0, 0, length), set(range(len(network.scopes)))
    if isinstance(network, Network):
        order, tables = network.graph.topological_order, network.graph.with_ancestors(findings)
        needed = network.graph.with_ancestors(wanted) - tables
        if slots := [slot for slot, v in enumerate(order) if v in needed]:
            below = [Redraw(order[slot], [order[slot]]) for slot in slots]
            more = Uniforms(seed).split_block((0, 0, 1), len(order), length).floats()
            numbers = np.hstack([numbers, more[slots].T])
    mentions = _mentions(network, sorted(tables))
    redraws = [
        Redraw(v, sorted({t for u in block[i:] for t in mentions[u]}), tuple(block[i + 1 :]))
        for block in chains.schedule.blocks
        for i, v in enumerate(block)
    ]
    return redraws + below, numbers


def replay_sweep(
    network: Factorisation,
    findings: Findings,
    redraws: Sequence[Redraw],
    states: dict[int, int],
    numbers: Iterable[Number],
) -> list[Redrawn]:
    """One sweep, which changes `states`."""
    drawn = []
    for redraw, uniform in zip(redraws, numbers, strict=True):
        free = (redraw.variable, *redraw.summed)
        axes = tuple(network.variables[v] for v in free)
        blanket = {v for table in redraw.tables for v in network.scopes[table]}.difference(free)
        given = {v: states[v] for v in sorted(blanket)}
        factors = [network.factor_given(table, given, True) for table in redraw.tables]
        factors += [
            Factor.from_array((axis,), likelihoods(network, findings, v))
            for v, axis in zip(free, axes, strict=True)
            if v in findings or not factors
        ]
        terms = [np.broadcast_to(f.aligned(axes), list(map(len, axes))) for f in factors]
        products = np.prod(terms, axis=0).reshape(len(axes[0]), -1).sum(axis=1)
        if not products.any():
            raise ModelError(
                f"No state of {axes[0].name} is possible beside the others. Start from another."
            )
        row = products / products.sum()
        state = states[redraw.variable] = pick(row, uniform)
        drawn.append(Redrawn(redraw, given, terms, products, row, uniform, state))
    return drawn


def _mentions(network: Factorisation, tables: Iterable[int]) -> dict[int, list[int]]:
    mentions = defaultdict(list)
    for table in tables:
        for variable in network.scopes[table]:
            mentions[variable].append(table)
    return mentions


def pick(row: Iterable[Fraction], uniform: Number) -> int:
    """The first state whose cumulative probability exceeds the number."""
    if not 0 <= uniform < 1:
        raise ModelError(f"A uniform number must be at least 0 and below 1, not {uniform}.")
    mark = exact(uniform)
    return sum(total <= mark for total in accumulate(row))


def table_row(network: Network, variable: int, states: States) -> Numbers:
    """The variable's distribution for its parents' states."""
    parents = [states[parent] for parent in network.graph.parent_indexes[variable]]
    return network.tables[variable].factor_given([*parents, None], exact=True).array


def likelihoods(network: Factorisation, findings: Findings, variable: int) -> Numbers:
    """The weight that the variable's finding gives each state; 1 if it has none."""
    size = len(network.variables[variable])
    finding = findings.get(variable, np.ones(size))
    is_numbers = not isinstance(finding, int) and finding.dtype != bool
    return exact_array(finding if is_numbers else finding_weights(finding, size))  # type: ignore[arg-type]
