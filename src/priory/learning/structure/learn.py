"""`learn`: a network's structure and tables from data."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np

from priory.core.labels import Labels
from priory.core.numbers import read_amount
from priory.core.variable import Names
from priory.data.columns import Bins, States, find_variables
from priory.data.examples import Source
from priory.data.frame_types import Missing, TableOptions
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.graphs.partly_directed import PartlyDirectedGraph
from priory.learning.fitting import FittedNet, Search, with_columns
from priory.learning.naive_bayes import NaiveBayes
from priory.learning.structure.methods import (
    METHODS,
    Task,
    arcs_among,
    gather,
    learn_structure,
    read_constraints,
)
from priory.learning.structure.scores import SCORES, Criterion, members
from priory.learning.tables import FitOptions, fit_tables, uniform_network
from priory.runtime.errors import DataError, ModelError

Arcs = Iterable[Sequence[str]] | Graph | None

SMOOTHING = 0.5
_SCORE_NAMES = {"bic": "BIC", "aic": "AIC", "bdeu": "BDeu"}


def learn(
    frame: Any,
    score: str = "bic",
    required: Arcs = None,
    forbidden: Arcs = None,
    max_parents: int | None = None,
    seed: int | None = 0,
    *,
    method: str = "search",
    target: str | None = None,
    variables: Sequence[str] | None = None,
    effort: float = 1,
    equivalent_sample_size: float = 1,
    pseudo_count: float | None = None,
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    **reading: Unpack[TableOptions],
) -> FittedNet:
    """The network with the best `score` found ("bic", "aic" or "bdeu"), with its tables fitted.

    `required` and `forbidden` are arcs (parent, child). `method` is "search"; "chow-liu" for a
    tree, whose root may be given as `target`; or "tan" for a tree-augmented `NaiveBayes`.
    `effort` multiplies the length of the search. `variables` picks columns. The rest are `fit`'s,
    but the tables are smoothed by default, so that nothing unseen is impossible.
    """
    score, method = _one_of(SCORES, score, "a score"), _one_of(METHODS, method, "a method")
    options = FitOptions(SMOOTHING if pseudo_count is None else pseudo_count, seed=seed).checked()
    effort = read_amount(effort, "effort")
    if not (prior := read_amount(equivalent_sample_size, "equivalent_sample_size")):
        raise ModelError("equivalent_sample_size must be more than 0.")
    _check_method(method, target, bool(required or forbidden) or max_parents is not None)
    declared = [variables] if isinstance(variables, str) else variables
    source = Source(
        frame, missing, weights, declared or ([] if target is None else [target]), **reading
    )
    shown = source.variable_names(declared, target)
    insisted = read_constraints(shown, required, None, max_parents).required
    root = None if target is None else shown.index(target)
    named = {root, *(v for own, u in enumerate(insisted) if u for v in (own, *members(u)))}
    optional = set(range(len(shown.labels))) - named if declared is None else ()
    columns = find_variables(source, shown, states, bins, optional=optional, target=root)
    forbidden = arcs_among(columns.names, shown, forbidden)
    # The search sees the variables in order of name, so that the columns' order decides no tie.
    shown, found = columns.names, sorted(columns.variables, key=lambda variable: variable.name)
    names = Names(variable.name for variable in found)
    constraints = read_constraints(names, required, forbidden, max_parents)
    root = None if target is None else names.index(target)
    examples, blanks = gather(source.examples(found))
    if not examples.codes.size:
        raise DataError(
            "The data has no rows with anything observed, so there is nothing to learn."
        )
    criterion = Criterion.named(score, float(examples.repeats.sum()), prior)
    task = Task(method, constraints, root, effort, options.seed or 0)
    graph, value = learn_structure(
        names, examples, np.array(list(map(len, found))), criterion, task
    )

    order = names.indexes(shown.labels)
    arcs = sorted(graph.edges, key=lambda arc: shown.index(arc[0]))
    network = uniform_network([found[v] for v in order], Graph(arcs, shown.labels))
    ordered = examples._replace(codes=examples.codes[order])
    classes = [shown.index(target)] if method == "tan" else []
    fit = fit_tables(
        network, Parts(lambda: [ordered]), options, has_numbers=False, unsmoothed=classes
    )
    if score != "bdeu" and examples.codes.min() < 0:
        parameters = sum(table.free_parameters for table in fit.tables)
        value = fit.report.log_likelihood - criterion.price * parameters
    known = [
        (a, b)
        for b, parents in enumerate(network.graph.parent_indexes)
        for a in parents
        if a in classes or constraints.orients(order[a], order[b])
    ]
    pattern, labels = PartlyDirectedGraph.equivalence_class(network.graph, known), shown.labels
    every = sorted((a, b) for b, own in enumerate(network.graph.parent_indexes) for a in own)
    edges = [(labels[a], labels[b]) for a, b in every if pattern.is_undirected(a, b)]
    fit = with_columns(fit._replace(blanks=blanks[order].tolist()), source, columns)
    search = Search(_SCORE_NAMES[score], value)
    if classes:
        return NaiveBayes.from_fit(fit, search, target=target, undirected_edges=edges)
    return FittedNet.from_fit(fit, search, undirected_edges=edges)


def _one_of(choices: Sequence[str], given: object, what: str) -> str:
    labels = Labels(choices, are_states=False)
    position = labels.find(given)
    if position is None:
        raise labels.unknown(given, what)
    return choices[position]


def _check_method(method: str, target: str | None, is_constrained: bool) -> None:
    if method == "search" and target is not None:
        raise ModelError('A target is for the methods "tan" and "chow-liu". Choose one of them.')
    if method == "tan" and target is None:
        raise ModelError('The method "tan" needs a target: the variable to classify.')
    if method != "search" and is_constrained:
        raise ModelError(
            f"The method {method!r} takes no required arcs, forbidden arcs or limit on parents. "
            "For a forest under constraints, search with max_parents=1."
        )
