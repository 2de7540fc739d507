"""`priory view`."""

import os
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress

import click

import priory as pr
from priory.cli.options import (
    apply_findings,
    evidence_option,
    given_option,
    model_argument,
    open_model,
)
from priory.runtime.extras import optional

_FEW_VARIABLES = 20


@click.command
@model_argument
@given_option
@evidence_option
@click.option("--target", metavar="NAME", help="The variable to diagnose.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port on this machine; 0 takes a free one.",
)
@click.option(
    "--browser/--no-browser", default=True, help="Open the page, or only print its address."
)
def view(
    model: str,
    given: Sequence[str],
    evidence: str | None,
    target: str | None,
    port: int,
    browser: bool,
) -> None:
    """Open a network in the browser, and click states to observe them."""
    for library in ("starlette", "uvicorn"):
        optional(library, "view")
    from priory.viewer.answers import Answers
    from priory.viewer.server import listen, serve

    net = open_model(model, pr.BayesNet, pr.MarkovNet, pr.DecisionNet)
    if pr.settings.compile == "auto" and len(net.variables) > _FEW_VARIABLES:
        pr.settings.compile = "always"  # Better now than in the middle of some later click.
    answers = Answers(net, os.path.basename(model))
    query = answers.link(apply_findings(net, given, evidence).evidence, target)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{query}"
        print(address, flush=True)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(answers, listener)
