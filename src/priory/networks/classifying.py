"""A class for each row of a table: the likeliest, or the one of least expected cost."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from priory.core.distribution import Distribution
from priory.core.numbers import floats, read_number, read_numbers
from priory.core.variable import Variable
from priory.data.distinct import Codes, code_type
from priory.data.frame_types import Missing, TableOptions, Unknown
from priory.data.frames import check_backend, labelled_frame
from priory.data.parts import is_dask_frame
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.networks.predicting import Prediction, map_partitions
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError


def classify(
    network: Factorisation,
    method: Method[Distribution],
    frame: Any,
    target: str | None,
    costs: Any,
    missing: Missing = None,
    backend: str | None = None,
    unknown: Unknown = "refuse",
    **options: Unpack[TableOptions],
) -> Any:
    """A column with each row's class."""
    if target is None:
        raise ModelError("Name the variable to classify: classify(frame, target).")
    variable = network.variables[network.names.index(target)]
    if variable.is_continuous:
        raise ModelError(f"{variable.name} is continuous, so it has no classes. Use predict.")
    matrix = None if costs is None else _cost_matrix(variable, costs)
    if is_dask_frame(frame):
        answer = partial(
            classify, network, method, target=target, costs=matrix, unknown=unknown, **options
        )
        return map_partitions(answer, network, frame, missing, backend)
    backend = backend and check_backend(backend)
    prediction = Prediction(network, method, frame, target, missing, unknown, **options)
    pieces = [best_classes(piece[:-1], matrix) for *_, piece in prediction.pieces()]
    codes, cases = np.concatenate(pieces), prediction.cases
    if impossible := np.count_nonzero(codes < 0):
        notice = f"Rows that are impossible under the model have no class: {impossible:,}."
        warnings.warn(f"{notice} A pseudo-count prevents that.", stacklevel=3)
    labelled = labelled_frame([variable], codes[None], backend or cases.backend, index=cases.index)
    return labelled[variable.name]


def best_classes(posteriors: Sequence[Floats], costs: Floats | None = None) -> Codes:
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
