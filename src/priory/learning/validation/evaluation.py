"""The figures that say how well a network does on some rows."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from priory.core.variable import Variable
from priory.data.frames import FrameStyle, labelled_frame, number_frame, state_columns
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.display.numbers import counted
from priory.display.showable import Showable
from priory.learning.validation.answers import ScoredRows
from priory.learning.validation.classes import CalibrationBin, Classification, Confusion, Roc
from priory.networks.classifying import best_classes
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.whole_files import FilePath
from priory.runtime.wording import listing

FIGURES = {
    "log_likelihood": "Log-likelihood per row",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "brier": "Brier score",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
}
_MOST_FOLDS_SHOWN = 50


class Evaluation(Showable):
    """How well a network does on rows, or how well those learned without them did.

    A figure is None where it does not apply: with no target, or with another kind of target.
    """

    def __init__(
        self,
        answers: ScoredRows,
        target: str | None,
        style: FrameStyle,
        labels: dict[str, Ints | Floats] | None = None,
    ) -> None:
        self.target = target
        self.unknown_cells = dict(+answers.unknown)
        """By column, how many cells held a value that the network lacks, and were read as blank."""
        self._answers, self._style, self._labels = answers, style, labels or {}
        self._classes = None
        if classes := answers.classes:
            is_known = (classes.actual >= 0) & (answers.weights > 0)
            if is_known.any():
                known = classes.actual[is_known], classes.probabilities[:, is_known]
                self._classes = Classification(classes.variable, *known, answers.weights[is_known])

    @property
    def cases(self) -> float:
        """How many rows there are, or their total weight."""
        return float(self._answers.weights.sum())

    @property
    def impossible_rows(self) -> int:
        """How many rows have probability 0."""
        answers = self._answers
        return int(np.count_nonzero((answers.log_likelihoods == -np.inf) & (answers.weights > 0)))

    @property
    def log_likelihood(self) -> float:
        """The mean logarithm of the probability of all that a row shows, the target included."""
        return self._mean(self._answers.log_likelihoods)

    @property
    def log_loss(self) -> float | None:
        """The mean of -ln P(the target's value | the rest of its row)."""
        if self._classes:
            return self._classes.log_loss
        numbers = self._answers.numbers
        if numbers is None or np.isnan(numbers.log_densities).any():
            return None
        return -self._mean(np.where(np.isnan(numbers.actual), np.nan, numbers.log_densities))

    @property
    def accuracy(self) -> float | None:
        """The share of rows whose likeliest class is right."""
        return self._classes.accuracy if self._classes else None

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve; with more classes than two, each against the rest."""
        return self._classes.auc if self._classes else None

    @property
    def brier(self) -> float | None:
        """The probabilities' mean squared error: one class's if there are two, or else all's."""
        return self._classes.brier if self._classes else None

    @property
    def confusion(self) -> Confusion | None:
        """The rows by their actual and their likeliest class."""
        return self._classes.confusion if self._classes else None

    @property
    def calibration(self) -> list[CalibrationBin] | None:
        """For each tenth of the range of probabilities, what was predicted and what happened."""
        return self._classes.calibration if self._classes else None

    @property
    def roc(self) -> list[Roc] | None:
        """The ROC curve of each class, or of one if there are two."""
        return self._classes.roc if self._classes else None

    @property
    def rmse(self) -> float | None:
        """For a measurement, the root mean squared error of its posterior mean."""
        numbers = self._answers.numbers
        return math.sqrt(self._mean((numbers.actual - numbers.means) ** 2)) if numbers else None

    @property
    def mae(self) -> float | None:
        """For a measurement, the mean absolute error of its posterior mean."""
        numbers = self._answers.numbers
        return self._mean(np.abs(numbers.actual - numbers.means)) if numbers else None

    @cached_property
    def folds(self) -> list["Evaluation"]:
        """After cross-validation, the figures of each fold alone."""
        if "fold" not in self._labels:
            return []
        order = self._labels["fold"].argsort(kind="stable")
        bounds = np.flatnonzero(np.diff(self._labels["fold"][order])) + 1
        style, answers = FrameStyle(self._style.backend), self._answers
        answers = answers._replace(unknown=type(answers.unknown)())
        return [Evaluation(answers.taken(r), self.target, style) for r in np.split(order, bounds)]

    @property
    def predictions(self) -> Any:
        """A frame with each row's `fold`, its `actual` and `predicted` class, the columns that
        `predict` gives, and the `log_likelihood` of the whole row."""
        return self.to_frame()

    def to_frame(self, backend: str | None = None) -> Any:
        """`predictions`, as the kind of frame that came in, or that `backend` names."""
        answers, style = self._answers, self._style.choosing(backend)
        columns: dict[str, Any] = dict(self._labels)
        if classes := answers.classes:
            columns |= zip(state_columns([classes.variable]), classes.probabilities, strict=True)
        elif answers.numbers:
            headings = "actual", f"{self.target}_mean", f"{self.target}_sd"
            columns |= zip(headings, answers.numbers, strict=False)
        columns["log_likelihood"] = answers.log_likelihoods
        kind = "pandas" if style.backend == "pandas" else "polars"
        frame = number_frame(columns, kind, index=style.labels)
        if classes:
            both = [Variable(name, classes.variable.states) for name in ("actual", "predicted")]
            codes = np.array([classes.actual, best_classes(list(classes.probabilities))])
            labelled = labelled_frame(both, codes, kind, index=style.labels)
            for place, name in enumerate(labelled.columns, len(self._labels)):
                if kind == "pandas":
                    frame.insert(place, name, labelled[name].array)
                else:
                    frame.insert_column(place, labelled[name])
        return frame.to_arrow() if style.backend == "pyarrow" else frame

    def to_dict(self) -> dict[str, float]:
        """The figures that apply, by name."""
        return {name: value for name in FIGURES if (value := getattr(self, name)) is not None}

    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """Draw how well the target is predicted, and return the axes.

        For a measurement, the one plot is of predicted against actual values.

        Args:
            kind: "roc", "calibration" or "confusion". By default all three, with a list of axes.
            ax: The Matplotlib axes to draw on, in place of a new figure.
        """
        from priory.pictures import validation as plots

        if classes := self._classes:
            curves = [(*curve, curve.area) for curve in classes.roc]
            states, counts = classes.variable.states, classes.confusion.array
            return plots.plot_classification(curves, classes.calibration, states, counts, kind, ax)
        if numbers := self._answers.numbers:
            return plots.plot_estimates(str(self.target), numbers.actual, numbers.means, ax)
        raise ModelError("The plots are about a target. Name one with target=.")

    def report(self, path: FilePath, title: str = "Validation") -> None:
        """Write the figures and plots to `path`, as one whole HTML page headed `title`."""
        from priory.display.html import Illustration, write_page
        from priory.pictures.validation import KINDS, as_svg

        page: list[Block | Illustration] = [*self.blocks()]
        if self._classes or self._answers.numbers:
            svg = as_svg(partial(self.plot, None), len(KINDS) if self._classes else 1)
            page.insert(2, Illustration(svg))
        if bins := self.calibration:
            rows = [(*row[:3], counted(row.cases)) for row in bins[:SHOWN_ROWS]]
            header = (str(self.target), "Predicted", "Observed", "Cases")
            page += [Heading("Calibration"), Grid(header, rows, len(bins) - len(rows))]
        write_page(path, title, page)

    def blocks(self) -> list[Block]:
        """What was scored, the figures, the confusion matrix, and anything that was set aside."""
        count = len(np.unique(self._labels["fold"])) if "fold" in self._labels else 0
        what = f"{count:,}-fold cross-validation on" if count else "Evaluation on"
        about = "" if self.target is None else f", with the target {self.target}"
        figures = self.to_dict()
        header, rows = ["Figure", "Value"], [[FIGURES[n], value] for n, value in figures.items()]
        if 0 < count <= _MOST_FOLDS_SHOWN:
            header += ["Lowest fold", "Highest fold"]
            for row, name in zip(rows, figures, strict=True):
                each = np.array([getattr(fold, name) for fold in self.folds], float)
                row += [float(np.fmin.reduce(each)), float(np.fmax.reduce(each))]
        return [
            Paragraph(f"{what} {self.cases:,.12g} cases{about}."),
            Grid(header, rows),
            *(self._classes.confusion.blocks() if self._classes else ()),
            *map(Paragraph, self.notes),
        ]

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know about the rows."""
        answers, notes = self._answers, []
        if unknown := [
            f"{count:,} in {name.strip()}" for name, count in self.unknown_cells.items()
        ]:
            notes.append(f"Values unseen in training, read as blank: {listing(unknown, 50)}.")
        if self.target is not None and (count := np.count_nonzero(~answers.has_target)):
            notes.append(f"Rows with no {self.target}, which only the likelihood takes: {count:,}.")
        kinds = answers.kinds
        if both := sorted(name for name, flag in kinds if flag and (name, False) in kinds):
            notes.append(
                f"Continuous in only some folds: {listing(both)}. The log-likelihood then mixes "
                "densities with probabilities. To compare it, settle each with states= or bins=."
            )
        if self.impossible_rows:
            notes.append(
                f"Rows that are impossible under the model: {self.impossible_rows:,}. A "
                "pseudo-count prevents that."
            )
        return notes

    def _mean(self, values: Floats) -> float:
        is_counted = ~np.isnan(values) & (self._answers.weights > 0)
        weights = self._answers.weights[is_counted]
        return float(np.average(values[is_counted], weights=weights)) if len(weights) else math.nan
