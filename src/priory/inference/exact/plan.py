"""A plan: a tree that is known to fit in memory, laid out, with memory to run it in."""

import math
from collections import deque
from collections.abc import Callable
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory.inference.exact import passes
from priory.inference.exact.balance import balanced
from priory.inference.exact.layout import Layout, Steps, lay_out
from priory.inference.exact.passes import LOGS, MAXIMA, PLAIN, SAFE_TOTAL
from priory.inference.exact.problem import UNOBSERVED, Problem
from priory.inference.exact.search import HOPELESS, SPEED
from priory.inference.exact.tree import ONES, Tree
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import TooLarge
from priory.runtime.kernel import lean_kernel
from priory.runtime.progress import progress
from priory.runtime.settings import fits_in_memory, memory_limit, require_memory, time_limit
from priory.runtime.threads import map_threads, stop_if_interrupted
from priory.runtime.wording import format_bytes, format_duration

ROOMY_BYTES = 6e8
"""A larger plan is cut into slices even if it fits, where that adds little work."""

FEWER_ADVICE = "Ask for fewer variables at once."
_ESTIMATE_ADVICE = (
    "For an estimate with error bars, ask belief.using(Anytime()), give predict method=Anytime(), "
    "or add --method anytime to the command."
)
_BYTES_TO_ESTIMATE = 1000  # For each entry of an answer.
_SLOWNESS = {PLAIN: 1, LOGS: 8, MAXIMA: 1}
_WORTH_TIMING = 1e6
_WORTH_HALVING = 2e6  # The cost that repays handing work to another thread.
_PIECE = 3e8  # Multiply-adds between chances to notice an interrupt.
_FEW_ENTRIES = 1e6
_KEPT_BYTES = 2e9  # A larger workspace goes back to the system after each run.
_NONE = np.empty(0, np.int64)
R = TypeVar("R")


def without_underflow(run: Callable[[bool], tuple[R, float]]) -> R:
    """Run in plain numbers, and again in logarithms if anything that matters may have been lost.

    `run(in_logs)` gives its result, and the least of the totals that the result rests on.
    """
    result, least = run(False)
    return result if least > SAFE_TOTAL else run(True)[0]


def seconds_for(plan: "Plan", cost: float, arithmetic: int = PLAIN) -> float:
    """About how long the plan's passes take, if going forward has this cost."""
    return (
        cost
        * (3 if plan.goes_backward and arithmetic != MAXIMA else 1)
        * _SLOWNESS[arithmetic]
        / SPEED
    )


def require_feasible(plan: "Plan", cost: float | None, arithmetic: int) -> None:
    """Refuse a question that is past a limit. It runs whole, unless its slices' `cost` is given."""
    if cost is None and plan.operations < _WORTH_TIMING and plan.fits:
        return
    whole = plan.tree.cost if plan.operations < np.inf else np.inf
    seconds = seconds_for(plan, cost or whole, arithmetic)
    if seconds <= time_limit() and (cost or plan.fits) and whole < np.inf:
        return
    limit = memory_limit()
    figures: tuple[float, float] = (min(plan.memory_bytes, 8 * HOPELESS), limit)
    size = f"{'over ' * (whole == np.inf)}{format_bytes(figures[0])}"
    needs = f"needs {size} of memory, and the limit is {format_bytes(limit)}"
    if whole == np.inf:
        reason = needs
    elif seconds <= time_limit():
        reason = f"{needs} (priory.settings.memory_limit, or PRIORY_MEMORY_LIMIT)"
    else:
        takes = f"would take about {format_duration(seconds)}"
        if plan.fits:
            figures = (seconds, time_limit())
        else:
            takes = f"{needs}. In slices it {takes}{'' if cost else ' or more'}"
        reason = (
            f"{takes}, and the time limit is {format_duration(time_limit())} "
            "(priory.settings.time_limit, or PRIORY_TIME_LIMIT)"
        )
    answer = math.prod(plan.problem.sizes[plan.problem.kept].tolist())
    advice = _ESTIMATE_ADVICE if fits_in_memory(_BYTES_TO_ESTIMATE * answer) else FEWER_ADVICE
    raise TooLarge(f"Exact inference for this question {reason}. {advice}", *figures)


