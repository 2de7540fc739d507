"""`priory track`: follow a hidden state through a file of readings."""

from inspect import signature
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    argument,
    as_file,
    check_explain,
    explain_option,
    format_option,
    model_argument,
    output_option,
    show_worked,
    table_options,
)
from priory.cli.steps import (
    inputs_option,
    open_time_model,
    refuse_unused,
    start_option,
    step_keywords,
    step_options,
    those_set,
)
from priory.runtime.errors import ImpossibleEvidence, ModelError, NotConverged
from priory.runtime.progress import notify
from priory.runtime.wording import listing


@click.command
@model_argument
@argument("readings", help="A table with a row for each step, or - for standard input.")
@click.option("--smooth", is_flag=True, help="Use all the readings, not only those so far.")
@click.option("--decode", "--viterbi", is_flag=True, help="Give an HMM's likeliest path.")
@click.option(
    "--forecast", type=click.IntRange(1), metavar="N", help="Give the N steps after the readings."
)
@click.option(
    "--particles", type=click.IntRange(1), metavar="N", help="Filter with this many particles."
)
@click.option("--seed", type=click.IntRange(0), help="The seed for --particles.")
@click.option(
    "--gate",
    type=float,
    metavar="SHARE",
    help="Set aside readings outside this share of a Kalman model's prediction, such as 0.999.",
)
@click.option(
    "--readings", "column", metavar="COLUMN", help="The column for a model that reads only one."
)
@inputs_option
@start_option
@step_options
@output_option
@table_options
@explain_option
@format_option
def track(
    model: str,
    readings: str,
    smooth: bool,
    decode: bool,
    forecast: int | None,
    particles: int | None,
    seed: int | None,
    gate: float | None,
    column: str | None,
    inputs: str | None,
    start: str | None,
    stepping: dict[str, Any],
    output: str | None,
    explain: bool,
    form: str | None,
    **table: Any,
) -> None:
    """Filter, smooth, decode or forecast readings over time.

    MODEL is an HMM, a Kalman model, a dynamic network or a Markov chain.
    """
    from priory.cli.tracked_file import TrackedFile
    from priory.data.writing import write_frames

    reading = those_set(table) | step_keywords(stepping)
    unexplained = {"forecast": forecast, "gate": gate, "by": reading.get("by")}
    check_explain(explain, form, particles=particles, output=output, **unexplained)
    chosen = [*those_set({"smooth": smooth, "viterbi": decode, "forecast": forecast})]
    if len(chosen) + (particles is not None) > 1:
        raise click.BadParameter("choose one of --smooth, --decode, --forecast and --particles")
    opened = open_time_model(model)
    question = chosen[0] if chosen else "filter"
    method = None if particles is None else pr.Particles(particles, seed=seed)
    own = {"steps": forecast, "method": method, "gate": gate, "inputs": inputs}
    options = those_set(own | {"start": start})
    ask = _asker(opened, question, explain, options)
    with as_file(readings) as path:
        record = TrackedFile(path, opened, reading, column)
        try:
            result = ask(record.sequences, **reading, **options)
        except (ImpossibleEvidence, NotConverged) as fault:
            if place := record.place(fault.sequence, fault.step):
                fault.args = (f"{place}: {fault}",)
            raise
        if explain:
            show_worked(form, result)
            return
        frame = record.forecast(result) if forecast else record.beside(result, gate is not None)
        kept = () if forecast else record.columns
        write_frames([frame], output, kept=kept, like=record.source)
    for note in record.cases.notes:
        notify(note)
    if record.unread:
        notify(f"Columns that the model does not name: {listing(record.unread, 50)}.")


def _asker(model: Any, question: str, explain: bool, options: dict[str, Any]) -> Any:
    """The model's method for a question, if it has one that takes these options."""
    kind = type(model).__name__
    if not hasattr(model, question):
        raise ModelError(f"--decode takes an HMM. For a {kind}, use --smooth.")
    if (ask := getattr(model, f"explain_{question}" if explain else question, None)) is None:
        models = "an HMM or a Kalman model" if question == "filter" else "an HMM"
        raise ModelError(f"To {question}, --explain takes {models}. Leave it out.")
    if "method" in options and "method" not in signature(ask).parameters:
        raise ModelError(f"A {kind} model is filtered exactly. Leave out --particles.")
    refuse_unused(ask, f"{question} with this {kind}", options)
    return ask
