"""`priory convert`."""

import os

import click

from priory.cli.options import argument, model_argument
from priory.formats import bundled, files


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
@click.option(
    "--memory",
    is_flag=True,
    help="Let the decisions in a file from Hugin remember what they have no arc from.",
)
@click.option("--normalise", is_flag=True, help="Scale each row of probabilities to sum to 1.")
@click.option("--model-only", is_flag=True, help="Leave stored findings and notes behind.")
def convert(model: str, output: str, **options: bool) -> None:
    """Write a model in another format, with its stored findings and notes."""
    is_example = not os.path.isfile(model) and "." not in model and os.sep not in model
    files.convert(bundled.example_path(model) if is_example else model, output, **options)