class Plan:
    """The steps for one problem, with the options of `lay_out`.

    If it sums every variable and keeps every table, it `may_halve` its tree between two threads.
    """

    is_slice = False

    def __init__(
        self,
        problem: Problem,
        tree: Tree | None,
        *,
        lanes: int = 1,
        wanted: Ints = _NONE,
        wants_tables: bool = False,
        keeps_all: bool = False,
        may_halve: bool = False,
    ) -> None:
        halved = balanced(tree) if may_halve and tree and tree.cost > _WORTH_HALVING else None
        self.threads, tree = (2, halved) if halved else (1, tree)
        self.problem = problem
        self._tree = tree
        self.lanes, self.may_halve = lanes, may_halve
        self.wants_tables = wants_tables
        self.goes_backward = wants_tables or len(wanted) > 0
        self.keeps_all = keeps_all or self.goes_backward
        self._options: dict[str, Any] = {
            "wanted": wanted,
            "wants_tables": wants_tables,
            "keeps_all": self.keeps_all,
        }
        self.operations = tree.operations * lanes if tree else np.inf
        self.memory_bytes = 8 * self._entries(tree) if tree else np.inf
        self.idle: deque[Workspace] = deque(maxlen=64 if self.memory_bytes < _KEPT_BYTES else 0)
        self.known_slices: tuple[object, Any] | None = None
        """The limits that it was last cut for, and the `SlicedPlan`."""

    def with_tree(self, problem: Problem, tree: Tree, may_halve: bool = False) -> "Plan":
        """The plan for one slice, with the same options."""
        plan = Plan(problem, tree, may_halve=may_halve, **self._options)
        plan.is_slice = True
        return plan

    @property
    def tree(self) -> Tree:
        """The tree, unless the problem is hopeless."""
        if self._tree is None:
            raise TooLarge(
                f"Exact inference needs over {format_bytes(8 * HOPELESS)} of memory for this "
                f"question, and the limit is {format_bytes(memory_limit())}.",
                8 * HOPELESS,
                memory_limit(),
            )
        return self._tree

    @property
    def fits(self) -> bool:
        """Whether running it is within the memory limit."""
        return fits_in_memory(self.memory_bytes)

    @property
    def is_large(self) -> bool:
        """Whether it may be better run in slices."""
        return self.memory_bytes > ROOMY_BYTES or not fits_in_memory(self.memory_bytes)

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
    def blank_inputs(self) -> tuple[Floats, Floats, Ints]:
        """With no findings: the inputs' weights, their logarithms, and their codes."""
        count = self.input_starts[-1]
        return np.ones(count), np.zeros(count), np.full((len(self.problem.inputs), 1), UNOBSERVED)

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
    def result(self) -> slice:
        """Where the result lies in memory."""
        root, nodes = self.tree.root, self.tree.nodes
        start = int(self.layout.addresses[root])
        return slice(start, start + int(nodes.entries[root]) * self.lanes)

    @cached_property
    def waves(self) -> list[list[Steps]]:
        """The steps in pieces that each end soon. The pieces of one wave can run side by side."""
        steps = self.layout.steps
        if self.threads == 1:
            return [[piece] for piece in self._pieces(steps)]
        branches = self.tree.nodes.children[self.tree.root]
        middle = 1 + np.flatnonzero(np.isin(steps["node"], branches)).min(initial=len(steps) - 1)
        halves = self._pieces(steps[:-1][:middle]), self._pieces(steps[middle:-1])
        return [*map(list, zip_longest(*halves, fillvalue=steps[:0])), [steps[-1:]]]

    def _pieces(self, steps: Steps) -> list[Steps]:
        if self.operations < _PIECE:
            return [steps]
        done = np.cumsum(self.tree.nodes.operations[steps["node"]]) * self.lanes // _PIECE
        return np.split(steps, np.flatnonzero(np.diff(done)) + 1)

    def borrow(self) -> "Workspace":
        """Memory for one run. Append it to `idle` afterwards, and it will be used again."""
        if self.tree:
            require_memory(self.memory_bytes, "Exact inference for this question")
        try:
            return self.idle.pop()
        except IndexError:
            return Workspace(self.layout, self.threads)

    def _entries(self, tree: Tree) -> float:
        """How many numbers a run holds. For a large one, its far smaller layout tells exactly."""
        if tree.entries < _FEW_ENTRIES:
            return tree.entries * self.lanes
        is_reused = not self.keeps_all
        least = self.lanes * (float(tree.nodes.entries.max()) if is_reused else tree.entries)
        if not fits_in_memory(8 * least):
            return least
        layout = self.layout
        return layout.memory_size + self.threads * layout.scratch_size + len(layout.offsets)


