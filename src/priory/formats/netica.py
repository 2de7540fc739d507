"""Netica's DNET format."""

import math
import re
from bisect import bisect_right
from itertools import pairwise
from typing import Any

import numpy as np

from priory.core.findings import Likelihood
from priory.formats.building import build
from priory.formats.contents import Annotations, ModelFile
from priory.formats.decimals import NumberRun, is_decimal
from priory.formats.draft import CHANCE, DECISION, UTILITY, Draft, DraftNode, certain
from priory.formats.nested_blocks import NestedBlock, read_blocks
from priory.formats.tokens import C_COMMENTS, QUOTED_OVER_LINES, Scanner, Syntax
from priory.runtime.arrays import Floats
from priory.runtime.errors import FormatError
from priory.runtime.wording import listing

_SYNTAX = Syntax("{}();=,", C_COMMENTS, QUOTED_OVER_LINES)
_KINDS = {"NATURE": CHANCE, "DECISION": DECISION, "UTILITY": UTILITY}
_NOT_VARIABLES = ("CONSTANT", "ASSUME")
_NODE = re.compile(r"(define\s+)?node\s+([^\s()]+)\s*(?:\(([^()]*)\))?")


def read(file: ModelFile) -> Any:
    """The network or influence diagram in a DNE file."""
    scanner, draft, blocks, _ = _declare(file.data)
    runs = {name: _numbers(draft, draft.nodes[name], block) for name, block in blocks.items()}
    for name, node in draft.nodes.items():
        block, run = blocks[name], runs[name]
        if node.kind == DECISION:  # Any functable is a stored policy, not part of the model.
            continue
        if run:
            draft.fill(node, _with_last_column(draft, node, run.values))
        elif "functable" in block.values:
            entries = block.items("functable", scanner)
            positions = {e: _position(scanner, node, block, e) for e in dict.fromkeys(entries)}
            node.table = certain(node, list(map(positions.__getitem__, entries)), draft.shape(node))
        elif "equation" in block.values:
            raise node.refusal(f"{name} has an equation but no table. Use Equation To Table.")
        elif node.kind == CHANCE and not node.parents and block.text("evidence"):
            # An input is always given, so its table changes no answer. Netica takes it as uniform.
            node.table = np.full(draft.shape(node), 1 / len(node.states))
    return build(draft, normalise=file.normalise)


def read_annotations(file: ModelFile) -> Annotations:
    """The findings that the network was saved with, and its comments."""
    scanner, draft, blocks, net = _declare(file.data)
    for name, block in blocks.items():
        node = draft.nodes[name]
        node.remarks = block.items("comment", scanner)
        if entry := "".join(block.items("evidence", scanner)):
            node.finding = node.states[_position(scanner, node, block, entry)]
        elif "likelihood" in block.values:
            weights = block.numbers("likelihood", draft).values.tolist()
            if len(weights) != len(node.states):
                raise node.refusal(f"The likelihood of {name} needs a weight for each state.")
            node.finding = Likelihood(dict(zip(node.states, weights, strict=True)))
    captions = [block for block in net.blocks if block.text("kind") in _NOT_VARIABLES]
    texts = [b.items(key, scanner) for b in (net, *captions) for key in ("title", "comment")]
    return draft.annotations(*map(" ".join, texts))


def _declare(data: bytes) -> tuple[Scanner, Draft, dict[str, NestedBlock], NestedBlock]:
    scanner, draft = Scanner(data, _SYNTAX), Draft("(),")
    nets = [block for block in read_blocks(scanner).blocks if block.heading.startswith("bnet")]
    if len(nets) != 1:
        raise FormatError(f"A Netica file must have one bnet block, not {len(nets)}.", line=1)
    blocks: dict[str, NestedBlock] = {}
    for block in nets[0].blocks:
        if not (heading := _NODE.fullmatch(block.heading)):
            if block.values.keys() & {"kind", "states", "parents", "probs"}:
                raise block.refusal(f"Write {block.heading[:60]!r} as node Name.")
            continue
        is_template, name, bases = heading.groups()
        for base in scanner.labels(bases or ""):
            if base not in blocks:
                raise block.refusal(f"{name} inherits from {base}, which is not defined above it.")
            block.values = blocks[base].values | block.values
        blocks[name] = block
        # Constants are captions, or numbers for equations whose tables are already worked out.
        if not is_template and block.text("kind") not in _NOT_VARIABLES:
            draft.add(_node(scanner, name, block))
    return scanner, draft, {name: blocks[name] for name in draft.nodes}, nets[0]


