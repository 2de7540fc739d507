"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from priory.formats.building import build
from priory.formats.draft import Draft, DraftNode
from priory.formats.probability_blocks import fill_tables, read_definition
from priory.formats.properties import read_property, write_properties
from priory.formats.tokens import C_COMMENTS, Scanner, Syntax, quote, unquote
from priory.formats.writing import nodes_of, row_texts

_SYNTAX = Syntax("{}()[];|", C_COMMENTS)
_TYPE = re.compile(r"\s*discrete\s*\[\s*(\d{1,9})\s*\]\s*\{", re.IGNORECASE)
# A whole block with nothing but a type, in one match: a file may have 100,000 of them.
_PLAIN_VARIABLE = re.compile(rf'\s*\{{\s*type\b{_TYPE.pattern}([^}}"]*)\}}\s*;\s*\}}')
_is_word = re.compile(r'(?!.*/[/*])[^\s,"{}()\[\];|]+').fullmatch


def read(data: bytes) -> Any:
    """The network in a BIF file."""
    return build(_draft(data))


def read_findings(data: bytes) -> dict[str, Any]:
    """The states that JavaBayes marked as observed."""
    return _draft(data).findings()


def write(model: object) -> Iterator[str]:
    """A network as bnlearn writes it, with quotes around the labels that need them."""
    nodes = nodes_of(model, "BIF", diagrams=False)
    states = {node.name: [_word(str(state)) for state in node.states] for node in nodes}
    yield "network unknown {\n}\n"
    for node in nodes:
        yield f"variable {_word(node.name)} {{\n"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(states[node.name])} }};\n"
        yield from (f"  property {text};\n" for text in write_properties(node, quote))
        yield "}\n"
    for node in nodes:
        parents = f" | {', '.join(map(_word, node.parents))}" if node.parents else ""
        yield f"probability ( {_word(node.name)}{parents} ) {{\n"
        keys = map(", ".join, product(*(states[parent] for parent in node.parents)))
        for key, row in zip(keys, row_texts(node.table, ", "), strict=True):
            yield f"  ({key}) {row};\n" if key else f"  table {row};\n"
        yield "}\n"


def _word(label: str) -> str:
    return label if _is_word(label) else quote(label)


def _draft(data: bytes) -> Draft:
    scanner, draft, definitions = Scanner(data, _SYNTAX), Draft(",;"), []
    while token := scanner.take():
        keyword = token.lower()
        if keyword == "variable":
            _read_variable(scanner, draft.add(DraftNode(scanner.name(), scanner.line)))
        elif keyword == "probability":
            definitions.append(read_definition(scanner, draft))
        elif keyword == "network":
            scanner.until("{")
            scanner.skip_block()
        elif token in "{}":  # Remarks may stand between blocks, but an unknown block may not.
            raise scanner.unexpected(token, "a network, variable or probability block")
    fill_tables(scanner, draft, definitions)
    return draft


def _read_variable(scanner: Scanner, node: DraftNode) -> None:
    if plain := scanner.take_pattern(_PLAIN_VARIABLE):
        node.states = _states(scanner, node, int(plain[1]), plain[2])
        return
    scanner.expect("{")
    for token in scanner.statements():
        if token.lower() == "property":
            text = scanner.until(";").strip()
            read_property(node, _SYNTAX.strings.sub(lambda string: unquote(string[0]), text))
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
