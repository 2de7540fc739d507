"""`evaluate`: the figures of a finished network on a table."""

import operator
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from priory.core.variable import Names
from priory.data.examples import PartReader, Source
from priory.data.frame_types import Missing, TableOptions
from priory.data.frames import FrameStyle
from priory.data.parts import Part
from priory.inference.factorisation import Network
from priory.learning.validation.answers import ScoredRows, answer, joined
from priory.learning.validation.evaluation import Evaluation
from priory.runtime.errors import DataError


def evaluate(
    network: Network,
    frame: Any,
    target: str | None,
    weights: Any = None,
    missing: Missing = None,
    **reading: Unpack[TableOptions],
) -> Evaluation:
    """Score every row, a block or a Dask partition at a time."""
    target = None if target is None else network.names.labels[network.names.index(target)]
    source = Source(frame, missing, weights, network.names.labels, **reading)
    reader = source.reader
    if source.is_distributed:
        from priory.data.partitions import settle_missing

        settled = settle_missing(source.parts, network.variables, reader.missing)
        reader = reader._replace(missing=settled)
    each = source.parts.map(partial(_answer_part, network, reader, target, source.exclude))
    answers = joined(each.total(operator.add))
    if not answers.weights.any():
        raise DataError("The data has no rows, so there is nothing to evaluate.")
    backend = "pandas" if source.is_distributed else source.cases.backend
    if target is not None:
        _check_target(target, answers)
    return Evaluation(answers, target, FrameStyle(backend, source.cases.index))


def _check_target(target: str, answers: ScoredRows) -> None:
    if not answers.has_target[answers.weights > 0].any():
        raise DataError(
            f"No row shows a value of {target} that the network has, so its predictions cannot "
            "be checked. Give rows whose answers are known.",
            column=target,
        )
    names = Names([target])
    if count := sum(n for heading, n in answers.unknown.items() if names.find(heading) is not None):
        notice = f"Rows whose {target} the network lacks, and which its figures leave out"
        warnings.warn(f"{notice}: {count:,}.", stacklevel=4)


def _answer_part(
    network: Network, reader: PartReader, target: str | None, exclude: Sequence[str], part: Part
) -> list[ScoredRows]:
    cases = part.cases.holding(part.cases.columns, part.block)
    return [answer(network, cases, reader.weigh(part), target, reader.missing, exclude)]
