"""GeNIe's XDSL format."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from priory.core.errors import listing
from priory.formats.building import build
from priory.formats.decimals import Run, is_decimal
from priory.formats.draft import (
    CHANCE,
    DECISION,
    TYPES_NOTE,
    UTILITY,
    Draft,
    Node,
    certain,
    shaped,
)
from priory.formats.elements import (
    XML_TEXT,
    escape,
    line_of,
    one,
    read_xml,
    refusal,
    text_of,
    words,
)
from priory.formats.writing import check_labels, nodes_of, number_text, row_texts
from priory.formats.xdsl_parts import apply_weights, noisy_elements, read_noisy

_KINDS = {"cpt": CHANCE, "deterministic": CHANCE, "noisymax": CHANCE}
_KINDS |= {"decision": DECISION, "utility": UTILITY}
_NUMBERS = {"cpt": "probabilities", "noisymax": "parameters", "utility": "utilities"}
_BY_AGRUM = re.compile(rb"<!--[^>]{0,200}created\W+by\W+(py)?aGrUM", re.IGNORECASE)
_HALF_BOX = (36, 18)

_ORDER_NOTE = "priory_order"
"""GeNIe needs parents first, so a file of ours notes any other order that was declared."""


def read(data: bytes) -> Any:
    """The network or influence diagram in an XDSL file."""
    is_reversed = bool(_BY_AGRUM.search(data, 0, 1000))
    return read_xml(data, "smile", lambda root: _model(root, is_reversed))


def read_findings(data: bytes) -> dict[str, Any]:
    """The findings of the one case that the file stores, if it stores any."""
    return read_xml(data, "smile", _findings)


def write(model: Any) -> Iterator[str]:
    """A network or influence diagram as an XDSL file."""
    nodes = nodes_of(model, "XDSL", keeps_noisy=lambda table: bool(noisy_elements(table)))
    rule = "letters, digits and _, with a letter first in a name"
    check_labels(nodes, "XDSL", rule, name=r"[^\W\d_]\w*", state=r"\w+", title=XML_TEXT)
    order = model.graph.topological_order
    is_reordered = list(order) != sorted(order)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="unknown">\n<nodes>\n'
    for index in order:
        yield from _write_node(nodes[index], str(index) * is_reordered)
    yield '</nodes>\n<extensions>\n<genie version="1.0" app="priory" name="unknown">\n'
    for node in nodes:
        yield f'  <node id="{node.name}">\n    <name>{escape(node.title or node.name)}</name>\n'
        if node.position:
            (x, y), (across, down) = node.position, _HALF_BOX
            box = " ".join(str(round(v)) for v in (x - across, y - down, x + across, y + down))
            yield '    <interior color="e5f6f7" />\n    <outline color="000080" />\n'
            yield '    <font color="000000" name="Arial" size="8" />\n'
            yield f"    <position>{box}</position>\n"
        yield "  </node>\n"
    yield "</genie>\n</extensions>\n</smile>\n"


def _write_node(node: Node, order: str) -> Iterator[str]:
    contents = noisy_elements(node.table)
    tag = "noisymax" if contents else "cpt" if node.kind == CHANCE else node.kind
    if not contents and node.table is not None:
        contents = {_NUMBERS[tag]: " ".join(row_texts(node.table, " "))}
    notes = {TYPES_NOTE: node.types, _ORDER_NOTE: order}
    if node.position and any(value % 1 for value in node.position):  # GeNIe's are whole pixels.
        notes["priory_position"] = " ".join(map(number_text, node.position))
    yield f'  <{tag} id="{node.name}">\n'
    yield from (f'    <state id="{state}" />\n' for state in node.states)
    for inner, text in ({"parents": " ".join(node.parents)} | contents).items():
        if text:
            yield f"    <{inner}>{text}</{inner}>\n"
    yield from (f'    <property id="{key}">{v}</property>\n' for key, v in notes.items() if v)
    yield f"  </{tag}>\n"


def _model(root: Element, is_reversed: bool) -> Any:
    draft = Draft()
    is_reversed |= any("aGrUM" in app.get("app", "") for app in root.findall("extensions/genie"))
    for dynamic in root.findall("dynamic"):
        names = listing(child.get("id") for child in dynamic)
        raise refusal(
            dynamic,
            f"This is a dynamic network, with tables for later slices ({names}). "
            "Unroll it in GeNIe and save the result.",
        )
    elements = [element for element in one(root, "nodes") if element.tag != "mau"]
    elements.sort(key=lambda element: _note(element, _ORDER_NOTE).rjust(12))
    declared = [_declare(draft, element) for element in elements]
    for element, (node, run) in zip(elements, declared, strict=True):
        if element.tag == "deterministic":
            node.table = certain(node, _results(node, element), draft.shape(node))
        elif run and element.tag == "noisymax":
            node.table = read_noisy(draft, node, words(element, "strengths"), run.values)
        elif run and is_reversed and node.kind == CHANCE:
            *sizes, size = draft.shape(node)
            table = shaped(node, run.values, [*reversed(sizes), size])
            node.table = table.transpose(*reversed(range(len(sizes))), len(sizes))
        elif run:
            draft.fill(node, run.values)
    apply_weights(draft, one(root, "nodes").findall("mau"))
    for extensions in root.findall("extensions"):
        _read_layout(draft, extensions)
    return build(draft)


def _findings(root: Element) -> dict[str, Any]:
    cases = [case for own in root.findall("cases") for case in own.findall("case")]
    if len(cases) > 1:
        raise refusal(cases[1], f"The file stores {len(cases)} cases. Keep the one to apply.")
    findings = [evidence for case in cases for evidence in case.findall("evidence")]
    for evidence in findings:
        if not {"node", "state"} <= evidence.attrib.keys():
            raise refusal(evidence, "Each <evidence> must name a node and one state.")
    return {evidence.attrib["node"]: evidence.attrib["state"] for evidence in findings}


def _note(element: Element, key: str) -> str:
    return "".join([p.text or "" for p in element.findall("property") if p.get("id") == key])


def _declare(draft: Draft, element: Element) -> tuple[Node, Run | None]:
    name = element.get("id", "")
    if element.tag not in _KINDS:
        raise refusal(
            element,
            f"{name} is a node of the type <{element.tag}>, which has no table that can be read. "
            "Change it to a discrete chance node in GeNIe.",
        )
    states = [state.get("id", "") for state in element.findall("state")]
    node = Node(name, line_of(element), _KINDS[element.tag], states, words(element, "parents"))
    if element.find("property") is not None:
        node.types = _note(element, TYPES_NOTE)
        node.place(_note(element, "priory_position").split())
    if element.tag not in _NUMBERS:
        return draft.add(node), None
    numbers = one(element, _NUMBERS[element.tag])
    return draft.add(node), draft.decimals.add([text_of(numbers)], line_of(numbers))


def _results(node: Node, element: Element) -> list[int]:
    positions = {state: position for position, state in enumerate(node.states)}
    try:
        return list(map(positions.__getitem__, words(element, "resultingstates")))
    except KeyError as unknown:
        raise node.refusal(
            f"{unknown} is not a state of {node.name}. Choose from: {listing(node.states)}."
        ) from None


def _read_layout(draft: Draft, container: Element) -> None:
    for element in container.iter("node"):
        if node := draft.nodes.get(element.get("id", "")):
            title = element.findtext("name")
            node.title = None if title == node.name else title
            box = [float(word) for word in words(element, "position") if is_decimal(word)]
            if len(box) == 4 and not node.position:
                node.position = box[0] / 2 + box[2] / 2, box[1] / 2 + box[3] / 2
