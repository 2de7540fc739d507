"""`fit`: a network's tables from data, in a network that remembers how it was fitted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack, overload

from priory.core.variable import Variable
from priory.data.columns import Bins, Columns, States, describe_columns, find_variables
from priory.data.examples import Examples, Source, in_fixed_order
from priory.data.frame_types import Missing, SequenceOptions, TableOptions
from priory.data.matching import as_names
from priory.data.parts import Parts
from priory.display.blocks import Block, Paragraph
from priory.graphs.graph import Graph
from priory.learning.em import MAX_ITERATIONS, FitReport
from priory.learning.measurements import suited_to_graph
from priory.learning.mixed import fit_network
from priory.learning.tables import RESTARTS, Fit, FitOptions, uniform_network
from priory.networks.bayes_net import BayesNet
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.learning.structure.pc import Discovery
    from priory.temporal.dynamic.model import DynamicNet

_EARLIER = re.compile(r"\[-\d+\]\s*$")


class Search(NamedTuple):
    """How a structure was found."""

    criterion: str
    score: float
    discovery: "Discovery | None" = None


class FittedNet(BayesNet):
    """A `BayesNet` from data, with these members besides. It saves and compares as a `BayesNet`."""

    _fit: Fit | None = None
    _search: Search | None = None

    @classmethod
    def from_fit(cls, fit: Fit, search: Search | None = None, **keywords: Any) -> Self:
        """The network of these tables. The keywords go to the constructor."""
        net = cls(fit.tables, **keywords)
        net._fit, net._search = fit, search
        return net

    @property
    def fit_report(self) -> FitReport:
        """How the fit went."""
        return self._fitted().report

    def counts(self, variable: str) -> Floats:
        """The cases behind each entry of `variable`'s table, without any prior.

        Under EM they are expected counts. A noisy table has a row for its leak, and then one for
        each state of each parent. A continuous variable has a count for each combination of its
        discrete parents' states.
        """
        return self._fitted().counts[self.network.names.index(variable)].copy()

    def explain_counts(self) -> "Worked":
        """Each table's counts and ratios. The answer is the network, in exact fractions."""
        from priory.learning.worked import explain_fit

        return explain_fit(self._fitted(), BayesNet)

    @property
    def score(self) -> float | None:
        """The score of a learned structure, in natural logarithms. Higher is better."""
        return self._search.score if self._search else None

    def separating_set(self, x: str, y: str) -> tuple[str, ...] | None:
        """The variables given which PC found `x` and `y` independent, or None if it did not."""
        if not (self._search and self._search.discovery):
            raise ModelError('Only learn(data, method="pc") keeps the sets that separate pairs.')
        return self._search.discovery.separating_set(x, y)

    def blocks(self) -> list[Block]:
        """The network and, if its structure was learned, the score."""
        blocks = super().blocks()
        if self._search:
            blocks.insert(2, Paragraph(f"{self._search.criterion} score: {self.score:,.4f}."))
        return blocks

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise ModelError("This network was built from tables, not fitted to data.")
        return self._fit


