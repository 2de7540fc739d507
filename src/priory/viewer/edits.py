"""Each edit that the page can ask for, as calls to the library."""

import dataclasses
from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from priory.core.gates import GateTable
from priory.core.labels import Label
from priory.core.table import Table
from priory.decisions.decision_net import DecisionNet
from priory.decisions.nodes import Utility
from priory.formats.contents import joined
from priory.networks.bayes_net import BayesNet
from priory.pictures.scene import Point, written
from priory.runtime.errors import ModelError, TooLarge
from priory.viewer.documents import Document
from priory.viewer.kinds import as_kind, kind_of, new_node, with_arc, without_arc
from priory.viewer.questions import Question, Reply, field
from priory.viewer.sheets import sheet_of, with_cells

_BELOW, _FARTHEST = 160, 10**7
_ABOUT_DECISIONS = (
    "A decision has no table. It sees its parents, and all that came before. "
    "Inspect shows its best policy, and what information is worth."
)


def edited(document: Document, question: Question) -> Document:
    """The document after one edit."""
    action = field(question, "action", str)
    if action == "add":
        return _add(document, question)
    if action == "arrange":
        return document.laid_out()
    if action not in _EDITS:
        raise ModelError(f"There is no edit called {action}.")
    return _EDITS[action](document, _node(document, question), question)


def definition(document: Document, question: Question) -> Reply:
    """What the form shows of a node."""
    node, net = _node(document, question), document.net
    kind, states = kind_of(node), getattr(node, "states", ())
    sheet, remark = None, _ABOUT_DECISIONS
    if kind != "decision":
        try:
            sheet, remark = sheet_of(node), ""
        except TooLarge as refusal:
            remark = str(refusal)
    faults, tests = net.roles if isinstance(net, BayesNet) else ({}, {})
    return {
        "name": node.name,
        "title": net.titles.get(node.name, ""),
        "note": document.annotations.notes.get(node.name, ""),
        "kind": kind,
        "states": written(states),
        "parents": node.parents,
        "least": getattr(node, "least", None),
        "hasRoles": isinstance(net, BayesNet),
        "faults": [state in faults.get(node.name, ()) for state in states],
        "cost": str(tests.get(node.name, "")).removesuffix(".0"),
        "sheet": sheet,
        "remark": remark,
    }


def _add(document: Document, question: Question) -> Document:
    net, kind = document.net, field(question, "kind", str)
    stem = kind.title() if kind in ("decision", "utility") else "Node"
    nodes = [new_node(kind, _unused(stem, document.places))]
    x, y = _point(question)
    places = {**document.places, nodes[0].name: (x, y)}
    if isinstance(net, DecisionNet) or (net is not None and stem == "Node"):
        net = net.replace(nodes)
    elif stem == "Node":
        net = BayesNet(nodes)
    else:
        net = _as_decision_net(net, nodes[0], _unused("Utility", places))
        places.setdefault(net.utilities[0].name, (x, y + _BELOW))
    return document._replace(net=net, places=places, is_arranged=True)


def _as_decision_net(net: BayesNet | None, node: Any, utility: str) -> DecisionNet:
    """The network with its first decision or utility. A decision brings a utility with it."""
    if net is not None and (any(net.roles) or net.undirected_edges):
        raise ModelError(
            "A decision network has no faults, tests or arcs of unknown direction. "
            "Remove those first."
        )
    tables, looks = (net.tables, (net.titles, net.positions)) if net is not None else ((), ({}, {}))
    decisions, utilities = ([], [node])
    if not isinstance(node, Utility):
        decisions, utilities = [node], [Utility(utility, [node.name], [0, 0])]
    return DecisionNet(tables, decisions, utilities, titles=looks[0], positions=looks[1])


def _delete(document: Document, node: Any, _: Question) -> Document:
    net = document.net
    places = {name: place for name, place in document.places.items() if name != node.name}
    if not places:
        net = None
    elif isinstance(node, Utility) and len(net.utilities) == 1 and not net.decisions:
        titles, positions = (
            {n: v for n, v in of.items() if n in places} for of in (net.titles, net.positions)
        )
        net = BayesNet(net.tables, titles=titles, positions=positions)
    elif isinstance(node, Utility) and len(net.utilities) == 1:
        raise ModelError("Decisions need a utility. Add another, or delete the decisions first.")
    else:
        for child in net.children(node.name):
            if isinstance(gate := _part(net, child), GateTable):
                net = without_arc(net, node.name, gate)
        net = net.remove(node.name)
    return document._replace(net=net, places=places)


def _rename(document: Document, node: Any, question: Question) -> Document:
    new = _text(question)

    def moved(entries: Any) -> dict[str, Any]:
        return {new if name == node.name else name: value for name, value in entries.items()}

    if new != node.name and new in document.places:
        raise ModelError(f"There is a node called {new} already.")
    old = document.annotations
    return document._replace(
        net=document.net.rename({node.name: new}),
        annotations=dataclasses.replace(old, findings=moved(old.findings), notes=moved(old.notes)),
        places=moved(document.places),
    )


