"""The joins that any good tree makes: each table that lies within another is absorbed by it."""

import math
from collections import deque
from itertools import chain, islice, pairwise

import numpy as np

from priory.inference.exact.order import Order
from priory.inference.exact.problem import KEPT, Problem
from priory.inference.exact.tree import INPUT, JOIN, ONES, Tree, TreeShape, build_tree, shaped_tree
from priory.runtime.arrays import starts

_MOST_HOSTS = 32  # Tables compared for each, so that a variable with many costs no more.


class Simplified:
    """A problem without its variables of one state, and with those joins made."""

    def __init__(self, problem: Problem) -> None:
        self._whole = problem
        self._sizes = problem.sizes.tolist()
        self._is_kept = (problem.groups == KEPT).tolist()
        self._nodes: list[tuple[int, int, int, int]] = []  # A source, a variable, two children.
        self._scopes: dict[int, frozenset[int]] = {}
        self._holders: list[dict[int, None]] = [{} for _ in self._sizes]
        scopes = problem.scopes.tolist()
        for factor, (first, last) in enumerate(pairwise(problem.scope_starts.tolist())):
            self._add((factor, -1, 0, 0), scopes[first:last])
        for variable in problem.inputs.tolist():
            self._add((INPUT, variable, 0, 0), [variable])
        for variable, holders in enumerate(self._holders):
            if len(holders) == 1:  # Only a join can sum a variable.
                self._add((ONES, variable, 0, 0), [variable])
        self._width = max(map(len, self._scopes.values()), default=0)
        self._absorb()
        left = list(self._scopes.values())
        self.problem = problem._replace(
            scope_starts=starts([len(scope) for scope in left]),
            scopes=np.fromiter(chain.from_iterable(map(sorted, left)), np.int64),
            bases=np.zeros(len(left), np.int64),
            inputs=problem.inputs[:0],
        )
        """What is left to plan."""

    def tree(self, order: Order) -> Tree:
        """The whole problem's tree, with the variables that are left eliminated in this order."""
        rest, made, tables = build_tree(self.problem, order), self._nodes.copy(), list(self._scopes)
        numbers: list[int] = []
        sources, children = rest.nodes.sources[: rest.root + 1], rest.nodes.children.tolist()
        for source, (left, right) in zip(sources.tolist(), children, strict=False):
            numbers.append(tables[source] if source >= 0 else len(made))
            if source == JOIN:
                made.append((JOIN, -1, numbers[left], numbers[right]))
            elif source < 0:
                made.append((ONES, -1, 0, 0))
        columns = np.array(made, np.int64)
        sources, variables, pairs = (columns[:, part].copy() for part in (0, 1, slice(2, 4)))
        shape = TreeShape(sources, variables, pairs, np.zeros(len(made), np.int64), numbers[-1])
        return shaped_tree(self._whole, shape, max(self._width, rest.nodes.axes.shape[1]))

    def _add(self, node: tuple[int, int, int, int], scope: list[int]) -> int:
        number = len(self._nodes)
        self._nodes.append(node)
        own = frozenset([v for v in scope if self._sizes[v] > 1 or self._is_kept[v]])
        self._scopes[number] = own
        for variable in own:
            self._holders[variable][number] = None
        return number

    def _absorb(self) -> None:
        scopes, holders = self._scopes, self._holders
        waiting = deque(sorted(scopes, key=lambda table: len(scopes[table])))
        while waiting:
            table = waiting.popleft()
            if not (scope := scopes.get(table)):
                continue
            fewest = min([holders[v] for v in scope], key=len)
            others = islice(fewest, _MOST_HOSTS)
            hosts = [other for other in others if other != table and scope <= scopes[other]]
            if not hosts:
                continue
            host = hosts[0] if len(hosts) == 1 else min(hosts, key=self._entries)
            joined = scopes[host]
            for old in (table, host):
                for variable in scopes.pop(old):
                    del holders[variable][old]
            left = [v for v in joined if holders[v] or self._is_kept[v]]
            waiting.append(self._add((JOIN, -1, table, host), left))

    def _entries(self, table: int) -> int:
        return math.prod([self._sizes[v] for v in self._scopes[table]])
