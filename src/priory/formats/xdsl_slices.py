"""GeNIe's dynamic networks. A later table's own parents come before those in the slice before."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.building import build
from priory.formats.draft import CHANCE, MOST_NUMBERS, NAME, Draft, DraftNode
from priory.formats.spelling import write_pairs
from priory.formats.writing import cannot_hold, in_full
from priory.formats.xml_elements import line_of, refusal, words
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import ModelError
from priory.temporal.dynamic.model import DynamicNet
from priory.temporal.dynamic.slices import BEFORE, earlier

_UNROLL = "Unroll the network in GeNIe and save the result."

TableReader = Callable[[Draft, list[tuple[DraftNode, Element]]], None]


def read_dynamic(
    root: Element, first: Draft, places: dict[str, str], read_tables: TableReader, normalise: bool
) -> DynamicNet:
    """The network whose first slice is `first`. `places` has each node's `dynamic` attribute."""
    later = Draft()
    for node in first.nodes.values():
        _check_place(node, places)
        later.add(replace(node))
    temporal: dict[str, tuple[DraftNode, Element]] = {}
    for element in root.findall("dynamic/*"):
        node = later.find(element.get("id", ""), line_of(element))
        before = words(element, "parents")
        if element.get("order") != "1" or node.name in temporal:
            reach = f"{node.name} must have one later table, with arcs from one slice back"
            raise refusal(element, f"{reach}. {_UNROLL}")
        if any(places.get(name) != "plate" for name in (node.name, *before)):
            raise refusal(element, f"{node.name} and its earlier parents must be in the plate.")
        node.parents = [*node.parents, *(_placeholder(later, name) for name in before)]
        node.line, node.table = line_of(element), None
        temporal[node.name] = node, element
    read_tables(later, list(temporal.values()))
    constant = [later.nodes[name] for name in first.nodes if not places[name]]
    for node in constant:
        node.parents = [_placeholder(later, node.name)]
        node.table = np.eye(later.shape(node)[0])
    initial, transition = (build(draft, normalise=normalise) for draft in (first, later))
    changed = [*(node for node, _ in temporal.values()), *constant]
    return DynamicNet(initial.tables, [transition.table(node.meant_name) for node in changed])


def _check_place(node: DraftNode, places: dict[str, str]) -> None:
    if node.is_continuous:
        raise node.refusal(f"{node.name} is continuous, in a dynamic network. {_UNROLL}")
    if node.kind != CHANCE:
        raise node.refusal(f"{node.name} is a {node.kind} in a dynamic network. {_UNROLL}")
    if places[node.name] not in ("", "plate"):
        raise node.refusal(f"{node.name} belongs to the first or last slice alone. {_UNROLL}")
    if not places[node.name] and any(map(places.get, node.parents)):
        raise node.refusal(f"{node.name} is outside the plate, with a parent in it. {_UNROLL}")


def _placeholder(later: Draft, name: str) -> str:
    """Declare a node's copy in the slice before, in which any state can occur."""
    if name + BEFORE not in later.nodes:
        node = later.nodes[name]
        variable = earlier(node.variable())
        copy = later.add(DraftNode(name + BEFORE, node.line, CHANCE, variable.states))
        copy.extras[NAME] = write_pairs({variable.name: copy.name})
        copy.table = np.full(len(variable), 1 / len(variable))
    return name + BEFORE


def two_slices(model: DynamicNet) -> tuple[BayesNet, dict[str, tuple[list[str], Any]]]:
    """The first slice; and for each table that then changes, its earlier parents and its numbers.

    GeNIe gives a node the same parents within every slice, so a table may gain idle ones.
    """
    first, changes = [], {}
    for (name, one), other in zip(model.initial.items(), model.transition.values(), strict=True):
        if one is other:
            first.append(one)
            continue
        parents = dict.fromkeys((*one.parent_variables, *other.parent_variables))
        within = [parent for parent in parents if not parent.name.endswith(BEFORE)]
        before = [p for p in parents if p.name.endswith(BEFORE)] or [earlier(one.variable)]
        first.append(Table(name, one.states, within, _over(one, within)))
        changes[name] = [p.name.removesuffix(BEFORE) for p in before], _over(other, within + before)
    try:
        return BayesNet(first), changes
    except ModelError:
        raise cannot_hold("XDSL", "arcs that turn round after the first slice") from None


def _over(table: Table, parents: list[Variable]) -> Any:
    """A table's numbers, with an axis for each of these parents, which include its own."""
    axes = [*parents, table.variable]
    shape = list(map(len, axes))
    if math.prod(shape) > MOST_NUMBERS:
        raise cannot_hold("XDSL", f"more than {MOST_NUMBERS:,} numbers")
    own = [axes.index(variable) for variable in (*table.parent_variables, table.variable)]
    numbers = in_full(table, "XDSL").transpose(np.argsort(own))
    return np.broadcast_to(
        numbers.reshape([n if i in own else 1 for i, n in enumerate(shape)]), shape
    )
