"""Networks that remember how they were fitted."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

from priory.core.arrays import Floats
from priory.core.errors import ModelError, listing
from priory.display.blocks import Block, Paragraph
from priory.learning.equivalence import Arc, unoriented_arcs
from priory.learning.report import FitReport
from priory.learning.tables import Fit
from priory.models.bayes_net import BayesNet

if TYPE_CHECKING:
    from priory.worked.solution import Worked


class Search(NamedTuple):
    """How a structure was found."""

    criterion: str
    score: float
    known_arcs: list[Arc]
    """Those whose direction the user settled."""


class FittedNet(BayesNet):
    """A `BayesNet` from data. It saves and compares as one; a file keeps only the network."""

    _fit: Fit | None = None
    _search: Search | None = None

    @classmethod
    def from_fit(cls, fit: Fit, search: Search | None = None, **keywords: Any) -> Self:
        """The network of these tables. The keywords go to the constructor."""
        net = cls(fit.tables, **keywords)
        net._fit, net._search = fit, search
        return net

    @property
    def fit_report(self) -> FitReport:
        """How the fit went."""
        return self._fitted().report

    def counts(self, variable: str) -> Floats:
        """The cases behind each entry of a table, without any prior: expected ones under EM.

        A noisy table has a row for its leak, and then one for each state of each parent.
        """
        return self._fitted().counts[self.network.names.index(variable)].copy()

    def explain_counts(self) -> "Worked":
        """Each table's counts and ratios. The answer is the network, in exact fractions."""
        from priory.worked.counts import explain_fit

        return explain_fit(self._fitted(), BayesNet)

    @property
    def score(self) -> float | None:
        """The score of a learned structure, in natural logarithms. Higher is better."""
        return self._search.score if self._search else None

    @property
    def undirected_edges(self) -> tuple[tuple[str, str], ...]:
        """The arcs that the data cannot orient: some equivalent graph has each the other way."""
        names, known = self.variables, self._search.known_arcs if self._search else ()
        return tuple((names[a], names[b]) for a, b in unoriented_arcs(self.graph, known))

    def blocks(self) -> list[Block]:
        """The network and, if its structure was learned, what the data leaves open."""
        blocks = super().blocks()
        if self._search:
            blocks.append(Paragraph(f"{self._search.criterion} score: {self.score:,.4f}."))
            if arcs := [f"{a} - {b}" for a, b in self.undirected_edges]:
                blocks.append(Paragraph(f"The data cannot orient: {listing(arcs, 100)}."))
        return blocks

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise ModelError("This network was built from tables, not fitted to data.")
        return self._fit
