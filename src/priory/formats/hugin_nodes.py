"""The nodes and potentials of one net or class in Hugin's NET language."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from priory.formats.decimals import NumberRun
from priory.formats.draft import CHANCE, DECISION, OURS, POSITION, UTILITY, Draft, DraftNode
from priory.formats.nested_blocks import NestedBlock
from priory.formats.spelling import decode
from priory.formats.tokens import QUOTED_OVER_LINES, Scanner, Syntax
from priory.runtime.arrays import Floats

SYNTAX = Syntax("{}();=|", ("%",), QUOTED_OVER_LINES)
KEYWORDS = {CHANCE: "node", DECISION: "decision", UTILITY: "utility"}
FINDING = f"{OURS}finding"
TEXTS = {"label": f"{OURS}title", "HR_Desc": f"{OURS}note"}
"""The attributes that hold free text, each with the one that is exact where it cannot be."""

_KINDS = {keyword: kind for kind, keyword in KEYWORDS.items()}
_POTENTIAL = re.compile(r"potential\s*\(\s*([^\s|()]+)\s*(?:\|([^|()]*))?\)")


class NormalsText(NamedTuple):
    """A continuous node's data, and its parents as those name them."""

    text: str
    parents: Sequence[str]


@dataclass(slots=True)
class Definitions:
    """Nodes, and the numbers of each that has a potential: None where they are left to default."""

    draft: Draft
    numbers: dict[str, Floats | NormalsText | None]
    note: str
    is_hugins: bool
    """Whether Hugin itself has saved it, and so vouches for what other readers would refuse."""
    forgets: bool
    """Whether its decisions know only their parents."""


def read_definitions(scanner: Scanner, whole: NestedBlock) -> Definitions:
    """What a class, or a file without classes, declares."""
    draft = Draft("(),")
    headers = [whole, *(block for block in whole.blocks if block.heading == "net")]
    is_hugins = any(key.startswith("HR_") for b in (whole, *whole.blocks) for key in b.values)
    # UnBBayes keeps Hugin's fields, but remembers, and lets y run down the page.
    is_unbbayes = any(k == "tree" or k.startswith("UnBBayes") for b in headers for k in b.values)
    for block in whole.blocks:
        if not re.match(r"(net|potential)\b", block.heading):
            draft.add(_node(scanner, block))
    if not is_unbbayes:
        flip(draft.nodes.values())
    for node in draft.nodes.values():
        node.refine_position(node.extras.get(POSITION, ""))
    inputs = [name for name in whole.items("inputs", scanner) if name in draft.nodes]
    runs: dict[str, NumberRun | NormalsText | None] = dict.fromkeys(inputs)
    for block in whole.blocks:
        if re.match(r"potential\b", block.heading):
            name, run = _define(draft, block, may_be_empty=is_hugins, inputs=runs)
            runs[name] = run
    numbers = {
        name: run.values if isinstance(run, NumberRun) else run for name, run in runs.items()
    }
    note = "\n".join(_text(scanner, header, "HR_Desc") for header in headers)
    return Definitions(draft, numbers, note, is_hugins, is_hugins and not is_unbbayes)


def flip(nodes: Iterable[DraftNode]) -> None:
    """Turn y from running up the page to running down it, or back. Twice changes no bit."""
    placed = [(node, *node.position) for node in nodes if node.position]
    heights = [y for *_, y in placed]
    # Whole pixels stay in their range. Other numbers would be rounded, so they only change sign.
    are_pixels = heights and all(y % 1 == 0 and abs(y) < 2**50 for y in heights)
    top = min(heights) + max(heights) if are_pixels else 0.0
    for node, x, y in placed:
        node.position = x, top - y


def tamed(text: str) -> str:
    """Text without what ends a string, or starts a node, for some readers of the language."""
    return re.sub(r"(?<=node) ", "\xa0", text.replace('"', "'").replace("\\", "/"))


def _text(scanner: Scanner, block: NestedBlock, key: str) -> str:
    shown = " ".join(block.items(key, scanner)) if key in block.values else ""
    if TEXTS[key] not in block.values:
        return shown
    exact = decode("".join(block.items(TEXTS[key], scanner)))
    return exact if tamed(exact) == shown else shown


def _node(scanner: Scanner, block: NestedBlock) -> DraftNode:
    *words, name = block.heading.split() or [""]
    is_continuous = words == ["continuous", "node"]
    kind = CHANCE if is_continuous else _KINDS.get(" ".join(words).removeprefix("discrete "))
    if not kind:
        raise block.refusal(
            f"{block.heading[:60]!r} cannot be read. A file or class may have only net, node, "
            "decision, utility, instance and potential blocks."
        )
    states = () if kind == UTILITY or is_continuous else _states(scanner, block)
    node = DraftNode(name, block.line, kind, states, is_continuous=is_continuous)
    node.extras = {k: "".join(block.items(k, scanner)) for k in block.values if k.startswith(OURS)}
    node.title, node.remarks = _text(scanner, block, "label"), [_text(scanner, block, "HR_Desc")]
    if node.title == node.meant_name != name:  # It only shows a name that had to be respelt.
        node.title = None
    node.finding = node.extras.get(FINDING)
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


def _define(
    draft: Draft, block: NestedBlock, *, may_be_empty: bool, inputs: Container[str]
) -> tuple[str, NumberRun | NormalsText | None]:
    heading = _POTENTIAL.fullmatch(block.heading)
    if not heading:
        raise block.refusal(f"Write {block.heading[:60]!r} as potential ( Child | Parents ).")
    node = draft.define(heading[1], (heading[2] or "").split(), block.line)
    if node.kind == DECISION:  # Any data are a stored policy, which is no part of the model.
        return node.name, None
    if "data" in block.values and node.is_continuous:
        return node.name, NormalsText(block.text("data"), node.parents)
    if "data" in block.values:
        return node.name, block.numbers("data", draft)
    has_expression = bool(re.search(r"[^\s(),]", block.text("model_data")))
    if has_expression or not (may_be_empty or node.name in inputs):
        cause = "an expression but no table" if has_expression else "no data"
        raise node.refusal(f"The potential of {node.name} has {cause}. Save it with its table.")
    return node.name, None
