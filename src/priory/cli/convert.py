"""`priory convert`."""

import click

import priory as pr
from priory.cli.options import argument, model_argument, open_model


@click.command
@model_argument
@argument(
    "output",
    metavar="OUT",
    help="The file to write: .toml, .json, .bif, .xml, .net, .xdsl or .uai. .gz may follow.",
)
@click.option(
    "--numbered", is_flag=True, help="Replace names and states with 0, 1, ..., as UAI needs."
)
def convert(model: str, output: str, numbered: bool) -> None:
    """Write a model in another format, losing nothing."""
    pr.save(open_model(model), output, numbered=numbered)
