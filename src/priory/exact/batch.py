"""Many cases at once: side by side in vector lanes, and in blocks on threads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats
from priory.core.network import Factorisation
from priory.core.settings import fits_in_memory, thread_count
from priory.core.threads import map_threads, spans
from priory.exact import passes
from priory.exact.engine import REUSED, SAFE_TOTAL, Engine, engine_of
from priory.exact.plan import Plan
from priory.exact.problem import UNOBSERVED, restrict
from priory.exact.questions import log_partition
from priory.exact.relevance import ancestral_factors
from priory.exact.search import cheapest_tree

Codes = NDArray[np.signedinteger[Any]]

_CACHE_ENTRIES = 2**16  # A block's tables should stay in the processor's cache.
_JOB_OPERATIONS = 2e7
_JOB_CELLS = 2**17


class RowScorer:
    """The targets' posteriors and the log-likelihood for cases, each with its own blanks."""

    def __init__(
        self, model: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> None:
        self._engine = engine = engine_of(model)
        self._target_count = len(targets)
        key = ("rows", tuple(targets), tuple(observed))
        self._plan = engine.cached(key, lambda: _plan_rows(engine, observed, targets))
        self._plan.idle.append(self._plan.borrow())  # Refuse now if it is too large.
        self._log_scale = engine.log_scale - log_partition(engine)

    def score(self, codes: Codes) -> tuple[Floats, Floats]:
        """Posteriors, as the targets' states by cases, and log-likelihoods.

        `codes` is the observed variables by cases. An impossible case gets NaN and -inf.
        """
        plan, count = self._plan, codes.shape[1]
        posteriors = np.empty((plan.input_starts[self._target_count], count))
        log_likelihoods = np.empty(count)

        def score_span(span: slice) -> None:
            shares, totals = self._run(codes[:, span], in_logs=False)
            doubtful = np.flatnonzero(totals <= SAFE_TOTAL)
            logs = np.log(np.maximum(totals, SAFE_TOTAL))
            if len(doubtful):
                again = codes[:, span][:, doubtful]
                shares[:, doubtful], logs[doubtful] = self._run(again, in_logs=True)
                shares[:, logs == -np.inf] = np.nan
            posteriors[:, span] = shares
            log_likelihoods[span] = np.minimum(logs + self._log_scale, 0)

        cells = plan.lanes * (len(plan.problem.inputs) + 1)
        blocks = max(1, int(min(_JOB_OPERATIONS / (plan.operations + 1), _JOB_CELLS / cells)))
        is_shared = fits_in_memory(plan.memory_bytes * thread_count())
        map_threads(score_span, spans(count, blocks * plan.lanes if is_shared else max(count, 1)))
        return posteriors, log_likelihoods

    def _run(self, codes: Codes, in_logs: bool) -> tuple[Floats, Floats]:
        plan, engine, count = self._plan, self._engine, codes.shape[1]
        blocks, inputs = -(-count // plan.lanes), len(plan.problem.inputs)
        padded = np.full((inputs, blocks * plan.lanes), UNOBSERVED, codes.dtype)
        padded[self._target_count :, :count] = codes
        by_block = padded.reshape(inputs, blocks, plan.lanes).swapaxes(0, 1).astype(np.int64, "C")
        posteriors = np.empty((blocks, plan.input_starts[self._target_count], plan.lanes))
        totals = np.empty((blocks, plan.lanes))
        workspace = plan.borrow()
        workspace.load(plan, plan.problem, engine.log_values if in_logs else engine.values, in_logs)
        passes.score.sized(8 * plan.operations * blocks)(
            *(plan.layout.steps, plan.layout.offsets, workspace.memory, workspace.scratch, in_logs),
            *(plan.input_starts, np.full(plan.input_starts[-1], float(not in_logs))),
            *(plan.layout.addresses[plan.tree.root], by_block, posteriors, totals),
        )
        plan.idle.append(workspace)
        by_state = posteriors.swapaxes(0, 1).reshape(-1, blocks * plan.lanes)
        return by_state[:, :count], totals.ravel()[:count]


def _plan_rows(engine: Engine, observed: Sequence[int], targets: Sequence[int]) -> Plan:
    inputs = [*targets, *observed]
    factors = ancestral_factors(engine.flat, inputs)
    problem = restrict(engine.flat, factors, engine.unobserved, inputs=inputs)
    tree = cheapest_tree(problem, 10 * REUSED)
    lanes = 1
    if tree and inputs and tree.entries < 16 * _CACHE_ENTRIES:
        lanes = 16 * int(np.clip(_CACHE_ENTRIES / (16 * tree.entries), 1, 8))
    if tree and not fits_in_memory(8 * lanes * tree.entries * thread_count()):
        lanes = 1
    return Plan(problem, tree, lanes=lanes, wanted=problem.inputs[: len(targets)])
