"""`priory predict`: score each row of a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.methods import anytime, anytime_options, seed_option
from priory.cli.options import (
    as_file,
    cases_argument,
    model_argument,
    open_model,
    output_option,
    table_options,
)
from priory.runtime.progress import notify
from priory.runtime.wording import listing

_FIRST_ROWS = 1024


@click.command
@model_argument
@cases_argument
@click.option(
    "--target",
    "-t",
    multiple=True,
    metavar="NAME",
    help="A variable to predict; repeat it for more.",
)
@click.option(
    "--unknown",
    type=click.Choice(["refuse", "blank"]),
    default="refuse",
    help="What to do with a value that the model lacks.",
)
@anytime_options
@seed_option
@output_option
@table_options
def predict(
    model: str,
    cases: str,
    target: Sequence[str],
    method: str,
    seconds: float | None,
    seed: int | None,
    output: str | None,
    **reading: Any,
) -> None:
    """Add posteriors and a log-likelihood to each row of a table."""
    from priory.data.writing import write_frames
    from priory.inference.exact.automatic import EXACT
    from priory.networks.predicting import Prediction

    network = open_model(model, pr.BayesNet, pr.MarkovNet).network
    with as_file(cases) as path:
        prediction = Prediction(
            network, anytime(method, seconds, seed) or EXACT, path, target, **reading
        )
        read = prediction.cases
        write_frames(_scored_frames(prediction), output, kept=read.columns, like=read)
    for note in read.notes:
        notify(note)
    if unknown := prediction.encoder.unknown_cells:
        counts = (f"{count:,} in {heading}" for heading, count in unknown.items())
        notify(f"Values that the model lacks, read as blank: {listing(counts, 50)}.")
    if notice := prediction.impossible_notice():
        notify(notice)


def _scored_frames(prediction: Any) -> Iterator[Any]:
    from priory.data.frames import number_frame
    from priory.data.writing import beside

    headings, used = prediction.cases.columns, prediction.encoder.used
    notify(f"Columns used as evidence: {listing(map(str.strip, used), len(used)) or 'none'}.")
    if prediction.target_columns:
        notify(f"Targets, so not used as evidence: {listing(prediction.target_columns)}.")
    matched = {"", *used, *prediction.target_columns}
    if others := [heading for heading in headings if heading not in matched]:
        notify(f"Other columns, copied as they are: {listing(others, 50)}.")
    for block, rows, columns in prediction.pieces(_FIRST_ROWS):
        results = number_frame(dict(zip(prediction.headings, columns, strict=True)))
        yield beside(block.frame[rows], headings, results)
