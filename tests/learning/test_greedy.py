"""The changes to a graph that no ordering limits."""

import numpy as np

from priory.data.examples import Examples
from priory.learning.structure.greedy import add_greedily, drop_weak_parents
from priory.learning.structure.parents import (
    Constraints,
    new_chooser,
    span_of,
    start_families,
    toggled,
)
from priory.learning.structure.scores import Criterion, FamilyScores, score_family


@np.errstate(over="ignore")  # Counting bits wraps round, as it does in a kernel.
def test_weak_arcs_do_not_bar_a_stronger_one():
    """The weak arcs B -> C -> A would close a cycle with the strong A -> B."""
    a, b, c = range(3)
    random = np.random.default_rng(0)
    codes = random.integers(2, size=(3, 100), dtype=np.int8)
    codes[b] = codes[a] ^ (random.random(100) < 0.1)
    scores = FamilyScores(Examples(codes, None), np.array([2, 2, 2]), Criterion(price=0.001))
    constraints = Constraints([0] * 3, [1 << b, 0, 0], 2)
    chooser = new_chooser(scores.scorer, score_family.source, lambda *_: 1, [], constraints, 100)
    start_families(chooser, families := np.empty(3, np.int64))
    families[c], families[a] = toggled(chooser, families[c], b), toggled(chooser, families[a], c)

    def grown_parents_of_b():
        add_greedily(
            chooser, families, np.array([b, c, a]), np.empty(3, bool), np.empty((2, 3), np.int64)
        )
        return chooser.parents[span_of(chooser, families[b])]

    assert a not in grown_parents_of_b()
    drop_weak_parents(chooser, families)
    assert a in grown_parents_of_b()
