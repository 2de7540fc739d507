"""How well probabilities of classes match what happened. The figures are scikit-learn's."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priory.core.framing import FrameColumns, Framed, by_states
from priory.core.labels import Label
from priory.core.numbers import floats
from priory.core.variable import Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.numbers import counted
from priory.networks.classifying import best_classes
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory

_BINS = 10
_SHOWN_COLUMNS = 30


class CalibrationBin(NamedTuple):
    """The cases to which a state was given a probability in one tenth of the range."""

    state: Label
    predicted: float
    """Their mean probability."""
    observed: float
    """The share of them that had the state."""
    cases: float


class Roc(NamedTuple):
    """One state against the rest, as the threshold on its probability falls."""

    state: Label
    false_positive_rates: Floats
    true_positive_rates: Floats

    @property
    def area(self) -> float:
        """The chance that a case of this state outranks another, with a tie as a half."""
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))


class Confusion(Framed):
    """Cases by their actual and predicted class: `confusion[actual, predicted]`, or an array."""

    def __init__(self, variable: Variable, counts: Floats) -> None:
        self._variable, self.states = variable, variable.states
        is_whole = (counts == counts.round()).all() and counts.max() < 2**53
        self.array = counts.astype(np.int64) if is_whole else counts

    def __getitem__(self, pair: tuple[object, object]) -> float:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ModelError("Index the confusion matrix by [actual, predicted].")
        count: float = self.array.item(*map(self._variable.index, pair))
        return count

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.array, dtype)

    def blocks(self) -> list[Block]:
        """A row for each actual class, and a column for each predicted one."""
        states, counts = self.states, self.array[:SHOWN_ROWS, :_SHOWN_COLUMNS].tolist()
        rest = ["..."] * (len(states) > _SHOWN_COLUMNS)
        header = ["Actual", *(f"Predicted {state}" for state in states[:_SHOWN_COLUMNS]), *rest]
        rows = [(s, *map(counted, row), *rest) for s, row in zip(states, counts, strict=False)]
        return [Grid(header, rows, len(states) - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        axes = [Variable(name, self.states) for name in ("actual", "predicted")]
        return by_states(axes, cases=self.array)


class Classification:
    """Cases whose class is known, each with a weight and with a probability for every class."""

    def __init__(
        self, variable: Variable, actual: Ints, probabilities: Floats, weights: Floats
    ) -> None:
        self.variable, self._actual = variable, actual
        self._probabilities, self._weights = probabilities, weights

    @cached_property
    def accuracy(self) -> float:
        """The share of cases whose likeliest class is right."""
        return self._mean(self._predicted == self._actual)

    @cached_property
    def log_loss(self) -> float:
        """The mean of -ln P(actual class), in which no probability is below 2.2e-16."""
        tiny = np.finfo(float).eps
        return self._mean(-np.log(self._of_actual.clip(tiny, 1 - tiny)))

    @cached_property
    def brier(self) -> float:
        """The mean squared error: of one class's probability if there are two, or else of all."""
        errors = self._probabilities.copy()
        errors[self._actual, np.arange(len(self._actual))] -= 1
        return self._mean((errors**2).sum(axis=0)) / (2 if len(self.variable) == 2 else 1)

    @cached_property
    def auc(self) -> float:
        """The mean area under the ROC curves, or NaN if the cases all have one class."""
        return float(np.mean([curve.area for curve in self.roc])) if self.roc else math.nan

    @cached_property
    def roc(self) -> list[Roc]:
        """A curve for each class that some cases have, and some do not."""
        curves = []
        for code in self._positives:
            order = np.argsort(-self._probabilities[code])
            is_last = np.append(np.diff(self._probabilities[code][order]) != 0, True)
            weights, is_own = self._weights[order], self._actual[order] == code
            false, true = (np.append(0, (weights * f).cumsum()[is_last]) for f in (~is_own, is_own))
            if false[-1] and true[-1]:
                curves.append(Roc(self.variable.states[code], false / false[-1], true / true[-1]))
        return curves

    @cached_property
    def confusion(self) -> Confusion:
        """The cases by their actual and their likeliest class."""
        size = len(self.variable)
        require_memory(24 * size**2, "The confusion matrix", "Group the target's values.")
        counts = np.bincount(self._actual * size + self._predicted, self._weights, size**2)
        return Confusion(self.variable, floats(counts).reshape(size, size))

    @cached_property
    def calibration(self) -> list[CalibrationBin]:
        """For each class, the bins that hold any cases."""
        rows, edges = [], np.linspace(0, 1, _BINS + 1)[1:-1]
        for code in self._positives:
            bins, state = edges.searchsorted(self._probabilities[code]), self.variable.states[code]
            values = self._probabilities[code], self._actual == code, 1
            sums = np.array([np.bincount(bins, self._weights * each) for each in values])
            rows += [CalibrationBin(state, p / n, o / n, n) for p, o, n in sums.T.tolist() if n]
        return rows

    @cached_property
    def _predicted(self) -> Ints:
        return best_classes(list(self._probabilities)).astype(np.int64)

    @property
    def _of_actual(self) -> Floats:
        return self._probabilities[self._actual, np.arange(len(self._actual))]

    @property
    def _positives(self) -> list[int]:
        """Of two classes, one tells all: True, or else the later."""
        if len(self.variable) != 2:
            return list(range(len(self.variable)))
        return [self.variable.index(True) if self.variable.labels.is_boolean else 1]

    def _mean(self, values: Any) -> float:
        return float(np.average(values, weights=self._weights))
