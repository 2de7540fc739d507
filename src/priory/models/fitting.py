"""`fit`: a network's tables from data."""

from typing import Any

from priory.core.errors import ModelError
from priory.core.graph import Graph
from priory.data.matching import Missing
from priory.learning.em import MAX_ITERATIONS
from priory.learning.examples import Source
from priory.learning.states import Bins, States, find_variables
from priory.learning.tables import RESTARTS, Options, fit_tables, uniform_network
from priory.models.bayes_net import BayesNet
from priory.models.fitted import FittedNet


def fit(
    graph_or_net: Graph | BayesNet,
    frame: Any,
    pseudo_count: float = 0,
    prior_weight: float = 0,
    *,
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = None,
    restarts: int = RESTARTS,
    seed: int | None = 0,
) -> FittedNet:
    """The network whose tables fit the data: by counting, or by EM if cells are missing.

    Each row of a table is proportional to count + `pseudo_count` + `prior_weight` × the given
    network's row. `weights` names a column, or has a number for each case. A network keeps its
    states; a graph takes them from `states`, from `bins` or from the data.

    >>> net = fit(Graph([("Fault", "Alarm")]), {"Fault": [1, 1, 0, 0], "Alarm": [1, 0, 0, 0]})
    >>> net.table("Alarm")[1, 1]
    0.5
    """
    options = Options(pseudo_count, prior_weight, max_iterations, tolerance, restarts, seed)
    options = options.checked()
    if isinstance(graph_or_net, BayesNet):
        net = graph_or_net
        if states is not None or bins is not None:
            raise ModelError("A network keeps its states. To use states= or bins=, fit net.graph.")
        parts = Source(frame, missing, weights, net.variables).examples(net.network.variables)
        fitted = fit_tables(net.network, parts, options, has_numbers=True)
        return FittedNet.from_fit(fitted, titles=net.titles, positions=net.positions)
    graph = Graph(graph_or_net) if isinstance(graph_or_net, list | tuple) else graph_or_net
    if not isinstance(graph, Graph):
        raise ModelError(f"fit takes a Graph or a BayesNet first, not a {type(graph).__name__}.")
    if not graph.variables:
        raise ModelError("The graph has no variables. Give it arcs, or variables=[...].")
    if options.prior_weight:
        raise ModelError("prior_weight needs a network's tables. With a graph, use pseudo_count.")
    source = Source(frame, missing, weights, graph.variables)
    variables = find_variables(source, graph.names, states, bins)
    network = uniform_network(variables, graph)
    fitted = fit_tables(network, source.examples(variables), options, has_numbers=False)
    return FittedNet.from_fit(fitted)
