"""The same sweep on logarithms, for sequences on which plain arithmetic would lose a state."""

from typing import Any

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.kernel import kernel
from priory.temporal.hmm.scaled import COUNT, FILTER, SCORE, STORE

_NEGLIGIBLE = -50.0  # A term this far below the largest changes no bit of a sum.
_UNDERFLOWS = -746.0


@kernel
def log_sweep(
    matrix: Floats,
    table: Floats,
    offsets: Floats,
    codes: Any,
    firsts: Ints,
    lengths: Ints,
    direction: int,
    task: int,
    resumes: bool,
    count_from: int,
    carried: Floats,
    log_totals: Floats,
    out: Floats,
    pairs: Floats,
) -> int:
    """As `scaled_sweep`, but `matrix`, `table`, `carried` and stored predictions are logarithms.

    `pairs` gathers the expected transitions in full. Gives the first impossible step, or -1.
    """
    n = len(matrix)
    previous, predicted, nothing = np.empty(n), np.empty(n), np.zeros(n)
    impossible = -1
    for run in range(len(lengths)):
        belief = carried[run]
        for step in range(lengths[run]):
            t = firsts[run] + (step if direction > 0 else lengths[run] - 1 - step)
            code = int(codes[t])
            for j in range(n):
                previous[j] = belief[j]
                predicted[j] = _log_dot(matrix[j], belief) if resumes or step else belief[j]
            total = _log_dot(predicted, table[code])
            overlap = 0.0
            if total > -np.inf:
                for j in range(n):
                    belief[j] = predicted[j] + table[code, j] - total
                if task not in (SCORE, FILTER, STORE):
                    overlap = _log_dot(belief, out[t])
            if total == -np.inf or overlap == -np.inf:
                impossible = t if impossible < 0 else min(impossible, t)
                break
            log_totals[run] += total + offsets[code]
            if task == SCORE:
                continue
            stored = nothing if task == FILTER else out[t]
            for j in range(n):
                if task == COUNT and step >= count_from:
                    after = table[code, j] + stored[j] - total - overlap
                    _add_pairs(matrix[j], previous, after, pairs[j])
                is_stored = task == STORE
                out[t, j] = predicted[j] if is_stored else np.exp(belief[j] + stored[j] - overlap)
    return impossible


def _log_dot(left: Floats, right: Floats) -> float:
    top = -np.inf
    for i in range(len(left)):
        top = max(top, left[i] + right[i])
    if top == -np.inf:
        return top
    total = 0.0
    for i in range(len(left)):
        term = left[i] + right[i] - top
        if term > _NEGLIGIBLE:
            total += np.exp(term)
    return top + float(np.log(total))


def _add_pairs(into: Floats, previous: Floats, after: float, pairs: Floats) -> None:
    for i in range(len(into)):
        term = previous[i] + into[i] + after
        if term > _UNDERFLOWS:
            pairs[i] += np.exp(term)
