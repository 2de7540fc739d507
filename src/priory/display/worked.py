"""A worked solution as plain data, and the limits on how much one shows and works out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

from priory.display.blocks import Block, Heading, Paragraph
from priory.display.notation import Notation, phrase
from priory.display.showable import Showable
from priory.runtime.errors import ModelError, TooLarge
from priory.runtime.wording import format_count

ROWS = 64
"""How many rows of a table are shown."""

STEPS = 12
"""How many steps of a long run are shown."""

ONE_SEQUENCE = "Steps are shown for one sequence, of at least one step. Give one."

_MOST_WORK = 1_500_000
_BITS_TO_DOUBLE = 700  # Arithmetic on fractions slows with the square of their length.
_ADVICE = "Ask without explain for the answer alone, or explain a smaller problem."


class Step(NamedTuple):
    """One stage of a solution."""

    title: str
    blocks: tuple[Block, ...]

    def __str__(self) -> str:
        return str(Worked((self,), None))


def step(title: str, *parts: Block | str) -> Step:
    """A step in which each string is a paragraph. An empty one is left out."""
    return Step(title, tuple(Paragraph(p) if isinstance(p, str) else p for p in parts if p))


@dataclass(frozen=True, repr=False)
class Worked(Showable):
    """The `steps` that lead to an `answer`, which is exact wherever it is rational.

    It prints and shows itself in its `notation`.
    """

    steps: tuple[Step, ...]
    answer: Any
    notation: Notation = field(default_factory=Notation)
    """How it is shown, unless a renderer is given another."""

    @classmethod
    def sheet(cls, problems: Mapping[str, "Worked"]) -> "Worked":
        """Several `problems`, as `{title: solution}`, in one. Its answer maps titles to theirs."""
        if not isinstance(problems, Mapping) or not all(
            isinstance(worked, Worked) for worked in problems.values()
        ):
            raise ModelError("A sheet takes {title: solution}, with each solution from explain().")
        steps = tuple(s for title, own in problems.items() for s in under(str(title), own.steps))
        answers = {title: worked.answer for title, worked in problems.items()}
        notations = {worked.notation for worked in problems.values()}
        if len(notations) > 1:
            raise ModelError("A sheet has one notation. Choose it for the sheet, with using().")
        return cls(steps, answers, *notations)

    def using(self, notation: Notation | None) -> "Worked":
        """The same solution, which prints and shows itself in this `notation`."""
        if not isinstance(notation, Notation | None):
            raise ModelError(f"Give a notation, such as Notation(decimals=3), not {notation!r}.")
        return replace(self, notation=notation or self.notation)

    def blocks(self) -> list[Block]:
        """Each step under its title, in the notation."""
        from priory.display.notating import notated

        blocks = [block for step in self.steps for block in (Heading(step.title), *step.blocks)]
        return notated(blocks, self.notation)

    def text(self, notation: Notation | None = None) -> str:
        """The solution for a terminal, in this `notation` or else its own."""
        return str(self.using(notation))

    def markdown(self, notation: Notation | None = None) -> str:
        """The solution in Markdown, in this `notation` or else its own."""
        from priory.display.markdown import to_markdown

        return to_markdown(self.using(notation).blocks())

    def latex(self, notation: Notation | None = None, *, standalone: bool = True) -> str:
        """The solution as a LaTeX document.

        Args:
            notation: How to write it, in place of its own.
            standalone: If false, give only the body, for a document that loads amsmath and array.
        """
        from priory.display.latex import to_latex, to_latex_document

        return (to_latex_document if standalone else to_latex)(self.using(notation).blocks())

    def html(self, notation: Notation | None = None, *, standalone: bool = True) -> str:
        """The solution as a page that needs no script or network.

        Args:
            notation: How to write it, in place of its own.
            standalone: If false, give one element to put in another page.
        """
        from priory.display.html import to_html, to_html_page

        blocks = self.using(notation).blocks()
        return to_html_page(blocks, "Worked solution") if standalone else to_html(blocks)


def require(needed: float, limit: int, what: str, advice: str = _ADVICE) -> None:
    """Refuse a problem that has more than `limit` of `what`."""
    if needed > limit:
        raise TooLarge(
            f"This is too large to show step by step: it has {format_count(min(needed, 10**300))} "
            f"{what}, and the limit is {limit:,}. {advice}",
            needed,
            limit,
        )


def under(heading: object, steps: Iterable[Step]) -> list[Step]:
    """Steps with a heading before each title."""
    return [Step(phrase("{}: {}", heading, own.title), own.blocks) for own in steps]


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
