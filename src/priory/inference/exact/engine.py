"""One model's plans, and the rule for running them without underflow."""

import copy
import math
from collections import deque
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from priory.core.findings import Findings
from priory.core.numbers import floats
from priory.inference.exact.passes import LOGS, PLAIN, SAFE_TOTAL
from priory.inference.exact.plan import Plan, Workspace, require_feasible, without_underflow
from priory.inference.exact.problem import UNOBSERVED, Problem, restrict
from priory.inference.exact.scaling import log_divisors
from priory.inference.exact.search import best_tree
from priory.inference.factorisation import Factorisation
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import expect_work
from priory.runtime.settings import fits_in_memory, haste

REUSED = 40
"""How many runs a plan that serves any findings is assumed to get."""

_NO_INPUTS = np.empty(0), np.empty((0, 1), np.int64), 0.0
_CACHED_PLANS = 64
_CACHED_BYTES = 5e8
_TRIFLING_BYTES = 1e5


class ForwardPass(NamedTuple):
    """A forward pass, whose workspace is to be given back with `release`."""

    plan: Plan
    workspace: Workspace
    weights: Floats
    codes: Ints
    result: Floats
    log_total: float
    """The logarithm of the result's sum, on the scale of the model and findings as given."""

    def release(self) -> None:
        """Let another question use the workspace."""
        self.plan.idle.append(self.workspace)


class Engine:
    """Plans and runs exact inference for one model."""

    def __init__(self, model: Factorisation) -> None:
        self.variables = model.variables
        self.flat = model.flat
        self.all_factors = np.arange(len(self.flat.value_starts) - 1)
        self.unobserved = np.full(len(self.flat.sizes), UNOBSERVED)
        self._log_divisors = np.empty(0) if len(self.flat.order) else log_divisors(self.flat)
        self.log_scale = math.fsum(self._log_divisors)
        self.known_log_partition = 0.0 if len(self.flat.order) else None
        self.state_starts: list[int] = starts(self.flat.sizes).tolist()
        self._plans: dict[Hashable, Plan] = {}
        self._no_effect = model.no_effect_states

    @cached_property
    def values(self) -> Floats:
        """The factors, scaled so that no sum of their products exceeds 1."""
        return np.exp(self.log_values) if len(self._log_divisors) else self.flat.values

    @cached_property
    def log_values(self) -> Floats:
        """The logarithms of `values`."""
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(self.flat.values)
        if len(self._log_divisors):
            logs -= np.repeat(self._log_divisors, np.diff(self.flat.value_starts))
        return logs

    @cached_property
    def whole(self) -> Plan:
        """The plan that gives every marginal for any findings."""
        expect_work(1500 * len(self.flat.scopes) + 10 * len(self.flat.values))
        inputs = np.arange(len(self.variables))
        problem = restrict(self.flat, self.all_factors, self.unobserved, inputs=inputs)
        return Plan(problem, best_tree(problem, REUSED), wanted=problem.inputs, may_halve=True)

    def with_values(self, values: Floats) -> "Engine":
        """The engine of a Bayesian network with other numbers in its tables. Plans are shared."""
        engine = copy.copy(self)
        with np.errstate(divide="ignore"):
            engine.values, engine.log_values = values, np.log(values)
        return engine

    def states(self, findings: Findings) -> Ints:
        """The observed state of each variable, for slicing."""
        states = self.unobserved.copy()
        for variable, finding in findings.items():
            if isinstance(finding, int):
                states[variable] = finding
                if self._no_effect.get(variable) == finding:  # Then none of its causes acted.
                    states[self.flat.inner[variable]] = finding
        return states

    def plan(self, problem: Problem, *, backward: bool = False, keeps_all: bool = False) -> Plan:
        """A plan for problems of this shape, from the cache if it is there."""
        shape = (problem.variables, problem.groups, problem.scope_starts, problem.scopes)
        key = (
            backward,
            keeps_all,
            *map(np.ndarray.tobytes, (*shape, problem.inputs, problem.kept)),
        )

        def make() -> Plan:
            tree = best_tree(problem, 3 if backward else 1)
            wanted = problem.inputs if backward else problem.inputs[:0]
            return Plan(problem, tree, wanted=wanted, keeps_all=keeps_all, may_halve=backward)

        return self.cached(key, make)

    def cached(self, key: Hashable, make: Callable[[], Plan]) -> Plan:
        """The plan under this key, which is made if the cache does not have it."""
        plan = self._plans.pop(key, None)
        if plan is None:
            plan = make()
            self._make_room(plan.memory_bytes)
        if plan.memory_bytes > _CACHED_BYTES:  # The tree was dear to find, and is small.
            plan.idle = deque(maxlen=0)
        self._plans[key] = plan
        return plan

    def run(
        self, plan: Plan, problem: Problem, findings: Findings, arithmetic: int = PLAIN
    ) -> ForwardPass:
        """Run forward. `PLAIN` arithmetic turns to logarithms if it may have underflowed."""
        require_feasible(plan, None, arithmetic)
        workspace = plan.borrow()

        def forward(in_logs: bool) -> tuple[ForwardPass, float]:
            if in_logs and arithmetic == PLAIN:
                require_feasible(plan, None, LOGS)
            workspace.load(plan, problem, self.log_values if in_logs else self.values, in_logs)
            weights, codes, log_scale = input_weights(plan, findings, in_logs)
            result = workspace.forward(
                plan, weights, codes, arithmetic or (LOGS if in_logs else PLAIN)
            )
            add = np.logaddexp if in_logs else np.add
            total = result.item() if len(result) == 1 else float(add.reduce(result))
            log_total = total if in_logs else math.log(total or SAFE_TOTAL)
            log_total = log_total + log_scale + self.log_scale
            return ForwardPass(plan, workspace, weights, codes, result, log_total), total

        return without_underflow(forward) if arithmetic == PLAIN else forward(True)[0]

    def _make_room(self, needed: float) -> None:
        """Forget the plans that have waited longest, and give back the memory of others."""
        plans = list(self._plans.items())
        for key, _ in plans[: max(0, len(plans) + 1 - _CACHED_PLANS)]:
            self._plans.pop(key, None)
        held = min(needed, _CACHED_BYTES)
        for _, plan in reversed(plans if needed > _TRIFLING_BYTES else []):
            held += plan.memory_bytes if plan.idle else 0
            if held > _CACHED_BYTES or not fits_in_memory(held):
                plan.idle.clear()


