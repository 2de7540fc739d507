"""`priory learn`."""

from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli import fit
from priory.cli.options import (
    as_file,
    cases_argument,
    table_options,
)


@click.command
@cases_argument
@fit.model_file_option
@click.option("--score", default="bic", help="bic, aic or bdeu.")
@click.option("--required", multiple=True, metavar="A->B", help="An arc that must be there.")
@click.option("--forbidden", multiple=True, metavar="A->B", help="An arc that must not be there.")
@click.option(
    "--tier", multiple=True, metavar="A,B", help="No arc runs back to a tier given earlier."
)
@click.option("--max-parents", type=int, help="The most for any variable.")
@click.option(
    "--method",
    default="search",
    help="search, chow-liu (a tree) or tan (tree-augmented naive Bayes).",
)
@click.option("--target", metavar="NAME", help="The class for tan, or the tree's root.")
@click.option("--variable", multiple=True, metavar="NAME", help="A column to use, if not all are.")
@click.option("--effort", type=float, default=1, help="Multiplies the length of the search.")
@click.option("--equivalent-sample-size", type=float, default=1, help="BDeu's prior weight.")
@click.option(
    "--pseudo-count", type=float, help="A count to add to every cell; 0 for plain ratios."
)
@fit.weights_option
@table_options
@fit.states_option
@fit.bins_option
@fit.seed_option
def learn(
    cases: str,
    output: str | None,
    score: str,
    required: Sequence[str],
    forbidden: Sequence[str],
    tier: Sequence[str],
    max_parents: int | None,
    method: str,
    target: str | None,
    variable: Sequence[str],
    effort: float,
    equivalent_sample_size: float,
    pseudo_count: float | None,
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
    seed: int,
    **reading: Any,
) -> None:
    """Learn a network's structure and tables from a table of cases. Options that take arcs,
    names or cells may be repeated."""
    with fit.model_file(output) as path, as_file(cases) as data:
        net = pr.learn(
            data,
            score,
            _arcs(required, "--required"),
            _arcs(forbidden, "--forbidden"),
            max_parents,
            seed,
            tiers=[[name.strip() for name in names.split(",")] for names in tier],
            method=method,
            target=target,
            variables=variable or None,
            effort=effort,
            equivalent_sample_size=equivalent_sample_size,
            pseudo_count=pseudo_count,
            **fit.column_options(weights, states, bins),
            **reading,
        )
        pr.save(net, path)
    fit.report(f"{net}\n\n{net.fit_report}")


def _arcs(texts: Sequence[str], option: str) -> list[tuple[str, str]]:
    for text in texts:
        if any(part.strip() and "->" not in part for part in text.split(",")):
            raise click.BadParameter(f'write {text!r} as "A->B", in quotes', param_hint=option)
    return fit.read_arcs(texts)
