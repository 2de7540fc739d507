"""`priory view`."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

import priory as pr
from priory.cli.arguments import GivenOption, ModelArgument, apply_given, open_model
from priory.core.extras import optional

_FEW_VARIABLES = 20


def view(
    model: ModelArgument,
    given: GivenOption = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable to diagnose.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on this machine; 0 takes a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
) -> None:
    """Open a network in the browser: click a state to observe it, and every bar moves."""
    for library in ("starlette", "uvicorn"):
        optional(library, "view")
    from priory.viewer.answers import Answers
    from priory.viewer.server import listen, serve

    net = open_model(model, pr.BayesNet, pr.MarkovNet, pr.DecisionNet)
    if pr.settings.compile == "auto" and len(net.variables) > _FEW_VARIABLES:
        pr.settings.compile = "always"  # Better now than in the middle of some later click.
    answers = Answers(net, os.path.basename(model))
    query = answers.link(apply_given(net, given).evidence, target)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{query}"
        print(address, flush=True)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(answers, listener)
