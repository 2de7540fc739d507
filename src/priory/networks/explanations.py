"""Several joint states, the likeliest first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import overload

from priory.core.framing import FrameColumns, Framed
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.networks.results import Assignment
from priory.runtime.wording import listing

_SHOWN_VARIABLES = 30


class Explanations(Framed, Sequence[Assignment]):
    """The likeliest joint states, each like the answer of `mpe`."""

    def __init__(self, assignments: Iterable[Assignment]) -> None:
        self._assignments = list(assignments)

    def __len__(self) -> int:
        return len(self._assignments)

    @overload
    def __getitem__(self, rank: int) -> Assignment: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Assignment]: ...
    def __getitem__(self, rank: int | slice) -> Assignment | list[Assignment]:
        return self._assignments[rank]

    def blocks(self) -> list[Block]:
        """A row for each, over the variables on which they differ; and then the others."""
        shown, first = self[:SHOWN_ROWS], self[0].states
        differing = [v for v in first if any(each.states[v] != first[v] for each in shown)]
        names = differing[:_SHOWN_VARIABLES]
        rows = [
            (each.probability, each.log_probability, *(each.states[name] for name in names))
            for each in shown
        ]
        blocks: list[Block] = [Grid(("Probability", "ln P", *names), rows, len(self) - len(rows))]
        note = "Each probability is of those states together with the evidence."
        if len(differing) > len(names):
            note += f" They also differ on {listing(differing[len(names) :])}."
        # The rarer states come first, so that one failure is not lost among the sound parts.
        counts = Counter(first.values())
        same = sorted((v for v in first if v not in differing), key=lambda v: counts[first[v]])
        if same:
            facts = [f"{name}={first[name]}" for name in same]
            note += f" In all of them: {listing(facts, _SHOWN_VARIABLES)}."
        return [*blocks, Paragraph(note)]

    def _frame_columns(self) -> FrameColumns:
        return [
            *((name, [each.states[name] for each in self]) for name in self[0].states),
            ("probability", [each.probability for each in self]),
            ("log_probability", [each.log_probability for each in self]),
        ]
