"""How much is shown, and how much is worked out in fractions."""

from collections.abc import Iterable
from fractions import Fraction

from priory.core.errors import TooLarge
from priory.display.numbers import format_count

ROWS = 64
"""How many rows of a table are shown."""

STEPS = 12
"""How many steps of a long run are shown."""

ONE_SEQUENCE = "Steps are shown for one sequence, of at least one step. Give one."

_MOST_WORK = 1_500_000
_BITS_TO_DOUBLE = 700  # Arithmetic on fractions slows with the square of their length.
_ADVICE = "Ask without explain for the answer alone, or explain a smaller problem."


def require(needed: float, limit: int, what: str, advice: str = _ADVICE) -> None:
    """Refuse a problem that has more than `limit` of `what`."""
    if needed > limit:
        raise TooLarge(
            f"This is too large to show step by step: it has {format_count(min(needed, 10**300))} "
            f"{what}, and the limit is {limit:,}. {advice}",
            needed,
            limit,
        )


def is_shown(number: int, count: int) -> bool:
    """Whether a step of a run is among the first few, or is the last."""
    return number < STEPS - 1 or number == count - 1


def skipped(count: int, what: str) -> str:
    """A remark on the steps that `is_shown` leaves out, if there are any."""
    if count <= STEPS:
        return ""
    return f"Of the {count:,} {what}, the first {STEPS - 1} and the last are shown."


class Budget:
    """Counts exact arithmetic, so that fractions which keep growing are refused in time."""

    def __init__(self) -> None:
        self._spent = 0.0

    def spend(self, operations: int, numbers: Iterable[object]) -> None:
        """Allow for operations on numbers as long as these."""
        lengths = (n.denominator.bit_length() for n in numbers if isinstance(n, Fraction))
        self._spent += operations * (1 + max(lengths, default=0) / _BITS_TO_DOUBLE) ** 2
        require(self._spent, _MOST_WORK, "or more operations on fractions")
