"""A worked solution, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from priory.core.errors import ModelError
from priory.display.blocks import Block, Heading, Paragraph
from priory.display.showable import Showable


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
    """The steps that lead to an answer, which is exact wherever it is rational."""

    steps: tuple[Step, ...]
    answer: Any

    @classmethod
    def sheet(cls, problems: Mapping[str, "Worked"]) -> "Worked":
        """Several solutions as one, each under its title. The answer maps titles to answers."""
        if not isinstance(problems, Mapping) or not all(
            isinstance(worked, Worked) for worked in problems.values()
        ):
            raise ModelError("A sheet takes {title: solution}, with each solution from explain().")
        steps = tuple(
            Step(f"{title}: {part.title}", part.blocks)
            for title, worked in problems.items()
            for part in worked.steps
        )
        return cls(steps, {title: worked.answer for title, worked in problems.items()})

    def blocks(self) -> list[Block]:
        """Each step under its title."""
        return [block for step in self.steps for block in (Heading(step.title), *step.blocks)]

    def markdown(self) -> str:
        """The solution in Markdown."""
        from priory.display.markdown import to_markdown

        return to_markdown(self.blocks())

    def latex(self, *, standalone: bool = True) -> str:
        """A LaTeX document, or else its body, for one that loads amsmath and array."""
        from priory.display.latex import to_latex, to_latex_document

        return (to_latex_document if standalone else to_latex)(self.blocks())

    def html(self, *, standalone: bool = True) -> str:
        """A page that needs no script or network, or else one element to put in another."""
        from priory.display.html import to_html_page

        return to_html_page(self.blocks(), "Worked solution") if standalone else self._repr_html_()
