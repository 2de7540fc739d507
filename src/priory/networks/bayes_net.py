"""Bayesian networks."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import add_findings
from priory.core.notation import fixed_table, read_tables
from priory.core.roles import Roles, read_roles
from priory.core.table import Table
from priory.data.frame_types import Missing, TableOptions
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.graphs.graph import Graph
from priory.inference.factorisation import Network
from priory.networks.editing import Editable
from priory.networks.network_model import NetworkModel
from priory.runtime.errors import ModelError, NotIdentified
from priory.runtime.wording import format_count, listing

if TYPE_CHECKING:
    from priory.causes.counterfactuals import Bounds
    from priory.display.worked import Worked
    from priory.learning.validation.evaluation import Evaluation


class BayesNet(NetworkModel, Editable["BayesNet"]):
    """A joint distribution, given as a table for each variable conditional on its parents.

    Args:
        tables: `{"Name | parents": rows}`, or a list of `Table`s.
        titles: Longer names to show in pictures, as `{name: title}`.
        positions: Where to draw nodes, as `{name: (x, y)}`, with y running down.
        undirected_edges: Pairs of names, for the arcs whose direction is not known.
        faults: `{variable: state}`, or a list of states, for what `faults()` ranks.
        tests: What can be observed, as `{variable: cost}` or a list of names.

    >>> net = BayesNet({"Fault": 0.1, "Alarm | Fault": {True: 0.8, False: 0.2}})
    >>> round(net.given(Alarm=True).query("Fault")[True], 4)
    0.3077
    """

    def __init__(
        self,
        tables: Mapping[str, Any] | Iterable[Table],
        *,
        titles: Mapping[str, str] | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
        undirected_edges: Iterable[Sequence[str]] = (),
        faults: Mapping[str, Any] | None = None,
        tests: Mapping[str, float] | Iterable[str] | None = None,
    ) -> None:
        self.network = Network(read_tables(tables) if isinstance(tables, Mapping) else tables)
        super().__init__(self.network, self)
        self.graph = self.network.graph
        self.tables = self.network.tables
        self._keep_appearance(self.network.names, titles, positions)
        self._kept_roles = read_roles(self.network.names, self.network.variables, faults, tests)
        self.undirected_edges: tuple[tuple[str, str], ...] = _own_arcs(self.graph, undirected_edges)
        """The arcs that data could not orient: some equivalent graph has each the other way."""

    @property
    def annotations(self) -> dict[str, Any]:
        """The constructor's keywords: all that the network holds beside its tables."""
        return {
            **super().annotations,
            **self.roles._asdict(),
            "undirected_edges": self.undirected_edges,
        }

    @property
    def roles(self) -> Roles:
        """`.faults` has each faulty variable's states, and `.tests` has each test's cost."""
        return Roles(dict(self._kept_roles.faults), dict(self._kept_roles.tests))

    def oriented(self) -> "BayesNet":
        """The network with every arc accepted as it stands, as running from cause to effect."""
        kept: dict[str, Any] = {**self.annotations, "undirected_edges": ()}
        return BayesNet(self.tables, **kept)

    def unoriented_arcs(self) -> Collection[tuple[str, str]]:
        """Those to draw with no arrowhead."""
        return self.undirected_edges

    @staticmethod
    def from_joint(distribution: Distribution, order: Sequence[str] | None = None) -> "BayesNet":
        """The network of a joint table in which each variable has the fewest earlier parents.

        Args:
            distribution: The joint table.
            order: All its variables, so that parents come first; by default as it has them.
        """
        from priory.core.independence import chain_rule_tables, read_joint, read_order

        joint = read_joint(distribution)
        return BayesNet(chain_rule_tables(joint, read_order(joint, order)))

    @staticmethod
    def explain_from_joint(
        distribution: Distribution, order: Sequence[str] | None = None
    ) -> "Worked":
        """Why each variable has its parents, in `from_joint` of this `distribution` and `order`."""
        from priory.core.worked_independence import explain_construction

        return explain_construction(distribution, order, BayesNet)

    def table(self, variable: str) -> Table:
        """The table of `variable`."""
        return self.tables[self.network.names.index(variable)]

    @property
    def free_parameters(self) -> int:
        """How many numbers it takes to fix all the tables."""
        return sum(table.free_parameters for table in self.tables)

    @property
    def joint_parameters(self) -> int:
        """How many numbers the full joint table would take."""
        sizes, counts = np.unique(
            [len(table.variable) for table in self.tables], return_counts=True
        )
        return int(math.prod(map(pow, sizes.tolist(), counts.tolist()))) - 1

    def evaluate(
        self,
        data: Any,
        target: str | None = None,
        *,
        weights: Any = None,
        missing: Missing = None,
        **reading: Unpack[TableOptions],
    ) -> "Evaluation":
        """The log-likelihood per row of a table and, with a target, how well that is predicted.

        A value that the network lacks is read as blank, and counted.

        Args:
            data: The cases: a frame, a mapping of columns, or the path of a table.
            target: The variable to predict from the rest of each row; by default a classifier's
                own.
            weights: A column's name, or a number for each row: how many cases it stands for.
            missing: The cells that mean "not observed", in place of the usual ones.
            **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.
        """
        from priory.learning.validation.finished import evaluate

        target = next(iter(self._usual_targets()), None) if target is None else target
        return evaluate(self.network, data, target, weights, missing, **reading)

    def parents(self, variable: str) -> tuple[str, ...]:
        """The parents of `variable`, in the order given."""
        return self.graph.parents(variable)

    def children(self, variable: str) -> tuple[str, ...]:
        """The children of `variable`, in the order declared."""
        return self.graph.children(variable)

    def markov_blanket(self, variable: str) -> set[str]:
        """The parents, children and children's other parents of `variable`."""
        return self.graph.markov_blanket(variable)

    def d_separated(
        self, x: str | Iterable[str], y: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> bool:
        """Whether the graph makes `x` independent of `y` once `given` is known."""
        return self.graph.d_separated(x, y, given)

    def explain_d_separation(
        self, x: str | Iterable[str], y: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> "Worked":
        """Each path between `x` and `y`, and why it is active or blocked once `given` is known."""
        from priory.graphs.worked import explain_d_separation

        return explain_d_separation(self.graph, x, y, given)

    def explain_markov_blanket(self, variable: str) -> "Worked":
        """The steps to the parents, children and co-parents of `variable`."""
        from priory.graphs.worked import explain_markov_blanket

        return explain_markov_blanket(self.graph, variable)

    def explain_factorisation(self) -> "Worked":
        """The joint distribution as a product, with a term for each variable."""
        return self.graph.explain_factorisation()

    def explain_free_parameters(self) -> "Worked":
        """The count for each table, beside the full joint's."""
        from priory.networks.worked.free_parameters import explain_free_parameters

        return explain_free_parameters(self.network, lambda: self.joint_parameters)

    def do(self, settings: Mapping[str, Any] | None = None, /, **keywords: Any) -> "BayesNet":
        """The network after an intervention: each variable is cut from its parents, and set.

        It raises `NotIdentified` if an arc at one of them is among the `undirected_edges`.

        Args:
            settings: `{variable: state}`, or a number for a continuous variable.
            **keywords: More settings, as in `Sprinkler=True`.
        """
        tables = list(self.tables)
        network = self.network
        for v, state in add_findings(
            {}, network.names, network.variables, settings, keywords
        ).items():
            variable = network.variables[v]
            tables[v] = fixed_table(variable, state)
            self._require_oriented(variable.name)
        return BayesNet(tables, **self.annotations)

    def counterfactual(
        self,
        event: Mapping[str, Any],
        do: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
    ) -> "Bounds":
        """How likely an event would have been, had something been set otherwise.

        `.low` and `.high` hold for any mechanisms that fit the tables, and are equal where those
        settle the answer.

        Args:
            event: `{variable: state}`, in the world that might have been.
            do: `{variable: state}`, for what is set in that world.
            given: What happened in fact.
        """
        from priory.causes.counterfactuals import counterfactual

        return counterfactual(self, event, do, given)

    def _require_oriented(self, name: str) -> None:
        if others := [a if b == name else b for a, b in self.undirected_edges if name in (a, b)]:
            raise NotIdentified(
                f"The data could not tell whether {name} is a cause or an effect of "
                f"{listing(others)}, and what setting it does depends on that. Learn again with "
                "required= or forbidden= arcs, or accept the arcs as they stand with oriented().",
                [name, *others],
            )

    def _parts(self) -> Sequence[Table]:
        return self.tables

    def _chance_network(self) -> Network:
        return self.network

    def _rebuilt(self, nodes: Sequence[Any], annotations: dict[str, Any]) -> "BayesNet":
        return BayesNet(nodes, **annotations)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BayesNet) and self.tables == other.tables

    def __hash__(self) -> int:
        return hash(self.tables)

    def blocks(self) -> list[Block]:
        """The size of the network, and a row for each variable."""
        summary = (
            f"A Bayesian network of {len(self.tables):,} variables and {len(self.graph.edges):,} "
            f"arcs, with {self.free_parameters:,} free parameters"
        )
        if not self.network.continuous:
            summary += f" (the full joint has {format_count(self.joint_parameters)})"
        rows = [
            (table.name, listing(table.states, 6) or "a number", listing(table.parents, 6))
            for table in self.tables[:SHOWN_ROWS]
        ]
        blocks: list[Block] = [
            Paragraph(f"{summary}."),
            Grid(("Variable", "States", "Parents"), rows, len(self.tables) - len(rows)),
        ]
        if arcs := [f"{a} - {b}" for a, b in self.undirected_edges]:
            blocks.append(Paragraph(f"The data cannot orient: {listing(arcs, 100)}."))
        return blocks


def _own_arcs(graph: Graph, edges: Iterable[Sequence[str]]) -> tuple[tuple[str, str], ...]:
    """Pairs of names, each turned the way that the graph has it."""
    arcs = []
    for edge in edges:
        is_pair = isinstance(edge, tuple | list) and len(edge) == 2
        a, b = graph.names.indexes(edge) if is_pair else (0, 0)
        a, b = (a, b) if a in graph.parent_indexes[b] else (b, a)
        if a not in graph.parent_indexes[b]:
            raise ModelError(f"undirected_edges takes arcs of the network, and {edge!r} is none.")
        arcs.append((graph.variables[a], graph.variables[b]))
    return tuple(dict.fromkeys(arcs))
