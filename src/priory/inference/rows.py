"""Scoring a table of cases one row at a time, where no one plan serves them all."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import Factorisation
from priory.inference.sampling.estimate import Estimate
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence
from priory.runtime.progress import progress

RowAnswer = Callable[[Findings, int], tuple[Sequence[Distribution], float]]
"""From a row's findings, and how many rows there are, to its posteriors and log-likelihood."""


class RowByRow:
    """A `CaseScorer` that asks once for each different row.

    If it `has_errors`, the standard errors of the posteriors and log-likelihood follow the first.
    """

    def __init__(
        self,
        network: Factorisation,
        observed: Sequence[int],
        targets: Sequence[int],
        answer: RowAnswer,
        *,
        has_errors: bool,
    ) -> None:
        self._observed, self._answer, self.has_errors = observed, answer, has_errors
        self._states = sum(len(network.variables[target]) for target in targets)

    def __call__(self, codes: NDArray[Any]) -> tuple[Floats, Floats]:
        """An impossible case gets NaN and -inf."""
        rows, places = np.unique(codes.T, axis=0, return_inverse=True)
        columns = np.full((2 * self._states + 1, len(rows)), np.nan)
        log_likelihoods = np.full(len(rows), -math.inf)
        with progress("Scoring rows", len(rows)) as report:
            for place, row in enumerate(rows.tolist()):
                report(place)
                findings = {v: s for v, s in zip(self._observed, row, strict=True) if s >= 0}
                with suppress(ImpossibleEvidence):
                    posteriors, log_likelihood = self._answer(findings, len(rows))
                    if log_likelihood != -math.inf:
                        log_likelihoods[place] = log_likelihood
                        columns[:, place] = _column(posteriors, log_likelihood)
        shown = columns if self.has_errors else columns[: self._states]
        return shown[:, places.ravel()], log_likelihoods[places.ravel()]


def _column(posteriors: Sequence[Distribution], log_likelihood: float) -> Floats:
    errors = [np.asarray(Estimate.exact(each).standard_error) for each in posteriors]
    error = EstimatedNumber.of(log_likelihood).standard_error
    return np.concatenate([*(each.probabilities for each in posteriors), *errors, [error]])
