"""A worked solution, as plain data."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from priory.display.blocks import Block, Heading
from priory.display.showable import Showable


class Step(NamedTuple):
    """One stage of a solution."""

    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True, repr=False)
class Worked(Showable):
    """The steps that lead to an answer, which is exact wherever it is rational."""

    steps: tuple[Step, ...]
    answer: Any

    def blocks(self) -> list[Block]:
        """Each step under its title."""
        return [block for step in self.steps for block in (Heading(step.title), *step.blocks)]
