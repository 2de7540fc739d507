"""XMLBIF 0.2 and 0.3, with aGrUM's influence diagrams."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from priory.formats.building import build
from priory.formats.contents import Annotations, ModelFile
from priory.formats.decimals import NumberRun
from priory.formats.draft import CHANCE, DECISION, UTILITY, Draft, DraftNode, child_slowest
from priory.formats.properties import read_property, write_properties
from priory.formats.spelling import Spelling
from priory.formats.writing import nodes_of, respell, row_texts
from priory.formats.xml_elements import (
    XML_CHARACTER,
    escape,
    line_of,
    one,
    optional,
    read_xml,
    refusal,
    text_of,
    texts,
)

_TYPES = {CHANCE: "nature", DECISION: "decision", UTILITY: "utility"}
_KINDS = {"chance": CHANCE, "discrete": CHANCE} | {word: kind for kind, word in _TYPES.items()}
_UNPADDED = rf"(?!\s){XML_CHARACTER}*(?<!\s)"


def read(file: ModelFile) -> Any:
    """The network or influence diagram in an XMLBIF file."""
    return read_xml(file.data, "BIF", lambda root: _model(root, file.normalise))


def read_annotations(file: ModelFile) -> Annotations:
    """The states that JavaBayes marked as observed, and the properties that are only remarks."""
    return read_xml(file.data, "BIF", _annotations)


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A network or influence diagram as XMLBIF 0.3."""
    nodes = nodes_of(model, "XMLBIF", annotations)
    respell(nodes, Spelling(_UNPADDED, _UNPADDED))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield "<NAME>unknown</NAME>\n" + _properties(DraftNode("", 0, remarks=[annotations.note]))
    for node in nodes:
        yield f'<VARIABLE TYPE="{_TYPES[node.kind]}">\n  <NAME>{escape(node.name)}</NAME>\n'
        yield from (f"  <OUTCOME>{escape(state)}</OUTCOME>\n" for state in node.states or [0])
        yield _properties(node) + "</VARIABLE>\n"
    for node in nodes:
        yield f"<DEFINITION>\n  <FOR>{escape(node.name)}</FOR>\n"
        yield from (f"  <GIVEN>{escape(parent)}</GIVEN>\n" for parent in node.parents)
        if node.table is not None:
            yield "  <TABLE>" + "\n    ".join(row_texts(node.table, " ")) + "</TABLE>\n"
        yield "</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def _properties(node: DraftNode) -> str:
    return "".join(f"  <PROPERTY>{escape(text)}</PROPERTY>\n" for text in write_properties(node))


def _annotations(root: Element) -> Annotations:
    draft, network = _declare(root), DraftNode("", 1)
    for remark in root.findall("NETWORK/PROPERTY"):
        read_property(network, remark.text or "")
    for definition in root.findall("NETWORK/*[FOR]"):
        node = draft.find(texts(definition, "FOR")[0], line_of(definition))
        node.remarks += texts(definition, "PROPERTY")
    return draft.annotations(*network.remarks, network.title or "")


def _model(root: Element, normalise: bool) -> Any:
    draft = _declare(root)
    definitions = [e for e in one(root, "NETWORK") if e.tag in ("DEFINITION", "PROBABILITY")]
    runs = [_define(draft, definition) for definition in definitions]
    may_be_old = root.get("VERSION", root.get("version")) != "0.3"
    for definition, (node, run) in zip(definitions, runs, strict=True):
        if run and may_be_old and definition.tag == "PROBABILITY" and node.kind == CHANCE:
            node.table = child_slowest(node, run.values, draft.shape(node))
        elif run:
            draft.fill(node, run.values)
    return build(draft, normalise=normalise)


def _declare(root: Element) -> Draft:
    draft = Draft(",")
    for variable in one(root, "NETWORK").findall("VARIABLE"):
        name = text_of(one(variable, "NAME")).strip()
        word = variable.get("TYPE") or variable.get("type") or variable.findtext("TYPE") or "nature"
        if not (kind := _KINDS.get(word.strip().lower())):
            raise refusal(variable, f"{name} has the type {word!r}. Only discrete nodes are read.")
        node = draft.add(DraftNode(name, line_of(variable), kind))
        if kind != UTILITY:  # A utility has one outcome that means nothing.
            node.states = texts(variable, "OUTCOME") or texts(variable, "VALUE")
        for remark in variable.findall("PROPERTY"):
            read_property(node, remark.text or "")
    return draft


def _define(draft: Draft, definition: Element) -> tuple[DraftNode, NumberRun | None]:
    name = text_of(one(definition, "FOR")).strip()
    node = draft.define(name, texts(definition, "GIVEN"), line_of(definition))
    for child in definition:
        if child.tag not in ("FOR", "GIVEN", "TABLE", "PROPERTY"):
            raise refusal(child, f"{name} is defined with <{child.tag}>. Give one <TABLE>.")
    table = optional(definition, "TABLE")
    if node.kind == DECISION or table is None:
        return node, None
    return node, draft.decimals.add([text_of(table)], line_of(table))
