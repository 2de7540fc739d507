"""GeNIe's XDSL format."""

import re
from collections.abc import Iterator
from typing import Any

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
from priory.formats.elements import XML_TEXT, Element, escape, read_elements
from priory.formats.writing import check_labels, nodes_of, number_text, row_texts
from priory.formats.xdsl_parts import apply_weights, noisy_elements, read_noisy

_KINDS = {"cpt": CHANCE, "deterministic": CHANCE, "noisymax": CHANCE}
_KINDS |= {"decision": DECISION, "utility": UTILITY}
_NUMBERS = {"cpt": "probabilities", "noisymax": "parameters", "utility": "utilities"}
_BY_AGRUM = re.compile(rb"<!--[^>]{0,200}created by (pyAgrum|aGrUM)", re.IGNORECASE)
_HALF_BOX = (36, 18)

_ORDER_NOTE = "priory_order"
"""GeNIe needs parents first, so a file of ours notes any other order that was declared."""


def read(data: bytes) -> Any:
    """The network or influence diagram in an XDSL file."""
    root, draft = read_elements(data, "smile"), Draft()
    for dynamic in root.all("dynamic"):
        names = listing(child.attributes.get("id") for child in dynamic.children)
        raise dynamic.refusal(
            f"This is a dynamic network, with tables for later slices ({names}). "
            "Unroll it in GeNIe and save the result."
        )
    elements = [element for element in root.one("nodes").children if element.tag != "mau"]
    elements.sort(key=lambda element: _note(element, _ORDER_NOTE).rjust(12))
    declared = [_declare(draft, element) for element in elements]
    is_reversed = bool(_BY_AGRUM.search(data, 0, 1000))
    for element, (node, run) in zip(elements, declared, strict=True):
        if element.tag == "deterministic":
            node.table = certain(node, _results(node, element), draft.shape(node))
        elif run and element.tag == "noisymax":
            node.table = read_noisy(draft, node, element.words("strengths"), run.values)
        elif run and is_reversed and node.kind == CHANCE:
            *sizes, size = draft.shape(node)
            table = shaped(node, run.values, [*reversed(sizes), size])
            node.table = table.transpose(*reversed(range(len(sizes))), len(sizes))
        elif run:
            draft.fill(node, run.values)
    apply_weights(draft, root.one("nodes").all("mau"))
    for extensions in root.all("extensions"):
        _read_layout(draft, extensions)
    return build(draft)


def read_findings(data: bytes) -> dict[str, Any]:
    """The findings of the one case that the file stores, if it stores any."""
    cases = [case for own in read_elements(data, "smile").all("cases") for case in own.all("case")]
    if len(cases) > 1:
        raise cases[1].refusal(f"The file stores {len(cases)} cases. Keep the one to apply.")
    findings = [evidence for case in cases for evidence in case.all("evidence")]
    for evidence in findings:
        if not {"node", "state"} <= evidence.attributes.keys():
            raise evidence.refusal("Each <evidence> must name a node and one state.")
    return {evidence.attributes["node"]: evidence.attributes["state"] for evidence in findings}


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


def _note(element: Element, key: str) -> str:
    return "".join(p.text for p in element.all("property") if p.attributes.get("id") == key)


def _declare(draft: Draft, element: Element) -> tuple[Node, Run | None]:
    name = element.attributes.get("id", "")
    if element.tag not in _KINDS:
        raise element.refusal(
            f"{name} is a node of the type <{element.tag}>, which has no table that can be read. "
            "Change it to a discrete chance node in GeNIe."
        )
    states = [state.attributes.get("id", "") for state in element.all("state")]
    node = Node(name, element.line, _KINDS[element.tag], states, element.words("parents"))
    node.types = _note(element, TYPES_NOTE)
    node.place(_note(element, "priory_position").split())
    numbers = element.one(_NUMBERS[element.tag]) if element.tag in _NUMBERS else None
    return draft.add(node), draft.decimals.add([numbers.text], numbers.line) if numbers else None


def _results(node: Node, element: Element) -> list[int]:
    positions = {state: position for position, state in enumerate(node.states)}
    try:
        return list(map(positions.__getitem__, element.words("resultingstates")))
    except KeyError as unknown:
        raise node.refusal(
            f"{unknown} is not a state of {node.name}. Choose from: {listing(node.states)}."
        ) from None


def _read_layout(draft: Draft, container: Element) -> None:
    for element in container.all("genie", "submodel"):
        _read_layout(draft, element)
    for element in container.all("node"):
        if node := draft.nodes.get(element.attributes.get("id", "")):
            title = "".join(name.text for name in element.all("name"))
            node.title = None if title == node.name else title
            box = [float(word) for word in element.words("position") if is_decimal(word)]
            if len(box) == 4 and not node.position:
                node.position = box[0] / 2 + box[2] / 2, box[1] / 2 + box[3] / 2
