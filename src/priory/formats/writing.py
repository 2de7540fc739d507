"""What the writers of other tools' formats share: a model as nodes, and numbers as text."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from priory.core.findings import Likelihood
from priory.core.gaussian import GaussianTable
from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.contents import MODEL_ONLY, Annotations
from priory.formats.draft import (
    CHANCE,
    DECISION,
    LABELS,
    MOST_NUMBERS,
    NAME,
    POSITION,
    REMEMBERED,
    TYPES,
    UNORIENTED,
    UTILITY,
    DraftNode,
)
from priory.formats.marks import marks_of
from priory.formats.spelling import Spelling, encode, respellings, write_pairs
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import FormatError

MOST_EXPANDED_NOISY = 1_000_000
"""How many numbers a noisy table may have when a format needs it in full."""

MOST_REMEMBERED = 10_000_000
"""How many arcs it may take to spell out what the decisions remember."""

_NATIVE = "The native .toml and .json files hold every model."
_BLOCK = 100_000


def cannot_hold(format_name: str, what: str, advice: str = _NATIVE) -> FormatError:
    """A writer's refusal."""
    return FormatError(f"{format_name} cannot hold {what}. {advice}")


def nodes_of(
    model: Any,
    format_name: str,
    annotations: Annotations,
    *,
    diagrams: bool = True,
    gaussians: bool = False,
    keeps_noisy: Callable[[Table], bool] = lambda _: False,
) -> list[DraftNode]:
    """A model's chance variables, then its decisions, then its utilities."""
    if not isinstance(model, BayesNet):
        from priory.decisions.decision_net import DecisionNet

        if not (diagrams and isinstance(model, DecisionNet)):
            raise cannot_hold(format_name, f"a {type(model).__name__}")
    nodes, roles = [], model.roles
    for table in model.tables:
        nodes.append(_node(table.variable, CHANCE, table.parents, format_name))
        nodes[-1].extras |= marks_of(table, roles)
        is_kept = gaussians if table.variable.is_continuous else keeps_noisy(table)
        nodes[-1].table = table if is_kept else in_full(table, format_name)
    if not isinstance(model, BayesNet):
        nodes += [_node(d.variable, DECISION, d.parents, format_name) for d in model.decisions]
        nodes += [DraftNode(u.name, 0, UTILITY, (), u.parents, u.values) for u in model.utilities]
        _spell_out_memory([node for node in nodes if node.kind == DECISION], format_name)
    if sum(n.table.size for n in nodes if isinstance(n.table, np.ndarray)) > MOST_NUMBERS:
        raise cannot_hold(format_name, f"more than {MOST_NUMBERS:,} numbers")
    unoriented: dict[str, list[str]] = {}
    for parent, child in model.unoriented_arcs():
        unoriented.setdefault(child, []).append(encode(parent))
    titles, positions = model.titles, model.positions
    for node in nodes:
        if node.name in unoriented:
            node.extras[UNORIENTED] = ",".join(unoriented[node.name])
        node.title = titles.get(node.name)
        node.position = positions.get(node.name)
        node.remarks = [annotations.notes[node.name]] if node.name in annotations.notes else []
        if isinstance(finding := annotations.findings.get(node.name), Likelihood):
            raise cannot_hold(format_name, f"the likelihood stored for {node.name}", MODEL_ONLY)
        node.finding = None if finding is None else str(finding)
    return nodes


