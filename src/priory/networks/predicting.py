"""Posteriors and a log-likelihood for each row of a table of cases."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Unpack

import numpy as np

from priory.core.distribution import Distribution
from priory.core.variable import Variable
from priory.data.cases import BLOCK_CELLS, RowBlock
from priory.data.distinct import Codes
from priory.data.encode import Encoder
from priory.data.frame_types import Missing, TableOptions, Unknown
from priory.data.frames import check_backend, number_frame, state_columns
from priory.data.matching import match_columns
from priory.data.parts import is_dask_frame
from priory.data.source import open_cases
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method
from priory.inference.rows import RowByRow
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, UnknownInData
from priory.runtime.progress import progress
from priory.runtime.settings import require_memory

_SECONDS_BETWEEN_REPORTS = 0.5
_FIRST_ROWS = 1 << 17


class Prediction:
    """Cases matched to a model and scored a piece at a time, in bounded memory."""

    def __init__(
        self,
        network: Factorisation,
        method: Method[Distribution],
        cases: Any,
        targets: str | Iterable[str],
        missing: Missing = None,
        unknown: Unknown = "refuse",
        exclude: Iterable[str] | str = (),
        sheet: str | int | None = None,
        decimal: str | None = None,
    ) -> None:
        wanted = network.names.distinct_indexes([targets])
        self.headings = [*_headings([network.variables[i] for i in wanted]), "log_likelihood"]
        self.cases = open_cases(cases, expected=network.names.labels, sheet=sheet, decimal=decimal)
        columns = match_columns(self.cases, network.names, exclude, targets=wanted)
        self.target_columns = [self.cases.columns[columns.pop(v)] for v in wanted if v in columns]
        """The headings of the columns that were matched but are not read."""
        self.encoder = Encoder(self.cases, network.variables, columns, missing, unknown)
        self._score, has_errors = _scorer(network, method, self.encoder, wanted)
        if has_errors:
            self.headings[-1:-1] = [f"{heading}_se" for heading in self.headings]
        self._has_targets = bool(wanted)
        self._impossible = 0
        self._first_impossible = ""

    def pieces(self, size: int = _FIRST_ROWS) -> Iterator[tuple[RowBlock, slice, list[Floats]]]:
        """Some rows of a block, with an array for each heading; `size` rows to begin with.

        An impossible row has NaN for its posteriors. Even no rows give one piece.
        """
        most, share = BLOCK_CELLS // len(self.headings) + 1, 0.0
        with progress("Predicting", 1.0) as report:
            for block, codes in self._encoded():
                start, numbers = 0, self.encoder.numbers(block)
                while True:
                    rows = slice(start, min(start + min(size, most), block.rows))
                    began = time.monotonic()
                    posteriors, log_likelihoods = self._score(
                        codes[:, rows], [each[rows] for each in numbers]
                    )
                    if time.monotonic() - began < _SECONDS_BETWEEN_REPORTS / 4:
                        size = max(size, 4 * len(log_likelihoods))
                    self._count_impossible(block, start, log_likelihoods)
                    yield block, rows, [*posteriors, log_likelihoods]
                    start = rows.stop
                    report(share + (block.share_read - share) * start / max(block.rows, 1))
                    if start == block.rows:
                        break
                share = block.share_read

    def impossible_notice(self) -> str | None:
        """What to tell the user about the impossible rows so far, if there were any."""
        if not self._impossible:
            return None
        if self._impossible == 1:
            count = f"1 row is impossible under the model: {self._first_impossible}. It has"
        else:
            count = (
                f"{self._impossible:,} rows are impossible under the model, the first being "
                f"{self._first_impossible}. They have"
            )
        return f"{count} {'empty posteriors and ' * self._has_targets}a log_likelihood of -inf."

    def _encoded(self) -> Iterator[tuple[RowBlock, Codes]]:
        try:
            yield from self.encoder
        except UnknownInData as fault:
            advice = 'To read all such values as blank, pass unknown="blank" (--unknown blank).'
            fault.args = (f"{fault} {advice}",)
            raise

    def _count_impossible(self, block: RowBlock, start: int, log_likelihoods: Floats) -> None:
        rows = np.flatnonzero(log_likelihoods == -np.inf)
        if len(rows) and not self._impossible:
            self._first_impossible = block.place(start + int(rows[0]))
        self._impossible += len(rows)


def _headings(targets: Sequence[Variable]) -> list[str]:
    discrete = iter(state_columns([target for target in targets if not target.is_continuous]))
    return [
        heading
        for target in targets
        for heading in (
            (f"{target.name}_mean", f"{target.name}_sd")
            if target.is_continuous
            else islice(discrete, len(target))
        )
    ]


def _scorer(
    network: Factorisation, method: Method[Distribution], encoder: Encoder, targets: Sequence[int]
) -> tuple[Callable[[Codes, Sequence[Floats]], tuple[Floats, Floats]], bool]:
    """What scores the rows, and whether it gives standard errors too."""
    if network.continuous and isinstance(network, Network):
        from priory.inference.continuous.cases import MixedScorer

        return MixedScorer(network, [*encoder.positions, *encoder.measured], targets).score, False
    score = method.case_scorer(network, encoder.positions, targets)
    return lambda codes, _: score(codes), isinstance(score, RowByRow) and score.has_errors


def predict(
    network: Factorisation,
    method: Method[Distribution],
    cases: Any,
    targets: str | Iterable[str] = (),
    missing: Missing = None,
    backend: str | None = None,
    unknown: Unknown = "refuse",
    **options: Unpack[TableOptions],
) -> Any:
    """A frame with "Target=state" columns and the `log_likelihood` of each row's evidence.

    A continuous target has "Target_mean" and "Target_sd".
    """
    if is_dask_frame(cases):
        names = [network.names.labels[v] for v in network.names.distinct_indexes([targets])]
        answer = partial(predict, network, method, targets=names, unknown=unknown, **options)
        return map_partitions(answer, network, cases, missing, backend)
    backend = backend and check_backend(backend)
    prediction = Prediction(network, method, cases, targets, missing, unknown, **options)
    pieces, done = [], 0
    for block, rows, piece in prediction.pieces():
        done += block.rows * (rows.start == 0)
        advice = "The command priory predict writes it to a file a piece at a time."
        require_memory(8 * done * len(piece), "The result", advice)
        pieces.append(piece)
    columns = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    if notice := prediction.impossible_notice():
        warnings.warn(notice, stacklevel=3)
    return number_frame(
        dict(zip(prediction.headings, columns, strict=True)),
        backend or prediction.cases.backend,
        index=prediction.cases.index,
    )


def map_partitions(
    answer: Callable[..., Any],
    network: Factorisation,
    frame: Any,
    missing: Missing,
    backend: str | None,
) -> Any:
    """Apply `answer(partition, missing=)` to each partition of a Dask DataFrame, lazily."""
    from priory.data.partitions import open_partitions, settle_missing

    if backend is not None:
        raise DataError("A Dask DataFrame gives a Dask DataFrame. Leave out backend=.")
    # With no rows, this refuses a wrong call at once and shows what the result's columns are.
    empty = answer(frame._meta, missing=[])
    missing = settle_missing(open_partitions(frame), network.variables, missing)
    return frame.map_partitions(partial(answer, missing=missing), meta=empty)
