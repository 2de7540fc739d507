"""`learn`: a network's structure and tables from data."""

from collections.abc import Sequence
from typing import Any, Unpack

from priory.data.columns import Bins, States
from priory.data.frame_types import Missing, TableOptions
from priory.learning.fitting import FittedNet
from priory.learning.structure.learner import Arcs, Learner, LearnOptions, Tiers


def learn(
    frame: Any,
    score: str = "bic",
    required: Arcs = None,
    forbidden: Arcs = None,
    max_parents: int | None = None,
    seed: int | None = 0,
    *,
    tiers: Tiers = None,
    method: str = "search",
    target: str | None = None,
    variables: Sequence[str] | None = None,
    effort: float = 1,
    equivalent_sample_size: float = 1,
    alpha: float | None = None,
    pseudo_count: float | None = None,
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    **reading: Unpack[TableOptions],
) -> FittedNet:
    """The network with the best `score` found, with its tables fitted.

    `score` is "bic", "aic", "bdeu", or "sparse" for the fewest wrong arcs.
    `required` and `forbidden` are arcs (parent, child), and no arc runs back to an earlier one of
    the `tiers`. `method` is "search"; "pc" for tests of independence at the level `alpha` (0.01);
    "chow-liu" for a tree, whose root may be given as `target`; or "tan" for a tree-augmented
    `NaiveBayes`. `effort` multiplies the length of the search.
    `variables` picks columns. The rest are `fit`'s, but the tables are smoothed by default, so
    that nothing unseen is impossible.
    """
    options = LearnOptions(
        score=score,
        required=required,
        forbidden=forbidden,
        max_parents=max_parents,
        seed=seed,
        tiers=tiers,
        method=method,
        target=target,
        variables=variables,
        effort=effort,
        equivalent_sample_size=equivalent_sample_size,
        alpha=alpha,
        pseudo_count=pseudo_count,
        weights=weights,
        missing=missing,
        states=states,
        bins=bins,
    )
    return Learner(frame, options, **reading).network()
