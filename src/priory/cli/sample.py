"""`priory sample`: draw cases from a network."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    apply_findings,
    evidence_option,
    given_option,
    model_argument,
    open_model,
    output_option,
)


@click.command
@model_argument
@click.option("-n", "--n", type=click.IntRange(0), default=1000, help="How many cases to draw.")
@given_option
@evidence_option
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same cases.")
@output_option
def sample(
    model: str,
    n: int,
    given: Sequence[str],
    evidence: str | None,
    seed: int | None,
    output: str | None,
) -> None:
    """Draw cases from a network, or exactly from its posterior."""
    from priory.core.findings import add_findings
    from priory.data.frames import labelled_frame
    from priory.data.writing import write_frames
    from priory.inference.sampling.draws import draw_blocks
    from priory.runtime.progress import progress

    net = open_model(model, pr.BayesNet, pr.MarkovNet)
    network, known = net.network, apply_findings(net, given, evidence).evidence
    findings = add_findings({}, network.names, network.variables, known, {})
    blocks = draw_blocks(network, findings, n, seed)

    def frames() -> Iterator[Any]:
        done = 0
        with progress("Sampling", n) as report:
            for codes in blocks:
                yield labelled_frame(network.variables, codes)
                report(done := done + codes.shape[1])

    write_frames(frames(), output)
