"""What a slice believes at each step, once the messages that reach it are known."""

from collections.abc import Sequence

import numpy as np

from priory.data.distinct import Codes
from priory.inference.exact.passes import SAFE_TOTAL
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.threads import map_threads, spans
from priory.temporal.dynamic.plans import SlicePlan, SliceQuestion, plan_for
from priory.temporal.dynamic.slices import Slice

Messages = dict[tuple[int, ...], Floats]
"""For some variables, the logarithms of their weights, as steps by joint states."""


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
    for in_logs in (False, True):
        values = plan.values(part, codes[:, span], [m[span] for m in messages.values()], in_logs)
        (totals,) = plan.run(workspace, values, in_logs)
        if in_logs or totals[:count].min() > SAFE_TOTAL:
            break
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
