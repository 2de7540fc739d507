"""GeNIe's XDSL format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

from priory.core.gaussian import GaussianTable
from priory.formats.building import build
from priory.formats.contents import MODEL_ONLY, Annotations, ModelFile, joined
from priory.formats.decimals import is_decimal
from priory.formats.draft import CHANCE, DECISION, OURS, POSITION, UTILITY, Draft, DraftNode
from priory.formats.spelling import Spelling
from priory.formats.writing import cannot_hold, nodes_of, respell, row_texts, to_pixels
from priory.formats.xdsl_roles import read_role, role_attributes
from priory.formats.xdsl_tables import NUMBERS, definition, noisy_elements, read_tables
from priory.formats.xdsl_utilities import COMBINING, apply_weights
from priory.formats.xml_elements import escape, line_of, one, read_xml, refusal, words
from priory.graphs.graph import Graph

_KINDS = {"cpt": CHANCE, "deterministic": CHANCE, "noisymax": CHANCE, "equation": CHANCE}
_KINDS |= {"decision": DECISION, "utility": UTILITY}
_BY_AGRUM = re.compile(rb"<!--[^>]{0,200}created\W+by\W+(py)?aGrUM", re.IGNORECASE)
_SPELLING = Spelling(r"[^\W\d_]\w*", r"[^\W\d_]\w*")
_HALF_BOX = (36, 18)
_STYLE = """    <interior color="e5f6f7" />
    <outline color="000080" />
    <font color="000000" name="Arial" size="8" />
