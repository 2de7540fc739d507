"""What directed and undirected networks share."""

from collections.abc import Sequence
from typing import Any

from priory.core.evidence import Findings
from priory.core.immutable import Immutable
from priory.core.network import Factorisation
from priory.models.belief import Belief
from priory.models.drawing import Drawable
from priory.models.questions import Questions


class NetworkModel(Questions, Immutable, Drawable):
    """A network, which answers questions as the belief with no evidence."""

    def __init__(self, model: Factorisation) -> None:
        self._model = model
        self._findings = {}

    def predict(
        self,
        frame: Any,
        targets: Sequence[str] | str = (),
        *,
        missing: Sequence[str] | None = None,
        backend: str | None = None,
    ) -> Any:
        """For each row, the targets' posteriors and the log-likelihood of the row's evidence."""
        from priory.learning.parts import is_dask_frame
        from priory.models.predicting import predict

        if is_dask_frame(frame):
            from priory.models.distributed import predict_partitions

            return predict_partitions(self._model, frame, targets, missing=missing, backend=backend)
        return predict(self._model, frame, targets, missing=missing, backend=backend)

    def _believing(self, findings: Findings) -> Belief:
        return Belief(self._model, findings, self)