def respell(
    nodes: list[DraftNode], spelling: Spelling, *, shows_names: bool = False
) -> dict[str, str]:
    """Give the nodes labels that a format takes, and return the names that were changed.

    If the format `shows_names` apart from identifiers, a changed name serves as a missing title.
    """
    key = str.lower if spelling.ignores_case else str
    names = respellings([node.name for node in nodes], spelling.name, "x", key)
    known: dict[tuple[str, ...], dict[str, str]] = {}
    for node in nodes:
        if (labels := tuple(map(str, node.states))) not in known:
            known[labels] = respellings(labels, spelling.state, "s")
        if states := known[labels]:
            node.extras[LABELS] = write_pairs(states)
            node.states = [states.get(label, label) for label in labels]
            node.finding = states.get(node.finding, node.finding)
        if node.name in names:
            node.extras[NAME] = write_pairs({node.name: names[node.name]})
            if shows_names and node.name.isprintable():
                node.title = node.title or node.name
            node.name = names[node.name]
        node.parents = [names.get(parent, parent) for parent in node.parents]
        if node.remembered:
            node.extras[REMEMBERED] = ",".join(map(encode, node.parents[: node.remembered]))
    return names


def to_pixels(node: DraftNode) -> None:
    """Round a node's position, and keep the exact one in a property."""
    if node.position and any(value % 1 for value in node.position):
        node.extras[POSITION] = " ".join(map(number_text, node.position))
        node.position = round(node.position[0]), round(node.position[1])


def _spell_out_memory(decisions: list[DraftNode], format_name: str) -> None:
    """Give each decision an arc from all that came before, since other tools' decisions forget."""
    known: dict[str, None] = {}
    arcs = 0
    for node in decisions:
        seen = dict.fromkeys(node.parents)
        if (arcs := arcs + len(known)) > MOST_REMEMBERED:
            raise cannot_hold(format_name, f"decisions that remember over {MOST_REMEMBERED:,} arcs")
        earlier = [name for name in known if name not in seen]
        node.parents, node.remembered = [*earlier, *seen], len(earlier)
        known |= seen | {node.name: None}


def row_texts(table: Any, separator: str) -> Iterator[str]:
    """Each row along the last axis, with the digits that give every number back exactly."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1)
    for start in range(0, len(rows), _BLOCK):
        for row in rows[start : start + _BLOCK].tolist():
            text = separator.join(map(repr, row))
            yield separator.join(map(number_text, row)) if "e" in text else text


def linear_texts(
    node: DraftNode, table: GaussianTable, plus: str, times: str
) -> Iterator[tuple[str, float]]:
    """Each row's mean, in terms of the parents as the file names them, and its variance."""
    family = zip(node.parents, table.parent_variables, strict=True)
    names = [name for name, parent in family if parent.is_continuous]
    count = table.variances.size
    rows = (
        table.intercepts.ravel(),
        table.slopes.reshape(count, len(names)),
        table.variances.ravel(),
    )
    for intercept, slopes, variance in zip(*(each.tolist() for each in rows), strict=True):
        terms = (
            number_text(slope) + times + name for slope, name in zip(slopes, names, strict=True)
        )
        yield plus.join([number_text(intercept), *terms]), variance


def number_text(number: float) -> str:
    """A number without an exponent, which some readers reject, or a needless point."""
    return np.format_float_positional(number, trim="-" if abs(number) < 1e9 else "0")


def _node(variable: Variable, kind: str, parents: tuple[str, ...], format_name: str) -> DraftNode:
    states = variable.states
    if len(set(map(str, states))) < len(states):
        raise cannot_hold(format_name, f"the states {states} of {variable.name}: two read alike")
    types = "".join(type(state).__name__[0] if isinstance(state, int) else "s" for state in states)
    extras = {TYPES: types} if types.strip("s") else {}
    return DraftNode(
        variable.name, 0, kind, states, parents, extras=extras, is_continuous=not states
    )


def in_full(table: Table, format_name: str) -> Any:
    """A table's whole array. A noisy one or a gate is expanded, if it is small enough."""
    if table.variable.is_continuous:
        advice = "Save as .toml, .json, .net or .xdsl."
        raise cannot_hold(format_name, f"the continuous variable {table.name}", advice)
    if not table.is_counted and math.prod(table.shape) > MOST_EXPANDED_NOISY:
        kind = "gate" if table.is_fixed else "noisy table of"
        what = f"the {kind} {table.name}, with over {MOST_EXPANDED_NOISY:,} numbers"
        raise cannot_hold(format_name, what)
    return table.probabilities
