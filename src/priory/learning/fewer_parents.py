"""What to believe of a row that no case shows: the estimate from fewer parents."""

import numpy as np

from priory.core.rows import rows_from_counts
from priory.runtime.arrays import Floats


def from_fewer_parents(counts: Floats, one_case: float = 1.0) -> Floats:
    """For each row of a table of counts, its estimate from all parents but the least telling.

    Parents are taken in from the most telling on. At each stage the estimate so far counts as
    one case, so it stands wherever the data runs out, and a lone case rules nothing out.
    """
    size, parents = counts.shape[-1], range(counts.ndim - 1)
    order = sorted(parents, key=lambda axis: -round(_information(counts, axis), 9))
    stages = [counts]
    for axis in reversed(order):
        stages.append(stages[-1].sum(axis, keepdims=True))
    rows = rows_from_counts(stages[-1], np.full(stages[-1].shape, 1 / size))
    for stage in stages[-2:0:-1]:
        rows = (stage + one_case * rows) / (stage.sum(-1, keepdims=True) + one_case)
    return np.broadcast_to(rows, counts.shape)


def _information(counts: Floats, axis: int) -> float:
    """The mutual information of the variable and one parent."""
    joint = counts.sum(tuple(other for other in range(counts.ndim - 1) if other != axis))
    apart, seen = np.outer(joint.sum(1), joint.sum(0)), joint > 0
    total = joint.sum()
    return float(joint[seen] @ np.log(joint[seen] * total / apart[seen]) / (total or 1))
