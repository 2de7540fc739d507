"""`Anytime`, as it runs on a network with continuous variables."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.inference.continuous.method import EXACT_MIXED, ExactMixed
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.runtime.errors import TooLarge
from priory.runtime.settings import hurried

R = TypeVar("R")


class MixedAnytime(ExactMixed):
    """Exact within the time, and otherwise by a sampler, for the questions that it can answer."""

    is_exact = False

    def __init__(self, seconds: float, sampler: Method[Distribution]) -> None:
        self._seconds, self._sampler = seconds, sampler

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """For each question, the joint distribution of the variables at those positions."""
        return self._answer(lambda method: method.posteriors(network, findings, questions))

    def marginals(self, network: Factorisation, findings: Findings) -> Sequence[Distribution]:  # type: ignore[override]
        """Every variable's posterior."""
        return self._answer(lambda method: list(method.marginals(network, findings)))

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """The probability that at least one of the events holds."""
        return self._number(lambda method: method.event_probability(network, findings, events))

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """With a number among the findings, it is that of a density."""
        return self._number(lambda method: method.log_total(network, findings))

    def _number(self, ask: Callable[[Method[Distribution]], float]) -> float:
        """The sampler gives neither an error nor bounds, so its number must claim none."""
        return self._answer(
            lambda method: (
                ask(method) if method.is_exact else EstimatedNumber(ask(method), math.nan)
            )
        )

    def _answer(self, ask: Callable[[Method[Distribution]], R]) -> R:
        with suppress(TooLarge), hurried(self._seconds):
            return ask(EXACT_MIXED)
        return ask(self._sampler)
