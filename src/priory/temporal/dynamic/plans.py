"""One slice on the exact engine, for many steps side by side.

The steps are one more variable, which is never summed out. Each step's readings, and the messages
that reach it from the past and the future, are factors that have this variable too.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priory.data.distinct import Codes
from priory.inference.exact.engine import REUSED, engine_of
from priory.inference.exact.passes import LOGS, PLAIN
from priory.inference.exact.plan import Plan, Workspace, without_underflow
from priory.inference.exact.problem import UNOBSERVED, restrict
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.exact.search import HOPELESS, cheapest_tree
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.settings import fits_in_memory, require_memory
from priory.runtime.threads import map_threads, spans
from priory.temporal.dynamic.slices import Slice

ADVICE = "Filter with method=Particles(n), or carry fewer variables from one slice to the next."

_CACHE_ENTRIES = 2**17
_FEW_LANES = 16  # Enough to fill the vector registers, which is worth leaving the cache for.
_ROOM = 512  # Copies of one step's memory, for the lanes of several threads.
_LANES = (1024, 256, 64, 16, 4)
_NO_WEIGHTS, _NO_CODES = np.empty(0), np.empty((0, 1), np.int64)
Messages = dict[tuple[int, ...], Floats]
"""For some variables, the logarithms of their weights, as steps by joint states."""


class SliceQuestion(NamedTuple):
    """What goes into a slice at each step, and what comes out."""

    read: tuple[int, ...]
    """The variables that take a code."""
    messages: tuple[tuple[int, ...], ...] = ()
    """The variables of each table of weights."""
    kept: tuple[int, ...] = ()
    wants_derivatives: bool = False


class SlicePlan(Plan):
    """A question's plan, for `steps` steps at once."""

    def __init__(self, part: Slice, question: SliceQuestion, steps: int) -> None:
        flat = part.network.flat
        sizes, step = np.append(flat.sizes, steps), len(flat.sizes)
        added = [(*scope, step) for scope in (*zip(question.read), *question.messages, ())]
        counts = [math.prod(sizes[list(scope)].tolist()) for scope in added]
        extended = flat._replace(
            sizes=sizes,
            scope_starts=starts([*np.diff(flat.scope_starts), *map(len, added)]),
            scopes=np.concatenate([flat.scopes, *added]),
            value_starts=starts([*np.diff(flat.value_starts), *counts]),
        )
        needed = {*question.kept, *(v for scope in added for v in scope[:-1])}
        factors = np.append(ancestral_factors(flat, sorted(needed)), step + np.arange(len(added)))
        unobserved = np.full(len(sizes), UNOBSERVED)
        problem = restrict(extended, factors, unobserved, kept=(*question.kept, step))
        tree = cheapest_tree(problem, REUSED)
        super().__init__(problem, tree, wants_tables=question.wants_derivatives)
        self.steps = steps
        self.fixed = len(flat.values)
        """How many of the values are the slice's own. The steps' weights follow them."""
        self._rows = sum(counts) // steps
        read_sizes = flat.sizes[list(question.read)]
        self._owners = np.repeat(np.arange(len(read_sizes)), read_sizes)
        self._states = (np.arange(len(self._owners)) - starts(read_sizes)[self._owners])[:, None]

    @cached_property
    def places(self) -> Ints:
        """Where each value lies in memory. A table that is not needed points to the start."""
        sources = self.table_sources
        places = np.zeros(self.fixed + self._rows * self.steps, np.int64)
        places[sources[sources >= 0]] = np.flatnonzero(sources >= 0) + self.layout.tables.start
        return places

    def workspace(self) -> Workspace:
        """Memory for one run. Append it to `idle` afterwards."""
        needed = min(3 * self.memory_bytes, 8 * HOPELESS)
        require_memory(needed, "Exact inference on a slice of this network", ADVICE)
        return self.borrow()

    def values(
        self, part: Slice, codes: Codes, log_messages: Sequence[Floats], in_logs: bool
    ) -> Floats:
        """The slice's numbers, and then each step's weights. Spare steps read nothing."""
        count, row = codes.shape[1], len(self._owners)
        values = np.full(self.fixed + self._rows * self.steps, float(not in_logs))
        values[: self.fixed] = part.log_values if in_logs else part.values
        weights, own = values[self.fixed :].reshape(-1, self.steps), codes[self._owners]
        is_allowed = (own == self._states) | (own == UNOBSERVED)
        weights[:row, :count] = np.where(is_allowed, 0, -np.inf) if in_logs else is_allowed
        with np.errstate(under="ignore"):
            for logs in log_messages:
                weights[row : row + logs.shape[1], :count] = (logs if in_logs else np.exp(logs)).T
                row += logs.shape[1]
        return values

    def run(self, workspace: Workspace, values: Floats, in_logs: bool) -> Floats:
        """The result, as the kept states by steps. It lies in the workspace."""
        # A source of -1 stands for a 1, which is what the last of the values is.
        values.take(self.table_sources, out=workspace.memory[self.layout.tables], mode="wrap")
        workspace.in_logs = in_logs
        result = workspace.forward(self, _NO_WEIGHTS, _NO_CODES, LOGS if in_logs else PLAIN)
        return result.reshape(-1, self.steps)


