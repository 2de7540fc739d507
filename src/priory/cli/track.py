"""`priory track`: follow a hidden state through a file of readings."""

from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    argument,
    as_file,
    check_explain,
    exclude_option,
    explain_option,
    format_option,
    missing_option,
    model_argument,
    open_model,
    output_option,
    show_worked,
)
from priory.cli.steps import step_options
from priory.runtime.errors import ImpossibleEvidence, ModelError, NotConverged
from priory.runtime.progress import notify
from priory.runtime.wording import listing


@click.command
@model_argument
@argument(
    "readings", help="A CSV, TSV or Parquet file with a row for each step, or - for standard input."
)
@click.option("--smooth", is_flag=True, help="Use all the readings, not only those so far.")
@click.option("--decode", "--viterbi", is_flag=True, help="Give an HMM's likeliest path.")
@click.option(
    "--particles", type=click.IntRange(1), metavar="N", help="Filter with this many particles."
)
@click.option("--seed", type=click.IntRange(0), help="The seed for --particles.")
@step_options
@output_option
@missing_option
@exclude_option
@explain_option
@format_option
def track(
    model: str,
    readings: str,
    smooth: bool,
    decode: bool,
    stepping: dict[str, Any],
    particles: int | None,
    seed: int | None,
    output: str | None,
    missing: Sequence[str],
    exclude: Sequence[str],
    explain: bool,
    form: str | None,
) -> None:
    """Filter, smooth or decode readings over time.

    MODEL is an HMM, a Kalman model or a dynamic network.
    """
    from priory.cli.tracked_file import TrackedFile
    from priory.data.writing import write_frames

    check_explain(explain, form, particles=particles, output=output, by=stepping.get("by"))
    if smooth + decode + (particles is not None) > 1:
        raise click.BadParameter("choose one of --smooth, --decode and --particles")
    opened = open_model(model, pr.HMM, pr.Kalman, pr.DynamicNet)
    if decode and not isinstance(opened, pr.HMM):
        raise ModelError(f"--decode takes an HMM. For a {type(opened).__name__}, use --smooth.")
    options: dict[str, Any] = {"missing": missing or None, "exclude": exclude, **stepping}
    reading = dict(options)
    if particles is not None:
        if isinstance(opened, pr.Kalman):
            raise ModelError("A Kalman model is filtered exactly. Leave out --particles.")
        options["method"] = pr.Particles(particles, seed=seed)
    if explain and isinstance(opened, pr.DynamicNet):
        raise ModelError("--explain takes an HMM or a Kalman model. Leave it out.")
    if explain and smooth and not isinstance(opened, pr.HMM):
        raise ModelError("--explain with --smooth takes an HMM. Leave one of them out.")
    question = "viterbi" if decode else "smooth" if smooth else "filter"
    names = _column_names(opened)
    with as_file(readings) as path:
        record = TrackedFile(path, names, False, reading)
        ask = getattr(opened, f"explain_{question}" if explain else question)
        try:
            result = ask(record.sequences, **options)
        except (ImpossibleEvidence, NotConverged) as fault:
            if place := record.place(fault.sequence, fault.step):
                fault.args = (f"{place}: {fault}",)
            raise
    if explain:
        show_worked(form, result)
        return
    results = result.end_to_end() if isinstance(result, pr.Several) else [result]
    frame = record.beside([_frame(opened, result) for result in results])
    write_frames([frame], output, kept=record.columns)
    if others := record.unread:
        notify(f"Columns that the model does not name: {listing(others, 50)}.")


def _column_names(model: Any) -> list[str]:
    if isinstance(model, pr.HMM):
        return [column for sensor in model.sensors.values() for column in sensor.columns]
    return [*model.readings, *model.inputs] if isinstance(model, pr.Kalman) else [*model.variables]


def _frame(model: Any, result: Any) -> Any:
    if isinstance(model, pr.DynamicNet):
        return result
    frame = result.to_frame("polars")
    if isinstance(model, pr.Kalman):  # A state often has the name of the column that reads it.
        return frame.rename({name: f"{name}_mean" for name in model.states})
    return frame.rename({"State": "likeliest_state"}) if isinstance(result, pr.StatePath) else frame
