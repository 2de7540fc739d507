"""Beliefs about the interface, carried from step to step in either direction.

Messages are logarithms, so that no state is lost however unlikely it gets. Sums are taken in
plain numbers, and again in logarithms where those may have underflowed.
"""

import math
from typing import NamedTuple

import numpy as np

from priory.data.distinct import Codes
from priory.inference.exact.passes import SAFE_TOTAL
from priory.inference.exact.plan import without_underflow
from priory.runtime.arrays import Flags, Floats, Ints, logarithm
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.dynamic.plans import ADVICE, SliceQuestion, plan_for
from priory.temporal.dynamic.slices import Slice, Slices

_LOG_NORMAL = -690.0  # Above this, a product keeps all its digits.
_LARGEST_MATRIX = 256
_STEP_OVERHEAD = 60_000  # Multiply-adds in the time that Python takes over one step.
_BLOCK_CELLS = 1 << 21
_BLOCK_STEPS = 1 << 15


class Direction(NamedTuple):
    """A way through a slice: forward, from the interface before it to its own, or back."""

    part: Slice
    read: tuple[int, ...]
    source: tuple[int, ...]
    target: tuple[int, ...]


def block_length(model: Slices) -> int:
    """How many steps to take at once."""
    require_memory(min(64 * model.size, 10**30), "The belief carried between slices", ADVICE)
    cells = model.size**2 if model.size <= _LARGEST_MATRIX else 4 * model.size
    return max(1, min(_BLOCK_STEPS, _BLOCK_CELLS // cells))


def first_messages(model: Slices, read: tuple[int, ...], codes: Codes) -> Floats:
    """For each column of codes, log P(interface, readings) at the start of a sequence."""
    columns, rows = _distinct(model.first, read, codes)
    joint, in_logs = _project(
        model.first, SliceQuestion(read, (), model.first.after), codes[:, columns]
    )
    return (joint if in_logs else logarithm(joint))[rows]


def carry(route: Direction, codes: Codes, is_given: Flags, messages: Floats) -> Floats:
    """Fill `messages[t + 1]` from `messages[t]` and `codes[:, t]`, unless it `is_given`.

    Each is made to sum to 1. Gives the logarithm of each sum, which is -inf from the first
    impossible step on.
    """
    part, read, source, target = route
    size, count = messages.shape[1], len(is_given)
    one_step = SliceQuestion(read, (source,), target)
    rows, log_sums = np.full(count, -1), np.full(count, -np.inf)
    weights = np.empty(size)
    moving = np.flatnonzero(~is_given)
    if not len(moving):
        _recur.sized(8 * count * size)(
            np.empty((0, 0, 0)), False, rows, messages, weights, log_sums
        )
        return log_sums
    if size <= _LARGEST_MATRIX and len(moving) > 1:
        # A small interface moves by a matrix, which steps with the same readings share.
        columns, rows[moving] = _distinct(part, read, codes[:, moving])
        whole = SliceQuestion(read, (), (*target, *source))
        stepwise = len(moving) * (plan_for(part, one_step).operations + _STEP_OVERHEAD)
        if len(columns) * plan_for(part, whole).operations + count * size**2 <= stepwise:
            matrices, in_logs = _project(part, whole, codes[:, moving[columns]])
            _recur.sized(count * size * (size + 8))(
                matrices.reshape(-1, size, size), in_logs, rows, messages, weights, log_sums
            )
            return log_sums
    for step in range(count):
        logs = messages[step + 1]
        if not is_given[step]:
            now = slice(step, step + 1)
            result, in_logs = _project(part, one_step, codes[:, now], messages[now])
            logs[:] = result[0] if in_logs else logarithm(result[0])
        if (top := logs.max()) == -np.inf:
            break
        with np.errstate(under="ignore"):
            log_sums[step] = top + math.log(np.exp(logs - top).sum())
        logs -= log_sums[step]
    return log_sums


def _distinct(part: Slice, read: tuple[int, ...], codes: Codes) -> tuple[Ints, Ints]:
    """A step for each distinct row of readings, and which of those each step has."""
    radixes = [len(part.network.variables[v]) + 1 for v in read]
    if math.prod(radixes) >= 2**62 or codes.shape[1] == 1:
        return np.arange(codes.shape[1]), np.arange(codes.shape[1])
    keys = np.zeros(codes.shape[1], np.int64)
    for radix, column in zip(radixes, codes, strict=True):
        keys *= radix
        keys += column
        keys += 1
    narrow = keys.astype(np.min_scalar_type(math.prod(radixes)))  # Narrow keys sort by counting.
    return np.unique(narrow, return_index=True, return_inverse=True)[1:]


def _project(
    part: Slice, question: SliceQuestion, codes: Codes, *log_messages: Floats
) -> tuple[Floats, bool]:
    """Steps by kept states, and whether they had to be logarithms."""
    count = codes.shape[1]
    plan = plan_for(part, question, count)
    workspace = plan.workspace()
    results = np.empty((count, math.prod(len(part.network.variables[v]) for v in question.kept)))

    def project(in_logs: bool) -> tuple[bool, float]:
        for span in spans(count, plan.steps):
            values = plan.values(part, codes[:, span], [m[span] for m in log_messages], in_logs)
            results[span] = plan.run(workspace, values, in_logs)[:, : span.stop - span.start].T
        if (least := results.min()) <= SAFE_TOTAL:
            faintest = sum(logs.min(where=logs > -np.inf, initial=0) for logs in log_messages)
            least = 1 if part.log_floor + faintest > _LOG_NORMAL else least  # Each 0 is truly 0.
        return in_logs, least

    in_logs = without_underflow(project)
    plan.idle.append(workspace)
    return results, in_logs


@lean_kernel
def _recur(
    matrices: Floats, in_logs: bool, rows: Ints, messages: Floats, weights: Floats, log_sums: Floats
) -> None:
    size = len(weights)
    for state in range(size):
        weights[state] = np.exp(messages[0, state])
    for step in range(len(rows)):
        logs, top, total = messages[step + 1], -np.inf, 0.0
        for state in range(size):
            if rows[step] >= 0:
                logs[state] = _log_dot(
                    matrices[rows[step], state], in_logs, weights, messages[step]
                )
            top = max(top, logs[state])
        if top == -np.inf:
            return
        for state in range(size):
            weights[state] = np.exp(logs[state] - top)
            total += weights[state]
        log_sums[step] = top + np.log(total)
        for state in range(size):
            weights[state] /= total
            logs[state] -= log_sums[step]


def _log_dot(row: Floats, in_logs: bool, weights: Floats, log_weights: Floats) -> float:
    total, top = 0.0, -np.inf
    if not in_logs:
        for state in range(len(row)):
            total += row[state] * weights[state]
        if total > SAFE_TOTAL:
            return float(np.log(total))
    total = 0.0
    for state in range(len(row)):
        if log_weights[state] > -np.inf and row[state] > (-np.inf if in_logs else 0.0):
            term = log_weights[state] + (row[state] if in_logs else np.log(row[state]))
            if term > top:
                total, top = total * np.exp(top - term) + 1, term
            else:
                total += np.exp(term - top)
    return float(top + np.log(total)) if total else -np.inf
