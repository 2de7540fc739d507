"""Decision networks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

from priory.core.gaussian import require_no_gaussians
from priory.core.notation import read_tables
from priory.core.rows import split_heading
from priory.core.table import Table
from priory.core.variable import Variable
from priory.decisions.belief import DecisionQuestions
from priory.decisions.diagram import Diagram, all_of, in_order_made
from priory.decisions.nodes import Decision, Utility, read_decisions, read_utilities
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.inference.factorisation import Network
from priory.networks.editing import Editable, as_nodes
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing


class DecisionNet(DecisionQuestions, Editable["DecisionNet"]):
    """Chance variables, decisions made in the order declared, and utilities that add up.

    The nodes are kept in `.tables`, `.decisions` and `.utilities`, and `.graph` holds them all.

    Args:
        chance: Headings and rows, as for a `BayesNet`, or a list of `Table`s.
        decisions: `{"Name | what it sees": [options]}`, or a list of `Decision`s.
        utilities: `{"Name | parents": {states: value}}`, or a list of `Utility` values.
        titles: Longer names to show in pictures, as `{name: title}`.
        positions: Where to draw nodes, as `{name: (x, y)}`, with y running down.

    >>> bet = DecisionNet(
    ...     chance={"Win": 0.25},
    ...     decisions={"Bet": ["yes", "no"]},
    ...     utilities={"Gain | Bet, Win": {"yes": {True: 9, False: -1}, "no": {True: 0, False: 0}}},
    ... )
    >>> bet.expected_utilities().to_dict()
    {'yes': 1.5, 'no': 0.0}
    """

    def __init__(
        self,
        chance: Mapping[str, Any] | Iterable[Table] = (),
        decisions: Mapping[str, Any] | Iterable[Decision] = (),
        utilities: Mapping[str, Any] | Iterable[Utility] = (),
        *,
        titles: Mapping[str, str] | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        if isinstance(decisions, Mapping):
            decisions = read_decisions(decisions)
        decisions = all_of(Decision, decisions, "decisions")
        choices = [decision.variable for decision in decisions]
        if isinstance(chance, Mapping):
            chance = read_tables(chance, choices)
        chance = all_of(Table, chance, "chance")
        advice = "Cut it into bins, or put its expected value in a utility's table."
        require_no_gaussians(chance, "a decision network", advice)
        if isinstance(utilities, Mapping):
            utilities = read_utilities(utilities, [*(table.variable for table in chance), *choices])
        self._model = self.diagram = Diagram(
            chance, decisions, all_of(Utility, utilities, "utilities")
        )
        self._findings = {}
        self.graph = self.diagram.graph
        self.tables = self.diagram.tables
        self.decisions = self.diagram.decisions
        self.utilities = self.diagram.utilities
        self._keep_appearance(self.graph.names, titles, positions)

    @property
    def model(self) -> "DecisionNet":
        """The network itself."""
        return self

    def node(self, name: str) -> Table | Decision | Utility:
        """The node of this `name`, of whichever kind."""
        return self._nodes[self.graph.names.index(name)]

    def table(self, variable: str) -> Table:
        """The table of a chance `variable`."""
        node = self.node(variable)
        if not isinstance(node, Table):
            raise ModelError(f"{node.name} is not a chance variable. Get it with node().")
        return node

    def parents(self, node: str) -> tuple[str, ...]:
        """The parents of `node`, in the order given. A decision's are what it sees."""
        return self.graph.parents(node)

    def children(self, node: str) -> tuple[str, ...]:
        """The children of `node`, of every kind."""
        return self.graph.children(node)

    def replace(
        self, nodes: Mapping[str, Any] | Iterable[Any] = (), *, utilities: Mapping[str, Any] = {}
    ) -> "DecisionNet":
        """The network with some nodes added, or put in the place of those of the same names.

        Args:
            nodes: Headings and rows, or a list of nodes. A heading with a list of options is a
                decision.
            utilities: Headings and rows of new utilities, which would otherwise be read as tables.
        """
        if isinstance(nodes, Mapping):
            nodes = self._typed(nodes)
        nodes = as_nodes(nodes)
        known = self._variables() | {n.name: n.variable for n in nodes if hasattr(n, "variable")}
        return super().replace([*nodes, *read_utilities(utilities, list(known.values()))])

    def _parts(self) -> Sequence[Table | Decision | Utility]:
        return self._nodes

    def _chance_network(self) -> Network:
        return Network(self.diagram.as_tables({}))

    def _read(
        self, entries: Mapping[str, Any], others: Sequence[Variable]
    ) -> Sequence[Table | Decision | Utility]:
        names = {utility.name for utility in self.utilities}
        payoffs = {key: rows for key, rows in entries.items() if split_heading(key)[0] in names}
        rest = {key: rows for key, rows in entries.items() if key not in payoffs}
        options = {key: rows for key, rows in rest.items() if isinstance(rows, list | tuple)}
        decisions = read_decisions(options)
        known = [*others, *(decision.variable for decision in decisions)]
        tables = read_tables({key: rest[key] for key in rest if key not in options}, known)
        known += [table.variable for table in tables]
        return [*tables, *decisions, *read_utilities(payoffs, known)]

    def _rebuilt(self, nodes: Sequence[Any], annotations: dict[str, Any]) -> "DecisionNet":
        tables = [node for node in nodes if isinstance(node, Table)]
        decisions = in_order_made(tables, [node for node in nodes if isinstance(node, Decision)])
        utilities = [node for node in nodes if isinstance(node, Utility)]
        return DecisionNet(tables, decisions, utilities, **annotations)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DecisionNet) and self._nodes == other._nodes

    def __hash__(self) -> int:
        return hash(self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        drawing = {"_titles": self._titles, "_positions": self._positions}
        return DecisionNet, (self.tables, self.decisions, self.utilities), drawing

    def blocks(self) -> list[Block]:
        """A row for each node."""
        nodes = chain(
            ((t.name, "chance", t.states, t.parents) for t in self.tables),
            ((d.name, "decision", d.states, d.parents) for d in self.decisions),
            ((u.name, "utility", (), u.parents) for u in self.utilities),
        )
        rows = [
            (name, kind, listing(states, 6), listing(parents, 6))
            for name, kind, states, parents in islice(nodes, SHOWN_ROWS)
        ]
        count = len(self.graph.variables)
        return [
            Paragraph(f"A decision network of {count:,} nodes and {len(self.graph.edges):,} arcs."),
            Grid(("Node", "Kind", "States", "Parents"), rows, count - len(rows)),
        ]

    @cached_property
    def _nodes(self) -> tuple[Table | Decision | Utility, ...]:
        return (*self.tables, *self.decisions, *self.utilities)
