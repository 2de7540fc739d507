"""What exact inference would cost."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from priory.display.blocks import Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.inference.exact.plan import Plan
from priory.inference.exact.search import HOPELESS
from priory.runtime.arrays import Floats
from priory.runtime.settings import memory_limit
from priory.runtime.wording import format_bytes, format_count


@dataclass(frozen=True, repr=False)
class Cost(Showable):
    """The cost of a plan. All three are infinite if the planner met a table of 1e18 entries."""

    operations: float
    """Multiply-adds in the forward pass. All marginals take about three times as many."""
    memory: float
    """Bytes."""
    largest_table: float
    """Entries."""

    @classmethod
    def of(cls, plan: Plan) -> "Cost":
        """What this plan costs."""
        if plan.operations == float("inf"):
            return cls(plan.operations, plan.operations, plan.operations)
        return cls(*map(round, (plan.operations, plan.memory_bytes, plan.tree.nodes.entries.max())))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(astuple(self), dtype or float)

    def blocks(self) -> list[Block]:
        """The three figures."""
        if self.memory == float("inf"):
            return [Paragraph(f"Exact inference needs a table of over {HOPELESS:.0e} entries.")]
        limit = memory_limit()
        excess = f" (over the limit of {format_bytes(limit)})" if self.memory > limit else ""
        rows = [
            ("Operations", format_count(self.operations)),
            ("Memory", format_bytes(self.memory) + excess),
            ("Largest table", f"{format_count(self.largest_table)} entries"),
        ]
        return [Grid(("Exact inference", ""), rows)]
