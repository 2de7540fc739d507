"""Microsoft's DSC format, which bnlearn writes too."""

import re
from typing import Any

from priory.formats.building import build
from priory.formats.contents import Annotations, ModelFile
from priory.formats.draft import Draft, DraftNode
from priory.formats.probability_blocks import fill_tables, read_definition
from priory.formats.tokens import C_COMMENTS, Scanner, Syntax

_SYNTAX = Syntax("{}()[];|:=", C_COMMENTS)
_TYPE = re.compile(r"\s*discrete\s*\[\s*(\d{1,9})\s*\][\s\w=:]*\{(.*)\}\s*", re.DOTALL)


def read(file: ModelFile) -> Any:
    """The network in a DSC file."""
    return build(_draft(file.data), normalise=file.normalise)


def read_annotations(file: ModelFile) -> Annotations:
    """The nodes' descriptions."""
    return _draft(file.data).annotations()


def _draft(data: bytes) -> Draft:
    scanner, draft, definitions = Scanner(data, _SYNTAX), Draft(",;:="), []
    scanner.accept("belief")
    while token := scanner.take():
        if token == "node":
            _read_node(scanner, draft.add(DraftNode(scanner.name(), scanner.line)))
        elif token == "probability":
            definitions.append(read_definition(scanner, draft))
        elif token in ("network", "properties"):
            if token == "network" and scanner.peek() not in ("{", "node"):
                scanner.name()
            if scanner.accept("{"):
                scanner.skip_block()
        elif token != ";":
            raise scanner.unexpected(token, "a node or probability block")
    fill_tables(scanner, draft, definitions, by_index=True)
    return draft


def _read_node(scanner: Scanner, node: DraftNode) -> None:
    scanner.expect("{")
    for key in scanner.statements():
        if (token := scanner.take()) not in (":", "=", "is"):
            raise scanner.unexpected(token, f"':' after {key[:40]}")
        value = scanner.until(";")
        if key == "name":
            node.title = " ".join(scanner.labels(value))
        elif key == "description":
            node.remarks.append(" ".join(scanner.labels(value)))
        elif key == "position":
            node.place(re.findall(r"[^\s(),]+", value))
        elif key == "type":
            declared = _TYPE.fullmatch(value)
            node.states = scanner.labels(declared[2]) if declared else []
            if not declared or len(node.states) != int(declared[1]):
                raise scanner.refusal(
                    f"{node.name} must have the type discrete [ n ] = {{ ... }}, with n states."
                )
