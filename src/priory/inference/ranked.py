"""The k likeliest joint states, by splitting what is left around each one found (Lawler, 1972)."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count

from priory.core.findings import Findings, finding_weights
from priory.core.variable import Variable
from priory.runtime.arrays import Ints
from priory.runtime.errors import ImpossibleEvidence
from priory.runtime.progress import progress

Scored = tuple[Ints, float]
"""A state for each variable, and the logarithm of their total with the findings."""


def ranked_by_splitting(
    likeliest: Callable[[Findings], Scored],
    variables: Sequence[Variable],
    findings: Findings,
    k: int,
) -> list[Scored]:
    """The best `k` that are possible, with one call of `likeliest` for each part.

    Part i agrees with a solution on the variables before the ith, and differs from it there.
    """
    free = [v for v, own in enumerate(variables) if not own.is_continuous]
    found: list[Scored] = []
    arrival, best = count(), likeliest(findings)
    waiting = [(-best[1], next(arrival), best, findings)]
    with progress("Finding explanations", k) as show:
        while waiting:
            _, _, (codes, log_total), within = heappop(waiting)
            codes = codes.copy()
            for v, finding in within.items():
                if isinstance(finding, int):
                    codes[v] = finding
            found.append((codes, log_total))
            if len(found) == k:
                break
            held = dict(within)
            for v in [v for v in free if not isinstance(within.get(v), int)]:
                state, size = int(codes[v]), len(variables[v])
                is_chosen = finding_weights(state, size)
                weights = finding_weights(within[v], size) if v in within else is_chosen * 0 + 1
                if (others := weights * (1 - is_chosen)).any():
                    with suppress(ImpossibleEvidence):
                        best = likeliest(part := {**held, v: others})
                        if best[1] > -math.inf:
                            heappush(waiting, (-best[1], next(arrival), best, part))
                held[v] = weights * is_chosen if v in findings else state  # A likelihood stays.
            show(len(found))
    return found
