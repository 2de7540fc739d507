"""Backward induction written out as steps for the kernel: multiply two tables, or choose an option.

All the tables lie in one array, whose numbers are called cells here.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

import numpy as np

from priory.decisions import kernel
from priory.decisions.pairing import ADVICE, Pairing, pairings
from priory.decisions.relevance import Outline, Subproblem
from priory.decisions.structure import Scope
from priory.runtime.arrays import Ints
from priory.runtime.settings import require_memory

HEAD = (1.0, 0.0, 0.0)
"""The first cells: a weight of 1 with no utility, which leaves any product as it is."""

_BLOCK = 2_000_000
"""About how many products go into one call of the kernel."""


class Slot(NamedTuple):
    """Where a table lies among the cells. `scope` leaves out what the evidence has fixed."""

    start: int
    scope: Scope
    strides: dict[int, int]
    is_valued: bool


class Choice(NamedTuple):
    """Where a decision's tables lie: its options' values, the best of them, and their regrets."""

    keep: Scope
    options: int
    best: int
    regrets: int


class KernelCall(NamedTuple):
    """One call of the kernel: some entries of some steps, and the scratch space they need."""

    steps: Ints
    start: int
    stop: int
    scratch: int


class Program(NamedTuple):
    """What the kernel runs. Its array starts with `HEAD`, the tables, findings and utilities."""

    rounds: list[list[KernelCall]]
    """Rounds run one after another, and the blocks of one run side by side."""
    axes: Ints
    cells: int
    work: int


_ONE = Slot(0, (), {}, False)
_NOTHING = Slot(0, (), {}, True)


class Builder:
    """Collects the steps of a program."""

    def __init__(self, outline: Outline) -> None:
        self.structure = outline.structure
        self._fixed = {variable: i for i, variable in enumerate(outline.fixed)}
        self._steps: list[tuple[int, ...]] = []
        self._axes: list[int] = []
        self._cells = len(HEAD) + self.structure.starts[-1]
        self._findings = {v: self._allot((v,), False) for v in outline.weighted}
        self.terms = [self._allot(scope, True) for scope in outline.term_scopes]

    def add(self, subproblem: Subproblem) -> Slot:
        """The subproblem's table of weights and expected utilities."""
        return self._forward(subproblem)[0][-1]

    def add_with_each(
        self, subproblem: Subproblem, variables: Sequence[int], offspring: Mapping[int, int]
    ) -> tuple[Slot, int]:
        """The subproblem's table, and where its tables jointly with each variable start.

        One backward pass gives what lies outside each factor, so this costs a few sums in all.
        The `offspring` follow: variables that bear on the rest only through the parent given.
        """
        slots, tree = self._forward(subproblem)
        own = {variable: leaf for leaf, variable in enumerate(subproblem.tables)}
        outside = self._backward(slots, tree, {own[v] for v in variables}, subproblem.keep)
        start = self._cells
        joints = {
            v: self._contract(outside[own[v]], slots[own[v]], (v, *subproblem.keep))
            for v in variables
        }
        for child, parent in offspring.items():
            joints[child] = self._contract(
                joints[parent], self._table(child), (child, *subproblem.keep)
            )
        return slots[-1], start

    def add_over_each_term(self, subproblem: Subproblem) -> list[Slot]:
        """The subproblem's table over each term's scope, from one pass forward and one back."""
        slots, tree = self._forward(subproblem)
        end = len(slots) - len(tree)
        terms = range(end - len(subproblem.terms), end)
        outside = self._backward(slots, tree, set(terms), ())
        return [self._contract(outside[leaf], slots[leaf], slots[leaf].scope) for leaf in terms]

    def choose(self, start: int, situations: int, keep: Scope) -> Choice:
        """Pick among the options of the last variable of `keep`, in each of some situations."""
        options = self.structure.sizes[keep[-1]]
        best, regrets = self._cells, self._cells + 3 * situations
        self._cells = regrets + situations * options
        self._steps.append((kernel.CHOICE, best, start, regrets, 0, 0, 0, 0, situations, options))
        return Choice(keep, start, best, regrets)

    def decide(self, subproblem: Subproblem) -> Choice:
        """Solve a subproblem's decision. Its best value becomes the next term."""
        seen = subproblem.keep[:-1]
        choice = self.choose(self.add(subproblem).start, self.structure.size(seen), subproblem.keep)
        self.terms.append(self._slot(choice.best, seen, True))
        return choice

    def program(self) -> Program:
        """The steps so far, cut into blocks."""
        entries, addends = list(zip(*self._steps, strict=True))[kernel.ENTRIES :]
        require_memory(8 * self._cells + 16 * max(addends), "Solving this decision network", ADVICE)
        steps = np.array(self._steps, np.int64)
        costs = list(map(mul, entries, addends))
        cuts, pending = [0], costs[0]
        for i, cost in enumerate(costs[1:], 1):
            pending += cost
            if pending > _BLOCK:
                cuts.append(i)
                pending = cost
        rounds = []
        for first, last in pairwise([*cuts, len(steps)]):
            most, widest = max(entries[first:last]), max(addends[first:last])
            span = max(4, _BLOCK // 4 // widest) if costs[first] > _BLOCK else most
            room = kernel.MOST_AXES + 2 * widest
            rounds.append(
                [KernelCall(steps[first:last], i, i + span, room) for i in range(0, most, span)]
            )
        return Program(rounds, np.array(self._axes, np.int64), self._cells, sum(costs))

    def _forward(self, subproblem: Subproblem) -> tuple[list[Slot], Sequence[Pairing]]:
        slots = list(map(self._table, subproblem.tables))
        slots += [self._findings[v] for v in subproblem.tables if v in self._findings]
        slots += [self.terms[term] for term in subproblem.terms] or [_NOTHING]
        tree = pairings(self.structure.sizes, [slot.scope for slot in slots], subproblem.keep)
        for left, right, scope in tree:
            slots.append(self._contract(slots[left], _ONE if right < 0 else slots[right], scope))
        return slots, tree

    def _backward(
        self, slots: Sequence[Slot], tree: Sequence[Pairing], wanted: set[int], keep: Scope
    ) -> dict[int, Slot]:
        """The product of all that lies outside each of the wanted leaves."""
        leaves = len(slots) - len(tree)
        for node, (left, right, _) in enumerate(tree, leaves):
            if left in wanted or right in wanted:
                wanted.add(node)
        outside = {len(slots) - 1: _ONE}
        for node, (left, right, _) in reversed(list(enumerate(tree, leaves))):
            for part, other in ((left, right), (right, left)):
                if part in wanted:
                    sibling = _ONE if other < 0 else slots[other]
                    present = {*outside[node].scope, *sibling.scope}
                    scope = present.intersection((*slots[part].scope, *keep))
                    outside[part] = self._contract(outside[node], sibling, tuple(sorted(scope)))
        return outside

    def _table(self, variable: int) -> Slot:
        start = len(HEAD) + self.structure.starts[variable]
        return self._slot(start, self.structure.families[variable], False)

    def _slot(self, start: int, scope: Scope, is_valued: bool) -> Slot:
        free = tuple([variable for variable in scope if variable not in self._fixed])
        return Slot(start, free, self.structure.strides(scope, 3 if is_valued else 1), is_valued)

    def _allot(self, scope: Scope, is_valued: bool) -> Slot:
        slot = self._slot(self._cells, scope, is_valued)
        self._cells += self.structure.size(scope) * (3 if is_valued else 1)
        return slot

    def _contract(self, left: Slot, right: Slot, scope: Scope) -> Slot:
        if right.is_valued:
            left, right = right, left
        out = self._allot(scope, left.is_valued)
        sizes, fixed, a, b = self.structure.sizes, self._fixed, left.strides, right.strides
        others = sorted({*a, *b}.difference(scope))
        summed = [variable for variable in others if variable not in fixed]
        rows = [len(self._axes)]
        for group in (scope, summed, [variable for variable in others if variable in fixed]):
            for v in group:
                if sizes[v] > 1:
                    self._axes += (fixed.get(v, sizes[v]), a.get(v, 0), b.get(v, 0))
            rows.append(len(self._axes))
        tables = (left.is_valued + right.is_valued, out.start, left.start, right.start)
        self._steps.append((*tables, *rows, *map(self.structure.size, (scope, summed))))
        return out
