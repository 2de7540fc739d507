"""`priory effect`."""

import os
from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli import fit
from priory.cli.options import (
    argument,
    as_file,
    check_explain,
    explain_option,
    format_option,
    is_arcs,
    json_option,
    open_model,
    show_json,
    show_worked,
    structure_argument,
)


@click.command
@structure_argument
@argument(
    "words",
    nargs=-1,
    metavar="[CASES] OUTCOME",
    help="A file of cases, and the variable to ask about. With no file, it prints the formula.",
)
@click.option("--do", multiple=True, required=True, metavar="NAME=STATE", help="What is set.")
@click.option("--given", "-g", multiple=True, metavar="NAME=STATE", help="The cases to ask about.")
@click.option("--hidden", multiple=True, metavar="NAME", help="A variable that is never observed.")
@click.option("--resamples", type=int, default=200, help="How many give the standard error.")
@fit.learning_options
@explain_option
@format_option
@json_option
def effect(
    model: str,
    words: Sequence[str],
    do: Sequence[str],
    given: Sequence[str],
    hidden: Sequence[str],
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
    explain: bool,
    form: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate what an intervention would do, from a causal graph and a table of cases."""
    check_explain(explain, form, json=as_json)
    if len(words) not in (1, 2):
        raise click.UsageError("Give a file of cases and then the outcome, or the outcome alone.")
    arcs = fit.read_graph([model]) if is_arcs(model) else _causal_graph(model)
    unseen = [name for text in hidden for name in text.split(",")]
    graph = pr.Graph(arcs.edges, arcs.variables, hidden=unseen)
    has_cases = len(words) == 2
    settings, known = _stated(do, "--do", has_cases), _stated(given, "--given", has_cases)
    if not has_cases:
        if graph.names.find(words[0]) is None and os.path.exists(words[0]):
            raise click.UsageError(f"Name the outcome after {words[0]}.")
        formula = graph.identify(words[0], list(settings), list(known))
        if as_json:
            show_json({"formula": str(formula), "method": formula.method})
        else:
            print(formula)
        return
    with as_file(words[0]) as cases:
        options |= fit.column_options(weights, states, bins)
        result = pr.effect(graph, cases, words[1], settings, given=known, **options)
    if as_json:
        show_json({"formula": str(result.formula), **_figures(result)})
    elif not explain:
        print(result.formula, result, sep="\n\n")
    elif isinstance(result, pr.Effect):
        show_worked(form, result.explain())
    else:
        raise click.UsageError("--explain needs a discrete outcome. Cut it with --bins.")


def _stated(texts: Sequence[str], option: str, needs_states: bool) -> dict[str, str]:
    stated: dict[str, str] = {}
    for name, _, state in (text.partition("=") for text in texts):
        if needs_states and not state:
            raise click.BadParameter(f"write {name!r} as NAME=STATE", param_hint=option)
        if stated.setdefault(name, state) != state:
            raise click.BadParameter(
                f"{name} can have only one state. To compare two, ask once for each",
                param_hint=option,
            )
    return stated


def _causal_graph(model: str) -> "pr.Graph":
    net: pr.BayesNet = open_model(model, pr.BayesNet)
    if edges := net.undirected_edges:
        raise pr.NotIdentified(
            f"The data could not orient {' - '.join(edges[0])} in {model}, so it is no causal "
            "graph. Learn it again with --required arcs, or type the arcs.",
            edges[0],
        )
    return net.graph


def _figures(result: "pr.Effect | pr.MeanEffect") -> dict[str, object]:
    if isinstance(result, pr.MeanEffect):
        return {"mean": result.mean, "standard_error": result.standard_error, "sd": result.sd}
    return {
        "probabilities": {str(state): chance for state, chance in result.items()},
        "standard_errors": {str(state): error for state, error in result.standard_error.items()},
    }
