"""`priory diagnose`."""

import math
from typing import Annotated, Any

import typer

import priory as pr
from priory.cli.arguments import (
    GivenOption,
    JsonOption,
    ModelArgument,
    apply_given,
    open_model,
    show,
    show_json,
)
from priory.models.model import NetworkModel


def diagnose(
    model: ModelArgument,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A variable, or NAME=STATE.")],
    given: GivenOption = None,
    state: Annotated[
        str | None, typer.Option(help="The target's state to explain; by default the likeliest.")
    ] = None,
    among: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A test to consider; by default all.")
    ] = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="NAME=COST", help="A test's cost; by default 1.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, help="Rows for each ranking; by default 10, or all in JSON."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the next tests, the findings and the parameters by their bearing on a target."""
    net = open_model(model, NetworkModel)
    belief = apply_given(net, given)
    if state is None and "=" in target and net.network.names.find(target) is None:
        target, _, state = target.partition("=")
    if not all("=" in text for text in cost or ()):
        raise typer.BadParameter("write it as NAME=COST", param_hint="--cost")
    costs = dict(text.rsplit("=", 1) for text in cost) if cost else None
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
