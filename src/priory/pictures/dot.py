"""A scene in Graphviz's DOT language, for restyling or laying out elsewhere."""

from collections.abc import Iterator

from priory.pictures.layered import OUTLINES
from priory.pictures.scene import Readout, Scene, SceneNode
from priory.pictures.shapes import COLOURS, LINE, MOST_ROWS, OBSERVED, TRACK, Colours
from priory.pictures.svg import escape, legible

_BAR = 60


def to_dot(scene: Scene) -> str:
    """The nodes under their own names, with a table of bars as each one's label."""
    keyword, link = ("digraph", "->") if scene.is_directed else ("graph", "--")
    names = [_quoted(node.name) for node in scene.nodes]
    lines = [
        f'node [fontname="Helvetica", fontsize=11]; edge [fontname="Helvetica", color="{LINE}"];'
    ]
    for v, (node, first) in enumerate(zip(scene.nodes, scene.first_rows, strict=False)):
        colours = OBSERVED if v in scene.readout.observed else COLOURS[node.kind]
        density = scene.readout.densities.get(v)
        note = density.text if density else scene.readout.notes.get(v)
        rows = "".join(_rows(node, note, colours, scene.readout, first))
        style = "filled" if node.kind in ("decision", "utility") else "filled,rounded"
        style += ",dashed" * node.is_dashed
        place = f', pos="{node.position[0]},{-node.position[1]}"' if node.position else ""
        lines.append(
            f'{names[v]} [shape={OUTLINES.get(node.kind, "box")}, style="{style}", '
            f'color="{colours.edge}", fillcolor="{colours.ground}"{place}, '
            f'label=<<TABLE BORDER="0" CELLSPACING="0">{rows}</TABLE>>];'
        )
    for arc in scene.arcs:
        looks = [f"label={_quoted(arc.label)}"] * bool(arc.label) + ["style=dashed"] * arc.is_dashed
        looks += ["dir=none"] * (not arc.has_head)
        looks += [] if arc.width is None else [f"penwidth={arc.width:.2f}"]
        ending = f" [{', '.join(looks)}];" if looks else ";"
        lines.append(f"{names[arc.tail]} {link} {names[arc.head]}{ending}")
    return "\n  ".join([f"{keyword} {{", *lines]) + "\n}\n"


def _rows(
    node: SceneNode, note: str | None, colours: Colours, readout: Readout, first: int
) -> Iterator[str]:
    yield f'<TR><TD COLSPAN="3"><B>{_text(node.title)}</B></TD></TR>'
    if note:
        yield f'<TR><TD COLSPAN="3">{_text(note)}</TD></TR>'
    for row, label in enumerate(node.labels[:MOST_ROWS], first):
        share, text = (readout.shares[row], readout.texts[row]) if readout.texts else (0, "")
        filled = round((share or 0) * _BAR)
        bar = "".join(
            f'<TD WIDTH="{width}" HEIGHT="9" BGCOLOR="{colour}"></TD>'
            for width, colour in ((filled, colours.bar), (_BAR - filled, TRACK))
            if width
        )
        is_bold = row in readout.marked or row in readout.best
        yield (
            f'<TR><TD ALIGN="LEFT">{f"<B>{_text(label)}</B>" if is_bold else _text(label)}</TD>'
            f'<TD><TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"><TR>{bar}</TR></TABLE></TD>'
            f'<TD ALIGN="RIGHT">{_text(text)}</TD></TR>'
        )
    if len(node.labels) > MOST_ROWS:
        yield f'<TR><TD COLSPAN="3">… and {len(node.labels) - MOST_ROWS:,} more</TD></TR>'


def _text(text: str) -> str:
    """Graphviz reads backslashes even in a table, and refuses an empty run of bold."""
    return escape(text).replace("\\", "\\\\").replace("&#x27;", "'") or " "


def _quoted(text: str) -> str:
    return '"{}"'.format(legible(text).replace("\\", "\\\\").replace('"', '\\"'))
