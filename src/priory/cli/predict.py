"""`priory predict`: score each row of a file."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import priory as pr
from priory.cli.arguments import ModelArgument, OutputOption, open_model
from priory.core.errors import DataError, listing
from priory.core.progress import notify

_FIRST_ROWS = 1024


def predict(
    model: ModelArgument,
    cases: Annotated[
        str,
        typer.Argument(
            metavar="CASES",
            help="A CSV, TSV or Parquet file with a row for each case, or - for standard input.",
        ),
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(
            "--target", "-t", metavar="NAME", help="A variable to predict; repeat it for more."
        ),
    ] = None,
    output: OutputOption = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help='A cell that means "not observed", in place of NA, N/A, ? and *; '
            "repeat it for more.",
        ),
    ] = None,
) -> None:
    """Add the targets' posteriors and a log-likelihood to each row of a table of cases."""
    from priory.data.writing import write_frames
    from priory.models.predicting import Prediction

    network = open_model(model, pr.BayesNet, pr.MarkovNet).network
    with _as_file(cases) as path:
        prediction = Prediction(network, path, target or (), missing or None)
        write_frames(_scored_frames(prediction), output, kept=prediction.cases.columns)
    if notice := prediction.impossible_notice():
        notify(notice)


def _scored_frames(prediction: Any) -> Iterator[Any]:
    from priory.data.frames import number_frame
    from priory.data.writing import beside

    headings, used = prediction.cases.columns, prediction.encoder.columns
    notify(f"Columns used as evidence: {listing(map(str.strip, used), len(used)) or 'none'}.")
    if prediction.encoder.skipped:
        notify(f"Targets, so not used as evidence: {listing(prediction.encoder.skipped)}.")
    matched = {"", *used, *prediction.encoder.skipped}
    if others := [heading for heading in headings if heading not in matched]:
        notify(f"Other columns, copied as they are: {listing(others, 50)}.")
    for block, rows, columns in prediction.pieces(_FIRST_ROWS):
        results = number_frame(dict(zip(prediction.headings, columns, strict=True)))
        yield beside(block.frame[rows], headings, results)


@contextmanager
def _as_file(cases: str) -> Iterator[str]:
    """A path that can be read twice, which a pipe cannot."""
    is_pipe = os.path.exists(cases) and not (os.path.isfile(cases) or os.path.isdir(cases))
    if cases != "-" and not is_pipe:
        yield cases
        return
    with ExitStack() as stack:
        path = os.path.join(stack.enter_context(TemporaryDirectory(prefix="priory-")), "input")
        pipe = stack.enter_context(open(cases, "rb")) if is_pipe else sys.stdin.buffer
        with open(path, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
        try:
            yield path
        except DataError as fault:
            raise DataError(str(fault).replace(path, "the input")) from None
