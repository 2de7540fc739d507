"""`priory draw`."""

import sys
from collections.abc import Sequence

import click

import priory as pr
from priory.cli.arguments import apply_given, given_option, model_argument, open_model
from priory.core.errors import TooLarge


@click.command
@model_argument
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A .svg, .png or .dot file. Without it, SVG goes to standard output.",
)
@given_option
@click.option(
    "--bars/--no-bars", default=True, help="Show each state's probability, or only the structure."
)
def draw(model: str, output: str | None, given: Sequence[str], bars: bool) -> None:
    """Draw a model, with probability bars and findings marked."""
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
