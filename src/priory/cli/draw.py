"""`priory draw`."""

import sys
from typing import Annotated

import typer

import priory as pr
from priory.cli.arguments import GivenOption, ModelArgument, apply_given, open_model
from priory.core.errors import TooLarge


def draw(
    model: ModelArgument,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .svg, .png or .dot file. Without it, SVG goes to standard output.",
        ),
    ] = None,
    given: GivenOption = None,
    bars: Annotated[
        bool, typer.Option(help="Show each state's probability, or only the structure.")
    ] = True,
) -> None:
    """Draw a model, with a bar for each state and any findings marked."""
    subject = open_model(model, *([pr.BayesNet, pr.MarkovNet, pr.DecisionNet] if given else []))
    try:
        picture = pr.draw(apply_given(subject, given) if given else subject, bars=bars)
    except TooLarge as refusal:
        if hasattr(subject, "given"):
            refusal.args = (f"{refusal} --no-bars draws the structure alone.",)
        raise
    if output is None:
        sys.stdout.write(picture.svg())
    else:
        picture.save(output)
