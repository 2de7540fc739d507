"""From a column to a variable: the one rule that every learner uses."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from priory.core.gaussian import TypedGaussian
from priory.core.intervals import interval_labels
from priory.core.labels import Label, Labels, number_key, plain
from priory.core.numbers import read_count
from priory.core.variable import Continuous, Names, Variable
from priory.data.bins import Histogram, quantile_edges, read_cut, usual_bin_count
from priory.data.counting import Families
from priory.data.examples import LARGEST_NUMBER, PartReader, Source
from priory.data.measurement import Measurement
from priory.data.number_spellings import respell
from priory.data.numeric import column_numbers
from priory.data.ordering import are_codes
from priory.data.parts import Part
from priory.data.spellings import PADDED_WITH_ZEROS, rivals_refusal
from priory.data.survey import FEW_NUMBERS, MOST_STATES, Shown, survey
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing

Bins = int | Mapping[str, int | Sequence[float]] | None
"""For some columns, a number of bins or their edges; or a number for every measurement."""
States = Mapping[str, int | Sequence[Any] | type[TypedGaussian]] | None
"""For some variables, their states, how many they have, or `Gaussian` for a continuous one."""
Kind = Literal["states", "bins", "continuous", "identifier", "empty", "unread"]

MOST_CODES = 1000

_MOST_ORDINAL_CODES = 199
_FEWEST_ROW_NUMBERS = 8
_ROWS_A_CODE = 4
_MOST_PAIRS, _MOST_STATES_COMPARED = 20_000, 200
_PERCENTAGE = re.compile(r"\s*[+-]?[\d.,]+ ?%\s*")
_WITHOUT_STATES = {
    "continuous": "continuous",
    "identifier": "left out, as an identifier",
    "empty": "left out, as it is blank in every row",
    "unread": "not read",
}


class Column(NamedTuple):
    """What became of a column."""

    kind: Kind
    """One of "states", "bins", "continuous", "identifier", "empty" and "unread"."""
    states: tuple[Label, ...] = ()
    blanks: int = 0
    """How many of its cells were blank."""

    def __str__(self) -> str:
        blanks = f"; {self.blanks:,} blank" if self.blanks and self.kind != "empty" else ""
        made = f"{len(self.states):,} {self.kind.removesuffix('s' * (len(self.states) == 1))}"
        return _WITHOUT_STATES.get(self.kind, f"{made}: {listing(self.states, 5)}") + blanks


class Columns(NamedTuple):
    """The variables that columns became, and what became of those that were left out."""

    variables: list[Variable]
    left_out: dict[str, Column]
    measurements: Mapping[str, Measurement] = {}
    """The continuous variables that nobody declared so, and that may yet be cut."""

    @property
    def names(self) -> Names:
        """The variables' names."""
        return Names(variable.name for variable in self.variables)

    def with_bins(self, names: Iterable[str], more: int = 0) -> "Columns":
        """The columns once those of the `measurements` that are named are cut, with `more` bins
        than usual."""
        kept = dict(self.measurements)
        cut = {name: kept.pop(name).binned(more) for name in names if name in kept}
        return Columns([cut.get(own.name, own) for own in self.variables], self.left_out, kept)


def find_variables(
    source: Source,
    names: Names,
    states: States = None,
    bins: Bins = None,
    *,
    optional: Collection[int] = (),
    target: int | None = None,
    takes_codes: bool = False,
    continuous: bool = False,
) -> Columns:
    """A variable for each name, with the states that are given, cut, or else shown by the data.

    Only the `optional` may be left out. Whole numbers are states in the `target` and, if the
    learner `takes_codes`, wherever they are 0, 1, 2, ... with no gap. If it takes `continuous`
    variables, measurements are left so, for it to cut those that its graph needs in bins.
    """
    columns = source.columns_of(names)
    declared = _by_position(names, states).items()
    found = {v: _declared(names.labels[v], own, continuous) for v, own in declared}
    is_for_all = bins is not None and not isinstance(bins, Mapping)
    count = read_cut("every column", read_count(bins, "bins", 2)) if is_for_all else None
    asked = _by_position(names, None if is_for_all else bins)
    cuts = {v: read_cut(names.labels[v], cut) for v, cut in asked.items()}
    for v, name in enumerate(names.labels):
        if v in found and v in cuts:
            raise ModelError(f"{name} is in both states= and bins=. Keep one of them.")
        if v not in found and v not in columns:
            raise _no_data(source, name, "has no column")
    found |= {
        v: Variable(names.labels[v], interval_labels(cut))
        for v, cut in cuts.items()
        if isinstance(cut, list)
    }
    shown = survey(source, [column for v, column in columns.items() if v not in found])
    left_out, doubtful, measured = {}, {}, {}
    for v in sorted(columns.keys() - found.keys()):
        evidence = _Evidence(source, columns[v], names.labels[v], shown[columns[v]])
        if v in optional and v not in cuts and (column := evidence.left_out()):
            left_out[names.labels[v]] = column
        elif v not in cuts and evidence.is_plainly_states(v == target, takes_codes):
            found[v] = Variable(names.labels[v], evidence.states())
        elif v not in cuts and evidence.may_be_codes():
            found[v], doubtful[v] = Variable(names.labels[v], evidence.states()), evidence
        else:
            measured[v] = evidence
    measurements = {}

    def measure(v: int, evidence: _Evidence, may_be_continuous: bool) -> Variable:
        name, cut = names.labels[v], cuts.get(v, count)
        assert not isinstance(cut, list)
        numbers = evidence.histogram(is_asked_for=cut is not None)
        if may_be_continuous and not cut and abs(numbers.values[[0, -1]]).max() <= LARGEST_NUMBER:
            measurements[name] = Measurement(name, numbers)
            return Continuous(name)
        cut = cut or usual_bin_count(float(numbers.weights.sum()))
        return Variable(name, interval_labels(quantile_edges(numbers, cut)))

    found |= {v: measure(v, evidence, continuous) for v, evidence in measured.items()}
    variables = {v: found[v] for v in sorted(found)}
    if doubtful:
        compared = {
            v: measurements[own.name].binned() if own.name in measurements else own
            for v, own in variables.items()
            if own.states or own.name in measurements
        }
        for v in _measurements_among(source, compared, doubtful):
            variables[v] = measure(v, doubtful[v], continuous)
    if not variables:
        if not any(column.blanks or column.kind != "empty" for column in left_out.values()):
            raise DataError("The data has no rows, so there is nothing to learn.")
        told = listing(f"{name} is {column}" for name, column in left_out.items())
        raise DataError(f"There is nothing to learn from: {told}.")
    return Columns(list(variables.values()), left_out, measurements)