"""

_ORDER = f"{OURS}order"
"""GeNIe needs parents first, so a file of ours notes any other order that was declared."""

_UNPLACED = f"{OURS}unplaced"
"""GeNIe needs a position for every node, so a file of ours notes those that it made up."""


def read(file: ModelFile) -> Any:
    """The network, influence diagram or dynamic network in an XDSL file."""
    is_reversed = bool(_BY_AGRUM.search(file.data[:2000].replace(b"\0", b"")))
    return read_xml(file.data, "smile", lambda root: _model(root, is_reversed, file.normalise))


def read_annotations(file: ModelFile) -> Annotations:
    """The comments, and the findings of the one case that the file stores, if it stores any."""
    return read_xml(file.data, "smile", _annotations)


def write(model: Any, annotations: Annotations) -> Iterator[str]:
    """A network, influence diagram or dynamic network as an XDSL file."""
    changes = None
    if type(model).__name__ == "DynamicNet":
        from priory.formats.xdsl_slices import two_slices

        model, changes = two_slices(model)
    nodes = nodes_of(
        model, "XDSL", annotations, gaussians=True, keeps_noisy=lambda t: bool(noisy_elements(t))
    )
    ids = respell(nodes, _SPELLING, shows_names=True)
    arcs = [(parent, node.name) for node in nodes for parent in node.parents]
    order = Graph(arcs, [node.name for node in nodes]).topological_order
    _lay_out([nodes[index] for index in order], is_dynamic=changes is not None)
    states = {node.name: node.states for node in nodes}
    is_reordered = list(order) != sorted(order)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="unknown">\n<nodes>\n'
    for index in order:
        nodes[index].extras |= {_ORDER: str(index)} if is_reordered else {}
        place = "" if changes is None else ' dynamic="plate"'
        yield from _write_node(nodes[index], place, states)
    yield "</nodes>\n"
    if changes is not None:
        yield '<dynamic numslices="10">\n'
        for name, (before, table) in changes.items():
            parents = [ids.get(parent, parent) for parent in before]
            later = DraftNode(ids.get(name, name), 0, CHANCE, (), parents, table)
            yield from _write_node(later, ' order="1"', states)
        yield "</dynamic>\n"
    yield from _write_case([node for node in nodes if node.finding is not None])
    yield from _write_layout(nodes, annotations.note, is_dynamic=changes is not None)
    yield "</smile>\n"


def _lay_out(nodes: list[DraftNode], *, is_dynamic: bool) -> None:
    """Give each node whole pixels. One with no position goes in the row below its parents."""
    rows: dict[str, int] = {}
    filled: dict[int, int] = {}
    for node in nodes:
        row = rows[node.name] = max((rows[parent] + 1 for parent in node.parents), default=0)
        to_pixels(node)
        if not node.position:
            filled[row] = filled.get(row, 0) + 1
            node.position = 120 * (filled[row] + is_dynamic), 90 * (row + 1)
            node.extras[_UNPLACED] = " ".join(map(str, node.position))


def _write_node(
    node: DraftNode, attributes: str, states: Mapping[str, Sequence[object]]
) -> Iterator[str]:
    contents = noisy_elements(node.table)
    tag = "noisymax" if contents else "cpt" if node.kind == CHANCE else node.kind
    if isinstance(node.table, GaussianTable):
        tag, contents = "equation", {"definition": definition(node, node.table, states)}
    elif not contents and node.table is not None:
        contents = {NUMBERS[tag]: " ".join(row_texts(node.table, " "))}
    role, faults = role_attributes(node)
    yield f'  <{tag} id="{node.name}"{attributes}{role}>\n'
    yield from (f'    <state id="{s}"{f} />\n' for s, f in zip(node.states, faults, strict=True))
    for inner, text in ({"parents": " ".join(node.parents)} | contents).items():
        if text:
            yield f"    <{inner}>{text}</{inner}>\n"
    yield from (f'    <property id="{key}">{v}</property>\n' for key, v in node.extras.items())
    yield f"  </{tag}>\n"


def _write_case(observed: list[DraftNode]) -> Iterator[str]:
    for node in observed:
        if node.is_continuous:
            raise cannot_hold("XDSL", f"the number stored for {node.meant_name}", MODEL_ONLY)
    if observed:
        yield '<cases>\n  <case name="Findings">\n'
        yield from (f'    <evidence node="{n.name}" state="{n.finding}" />\n' for n in observed)
        yield "  </case>\n</cases>\n"


def _write_layout(nodes: list[DraftNode], note: str, *, is_dynamic: bool) -> Iterator[str]:
    yield '<extensions>\n<genie version="1.0" app="priory" name="unknown">\n' + _comment(note)
    places = [node.position or (0, 0) for node in nodes]
    if is_dynamic:
        right, bottom = (max(values) for values in zip(*places, strict=True))
        corners = f"20 20 {round(right) + 220} {round(bottom) + 90}"
        yield f'  <plate leftwidth="120" rightwidth="120">{corners}</plate>\n'
    across, down = _HALF_BOX
    for node, (x, y) in zip(nodes, places, strict=True):
        box = " ".join(str(round(v)) for v in (x - across, y - down, x + across, y + down))
        yield f'  <node id="{node.name}">\n    <name>{escape(node.title or node.name)}</name>\n'
        yield f"{_STYLE}    <position>{box}</position>\n"
        yield _comment(joined(*node.remarks)) + "  </node>\n"
    yield "</genie>\n</extensions>\n"


def _comment(note: str) -> str:
    lines = note.replace("\\", "\\\\").replace("\n", "\\n")
    return note and f"    <comment>{escape(lines)}</comment>\n"


def _model(root: Element, is_reversed: bool, normalise: bool) -> Any:
    is_reversed |= any("aGrUM" in app.get("app", "") for app in root.findall("extensions/genie"))
    tables = partial(read_tables, is_reversed=is_reversed, normalise=normalise)
    draft, nodes = _declare(root)
    tables(draft, nodes)
    apply_weights(draft, [element for element in one(root, "nodes") if element.tag in COMBINING])
    places = {node.name: element.get("dynamic", "") for node, element in nodes}
    if not any(places.values()) and root.find("dynamic/*") is None:
        return build(draft, normalise=normalise)
    from priory.formats.xdsl_slices import read_dynamic

    return read_dynamic(root, draft, places, tables, normalise)


def _annotations(root: Element) -> Annotations:
    draft, _ = _declare(root)
    cases = root.findall("cases/case")
    if len(cases) > 1:
        raise refusal(cases[1], f"The file stores {len(cases)} cases. Keep the one to apply.")
    for evidence in root.findall("cases/case/evidence"):
        if not {"node", "state"} <= evidence.attrib.keys():
            raise refusal(evidence, "Each <evidence> must name a node and one state.")
        node = draft.find(evidence.attrib["node"], line_of(evidence))
        if node.finding is not None:
            raise refusal(evidence, f"The case has a second finding on {node.name}. Keep one.")
        node.finding = evidence.attrib["state"]
    owners = [e for own in root.findall("extensions") for e in own.iter()]
    loose = [e for e in owners if e.tag != "node" or e.get("id") not in draft.nodes]
    notes = [_remark(e, tag) for e in loose for tag in ("comment", "caption")]
    return draft.annotations(*notes, *map(_setting, root.findall("properties/property")))


def _declare(root: Element) -> tuple[Draft, list[tuple[DraftNode, Element]]]:
    draft = Draft()
    nodes = [(_node(e), e) for e in one(root, "nodes") if e.tag not in COMBINING]
    nodes.sort(key=lambda pair: pair[0].extras.get(_ORDER, "").rjust(12))
    for node, _ in nodes:
        draft.add(node)
    for extensions in root.findall("extensions"):
        for element in extensions.iter("node"):
            if known := draft.nodes.get(element.get("id", "")):
                _read_layout(known, element)
    return draft, nodes


def _node(element: Element) -> DraftNode:
    name = element.get("id", "")
    if element.tag not in _KINDS:
        raise refusal(
            element,
            f"{name} is a node of the type <{element.tag}>, which has no table that can be read. "
            "Change it to a discrete chance node in GeNIe.",
        )
    kind, parents = _KINDS[element.tag], words(element, "parents")
    node = DraftNode(name, line_of(element), kind, _states(element), parents)
    if element.tag == "equation":
        node.states, node.is_continuous = (), True
    for own in element.findall("property"):
        if (key := own.get("id", "")).startswith(OURS):
            node.extras[key] = own.text or ""
        else:
            node.remarks.append(_setting(own))
    read_role(node, element)
    return node


def _states(element: Element) -> list[str]:
    """The ids. A numeric node may leave them empty, and is then labelled by its numbers."""
    states = [state.get("id", "") for state in element.findall("state")]
    if all(states):
        return states
    ends = [word.lower().replace("infinity", "inf") for word in words(element, "intervals")]
    labels = _intervals(ends) or words(element, "pointvalues")
    if len(labels) != len(states):
        labels = [f"State{index}" for index in range(len(states))]
    return [state or label for state, label in zip(states, labels, strict=True)]


def _intervals(ends: list[str]) -> list[str]:
    """Each holds its lower end, unless a point interval does. The last holds its upper end too."""
    labels = []
    for index, (low, high) in enumerate(pairwise(ends)):
        is_open = "inf" in low or (index > 0 and ends[index - 1] == low != high)
        is_closed = low == high or (index == len(ends) - 2 and "inf" not in high)
        labels.append(f"{'(' if is_open else '['}{low}, {high}{']' if is_closed else ')'}")
    return labels


def _read_layout(node: DraftNode, element: Element) -> None:
    title = element.findtext("name")
    node.title = None if title in (node.name, node.meant_name) else title
    node.remarks.append(_remark(element, "comment"))
    box = [float(word) for word in words(element, "position") if is_decimal(word)]
    if len(box) == 4:
        node.position = box[0] / 2 + box[2] / 2, box[1] / 2 + box[3] / 2
        node.refine_position(node.extras.get(POSITION, ""))
        if node.extras.get(_UNPLACED) == " ".join(f"{value:.0f}" for value in node.position):
            node.position = None


def _remark(element: Element, tag: str) -> str:
    """GeNIe writes a line break as a backslash and n."""
    text = element.findtext(tag) or ""
    return re.sub(r"\\([\\n])", lambda found: "\n" if found[1] == "n" else "\\", text)


def _setting(element: Element) -> str:
    return f"{element.get('id')} = {element.text or ''}"
