"""`priory learn`."""

from typing import Annotated

import typer

import priory as pr
from priory.cli import fit


def learn(
    cases: fit.CasesArgument,
    output: fit.OutputOption = None,
    score: Annotated[str, typer.Option(help="bic, aic or bdeu.")] = "bic",
    required: Annotated[
        list[str] | None, typer.Option(metavar="A->B", help="An arc that must be there.")
    ] = None,
    forbidden: Annotated[
        list[str] | None, typer.Option(metavar="A->B", help="An arc that must not be there.")
    ] = None,
    max_parents: Annotated[int | None, typer.Option(help="The most for any variable.")] = None,
    method: Annotated[
        str, typer.Option(help="search, chow-liu (a tree) or tan (tree-augmented naive Bayes).")
    ] = "search",
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The class for tan, or the tree's root.")
    ] = None,
    variable: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to use, if not all are.")
    ] = None,
    effort: Annotated[float, typer.Option(help="Multiplies the length of the search.")] = 1,
    equivalent_sample_size: Annotated[float, typer.Option(help="BDeu's prior weight.")] = 1,
    pseudo_count: fit.PseudoCountOption = 0,
    weights: fit.WeightsOption = None,
    missing: fit.MissingOption = None,
    states: fit.StatesOption = None,
    bins: fit.BinsOption = None,
    seed: fit.SeedOption = 0,
) -> None:
    """Learn a network's structure and tables from a table of cases. Options that take arcs,
    names or cells may be repeated."""
    with fit.model_file(output) as path:
        net = pr.learn(
            cases,
            score,
            _arcs(required, "--required"),
            _arcs(forbidden, "--forbidden"),
            max_parents,
            seed,
            method=method,
            target=target,
            variables=variable or None,
            effort=effort,
            equivalent_sample_size=equivalent_sample_size,
            pseudo_count=pseudo_count,
            **fit.reading_options(weights, missing, states, bins),
        )
        pr.save(net, path)
    fit.report(f"{net}\n\n{net.fit_report}")


def _arcs(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    for text in texts or ():
        if any(part.strip() and "->" not in part for part in text.split(",")):
            raise typer.BadParameter(f'write {text!r} as "A->B", in quotes', param_hint=option)
    return fit.read_arcs(texts or ())
