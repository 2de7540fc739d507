"""The one expectation-maximisation loop, for any kind of model, and its report."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from priory.core.numbers import read_count, read_number
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.runtime.errors import ModelError, NotConverged
from priory.runtime.progress import progress
from priory.runtime.wording import listing

M = TypeVar("M")

MAX_ITERATIONS = 10_000
TOLERANCE = 1e-9

_TRIAL_ITERATIONS = 200
_ROUNDING = 1e-15  # Gains below this share of the objective cannot be told from noise.


@dataclass(frozen=True, repr=False)
class FitReport(Showable):
    """How a model was fitted. The defaults describe counting, which needs no iterations."""

    log_likelihood: float
    """Of the data, under the fitted model."""
    empty_rows: tuple[str, ...] = ()
    """The rows of the model that the data said nothing about."""
    iterations: int = 0
    converged: bool = True
    reason: str = "Nothing is hidden, so counting gives the answer."
    """Why the fit stopped."""
    history: tuple[float, ...] = ()
    """The log-likelihood, plus the log prior if any, at the start and after each iteration."""
    notes: tuple[str, ...] = ()
    """Anything else that the user should know about the result."""
    standard_errors: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Of each parameter, by name, where the fit can tell."""
    columns: Mapping[str, object] = field(default_factory=dict, hash=False)
    """What became of each column of the data."""

    def warn_unless_converged(self) -> None:
        """Give a Python warning, at the user's own line, if the fit stopped short of the top."""
        if self.converged:
            return
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("priory."):
            level, frame = level + 1, frame.f_back
        warnings.warn(f"The fit has not converged. {self.reason}", stacklevel=level)

    def blocks(self) -> list[Block]:
        """The figures, and then the reasons."""
        figures = [
            ("Log-likelihood", self.log_likelihood),
            ("Iterations", self.iterations),
            ("Converged", "yes" if self.converged else "no"),
        ]
        empty = [f"No data for: {listing(self.empty_rows)}."] if self.empty_rows else []
        grids = [Grid(("", ""), figures)]
        if self.standard_errors:
            grids.append(Grid(("Parameter", "Standard error"), list(self.standard_errors.items())))
        if self.columns:
            described = [(name, str(fate)) for name, fate in self.columns.items()]
            grids.append(Grid(("Column", "Read as"), described))
        return [*grids, *map(Paragraph, (self.reason, *empty, *self.notes))]


class Improvement(NamedTuple, Generic[M]):
    """One iteration: the score of the model that went in, and the model that comes out."""

    log_likelihood: float
    model: M
    empty_rows: tuple[str, ...] = ()
    log_prior: float = 0.0
    """Of the model that went in. With pseudo-counts, it is the sum of the two that never falls."""
    notes: tuple[str, ...] = ()


def run_em(
    starts: Iterable[M],
    improve: Callable[[M], Improvement[M]],
    *,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    score: Callable[[M], tuple[float, float]] | None = None,
) -> tuple[M, FitReport]:
    """Improve a model until less than `tolerance` is left to gain in log-likelihood.

    What is left is extrapolated from the rate at which the gains shrink, so a slow climb does not
    pass for the top. A tolerance of 0 runs every iteration. Of several starts, each gets a trial
    and the best goes on. `score` gives a model's log-likelihood and log prior, where that is
    cheaper than improving it.
    """
    limit = read_count(max_iterations, "max_iterations")
    tolerance = read_number(tolerance, "tolerance") + 0.0
    if tolerance < 0:
        raise ModelError(f"The tolerance cannot be negative, as {tolerance} is.")
    with progress("Fitting") as show:

        def evaluate(model: M, iteration: int) -> Improvement[M]:
            show(iteration)
            if score is None or iteration < limit:
                return improve(model)
            log_likelihood, log_prior = score(model)
            return Improvement(log_likelihood, model, log_prior=log_prior)

        trials = (
            _Climb(start, evaluate, tolerance).until(min(limit, _TRIAL_ITERATIONS))
            for start in starts
        )
        best = max(trials, key=lambda climb: climb.history[-1]).until(limit)
    return best.model, best.report()


class _Climb(Generic[M]):
    """The iterations from one start."""

    def __init__(
        self, start: M, evaluate: Callable[[M, int], Improvement[M]], tolerance: float
    ) -> None:
        self.model = start
        self._evaluate = evaluate
        self._tolerance = tolerance
        self._taken = self._next = evaluate(start, 0)
        self.history = [self._objective()]

    def until(self, iterations: int) -> "_Climb[M]":
        while len(self.history) <= iterations and not self._has_converged():
            self._taken = self._next
            self.model = self._taken.model
            self._next = self._evaluate(self.model, len(self.history))
            self.history.append(self._objective())
        return self

    def report(self) -> FitReport:
        iterations, converged = len(self.history) - 1, self._has_converged()
        reason = (
            f"Converged: less than {self._tolerance:g} is left to gain in log-likelihood."
            if converged
            else f"Stopped at max_iterations={iterations}. Fit again from this model to go on."
        )
        return FitReport(
            log_likelihood=float(self._next.log_likelihood),
            empty_rows=self._taken.empty_rows,
            iterations=iterations,
            converged=converged,
            reason=reason,
            history=tuple(self.history),
            notes=self._taken.notes,
        )

    def _objective(self) -> float:
        objective = float(self._next.log_likelihood + self._next.log_prior)
        if math.isnan(objective):
            raise NotConverged("The fit broke down numerically. Start it from another model.")
        return objective

    def _has_converged(self) -> bool:
        recent = self.history[-4:]
        if not self._tolerance or len(recent) < 4 or not all(map(math.isfinite, recent)):
            return False
        noise = _ROUNDING * abs(recent[-1])
        gains = [later - earlier for earlier, later in pairwise(recent)]
        # Gains that shrink by the ratio r sum to gain / (1 - r) (Aitken).
        return all(
            gain <= noise or (gain < before and gain / (1 - gain / before) < self._tolerance)
            for before, gain in pairwise(gains)
        )
