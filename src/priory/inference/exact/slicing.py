"""Trading time for memory: hold a few variables at each of their states in turn."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from priory.core.findings import Findings
from priory.inference.exact.anneal import MOVE_COST, WARM, annealed, movable
from priory.inference.exact.engine import Engine, ForwardPass, input_weights
from priory.inference.exact.passes import PLAIN
from priory.inference.exact.plan import ROOMY_BYTES, Plan, require_feasible, seconds_for
from priory.inference.exact.problem import MAXIMISED, SUMMED, UNOBSERVED, Problem
from priory.inference.exact.search import planning_effort
from priory.inference.exact.tree import ENTRY_COST, JOIN, Tree, TreeShape, shaped_tree
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.progress import progress
from priory.runtime.settings import memory_limit, thread_count, time_limit
from priory.runtime.threads import map_threads

R = TypeVar("R")

_OVERHEAD = 1.5e5  # Of starting a slice, and of each of its tables, in multiply-adds.
_TABLE_OVERHEAD = 100
_WAVE_COST = 2e8
_MOST_SWEEPS = 700
_TRIFLING = 1.2
_TOLERABLE = 6  # How much more work may be taken on to save memory that is there.
_LEAST_SAVING = 0.02


class SlicedPlan(NamedTuple):
    """A plan for one slice, in which each held variable has one state."""

    whole: Plan
    each: Plan
    held: Ints
    """The variables that are held, as the problem numbers them."""

    @property
    def size(self) -> int:
        """How many slices there are."""
        return math.prod(self.whole.problem.sizes[self.held].tolist())

    @property
    def cost(self) -> float:
        """The time of all the forward passes, in multiply-adds."""
        tree = self.each.tree
        return self.size * (tree.cost + _OVERHEAD + _TABLE_OVERHEAD * int(tree.nodes.used[0]))

    @property
    def workers(self) -> int:
        """How many can run side by side."""
        room = min(memory_limit(), ROOMY_BYTES)
        return max(1, min(thread_count(), int(room // self.each.memory_bytes)))

    def states(self, number: int) -> Ints:
        """The held variables' states in one slice."""
        return np.array(np.unravel_index(number, self.whole.problem.sizes[self.held]), np.int64)


def slices_of(plan: Plan) -> SlicedPlan | None:
    """How to run a large plan in little memory; None if it is better whole, or cannot be cut."""
    limits = memory_limit(), time_limit()
    if plan.known_slices is None or plan.known_slices[0] != limits:
        plan.known_slices = limits, _cut(plan) if plan.operations < math.inf else None
    return plan.known_slices[1]


def _cut(plan: Plan) -> SlicedPlan | None:
    if seconds_for(plan, plan.tree.cost) > time_limit():
        return None
    room, chosen = min(memory_limit(), ROOMY_BYTES), None
    first_cost = plan.tree.cost if plan.fits else math.inf  # Of the first way that fits.
    for slices in _ever_finer(plan):
        is_late = seconds_for(plan, slices.cost) > time_limit()
        if first_cost < math.inf and (is_late or slices.cost > _TOLERABLE * first_cost):
            break
        if chosen and chosen.each.memory_bytes <= room and slices.cost > _TRIFLING * chosen.cost:
            break
        if slices.each.fits:
            chosen, first_cost = slices, min(first_cost, slices.cost)
        if 2 * slices.each.memory_bytes <= room:  # Two can run side by side.
            return chosen
    if chosen is None:
        return None
    problem, tree = chosen.each.problem, chosen.each.tree
    copy = shaped_tree(problem, TreeShape.of(tree), tree.nodes.axes.shape[1])  # Halving changes it.
    halved = plan.with_tree(problem, copy, may_halve=plan.may_halve)
    return chosen._replace(each=halved) if halved.fits else chosen


def _ever_finer(plan: Plan) -> Iterator[SlicedPlan]:
    """Hold one more variable each time, and anneal the tree for what is left."""
    problem, tree, held = plan.problem, plan.tree, np.empty(0, np.int64)
    is_constrained = MAXIMISED in problem.groups  # A sum cannot be taken outside a maximum.
    may_hold = problem.groups == (MAXIMISED if is_constrained else SUMMED)
    moves = 0.0 if is_constrained else planning_effort(tree.cost, 3) / MOVE_COST / 32
    tree = shaped_tree(problem, TreeShape.of(tree), tree.nodes.axes.shape[1])
    while (variable := _best_to_hold(problem, tree, may_hold, plan.keeps_all)) is not None:
        sizes, held = problem.sizes.copy(), np.append(held, variable)
        sizes[variable] = 1
        problem = problem._replace(sizes=sizes)
        tree = shaped_tree(problem, TreeShape.of(tree), int(tree.nodes.arities.max()))
        if moves:
            is_movable = movable(tree)
            some = min(moves, _MOST_SWEEPS * int(is_movable.sum()))
            other = annealed(problem, tree, is_movable, some, WARM, len(held))
            tree = other if other.cost < tree.cost else tree
        yield (slices := SlicedPlan(plan, plan.with_tree(problem, tree), held))
        moves *= seconds_for(plan, slices.cost) < 2 * time_limit()


