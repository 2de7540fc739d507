"""`priory predict`: score each row of a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    argument,
    as_file,
    exclude_option,
    missing_option,
    model_argument,
    open_model,
    output_option,
)
from priory.runtime.progress import notify
from priory.runtime.wording import listing

_FIRST_ROWS = 1024


@click.command
@model_argument
@argument(
    "cases", help="A CSV, TSV or Parquet file with a row for each case, or - for standard input."
)
@click.option(
    "--target",
    "-t",
    multiple=True,
    metavar="NAME",
    help="A variable to predict; repeat it for more.",
)
@output_option
@missing_option
@exclude_option
def predict(
    model: str,
    cases: str,
    target: Sequence[str],
    output: str | None,
    missing: Sequence[str],
    exclude: Sequence[str],
) -> None:
    """Add posteriors and a log-likelihood to each row of a table."""
    from priory.data.writing import write_frames
    from priory.inference.exact.automatic import EXACT
    from priory.networks.predicting import Prediction

    network = open_model(model, pr.BayesNet, pr.MarkovNet).network
    with as_file(cases) as path:
        prediction = Prediction(network, EXACT, path, target, missing or None, exclude)
        write_frames(_scored_frames(prediction), output, kept=prediction.cases.columns)
    if notice := prediction.impossible_notice():
        notify(notice)


def _scored_frames(prediction: Any) -> Iterator[Any]:
    from priory.data.frames import number_frame
    from priory.data.writing import beside

    headings, used = prediction.cases.columns, prediction.encoder.columns
    notify(f"Columns used as evidence: {listing(map(str.strip, used), len(used)) or 'none'}.")
    if prediction.target_columns:
        notify(f"Targets, so not used as evidence: {listing(prediction.target_columns)}.")
    matched = {"", *used, *prediction.target_columns}
    if others := [heading for heading in headings if heading not in matched]:
        notify(f"Other columns, copied as they are: {listing(others, 50)}.")
    for block, rows, columns in prediction.pieces(_FIRST_ROWS):
        results = number_frame(dict(zip(prediction.headings, columns, strict=True)))
        yield beside(block.frame[rows], headings, results)
