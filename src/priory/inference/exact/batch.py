"""Many cases at once: side by side in vector lanes, and in blocks on threads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.data.distinct import Codes
from priory.inference.exact import passes
from priory.inference.exact.engine import REUSED, Engine, engine_of
from priory.inference.exact.passes import SAFE_TOTAL
from priory.inference.exact.plan import Plan, seconds_for, without_underflow
from priory.inference.exact.problem import UNOBSERVED, restrict
from priory.inference.exact.questions import log_partition
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.exact.search import best_tree
from priory.inference.factorisation import Factorisation
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.settings import fits_in_memory, thread_count
from priory.runtime.threads import map_threads, spans

_CACHE_ENTRIES = 2**16  # A block's tables should stay in the processor's cache.
_JOB_OPERATIONS = 2e7
_JOB_CELLS = 2**17
_NOTHING = np.empty(0)


class _Outcome(NamedTuple):
    log_totals: Floats
    posteriors: Floats
    counts: Floats


class _Batch:
    """A plan that takes a block of cases."""

    def __init__(
        self, model: Factorisation, observed: Sequence[int], targets: Sequence[int], counts: bool
    ) -> None:
        self._engine = engine = engine_of(model)
        self._target_count = len(targets)
        key = ("cases", counts, tuple(targets), tuple(observed))
        self._plan = engine.cached(key, lambda: _plan_cases(engine, observed, targets, counts))
        self._plan.idle.append(self._plan.borrow())  # Refuse now if it is too large.

    def _jobs(self, count: int) -> list[slice]:
        plan = self._plan
        cells = plan.lanes * (len(plan.problem.inputs) + 1)
        blocks = max(1, int(min(_JOB_OPERATIONS / (plan.operations + 1), _JOB_CELLS / cells)))
        is_shared = fits_in_memory(plan.memory_bytes * thread_count())
        return spans(count, blocks * plan.lanes if is_shared else max(count, 1))

    def _run_safely(
        self, codes: Codes, tables: Floats = _NOTHING, repeats: Floats = _NOTHING
    ) -> _Outcome:
        """Run every case. Only those that may have underflowed run again in logarithms."""
        totals, posteriors, counts = self._run(codes, tables, repeats, in_logs=False)
        outcome = _Outcome(np.log(np.maximum(totals, SAFE_TOTAL)), posteriors, counts)

        def mended(in_logs: bool) -> tuple[_Outcome, float]:
            if in_logs:
                doubtful = np.flatnonzero(totals <= SAFE_TOTAL)
                own = repeats[doubtful] if len(tables) else repeats
                again = self._run(codes[:, doubtful], logarithm(tables), own, in_logs=True)
                outcome.log_totals[doubtful], posteriors[:, doubtful] = again[:2]
                counts[:] += again.counts
            return outcome, totals.min(initial=1)

        return without_underflow(mended)

    def _run(self, codes: Codes, tables: Floats, repeats: Floats, in_logs: bool) -> _Outcome:
        plan, engine, count = self._plan, self._engine, codes.shape[1]
        blocks, inputs, layout = -(-count // plan.lanes), len(plan.problem.inputs), plan.layout
        padded = np.full((inputs, blocks * plan.lanes), UNOBSERVED, codes.dtype)
        padded[self._target_count :, :count] = codes
        by_block = padded.reshape(inputs, blocks, plan.lanes).swapaxes(0, 1).astype(np.int64, "C")
        posteriors = np.empty((blocks, plan.input_starts[self._target_count], plan.lanes))
        totals, padded_repeats = np.zeros((2, blocks, plan.lanes))
        padded_repeats.ravel()[: len(repeats)] = repeats
        counts, weights = np.zeros(len(tables)), np.full(plan.input_starts[-1], float(not in_logs))
        workspace, root = plan.borrow(), plan.result.start
        if not len(tables):
            workspace.load(
                plan, plan.problem, engine.log_values if in_logs else engine.values, in_logs
            )
        passes.score.sized(8 * plan.operations * blocks)(
            layout.steps,
            layout.offsets,
            workspace.memory,
            workspace.scratches[0],
            passes.LOGS if in_logs else None,
            root,
            passes.CaseBlocks(plan.input_starts, weights, by_block, totals, posteriors),
            passes.Counting(tables, padded_repeats, counts),
        )
        plan.idle.append(workspace)
        by_state = posteriors.swapaxes(0, 1).reshape(-1, blocks * plan.lanes)
        return _Outcome(totals.ravel()[:count], by_state[:, :count], counts)


class RowScorer(_Batch):
    """The targets' posteriors and the log-likelihood for cases, each with its own blanks."""

    def __init__(
        self, model: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> None:
        super().__init__(model, observed, targets, counts=False)
        self._log_scale = self._engine.log_scale - log_partition(self._engine)
        self.seconds_a_row = seconds_for(self._plan, self._plan.tree.cost)

    def score(self, codes: Codes) -> tuple[Floats, Floats]:
        """Posteriors, as the targets' states by cases, and log-likelihoods.

        An impossible case gets NaN and -inf.
        """
        posteriors = np.empty((self._plan.input_starts[self._target_count], codes.shape[1]))
        log_likelihoods = np.empty(codes.shape[1])

        def score_span(span: slice) -> None:
            log_totals, posteriors[:, span], _ = self._run_safely(codes[:, span])
            log_likelihoods[span] = np.minimum(log_totals + self._log_scale, 0)

        map_threads(score_span, self._jobs(codes.shape[1]))
        return posteriors, log_likelihoods


class RowCounter(_Batch):
    """The E-step for a Bayesian network's structure, under any values of its tables."""

    def __init__(self, model: Factorisation, observed: Sequence[int]) -> None:
        super().__init__(model, observed, (), counts=True)

    def count(self, values: Floats, codes: Codes, repeats: Floats) -> tuple[Floats, Floats]:
        """The expected count of each entry of `values`, and each case's log-likelihood.

        `values` is laid out as the model's `flat.values`, and each case counts `repeats` times.
        An impossible case adds nothing, nor does a table that no observed variable descends from.
        """
        sources = self._plan.table_sources
        tables = np.where(sources < 0, 1.0, values[sources])
        log_likelihoods, totals = np.empty(codes.shape[1]), np.zeros(len(tables))

        def count_span(span: slice) -> Floats:
            log_likelihoods[span], _, counts = self._run_safely(
                codes[:, span], tables, repeats[span]
            )
            return counts

        jobs = self._jobs(codes.shape[1])
        for some in spans(len(jobs), 16 * thread_count()):  # Few jobs' counts are held at once.
            for counts in map_threads(count_span, jobs[some]):
                totals += counts
        expected = np.zeros(len(values))
        expected[sources[sources >= 0]] = totals[sources >= 0]
        return expected, log_likelihoods


def _plan_cases(
    engine: Engine, observed: Sequence[int], targets: Sequence[int], counts: bool
) -> Plan:
    inputs = [*targets, *observed]
    factors = ancestral_factors(engine.flat, inputs)
    problem = restrict(engine.flat, factors, engine.unobserved, inputs=inputs)
    tree = best_tree(problem, 10 * REUSED)
    lanes = 1
    if tree and inputs and tree.entries < 16 * _CACHE_ENTRIES:
        lanes = 16 * int(np.clip(_CACHE_ENTRIES / (16 * tree.entries), 1, 8))
    if tree and not fits_in_memory(8 * lanes * tree.entries * thread_count()):
        lanes = 1
    wanted = problem.inputs[: len(targets)]
    return Plan(problem, tree, lanes=lanes, wanted=wanted, wants_tables=counts)
