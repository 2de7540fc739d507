"""`priory track`: follow a hidden state through a file of readings."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    as_file,
    check_explain,
    explain_option,
    format_option,
    missing_option,
    model_argument,
    open_model,
    output_option,
    show_worked,
)
from priory.core.labels import Labels
from priory.runtime.errors import DataError, ImpossibleEvidence, ModelError, NotConverged
from priory.runtime.progress import notify, progress
from priory.runtime.wording import listing


@click.command
@model_argument
@click.argument(
    "readings", help="A CSV, TSV or Parquet file with a row for each step, or - for standard input."
)
@click.option("--smooth", is_flag=True, help="Use all the readings, not only those so far.")
@click.option("--decode", "--viterbi", is_flag=True, help="Give an HMM's likeliest path.")
@click.option("--sequence", "--by", metavar="COLUMN", help="The column that separates sequences.")
@click.option(
    "--particles", type=click.IntRange(1), metavar="N", help="Filter with this many particles."
)
@click.option("--seed", type=click.IntRange(0), help="The seed for --particles.")
@output_option
@missing_option
@explain_option
@format_option
def track(
    model: str,
    readings: str,
    smooth: bool,
    decode: bool,
    sequence: str | None,
    particles: int | None,
    seed: int | None,
    output: str | None,
    missing: Sequence[str],
    explain: bool,
    form: str | None,
) -> None:
    """Filter, smooth or decode readings over time.

    MODEL is an HMM, a Kalman model or a dynamic network.
    """
    from priory.cli.tracking import column_names
    from priory.data.grouping import Record
    from priory.data.writing import beside, write_frames

    check_explain(explain, form, smooth=smooth, particles=particles, output=output, by=sequence)
    if smooth + decode + (particles is not None) > 1:
        raise click.BadParameter("choose one of --smooth, --decode and --particles")
    opened = open_model(model, pr.HMM, pr.Kalman, pr.DynamicNet)
    if decode and not isinstance(opened, pr.HMM):
        raise ModelError(f"--decode takes an HMM. For a {type(opened).__name__}, use --smooth.")
    options: dict[str, Any] = {"missing": missing or None}
    if particles is not None:
        if isinstance(opened, pr.Kalman):
            raise ModelError("A Kalman model is filtered exactly. Leave out --particles.")
        options["method"] = pr.Particles(particles, seed=seed)
    if explain and isinstance(opened, pr.DynamicNet):
        raise ModelError("--explain takes an HMM or a Kalman model. Leave it out.")
    question = "viterbi" if decode else "smooth" if smooth else "filter"
    names = column_names(opened)
    with as_file(readings) as path:
        record = Record(path, names, sequence)
        results = _results(opened, question, record, options, explain)
    if explain:
        show_worked(form, *results)
        return
    table = beside(record.frame, record.columns, record.in_file_order(results))
    write_frames([table], output, kept=record.columns)
    known = Labels([*names, sequence or ""], are_states=False)
    if others := [heading for heading in record.columns if heading and known.find(heading) is None]:
        notify(f"Columns that the model does not name: {listing(others, 50)}.")


def _results(
    model: Any, question: str, record: Any, options: dict[str, Any], explain: bool
) -> list[Any]:
    from priory.cli.tracking import all_at_once, result_frame

    if len(record.labels) > 1 and not isinstance(model, pr.Kalman) and "method" not in options:
        with suppress(ImpossibleEvidence):  # One at a time, the message can name the sequence.
            return [all_at_once(model, question, *record.end_to_end(), **options)]
    ask = getattr(model, f"explain_{question}" if explain else question)
    results = []
    with progress("Tracking", len(record.labels)) as report:
        for label, cases in zip(record.labels, record.sequences(), strict=True):
            try:
                result = ask(cases, **options)
                results.append(result if explain else result_frame(model, result))
            except (DataError, ImpossibleEvidence, NotConverged) as fault:
                fault.args = (record.explain(fault, label, cases),)
                raise
            report(len(results))
    return results
