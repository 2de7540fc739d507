"""What Bayesian and Markov networks share: the questions, and scoring tables of cases."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

from priory.core.findings import Findings
from priory.data.frame_types import (
    Missing,
    Pandas,
    PandasLike,
    Polars,
    PredictOptions,
    TableOptions,
    ToPolars,
    Unknown,
)
from priory.inference.exact.automatic import EXACT
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.networks.belief import Belief, Questions
from priory.pictures.drawing import Appearance
from priory.runtime.immutable import Immutable

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class NetworkModel(Questions, Immutable):
    """A network, which answers questions as the belief with no evidence."""

    def __init__(self, model: Factorisation, looks: Appearance | None = None) -> None:
        self._model, self._findings, self._method, self._looks = model, {}, EXACT, looks
        if model.continuous:
            from priory.inference.continuous.method import EXACT_MIXED

            self._method = EXACT_MIXED

    @overload
    def predict(
        self,
        frame: PandasLike,
        targets: Sequence[str] | str = ...,
        *,
        backend: None = None,
        method: Method[Any] | None = None,
        **options: Unpack[PredictOptions],
    ) -> "pd.DataFrame": ...
    @overload
    def predict(
        self,
        frame: ToPolars,
        targets: Sequence[str] | str = ...,
        *,
        backend: Polars = None,
        method: Method[Any] | None = None,
        **options: Unpack[PredictOptions],
    ) -> "pl.DataFrame": ...
    @overload
    def predict(
        self,
        frame: object,
        targets: Sequence[str] | str = ...,
        *,
        backend: Pandas,
        method: Method[Any] | None = None,
        **options: Unpack[PredictOptions],
    ) -> "pd.DataFrame": ...
    @overload
    def predict(
        self,
        frame: object,
        targets: Sequence[str] | str = ...,
        *,
        backend: str | None = None,
        method: Method[Any] | None = None,
        **options: Unpack[PredictOptions],
    ) -> Any: ...
    def predict(
        self,
        frame: Any,
        targets: Sequence[str] | str | None = None,
        *,
        missing: Missing = None,
        backend: str | None = None,
        unknown: Unknown = "refuse",
        method: Method[Any] | None = None,
        **options: Unpack[TableOptions],
    ) -> Any:
        """For each row, the targets' posteriors and the log-likelihood of the row's evidence.

        Args:
            frame: The cases: a frame, a mapping of columns, or the path of a table.
            targets: The variables to infer, whose own columns are not read. By default a
                classifier's target, or else none.
            missing: The cells that mean "not observed", in place of the usual ones.
            backend: "polars", "pandas" or "pyarrow". By default pandas gives pandas, and others
                Polars.
            unknown: With "blank", a value that the model lacks is read as not observed, and not
                refused.
            method: What finds the answer, such as `Anytime()` or `Gibbs()`, in place of the usual
                one.
            **options: `sheet`, `decimal` and `exclude`, as in `TableOptions`.
        """
        from priory.networks.predicting import predict

        targets = self._usual_targets() if targets is None else targets
        method = self._method if method is None else self._suited(method)
        return predict(self._model, method, frame, targets, missing, backend, unknown, **options)

    @overload
    def classify(
        self,
        frame: PandasLike,
        target: str | None = None,
        costs: Any = None,
        *,
        backend: None = None,
        **options: Unpack[PredictOptions],
    ) -> "pd.Series": ...
    @overload
    def classify(
        self,
        frame: ToPolars,
        target: str | None = None,
        costs: Any = None,
        *,
        backend: Polars = None,
        **options: Unpack[PredictOptions],
    ) -> "pl.Series": ...
    @overload
    def classify(
        self,
        frame: object,
        target: str | None = None,
        costs: Any = None,
        *,
        backend: Pandas,
        **options: Unpack[PredictOptions],
    ) -> "pd.Series": ...
    @overload
    def classify(
        self,
        frame: object,
        target: str | None = None,
        costs: Any = None,
        *,
        backend: str | None = None,
        **options: Unpack[PredictOptions],
    ) -> Any: ...
    def classify(
        self,
        frame: Any,
        target: str | None = None,
        costs: Any = None,
        *,
        missing: Missing = None,
        backend: str | None = None,
        unknown: Unknown = "refuse",
        **options: Unpack[TableOptions],
    ) -> Any:
        """A column with each row's likeliest state of a target, or that of least expected cost.

        Args:
            frame: The cases: a frame, a mapping of columns, or the path of a table.
            target: The variable to choose a state of. A classifier has its own, and so may be given
                its costs second.
            costs: `{(actual, chosen): cost}`, `{actual: {chosen: cost}}` or an array of actual by
                chosen. Where it is silent, a mistake costs 1 and a right answer 0.
            missing: The cells that mean "not observed", in place of the usual ones.
            backend: "polars", "pandas" or "pyarrow". By default pandas gives pandas, and others
                Polars.
            unknown: With "blank", a value that the model lacks is read as not observed, and not
                refused.
            **options: `sheet`, `decimal` and `exclude`, as in `TableOptions`.
        """
        from priory.networks.classifying import classify

        if (usual := self._usual_targets()) and not isinstance(target, str):
            target, costs = usual[0], costs if target is None else target
        return classify(
            self._model, self._method, frame, target, costs, missing, backend, unknown, **options
        )

    def _usual_targets(self) -> Sequence[str]:
        return ()

    def _believing(self, findings: Findings) -> Belief:
        return Belief(self._model, findings, self._method, self._looks)
