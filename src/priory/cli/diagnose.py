"""`priory diagnose`."""

import math
from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    apply_findings,
    argument,
    costs_by_name,
    evidence_option,
    given_option,
    json_option,
    model_argument,
    open_model,
    show,
    show_json,
)
from priory.networks.belief import NetworkModel


@click.command
@model_argument
@argument("target", help="A variable, or NAME=STATE.")
@given_option
@evidence_option
@click.option("--state", help="The target's state to explain; by default the likeliest.")
@click.option("--among", multiple=True, metavar="NAME", help="A test to consider; by default all.")
@click.option("--cost", multiple=True, metavar="NAME=COST", help="A test's cost; by default 1.")
@click.option(
    "--top", type=click.IntRange(1), help="Rows for each ranking; by default 10, or all in JSON."
)
@json_option
def diagnose(
    model: str,
    target: str,
    given: Sequence[str],
    evidence: str | None,
    state: str | None,
    among: Sequence[str],
    cost: Sequence[str],
    top: int | None,
    as_json: bool,
) -> None:
    """Rank next tests, findings and parameters for a target."""
    costs = costs_by_name(cost) or None
    net = open_model(model, NetworkModel)
    belief = apply_findings(net, given, evidence)
    if state is None and "=" in target and net.network.names.find(target) is None:
        target, _, state = target.partition("=")
    posterior = belief.query(target)
    chosen = posterior.mode if state is None else posterior.states[posterior.axes[0].index(state)]
    rankings = {
        "next_tests": belief.next_tests(target, among or None, costs),
        "impact": belief.impact(target, chosen),
    }
    if isinstance(net, pr.BayesNet):
        rankings["sensitivity"] = belief.sensitivity(target, chosen)
    if not as_json:
        show(posterior.blocks() + [b for rows in rankings.values() for b in rows.blocks(top or 10)])
        return
    head = {"target": posterior.variables[0], "state": chosen, "posterior": posterior.to_dict()}
    show_json(head | {name: [*map(_record, rows[:top])] for name, rows in rankings.items()})


def _record(row: Any) -> dict[str, object]:
    return {field: _plain(value) for field, value in row._asdict().items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, pr.Likelihood):
        return {state: float(weight) for state, weight in value.items()}
    if isinstance(value, set):
        return sorted(value, key=str)
    return None if value == math.inf else value
