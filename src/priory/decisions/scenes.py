"""What the picture of a decision network shows."""

import numpy as np

from priory.core.findings import Findings
from priory.decisions.diagram import Diagram
from priory.decisions.solution import Options
from priory.networks.belief import Belief
from priory.networks.scenes import marginal_readout, scene_node
from priory.pictures.drawing import Appearance
from priory.pictures.scene import Readout, Scene, amount, arcs_of


def diagram_scene(diagram: Diagram, looks: Appearance) -> Scene:
    """The nodes of each kind. An arc into a decision, which only informs it, is dashed."""
    nodes = [
        *(scene_node(looks, table.name, "chance", table.states) for table in diagram.tables),
        *(
            scene_node(looks, choice.name, "decision", choice.states)
            for choice in diagram.decisions
        ),
        *(scene_node(looks, utility.name, "utility", ()) for utility in diagram.utilities),
    ]
    arcs = [arc._replace(is_dashed=arc.head in diagram.choices) for arc in arcs_of(diagram.graph)]
    return Scene(nodes, arcs)


def diagram_readout(
    diagram: Diagram, findings: Findings, played: Belief, options: Options | None
) -> Readout:
    """The marginals as `played`, what each utility is worth, and the options at hand, if any."""
    readout = marginal_readout(played.marginals().values(), findings)
    notes = {d: "decided" if d in findings else "best policy takes" for d in diagram.choices}
    for v, utility in enumerate(diagram.utilities, len(diagram.variables)):
        joint = played.query(*utility.parents).probabilities if utility.parents else 1
        notes[v] = amount(float((joint * utility.values).sum()))
    if options is not None:
        decision = diagram.names.index(options.decision)
        notes[decision] = "expected utility"
        readout = _with_options(readout, sum(map(len, diagram.variables[:decision])), options)
    return readout._replace(notes=notes)


def _with_options(readout: Readout, first: int, options: Options) -> Readout:
    """Utilities in place of probabilities. Bars start from 0, or from the worst loss."""
    values = np.asarray(options)
    above = values - min(values.min(), 0)
    rows = slice(first, first + len(values))
    shares, texts = list(readout.shares), list(readout.texts)
    shares[rows] = (above / (above.max() or 1)).round(3).tolist()
    texts[rows] = map(amount, values.tolist())
    best = [row for row, option in enumerate(options, first) if option in options.best]
    return readout._replace(shares=shares, texts=texts, best=best)
