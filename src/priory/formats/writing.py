"""What the writers of other tools' formats share: a model as nodes, and numbers as text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.draft import CHANCE, DECISION, MOST_NUMBERS, UTILITY, DraftNode
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import FormatError

MOST_EXPANDED_NOISY = 1_000_000
"""How many numbers a noisy table may have when a format needs it in full."""

_NATIVE = "The native .toml and .json files hold every model."
_ANY_TEXT = "[^\ufffd]*"
_BLOCK = 100_000


def cannot_hold(format_name: str, what: str, advice: str = _NATIVE) -> FormatError:
    """A writer's refusal."""
    return FormatError(f"{format_name} cannot hold {what}. {advice}")


def nodes_of(
    model: Any,
    format_name: str,
    *,
    diagrams: bool = True,
    keeps_noisy: Callable[[Table], bool] = lambda _: False,
) -> list[DraftNode]:
    """A model's chance variables, then its decisions, then its utilities."""
    if not isinstance(model, BayesNet):
        from priory.decisions.decision_net import DecisionNet

        if not (diagrams and isinstance(model, DecisionNet)):
            raise cannot_hold(format_name, f"a {type(model).__name__}")
    nodes = []
    for table in model.tables:
        nodes.append(_node(table.variable, CHANCE, table.parents, format_name))
        nodes[-1].table = table if keeps_noisy(table) else in_full(table, format_name)
    if not isinstance(model, BayesNet):
        nodes += [_node(d.variable, DECISION, d.parents, format_name) for d in model.decisions]
        nodes += [DraftNode(u.name, 0, UTILITY, (), u.parents, u.values) for u in model.utilities]
    if sum(n.table.size for n in nodes if isinstance(n.table, np.ndarray)) > MOST_NUMBERS:
        raise cannot_hold(format_name, f"more than {MOST_NUMBERS:,} numbers")
    titles, positions = model.titles, model.positions
    for node in nodes:
        node.title = titles.get(node.name)
        node.position = positions.get(node.name)
    check_labels(nodes, format_name, "free of U+FFFD", name=_ANY_TEXT, state=_ANY_TEXT)
    return nodes


def check_labels(nodes: Iterable[DraftNode], format_name: str, rule: str, **patterns: str) -> None:
    """Refuse a `name`, `state` or `title` that does not match the pattern given for it."""
    for role, pattern in patterns.items():
        matches = re.compile(pattern).fullmatch
        for node in nodes:
            labels = {"name": [node.name], "state": node.states, "title": [node.title or ""]}
            for label in labels[role]:
                if not matches(str(label)):
                    owner = "" if role == "name" else f" of {node.name}"
                    advice = f"It must be {rule}. Change it, or save as .toml."
                    raise cannot_hold(format_name, f"the {role} {label!r}{owner}", advice)


def row_texts(table: Any, separator: str) -> Iterator[str]:
    """Each row along the last axis, with the digits that give every number back exactly."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1)
    for start in range(0, len(rows), _BLOCK):
        for row in rows[start : start + _BLOCK].tolist():
            text = separator.join(map(repr, row))
            yield separator.join(map(number_text, row)) if "e" in text else text


def number_text(number: float) -> str:
    """A number without an exponent, which some readers reject, or a needless point."""
    return np.format_float_positional(number, trim="-" if abs(number) < 1e9 else "0")


def _node(variable: Variable, kind: str, parents: tuple[str, ...], format_name: str) -> DraftNode:
    states = variable.states
    if len(set(map(str, states))) < len(states):
        raise cannot_hold(format_name, f"the states {states} of {variable.name}: two read alike")
    types = "".join(type(state).__name__[0] if isinstance(state, int) else "s" for state in states)
    return DraftNode(
        variable.name, 0, kind, states, parents, types=types if types.strip("s") else ""
    )


def in_full(table: Table, format_name: str) -> Any:
    """A table's whole array. A noisy one is expanded, if it is small enough."""
    if not table.is_counted and math.prod(table.shape) > MOST_EXPANDED_NOISY:
        what = f"the noisy table of {table.name}, with over {MOST_EXPANDED_NOISY:,} numbers"
        raise cannot_hold(format_name, what)
    return table.probabilities
