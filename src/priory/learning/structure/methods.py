"""Learning a graph from cases: the constraints, the choice of search, and structural EM."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.core.numbers import read_count
from priory.core.variable import Names
from priory.data.cell_moments import CellMoments
from priory.data.examples import Examples
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.graphs.partly_directed import PartlyDirectedGraph
from priory.learning.structure.completion import Completion
from priory.learning.structure.gaussian_search import search_gaussian
from priory.learning.structure.mixed_scores import (
    MOST_SLOPES,
    MixedScores,
    gaussian_price,
    most_slopes,
)
from priory.learning.structure.parents import TIE, Constraints
from priory.learning.structure.pc import ALPHA, pc
from priory.learning.structure.scores import (
    MOST_PARENTS,
    Criterion,
    FamilyScores,
    Scores,
    as_set,
    members,
)
from priory.learning.structure.search import search
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError, TooLarge
from priory.runtime.progress import progress
from priory.runtime.settings import require_memory

METHODS = ("search", "chow-liu", "tan", "pc")

_KICKS_A_VARIABLE = 2
_ROUNDS, _SWEEPS = 12, 4
_WORTH_COMPILING = 16  # Continuous variables.


_Gathered = tuple[list[Examples], Ints]


class Task(NamedTuple):
    """What kind of structure to look for."""

    method: str
    constraints: Constraints
    target: int | None
    effort: float
    seed: int
    alpha: float = ALPHA


def one_of(choices: Sequence[str], given: object, what: str) -> str:
    """The choice that a user means."""
    labels = Labels(choices, are_states=False)
    position = labels.find(given)
    if position is None:
        raise labels.unknown(given, what)
    return choices[position]


def read_constraints(
    names: Names, required: Any, forbidden: Any, limit: Any, tiers: Sequence[Sequence[str]] = ()
) -> Constraints:
    """Arcs, tiers and a limit on parents as the user gave them, checked against each other."""
    most = MOST_SLOPES if limit is None else read_count(limit, "max_parents")
    must, must_not = _parent_sets(names, required), _parent_sets(names, forbidden)
    later = 0
    for tier in map(names.indexes, reversed(tiers)):
        for v in tier:
            if must[v] & later:
                arc = f"{names.labels[members(must[v] & later)[0]]} -> {names.labels[v]}"
                raise ModelError(f"The required arc {arc} runs back to an earlier tier. Drop it.")
            must_not[v] |= later
        later |= as_set(tier)
    for name, own, banned in zip(names.labels, must, must_not, strict=True):
        if own & banned:
            arc = f"{names.labels[members(own & banned)[0]]} -> {name}"
            raise ModelError(f"The arc {arc} is both required and forbidden. Keep one of them.")
        if (count := own.bit_count()) > MOST_PARENTS:
            message = f"{name} has {count} required parents, and a search allows {MOST_PARENTS}."
            raise TooLarge(f"{message} Require fewer, or use fit.", count, MOST_PARENTS)
        if count > most:
            raise ModelError(f"{name} has {count} required parents. Raise max_parents from {most}.")
    graph_of(names, must)  # It refuses a cycle.
    return Constraints(must, must_not, min(most, MOST_SLOPES))


def read_tiers(names: Names, tiers: Any) -> list[list[str]]:
    """The names in each tier, earliest first."""
    if isinstance(tiers, str | Set | Mapping) or not isinstance(tiers, Iterable | None):
        raise ModelError(f"Give tiers as a list of lists of names, earliest first, not {tiers!r}.")
    given = () if tiers is None else tiers
    found = [[names.labels[v] for v in dict.fromkeys(names.indexes(tier))] for tier in given]
    for name, count in Counter(chain.from_iterable(found)).items():
        if count > 1:
            raise ModelError(f"{name} is in {count} tiers. Keep it in one.")
    return found


def graph_of(names: Names, parents: Iterable[int]) -> Graph:
    """The graph with these sets of parents."""
    return Graph.from_indexes(names, (tuple(members(own)) for own in parents))


def arcs_among(kept: Names, names: Names, arcs: Any) -> list[tuple[str, str]]:
    """Of some arcs between `names`, those whose ends are both kept."""
    labels = names.labels
    parents = zip(labels, _parent_sets(names, arcs), strict=True)
    pairs = ((labels[parent], child) for child, own in parents for parent in members(own))
    return [pair for pair in pairs if all(end in kept.positions for end in pair)]


def gather(parts: Parts[Examples]) -> tuple[Examples, Ints]:
    """The distinct cases that show anything, on this machine; and each variable's blank cells."""
    pieces, blanks = parts.map(_distinct).total(_joined)
    return (Examples.joined(*pieces).merged() if len(pieces) > 1 else pieces[0]), blanks


def complete_moments(parts: Parts[Examples]) -> CellMoments | None:
    """The moments of all the continuous variables, unless some cell is blank."""
    return parts.map(_complete_moments).total(lambda some, more: some and more and some.plus(more))


def _complete_moments(examples: Examples) -> CellMoments | None:
    is_complete = examples.codes.min(initial=0) >= 0
    return CellMoments.of(examples, (), (), examples.continuous) if is_complete else None


def family_scores(examples: Examples, sizes: Ints, criterion: Criterion) -> Scores:
    """The scores of families on cases with no blanks, whatever kinds of variable they hold."""
    return (MixedScores if examples.continuous else FamilyScores)(examples, sizes, criterion)


