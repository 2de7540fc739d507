"""GeNIe's XDSL format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from priory.core.noisy import NoisyTable
from priory.formats.building import build
from priory.formats.decimals import NumberRun, is_decimal
from priory.formats.draft import (
    CHANCE,
    DECISION,
    TYPES_NOTE,
    UTILITY,
    Draft,
    DraftNode,
    certain,
    shaped,
)
from priory.formats.writing import check_labels, nodes_of, number_text, row_texts
from priory.formats.xml_elements import (
    XML_TEXT,
    escape,
    line_of,
    one,
    read_xml,
    refusal,
    text_of,
    words,
)
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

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


def _write_node(node: DraftNode, order: str) -> Iterator[str]:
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


def _declare(draft: Draft, element: Element) -> tuple[DraftNode, NumberRun | None]:
    name = element.get("id", "")
    if element.tag not in _KINDS:
        raise refusal(
            element,
            f"{name} is a node of the type <{element.tag}>, which has no table that can be read. "
            "Change it to a discrete chance node in GeNIe.",
        )
    states = [state.get("id", "") for state in element.findall("state")]
    node = DraftNode(name, line_of(element), _KINDS[element.tag], states, words(element, "parents"))
    if element.find("property") is not None:
        node.types = _note(element, TYPES_NOTE)
        node.place(_note(element, "priory_position").split())
    if element.tag not in _NUMBERS:
        return draft.add(node), None
    numbers = one(element, _NUMBERS[element.tag])
    return draft.add(node), draft.decimals.add([text_of(numbers)], line_of(numbers))


def _results(node: DraftNode, element: Element) -> list[int]:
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


def read_noisy(draft: Draft, node: DraftNode, strengths: list[str], values: Floats) -> NoisyTable:
    """A noisy table. `strengths` gives, parent by parent, the state that each row belongs to."""
    variable, parents = node.variable(), [parent.variable() for parent in draft.parents(node)]
    rows = shaped(node, values, [sum(map(len, parents)) + 1, len(variable)])
    links, start = [], 0
    for parent in parents:
        every = [str(state) for state in range(len(parent))]
        own = strengths[start : start + len(parent)] if strengths else every
        if sorted(own) != sorted(every):
            raise node.refusal(
                f"The strengths of {node.name} must list each state of {parent.name} once."
            )
        links.append(rows[start + np.argsort(list(map(int, own)))])
        start += len(parent)
    try:
        return NoisyTable(node.name, variable.states, parents, links, rows[-1], variable.states[-1])
    except ModelError as fault:
        raise node.refusal(str(fault)) from None


def noisy_elements(table: object) -> dict[str, str]:
    """The text of a <noisymax>'s elements. It is empty unless GeNIe can hold the table as one.

    GeNIe needs the last state to mean no effect, and each parent to have a state without effect.
    """
    if not isinstance(table, NoisyTable) or table.absent_index != len(table.states) - 1:
        return {}
    strengths, rows = [], []
    for link in table.links:
        is_inert = ~link[:, :-1].any(axis=1)
        if not is_inert.any():
            return {}
        order = np.argsort(is_inert, kind="stable")
        strengths += order.tolist()
        rows.append(link[order])
    parameters = row_texts(np.vstack([*rows, table.leak]), " ")
    return {"strengths": " ".join(map(str, strengths)), "parameters": " ".join(parameters)}


def apply_weights(draft: Draft, sums: Sequence[Element]) -> None:
    """Scale each utility by its weight in the total, so that the utilities simply add up."""
    totals: dict[str, float] = {}
    above = Counter(element.get("id", "") for element in sums)
    for element in reversed(sums):  # A sum comes after the sums that it takes in.
        name = element.get("id", "")
        above[name] -= 1
        parents, weights = words(element, "parents"), words(element, "weights")
        is_linear = len(weights) == len(parents) and all(map(is_decimal, weights))
        if not is_linear or element.findall("expression"):
            raise refusal(
                element,
                f"{name} must be a weighted sum of utilities, with one weight for each parent.",
            )
        for parent, weight in zip(parents, weights, strict=True):
            if not above[parent] and draft.find(parent, line_of(element)).kind != UTILITY:
                raise refusal(
                    element, f"{name} can add up only utilities, and {parent} is not one."
                )
            totals[parent] = totals.get(parent, 0) + float(weight) * totals.get(name, 1)
    for name, total in totals.items():
        if (node := draft.nodes.get(name)) and isinstance(node.table, np.ndarray):
            node.table = np.asarray(node.table * total)
