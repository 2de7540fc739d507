"""`priory learn`, and the options that it shares with `priory validate`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import click

import priory as pr
from priory.cli import fit
from priory.cli.options import F, as_file, cases_argument
from priory.cli.reports import check_destinations, deliver, is_result_file, report_options

_STRUCTURE_OPTIONS = (
    click.option("--score", default="bic", help="bic, aic, bdeu or sparse (fewest wrong arcs)."),
    click.option("--required", multiple=True, metavar="A->B", help="An arc that must be there."),
    click.option(
        "--forbidden", multiple=True, metavar="A->B", help="An arc that must not be there."
    ),
    click.option(
        "--tier", multiple=True, metavar="A,B", help="No arc runs back to a tier given earlier."
    ),
    click.option("--max-parents", type=int, help="The most for any variable."),
    click.option(
        "--method",
        default="search",
        help="search, pc (by tests), chow-liu (a tree) or tan (tree-augmented naive Bayes).",
    ),
    click.option("--alpha", type=float, help="The level of pc's tests; 0.01 by default."),
    click.option(
        "--variable", multiple=True, metavar="NAME", help="A column to use, if not all are."
    ),
    click.option("--effort", type=float, default=1, help="Multiplies the length of the search."),
    click.option("--equivalent-sample-size", type=float, default=1, help="BDeu's prior weight."),
    click.option(
        "--pseudo-count", type=float, help="A count to add to every cell; 0 for plain ratios."
    ),
)


def structure_options(command: F) -> F:
    """The options that say what to learn."""
    for option in reversed(_STRUCTURE_OPTIONS):
        command = option(command)
    return command


def structure_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The options, as the keywords of `pr.learn`."""
    keywords = dict(given)
    keywords["tiers"] = [[name.strip() for name in own.split(",")] for own in keywords.pop("tier")]
    keywords["variables"] = keywords.pop("variable") or None
    return keywords | {name: _arcs(given[name], f"--{name}") for name in ("required", "forbidden")}


@click.command
@cases_argument
@fit.model_file_option
@structure_options
@click.option("--target", metavar="NAME", help="The class for tan, or the tree's root.")
@click.option(
    "--bootstrap",
    type=int,
    metavar="N",
    help="Give each arc's strength in N resamples. -o then takes a table, .json or .html; or a "
    "model file, for the consensus.",
)
@report_options
@fit.learning_options
def learn(
    cases: str,
    output: str | None,
    bootstrap: int | None,
    as_json: bool,
    report: str | None,
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
    **given: Any,
) -> None:
    """Learn a network's structure and tables from a table of cases. Options that take arcs,
    names or cells may be repeated."""
    keywords = structure_keywords(given) | fit.column_options(weights, states, bins)
    if bootstrap is not None:
        _resample(cases, keywords, bootstrap, output, report, as_json)
        return
    if as_json or report:
        raise click.UsageError("--json and --report go with --bootstrap.")
    with fit.model_file(output) as path, as_file(cases) as data:
        net = pr.learn(data, **keywords)
        pr.save(net, path)
    fit.report(f"{net}\n\n{net.fit_report}")


def _resample(
    cases: str,
    keywords: dict[str, Any],
    count: int,
    output: str | None,
    report: str | None,
    as_json: bool,
) -> None:
    from priory.learning.structure.learner import Learner
    from priory.learning.validation.strength import strengths_of

    is_model = output is not None and not is_result_file(output)
    paths = check_destinations(None if is_model else output, report, cases)
    with ExitStack() as stack:
        model_path = stack.enter_context(fit.model_file(output)) if is_model else None
        learner = Learner.from_keywords(stack.enter_context(as_file(cases)), keywords)
        strengths = strengths_of(learner, count)
        if model_path:
            pr.save(learner.network(strengths.consensus()), model_path)
    title = f"Arc strengths in {'the input' if cases == '-' else os.path.basename(cases)}"
    deliver(strengths, lambda: [row._asdict() for row in strengths], paths, as_json, title)


def _arcs(texts: Sequence[str], option: str) -> list[tuple[str, str]]:
    for text in texts:
        if any(part.strip() and "->" not in part for part in text.split(",")):
            raise click.BadParameter(f'write {text!r} as "A->B", in quotes', param_hint=option)
    return fit.read_arcs(texts)
