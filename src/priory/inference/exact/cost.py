"""What exact inference would cost."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from priory.display.blocks import Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.inference.exact.plan import Plan, seconds_for
from priory.inference.exact.search import HOPELESS
from priory.inference.exact.slicing import slices_of
from priory.runtime.arrays import Floats
from priory.runtime.settings import memory_limit
from priory.runtime.wording import format_bytes, format_count, format_duration


@dataclass(frozen=True, repr=False)
class Cost(Showable):
    """The cost of a plan. Its figures are infinite if the planner met a table of 1e18 entries."""

    operations: float
    """Multiply-adds in the forward pass. All marginals take about three times as many."""
    memory: float
    """Bytes."""
    largest_table: float
    """Entries."""
    slices: int = 1
    """How many runs the work is cut into, to save memory. The memory and table are for each."""
    seconds: float = float("inf")
    """A rough estimate for one core, which is what the time limit is held against."""

    @classmethod
    def of(cls, plan: Plan) -> "Cost":
        """What this plan costs."""
        if plan.operations == float("inf"):
            return cls(plan.operations, plan.operations, plan.operations)
        slices = slices_of(plan) if plan.is_large else None
        each, count = (slices.each, slices.size) if slices else (plan, 1)
        figures = (count * each.operations, each.memory_bytes, each.tree.nodes.entries.max())
        seconds = seconds_for(plan, (slices or plan.tree).cost)
        operations, memory, largest = map(round, figures)
        return cls(operations, memory, largest, count, seconds)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(astuple(self)[:3], dtype or float)

    def blocks(self) -> list[Block]:
        """The figures."""
        if self.memory == float("inf"):
            return [Paragraph(f"Exact inference needs a table of over {HOPELESS:.0e} entries.")]
        limit = memory_limit()
        excess = f" (over the limit of {format_bytes(limit)})" if self.memory > limit else ""
        rows = [
            ("Operations", format_count(self.operations)),
            ("Memory", format_bytes(self.memory) + excess),
            ("Largest table", f"{format_count(self.largest_table)} entries"),
        ]
        if self.slices > 1:
            rows.append(("Slices", format_count(self.slices)))
        if self.seconds > 1:
            rows.append(("Time", f"about {format_duration(self.seconds)}"))
        return [Grid(("Exact inference", ""), rows)]
