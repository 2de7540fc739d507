"""Hugin's NET language, which SamIam, UnBBayes, bnlearn and aGrUM write too."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from priory.formats.building import build
from priory.formats.decimals import NumberRun
from priory.formats.draft import CHANCE, DECISION, TYPES_NOTE, UTILITY, Draft, DraftNode
from priory.formats.nested_blocks import NestedBlock, read_blocks
from priory.formats.tokens import QUOTED_OVER_LINES, Scanner, Syntax, quote
from priory.formats.writing import check_labels, nodes_of, number_text, row_texts

_SYNTAX = Syntax("{}();=|", ("%",), QUOTED_OVER_LINES)
_KEYWORDS = {CHANCE: "node", DECISION: "decision", UTILITY: "utility"}
_KINDS = {keyword: kind for kind, keyword in _KEYWORDS.items()}
_POTENTIAL = re.compile(r"potential\s*\(\s*([^\s|()]+)\s*(?:\|([^|()]*))?\)")
_IDENTIFIER = r"[^\W\d]\w*"


def read(data: bytes) -> Any:
    """The network or influence diagram in a NET file."""
    scanner, draft = Scanner(data, _SYNTAX), Draft("(),")
    blocks = read_blocks(scanner).blocks
    if len(blocks) == 1 and blocks[0].heading.startswith("class"):
        blocks = blocks[0].blocks
    potentials = [block for block in blocks if re.match(r"potential\b", block.heading)]
    for block in blocks:
        if not re.match(r"(net|potential)\b", block.heading):
            draft.add(_node(scanner, block))
    if not any(block.heading == "net" and _is_from_unbbayes(block) for block in blocks):
        _flip(draft.nodes.values())
    for node, run in [_define(draft, block) for block in potentials]:
        if run:
            draft.fill(node, run.values)
    return build(draft)


def write(model: object) -> Iterator[str]:
    """A network or influence diagram as a NET file."""
    nodes = nodes_of(model, "NET")
    check_labels(nodes, "NET", "letters, digits and _, with no digit first", name=_IDENTIFIER)
    _flip(nodes)
    yield "net\n{\n}\n"
    for node in nodes:
        yield f"\n{_KEYWORDS[node.kind]} {node.name}\n{{\n"
        if node.states:
            yield f"  states = ( {' '.join(quote(str(state)) for state in node.states)} );\n"
        if node.title:
            yield f"  label = {quote(node.title)};\n"
        if node.position:
            yield f"  position = ({' '.join(map(number_text, node.position))});\n"
        if node.types:
            yield f"  {TYPES_NOTE} = {quote(node.types)};\n"
        yield "}\n"
    for node in nodes:
        parents = f" | {' '.join(node.parents)}" if node.parents else ""
        yield f"\npotential ( {node.name}{parents} )\n{{\n"
        if node.table is not None:
            yield f"  data = {_nested(node.table)};\n"
        yield "}\n"


def _is_from_unbbayes(net: NestedBlock) -> bool:
    """UnBBayes, unlike Hugin, lets y run down the page."""
    return any(key == "tree" or key.startswith("UnBBayes") for key in net.values)


def _flip(nodes: Iterable[DraftNode]) -> None:
    """Turn y from running up the page to running down it, or back. Twice changes no bit."""
    placed = [(node, *node.position) for node in nodes if node.position]
    heights = [y for *_, y in placed]
    # Whole pixels stay in their range. Other numbers would be rounded, so they only change sign.
    are_pixels = heights and all(y % 1 == 0 and abs(y) < 2**50 for y in heights)
    top = min(heights) + max(heights) if are_pixels else 0.0
    for node, x, y in placed:
        node.position = x, top - y


def _nested(table: Any) -> str:
    groups = [f"( {row} )" for row in row_texts(table, " ")]
    for size in reversed(table.shape[:-1]):
        groups = [
            "(" + "\n    ".join(groups[start : start + size]) + ")"
            for start in range(0, len(groups), size)
        ]
    return groups[0]


def _node(scanner: Scanner, block: NestedBlock) -> DraftNode:
    *words, name = block.heading.split() or [""]
    if "continuous" in words:
        raise block.refusal(f"{name} is a continuous node. Give it discrete states, or remove it.")
    kind = _KINDS.get(" ".join(words).removeprefix("discrete "))
    if not kind:
        raise block.refusal(
            f"{block.heading[:60]!r} cannot be read. A file may have only net, node, decision, "
            "utility and potential blocks, in at most one class."
        )
    node = DraftNode(name, block.line, kind, () if kind == UTILITY else _states(scanner, block))
    node.title = " ".join(block.items("label", scanner))
    node.types = "".join(block.items(TYPES_NOTE, scanner))
    node.place(block.items("position", scanner))
    return node


def _states(scanner: Scanner, block: NestedBlock) -> list[str]:
    """The labels. Numbered, interval and Boolean nodes may leave them blank."""
    states = block.items("states", scanner)
    if any(map(str.strip, states)):
        return states
    values = block.items("state_values", scanner)
    if block.text("subtype") == "interval":
        return [f"{low} - {high}" for low, high in pairwise(values)]
    if block.text("subtype") == "boolean":
        return ["false", "true"]
    return values or [str(index) for index in range(len(states))]


def _define(draft: Draft, block: NestedBlock) -> tuple[DraftNode, NumberRun | None]:
    heading = _POTENTIAL.fullmatch(block.heading)
    if not heading:
        raise block.refusal(f"Write {block.heading[:60]!r} as potential ( Child | Parents ).")
    node = draft.define(heading[1], (heading[2] or "").split(), block.line)
    if node.kind == DECISION:  # Any data are a stored policy, which is no part of the model.
        return node, None
    if "data" not in block.values:
        cause = "an expression but no table" if "model_data" in block.values else "no data"
        raise node.refusal(f"The potential of {node.name} has {cause}. Save it with its table.")
    return node, block.numbers("data", draft)