def _node(scanner: Scanner, name: str, block: NestedBlock) -> DraftNode:
    kind = _KINDS.get(block.text("kind") or "NATURE")
    if not kind:
        raise block.refusal(f"{name} is of the kind {block.text('kind')[:40]}. Link or remove it.")
    if set(block.items("delays", scanner)) - {"0"}:
        raise block.refusal(f"{name} has links with time delays. Use Expand Time in Netica first.")
    node = DraftNode(name, block.line, kind, parents=block.items("parents", scanner))
    if kind != UTILITY:
        node.states = _states(scanner, name, block)
    node.title = " ".join(block.items("title", scanner))
    for inner in block.blocks:
        if inner.heading.startswith("visual") and not node.position:
            node.place(inner.items("center", scanner))
    return node


def _states(scanner: Scanner, name: str, block: NestedBlock) -> list[str]:
    levels = block.items("levels", scanner)
    if block.text("discrete") == "FALSE":
        levels = [f"{low} to {high}" for low, high in pairwise(levels)]
    states = block.items("states", scanner) or block.items("statetitles", scanner) or levels
    if not states and re.fullmatch(r"\d{1,4}", block.text("numstates")):
        return [f"#{index}" for index in range(int(block.text("numstates")))]
    if not states:
        raise block.refusal(f"{name} is continuous, or has no states. Give it states or levels.")
    return states


def _numbers(draft: Draft, node: DraftNode, block: NestedBlock) -> NumberRun | None:
    key = "functable" if node.kind == UTILITY else "probs"
    if key not in block.values or node.kind == DECISION:
        return None
    text, line = block.values[key]
    if "@" in text:
        block.values[key] = text.replace("@imposs", "0"), line
    return block.numbers(key, draft)


def _with_last_column(draft: Draft, node: DraftNode, values: Floats) -> Floats:
    """Old files leave out the last probability of every row."""
    rows = math.prod(len(parent.states) for parent in draft.parents(node))
    if node.kind == UTILITY or values.size != rows * (len(node.states) - 1) or not values.size:
        return values
    given = values.reshape(rows, -1)
    return np.column_stack([given, np.maximum(0, 1 - given.sum(axis=1))])


def _position(scanner: Scanner, node: DraftNode, block: NestedBlock, entry: str) -> int:
    """The state that a name, a `#index` or a value among the node's levels stands for."""
    position = -1
    if entry in node.states:
        position = node.states.index(entry)
    elif re.fullmatch(r"#\d{1,9}", entry):
        position = int(entry[1:])
    elif is_decimal(entry):
        texts = block.items("levels", scanner)
        levels = [float(t) for t in texts if is_decimal(t) or t in ("INFINITY", "-INFINITY")]
        position = _level(levels, float(entry), block.text("discrete") == "FALSE")
    if not 0 <= position < len(node.states):
        raise node.refusal(
            f"{entry[:40]!r} is not a state of {node.name}. Choose from: {listing(node.states)}."
        )
    return position


def _level(levels: list[float], value: float, are_bounds: bool) -> int:
    if not are_bounds:
        return levels.index(value) if value in levels else -1
    if len(levels) < 2 or not min(levels) <= value <= max(levels):
        return -1
    # An interval holds its lower bound, and the highest holds its upper bound too.
    rank = min(bisect_right(sorted(levels), value), len(levels) - 1) - 1
    return rank if levels[0] < levels[-1] else len(levels) - 2 - rank
