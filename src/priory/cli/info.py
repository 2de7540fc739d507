"""`priory info`."""

from collections.abc import Sequence

import click

import priory as pr
from priory.cli.options import (
    argument,
    check_explain,
    explain_option,
    format_option,
    is_arcs,
    open_model,
    show,
    show_worked,
    state_counts,
    state_counts_option,
    structure_argument,
)
from priory.display.blocks import Block, Grid
from priory.networks.network_model import NetworkModel


@click.command
@structure_argument
@argument("variable", required=False, help="Describe this variable only.")
@state_counts_option
@explain_option
@format_option
def info(
    model: str, variable: str | None, states: Sequence[str], explain: bool, form: str | None
) -> None:
    """Describe a model, and what inference on it costs.

    With --explain, derive the factored joint and its parameters, or a variable's Markov blanket.
    """
    check_explain(explain, form)
    if is_arcs(model):
        _describe_graph(model, variable, states, explain, form)
    elif states:
        raise click.BadParameter(
            "it goes with arcs, since a model has its own", param_hint="--states"
        )
    elif variable is None and not explain:
        opened = open_model(model)
        show(opened.blocks() + (opened.plan().blocks() if isinstance(opened, NetworkModel) else []))
    else:
        net = open_model(model, pr.BayesNet)
        if variable is None:
            show_worked(form, net.graph.explain_factorisation(), net.explain_free_parameters())
        elif explain:
            show_worked(form, net.explain_markov_blanket(variable))
        else:
            table = net.table(variable)
            show(
                [
                    _relatives(net.graph, variable, ("States", table.states or ["a number"])),
                    *table.blocks(),
                ]
            )


def _describe_graph(
    arcs: str, variable: str | None, states: Sequence[str], explain: bool, form: str | None
) -> None:
    from priory.cli.fit import read_graph

    graph = read_graph([arcs])
    counts = state_counts(graph, states)
    if variable is not None:
        if explain:
            show_worked(form, graph.explain_markov_blanket(variable))
        else:
            show([_relatives(graph, variable)])
        return
    joint, parameters = graph.explain_factorisation(), graph.explain_free_parameters(counts)
    if explain:
        show_worked(form, joint, parameters)
        return
    *_, sizes = parameters.steps[0].blocks
    show([*graph.blocks(), *joint.steps[-1].blocks, sizes, *parameters.steps[-1].blocks])


def _relatives(graph: "pr.Graph", variable: str, *more: tuple[str, Sequence[object]]) -> Block:
    blanket = graph.markov_blanket(variable)
    facts = dict(more) | {
        "Parents": graph.parents(variable),
        "Children": graph.children(variable),
        "Markov blanket": [name for name in graph.variables if name in blanket],
    }
    rows = [(fact, ", ".join(map(str, items)) or "none") for fact, items in facts.items()]
    return Grid((graph.variables[graph.names.index(variable)], ""), rows)