def describe_columns(source: Source, columns: Columns, blanks: Sequence[int]) -> dict[str, Column]:
    """What became of each column, in the table's order. `blanks` has a count for each variable."""
    read = {column: v for v, column in source.columns_of(columns.names).items()}
    described = {}
    for place, heading in enumerate(map(str.strip, source.cases.columns)):
        if place in read:
            variable = columns.variables[read[place]]
            kind: Kind = "bins" if variable.labels.intervals else "states"
            kind = "continuous" if variable.is_continuous else kind
            described[variable.name] = Column(kind, variable.states, blanks[read[place]])
        elif heading:
            described.setdefault(heading, columns.left_out.get(heading, Column("unread")))
    return described


class _Evidence:
    """What one column shows, as numbers and other values."""

    def __init__(self, source: Source, column: int, name: str, shown: Shown) -> None:
        self._source, self._column, self._name, self._shown = source, column, name, shown
        numbers = {key: _number(key[1]) for key in shown.spellings}
        self._words = [key[1] for key, number in numbers.items() if number is None]
        listed = [(n, shown.spellings[key]) for key, n in numbers.items() if n is not None]
        self.numbers = shown.numbers.plus(Histogram.of(*np.array(listed, float).reshape(-1, 2).T))
        values = self.numbers.values
        self._count = len(values) + len(self._words)
        self._are_whole = not self.numbers.dropped_bits and bool((values == values.round()).all())
        # A few words among many numbers are slips, not a sign that the column is text.
        self._is_numeric = len(self._words) <= max(1, len(values) // 10) and len(values) > 0

    def left_out(self) -> Column | None:
        """What the column is, if it says nothing that could carry over to other rows."""
        shown, values = self._shown, self.numbers.values
        if shown.categories:
            return None if shown.categories.values else Column("empty")
        if not self._count:
            return Column("empty", blanks=shown.blanks)
        cases = max(shown.rows, shown.weight)
        is_unique = not shown.has_repeats and cases == shown.rows >= _FEWEST_ROW_NUMBERS
        is_unique &= self._count == shown.rows or self.numbers.dropped_bits > 0
        if not self._is_numeric:
            differs = self._count > MOST_STATES or max(cases / 2, FEW_NUMBERS) < self._count
            is_identifier = (differs or is_unique) and not self._are_percentages()
        else:  # By chance, so many numbers in so short a range would have repeats.
            span = values[-1] - values[0] + 1
            is_crowded = shown.rows == span or shown.rows**2 > 14 * span >= 7 * shown.rows
            is_identifier = is_unique and is_crowded and bool((values == values.round()).all())
        return Column("identifier", blanks=shown.blanks) if is_identifier else None

    def is_plainly_states(self, is_target: bool, takes_codes: bool) -> bool:
        """Whether the column is states, whatever the others hold."""
        values = self.numbers.values
        if self._shown.categories or not self._is_numeric or len(values) <= FEW_NUMBERS:
            return True
        is_ordinal = len(values) == values[-1] + 1 <= _MOST_ORDINAL_CODES and values[0] == 0
        return self._are_whole and (is_target or (takes_codes and is_ordinal))

    def may_be_codes(self) -> bool:
        """Whether the column's many numbers are whole, and each comes often enough."""
        cases = max(self._shown.rows, self._shown.weight)
        return self._are_whole and self._count <= min(MOST_CODES, cases / _ROWS_A_CODE)

    def states(self) -> list[Label]:
        """Every value as a state."""
        name, categories = self._name, self._shown.categories
        count = len(categories.values) if categories else self._count
        if not (count or categories or self._shown.rows or self._shown.blanks):
            raise DataError("The data has no rows, so there is nothing to learn.")
        if not count:
            raise _no_data(self._source, name, "is blank in every row")
        if count > MOST_STATES:
            raise DataError(
                f"The column {name} has more than {MOST_STATES:,} different values, which is too "
                "many for states. Leave it out, or group its values.",
                column=name,
            )
        if self._are_percentages():
            raise DataError(
                f"The column {name} holds percentages, such as {self._words[0]!r}, which could be "
                "read as shares of 1 or of 100. Write them as plain numbers, or list them in "
                "states=.",
                column=name,
            )
        return self._shown.states(name, self._source.cases.is_all_text)

    def histogram(self, is_asked_for: bool) -> Histogram:
        """The numbers of a measurement, which the user may have said that this is."""
        source, column, shown = self._source, self._column, self._shown
        if shown.rivals and not is_asked_for:
            fault = rivals_refusal(self._name, shown.rivals)
            fault.args = (f"{fault} If they are measurements, pass bins={{{self._name!r}: 4}}.",)
            raise fault
        numbers = self.numbers
        if shown.categories or shown.spellings:  # Read every cell as a number, with its weight.
            numbers = source.parts.map(partial(_histogram, source.reader, column)).total(
                Histogram.plus
            )
        if not len(numbers.values):
            raise _no_data(source, self._name, "is blank in every row")
        return numbers

    def _are_percentages(self) -> bool:
        count = sum(bool(_PERCENTAGE.fullmatch(str(word))) for word in self._words[:100])
        return count > max(FEW_NUMBERS, min(len(self._words), 100) / 2)


def _histogram(reader: PartReader, column: int, part: Part) -> Histogram:
    numbers = column_numbers(part.cases, part.block, column, reader.missing)
    weights, is_shown = reader.weigh(part), ~np.isnan(numbers)
    weights = np.ones(len(numbers)) if weights is None else weights
    return Histogram.of(numbers[is_shown], weights[is_shown])


def _number(value: object) -> float | None:
    if isinstance(value, str):
        value = None if PADDED_WITH_ZEROS.fullmatch(value) else respell(value, ".")
    number = number_key(value)
    is_long = isinstance(value, str | int) and len(str(value)) > 15 and str(value).isdigit()
    return None if number is None or is_long or math.isinf(number) else float(number)


def _measurements_among(
    source: Source, variables: Mapping[int, Variable], doubtful: Mapping[int, _Evidence]
) -> list[int]:
    """Of the columns of many whole numbers, which are states for now, those that are no codes."""
    place = {v: i for i, v in enumerate(variables)}
    others = sorted(
        (v for v in variables if len(variables[v]) <= _MOST_STATES_COMPARED),
        key=lambda v: (v in doubtful, variables[v].name),
    )[: _MOST_PAIRS // len(doubtful) + 2]
    scopes = [(v, *other) for v in doubtful for other in [(), *zip(others)] if other != (v,)]
    sizes = [len(variable) for variable in variables.values()]
    families = Families.of(sizes, [[place[v] for v in scope] for scope in scopes])
    counts = source.examples(list(variables.values())).map(families.tabulate).total(np.add)
    tables: dict[int, list[Floats]] = {v: [] for v in doubtful}
    for (v, *_), table in zip(scopes, np.split(counts, families.starts[1:-1]), strict=True):
        values = doubtful[v].numbers.values  # They come first among the states.
        tables[v].append(table.reshape(len(variables[v]), -1)[: len(values)])
    return [
        v
        for v, (own, *rest) in tables.items()
        if not are_codes(doubtful[v].numbers.values, own.ravel(), rest)
    ]


def _by_position(names: Names, option: Any) -> dict[int, Any]:
    if option is not None and not isinstance(option, Mapping):
        raise ModelError(f"Give states= as {{variable: [state, ...]}}, not {option!r}.")
    return {names.index(name): value for name, value in (option or {}).items()}


def _declared(name: str, states: Any, may_be_continuous: bool) -> Variable:
    if isinstance(states, type) and issubclass(states, TypedGaussian):
        if not may_be_continuous:
            raise ModelError(f"This model takes no continuous variable. Cut {name} with bins=.")
        return Continuous(name)
    if not isinstance(plain(states), int):
        return Variable(name, states)
    if read_count(states, f"The number of states of {name}", 1) > MOST_STATES:
        raise ModelError(f"{name} can have at most {MOST_STATES:,} states, not {states:,}.")
    return Variable(name, range(states))


def _no_data(source: Source, name: str, fault: str) -> DataError:
    nearest = Labels(source.names, are_states=False).nearest(name)
    hint = f" Is the column {nearest!r} meant for it?" if nearest not in (None, name) else ""
    return DataError(
        f"{name} {fault}, so its states are not known.{hint} Leave it out or, if it is hidden, "
        f"declare them: states={{{name!r}: 2}} (--states on the command line).",
        column=name,
    )
