"""`priory diagnose`."""

from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli.methods import anytime, anytime_options, seed_option
from priory.cli.options import (
    apply_findings,
    argument,
    costs_by_name,
    evidence_option,
    given_option,
    json_option,
    model_argument,
    open_model,
    read_target,
    show,
    show_json,
)
from priory.core.labels import Label
from priory.core.rows import true_index
from priory.networks.network_model import NetworkModel
from priory.runtime.progress import notify


@click.command
@model_argument
@argument("target", required=False, help="A variable, or NAME=STATE; by default a fault.")
@given_option
@evidence_option
@click.option(
    "--state",
    help="The target's state; by default the likeliest, or with --importance its failure.",
)
@click.option("--importance", is_flag=True, help="Rank the roots instead, as for a fault tree.")
@click.option("--among", multiple=True, metavar="NAME", help="A test to consider; by default any.")
@click.option(
    "--cost",
    multiple=True,
    metavar="NAME=COST",
    help="A test's cost; by default the model's, or 1.",
)
@click.option(
    "--top", type=click.IntRange(1), help="Rows for each ranking; by default 10, or all in JSON."
)
@anytime_options
@seed_option
@json_option
def diagnose(
    model: str,
    target: str | None,
    given: Sequence[str],
    evidence: str | None,
    state: str | None,
    importance: bool,
    among: Sequence[str],
    cost: Sequence[str],
    top: int | None,
    method: str,
    seconds: float | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Rank the faults, and then next tests, findings and parameters for a target."""
    costs = costs_by_name(cost) or None
    net = open_model(model, NetworkModel)
    belief = apply_findings(net, given, evidence)
    if chosen_method := anytime(method, seconds, seed):
        belief = belief.using(chosen_method)
    rankings: dict[str, pr.Ranking[Any]] = {}
    if isinstance(net, pr.BayesNet) and net.roles.faults:
        rankings["faults"] = belief.faults()
    if target is None:
        target, state = _suspect(rankings.get("faults", ()), state)
    elif state is None:
        target, state = read_target(net, target)
    posterior = belief.query(target)
    if posterior.axes[0].is_continuous:
        raise click.BadParameter(
            f"name a variable with states; {target} is a number", param_hint="TARGET"
        )
    if state is not None:
        chosen = posterior.states[posterior.axes[0].index(state)]
    else:
        chosen = _top_event(net, posterior) if importance else posterior.mode
    if importance:
        rankings["importance"] = belief.importance(target, chosen)
    else:
        rankings["next_tests"] = belief.next_tests(target, among or None, costs)
        rankings["impact"] = belief.impact(target, chosen)
    if isinstance(net, pr.BayesNet) and not (importance or net.network.continuous):
        try:
            rankings["sensitivity"] = belief.sensitivity(target, chosen)
        except pr.TooLarge as fault:
            notify(f"Sensitivities are left out. {fault}")
    if not as_json:
        show(posterior.blocks() + [b for rows in rankings.values() for b in rows.blocks(top or 10)])
        return
    head = {"target": posterior.variables[0], "state": chosen, "posterior": posterior.to_dict()}
    if isinstance(posterior, pr.Estimate):
        head["standard_errors"] = {s: posterior.standard_error[s] for s in posterior}
    show_json(head | {name: [*map(_record, rows[:top])] for name, rows in rankings.items()})


def _suspect(faults: Sequence[Any], state: str | None) -> tuple[str, Any]:
    """The likeliest fault that is still in doubt."""
    if not faults or state is not None:
        reason = "--state needs one" if faults else "the model names no faults"
        raise click.BadParameter(f"name a variable, because {reason}", param_hint="TARGET")
    row = next((row for row in faults if 0 < row.probability < 1), faults[0])
    return row.variable, row.state


def _top_event(net: NetworkModel, posterior: pr.Distribution) -> Label:
    """The state that a fault tree is about: a fault, or else true, or else the rarest."""
    variable = posterior.axes[0]
    if isinstance(net, pr.BayesNet) and (named := net.roles.faults.get(variable.name)):
        return named[0]
    true = true_index(variable)
    return variable.states[posterior.probabilities.argmin() if true is None else true]


def _record(row: Any) -> dict[str, object]:
    return {field: _plain(value) for field, value in row._asdict().items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, pr.Likelihood):
        return {state: float(weight) for state, weight in value.items()}
    if isinstance(value, pr.Between):
        return {"low": value.low, "high": value.high}
    return sorted(value, key=str) if isinstance(value, set) else value
