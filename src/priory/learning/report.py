"""How a fit went."""

from dataclasses import dataclass

from priory.core.errors import listing
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.showable import Showable


@dataclass(frozen=True, repr=False)
class FitReport(Showable):
    """How a model was fitted. The defaults describe counting, which needs no iterations."""

    log_likelihood: float
    """Of the data, under the fitted model."""
    empty_rows: tuple[str, ...] = ()
    """The rows of the model that the data said nothing about."""
    iterations: int = 0
    converged: bool = True
    reason: str = "Nothing is hidden, so counting gives the answer."
    """Why the fit stopped."""
    history: tuple[float, ...] = ()
    """The log-likelihood, plus the log prior if any, at the start and after each iteration."""
    notes: tuple[str, ...] = ()
    """Anything else that the user should know about the result."""

    def blocks(self) -> list[Block]:
        """The figures, and then the reasons."""
        figures = [
            ("Log-likelihood", self.log_likelihood),
            ("Iterations", self.iterations),
            ("Converged", "yes" if self.converged else "no"),
        ]
        empty = [f"No data for: {listing(self.empty_rows)}."] if self.empty_rows else []
        return [Grid(("", ""), figures), *map(Paragraph, (self.reason, *empty, *self.notes))]
