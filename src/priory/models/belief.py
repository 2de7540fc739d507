"""A network together with evidence."""

from typing import Any

from priory.core.errors import listing
from priory.core.evidence import Findings, describe_finding
from priory.core.network import Factorisation
from priory.display.blocks import Block, Paragraph
from priory.exact.questions import Posteriors
from priory.models.drawing import Drawable
from priory.models.questions import Questions


class Belief(Questions, Drawable):
    """What a network says once some findings are known. Get one from `given`."""

    __slots__ = ("_findings", "_known_posteriors", "_model", "_source")

    def __init__(self, model: Factorisation, findings: Findings, source: object = None) -> None:
        self._model = model
        self._source = source  # The network, for its titles and positions.
        self._findings = findings
        self._known_posteriors: Posteriors | None = None

    def blocks(self) -> list[Block]:
        """The findings. Nothing is computed until a question is asked."""
        variables = self._model.variables
        named = listing((describe_finding(variables[v], f) for v, f in self._findings.items()), 40)
        return [Paragraph(f"Belief given {named or 'nothing'}")]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._findings, self._source)

    def _believing(self, findings: Findings) -> "Belief":
        return type(self)(self._model, findings, self._source)

    def _posteriors(self) -> Posteriors:
        if self._known_posteriors is None:
            self._known_posteriors = super()._posteriors()
        return self._known_posteriors
