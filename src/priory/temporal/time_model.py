"""What every time model that can be fitted shares: its report, and the criteria that rank it."""

import math
from typing import Any, Self

import numpy as np

from priory.learning.em import FitReport
from priory.pictures.drawing import Drawable
from priory.runtime.errors import DataError
from priory.runtime.immutable import Immutable
from priory.temporal.readings import Readings


class TimeModel(Immutable, Drawable):
    """A model over time, with parameters that data can settle."""

    _fit_report: FitReport | None = None
    _chosen: int | None = None
    """How many numbers its fit chose, which a probability that reached 0 no longer shows."""

    @property
    def fit_report(self) -> FitReport | None:
        """How the model was fitted, if it was."""
        return self._fit_report

    @property
    def free_parameters(self) -> int:
        """How many numbers its fit chose; or, if it was not fitted, how many a fit would."""
        return self._count_parameters() if self._chosen is None else self._chosen

    def aic(self, observations: Any, *arguments: Any, **options: Any) -> float:
        """2 k - 2 ln L, for k free parameters. Lower is better.

        Args:
            observations: One sequence of readings, or several.
            *arguments: A chain's start or a Kalman model's inputs, as for `log_likelihood`.
            **options: The keywords of `log_likelihood`.
        """
        log_likelihood, _ = self._score(observations, *arguments, **options)
        return 2 * self.free_parameters - 2 * log_likelihood

    def bic(self, observations: Any, *arguments: Any, **options: Any) -> float:
        """k ln n - 2 ln L, for n steps with a reading. Lower is better.

        Args:
            observations: One sequence of readings, or several.
            *arguments: A chain's start or a Kalman model's inputs, as for `log_likelihood`.
            **options: The keywords of `log_likelihood`.
        """
        log_likelihood, steps = self._score(observations, *arguments, **options)
        if not steps:
            raise DataError("There are no readings to score the model on.")
        return self.free_parameters * math.log(steps) - 2 * log_likelihood

    def _count_parameters(self) -> int:
        raise NotImplementedError

    def _score(self, observations: Any, *arguments: Any, **options: Any) -> tuple[float, int]:
        """The log-likelihood, and the number of steps at which anything was read."""
        raise NotImplementedError

    def _reporting(self, report: FitReport, chosen: int | None = None) -> Self:
        """This new model, as the result of a fit. One that has not converged gives a warning."""
        self._fit_report, self._chosen = report, chosen
        report.warn_unless_converged()
        return self


def steps_read(readings: Readings) -> int:
    """The number of steps at which any channel was read. The readings must not be streamed."""
    is_read = np.zeros(readings.steps, bool)
    for values in readings.values:
        is_read |= values >= 0 if values.ndim == 1 else ~np.isnan(values).all(axis=1)
    return int(np.count_nonzero(is_read))