class Workspace:
    """The memory of one run of a plan."""

    def __init__(self, layout: Layout, threads: int = 1) -> None:
        self.memory = np.empty(layout.memory_size)
        self.scratches = [np.empty(layout.scratch_size + 16) for _ in range(threads)]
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
        self._run(passes.forward.sized(4 * plan.operations), plan, plan.waves, arithmetic or None)
        return self.memory[plan.result]

    def backward(self, plan: Plan, at_zeros: bool = False) -> None:
        """After `forward`, put the result's derivatives in place of the wanted tables."""
        self.memory[plan.result.start] = not self.in_logs
        if plan.wants_tables:
            self._loaded = None
        kernel = passes.backward.sized(8 * plan.operations)
        self._run(kernel, plan, plan.waves[::-1], LOGS if self.in_logs else None, at_zeros)

    def posteriors(self, plan: Plan, weights: Floats, codes: Ints) -> Floats:
        """After `forward`, run backward, and give the inputs' posteriors, end to end."""
        self.backward(plan)
        posteriors = np.empty((len(weights), 1))
        passes.read.sized(8 * len(weights))(
            plan.input_starts, weights, codes, 1, self.memory, self.in_logs, posteriors
        )
        return posteriors.ravel()

    def _run(
        self, kernel: Callable[..., None], plan: Plan, waves: list[list[Steps]], *options: object
    ) -> None:
        offsets, memory = plan.layout.offsets, self.memory
        if len(waves) == 1:
            kernel(waves[0][0], offsets, memory, self.scratches[0], *options)
            return

        def run(job: tuple[Steps, Floats]) -> None:
            kernel(job[0], offsets, memory, job[1], *options)

        with progress("Exact inference", len(waves)) as report:
            for done, wave in enumerate(waves):
                stop_if_interrupted()
                map_threads(run, list(zip(wave, self.scratches, strict=False)))
                if not plan.is_slice:
                    report(done)


class _Leaves(NamedTuple):
    """For each node of a tree: the factor that it holds, if any, its axes and its place."""

    sources: Ints
    axes: Ints
    arities: Ints
    addresses: Ints
    sizes: Ints


def load_tables(
    problem: Problem, tree: Tree, layout: Layout, values: Floats, one: float, memory: Floats
) -> None:
    """Copy each factor to its place, in the order of axes that its step wants."""
    counters = np.empty((2, layout.axes.shape[1]), np.int64)
    leaves = _Leaves(
        tree.nodes.sources, layout.axes, layout.arities, layout.addresses, layout.sizes
    )
    _load.sized(min(3 * len(values), 3 * tree.entries))(
        (problem.scope_starts, problem.scopes, problem.strides, problem.bases),
        leaves,
        values,
        one,
        memory,
        counters,
    )


@lean_kernel
def _load(
    factors: tuple[Ints, Ints, Ints, Ints],
    leaves: _Leaves,
    values: Floats,
    one: float,
    memory: Floats,
    counters: Ints,
) -> None:
    scope_starts, scopes, model_strides, bases = factors
    sources, axes, arities, addresses, sizes = leaves
    states, strides = counters[0], counters[1]
    for node in range(len(addresses)):
        factor, arity, address = sources[node], arities[node], addresses[node]
        if factor == ONES:
            for entry in range(sizes[axes[node, 0]] if arity else 1):
                memory[address + entry] = one
        if factor < 0:
            continue
        for axis in range(arity):
            states[axis] = 0
            for entry in range(scope_starts[factor], scope_starts[factor + 1]):
                if scopes[entry] == axes[node, axis]:
                    strides[axis] = model_strides[entry]
        source, axis = bases[factor], 0
        while axis >= 0:
            memory[address] = values[source]
            address, axis = address + 1, arity - 1
            while axis >= 0 and states[axis] == sizes[axes[node, axis]] - 1:
                source -= states[axis] * strides[axis]
                states[axis] = 0
                axis -= 1
            if axis >= 0:
                states[axis] += 1
                source += strides[axis]
