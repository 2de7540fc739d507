"""What every reader fills in: nodes as the file gives them, each with its line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priory.core.labels import Label, Labels
from priory.core.numbers import floats
from priory.core.table import Table, require_discrete_parents
from priory.core.variable import Continuous, Variable
from priory.formats.contents import Annotations, joined
from priory.formats.decimals import Decimals, is_decimal
from priory.formats.spelling import read_pairs
from priory.runtime.arrays import Floats
from priory.runtime.errors import FormatError, ModelError

CHANCE, DECISION, UTILITY = "chance", "decision", "utility"

OURS = "priory_"
"""The start of each property in which we keep what a format has no place for."""

NAME, LABELS = f"{OURS}name", f"{OURS}labels"
"""The name and the states that were meant, where they had to be respelt."""

TYPES = f"{OURS}types"
"""A letter for each state, if they are not all text: b(oolean), i(nteger) or s(tring)."""

POSITION = f"{OURS}position"
"""A position that is not in whole pixels."""

UNORIENTED = f"{OURS}unoriented"
"""The parents whose arcs learning could not orient."""
REMEMBERED = f"{OURS}remembered"
"""The parents that a decision was given only because other tools forget."""

MOST_NUMBERS = 100_000_000
"""How many numbers all the tables of a file may have."""

MOST_PARENTS = 60
"""How many parents a full table may have. An array has at most 64 axes."""


@dataclass(slots=True)
class DraftNode:
    """A variable, decision or utility. `line` is that of its table, once it has one."""

    name: str
    line: int
    kind: str = CHANCE
    states: Sequence[Label] = ()
    parents: Sequence[str] = ()
    table: Floats | Table | None = None
    """An array has an axis for each parent and then, for a chance node, one for its states."""
    title: str | None = None
    position: tuple[float, float] | None = None
    finding: Any = None
    remarks: list[str] = field(default_factory=list)
    extras: dict[str, str] = field(default_factory=dict)
    """Our own properties."""
    remembered: int = 0
    """For a writer, how many of a decision's first parents only spell out its memory."""
    file: str | None = None
    """The file that declares it, if that is not the one that was asked for."""
    is_continuous: bool = False

    @property
    def meant_name(self) -> str:
        """Its name in the model."""
        if NAME not in self.extras:
            return self.name
        return read_pairs(self.extras[NAME]).get(self.name, self.name)

    def refusal(self, message: str) -> FormatError:
        """An error at this node's line."""
        return FormatError(message, self.file, self.line)

    def place(self, coordinates: Sequence[str]) -> None:
        """Keep a position, if these are its two numbers."""
        if len(coordinates) == 2 and all(map(is_decimal, coordinates)):
            self.position = float(coordinates[0]), float(coordinates[1])

    def refine_position(self, exact: str) -> None:
        """Take the position that was rounded to pixels, unless the node has been moved since."""
        if rounded := exact and self.position:
            self.place(exact.split())
            if math.dist(rounded, self.position or rounded) > 1:
                self.position = rounded

    def meant_states(self, states: Sequence[Any]) -> Sequence[Any]:
        """Some of its states, as they were before any respelling."""
        if LABELS not in self.extras:
            return states
        meant = read_pairs(self.extras[LABELS])
        return [meant.get(state, state) if isinstance(state, str) else state for state in states]

    def variable(self) -> Variable:
        """The name and states, with the spellings and types that they were saved with."""
        states, types = self.meant_states(self.states), self.extras.get(TYPES, "")
        if types and len(types) == len(states):
            states = list(map(_typed, map(str, states), types))
        try:
            if self.is_continuous:
                return Continuous(self.meant_name)
            return Variable(self.meant_name, states)
        except ModelError as fault:
            raise self.refusal(str(fault)) from None


