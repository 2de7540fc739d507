"""A distribution estimated from draws, with its error bars."""

import math

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Labelled
from priory.core.variable import Variable
from priory.display.blocks import Bar, Block, Paragraph
from priory.runtime.arrays import Floats
from priory.runtime.wording import format_count


class StandardErrors(Labelled):
    """The standard error of each entry of an estimate."""

    __slots__ = ()

    def _titles(self) -> tuple[str, ...]:
        return ("Standard error",)


class Estimate(Distribution):
    """A `Distribution` that was estimated by sampling."""

    __slots__ = ("_draws", "_effective", "_errors", "_r_hat")

    _draws: int
    _effective: float
    _errors: Floats
    _r_hat: float | None

    @classmethod
    def of(
        cls,
        axes: tuple[Variable, ...],
        probabilities: Floats,
        errors: Floats,
        draws: int,
        effective: float,
        r_hat: float | None = None,
    ) -> "Estimate":
        """Label what a sampler found."""
        estimate = cls.from_array(axes, probabilities)
        estimate._errors, estimate._r_hat = errors, r_hat
        estimate._draws, estimate._effective = draws, effective
        return estimate

    @classmethod
    def exact(cls, answer: Distribution) -> "Estimate":
        """An exact `answer` with errors of 0. An estimate stays as it is."""
        if isinstance(answer, Estimate):
            return answer
        return cls.of(answer.axes, answer.probabilities, np.zeros(answer.array.shape), 0, math.inf)

    @property
    def is_exact(self) -> bool:
        """Whether it was computed exactly after all, as `Anytime` may."""
        return self._effective == math.inf

    @property
    def standard_error(self) -> StandardErrors:
        """For each state, about how far its estimate is from the truth."""
        return StandardErrors.from_array(self._axes, self._errors)

    @property
    def effective_samples(self) -> float:
        """How many independent draws from the posterior would be as good."""
        return self._effective

    @property
    def r_hat(self) -> float | None:
        """For Gibbs sampling, the worst split R-hat of any state: near 1 if the chains agree."""
        return self._r_hat

    def blocks(self) -> list[Block]:
        """A row for each state, and then how good the sample was."""
        if self.is_exact:
            return [*super().blocks(), Paragraph("Exact.")]
        note = f"{format_count(self._effective)} effective samples from {self._draws:,} draws"
        note += "." if self._r_hat is None else f"; R-hat {self._r_hat:.3f}."
        return [*super().blocks(), Paragraph(note)]

    def _titles(self) -> tuple[str, ...]:
        return ("Probability", "Standard error", "")

    def _cells(self, entry: int) -> tuple[object, ...]:
        probability = self._array.item(entry)
        return (probability, self._errors.item(entry), Bar(probability))


def estimate_note(answer: Distribution) -> str:
    """What a title adds, if its figures rest on this answer and it was estimated."""
    if not isinstance(answer, Estimate) or answer.is_exact:
        return ""
    return f" (estimated from {format_count(answer.effective_samples)} effective samples)"