@overload
def fit(
    graph_or_net: Graph | BayesNet,
    frame: Any,
    pseudo_count: float = 0,
    prior_weight: float = 0,
    *,
    fixed: Iterable[str] | str = (),
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = None,
    restarts: int = RESTARTS,
    seed: int | None = 0,
    **reading: Unpack[TableOptions],
) -> FittedNet: ...
@overload  # Only `by`, `time` or `every` can show a type checker that the graph is over time.
def fit(
    graph_or_net: Graph,
    frame: Any,
    pseudo_count: float = 0,
    *,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = None,
    restarts: int = RESTARTS,
    seed: int | None = 0,
    **reading: Unpack[SequenceOptions],
) -> "DynamicNet": ...
def fit(
    graph_or_net: Graph | BayesNet,
    frame: Any,
    pseudo_count: float = 0,
    prior_weight: float = 0,
    *,
    fixed: Iterable[str] | str = (),
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = None,
    restarts: int = RESTARTS,
    seed: int | None = 0,
    **reading: Any,
) -> "FittedNet | DynamicNet":
    """The network whose tables fit the data: by counting and regression, or by EM if need be.

    Each row of a table is proportional to its counts plus the prior. With neither, it keeps the
    network's row or, for a graph, takes the estimate from fewer parents. A graph with a parent
    such as `Load[-1]` gives a `DynamicNet`.

    Args:
        graph_or_net: The structure. A network also keeps its states, and EM starts from its tables.
        frame: A frame, a mapping of columns, or the path of a table.
        pseudo_count: Added to the count of every cell. 0 gives plain ratios.
        prior_weight: How many cases each row of the given network's tables counts as.
        fixed: The variables whose tables the given network keeps.
        weights: A column's name, or a number for each row: how many cases it stands for.
        missing: The cells that mean "not observed", in place of the usual ones.
        states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
        bins: A number of bins for every measurement or, for some columns, a number or the edges.
        max_iterations: The most that EM may take, where there are blanks or hidden variables.
        tolerance: EM stops when less log-likelihood than this is left to gain. By default it is
            from 1e-9 to 0.01, by the number of parameters.
        restarts: How many random starts EM tries if a variable is hidden.
        seed: Of those starts.
        **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`. A graph with earlier
            slices also takes `by`, `time` and `every`.

    >>> net = fit(Graph([("Fault", "Alarm")]), {"Fault": [1, 1, 0, 0], "Alarm": [1, 0, 0, 0]})
    >>> net.table("Alarm")[1, 1]
    0.5
    """
    options = FitOptions(pseudo_count, prior_weight, max_iterations, tolerance, restarts, seed)
    options = options.checked()
    if isinstance(graph_or_net, BayesNet):
        net = graph_or_net
        if states is not None or bins is not None:
            raise ModelError("A network keeps its states. To use states= or bins=, fit net.graph.")
        source = Source(frame, missing, weights, net.variables, **reading)
        network, held = net.network, net.network.names.indexes(fixed)
        parts = examples_to_fit(source, network.variables)
        fitted = fit_network(network, parts, options, has_numbers=True, fixed=held)
        columns = Columns(list(network.variables), {})
        return FittedNet.from_fit(with_columns(fitted, source, columns), **net.annotations)
    graph = Graph(graph_or_net) if isinstance(graph_or_net, list | tuple) else graph_or_net
    if not isinstance(graph, Graph):
        raise ModelError(f"fit takes a Graph or a BayesNet first, not a {type(graph).__name__}.")
    if not graph.variables:
        raise ModelError("The graph has no variables. Give it arcs, or variables=[...].")
    if options.prior_weight:
        raise ModelError("prior_weight needs a network's tables. With a graph, use pseudo_count.")
    if as_names(fixed):
        raise ModelError("fixed= keeps a network's tables, and a graph has none. Leave it out.")
    if lagged := [name for name in graph.variables if _EARLIER.search(name)]:
        from priory.temporal.dynamic.from_graph import fit_graph, has_column

        if not has_column(frame, lagged, reading):  # Otherwise, they are variables like any other.
            if weights is not None:
                raise ModelError("The steps of a sequence take no weights. Leave out weights=.")
            return fit_graph(graph, frame, options, states, bins, missing, **reading)
    source = Source(frame, missing, weights, graph.variables, **reading)
    columns = graph_columns(source, graph, states, bins)
    network = uniform_network(columns.variables, graph)
    parts = examples_to_fit(source, columns.variables)
    fitted = fit_network(network, parts, options, has_numbers=False)
    return FittedNet.from_fit(with_columns(fitted, source, columns))


def graph_columns(source: Source, graph: Graph, states: States, bins: Bins) -> Columns:
    """What the columns become as the variables of a graph."""
    columns = find_variables(source, graph.names, states, bins, continuous=True)
    return suited_to_graph(source, columns, graph)


def examples_to_fit(source: Source, variables: Sequence[Variable]) -> Parts[Examples]:
    """Counts are the same in any order, but sums of numbers are not."""
    parts = source.examples(variables)
    return in_fixed_order(parts) if any(own.is_continuous for own in variables) else parts


def with_columns(fit: Fit, source: Source, columns: Columns) -> Fit:
    """The fit, with a report of how the table was read."""
    described = describe_columns(source, columns, fit.blanks)
    notes = (*fit.report.notes, *source.cases.notes)
    return fit._replace(report=replace(fit.report, columns=described, notes=notes))
