"""The questions of diagnosis: which test next, and what drove the answer."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping

import numpy as np

from priory.core.arrays import Floats
from priory.core.errors import ModelError
from priory.core.evidence import Findings, label_finding, observed_states
from priory.core.network import Factorisation, Network
from priory.core.numbers import read_number
from priory.diagnosis.impact import withdrawals
from priory.diagnosis.information import mutual_information
from priory.diagnosis.sensitivity import slopes
from priory.display.numbers import format_float
from priory.exact.engine import engine_of
from priory.exact.questions import Posteriors
from priory.models.diagnoses import Impact, NextTest, Ranking, Sensitivities, Slope


def next_tests(
    model: Factorisation,
    findings: Findings,
    now: Posteriors,
    target: str,
    among: Iterable[str] | None,
    costs: Mapping[str, float] | None,
) -> Ranking[NextTest]:
    """The unobserved variables, by their mutual information with the target."""
    own, names = model.names.index(target), model.names.labels
    is_candidate = np.full(len(names), among is None)
    is_candidate[model.names.indexes(() if among is None else among)] = True
    is_candidate[[own, *observed_states(findings)]] = False
    candidates = is_candidate.nonzero()[0]
    prices = None if costs is None else _read_costs(model, costs)[candidates]
    bits = worth = mutual_information(engine_of(model), findings, now, own)[candidates]
    if prices is not None:
        with np.errstate(divide="ignore", over="ignore"):
            worth = np.divide(bits, prices, out=np.zeros(len(bits)), where=bits > 0)

    def row(place: int) -> NextTest:
        priced = (None, None) if prices is None else (prices.item(place), worth.item(place))
        return NextTest(names[candidates[place]], bits.item(place), *priced)

    return Ranking(f"Tests that would tell most about {names[own]}", worth, bits, row)


def impact(model: Factorisation, findings: Findings, target: str, state: object) -> Ranking[Impact]:
    """The findings, by how far the answer moves when each is withdrawn."""
    own = model.names.index(target)
    code = model.variables[own].index(state)
    answer, without = withdrawals(engine_of(model), findings, own, code)
    changes, given = answer - without, list(findings)

    def row(place: int) -> Impact:
        variable = model.variables[given[place]]
        finding = label_finding(variable, findings[given[place]])
        return Impact(variable.name, finding, without.item(place), changes.item(place))

    return Ranking(
        f"Findings that drive {_question(model, own, code, answer)}", changes, without, row
    )


def sensitivity(
    model: Factorisation, findings: Findings, target: str, state: object
) -> Sensitivities:
    """The parameters, by the derivative of the answer."""
    if not isinstance(model, Network):
        raise ModelError(
            "Sensitivity is to the rows of conditional tables, so it needs a BayesNet."
        )
    own = model.names.index(target)
    code = model.variables[own].index(state)
    answer, derivatives = slopes(model, findings, own, code)
    values, value_starts, _ = model.parameters

    def row(place: int) -> Slope:
        variable = bisect_right(value_starts, place) - 1
        table = model.tables[variable]
        number, column = divmod(place - int(value_starts[variable]), len(table.variable))
        parents, numbers = table.label_row(number), (values.item(place), derivatives.item(place))
        return Slope(table.name, parents, table.states[column], *numbers)

    title = f"Parameters that move {_question(model, own, code, answer)}"
    return Sensitivities(title, derivatives, derivatives, row)


def _question(model: Factorisation, target: int, state: int, answer: float) -> str:
    variable = model.variables[target]
    return f"P({variable.name}={variable.states[state]}) = {format_float(answer)}"


def _read_costs(model: Factorisation, costs: Mapping[str, float]) -> Floats:
    if not isinstance(costs, Mapping):
        raise ModelError(f"Give costs as {{variable: cost}}, not {costs!r}.")
    prices = np.ones(len(model.variables))
    for name, cost in costs.items():
        price = prices[model.names.index(name)] = read_number(cost, f"The cost of {name}")
        if price < 0:
            raise ModelError(f"The cost of {name} cannot be negative.")
    return prices
