"""The table inside one node of an XDSL file: in full, deterministic, noisy or an equation."""

import math
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.core.noisy import NoisyTable
from priory.formats.building import in_proportion
from priory.formats.decimals import NumberRun
from priory.formats.draft import CHANCE, Draft, DraftNode, certain, shaped
from priory.formats.writing import linear_texts, number_text, row_texts
from priory.formats.xml_elements import line_of, one, text_of, words
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

NUMBERS = {"cpt": "probabilities", "noisymax": "parameters", "utility": "utilities"}


def read_tables(
    draft: Draft, nodes: list[tuple[DraftNode, Element]], *, is_reversed: bool, normalise: bool
) -> None:
    """Give each node its element's table. pyAgrum's have the parents' axes reversed."""
    runs = [_numbers(draft, element) for _, element in nodes]
    for (node, element), run in zip(nodes, runs, strict=True):
        if element.tag == "deterministic":
            node.table = certain(node, _results(node, element), draft.shape(node))
        elif element.tag == "equation":
            from priory.formats.equations import read_equation

            node.table = read_equation(draft, node, text_of(one(element, "definition")))
        elif run and element.tag == "noisymax":
            node.table = _noisy(draft, node, words(element, "strengths"), run.values, normalise)
        elif run and is_reversed and node.kind == CHANCE:
            *sizes, size = draft.shape(node)
            table = shaped(node, run.values, [*reversed(sizes), size])
            node.table = table.transpose(*reversed(range(len(sizes))), len(sizes))
        elif run:
            draft.fill(node, run.values)


def _numbers(draft: Draft, element: Element) -> NumberRun | None:
    if element.tag not in NUMBERS:
        return None
    numbers = one(element, NUMBERS[element.tag])
    return draft.decimals.add([text_of(numbers)], line_of(numbers))


def _results(node: DraftNode, element: Element) -> list[int]:
    positions = {state: position for position, state in enumerate(node.states)}
    try:
        return list(map(positions.__getitem__, words(element, "resultingstates")))
    except KeyError as unknown:
        raise node.refusal(
            f"{unknown} is not a state of {node.name}. Choose from: {listing(node.states)}."
        ) from None


def _noisy(
    draft: Draft, node: DraftNode, strengths: list[str], values: Floats, normalise: bool
) -> NoisyTable:
    """A noisy table. `strengths` gives, parent by parent, the state that each row belongs to."""
    variable, parents = node.variable(), [parent.variable() for parent in draft.parents(node)]
    rows = shaped(node, values, [sum(map(len, parents)) + 1, len(variable)])
    rows = in_proportion(rows) if normalise else rows
    links, start = [], 0
    for parent in parents:
        every = [str(state) for state in range(len(parent))]
        own = strengths[start : start + len(parent)] if strengths else every
        if sorted(own) != sorted(every):
            raise node.refusal(
                f"The strengths of {node.name} must list each state of {parent.name} once."
            )
        links.append(rows[start + np.argsort(list(map(int, own)))])
        start += len(parent)
    try:
        return NoisyTable(
            variable.name, variable.states, parents, links, rows[-1], variable.states[-1]
        )
    except ModelError as fault:
        raise node.refusal(str(fault)) from None


def definition(
    node: DraftNode, table: GaussianTable, states: Mapping[str, Sequence[object]]
) -> str:
    """A continuous node's equation, with a Switch for each discrete parent."""
    forms = [
        (f"Normal({mean},{number_text(math.sqrt(variance))})" if variance else mean).replace(
            "+-", "-"
        )
        for mean, variance in linear_texts(node, table, "+", "*")
    ]
    for parent in reversed([parent for parent in node.parents if states[parent]]):
        own = states[parent]
        cases = [f'"{own[i % len(own)]}",{form}' for i, form in enumerate(forms)]
        forms = [
            f"Switch({parent},{','.join(cases[start : start + len(own)])})"
            for start in range(0, len(cases), len(own))
        ]
    return f"{node.name}={forms[0]}"


def noisy_elements(table: object) -> dict[str, str]:
    """The text of a <noisymax>'s elements. It is empty unless GeNIe can hold the table as one.

    GeNIe needs the last state to mean no effect, and each parent to have a state without effect.
    """
    if not isinstance(table, NoisyTable) or table.absent_index != len(table.states) - 1:
        return {}
    strengths, rows = [], []
    for link in table.links:
        is_inert = ~link[:, :-1].any(axis=1)
        if not is_inert.any():
            return {}
        order = np.argsort(is_inert, kind="stable")
        strengths += order.tolist()
        rows.append(link[order])
    parameters = row_texts(np.vstack([*rows, table.leak]), " ")
    return {"strengths": " ".join(map(str, strengths)), "parameters": " ".join(parameters)}
