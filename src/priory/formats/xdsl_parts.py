"""GeNIe's noisy-MAX nodes, and its weighted sums of utilities."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from priory.core.arrays import Floats
from priory.core.errors import ModelError
from priory.core.noisy import NoisyTable
from priory.formats.decimals import is_decimal
from priory.formats.draft import UTILITY, Draft, Node, shaped
from priory.formats.elements import line_of, refusal, words
from priory.formats.writing import row_texts


def read_noisy(draft: Draft, node: Node, strengths: list[str], values: Floats) -> NoisyTable:
    """A noisy table. `strengths` gives, parent by parent, the state that each row belongs to."""
    variable, parents = node.variable(), [parent.variable() for parent in draft.parents(node)]
    rows = shaped(node, values, [sum(map(len, parents)) + 1, len(variable)])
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
        return NoisyTable(node.name, variable.states, parents, links, rows[-1], variable.states[-1])
    except ModelError as fault:
        raise node.refusal(str(fault)) from None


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


def apply_weights(draft: Draft, sums: Sequence[Element]) -> None:
    """Scale each utility by its weight in the total, so that the utilities simply add up."""
    totals: dict[str, float] = {}
    above = Counter(element.get("id", "") for element in sums)
    for element in reversed(sums):  # A sum comes after the sums that it takes in.
        name = element.get("id", "")
        above[name] -= 1
        parents, weights = words(element, "parents"), words(element, "weights")
        is_linear = len(weights) == len(parents) and all(map(is_decimal, weights))
        if not is_linear or element.findall("expression"):
            raise refusal(
                element,
                f"{name} must be a weighted sum of utilities, with one weight for each parent.",
            )
        for parent, weight in zip(parents, weights, strict=True):
            if not above[parent] and draft.find(parent, line_of(element)).kind != UTILITY:
                raise refusal(
                    element, f"{name} can add up only utilities, and {parent} is not one."
                )
            totals[parent] = totals.get(parent, 0) + float(weight) * totals.get(name, 1)
    for name, total in totals.items():
        if (node := draft.nodes.get(name)) and isinstance(node.table, np.ndarray):
            node.table = np.asarray(node.table * total)