def _rename_state(document: Document, node: Any, question: Question) -> Document:
    old, new = _state(node, question), _label(node, _text(question))
    annotations = document.annotations
    if annotations.findings.get(node.name) == old:
        findings = annotations.findings | {node.name: new}
        annotations = dataclasses.replace(annotations, findings=findings)
    net = document.net.rename_states(node.name, {old: new})
    return document._replace(net=net, annotations=annotations)


def _move(document: Document, node: Any, question: Question) -> Document:
    places = {**document.places, node.name: _point(question)}
    return document._replace(places=places, is_arranged=True)


def _note(document: Document, node: Any, question: Question) -> Document:
    notes = document.annotations.notes | {node.name: joined(_text(question))}
    notes = {name: note for name, note in notes.items() if note}
    return document._replace(annotations=dataclasses.replace(document.annotations, notes=notes))


def _change_kind(net: Any, node: Any, question: Question) -> Any:
    if not isinstance(node, Table):
        raise ModelError("Only a chance node has other kinds.")
    new = as_kind(node, _text(question), min(2, len(node.parents)))
    if new.variable == node.variable:
        return net.replace([new])
    # Its children's rows were for other states, so their arcs are made again.
    children = net.children(node.name)
    for child in children:
        net = without_arc(net, node.name, _part(net, child))
    net = net.replace([new])
    for child in children:
        net = with_arc(net, node.name, _part(net, child))
    return net


def _set_least(net: Any, node: Any, question: Question) -> Any:
    text = _text(question)
    if not hasattr(node, "least") or text not in map(str, range(1, len(node.parents) + 1)):
        raise ModelError(f"Give a gate a whole number from 1 to {len(node.parents)}.")
    return net.replace([as_kind(node, "at least", int(text))])


def _set_cells(net: Any, node: Any, question: Question) -> Any:
    if kind_of(node) == "decision":
        raise ModelError("A decision has no table.")
    cells = field(question, "cells", list)
    return net.replace([with_cells(node, cells, field(question, "scales", bool, False))])


def _add_state(net: Any, node: Any, _: Question) -> Any:
    return net.add_state(node.name, _unused("state", written(getattr(node, "states", ()))))


def _toggle_fault(net: Any, node: Any, question: Question) -> Any:
    states = {*net.annotations.get("faults", {}).get(node.name, ())} ^ {_state(node, question)}
    return net.annotate(faults={node.name: states or None})


def _of_net(change: Callable[[Any, Any, Question], Any]) -> "Edit":
    return lambda document, node, q: document._replace(net=change(document.net, node, q))


Edit = Callable[[Document, Any, Question], Document]

_EDITS: dict[str, Edit] = {
    "delete": _delete,
    "rename": _rename,
    "rename state": _rename_state,
    "move": _move,
    "note": _note,
    "kind": _of_net(_change_kind),
    "least": _of_net(_set_least),
    "cells": _of_net(_set_cells),
    "add state": _of_net(_add_state),
    "fault": _of_net(_toggle_fault),
    "delete state": _of_net(lambda net, node, q: net.remove_state(node.name, _state(node, q))),
    "add arc": _of_net(lambda net, node, q: with_arc(net, field(q, "parent", str), node)),
    "delete arc": _of_net(lambda net, node, q: without_arc(net, field(q, "parent", str), node)),
    "title": _of_net(lambda net, node, q: net.annotate(titles={node.name: _text(q) or None})),
    "cost": _of_net(lambda net, node, q: net.annotate(tests={node.name: _text(q) or None})),
}


def _node(document: Document, question: Question) -> Any:
    name, net = field(question, "node", str), document.net
    if name not in document.places:
        raise ModelError(f"There is no node called {name}.")
    return _part(net, name)


def _part(net: Any, name: str) -> Any:
    return net.node(name) if isinstance(net, DecisionNet) else net.table(name)


def _text(question: Question) -> str:
    return field(question, "text", str).strip()


def _state(node: Any, question: Question) -> Any:
    states, place = getattr(node, "states", ()), field(question, "state", int)
    if not 0 <= place < len(states):
        raise ModelError(f"{node.name} has no state in that place.")
    return states[place]


def _label(node: Any, text: str) -> Label:
    """A state as it was typed: a number only among numbers."""
    if text in ("True", "False"):
        return text == "True"
    is_whole = text.isdecimal() and len(text) < 19 and str(int(text)) == text
    return int(text) if is_whole and any(type(state) is int for state in node.states) else text


def _point(question: Question) -> Point:
    x, y = field(question, "x", int), field(question, "y", int)
    if max(abs(x), abs(y)) > _FARTHEST:
        raise ModelError(f"That place is too far from the rest of the network: past {_FARTHEST:,}.")
    return float(x), float(y)


def _unused(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := f"{stem}{n}") not in taken)