def _best_to_hold(problem: Problem, tree: Tree, may_hold: Flags, keeps_all: bool) -> int | None:
    """The variable that saves the most memory for the work that it adds."""
    nodes, count = tree.nodes, len(problem.sizes)
    is_axis = np.arange(nodes.axes.shape[1]) < nodes.arities[:, None]

    def shares(weights: Floats) -> Floats:
        repeated = np.repeat(weights, nodes.arities)
        return np.divide(np.bincount(nodes.axes[is_axis], repeated, count), float(weights.sum()))

    # A join's variables are those of its three tables, and nearly all are in two of them.
    work = nodes.operations / 2
    joins = np.flatnonzero(nodes.sources == JOIN)
    for side in range(2):
        work[nodes.children[joins, side]] += nodes.operations[joins] / 2
    work += ENTRY_COST * nodes.entries
    busy = np.minimum(shares(work) * work.sum() / tree.cost, 1)
    saved = shares(nodes.entries if keeps_all else nodes.entries**2) * (1 - 1 / problem.sizes)
    added = np.log(problem.sizes * (1 - busy) + busy)
    worth = -np.log1p(-saved) / (added + 0.05) * (may_hold & (saved > _LEAST_SAVING))
    return int(worth.argmax()) if worth.any() else None


class SliceRuns:
    """The forward passes of one question, over all its slices, in one arithmetic."""

    def __init__(
        self,
        engine: Engine,
        slices: SlicedPlan,
        problem: Problem,
        findings: Findings,
        arithmetic: int,
    ) -> None:
        whole, self.in_logs = slices.whole, arithmetic != PLAIN
        require_feasible(whole, slices.cost, arithmetic)
        self._engine, self._slices, self._arithmetic = engine, slices, arithmetic
        self._problem = slices.each.problem._replace(bases=problem.bases)
        weights, codes, log_scale = input_weights(whole, findings, self.in_logs)
        self.log_scale = log_scale + engine.log_scale
        self._nothing = -np.inf if self.in_logs else 0.0
        owners, states = _input_slots(whole)
        is_allowed = (codes[owners, 0] == UNOBSERVED) | (codes[owners, 0] == states)
        self._weights = np.where(is_allowed, weights, self._nothing)
        owners, states = _input_slots(slices.each)
        self._slots, self._slot_variables = (
            whole.input_starts[owners] + states,
            problem.inputs[owners],
        )
        self._factors = np.repeat(np.arange(len(problem.bases)), np.diff(problem.scope_starts))
        self._is_held = np.isin(self._slot_variables, slices.held)

    def problem(self, number: int) -> tuple[Problem, Ints]:
        """One slice, and where its inputs' weights lie among those of the whole."""
        problem, states = self._problem, np.zeros(len(self._problem.sizes), np.int64)
        states[self._slices.held] = self._slices.states(number)
        bases = problem.bases.copy()
        np.add.at(bases, self._factors, problem.strides * states[problem.scopes])
        return problem._replace(bases=bases), self._slots + states[self._slot_variables]

    def forward(self, number: int) -> ForwardPass | None:
        """Run one slice, unless a finding rules it out. Its `log_total` is not yet scaled."""
        (problem, slots), plan, engine = self.problem(number), self._slices.each, self._engine
        weights, codes = self._weights[slots], plan.blank_inputs[2]
        if (weights[self._is_held] == self._nothing).any():
            return None
        workspace = plan.borrow()
        values = engine.log_values if self.in_logs else engine.values
        workspace.load(plan, problem, values, self.in_logs)
        result = workspace.forward(plan, weights, codes, self._arithmetic)
        with np.errstate(divide="ignore"):
            total = np.logaddexp.reduce(result) if self.in_logs else np.log(result.sum())
        return ForwardPass(plan, workspace, weights, codes, result, float(total))

    def each(self, read: Callable[[ForwardPass], R]) -> Iterator[tuple[int, float, R]]:
        """For each slice that can occur, in order: its number, its log total, and what is read."""
        slices = self._slices

        def run_some(numbers: range) -> list[tuple[int, float, R]]:
            found = []
            for number in numbers:
                if run := self.forward(number):
                    if run.log_total > -math.inf:
                        found.append((number, run.log_total, read(run)))
                    run.release()
            return found

        size, workers = slices.size, slices.workers
        result_cost = 100 * (slices.each.result.stop - slices.each.result.start)
        step = max(1, min(int(_WAVE_COST / (slices.cost / size + result_cost)), size // workers))
        try:
            with progress("Exact inference", size) as report:
                for first in range(0, size, step * workers):
                    wave = range(first, min(first + step * workers, size))
                    jobs = [wave[start : start + step] for start in range(0, len(wave), step)]
                    for found in map_threads(run_some, jobs):
                        yield from found
                    report(wave.stop)
        finally:
            slices.each.idle.clear()


def _input_slots(plan: Plan) -> tuple[Ints, Ints]:
    """For each weight of the inputs: whose it is, and for which state."""
    sizes = np.diff(plan.input_starts)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - plan.input_starts[owners]