def learn_structure(
    names: Names, examples: Examples, sizes: Ints, criterion: Criterion, task: Task
) -> tuple[Graph, float]:
    """The best graph found, and its score on the cases with any blanks filled in. PC has none."""
    if task.method == "pc":
        return pc(names, examples, sizes, task.constraints, task.alpha).graph, math.nan
    order: Sequence[int] = graph_of(names, task.constraints.required).topological_order

    def best(complete: Examples, effort: float) -> tuple[list[int], float]:
        nonlocal order
        if task.method != "search":
            scores = family_scores(complete, sizes, Criterion())
            is_tree = task.method == "chow-liu"
            root, shared = (task.target, None) if is_tree else (None, task.target)
            found = spanning_tree(scores, complete.continuous, root, shared)
            scores = family_scores(complete, sizes, criterion)
        elif len(complete.continuous) == len(sizes) >= _WORTH_COMPILING:
            moments = CellMoments.of(complete, (), (), complete.continuous)
            return gaussian_structure(moments, criterion, task._replace(effort=effort))
        else:
            scores = family_scores(complete, sizes, criterion)
            kicks = round(effort * _KICKS_A_VARIABLE * max(len(sizes), 9))
            found, order, score = search(
                scores, complete.continuous, task.constraints, order, kicks, task.seed
            )
            return found, score
        return found, float(np.sum(list(map(scores.of, range(len(sizes)), found))))

    if examples.codes.min() < 0:  # Structural EM (Friedman, 1997), with a sampled E-step.
        completion = Completion(examples, sizes, task.seed)
        with progress("Filling in blanks", _ROUNDS) as show:
            for done in range(_ROUNDS):
                parents, _ = best(completion.examples, task.effort * (done % 4 == 3))
                completion.redraw(list(map(members, parents)), _SWEEPS)
                show(done + 1)
        examples = completion.examples
    parents, score = best(examples, task.effort)
    return graph_of(names, parents), score


def gaussian_structure(
    moments: CellMoments, criterion: Criterion, task: Task
) -> tuple[list[int], float]:
    """For continuous variables alone: each one's set of parents, and the score."""
    cases, constraints = moments.weights.item(), task.constraints
    limited = constraints._replace(
        max_parents=min(constraints.max_parents, most_slopes(cases, moments.means.size))
    )
    price = gaussian_price(criterion, cases)
    toll = criterion.toll  # Each arc is one parameter, but a mean and a variance pay no toll.
    found, score = search_gaussian(moments, price + toll, limited, task.effort, task.seed)
    return found, score + 2 * toll * len(found)


def open_arcs(graph: Graph, names: Names, task: Task) -> list[tuple[str, str]]:
    """The arcs, of a graph over `names` in any order, that neither data nor user oriented."""
    order, labels = names.indexes(graph.variables), graph.variables
    every = sorted((a, b) for b, own in enumerate(graph.parent_indexes) for a in own)
    known = [
        (a, b)
        for a, b in every
        if (task.method == "tan" and order[a] == task.target)
        or task.constraints.orients(order[a], order[b])
    ]
    pattern = PartlyDirectedGraph.equivalence_class(graph, known)
    return [(labels[a], labels[b]) for a, b in every if pattern.is_undirected(a, b)]


def _parent_sets(names: Names, arcs: Any) -> list[int]:
    parents: list[list[int]] = [[] for _ in names.labels]
    arcs = arcs.edges if isinstance(arcs, Graph) else () if arcs is None else arcs
    for arc in arcs if isinstance(arcs, Iterable) and not isinstance(arcs, str) else [arcs]:
        if not isinstance(arc, tuple | list) or len(arc) != 2:
            raise ModelError(f"Give arcs as a list of pairs (parent, child), not {arc!r}.")
        parents[names.index(arc[1])].append(names.index(arc[0]))
    return list(map(as_set, parents))


def _distinct(examples: Examples) -> _Gathered:
    merged, blanks = examples.merged(), np.zeros(len(examples.codes), np.int64)
    if merged.codes.min(initial=0) < 0:
        blanks += [np.count_nonzero(column < 0) for column in examples.codes]
        merged = merged.only(merged.codes.max(axis=0) >= 0)
    return [merged], blanks


def _joined(one: _Gathered, other: _Gathered) -> _Gathered:
    pieces, advice = (
        one[0] + other[0],
        "Learn the structure from a sample, and then fit it to all the rows.",
    )
    require_memory(4 * sum(piece.bytes for piece in pieces), "Holding the distinct rows", advice)
    if not pieces[0].continuous:  # Rows with numbers seldom repeat, so they are merged only once.
        pieces = [Examples.joined(*pieces).merged()]
    return pieces, one[1] + other[1]


def spanning_tree(
    scores: Scores, continuous: Sequence[int], root: int | None, target: int | None
) -> list[int]:
    """Each variable's set of parents in the tree of greatest mutual information (Prim).

    With a `target`, that is a parent of all the others, and the information is conditional on it.
    The discrete variables join first, because none can have a continuous parent.
    """
    count = len(scores.sizes)
    shared = 0 if target is None else 1 << target
    parents = [0 if variable == target else shared for variable in range(count)]
    is_outside, is_discrete = np.arange(count) != target, ~np.isin(np.arange(count), continuous)
    best, nearest = np.full(count, -np.inf), np.full(count, -1)

    def gains(v: int) -> Floats:
        return np.round((scores.with_each(v, shared) - scores.of(v, shared)) / TIE)

    of_continuous = np.reshape([gains(v) for v in continuous], (-1, count))
    newest = root
    while is_outside.any():
        if newest is None:
            choices = np.flatnonzero(is_outside & (is_discrete == is_discrete[is_outside].any()))
            newest = int(choices[best[choices].argmax()])
        if nearest[newest] >= 0:
            parents[newest] |= 1 << int(nearest[newest])
        is_outside[newest], own = False, gains(newest)
        own[~is_discrete] = of_continuous[:, newest]
        nearest[own > best] = newest
        best, newest = np.maximum(best, own), None
    return parents
