"""`priory info`."""

import click

import priory as pr
from priory.cli.options import argument, model_argument, open_model, show
from priory.display.blocks import Block, Grid
from priory.networks.belief import NetworkModel


@click.command
@model_argument
@argument("variable", required=False, help="Describe this variable only.")
def info(model: str, variable: str | None) -> None:
    """Describe a model, and what inference on it costs."""
    if variable is not None:
        show(_describe_variable(open_model(model, pr.BayesNet), variable))
        return
    opened = open_model(model)
    show(opened.blocks() + (opened.plan().blocks() if isinstance(opened, NetworkModel) else []))


def _describe_variable(net: pr.BayesNet, variable: str) -> list[Block]:
    table, blanket = net.table(variable), net.markov_blanket(variable)
    facts = {
        "States": table.states,
        "Parents": table.parents,
        "Children": net.children(variable),
        "Markov blanket": [name for name in net.variables if name in blanket],
    }
    rows = [(fact, ", ".join(map(str, items)) or "none") for fact, items in facts.items()]
    return [Grid((table.name, ""), rows), *table.blocks()]
