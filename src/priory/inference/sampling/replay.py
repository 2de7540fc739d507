"""The samplers one draw at a time, in exact fractions, for worked solutions.

A draw takes one uniform number for each unobserved variable, in topological order, and each picks
the first state whose cumulative probability exceeds it. With `seeded_numbers`, these are the very
draws that a query makes. For rejection sampling, draw with no findings.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, finding_weights
from priory.core.numbers import Number, exact, exact_array
from priory.inference.factorisation import Network
from priory.inference.sampling.forward import block_size
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Numbers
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


def likelihoods(network: Network, findings: Findings, variable: int) -> Numbers:
    """The weight that the variable's finding gives each state; 1 if it has none."""
    size = len(network.variables[variable])
    finding = findings.get(variable, np.ones(size))
    is_numbers = not isinstance(finding, int) and finding.dtype != bool
    return exact_array(finding if is_numbers else finding_weights(finding, size))  # type: ignore[arg-type]
