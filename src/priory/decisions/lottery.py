"""A gamble over sums of money."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priory.core.framing import FrameColumns, Framed
from priory.core.numbers import read_number
from priory.core.rows import Rows
from priory.decisions.risk import Exponential, UtilityFunction, sure_total, utilities_of
from priory.display.blocks import SHOWN_ROWS, Bar, Block, Grid
from priory.pictures.plots import plot_lottery
from priory.runtime.arrays import Floats, Numbers, frozen
from priory.runtime.errors import ModelError, UnknownName
from priory.runtime.wording import listing


class Lottery(Framed, Mapping[float, float]):
    """A gamble. Its `outcomes` are `{amount: probability}`, and are kept in ascending order.

    >>> gamble = Lottery({0: 0.5, 100: 0.5})
    >>> gamble.expected_value, round(gamble.certainty_equivalent(math.sqrt), 9)
    (50.0, 25.0)
    """

    def __init__(self, outcomes: Mapping[Any, object]) -> None:
        if not isinstance(outcomes, Mapping):
            raise ModelError("A Lottery takes {outcome: probability}.")
        rows = Rows(list(outcomes.values()), "The lottery", lambda _: "the lottery")
        if rows.given.ndim != 1:
            raise ModelError("Each outcome of a Lottery takes one probability.")
        amounts = [float(read_number(outcome, "An outcome of the lottery")) for outcome in outcomes]
        self._set(np.array(amounts), rows.probabilities)

    @classmethod
    def from_arrays(cls, outcomes: Floats, probabilities: Floats) -> "Lottery":
        """The lottery of outcomes and probabilities that are known to be sound."""
        lottery = cls.__new__(cls)
        lottery._set(outcomes, probabilities)
        return lottery

    def _set(self, outcomes: Floats, probabilities: Floats) -> None:
        self._outcomes, ranks = np.unique(outcomes, return_inverse=True)
        self._probabilities: Floats = np.bincount(ranks, probabilities).astype(np.float64)

    @property
    def outcomes(self) -> Floats:
        """The outcomes, ascending."""
        return frozen(self._outcomes)

    @property
    def probabilities(self) -> Floats:
        """The probability of each outcome."""
        return frozen(self._probabilities)

    @property
    def expected_value(self) -> float:
        """The mean outcome."""
        return math.fsum(self._outcomes * self._probabilities)

    def expected_utility(self, utility: UtilityFunction) -> float:
        """The mean of `utility`, an increasing function of the outcome."""
        if isinstance(utility, Exponential):
            return utility(self.certainty_equivalent(utility))
        outcomes, probabilities = self._possible()
        return math.fsum(utilities_of(utility, outcomes) * probabilities)

    def certainty_equivalent(self, utility: UtilityFunction) -> float:
        """The sure amount that has the same `utility` as the lottery has on average."""
        outcomes, probabilities = self._possible()
        if not isinstance(utility, Exponential):
            values = utilities_of(utility, outcomes)
            return sure_total(utility, outcomes, values, math.fsum(values * probabilities))
        tolerance = utility.risk_tolerance
        pivot = outcomes[0 if tolerance > 0 else -1]
        with np.errstate(over="ignore"):
            exponents = (pivot - outcomes) / tolerance  # None is positive, so none overflows.
        if exponents.min() > -1:
            return float(pivot - tolerance * math.log1p(probabilities @ np.expm1(exponents)))
        return float(pivot - tolerance * np.logaddexp.reduce(np.log(probabilities) + exponents))

    def risk_premium(self, utility: UtilityFunction) -> float:
        """How much of the expected value one with this `utility` would pay to be rid of risk."""
        return self.expected_value - self.certainty_equivalent(utility)

    def to_dict(self) -> dict[float, float]:
        """The entries as a plain dictionary."""
        return dict(zip(self, self._probabilities.tolist(), strict=True))

    def __getitem__(self, outcome: object) -> float:
        try:
            amount = float(read_number(outcome, "An outcome"))
        except ModelError:
            amount = math.nan
        position = int(np.searchsorted(self._outcomes, amount))
        if position == len(self) or self._outcomes[position] != amount:
            raise UnknownName(f"{outcome!r} is not an outcome. Choose from: {listing(self)}.")
        return float(self._probabilities[position])

    def __iter__(self) -> Iterator[float]:
        return map(float, self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(self._probabilities, dtype)

    def plot(self, *, cumulative: bool = False, ax: Any = None) -> Any:
        """Each outcome's probability, on Matplotlib axes.

        Args:
            cumulative: Plot the probability of doing no better than each outcome instead.
            ax: The axes to draw on, in place of new ones.
        """
        return plot_lottery(self._outcomes, self._probabilities, cumulative, ax)

    def blocks(self) -> list[Block]:
        """A row for each outcome."""
        shown = zip(self, self._probabilities[:SHOWN_ROWS].tolist(), strict=False)
        rows = [(outcome, chance, Bar(chance)) for outcome, chance in shown]
        return [Grid(("Outcome", "Probability", ""), rows, len(self) - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        return [("outcome", self._outcomes), ("probability", self._probabilities)]

    def _possible(self) -> tuple[Floats, Floats]:
        can_occur = self._probabilities > 0
        return self._outcomes[can_occur], self._probabilities[can_occur]
