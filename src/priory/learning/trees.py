"""Chow-Liu trees, and tree-augmented naive Bayes."""

import numpy as np

from priory.learning.parents import TIE
from priory.learning.scores import FamilyScores


def spanning_tree(scores: FamilyScores, root: int, target: int | None = None) -> list[int]:
    """Each variable's set of parents in the tree of greatest mutual information (Prim).

    With a `target`, that is a parent of all the others, and the information is conditional on it.
    """
    count = len(scores.sizes)
    shared = 0 if target is None else 1 << target
    parents = [0 if variable == target else shared for variable in range(count)]
    is_outside = np.arange(count) != target
    best, nearest = np.full(count, -np.inf), np.zeros(count, int)
    newest = root
    while True:
        is_outside[newest] = False
        if not is_outside.any():
            return parents
        gains = np.round((scores.with_each(newest, shared) - scores.of(newest, shared)) / TIE)
        nearest[gains > best] = newest
        best = np.maximum(best, gains)
        newest = int(np.where(is_outside, best, -np.inf).argmax())
        parents[newest] |= 1 << int(nearest[newest])
