"""Markov networks."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from priory.core.factor import Factor
from priory.core.findings import Findings
from priory.core.variable import Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import UndirectedNetwork
from priory.inference.method import Method
from priory.networks.belief import Belief
from priory.networks.network_model import NetworkModel
from priory.runtime.wording import listing


class MarkovBelief(Belief):
    """What a Markov network says once some findings are known."""

    __slots__ = ()

    @property
    def model(self) -> "MarkovNet":
        """The network, with no findings."""
        parts = cast(UndirectedNetwork, self._model)
        return MarkovNet(parts.factors, variables=parts.variables)

    @property
    def log_partition(self) -> float:
        """The logarithm of the factors' summed product, with the evidence applied."""
        return self._method.log_total(self._model, self._findings)

    @property
    def log_partition_bounds(self) -> tuple[float, float]:
        """What `log_partition` lies between. They are equal where it is exact."""
        return EstimatedNumber.of(self.log_partition).bounds

    if TYPE_CHECKING:

        def using(self, method: Method[Any]) -> "MarkovBelief":
            """The same belief, with every question answered by this method."""


class MarkovNet(NetworkModel):
    """A joint distribution in proportion to the product of some `factors`.

    Variables come in order of first appearance, after any that `variables` declares.

    >>> agree = Factor({(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3}, variables=["A", "B"])
    >>> MarkovNet([agree]).given(A=0).query("B").to_dict()
    {0: 0.75, 1: 0.25}
    """

    def __init__(self, factors: Iterable[Factor], *, variables: Iterable[Variable] = ()) -> None:
        self.network = UndirectedNetwork(factors, variables)
        super().__init__(self.network)
        self.factors = self.network.factors

    @property
    def log_partition(self) -> float:
        """The logarithm of the factors' summed product."""
        return self._method.log_total(self._model, {})

    if TYPE_CHECKING:

        def given(
            self, findings: Mapping[str, Any] | None = None, /, **keywords: Any
        ) -> MarkovBelief:
            """The belief after findings, which has a `log_partition` too."""

        def using(self, method: Method[Any]) -> MarkovBelief:
            """The belief with no findings, with every question answered by this method."""

    def blocks(self) -> list[Block]:
        """The size of the network, and a row for each variable."""
        variables = self.network.variables
        rows = [(variable.name, listing(variable.states, 6)) for variable in variables[:SHOWN_ROWS]]
        return [
            Paragraph(
                f"A Markov network of {len(variables):,} variables "
                f"and {len(self.factors):,} factors."
            ),
            Grid(("Variable", "States"), rows, len(variables) - len(rows)),
        ]

    def _believing(self, findings: Findings) -> MarkovBelief:
        return MarkovBelief(self._model, findings, self._method)
