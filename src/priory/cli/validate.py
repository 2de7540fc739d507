"""`priory validate`."""

import os
from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli import fit
from priory.cli.learn import structure_keywords, structure_options
from priory.cli.options import argument, as_file, is_arcs, open_model
from priory.cli.reports import check_destinations, deliver, report_options


@click.command
@argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="[MODEL] CASES",
    help='A model file, an example or arcs such as "A->B", and then a table of cases. With no '
    "model, each fold learns its own structure.",
)
@click.option("--target", "-t", metavar="NAME", help="The variable to predict.")
@click.option(
    "--folds", default="10", metavar="N|COLUMN", help="A count, or a column with each row's fold."
)
@click.option("--as-is", is_flag=True, help="Score the model's own tables, with no folds.")
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A table for each row's predictions, .json for the figures, or .html for the report.",
)
@report_options
@structure_options
@fit.learning_options
def validate(
    sources: Sequence[str],
    target: str | None,
    folds: str,
    as_is: bool,
    output: str | None,
    as_json: bool,
    report: str | None,
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
    seed: int,
    **given: Any,
) -> None:
    """Measure how well a network does on rows that it was not learned from."""
    if len(sources) > 2 or (as_is and len(sources) < 2):
        raise click.UsageError("Give a model, and then one table of cases.")
    *model, cases = sources
    paths = check_destinations(output, report, cases)
    reading = {name: given.pop(name) for name in ("missing", "exclude", "sheet", "decimal")}
    options = structure_keywords(given) | fit.column_options(None, states, bins)
    options = {name: value for name, value in options.items() if value is not None}
    how: Any = pr.learn
    if model:
        _refuse([name for name in given if name != "pseudo_count"], "a model")
        _refuse(["pseudo_count", "folds", "states", "bins"] * as_is, "--as-is")
        is_graph = is_arcs(model[0]) and not as_is
        how = fit.read_graph(model) if is_graph else open_model(model[0], pr.BayesNet)
        options = {
            name: options[name] for name in options.keys() & {"pseudo_count", "states", "bins"}
        }
    with as_file(cases) as data:
        if as_is:
            result = how.evaluate(data, target, weights=weights, **reading)
        else:
            dealt = int(folds) if folds.isdecimal() else folds
            result = pr.validate(
                how, data, target, dealt, seed, weights=weights, **reading, **options
            )
    title = f"Validation on {'the input' if cases == '-' else os.path.basename(cases)}"
    deliver(result, lambda: _document(result), paths, as_json, title)


def _refuse(names: Sequence[str], other: str) -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} cannot go with {other}.")


def _document(result: "pr.Evaluation") -> dict[str, Any]:
    document: dict[str, Any] = {"target": result.target, "cases": result.cases, **result.to_dict()}
    if (confusion := result.confusion) is not None:
        document["classes"], document["confusion"] = confusion.states, confusion.array.tolist()
        document["calibration"] = [row._asdict() for row in result.calibration or ()]
    return document | {
        "folds": [fold.to_dict() for fold in result.folds],
        "unknown_cells": result.unknown_cells,
        "impossible_rows": result.impossible_rows,
    }
