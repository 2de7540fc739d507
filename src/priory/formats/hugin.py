"""Hugin's NET language, which SamIam, UnBBayes, bnlearn and aGrUM write too."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.formats.building import build
from priory.formats.contents import Annotations, ModelFile, joined
from priory.formats.draft import DECISION, UTILITY, Draft, DraftNode
from priory.formats.hugin_classes import expand
from priory.formats.hugin_nodes import FINDING, KEYWORDS, TEXTS, NormalsText, flip, tamed
from priory.formats.spelling import Spelling, encode, other_than
from priory.formats.tokens import quote
from priory.formats.writing import (
    linear_texts,
    nodes_of,
    number_text,
    respell,
    row_texts,
    to_pixels,
)
from priory.runtime.wording import listing

_RESERVED = other_than(
    [
        "class",
        "continuous",
        "data",
        "decision",
        "discrete",
        "experience",
        "fading",
        "function",
        "instance",
        "net",
        "node",
        "normal",
        "potential",
        "temporal",
        "utility",
        "and",
        "or",
        "not",
        "if",
        "true",
        "false",
        "inf",
        "infinity",
    ]
)
# Hugin takes more in a state, but other readers lose their place at brackets and commas.
_SPELLING = Spelling(_RESERVED + "[A-Za-z_][A-Za-z0-9_]*", r'[^"\\(),;\0-\x1f]+')


def read(file: ModelFile) -> Any:
    """The network or influence diagram in a NET file."""
    whole = expand(file)
    draft = whole.draft
    for name, numbers in whole.numbers.items():
        node = draft.nodes[name]
        if isinstance(numbers, NormalsText):
            from priory.formats.equations import read_normals

            node.table = read_normals(draft, node, *numbers)
        elif numbers is not None:
            draft.fill(node, numbers)
        elif node.kind != DECISION and not node.is_continuous:
            shape = draft.shape(node)
            node.table = np.full(shape, 0.0 if node.kind == UTILITY else 1 / shape[-1])
    model = build(draft, normalise=file.normalise or whole.is_hugins)
    if whole.forgets and not file.memory:
        _refuse_forgetting(model, draft)
    return model


def read_annotations(file: ModelFile) -> Annotations:
    """The descriptions, and any findings in a file of ours."""
    whole = expand(file)
    return whole.draft.annotations(whole.note)


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A network or influence diagram as a NET file."""
    nodes = nodes_of(model, "NET", annotations, gaussians=True)
    respell(nodes, _SPELLING, shows_names=True)
    for node in nodes:
        to_pixels(node)
    flip(nodes)
    yield "net\n{\n" + _text("HR_Desc", annotations.note) + "}\n"
    yield from map(_declaration, nodes)
    for node in nodes:
        parents = f" | {' '.join(node.parents)}" if node.parents else ""
        yield f"\npotential ( {node.name}{parents} )\n{{\n"
        if isinstance(table := node.table, GaussianTable):
            normals = [
                f"normal ( {mean}, {number_text(variance)} )"
                for mean, variance in linear_texts(node, table, " + ", " * ")
            ]
            yield f"  data = {_nested(normals, table.shape)};\n"
        elif table is not None:
            rows = [f"( {row} )" for row in row_texts(table, " ")]
            yield f"  data = {_nested(rows, table.shape[:-1])};\n"
        yield "}\n"


def _refuse_forgetting(model: Any, draft: Draft) -> None:
    decisions = {node.meant_name: node for node in draft.nodes.values() if node.kind == DECISION}
    if len(decisions) < 2:
        return
    for name, needed in model.diagram.requisites().items():
        parents = {parent.meant_name for parent in draft.parents(decisions[name])}
        if forgotten := [variable for variable in needed if variable not in parents]:
            raise decisions[name].refusal(
                f"{name} has no arc from {listing(forgotten)}, which came earlier and bears on it. "
                "In Hugin a decision knows only its parents, but here nothing is forgotten. To add "
                "that memory, use pr.load(path, memory=True), or priory convert --memory IN OUT."
            )


def _declaration(node: DraftNode) -> str:
    lines = [f"\n{'continuous ' * node.is_continuous}{KEYWORDS[node.kind]} {node.name}\n{{\n"]
    if node.states:
        lines.append(f"  states = ( {' '.join(quote(str(state)) for state in node.states)} );\n")
    lines += [_text("label", node.title or ""), _text("HR_Desc", joined(*node.remarks))]
    if node.position:
        lines.append(f"  position = ({' '.join(str(round(v)) for v in node.position)});\n")
    extras = node.extras | ({} if node.finding is None else {FINDING: node.finding})
    lines += [f"  {key} = {quote(value)};\n" for key, value in extras.items()]
    return "".join(lines) + "}\n"


def _text(key: str, text: str) -> str:
    exact = "" if tamed(text) == text else f'  {TEXTS[key]} = "{encode(text)}";\n'
    return text and f"  {key} = {quote(tamed(text))};\n{exact}"


def _nested(groups: list[str], shape: tuple[int, ...]) -> str:
    for size in reversed(shape):
        groups = [
            "(" + "\n    ".join(groups[start : start + size]) + ")"
            for start in range(0, len(groups), size)
        ]
    return groups[0]
