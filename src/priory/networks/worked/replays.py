"""Samples to explain: from a seed, from the user's uniform numbers, or as the user lists them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Findings, add_findings, observed_states
from priory.core.numbers import Number, exact, read_number
from priory.core.tabulation import stated
from priory.core.variable import Variable
from priory.display.formulas import Math, math
from priory.display.notation import Signed
from priory.display.numbers import Numeral, short_decimal
from priory.display.worked import require
from priory.display.working import commas
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.forward import block_size
from priory.inference.sampling.replay import (
    Pick,
    likelihoods,
    pick,
    replay_draw,
    seeded_numbers,
    weight_terms,
)
from priory.inference.sampling.uniforms import Uniforms
from priory.inference.sampling.weighting import acceptance_numbers
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing

MOST_LOOKUPS = 30_000
"""How many variables and parents are read, over all draws, in fractions."""

PICKING = "A number picks the first state whose cumulative probability exceeds it."


class ShownDraw(NamedTuple):
    """One draw."""

    states: dict[int, int]
    choices: list[Pick]
    """How each state was picked, if that is known."""


def lookups(network: Network) -> int:
    """The cost of one draw. A long row counts as several variables."""
    return sum(len(table.parents) + 1 + len(table.states) // 4 for table in network.tables)


def most_samples(network: Network) -> int:
    """How many draws are replayed in fractions."""
    return max(1, MOST_LOOKUPS // lookups(network))


def from_seed(network: Network, fixed: Findings, n: int, seed: int, first: int) -> list[ShownDraw]:
    """The first of the `n` draws that a query makes."""
    rows = islice(seeded_numbers(network, fixed, n, seed), first)
    return [_replayed(network, fixed, row) for row in rows]


def from_uniforms(network: Network, fixed: Findings, uniforms: Any) -> list[ShownDraw]:
    """As many draws as the numbers make. They may be one flat list, or a list for each draw."""
    order = [v for v in network.graph.topological_order if not isinstance(fixed.get(v), int)]
    rows = read_uniforms(network, uniforms, order, most_samples(network), "sample")
    return [_replayed(network, fixed, row) for row in rows]


def read_uniforms(
    network: Factorisation, uniforms: Any, order: Sequence[int], most: int, what: str
) -> list[list[Number]]:
    """The user's numbers, in rows that have one for each variable of `order`."""
    width = len(order)
    items = _listed(uniforms, "uniforms", most * max(width, 1))
    rows = (item if np.ndim(item) else [item] for item in items)
    numbers = [read_number(number, "uniforms") for number in chain.from_iterable(rows)]
    if not width or len(numbers) % width or any(np.ndim(i) and len(i) != width for i in items):
        drawn = listing(network.names.labels[v] for v in order) or "no variable"
        raise ModelError(
            f"Each {what} takes {width} uniform numbers, for {drawn}, and there are "
            f"{len(numbers):,} in all. Give that many for each {what}."
        )
    require(len(numbers) // width, most, f"{what}s")
    return [numbers[i : i + width] for i in range(0, len(numbers), width)]


def from_list(network: Network, fixed: Findings, samples: Any, needed: set[int]) -> list[ShownDraw]:
    """The user's samples: mappings, rows in the declared order, or a frame."""
    if hasattr(samples, "iloc"):
        samples = samples.to_dict("records")
    elif hasattr(samples, "to_dicts") or hasattr(samples, "to_pylist"):
        samples = samples.to_dicts() if hasattr(samples, "to_dicts") else samples.to_pylist()
    made = []
    for number, sample in enumerate(_listed(samples, "samples", most_samples(network)), 1):
        what = f"Sample {number}"
        states = read_states(network, observed_states(fixed), sample, needed, what)
        for v in fixed:
            if not likelihoods(network, fixed, v)[states[v]]:
                raise DataError(
                    f"{what} disagrees with the finding on {network.names.labels[v]}. Likelihood "
                    "weighting holds the evidence fixed: correct the sample, or use Rejection."
                )
        made.append(ShownDraw(states, []))
    return made


def read_states(
    network: Factorisation, known: dict[int, int], given: Any, needed: set[int], what: str
) -> dict[int, int]:
    """A state for each needed variable, from a mapping or a full row, or else from `known`."""
    names = network.names
    if not isinstance(given, Mapping):
        if isinstance(given, str) or np.shape(given) != (len(names.labels),):
            raise DataError(
                f"{what} must be {{variable: state}}, or a state for each of "
                f"{listing(names.labels)}, not {given!r}."
            )
        given = dict(zip(names.labels, given, strict=True))
    states = known | observed_states(add_findings({}, names, network.variables, given, {}))
    if absent := sorted(needed - states.keys()):
        raise DataError(f"{what} needs one state for {listing(names.labels[v] for v in absent)}.")
    return states


def weights_of(network: Network, findings: Findings, sample: ShownDraw) -> list[Fraction]:
    """What each finding multiplies a sample's weight by, parents first."""
    if sample.choices:
        return [choice.weight for choice in sample.choices if choice.variable in findings]
    return list(weight_terms(network, findings, sample.states).values())


def acceptance(network: Network, findings: Findings, sample: ShownDraw) -> Fraction:
    """The chance that rejection sampling keeps a sample: 0 or 1, unless a finding is weighted."""
    weights = ((likelihoods(network, findings, v), sample.states[v]) for v in findings)
    return prod((own[state] / (own.max() or 1) for own, state in weights), start=Fraction(1))


def acceptance_marks(network: Network, n: int, seed: int) -> Iterator[float]:
    """The number that each of a seed's draws must beat to be kept."""
    size = block_size(network)
    for block, first in enumerate(range(0, n, size)):
        yield from acceptance_numbers(Uniforms(seed), block, min(size, n - first)).tolist()


def legible(uniform: Number, row: Iterable[Fraction]) -> Numeral:
    """A random number as it was typed, or else with the digits that it takes to pick its state."""
    if isinstance(uniform, Fraction):
        return Numeral(uniform, "", False) if uniform else Numeral(None, "0", False)
    if typed := short_decimal(exact(uniform)):
        return Numeral(None, typed, False)
    row = list(row)
    for places in range(4, 18):
        digits = f"{uniform:.{places}f}"
        if float(digits) < 1 and pick(row, Fraction(digits)) == pick(row, uniform):
            break
    return Numeral(None, digits, False)


def state_of(variable: Variable, state: int) -> object:
    """A state's label, which a notation may write as +a."""
    whole, label = stated(variable, state), variable.states[state]
    return Signed.of(str(label), whole.name, whole.is_true) if isinstance(whole, Signed) else label


def chances(variable: Variable, row: Iterable[Fraction]) -> Math:
    """Each state with its probability."""
    return commas(math("{}: {}", state_of(variable, i), p) for i, p in enumerate(row))


def _replayed(network: Network, fixed: Findings, numbers: Iterable[Number]) -> ShownDraw:
    choices = replay_draw(network, fixed, numbers)
    return ShownDraw({choice.variable: choice.state for choice in choices}, choices)


def _listed(items: Any, what: str, most: int) -> list[Any]:
    is_list = isinstance(items, Iterable) and not isinstance(items, str | Mapping)
    listed = list(islice(items, most + 1)) if is_list else []
    if not listed:
        raise ModelError(f"{what}= takes a list that is not empty, not {items!r}.")
    require(len(listed), most, f"or more {what}")
    return listed
