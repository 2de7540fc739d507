"""A scene as SVG. The viewer's page finds the parts that it moves by their classes."""

import html
from collections.abc import Iterable, Iterator

from priory.pictures.layered import Route
from priory.pictures.layout import Placement
from priory.pictures.scene import Arc, Density, Readout, Scene, SceneNode
from priory.pictures.shapes import (
    COLOURS,
    CURVE,
    FAINT,
    FONTS,
    INK,
    LINE,
    OBSERVED,
    PAD,
    ROW,
    TEXT_SIZE,
    TITLE_LINE,
    TITLE_SIZE,
    TRACK,
    Colours,
    Shape,
)
from priory.runtime.wording import printable

_NOT_IN_XML = dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "\ufffd")


def to_svg(scene: Scene, layout: Placement) -> str:
    """One element, which needs no style sheet, script or network."""
    return framed(layout, arc_groups(scene, layout), node_groups(scene, layout))


def framed(layout: Placement, arcs: Iterable[str], nodes: Iterable[str]) -> str:
    """The document around these arcs and nodes."""
    left, top, width, height = layout.box
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{left} {top} {width} {height}" font-family="{FONTS}" '
        f'font-size="{TEXT_SIZE}" fill="{INK}">',
        f'<rect class="paper" x="{left}" y="{top}" width="{width}" height="{height}" fill="#fff"/>',
        f'<g class="scene"><g class="arcs" stroke="{LINE}" stroke-width="1.3" fill="{LINE}">',
        *arcs,
        "</g>",
    ]
    return "\n".join([*parts, *nodes, "</g></svg>\n"])


def arc_groups(scene: Scene, layout: Placement) -> Iterator[str]:
    """An element for each arc."""
    return map(_arc, scene.arcs, layout.routes)


def node_groups(scene: Scene, layout: Placement) -> Iterator[str]:
    """An element for each node."""
    readout = scene.readout._replace(
        marked=set(scene.readout.marked), observed=set(scene.readout.observed)
    )
    placed = zip(
        scene.nodes, layout.shapes, layout.centres.tolist(), scene.first_rows, strict=False
    )
    for v, (node, shape, (x, y), first) in enumerate(placed):
        is_observed = v in readout.observed
        colours = OBSERVED if is_observed else COLOURS[node.kind]
        tip = node.name if node.title == node.name else f"{node.title} ({node.name})"
        parts = [
            f'<g class="node {node.kind}{" observed" * is_observed}" '
            f'transform="translate({x - shape.width / 2:.0f} {y - shape.height / 2:.0f})">'
            f"<title>{escape(tip)}</title>",
            _outline(node, shape, colours),
            *_heading(node, shape, readout.notes.get(v, "")),
            *_rows(node, shape, colours, readout, first),
            *([_density(shape, colours, readout.densities.get(v))] if node.has_density else []),
            "</g>",
        ]
        yield "\n".join(parts)


def legible(text: str) -> str:
    """Text without the characters that XML cannot hold."""
    return printable(text).translate(_NOT_IN_XML)


def escape(text: str) -> str:
    """Text that stays text in XML."""
    return html.escape(legible(text))


def _arc(arc: Arc, route: Route) -> str:
    start, *rest = (f"{x:.1f} {y:.1f}" for x, y in route.curve.tolist())
    dashes = ' stroke-dasharray="5 4"' * arc.is_dashed
    width = "" if arc.width is None else f' stroke-width="{arc.width:.2f}"'
    line = f"M{start}C{' '.join(rest)}"
    if route.tip is not None and not arc.has_head:
        line += "L{:.1f} {:.1f}".format(*route.tip)
    drawn = f'<g class="arc"><path d="{line}" fill="none"{dashes}{width}/>'
    if route.tip is not None and arc.has_head:
        base, tip = complex(*route.curve[-1]), complex(*route.tip)
        wing = (0.38j + 0.05j * (arc.width or 0)) * (tip - base)
        corners = " ".join(f"{z.real:.1f} {z.imag:.1f}" for z in (tip, base + wing, base - wing))
        drawn += f'<path d="M{corners}Z" stroke="none"/>'
    if route.label is not None and arc.label:
        drawn += (
            f'<text x="{route.label[0]:.0f}" y="{route.label[1] + 4:.0f}" text-anchor="middle" '
            f'fill="{INK}" stroke="#fff" stroke-width="3" paint-order="stroke">'
            f"{escape(arc.label)}</text>"
        )
    return f"{drawn}</g>"


