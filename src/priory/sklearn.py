"""A Bayesian network as a scikit-learn classifier."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import Label
from priory.core.variable import Names
from priory.data.columns import Bins, States
from priory.data.frame_types import Missing
from priory.data.matching import MARKERS, as_names
from priory.data.side_columns import take
from priory.data.source import is_frame, library_of
from priory.learning.structure.learn import learn
from priory.learning.structure.learner import Arcs, Tiers
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError
from priory.runtime.extras import optional

optional("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import check_consistent_length, column_or_1d  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402


class _OptionAndMethod:
    """`score` is an option of `learn` when it is set, and scikit-learn's accuracy when called."""

    def __get__(self, instance: object, owner: type) -> Callable[..., float]:
        method: Callable[..., float] = ClassifierMixin.score.__get__(instance, owner)
        return method

    def __set__(self, instance: object, name: str) -> None:
        vars(instance)["score"] = name


class BayesNetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a network over the features and the class, with the options of `pr.learn`.

    Features may be text or numbers, with blanks. A value unseen in training is read as blank.
    `network_` is the fitted network. Its variables have the frame's headings, or else x0, x1 and
    so on; the class is named `target`, or as the series is, or "y".

    >>> BayesNetClassifier().fit([["wet"], ["dry"]] * 5, [1, 0] * 5).predict([["dry"]]).tolist()
    [0]
    """

    score = _OptionAndMethod()

    def __init__(
        self,
        *,
        score: str = "bic",
        required: Arcs = None,
        forbidden: Arcs = None,
        max_parents: int | None = None,
        seed: int | None = 0,
        tiers: Tiers = None,
        method: str = "search",
        target: str | None = None,
        variables: Sequence[str] | None = None,
        effort: float = 1,
        equivalent_sample_size: float = 1,
        alpha: float | None = None,
        pseudo_count: float | None = None,
        missing: Missing = None,
        states: States = None,
        bins: Bins = None,
        exclude: Sequence[str] | str = (),
        decimal: str | None = None,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name. None is an estimator, so `deep` changes nothing."""
        return {**super().get_params(deep), "score": vars(self)["score"]}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the network.

        Args:
            X: The features, as a frame or an array of rows.
            y: Each row's class.
            sample_weight: How many cases each row stands for.
        """
        if y is None:
            raise DataError("This classifier requires y to be passed, but the target y is None.")
        columns, options = self._columns(X, reset=True), self.get_params()
        self.target_ = _class_name(options["target"], getattr(y, "name", None), columns)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        check_consistent_length(next(iter(columns.values())), y)
        weights = sample_weight
        if weights is not None:
            weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
            if not weights.any():
                raise DataError("Every sample weight is zero, so there is nothing to learn.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        states = [
            c if isinstance(c, Label) and c != "" else repr(c) for c in self.classes_.tolist()
        ]
        columns[self.target_] = np.array(states, object)[codes].tolist()
        if weights is not None and len(weights) == len(codes) and not weights.all():
            rows = np.flatnonzero(weights)  # Else their values would help to decide the states.
            columns, weights = {n: take(cells, rows) for n, cells in columns.items()}, weights[rows]
        options["states"] = {**(options["states"] or {}), self.target_: states}
        is_rooted = str(options["method"]).strip().lower() in ("tan", "chow-liu")
        options["target"] = self.target_ if is_rooted else None
        if options["variables"] is not None:
            options["variables"] = [*dict.fromkeys([*as_names(options["variables"]), self.target_])]
        self.network_ = learn(columns, weights=weights, **options)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_` for each row of `X`; the prior, if impossible."""
        check_is_fitted(self)
        columns, net = self._columns(X, reset=False), self.network_
        read = {name: cells for name, cells in columns.items() if name.strip() in net.variables}
        prior = net.query(self.target_).probabilities
        if not read:
            return np.tile(prior, (len(next(iter(columns.values()))), 1))
        missing = MARKERS if self.missing is None else self.missing
        frame = net.predict(
            read, self.target_, missing=missing, unknown="blank", decimal=self.decimal
        )
        posteriors = frame.to_numpy()[:, :-1]
        return np.where(np.isnan(posteriors), prior, posteriors)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`."""
        codes = self.predict_proba(X).argmax(axis=1)
        classes: NDArray[Any] = self.classes_[codes]
        return classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """The features by name. A frame's columns keep their types and categories."""
        if library_of(X) in ("pandas", "polars") and is_frame(X) and all(X.shape):
            validate_data(self, X, reset=reset, skip_check_array=True)
            cells = [X[heading] for heading in X.columns]
        else:
            checked = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
            cells = list(checked.T)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(cells))])
        return dict(zip(names, cells, strict=True))


def _class_name(chosen: str | None, own: object, features: Collection[str]) -> str:
    names = Names(features)
    if chosen is not None and names.find(chosen) is not None:
        raise DataError(f"The target {chosen} is among the features. Drop that column from X.")
    name = (chosen or (own if isinstance(own, str) else "")).strip() or "y"
    while names.find(name) is not None:
        name += "_class"
    return name
