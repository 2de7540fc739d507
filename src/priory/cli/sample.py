"""`priory sample`: draw cases from a network, or a run of a model over time."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.methods import anytime, anytime_options
from priory.cli.options import (
    apply_findings,
    evidence_option,
    given_option,
    model_argument,
    open_model,
    output_option,
)
from priory.cli.steps import (
    every_option,
    gathering,
    inputs_option,
    is_over_time,
    refuse_unused,
    start_option,
    those_set,
)
from priory.runtime.errors import ModelError


@click.command
@model_argument
@click.option(
    "-n",
    "--n",
    "--steps",
    type=click.IntRange(0),
    default=1000,
    help="How many cases, or steps, to draw.",
)
@given_option
@evidence_option
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same cases.")
@anytime_options
@gathering("running", start=start_option, inputs=inputs_option, every=every_option)
@output_option
def sample(
    model: str,
    n: int,
    given: Sequence[str],
    evidence: str | None,
    seed: int | None,
    method: str,
    seconds: float | None,
    running: dict[str, Any],
    output: str | None,
) -> None:
    """Draw cases from a network, or exactly from its posterior; or a run of a model over time."""
    from priory.core.findings import add_findings
    from priory.data.writing import write_frames
    from priory.networks.samples import drawn_frames
    from priory.runtime.progress import notify, progress

    net, chosen = open_model(model), anytime(method, seconds, seed)
    kind = type(net).__name__
    if is_over_time(net):
        refuse_unused(
            net.sample,
            f"this {kind}",
            running | those_set({"given": given, "evidence": evidence, "method": chosen}),
        )
        write_frames([_run(net, net.sample(n, seed=seed, **running))], output)
        return
    if not isinstance(net, pr.BayesNet | pr.MarkovNet):
        raise ModelError(
            f"{model} holds a {kind}; this command takes a BayesNet, MarkovNet or time model."
        )
    refuse_unused(lambda: None, f"this {kind}", running)
    belief = apply_findings(net, given, evidence)
    if chosen:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            write_frames([belief.using(chosen).sample(n)], output)
        for warning in caught:
            notify(str(warning.message))
        return
    network, known = net.network, belief.evidence
    findings = add_findings({}, network.names, network.variables, known, {})
    blocks = drawn_frames(network, findings, n, seed)

    def frames() -> Iterator[Any]:
        done = 0
        with progress("Sampling", n) as report:
            for frame in blocks:
                yield frame
                report(done := done + frame.height)

    write_frames(frames(), output)


def _run(model: Any, drawn: Any) -> Any:
    """A frame that `priory track` and `priory fit` take as it is."""
    import polars as pl

    from priory.temporal.transitions import STATE

    if isinstance(drawn, list):
        return pl.DataFrame(
            {STATE: pl.Series(list(map(str, drawn)), dtype=pl.Enum(map(str, model.states)))}
        )
    if isinstance(drawn, pl.DataFrame):
        return drawn
    taken = {name.casefold() for name in (*model.readings, *getattr(model, "inputs", ()))}
    states = [f"true_{name}" if name.casefold() in taken else name for name in model.states]
    columns = zip([*states, *model.readings], [*drawn.states.T, *drawn.readings.T], strict=True)
    return pl.DataFrame(dict(columns))
