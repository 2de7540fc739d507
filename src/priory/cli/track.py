"""`priory track`: follow a hidden state through a file of readings."""

from contextlib import suppress
from typing import Annotated, Any

import typer

import priory as pr
from priory.cli.arguments import ModelArgument, open_model
from priory.cli.explaining import ExplainOption, FormatOption, check_explain, show_worked
from priory.cli.predict import _as_file
from priory.core.errors import DataError, ImpossibleEvidence, ModelError, NotConverged, listing
from priory.core.labels import Labels
from priory.core.progress import notify, progress


def track(
    model: ModelArgument,
    readings: Annotated[
        str,
        typer.Argument(
            metavar="READINGS",
            help="A CSV, TSV or Parquet file with a row for each step, or - for standard input.",
        ),
    ],
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Use all the readings, not only those so far.")
    ] = False,
    decode: Annotated[
        bool, typer.Option("--decode", "--viterbi", help="Give an HMM's likeliest path.")
    ] = False,
    sequence: Annotated[
        str | None,
        typer.Option(
            "--sequence", "--by", metavar="COLUMN", help="The column that separates sequences."
        ),
    ] = None,
    particles: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Filter with this many particles.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The seed for --particles.")] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv or .parquet file to write, in place of standard output.",
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help='A cell that means "not observed", in place of NA, N/A, ? and *; '
            "repeat it for more.",
        ),
    ] = None,
    explain: ExplainOption = False,
    form: FormatOption = None,
) -> None:
    """Filter, smooth or decode readings with an HMM, a Kalman model or a dynamic network."""
    from priory.data.writing import beside, write_frames
    from priory.models.tracking import column_names
    from priory.temporal.records import Record

    check_explain(explain, form, smooth=smooth, particles=particles, output=output, by=sequence)
    if smooth + decode + (particles is not None) > 1:
        raise typer.BadParameter("choose one of --smooth, --decode and --particles")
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
    with _as_file(readings) as path:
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
    from priory.models.tracking import all_at_once, result_frame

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