def plan_for(part: Slice, question: SliceQuestion, steps: int = 1) -> SlicePlan:
    """The plan for a job of this many steps: as many at once as stay in the processor's cache."""
    engine = engine_of(part.network)

    def cached(lanes: int) -> SlicePlan:
        plan = engine.cached((question, lanes), lambda: SlicePlan(part, question, lanes))
        assert isinstance(plan, SlicePlan)
        return plan

    single = cached(1)
    if steps == 1 or not fits_in_memory(_ROOM * single.memory_bytes):
        return single
    in_cache = 8 * _CACHE_ENTRIES / single.memory_bytes
    most = min(2 * steps, max(in_cache, _FEW_LANES) if in_cache >= 1 else 1)
    lanes = next((lanes for lanes in _LANES if lanes <= most), 1)
    return single if lanes == 1 else cached(lanes)


def marginals(
    part: Slice, read: tuple[int, ...], codes: Codes, messages: Messages, wanted: Sequence[int]
) -> Floats:
    """The states of the wanted variables, by steps."""
    order = (*wanted, *(v for v in read if v not in wanted))
    rows = {variable: row for row, variable in enumerate(order)}
    padded = np.full((len(order), codes.shape[1]), -1, codes.dtype)
    padded[[rows[v] for v in read]] = codes
    plan = plan_for(part, SliceQuestion(order, tuple(messages), (), True), codes.shape[1])
    sizes = part.network.flat.sizes[list(wanted)]
    bounds = starts(sizes)
    out = np.empty((bounds[-1], codes.shape[1]))
    entries = slice(plan.fixed, plan.fixed + len(out) * plan.steps)

    def fill(span: slice) -> None:
        shares = _shares(part, plan, padded, messages, span, entries).reshape(len(out), -1)
        out[:, span] = shares[:, : span.stop - span.start]

    jobs = spans(codes.shape[1], plan.steps)
    if plan.steps > 1:
        map_threads(fill, jobs)
    else:  # The plan is large, so one copy of its memory is enough.
        list(map(fill, jobs))
    for start, size in zip(bounds.tolist(), sizes.tolist(), strict=False):
        own = out[start : start + size]
        own /= own.sum(axis=0)  # So that a state that was read has exactly 1.
    return out


def expected_counts(part: Slice, read: tuple[int, ...], codes: Codes, messages: Messages) -> Floats:
    """How often each of the slice's values was used, over these steps."""
    plan = plan_for(part, SliceQuestion(read, tuple(messages), (), True), codes.shape[1])
    counts, sources = np.zeros(plan.fixed), plan.table_sources
    used = sources[(sources >= 0) & (sources < plan.fixed)]
    for span in spans(codes.shape[1], plan.steps):
        counts[used] += _shares(part, plan, codes, messages, span, used)
    return counts


def _shares(
    part: Slice,
    plan: SlicePlan,
    codes: Codes,
    messages: Messages,
    span: slice,
    entries: Ints | slice,
) -> Floats:
    """Some of the plan's values, each times the derivative of the steps' log-likelihood by it."""
    workspace, count = plan.workspace(), span.stop - span.start

    def forward(in_logs: bool) -> tuple[tuple[Floats, Floats, bool], float]:
        values = plan.values(part, codes[:, span], [m[span] for m in messages.values()], in_logs)
        (totals,) = plan.run(workspace, values, in_logs)
        return (values, totals, in_logs), totals[:count].min()

    values, totals, in_logs = without_underflow(forward)
    # The backward pass gives the first step the weight 1, so the others are set against it.
    first = totals[0]
    totals[:count] = first - totals[:count] if in_logs else first / totals[:count]
    totals[count:] = -np.inf if in_logs else 0
    workspace.backward(plan)
    derivatives = workspace.memory.take(plan.places[entries])
    plan.idle.append(workspace)
    with np.errstate(under="ignore"):
        if in_logs:
            derivatives = np.exp(derivatives + values[entries] - first)
        else:
            derivatives *= values[entries]
            derivatives /= first
    return derivatives
