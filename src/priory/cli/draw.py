"""`priory draw`."""

import sys
from collections.abc import Sequence

import click

import priory as pr
from priory.cli.options import (
    apply_findings,
    evidence_option,
    given_option,
    model_argument,
    open_model,
)
from priory.runtime.errors import TooLarge


@click.command
@model_argument
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A .svg, .png or .dot file. Without it, SVG goes to standard output.",
)
@given_option
@evidence_option
@click.option(
    "--bars/--no-bars", default=True, help="Show each state's probability, or only the structure."
)
def draw(
    model: str, output: str | None, given: Sequence[str], evidence: str | None, bars: bool
) -> None:
    """Draw a model, with probability bars and findings marked."""
    has_findings = bool(given or evidence)
    subject = open_model(
        model, *([pr.BayesNet, pr.MarkovNet, pr.DecisionNet] if has_findings else [])
    )
    try:
        shown = apply_findings(subject, given, evidence) if has_findings else subject
        picture = pr.draw(shown, bars=bars)
    except TooLarge as refusal:
        if hasattr(subject, "given"):
            refusal.args = (f"{refusal} --no-bars draws the structure alone.",)
        raise
    if output is None:
        sys.stdout.write(picture.svg())
    else:
        picture.save(output)
