"""Diagnosis: which test to make next, and what drove an answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, label_finding, observed_states
from priory.core.labels import Label
from priory.core.numbers import read_count
from priory.core.ranking import Ranking, read_costs, written_cell
from priory.core.rows import true_index
from priory.core.variable import Names
from priory.inference.estimated import with_error
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method
from priory.inference.sampling.estimate import estimate_note
from priory.pictures.plots import plot_tornado
from priory.runtime.arrays import Ints
from priory.runtime.errors import ModelError


class NextTest(NamedTuple):
    """What observing a variable would tell about the target."""

    variable: str
    bits: float
    cost: float | None
    bits_per_cost: float | None


class Impact(NamedTuple):
    """What one finding does to the answer."""

    variable: str
    finding: object
    without: float
    """The answer with this finding withdrawn."""
    change: float
    """The answer, less `without`."""


class Slope(NamedTuple):
    """How the answer moves with P(variable = state | parents)."""

    variable: str
    parents: dict[str, Label]
    """For a noisy table: the one cause and its state, or nothing for the leak."""
    state: Label
    value: float
    derivative: float


class Sensitivities(Ranking[Slope]):
    """The parameters, ranked by how fast the answer moves with each."""

    def plot(self, most: int = 15, *, ax: Any = None) -> Any:
        """A tornado of the largest derivatives, on Matplotlib axes."""
        rows = self[: read_count(most, "most")]
        labels, slopes = list(map(self._subject, rows)), [row.derivative for row in rows]
        return plot_tornado(self.title, labels, slopes, ax)

    def _subject(self, row: Slope) -> str:
        return (
            f"P({row.variable}={row.state}{' | ' * bool(row.parents)}{written_cell(row.parents)})"
        )


def offered(
    names: Names,
    tests: Mapping[str, float],
    among: Iterable[str] | None,
    costs: Mapping[str, float] | None,
) -> tuple[Iterable[str] | None, Mapping[str, float] | None]:
    """The candidates and their costs: as asked for, and otherwise as the network's roles say."""
    if not tests:
        return among, costs
    asked = read_costs(names, {} if costs is None else costs, np.nan)
    prices = np.where(np.isnan(asked), read_costs(names, tests, 1.0), asked).tolist()
    return tests if among is None else among, dict(zip(names.labels, prices, strict=True))


def next_tests(
    model: Factorisation,
    findings: Findings,
    method: Method[Distribution],
    now: Sequence[Distribution],
    target: str,
    among: Iterable[str] | None,
    costs: Mapping[str, float] | None,
) -> Ranking[NextTest]:
    """The unobserved variables, by their mutual information with the target."""
    own, names = model.names.index(target), model.names.labels
    is_candidate = np.full(len(names), among is None)
    is_candidate[model.names.indexes(() if among is None else among)] = True
    measured = [v for v in model.continuous if v in findings and np.size(findings[v]) == 1]
    is_candidate[[own, *observed_states(findings), *measured]] = False
    candidates = is_candidate.nonzero()[0]
    prices = None if costs is None else read_costs(model.names, costs, 1.0)
    if prices is not None and prices.min() < 0:
        raise ModelError(f"The cost of {names[prices.argmin()]} cannot be negative.")
    prices = None if prices is None else prices[candidates]
    bits = worth = method.information(model, findings, own, now)[candidates]
    if prices is not None:
        with np.errstate(divide="ignore", over="ignore"):
            worth = np.divide(bits, prices, out=np.zeros(len(bits)), where=bits > 0)

    def row(place: int) -> NextTest:
        priced = (None, None) if prices is None else (prices.item(place), worth.item(place))
        return NextTest(names[candidates[place]], bits.item(place), *priced)

    fields = NextTest._fields[: 2 if prices is None else 4]
    title = f"Tests that would tell most about {names[own]}{estimate_note(now[own])}"
    return Ranking(worth, bits, row, fields, title)


def impact(
    model: Factorisation,
    findings: Findings,
    method: Method[Distribution],
    target: str,
    state: object,
) -> Ranking[Impact]:
    """The findings, by how far the answer moves when each is withdrawn."""
    own = model.names.index(target)
    code = model.variables[own].index(state)
    answer, without = method.withdrawals(model, findings, own, code)
    changes, given = answer - without, list(findings)

    def row(place: int) -> Impact:
        variable = model.variables[given[place]]
        finding = label_finding(variable, findings[given[place]])
        return Impact(variable.name, finding, without.item(place), changes.item(place))

    title = f"Findings that drive {describe_answer(model, own, code, answer)}"
    return Ranking(np.abs(changes), without, row, Impact._fields, title)


def sensitivity(
    model: Factorisation,
    findings: Findings,
    method: Method[Distribution],
    target: str,
    state: object,
) -> Sensitivities:
    """The parameters, by the derivative of the answer."""
    if not isinstance(model, Network):
        raise ModelError(
            "Sensitivity is to the rows of conditional tables, so it needs a BayesNet."
        )
    own = model.names.index(target)
    code = model.variables[own].index(state)
    answer, derivatives = method.slopes(model, findings, own, code)
    parameters, listed = model.parameters, _listed(model)

    def row(rank: int) -> Slope:
        place = listed.item(rank)
        table, number, column = parameters.locate(place)
        numbers = parameters.given.item(place), derivatives.item(place)
        return Slope(table.name, table.label_row(number), table.states[column], *numbers)

    title = f"Parameters that move {describe_answer(model, own, code, answer)}"
    return Sensitivities(
        np.abs(derivatives[listed]), derivatives[listed], row, Slope._fields, title
    )


def _listed(network: Network) -> Ints:
    """The parameters to list. In a row of two, one says all: true, or an effect, or the first."""
    parameters = network.parameters
    is_listed = np.ones(len(parameters.given), bool)
    for v in np.flatnonzero(parameters.sizes == 2).tolist():
        table = network.tables[v]
        other = (true_index(table.variable) != 1) if table.no_effect is None else table.no_effect
        is_listed[parameters.starts[v] + other : parameters.starts[v + 1] : 2] = False
    return is_listed.nonzero()[0]


def describe_answer(model: Factorisation, target: int, state: int, answer: float) -> str:
    """Such as "P(Pump=failed) = 0.2", for a title."""
    variable = model.variables[target]
    return f"P({variable.name}={variable.states[state]}) = {with_error(answer)}"
