"""A plan: a tree that is known to fit in memory, laid out, with memory to run it in."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from priory.core.arrays import Floats, Ints, starts
from priory.core.errors import TooLarge
from priory.core.settings import fits_in_memory, memory_limit, require_memory
from priory.display.numbers import format_bytes
from priory.exact import passes
from priory.exact.layout import Layout, Steps, lay_out
from priory.exact.problem import Problem
from priory.exact.search import HOPELESS
from priory.exact.tables import load_tables
from priory.exact.tree import Tree

_ADVICE = (
    "Ask about fewer variables, or estimate the answer with "
    "method=LikelihoodWeighting(n) or method=Gibbs(n)."
)
_STRETCH = 3e8  # Multiply-adds between chances to notice an interrupt.
_NONE = np.empty(0, np.int64)


class Plan:
    """The steps for one problem. The arguments after the tree are those of `lay_out`."""

    def __init__(
        self,
        problem: Problem,
        tree: Tree | None,
        *,
        lanes: int = 1,
        wanted: Ints = _NONE,
        wants_tables: bool = False,
        keeps_all: bool = False,
    ) -> None:
        self.problem = problem
        self._tree = tree
        self.lanes = lanes
        self.wants_tables = wants_tables
        self._options: dict[str, Any] = {
            "wanted": wanted,
            "wants_tables": wants_tables,
            "keeps_all": keeps_all or wants_tables or len(wanted) > 0,
        }
        self.operations = tree.operations * lanes if tree else np.inf
        self.memory_bytes = 8 * lanes * self._entries(tree) if tree else np.inf
        self.idle: list[Workspace] = []

    @property
    def tree(self) -> Tree:
        """The tree, unless the problem is hopeless."""
        if self._tree is None:
            raise TooLarge(
                f"Exact inference needs over {format_bytes(8 * HOPELESS)} of memory for this "
                f"question, and the limit is {format_bytes(memory_limit())}. {_ADVICE}",
                8 * HOPELESS,
                memory_limit(),
            )
        return self._tree

    @property
    def fits(self) -> bool:
        """Whether running it is within the memory limit."""
        return fits_in_memory(self.memory_bytes)

    @cached_property
    def layout(self) -> Layout:
        """The steps."""
        return lay_out(self.problem, self.tree, lanes=self.lanes, **self._options)

    @cached_property
    def input_starts(self) -> Ints:
        """Where each input's weights start, and then how many there are."""
        return starts(self.problem.sizes[self.problem.inputs])

    @cached_property
    def input_places(self) -> dict[int, int]:
        """Which input each variable of the model is, if any."""
        variables = self.problem.variables[self.problem.inputs].tolist()
        return {variable: place for place, variable in enumerate(variables)}

    @cached_property
    def table_sources(self) -> Ints:
        """For each entry of `layout.tables`, its place among the model's values; -1 holds a 1."""
        problem, memory = self.problem, np.empty(self.layout.tables.stop)
        reach = problem.bases.max(initial=0) + (
            problem.strides * problem.sizes[problem.scopes]
        ).max(initial=1)
        load_tables(problem, self.tree, self.layout, np.arange(float(reach)), -1.0, memory)
        return memory[self.layout.tables].astype(np.int64)

    @cached_property
    def stretches(self) -> list[Steps]:
        """The steps, in pieces that each end soon."""
        steps = self.layout.steps
        if self.operations < _STRETCH:
            return [steps]
        done = np.cumsum(self.tree.nodes.operations[steps["node"]]) * self.lanes // _STRETCH
        cuts = [0, *(np.flatnonzero(np.diff(done)) + 1), len(steps)]
        return [steps[start:stop] for start, stop in pairwise(cuts)]

    def borrow(self) -> "Workspace":
        """Memory for one run. Append it to `idle` afterwards, and it will be used again."""
        if self.tree:
            require_memory(self.memory_bytes, "Exact inference for this question", _ADVICE)
        try:
            return self.idle.pop()
        except IndexError:
            return Workspace(self.layout)

    def _entries(self, tree: Tree) -> float:
        if self._options["keeps_all"] or tree.entries < 1e6:
            return tree.entries
        # Memory is reused, and how well is known only from the layout, which is far smaller.
        largest = float(tree.nodes.entries.max())
        is_within_reach = fits_in_memory(8 * largest * self.lanes)
        return self.layout.memory_size / self.lanes if is_within_reach else 2 * largest


class Workspace:
    """The memory of one run of a plan."""

    def __init__(self, layout: Layout) -> None:
        self.memory = np.empty(layout.memory_size)
        self.scratch = np.empty(layout.scratch_size)
        self.in_logs = False
        self._loaded: tuple[Floats, Ints] | None = None

    def load(self, plan: Plan, problem: Problem, values: Floats, in_logs: bool) -> None:
        """Put in the factors of a problem that has the plan's shape, unless they are there."""
        loaded = self._loaded
        if loaded is None or loaded[0] is not values or loaded[1] is not problem.bases:
            self._loaded = None
            load_tables(problem, plan.tree, plan.layout, values, float(not in_logs), self.memory)
            self._loaded, self.in_logs = (values, problem.bases), in_logs

    def forward(self, plan: Plan, weights: Floats, codes: Ints, arithmetic: int) -> Floats:
        """Run forward, and give the result's entries, which the next run overwrites."""
        if len(weights):
            passes.enter.sized(4 * len(weights) * plan.lanes)(
                plan.input_starts, weights, codes, plan.lanes, self.memory, self.in_logs
            )
        kernel = passes.forward.sized(4 * plan.operations)
        for steps in plan.stretches:
            kernel(steps, plan.layout.offsets, self.memory, self.scratch, arithmetic)
        root = plan.layout.addresses[plan.tree.root]
        return self.memory[root : root + int(plan.tree.nodes.entries[plan.tree.root]) * plan.lanes]

    def backward(self, plan: Plan, at_zeros: bool = False) -> None:
        """After `forward`, put the result's derivatives in place of the wanted tables."""
        self.memory[plan.layout.addresses[plan.tree.root]] = not self.in_logs
        if plan.wants_tables:
            self._loaded = None
        kernel = passes.backward.sized(8 * plan.operations)
        for steps in reversed(plan.stretches):
            kernel(steps, plan.layout.offsets, self.memory, self.scratch, self.in_logs, at_zeros)

    def posteriors(self, plan: Plan, weights: Floats, codes: Ints) -> Floats:
        """After `forward`, run backward, and give the inputs' posteriors, end to end."""
        self.backward(plan)
        posteriors = np.empty((len(weights), 1))
        passes.read.sized(8 * len(weights))(
            plan.input_starts, weights, codes, 1, self.memory, self.in_logs, posteriors
        )
        return posteriors.ravel()