class Draft:
    """The nodes of a file, in the order declared, and the numbers that await conversion."""

    def __init__(self, separators: str = "") -> None:
        self.nodes: dict[str, DraftNode] = {}
        self.decimals = Decimals(separators)
        self._defined: set[str] = set()
        self._numbers = 0

    def add(self, node: DraftNode) -> DraftNode:
        """Declare a node."""
        if self.nodes.setdefault(node.name, node) is not node:
            raise node.refusal(f"{node.name} is declared twice. Keep one of them.")
        return node

    def find(self, name: str, line: int, file: str | None = None) -> DraftNode:
        """The node that a file refers to on this line."""
        if name not in self.nodes:
            unknown = Labels(self.nodes, are_states=False).nearest(name)
            hint = f" Did you mean {unknown!r}?" if unknown else ""
            raise FormatError(f"{name!r} is used but never declared.{hint}", file, line)
        return self.nodes[name]

    def define(self, name: str, parents: Sequence[str], line: int) -> DraftNode:
        """Give a node its parents, in a format that defines tables apart from declarations."""
        node = self.find(name, line)
        if name in self._defined and (node.kind != DECISION or node.parents != parents):
            raise FormatError(f"{name} has a second table. Keep one of them.", line=line)
        self._defined.add(name)
        node.parents, node.line = parents, line
        return node

    def parents(self, node: DraftNode) -> list[DraftNode]:
        """A node's parents, each of which has states unless both are continuous."""
        parents = [
            self.nodes.get(name) or self.find(name, node.line, node.file) for name in node.parents
        ]
        for parent in parents:
            if parent.kind == UTILITY:
                raise node.refusal(f"The utility {parent.name} cannot be a parent of {node.name}.")
            if parent.is_continuous and not node.is_continuous:
                try:
                    require_discrete_parents(node.name, [parent.variable()])
                except ModelError as fault:
                    raise node.refusal(str(fault)) from None
            if not (parent.states or parent.is_continuous):
                raise parent.refusal(f"{parent.name} has no states. List them.")
        return parents

    def shape(self, node: DraftNode) -> list[int]:
        """The shape of a node's full table, which is counted against the limit.

        A continuous node has a row of numbers for each combination of its discrete parents.
        """
        shape = [len(parent.states) for parent in self.parents(node) if parent.states]
        if len(shape) > MOST_PARENTS:
            raise node.refusal(f"{node.name} has more than {MOST_PARENTS} parents.")
        if node.is_continuous:
            shape.append(len(node.parents) - len(shape) + 2)
        elif node.kind != UTILITY:
            if not node.states:
                raise node.refusal(f"{node.name} has no states. List them.")
            shape.append(len(node.states))
        self._numbers += math.prod(shape)
        if self._numbers > MOST_NUMBERS:
            raise node.refusal(
                f"With the table of {node.name}, the file declares {self._numbers:,} numbers. "
                f"The limit is {MOST_NUMBERS:,}."
            )
        return shape

    def fill(self, node: DraftNode, values: Floats) -> None:
        """Give a node its table, from numbers that have its own states changing fastest."""
        node.table = shaped(node, values, self.shape(node))

    def annotations(self, *remarks: str) -> Annotations:
        """The nodes' findings and notes, with these remarks on the whole model."""
        found = Annotations(note=joined(*remarks))
        for node in self.nodes.values():
            if node.finding is not None:
                found.findings[node.meant_name] = node.meant_states([node.finding])[0]
            if note := joined(*node.remarks):
                found.notes[node.meant_name] = note
        return found


def shaped(node: DraftNode, values: Floats, shape: Sequence[int]) -> Floats:
    """A table's numbers as an array, if there are as many as it needs."""
    if values.size != math.prod(shape):
        raise node.refusal(
            f"The table of {node.name} has {values.size:,} numbers, "
            f"but its states and parents call for {math.prod(shape):,}."
        )
    return values.reshape(shape)


def child_slowest(node: DraftNode, values: Floats, shape: Sequence[int]) -> Floats:
    """As `shaped`, for numbers that have the node's own states changing slowest."""
    return shaped(node, values, [shape[-1], *shape[:-1]]).transpose(*range(1, len(shape)), 0)


def certain(node: DraftNode, results: Sequence[int], shape: Sequence[int]) -> Floats:
    """The table that gives, for each combination of the parents, the state at one position."""
    positions: Any = np.array(results, np.int64)
    return floats(shaped(node, positions, shape[:-1])[..., None] == np.arange(shape[-1]))


def _typed(state: str, letter: str) -> Label:
    if letter == "b" and state in ("True", "False"):
        return state == "True"
    is_integer = letter == "i" and state.removeprefix("-").isdecimal() and len(state) < 4000
    return int(state) if is_integer else state
