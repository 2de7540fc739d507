"""`priory decide`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.options import (
    apply_findings,
    check_explain,
    costs_by_name,
    evidence_option,
    explain_option,
    format_option,
    given_option,
    json_option,
    model_argument,
    open_model,
    show,
    show_json,
    show_worked,
)
from priory.decisions.risk import UtilityFunction
from priory.display.blocks import Block, Heading, Paragraph
from priory.runtime.errors import ModelError, TooLarge


@click.command
@model_argument
@given_option
@evidence_option
@click.option(
    "--cost",
    multiple=True,
    metavar="NAME=COST",
    help="What an observation costs; repeat it for more.",
)
@click.option(
    "--risk-tolerance", type=float, help="Use exponential utility. Below 0, it seeks risk."
)
@click.option("--wealth", type=float, help="Use the logarithm of this wealth plus the total.")
@click.option("--exponent", type=float, help="Use this power of the wealth plus the total.")
@click.option(
    "--value-of",
    multiple=True,
    metavar="NAME",
    help="Explain what seeing this is worth; repeat it for more.",
)
@explain_option
@format_option
@json_option
def decide(
    model: str,
    given: Sequence[str],
    evidence: str | None,
    cost: Sequence[str],
    risk_tolerance: float | None,
    wealth: float | None,
    exponent: float | None,
    value_of: Sequence[str],
    explain: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Show the best policy, its risks, and what information is worth."""
    check_explain(explain, form, json=as_json, cost=cost)
    utility = _attitude(risk_tolerance, wealth, exponent)
    if value_of and (utility or not explain):
        raise click.BadParameter(
            "it goes with --explain, and with no attitude to risk", param_hint="--value-of"
        )
    costs = costs_by_name(cost)
    net = open_model(model, pr.DecisionNet)
    belief = apply_findings(net, given, evidence)
    if explain:
        worked = [belief.explain_value_of_information(value_of)] if value_of else []
        show_worked(form, *worked or [belief.explain_solve(utility)])
        return
    solution = belief.solve(utility)
    options = _or_reason(lambda: belief.expected_utilities(utility), ModelError)
    profile = _or_reason(lambda: solution.risk_profile, TooLarge)
    ranking: Any = "No decision is open."
    if belief.open_decisions:
        ranking = _or_reason(
            lambda: belief.rank_observations(costs=costs, utility=utility), TooLarge
        )
    if as_json:
        show_json(_document(belief, solution, options, profile, ranking))
        return
    before = f" before {belief.open_decisions[0]}" if belief.open_decisions else ""
    show(
        [
            *_section("Options", options),
            *_section("Best result", solution),
            *_section("Risk profile", profile),
            *_section(f"Value of each observation{before}", ranking or "Nothing is left to see."),
        ]
    )


def _attitude(
    risk_tolerance: float | None, wealth: float | None, exponent: float | None
) -> UtilityFunction | None:
    if risk_tolerance is not None:
        if wealth is not None or exponent is not None:
            raise click.BadParameter(
                "it cannot go with --wealth or --exponent", param_hint="--risk-tolerance"
            )
        return pr.Exponential(risk_tolerance)
    if exponent is not None:
        return pr.Power(exponent, wealth or 0)
    return None if wealth is None else pr.Logarithmic(wealth)


def _or_reason(question: Callable[[], Any], refusal: type[Exception]) -> Any:
    """An answer, or the reason that there is none, so that the other answers still print."""
    try:
        return question()
    except refusal as reason:
        return str(reason)


def _section(title: str, answer: Any) -> list[Block]:
    return [Heading(title), *([Paragraph(answer)] if isinstance(answer, str) else answer.blocks())]


def _document(belief: Any, solution: Any, options: Any, profile: Any, ranking: Any) -> object:
    parts: dict[str, tuple[Any, Callable[[], object]]] = {
        "options": (options, lambda: options.to_dict()),
        "best": (options, lambda: options.best),
        "risk_profile": (
            profile,
            lambda: [{"total": total, "probability": p} for total, p in profile.to_dict().items()],
        ),
        "value_of_information": (ranking, lambda: [row._asdict() for row in ranking]),
    }
    omitted = {key: answer for key, (answer, _) in parts.items() if isinstance(answer, str)}
    return {
        "expected_utility": solution.expected_utility,
        "certainty_equivalent": solution.certainty_equivalent,
        "decision": next(iter(belief.open_decisions), None),
        "policy": {
            name: [rule._asdict() for rule in policy] for name, policy in solution.policy.items()
        },
        **{key: None if key in omitted else write() for key, (_, write) in parts.items()},
        "omitted": omitted,
    }
