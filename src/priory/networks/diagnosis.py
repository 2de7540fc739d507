"""Diagnosis: which test to make next, and what drove an answer."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from priory.core.findings import Findings, label_finding, observed_states
from priory.core.labels import Label
from priory.core.numbers import read_count, read_number
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.numbers import format_float
from priory.display.showable import Showable
from priory.inference.exact.derivatives import slopes, withdrawals
from priory.inference.exact.engine import Engine, engine_of
from priory.inference.exact.questions import Posteriors, marginals
from priory.inference.factorisation import Factorisation, Network
from priory.pictures.plots import plot_tornado
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

_ROUNDING = 1e-26  # The square of the rounding error in a posterior, with room to spare.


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


Row = TypeVar("Row", NextTest, Impact, Slope)


class Ranking(Showable, Sequence[Row]):
    """Rows sorted by size, largest first. Ties keep the declared order.

    As an array, it is the number that the rows are about.
    """

    def __init__(
        self, title: str, sizes: Floats, numbers: Floats, row: Callable[[int], Row]
    ) -> None:
        self.title = title
        self._sizes, self._numbers = sizes, numbers
        self._row: Callable[[int], Row] = row

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(-np.abs(self._sizes), kind="stable")

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, rank: int) -> Row: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Row]: ...
    def __getitem__(self, rank: int | slice) -> Row | list[Row]:
        if isinstance(rank, slice):
            return [self._row(place) for place in self._order[rank].tolist()]
        return self._row(int(self._order[rank]))

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, self._order.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._numbers[self._order], dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_row": [*map(self._row, range(len(self)))].__getitem__}

    def blocks(self, most: int = 20) -> list[Block]:
        """The title, and the first rows."""
        rows = self[:most]
        if not rows:
            return [Paragraph(f"{self.title}: there are none.")]
        fields = [field for field in rows[0]._fields if getattr(rows[0], field) is not None]
        header = [field.replace("_", " ").capitalize() for field in fields]
        cells = [[_cell(getattr(row, field)) for field in fields] for row in rows]
        return [Paragraph(self.title), Grid(header, cells, len(self) - len(rows))]


class Sensitivities(Ranking[Slope]):
    """The parameters, ranked by how fast the answer moves with each."""

    def plot(self, most: int = 15, *, ax: Any = None) -> Any:
        """A tornado of the largest derivatives, on Matplotlib axes."""
        rows = self[: read_count(most, "most")]
        labels = [
            f"P({row.variable}={row.state}{' | ' * bool(row.parents)}{_cell(row.parents)})"
            for row in rows
        ]
        return plot_tornado(self.title, labels, [row.derivative for row in rows], ax)


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return ", ".join(f"{name}={state}" for name, state in value.items())
    return value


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


def mutual_information(engine: Engine, findings: Findings, now: Posteriors, target: int) -> Floats:
    """I(target; X | findings) in bits, for every variable X.

    It is the mean, over the target's states t, of the divergence of P(X | t) from P(X).
    """
    overall = now.probabilities
    terms = np.zeros(len(overall))
    for state, weight in enumerate(now.distribution(target).probabilities.tolist()):
        if weight > 0:
            given = marginals(engine, {**findings, target: state}).probabilities
            # Each term is second order in the gap, so independence leaves no noise to speak of.
            gap = given - overall
            ratio = np.maximum(gap / np.maximum(overall, 1e-300), -1 + 1e-16)
            terms += weight * (given * np.log1p(ratio) - gap)
    bits: Floats = np.add.reduceat(terms, engine.state_starts[: len(engine.variables)])
    bits[bits < _ROUNDING] = 0
    return bits / math.log(2)
