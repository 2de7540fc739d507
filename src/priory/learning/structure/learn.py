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
    """The network with the best score found, with its tables fitted.

    Args:
        frame: A frame, a mapping of columns, or the path of a table.
        score: "bic", "aic", "bdeu", or "sparse" for the fewest wrong arcs.
        required: Arcs that must be there, as (parent, child).
        forbidden: Arcs that must not be there, as (parent, child).
        max_parents: The most for any variable. By default 12, or 100 among 16 or more variables
            that are all continuous.
        seed: Of the search's random choices, and of the draws that fill in blanks.
        tiers: Lists of names, earliest first. No arc runs back to an earlier tier.
        method: "search"; "pc" for tests of independence; "chow-liu" for a tree; or "tan" for a
            tree-augmented `NaiveBayes`.
        target: The class for "tan", or the root for "chow-liu".
        variables: The columns to use. By default, all but identifiers and empty ones.
        effort: Multiplies the length of the search.
        equivalent_sample_size: How many cases the prior of "bdeu" is worth.
        alpha: The level of the tests of "pc", by default 0.01.
        pseudo_count: Added to the count of every cell. By default it is ½, or more where
            cross-validation favours that, so that nothing unseen is impossible. 0 gives plain
            ratios.
        weights: A column's name, or a number for each row: how many cases it stands for.
        missing: The cells that mean "not observed", in place of the usual ones.
        states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
        bins: A number of bins for every measurement or, for some columns, a number or the edges.
        **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.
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
