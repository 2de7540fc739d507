"""`priory independent`."""

from collections.abc import Sequence

import click

import priory as pr
from priory.cli.options import (
    argument,
    check_explain,
    evidence_option,
    explain_option,
    format_option,
    is_arcs,
    json_option,
    open_model,
    read_names,
    show,
    show_json,
    show_worked,
    structure_argument,
)
from priory.display.blocks import Paragraph
from priory.runtime.errors import ModelError

_SEVERAL = "A variable, or several with commas between them."


@click.command
@structure_argument
@argument("x", help=_SEVERAL)
@argument("y", help=_SEVERAL)
@click.option(
    "--given", "-g", multiple=True, metavar="NAME", help="A known variable; repeat it for more."
)
@evidence_option
@explain_option
@format_option
@json_option
def independent(
    model: str,
    x: str,
    y: str,
    given: Sequence[str],
    evidence: str | None,
    explain: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Say whether X and Y are d-separated."""
    check_explain(explain, form, json=as_json)
    if is_arcs(model):
        from priory.cli.fit import read_graph

        graph = read_graph([model])
    else:
        graph = open_model(model, pr.BayesNet).graph
    if evidence:
        stored = pr.load_evidence(evidence)
        if soft := [name for name, value in stored.items() if isinstance(value, pr.Likelihood)]:
            raise ModelError(
                f"{evidence} has a likelihood for {soft[0]}, which does not make it known. "
                "Name the known variables with --given."
            )
        given = [*stored, *given]
    one, other, known = (read_names(graph.names, texts) for texts in ([x], [y], given))
    if explain:
        show_worked(form, graph.explain_d_separation(one, other, known))
        return
    is_separated = graph.d_separated(one, other, known)
    if as_json:
        show_json({"independent": is_separated, "x": one, "y": other, "given": known})
        return
    pair = f"{', '.join(one)} and {', '.join(other)}"
    condition = f" given {', '.join(known)}" if known else ""
    verdict = f"Yes: {pair} are d-separated" if is_separated else f"No: {pair} are d-connected"
    show([Paragraph(f"{verdict}{condition}.")])
