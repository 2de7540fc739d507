"""Naive Bayes: a class, and features that depend on it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import numpy as np

from priory.core.numbers import floats, read_number, read_numbers
from priory.core.table import Table
from priory.core.variable import Variable
from priory.data.columns import Bins, States, find_variables
from priory.data.distinct import code_type
from priory.data.examples import Source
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
from priory.data.frames import check_backend, labelled_frame
from priory.data.parts import is_dask_frame
from priory.graphs.graph import Graph
from priory.learning.fitting import FittedNet, with_columns
from priory.learning.tables import FitOptions, fit_tables, uniform_network
from priory.networks.predicting import Prediction, map_partitions
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class NaiveBayes(FittedNet):
    """A `BayesNet` with a `target` to classify, which by default is its one root.

    That is also what `predict` is about, unless other targets are named.

    >>> cases = {"Spam": [True, True, False], "Word": ["win", "win", "lunch"]}
    >>> NaiveBayes.fit(cases, "Spam").classify({"Word": ["lunch", "win"]}).to_list()
    [False, True]
    """

    def __init__(
        self, tables: Mapping[str, Any] | Iterable[Table], target: str | None = None, **layout: Any
    ) -> None:
        super().__init__(tables, **layout)
        roots = [table.name for table in self.tables if not table.parents]
        if target is None and len(roots) > 1:
            raise ModelError("This network has several roots. Name the class with target=.")
        self.target = self.variables[self.network.names.index(target or roots[0])]

    @classmethod
    def fit(
        cls,
        frame: Any,
        target: str,
        pseudo_count: float = 1,
        *,
        features: Sequence[str] | None = None,
        weights: Any = None,
        missing: Missing = None,
        states: States = None,
        bins: Bins = None,
        **reading: Unpack[TableOptions],
    ) -> Self:
        """Fit the class and its `features`, by default every other column but identifiers.

        The pseudo-count smooths the features, not the class. The other options are `pr.fit`'s.
        """
        options = FitOptions(pseudo_count).checked()
        declared = [features] if isinstance(features, str) else features
        source = Source(
            frame, missing, weights, [target, *(() if declared is None else declared)], **reading
        )
        names = source.variable_names(declared, target)
        root = names.index(target)
        optional = set(range(len(names.labels))) - {root} if declared is None else ()
        columns = find_variables(
            source, names, states, bins, optional=optional, target=root, takes_codes=True
        )
        names, variables = columns.names, columns.variables
        root = names.index(target)
        graph = Graph.from_indexes(names, ((root,) * (v != root) for v in range(len(variables))))
        network, parts = uniform_network(variables, graph), source.examples(variables)
        fit = fit_tables(network, parts, options, has_numbers=False, unsmoothed=[root])
        return cls.from_fit(with_columns(fit, source, columns), target=target)

    @overload
    def classify(
        self,
        frame: PandasLike,
        costs: Any = None,
        *,
        backend: None = None,
        **options: Unpack[PredictOptions],
    ) -> "pd.Series": ...
    @overload
    def classify(
        self,
        frame: ToPolars,
        costs: Any = None,
        *,
        backend: Polars = None,
        **options: Unpack[PredictOptions],
    ) -> "pl.Series": ...
    @overload
    def classify(
        self,
        frame: object,
        costs: Any = None,
        *,
        backend: Pandas,
        **options: Unpack[PredictOptions],
    ) -> "pd.Series": ...
    @overload
    def classify(
        self,
        frame: object,
        costs: Any = None,
        *,
        backend: str | None = None,
        **options: Unpack[PredictOptions],
    ) -> Any: ...
    def classify(
        self,
        frame: Any,
        costs: Any = None,
        *,
        missing: Missing = None,
        backend: str | None = None,
        unknown: Unknown = "refuse",
        **options: Unpack[TableOptions],
    ) -> Any:
        """A column with each row's likeliest class, or the one of least expected cost.

        `costs` is `{(actual, chosen): cost}`, `{actual: {chosen: cost}}` or an array of actual by
        chosen. Where it is silent, a mistake costs 1 and a right answer 0.
        """
        variable = self.table(self.target).variable
        matrix = None if costs is None else _cost_matrix(variable, costs)
        if is_dask_frame(frame):
            return map_partitions(
                partial(self.classify, costs=matrix, unknown=unknown, **options),
                self.network,
                frame,
                missing,
                backend,
            )
        backend = backend and check_backend(backend)
        prediction = Prediction(
            self.network, self._method, frame, self.target, missing, unknown, **options
        )
        pieces = [_choose(piece[:-1], matrix) for *_, piece in prediction.pieces()]
        codes, cases = np.concatenate(pieces), prediction.cases
        if impossible := np.count_nonzero(codes < 0):
            notice = f"Rows that are impossible under the model have no class: {impossible:,}."
            warnings.warn(f"{notice} A pseudo-count prevents that.", stacklevel=2)
        labelled = labelled_frame(
            [variable], codes[None], backend or cases.backend, index=cases.index
        )
        return labelled[self.target]

    def _usual_targets(self) -> Sequence[str]:
        return (self.target,)


def _choose(posteriors: Sequence[Floats], costs: Floats | None) -> Any:
    """The first of the best classes, or -1 for an impossible row."""
    merits = posteriors if costs is None else -costs.T @ np.array(posteriors)
    best, codes = merits[0], np.zeros(len(merits[0]), code_type(len(merits)))
    for code in range(1, len(merits)):
        np.maximum(codes, (merits[code] > best) * codes.dtype.type(code), out=codes)
        best = np.maximum(best, merits[code])
    codes[np.isnan(best)] = -1
    return codes


def _cost_matrix(variable: Variable, costs: Any) -> Floats:
    size = len(variable)
    form = "Give costs as {(actual, chosen): cost}, or as an array of actual by chosen classes."
    if not isinstance(costs, Mapping):
        matrix = floats(read_numbers(costs, "The costs"))
        if matrix.shape != (size, size):
            raise ModelError(f"{variable.name} has {size} classes. {form}")
        return matrix
    matrix = 1 - np.eye(size)
    for key, value in costs.items():
        is_nested = isinstance(value, Mapping)
        for pair, cost in (
            [((key, k), v) for k, v in value.items()] if is_nested else [(key, value)]
        ):
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise ModelError(form)
            matrix[variable.index(pair[0]), variable.index(pair[1])] = read_number(cost, "A cost")
    return matrix
