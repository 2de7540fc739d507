"""`score`: what `learn` maximises, for a graph that is given."""

import math
from typing import Any, Unpack

import numpy as np

from priory.data.columns import Bins, States
from priory.data.examples import Examples, Source, sizes_of
from priory.data.frame_types import Missing, TableOptions
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.inference.factorisation import Network
from priory.learning.fitting import graph_columns
from priory.learning.mixed import fit_network
from priory.learning.structure.completion import Completion
from priory.learning.structure.methods import family_scores, gather, one_of
from priory.learning.structure.scores import SCORES, Criterion, as_set, read_prior
from priory.learning.tables import SMOOTHING, Fit, FitOptions, uniform_network
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import DataError, ModelError

_SWEEPS = 48


def score(
    graph: Graph | BayesNet,
    data: Any,
    score: str = "bic",
    *,
    equivalent_sample_size: float = 1,
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    **reading: Unpack[TableOptions],
) -> float:
    """What `learn` maximises, in natural logarithms. Higher is better.

    Args:
        graph: A graph, or a network, which keeps its states and bins.
        data: A frame, a mapping of columns, or the path of a table.
        score: "bic", "aic", "bdeu" or "sparse".
        equivalent_sample_size: How many cases the prior of "bdeu" is worth.
        weights: A column's name, or a number for each row: how many cases it stands for.
        missing: The cells that mean "not observed", in place of the usual ones.
        states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
        bins: A number of bins for every measurement or, for some columns, a number or the edges.
        **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.

    >>> round(score(Graph(variables=["A"]), {"A": [0, 0, 1, 1]}, "aic"), 4)
    -3.7726
    """
    name, prior = one_of(list(SCORES), score, "a score"), read_prior(equivalent_sample_size)
    if not isinstance(graph, Graph | BayesNet) or not graph.variables:
        raise ModelError("score takes a Graph with some variables, or a BayesNet, and then data.")
    source = Source(data, missing, weights, graph.variables, **reading)
    if isinstance(graph, Graph):
        variables = graph_columns(source, graph, states, bins).variables
    elif states is not None or bins is not None:
        raise ModelError("A network keeps its states. To use states= or bins=, score net.graph.")
    else:
        variables, graph = list(graph.network.variables), graph.graph
    examples, _ = gather(source.examples(variables))
    if not examples.codes.size:
        raise DataError(
            "The data has no rows with anything observed, so there is nothing to score."
        )
    criterion = Criterion.named(name, float(examples.repeats.sum()), prior, len(variables))
    return structure_score(uniform_network(variables, graph), examples, criterion)


def structure_score(
    network: Network, examples: Examples, criterion: Criterion, fit: Fit | None = None
) -> float:
    """With blanks, the likelihood is that of a `fit` by EM, and BDeu takes draws of them."""
    sizes, parents = np.array(sizes_of(network.variables)), network.graph.parent_indexes
    if examples.codes.min() < 0:
        if not criterion.prior:
            parts, options = Parts(lambda: [examples]), FitOptions(SMOOTHING)
            fit = fit or fit_network(network, parts, options, has_numbers=False)
            parameters = sum(table.free_parameters for table in fit.tables)
            cost = criterion.price * parameters + criterion.toll * len(network.graph.edges)
            return fit.report.log_likelihood - cost
        completion = Completion(examples, sizes, 0)
        completion.redraw(parents, _SWEEPS)
        examples = completion.examples
    each = (  # Alone, a family is not counted against every other variable.
        family_scores(examples.of(scope), sizes[list(scope)], criterion).of(
            len(scope) - 1, as_set(range(len(scope) - 1))
        )
        for scope in network.scopes
    )
    return math.fsum(each)