def _outline(node: SceneNode, shape: Shape, colours: Colours) -> str:
    width, height = shape.width, shape.height
    x, y = width / 2, height / 2
    frame = f'class="frame" stroke="{colours.edge}" stroke-width="1.4"'
    frame += ' stroke-dasharray="5 4"' * node.is_dashed
    ground = f'fill="{colours.ground}"'
    if node.kind == "utility":
        return f'<polygon {frame} points="0,{y} {x},0 {width},{y} {x},{height}" {ground}/>'
    if node.kind == "state":
        return f'<ellipse {frame} cx="{x}" cy="{y}" rx="{x}" ry="{y}" {ground}/>'
    r = 0 if node.kind == "decision" else 9
    box = f'<rect {frame} width="{width}" height="{height}" rx="{r}"'
    if not (shape.labels or node.has_density):
        return f"{box} {ground}/>"
    return (
        f'{box} fill="#fff"/><path class="head" {ground} d="M.7 {shape.header}V{r + 0.7}'
        f'q0 -{r} {r} -{r}H{width - r - 0.7:.1f}q{r} 0 {r} {r}V{shape.header}Z"/>'
    )


def _heading(node: SceneNode, shape: Shape, note: str) -> Iterator[str]:
    has_note = bool(note) or node.kind in ("decision", "utility")
    lines = len(shape.title) + has_note
    y = ((shape.header or shape.height) - TITLE_LINE * lines) / 2 + 12
    centred = f'x="{shape.width / 2}" text-anchor="middle"'
    bold = f'font-size="{TITLE_SIZE}" font-weight="bold"'
    for line in shape.title:
        yield f'<text class="title" {centred} y="{y}" {bold}>{escape(line)}</text>'
        y += TITLE_LINE
    if has_note:
        look = f'font-size="10.5" fill="{FAINT}"'
        look = f'font-size="{TITLE_SIZE}"' if node.kind == "utility" else look
        y += 1 if node.kind == "utility" else -2
        yield f'<text class="note" {centred} y="{y}" {look}>{escape(note)}</text>'


def _rows(
    node: SceneNode, shape: Shape, colours: Colours, readout: Readout, first: int
) -> Iterator[str]:
    top = shape.header + 4
    for row, label in enumerate(shape.labels, first):
        share, text = (readout.shares[row], readout.texts[row]) if readout.texts else (0, "")
        flags = " marked" * (row in readout.marked) + " best" * (row in readout.best)
        weight = ' font-weight="bold"' * bool(flags)
        yield (
            f'<g class="row{flags}"{weight}><rect class="hit" x="2" y="{top}" '
            f'width="{shape.width - 4}" height="{ROW}" fill="none"/>'
            f'<text x="{PAD}" y="{top + 13}">{escape(label)}</text>'
            f"{'' if share is None else _bar(shape, top, share, colours)}"
            f'<text class="value" x="{shape.width - PAD}" y="{top + 13}" text-anchor="end">'
            f"{escape(text)}</text></g>"
        )
        top += ROW
    if rest := len(node.labels) - len(shape.labels):
        yield f'<text x="{PAD}" y="{top + 13}" fill="{FAINT}">… and {rest:,} more</text>'


def _density(shape: Shape, colours: Colours, density: Density | None) -> str:
    path, text, low, high = map(escape, density or Density("", "", "", ""))
    top, right = shape.header + ROW + 4, shape.width - PAD
    scale = f"translate({PAD} {top}) scale({shape.bar_width / 100} {CURVE / 100})"
    end = f'class="value" y="{top + CURVE + 13}" font-size="10" fill="{FAINT}"'
    return (
        f'<g class="density"><path class="bar" transform="{scale}" d="{path}" '
        f'fill="{colours.bar}"/><text class="value" x="{shape.width / 2}" y="{top - 6}" '
        f'text-anchor="middle">{text}</text><text {end} x="{PAD}">{low}</text>'
        f'<text {end} x="{right}" text-anchor="end">{high}</text>'
        f'<path d="M{PAD} {top + CURVE + 0.5}H{right}" stroke="{LINE}"/></g>'
    )


def _bar(shape: Shape, top: int, share: float, colours: Colours) -> str:
    place = f'x="{shape.bar_left}" y="{top + 4}" height="10"'
    return (
        f'<rect class="track" {place} width="{shape.bar_width}" fill="{TRACK}"/>'
        f'<rect class="bar" {place} width="{share * shape.bar_width:.1f}" fill="{colours.bar}"/>'
    )
