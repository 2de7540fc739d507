"""`priory query`."""

from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.cli.methods import METHODS, MethodName, anytime, seconds_option
from priory.cli.options import (
    apply_findings,
    argument,
    check_explain,
    evidence_option,
    explain_option,
    format_option,
    given_option,
    is_arcs,
    json_option,
    open_model,
    read_names,
    show,
    show_json,
    show_worked,
    state_counts,
    state_counts_option,
    structure_argument,
)
from priory.core.distribution import Distribution
from priory.display.blocks import Block, Paragraph
from priory.inference.estimated import EstimatedNumber, exponential, log_with_error, with_error
from priory.inference.method import Method
from priory.inference.sampling.estimate import Estimate
from priory.networks.network_model import NetworkModel
from priory.networks.results import posterior_blocks
from priory.runtime.errors import TooLarge


@click.command
@structure_argument
@argument(
    "variables", nargs=-1, metavar="[VARIABLE]...", help="The variables to show; by default all."
)
@given_option
@click.option(
    "--do", multiple=True, metavar="NAME=STATE", help="Set a variable, cutting it from its causes."
)
@evidence_option
@click.option("--joint", is_flag=True, help="Show the variables' joint table.")
@click.option("--mpe", is_flag=True, help="Show the variables' likeliest joint state.")
@click.option(
    "--explanations", type=click.IntRange(1), metavar="K", help="Show the K likeliest joint states."
)
@click.option(
    "--method",
    default="exact",
    type=MethodName(METHODS),
    help="How to find the answer. lw is short for likelihood-weighting.",
)
@click.option("--order", metavar="A,B,...", help="Eliminate variables in this order.")
@click.option("--draws", "-n", type=int, default=100000, help="How many a sampler makes.")
@click.option("--seed", type=int, help="Make a sampler repeatable.")
@seconds_option
@state_counts_option
@explain_option
@format_option
@json_option
def query(
    model: str,
    variables: Sequence[str],
    given: Sequence[str],
    do: Sequence[str],
    evidence: str | None,
    joint: bool,
    mpe: bool,
    explanations: int | None,
    method: str,
    order: str | None,
    draws: int,
    seed: int | None,
    seconds: float | None,
    states: Sequence[str],
    explain: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Print posterior probabilities, given some findings.

    With arcs and --explain, show the factors that elimination makes.
    """
    check_explain(explain, form, json=as_json, mpe=mpe)
    if explanations and (variables or joint or mpe or explain or order or method != "exact"):
        raise click.BadParameter(
            "it is about all the variables, and goes only with findings, --do and --json",
            param_hint="--explanations",
        )
    if not variables and (joint or (explain and not (given or evidence))):
        raise click.BadParameter("name the variables to ask about", param_hint="VARIABLE")
    if is_arcs(model):
        if not explain or evidence or do or method not in ("exact", "elimination"):
            raise click.UsageError(
                "Arcs have no numbers, so they take only --explain, with --given, --order and "
                "--states. For probabilities, give a model file."
            )
        show_worked(form, _on_arcs(model, variables, given, order, states))
        return
    if states:
        raise click.BadParameter(
            "it goes with arcs, since a model has its own", param_hint="--states"
        )
    if mpe and (joint or order or method not in ("exact", "anytime")):
        raise click.BadParameter(
            "it cannot go with --joint, --order or any --method but anytime", param_hint="--mpe"
        )
    chosen = anytime(method, seconds, seed) if order is None else None
    chosen = chosen or _method(method, order, draws, seed)
    net = open_model(model, pr.BayesNet if do else NetworkModel)
    net = net.do(apply_findings(net, do, None).evidence) if do else net
    belief = apply_findings(net, given, evidence)
    if method == "anytime":
        belief, chosen = belief.using(chosen), None
    if explain:
        questions = [variables] if joint or not variables else [[v] for v in variables]
        show_worked(form, *(belief.explain(*asked, method=chosen) for asked in questions))
    elif explanations:
        _show_explanations(belief.explanations(explanations), as_json)
    elif mpe:
        _show_likeliest(belief, variables, as_json, method == "anytime")
    else:
        (_show_joint if joint else _show_marginals)(belief, variables, chosen, as_json)


def _on_arcs(
    arcs: str,
    variables: Sequence[str],
    given: Sequence[str],
    order: str | None,
    states: Sequence[str],
) -> "pr.Worked":
    from priory.cli.fit import read_graph

    graph = read_graph([arcs])
    asked, known, first = (
        read_names(graph.names, texts) for texts in (variables, given, [order] if order else [])
    )
    return graph.explain_elimination(asked, known, first, state_counts(graph, states))


def _method(
    name: str, order: str | None, draws: int, seed: int | None
) -> Method[Distribution] | None:
    if order is not None and name not in ("exact", "elimination"):
        raise click.BadParameter("it goes with --method elimination", param_hint="--order")
    if order is not None or name == "elimination":
        return pr.Elimination(order.split(",") if order else None)
    if name == "exact":
        return None
    if name == "enumeration":
        return pr.Enumeration()
    sampler: Method[Distribution] = getattr(pr, name.title().replace("-", ""))(draws, seed=seed)
    return sampler


def _show_likeliest(belief: Any, variables: Sequence[str], as_json: bool, is_anytime: bool) -> None:
    best = belief.marginal_map(*variables) if variables else belief.mpe()
    if as_json:
        proof = {"upper_bound": best.upper_bound, "is_optimal": best.is_optimal}
        show_json(
            {
                **_evidence(best.log_probability),
                "states": best.states,
                **(proof if is_anytime else {}),
            }
        )
    else:
        print(best)


def _show_explanations(found: Any, as_json: bool) -> None:
    if as_json:
        rows = [{"log_probability": each.log_probability, "states": each.states} for each in found]
        show_json({"explanations": rows})
    else:
        print(found)


def _show_joint(
    belief: Any, variables: Sequence[str], method: Method[Distribution] | None, as_json: bool
) -> None:
    table = belief.query(*variables, method=method)
    _report(belief, method, as_json, _joint_document(table) if as_json else table.blocks())


def _show_marginals(
    belief: Any, variables: Sequence[str], method: Method[Distribution] | None, as_json: bool
) -> None:
    if variables:
        answers = [belief.query(variable, method=method) for variable in variables]
    else:
        answers = list(belief.marginals(method).values())
    _report(belief, method, as_json, _document(answers) if as_json else posterior_blocks(answers))


def _joint_document(table: Distribution) -> dict[str, object]:
    if any(axis.is_continuous for axis in table.axes):
        return {"variables": table.variables, **_summary(table)}
    rows = [
        {"states": key if isinstance(key, tuple) else [key], "probability": p}
        for key, p in table.items()
    ]
    if isinstance(table, Estimate):
        rows = [
            row | {"standard_error": table.standard_error[key]}
            for row, key in zip(rows, table, strict=True)
        ]
    return {"variables": table.variables, "joint": rows}


def _document(answers: list[Distribution]) -> dict[str, object]:
    def by_variable(read: Any) -> dict[str, object]:
        return {answer.variables[0]: read(answer) for answer in answers}

    document: dict[str, object] = {"marginals": by_variable(_summary)}
    if hasattr(answers[0], "standard_error"):
        document["standard_errors"] = by_variable(_errors)
        document["effective_samples"] = by_variable(lambda a: a.effective_samples)
    return document


def _evidence(log_probability: float | None) -> dict[str, object]:
    document: dict[str, object] = {"log_probability": log_probability}
    if isinstance(log_probability, EstimatedNumber):
        document["log_probability_standard_error"] = log_probability.standard_error
        document["log_probability_bounds"] = log_probability.bounds
    return document


def _summary(answer: Any) -> dict[Any, Any]:
    is_mixture = any(axis.is_continuous for axis in answer.axes)
    return dict(answer.to_dict(components=True) if is_mixture else answer.to_dict())


def _errors(estimate: Any) -> object:
    errors = estimate.standard_error
    return {"mean": errors} if isinstance(errors, float) else errors.to_dict()


def _report(belief: Any, method: Method[Distribution] | None, as_json: bool, result: Any) -> None:
    """Print a result with the probability of the evidence, where that can be had."""
    try:
        log_probability = belief.log_probability if method is None or method.is_exact else None
    except TooLarge:
        log_probability = None
    if as_json:
        show_json({**_evidence(log_probability), **result})
        return
    blocks: list[Block] = list(result)
    if belief.evidence and log_probability is not None:
        is_density = any(isinstance(finding, float) for finding in belief.evidence.values())
        name = "density(evidence)" if is_density else "P(evidence)"
        plain = (
            f"{name} = {with_error(exponential(log_probability))}, "
            if abs(log_probability) < 700
            else ""
        )
        low, high = EstimatedNumber.of(log_probability).bounds
        bounds = f", between {low:.6g} and {high:.6g}" if low < high else ""
        blocks.append(Paragraph(f"{plain}ln {name} = {log_with_error(log_probability)}{bounds}"))
    show(blocks)
