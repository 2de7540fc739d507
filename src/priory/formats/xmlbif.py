"""XMLBIF 0.2 and 0.3, with aGrUM's influence diagrams."""

from collections.abc import Iterator
from typing import Any

from priory.formats.building import build
from priory.formats.decimals import Run
from priory.formats.draft import CHANCE, DECISION, UTILITY, Draft, Node, child_slowest
from priory.formats.elements import XML_TEXT, Element, escape, read_elements
from priory.formats.properties import read_property, write_properties
from priory.formats.writing import check_labels, nodes_of, row_texts

_TYPES = {CHANCE: "nature", DECISION: "decision", UTILITY: "utility"}
_KINDS = {"chance": CHANCE, "discrete": CHANCE} | {word: kind for kind, word in _TYPES.items()}
_UNPADDED = rf"(?!\s){XML_TEXT}(?<!\s)"


def read(data: bytes) -> Any:
    """The network or influence diagram in an XMLBIF file."""
    root = read_elements(data, "bif")
    draft = _declare(root)
    definitions = root.one("network").all("definition", "probability")
    runs = [_define(draft, definition) for definition in definitions]
    for definition, (node, run) in zip(definitions, runs, strict=True):
        if not run:
            continue
        is_old = definition.tag == "probability" and _attribute(root, "version") != "0.3"
        if is_old and node.kind == CHANCE:
            node.table = child_slowest(node, run.values, draft.shape(node))
        else:
            draft.fill(node, run.values)
    return build(draft)


def read_findings(data: bytes) -> dict[str, Any]:
    """The states that JavaBayes marked as observed."""
    return _declare(read_elements(data, "bif")).findings()


def write(model: object) -> Iterator[str]:
    """A network or influence diagram as XMLBIF 0.3."""
    nodes = nodes_of(model, "XMLBIF")
    rule = "text without control characters or outer spaces"
    check_labels(nodes, "XMLBIF", rule, name=_UNPADDED, state=_UNPADDED, title=XML_TEXT)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield "<NAME>unknown</NAME>\n"
    for node in nodes:
        yield f'<VARIABLE TYPE="{_TYPES[node.kind]}">\n  <NAME>{escape(node.name)}</NAME>\n'
        yield from (f"  <OUTCOME>{escape(state)}</OUTCOME>\n" for state in node.states or [0])
        yield from (f"  <PROPERTY>{escape(text)}</PROPERTY>\n" for text in write_properties(node))
        yield "</VARIABLE>\n"
    for node in nodes:
        yield f"<DEFINITION>\n  <FOR>{escape(node.name)}</FOR>\n"
        yield from (f"  <GIVEN>{escape(parent)}</GIVEN>\n" for parent in node.parents)
        if node.table is not None:
            yield "  <TABLE>" + "\n    ".join(row_texts(node.table, " ")) + "</TABLE>\n"
        yield "</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def _attribute(element: Element, name: str) -> str:
    return element.attributes.get(name.upper()) or element.attributes.get(name, "")


def _declare(root: Element) -> Draft:
    draft = Draft(",")
    for variable in root.one("network").all("variable"):
        name = variable.one("name").text.strip()
        word = _attribute(variable, "type") or " ".join(variable.words("type")) or "nature"
        if word.lower() not in _KINDS:
            raise variable.refusal(f"{name} has the type {word!r}. Only discrete nodes are read.")
        node = draft.add(Node(name, variable.line, _KINDS[word.lower()]))
        if node.kind != UTILITY:  # A utility has one outcome that means nothing.
            node.states = [outcome.text.strip() for outcome in variable.all("outcome", "value")]
        for remark in variable.all("property"):
            read_property(node, remark.text)
    return draft


def _define(draft: Draft, definition: Element) -> tuple[Node, Run | None]:
    parents = [given.text.strip() for given in definition.all("given")]
    node = draft.define(definition.one("for").text.strip(), parents, definition.line)
    for child in definition.children:
        if child.tag not in ("for", "given", "table", "property"):
            raise child.refusal(f"{node.name} is defined with <{child.tag}>. Give one <TABLE>.")
    table = definition.optional("table")
    if node.kind == DECISION or not table:
        return node, None
    return node, draft.decimals.add([table.text], table.line)
