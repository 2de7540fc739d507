"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from priory.formats.building import build
from priory.formats.contents import Annotations, ModelFile
from priory.formats.draft import Draft, DraftNode
from priory.formats.probability_blocks import fill_tables, read_definition
from priory.formats.properties import read_property, write_properties
from priory.formats.spelling import Spelling, other_than
from priory.formats.tokens import C_COMMENTS, QUOTED, Scanner, Syntax, quote, unquote
from priory.formats.writing import nodes_of, respell, row_texts

_SYNTAX = Syntax("{}()[];|", C_COMMENTS)
_TYPE = re.compile(r"\s*discrete\s*\[\s*(\d{1,9})\s*\]\s*\{", re.IGNORECASE)
# A whole block with nothing but a type, in one match: a file may have 100,000 of them.
_PLAIN_VARIABLE = re.compile(rf'\s*\{{\s*type\b{_TYPE.pattern}([^}}"]*)\}}\s*;\s*\}}')
_NETWORK_PROPERTY = re.compile(rf"\bproperty\b((?:{QUOTED}|[^;])*+)", re.IGNORECASE)
_RESERVED = other_than(
    ["default", "discrete", "network", "probability", "property", "table", "type", "variable"]
)
_WORD = _RESERVED + "[A-Za-z_][A-Za-z0-9_.{}]*"
_SPELLING = Spelling(_WORD.format(""), _WORD.format("-") + "|-?[0-9]+", ignores_case=True)


def read(file: ModelFile) -> Any:
    """The network in a BIF file."""
    return build(_draft(file.data)[0], normalise=file.normalise)


def read_annotations(file: ModelFile) -> Annotations:
    """The states that JavaBayes marked as observed, and the properties that are only remarks."""
    draft, network = _draft(file.data)
    return draft.annotations(*network.remarks, network.title or "")


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A network as bnlearn writes it."""
    nodes = nodes_of(model, "BIF", annotations, diagrams=False)
    respell(nodes, _SPELLING)
    states = {node.name: list(map(str, node.states)) for node in nodes}
    yield f"network unknown {{\n{_properties(DraftNode('', 0, remarks=[annotations.note]))}}}\n"
    for node in nodes:
        yield f"variable {node.name} {{\n"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(states[node.name])} }};\n"
        yield _properties(node) + "}\n"
    for node in nodes:
        parents = f" | {', '.join(node.parents)}" if node.parents else ""
        yield f"probability ( {node.name}{parents} ) {{\n"
        keys = map(", ".join, product(*(states[parent] for parent in node.parents)))
        for key, row in zip(keys, row_texts(node.table, ", "), strict=True):
            yield f"  ({key}) {row};\n" if key else f"  table {row};\n"
        yield "}\n"


def _properties(node: DraftNode) -> str:
    return "".join(f"  property {text};\n" for text in write_properties(node, quote))


def _draft(data: bytes) -> tuple[Draft, DraftNode]:
    """The nodes, and one more that holds the network's own properties."""
    scanner, draft, definitions = Scanner(data, _SYNTAX), Draft(",;"), []
    network = DraftNode("", 1)
    while token := scanner.take():
        keyword = token.lower()
        if keyword == "variable":
            _read_variable(scanner, draft.add(DraftNode(scanner.name(), scanner.line)))
        elif keyword == "probability":
            definitions.append(read_definition(scanner, draft))
        elif keyword == "network":
            scanner.until("{")
            start = scanner.position
            scanner.skip_block()
            for text in _NETWORK_PROPERTY.findall(scanner.text, start, scanner.position - 1):
                read_property(network, _unquoted(text))
        elif token in "{}":  # Remarks may stand between blocks, but an unknown block may not.
            raise scanner.unexpected(token, "a network, variable or probability block")
    fill_tables(scanner, draft, definitions)
    for definition in definitions:
        draft.nodes[definition.names[0]].remarks += map(_unquoted, definition.remarks)
    return draft, network


def _unquoted(text: str) -> str:
    return _SYNTAX.strings.sub(lambda string: unquote(string[0]), text.strip())


def _read_variable(scanner: Scanner, node: DraftNode) -> None:
    if plain := scanner.take_pattern(_PLAIN_VARIABLE):
        node.states = _states(scanner, node, int(plain[1]), plain[2])
        return
    scanner.expect("{")
    for token in scanner.statements():
        if token.lower() == "property":
            read_property(node, _unquoted(scanner.until(";")))
        elif token.lower() != "type" or node.states:
            raise scanner.unexpected(token, f"one type, or a property, in {node.name}")
        elif size := scanner.take_pattern(_TYPE):
            node.states = _states(scanner, node, int(size[1]), scanner.until("}"))
        else:
            raise scanner.refusal(f"{node.name} must have the type discrete [ n ] {{ states }}.")


def _states(scanner: Scanner, node: DraftNode, size: int, text: str) -> list[str]:
    states = scanner.labels(text)
    if len(states) > size and '"' not in text and text.count(",") == size - 1 > 0:
        states = [state.strip() for state in text.split(",")]  # States of several words.
    if len(states) != size:
        raise node.refusal(f"{node.name} declares {size} states and lists {len(states)}.")
    return states
