"""What a network says of each row of a table, beside what the row shows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.variable import Variable
from priory.data.cases import Cases
from priory.data.encode import Encoder
from priory.data.frame_types import Missing
from priory.data.matching import match_headings
from priory.data.numeric import column_numbers
from priory.inference.exact.automatic import EXACT
from priory.inference.factorisation import Network
from priory.networks.network_model import NetworkModel
from priory.networks.predicting import Prediction
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.errors import DataError

_ROUNDING = 1e-12


class ClassAnswers(NamedTuple):
    """Each row's class, or -1; and the probabilities, as states by rows."""

    variable: Variable
    actual: Ints
    probabilities: Floats

    def under(self, variable: Variable) -> "ClassAnswers":
        """The same, among the states of a variable that has all of these."""
        places = [*map(variable.index, self.variable.states)]
        probabilities = np.zeros((len(variable), len(self.actual)))
        probabilities[places] = self.probabilities
        return ClassAnswers(variable, np.array([*places, -1])[self.actual], probabilities)

    def with_ties(self) -> "ClassAnswers":
        """The same, with probabilities that differ only by rounding made equal.

        Otherwise the AUC would rank that noise, and depend on the order of the columns.
        """
        tied = self.probabilities.copy()
        for row in tied:
            values, places = np.unique(row, return_inverse=True)
            is_new = np.diff(values, prepend=-1) > _ROUNDING * np.minimum(values, 1 - values)
            row[:] = values[is_new][is_new.cumsum() - 1][places]
        return self._replace(probabilities=tied)


class NumberAnswers(NamedTuple):
    """Each row's number, or NaN; its posterior's mean and deviation; and its log density."""

    actual: Floats
    means: Floats
    deviations: Floats
    log_densities: Floats
    """NaN where the target was cut into bins."""


class ScoredRows(NamedTuple):
    """Some rows, as one network or those of several folds saw them."""

    log_likelihoods: Floats
    weights: Floats
    unknown: Counter[str]
    """By column, how many cells held a value that the network lacks."""
    classes: ClassAnswers | None = None
    numbers: NumberAnswers | None = None
    kinds: frozenset[tuple[str, bool]] = frozenset()
    """Each variable's name, and whether it was continuous. Folds may differ."""

    @property
    def has_target(self) -> Flags:
        """Which rows show the right answer."""
        if self.numbers:
            return ~np.isnan(self.numbers.actual)
        return self.classes.actual >= 0 if self.classes else np.zeros(len(self.weights), bool)

    def taken(self, rows: Ints) -> "ScoredRows":
        """The rows at these positions."""
        classes, numbers = self.classes, self.numbers
        if classes:
            variable, actual, probabilities = classes
            classes = ClassAnswers(variable, actual[rows], probabilities[:, rows])
        numbers = numbers and NumberAnswers(*(each[rows] for each in numbers))
        logs, weights = self.log_likelihoods[rows], self.weights[rows]
        return ScoredRows(logs, weights, self.unknown, classes, numbers, self.kinds)


def answer(
    network: Network,
    cases: Cases,
    weights: Floats | None,
    target: str | None,
    missing: Missing,
    exclude: Sequence[str] = (),
) -> ScoredRows:
    """Score cases that are one block. A value that the network lacks is read as blank."""

    def predicted(targets: Sequence[str]) -> tuple[Floats, Counter[str]]:
        prediction = Prediction(network, EXACT, cases, targets, missing, "blank", exclude)
        columns = np.hstack([piece for *_, piece in prediction.pieces()])
        return columns, prediction.encoder.unknown_cells or Counter()

    (log_likelihoods,), unknown = predicted(())
    weights = np.ones(len(log_likelihoods)) if weights is None else weights
    kinds = frozenset((own.name, own.is_continuous) for own in network.variables)
    found = ScoredRows(log_likelihoods, weights, unknown, kinds=kinds)
    if target is None:
        return found
    variable, (block,) = network.variables[own := network.names.index(target)], cases.blocks()
    column = match_headings(cases.columns, network.names, exclude).get(own)
    if column is None:
        raise no_target_column(variable.name)
    columns, _ = predicted([target])
    posteriors, is_impossible = columns[:-1], columns[-1] == -np.inf
    if is_impossible.any():  # Leaving such a row out would flatter the network.
        prior: Any = NetworkModel(network).query(target)
        guess = (prior.mean, prior.sd) if variable.is_continuous else prior.probabilities
        posteriors[:, is_impossible] = np.array(guess)[:, None]
    if variable.is_continuous:
        log_densities = log_likelihoods - np.where(is_impossible, 0, columns[-1])
        actual = column_numbers(cases, block, column, missing)
        return found._replace(numbers=NumberAnswers._make((actual, *posteriors, log_densities)))
    (codes,) = Encoder(cases, [variable], {0: column}, missing, "blank").encode(block)
    return found._replace(classes=ClassAnswers(variable, codes.astype(np.int64), posteriors))


def joined(parts: Sequence[ScoredRows]) -> ScoredRows:
    """The parts end to end, with the kinds of answer that all of them have."""
    found = ScoredRows(
        np.concatenate([part.log_likelihoods for part in parts]),
        np.concatenate([part.weights for part in parts]),
        sum((part.unknown for part in parts), Counter()),
        kinds=frozenset().union(*(part.kinds for part in parts)),
    )
    numbers = [part.numbers for part in parts if part.numbers]
    if len(numbers) == len(parts):
        found = found._replace(numbers=NumberAnswers(*np.hstack(numbers)))
    classes = [part.classes for part in parts if part.classes]
    if len(classes) == len(parts) and (variable := _shared([own.variable for own in classes])):
        _, actual, probabilities = zip(*(own.under(variable) for own in classes), strict=True)
        whole = ClassAnswers(variable, np.concatenate(actual), np.hstack(probabilities))
        found = found._replace(classes=whole)
    return found


def no_target_column(name: str) -> DataError:
    """The error for data that does not say what the right answers are."""
    return DataError(
        f"The data has no column {name}, so its predictions cannot be checked. Add that column, "
        "or name another target.",
        column=name,
    )


def _shared(variables: Sequence[Variable]) -> Variable | None:
    """The variable with all their states, unless they are bins that were cut differently."""
    shared = variables[0]
    for variable in variables:
        if variable != shared and (variable.labels.intervals or shared.labels.intervals):
            return None
        if others := [state for state in variable.states if shared.labels.find(state) is None]:
            shared = Variable(shared.name, [*shared.states, *others])
    return shared
