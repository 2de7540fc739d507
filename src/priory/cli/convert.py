"""`priory convert`."""

from typing import Annotated

import typer

import priory as pr
from priory.cli.arguments import ModelArgument, open_model


def convert(
    model: ModelArgument,
    output: Annotated[
        str,
        typer.Argument(
            metavar="OUT",
            help="The file to write: .toml, .json, .bif, .xml, .net, .xdsl or .uai. "
            ".gz may follow.",
        ),
    ],
    numbered: Annotated[
        bool,
        typer.Option("--numbered", help="Replace names and states with 0, 1, ..., as UAI needs."),
    ] = False,
) -> None:
    """Write a model in another format, or say what that format cannot hold."""
    pr.save(open_model(model), output, numbered=numbered)
