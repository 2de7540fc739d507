"""Answers for each row of a Dask DataFrame: the same code, run on each partition."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from priory.core.errors import DataError
from priory.core.network import Factorisation
from priory.data.matching import Missing
from priory.learning.partitions import open_partitions, settle_missing
from priory.models.predicting import predict


def predict_partitions(
    network: Factorisation,
    frame: Any,
    targets: str | Iterable[str] = (),
    *,
    missing: Missing = None,
    backend: str | None = None,
) -> Any:
    """As `predict`, from a Dask DataFrame to a lazy one with the same index."""
    if backend is not None:
        raise DataError("A Dask DataFrame gives a Dask DataFrame. Leave out backend=.")
    names = [network.names.labels[v] for v in network.names.distinct_indexes([targets])]
    return map_partitions(partial(predict, network), network, frame, missing, targets=names)


def map_partitions(
    answer: Callable[..., Any], network: Factorisation, frame: Any, missing: Missing, **options: Any
) -> Any:
    """Apply `answer(partition, missing=, **options)` to each partition, lazily."""
    # With no rows, this refuses a wrong call at once and shows what the result's columns are.
    empty = answer(frame._meta, missing=[], **options)
    missing = settle_missing(open_partitions(frame), network.variables, missing)
    return frame.map_partitions(partial(answer, missing=missing, **options), meta=empty)