def input_weights(plan: Plan, findings: Findings, in_logs: bool) -> tuple[Floats, Ints, float]:
    """The inputs' weights, at most 1; their codes; and the logarithm of what was divided out."""
    if not len(plan.problem.inputs):
        return _NO_INPUTS
    ones, zeros, blank_codes = plan.blank_inputs
    blank, codes = zeros if in_logs else ones, blank_codes.copy()
    weights, places, first, log_scale = blank, plan.input_places, plan.input_starts, 0.0
    for variable, finding in findings.items():
        place = places.get(variable)
        if place is None:
            continue
        if isinstance(finding, int):
            codes[place, 0] = finding
            continue
        given = floats(finding)
        largest = given.max() or 1.0
        log_scale += math.log(largest)
        with np.errstate(divide="ignore"):
            scaled = np.log(given) - math.log(largest) if in_logs else given / largest
        weights = weights.copy() if weights is blank else weights
        weights[first[place] : first[place + 1]] = scaled
    return weights, codes, log_scale


_ENGINES: WeakKeyDictionary[Factorisation, dict[float | None, Engine]] = WeakKeyDictionary()
_KEPT_ENGINES = 4


def engine_of(model: Factorisation) -> Engine:
    """The model's engine, which lives as long as the model does.

    Plans made in haste are worse, so they are kept apart and change no other answer.
    """
    engines, seconds = _ENGINES.get(model) or _ENGINES.setdefault(model, {}), haste.get()
    if (engine := engines.get(seconds)) is None:
        for stale in [key for key in list(engines) if key][:-_KEPT_ENGINES]:
            engines.pop(stale, None)
        engine = engines.setdefault(seconds, Engine(model))
    return engine
