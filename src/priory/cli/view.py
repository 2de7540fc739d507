"""`priory view`."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import priory as pr
from priory.cli.methods import MethodName
from priory.cli.options import (
    F,
    apply_findings,
    evidence_option,
    given_option,
    model_argument,
    open_model,
    read_target,
)
from priory.viewer.launching import require_libraries

if TYPE_CHECKING:
    from priory.inference.method import Method
    from priory.viewer.site import Site

_FEW_VARIABLES = 20


def page_options(command: F) -> F:
    """The options of every command that serves the page."""
    method = click.option(
        "--method",
        default="exact",
        type=MethodName(("exact", "anytime")),
        help="exact estimates only what is too large; anytime, whatever takes over --seconds.",
    )
    seconds = click.option(
        "--seconds",
        type=click.FloatRange(0, min_open=True),
        help="How long --method anytime may take over a question; 2 by default.",
    )
    port = click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=0,
        help="The port on this machine; 0 takes a free one.",
    )
    browser = click.option(
        "--browser/--no-browser", default=True, help="Open the page, or only print its address."
    )
    return method(seconds(port(browser(command))))


@click.command
@model_argument
@given_option
@evidence_option
@click.option("--target", metavar="NAME[=STATE]", help="The variable, or state, to diagnose.")
@page_options
def view(
    model: str,
    given: Sequence[str],
    evidence: str | None,
    target: str | None,
    method: str,
    seconds: float | None,
    port: int,
    browser: bool,
) -> None:
    """Open a network in the browser, and click states to observe them."""
    require_libraries()
    from priory.viewer.answers import Answers
    from priory.viewer.cases import SavedCases
    from priory.viewer.site import Site

    net = open_model(model, pr.BayesNet, pr.MarkovNet, pr.DecisionNet)
    answers, stored = Answers(net, page_method(method, seconds)), {}
    aim = (None, None) if target is None else read_target(net, target)
    ending = answers.link(apply_findings(net, given, evidence).evidence, *aim)
    with suppress(pr.PrioryError):  # An example has no file, and some formats hold no findings.
        stored = pr.load_evidence(model)
    site = Site(answers, os.path.basename(model), SavedCases(Path(model).absolute()), stored)
    serve(site, len(net.variables), port, browser, ending)


def page_method(name: str, seconds: float | None) -> "Method[Any] | None":
    """The method that the options ask for, with less time than a single query would get."""
    from priory.cli.methods import anytime
    from priory.viewer.answers import SECONDS

    return anytime(name, SECONDS if seconds is None and name == "anytime" else seconds, None)


def serve(site: "Site", variables: int, port: int, browser: bool, ending: str = "") -> None:
    """Print the address, and answer until Ctrl-C."""
    from priory.viewer.server import Server

    if pr.settings.compile == "auto" and variables > _FEW_VARIABLES:
        pr.settings.compile = "always"  # Better now than in the middle of some later click.
    site.model({})  # A network that cannot be drawn is refused here, and not on the page.
    server = Server(site, port)
    with suppress(KeyboardInterrupt):
        print(server.access.address(ending), flush=True)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if browser:
            server.open_browser(ending)
        server.run()
