"""`priory independent`."""

from typing import Annotated

import typer

import priory as pr
from priory.cli.arguments import JsonOption, ModelArgument, open_model, show, show_json
from priory.cli.explaining import ExplainOption, FormatOption, check_explain, show_worked
from priory.core.variable import Names
from priory.display.blocks import Paragraph

_SEVERAL = "A variable, or several with commas between them."


def independent(
    model: ModelArgument,
    x: Annotated[str, typer.Argument(metavar="X", help=_SEVERAL)],
    y: Annotated[str, typer.Argument(metavar="Y", help=_SEVERAL)],
    given: Annotated[
        list[str] | None,
        typer.Option("--given", "-g", metavar="NAME", help="A known variable; repeat it for more."),
    ] = None,
    explain: ExplainOption = False,
    form: FormatOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether the graph makes X independent of Y (d-separation)."""
    check_explain(explain, form, json=as_json)
    net = open_model(model, pr.BayesNet)
    graph = net.graph
    one, other, known = (_read(graph.names, texts) for texts in ([x], [y], given or []))
    if explain:
        show_worked(form, net.explain_d_separation(one, other, known))
        return
    is_separated = graph.d_separated(one, other, known)
    if as_json:
        show_json({"independent": is_separated, "x": one, "y": other, "given": known})
        return
    pair = f"{', '.join(one)} and {', '.join(other)}"
    condition = f" given {', '.join(known)}" if known else ""
    verdict = f"Yes: {pair} are d-separated" if is_separated else f"No: {pair} are d-connected"
    show([Paragraph(f"{verdict}{condition}.")])


def _read(names: Names, texts: list[str]) -> list[str]:
    """The variables named. A state after "=" is passed over, since only the graph counts."""

    def is_name(text: str) -> bool:
        return names.find(text) is not None

    parts = [part for text in texts for part in ([text] if is_name(text) else text.split(","))]
    return [names.labels[names.index(p if is_name(p) else p.partition("=")[0])] for p in parts]
