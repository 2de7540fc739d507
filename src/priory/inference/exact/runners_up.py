"""The k likeliest joint states from one pass of maxima.

After that pass, each variable's bucket says exactly what is lost by each state other than its
best. So the best solution that first leaves a known one at some variable is known without a search.
"""

import math
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, finding_weights, weighted
from priory.core.reshaping import MOST_EXPANDED
from priory.inference.exact.determined import is_determined
from priory.inference.exact.engine import Engine, engine_of
from priory.inference.exact.problem import UNOBSERVED, restrict
from priory.inference.exact.questions import contradiction
from priory.inference.factorisation import Factorisation, Network
from priory.inference.ranked import Scored
from priory.runtime.arrays import Floats, Ints, logarithm
from priory.runtime.settings import require_memory


class _LogTerm(NamedTuple):
    """Logarithms over variables, of which the last is eliminated first."""

    scope: list[int]
    logs: Floats


def runners_up(model: Factorisation, findings: Findings, k: int) -> list[Scored] | None:
    """The best `k` that are possible, or None if a large noisy table has to be summed over."""
    if (engine := _engine_of_maxima(model)) is None:
        return None
    states = engine.states(findings)
    buckets, best = _eliminate(engine, findings, states)
    if best == -math.inf:
        raise contradiction(engine, findings)
    order, arrival = list(buckets)[::-1], count()
    found: list[Scored] = []
    # Each entry leaves a solution at a place in the order, by a state; the rest is then greedy.
    waiting = [(-best, next(arrival), states, -1, 0)]
    while waiting and len(found) < k:
        cost, _, origin, start, state = heappop(waiting)
        codes = origin.copy()
        if start >= 0:
            codes[order[start]] = state
        for place, v in enumerate(order[start + 1 :], start + 1):
            logs = sum(term.logs[tuple(codes[term.scope[:-1]])] for term in buckets[v])
            codes[v] = np.argmax(logs)
            for other, loss in enumerate((np.max(logs) - logs).tolist()):
                if other != codes[v] and loss < math.inf:
                    heappush(waiting, (cost + loss, next(arrival), codes, place, other))
        found.append((codes, -cost))
        if len(waiting) > 2 * k:
            waiting = sorted(waiting)[:k]
    return found


def _engine_of_maxima(model: Factorisation) -> Engine | None:
    """An engine whose inner variables all follow from the declared ones."""
    flat = model.flat
    noisy = {v for v, own in flat.inner.items() if not all(is_determined(flat, i) for i in own)}
    if not noisy:
        return engine_of(model)
    assert isinstance(model, Network)
    if any(math.prod(model.tables[v].shape) > MOST_EXPANDED for v in noisy):
        return None
    return engine_of(Network(t.in_full() if v in noisy else t for v, t in enumerate(model.tables)))


def _eliminate(
    engine: Engine, findings: Findings, states: Ints
) -> tuple[dict[int, list[_LogTerm]], float]:
    """Each free variable's terms, in the order of elimination; and the best log total."""
    flat, sizes = engine.flat, engine.flat.sizes
    problem = restrict(flat, np.arange(len(flat.value_starts) - 1), states)
    order = problem.variables[engine.plan(problem).tree.order].tolist()
    rank = {v: place for place, v in enumerate(order)}
    buckets: dict[int, list[_LogTerm]] = {v: [] for v in order}
    constants = []

    def file(scope: list[int], logs: Floats) -> None:
        if not scope:
            constants.append(float(logs))
            return
        axes = sorted(range(len(scope)), key=lambda axis: -rank[scope[axis]])
        buckets[scope[axes[-1]]].append(_LogTerm([scope[i] for i in axes], logs.transpose(axes)))

    scopes = np.split(flat.scopes, flat.scope_starts[1:-1])
    arrays = np.split(logarithm(flat.values), flat.value_starts[1:-1])
    for scope, logs in zip(scopes, arrays, strict=True):
        where = [slice(None) if state == UNOBSERVED else state for state in states[scope].tolist()]
        file(scope[states[scope] == UNOBSERVED].tolist(), logs.reshape(sizes[scope])[tuple(where)])
    for v in weighted(findings):
        file([v], logarithm(finding_weights(findings[v], sizes[v])))
    held = 0
    for terms in buckets.values():
        joined = sorted({v for term in terms for v in term.scope}, key=rank.__getitem__)[::-1]
        shape = sizes[joined].tolist()
        held += math.prod(shape[:-1])
        require_memory(8 * (held + math.prod(shape)), "These explanations", "Give more findings.")
        total = np.zeros(shape)
        for own, logs in terms:
            total += logs.reshape([sizes[v] if v in own else 1 for v in joined])
        file(joined[:-1], total.max(axis=-1))
    return buckets, math.fsum(constants)
