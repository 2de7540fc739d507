"""`priory sample`: draw cases from a network."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

import priory as pr
from priory.cli.arguments import GivenOption, ModelArgument, OutputOption, apply_given, open_model


def sample(
    model: ModelArgument,
    n: Annotated[int, typer.Option("-n", "--n", min=0, help="How many cases to draw.")] = 1000,
    given: GivenOption = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same cases.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Draw independent cases from a network, or exactly from its posterior."""
    from priory.core.evidence import add_findings
    from priory.core.progress import progress
    from priory.data.frames import labelled_frame
    from priory.data.writing import write_frames
    from priory.sampling.draws import draw_blocks

    net = open_model(model, pr.BayesNet, pr.MarkovNet)
    network, evidence = net.network, apply_given(net, given).evidence
    findings = add_findings({}, network.names, network.variables, evidence, {})
    blocks = draw_blocks(network, findings, n, seed)

    def frames() -> Iterator[Any]:
        done = 0
        with progress("Sampling", n) as report:
            for codes in blocks:
                yield labelled_frame(network.variables, codes)
                report(done := done + codes.shape[1])

    write_frames(frames(), output)
