"""A graph as users build it, compare it and have it explained."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from priory.core.labels import plain
from priory.core.variable import Names, check_name
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.graphs.acyclic import AcyclicGraph, Name, OneOrMore
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

if TYPE_CHECKING:
    from priory.causes.adjustment import AdjustmentCheck
    from priory.causes.estimand import Estimand
    from priory.display.worked import Worked
    from priory.graphs.comparison import GraphDifference


class Graph(AcyclicGraph, Showable):
    """A structure without numbers: arcs from parent to child, and any variables that have none.

    A whole number serves as a name, and stands for its text, as a frame's default heading does.

    Args:
        edges: The arcs, as (parent, child).
        variables: Any that have no arc. Those listed here come first, in this order.
        hidden: Those that are never observed, and so cannot be adjusted for.

    >>> graph = Graph([("A", "C"), ("B", "C")])
    >>> graph.d_separated("A", "B"), graph.d_separated("A", "B", given=["C"])
    (True, False)
    """

    def __init__(
        self,
        edges: Iterable[Sequence[Name]] = (),
        variables: Iterable[Name] = (),
        *,
        hidden: OneOrMore = (),
    ) -> None:
        parents: dict[str, dict[str, None]] = {_read_name(name): {} for name in variables}
        for edge in edges:
            if not isinstance(edge, tuple | list) or len(edge) != 2:
                raise ModelError(f"An arc is a pair (parent, child), not {edge!r}.")
            parent, child = map(_read_name, edge)
            parents.setdefault(parent, {})
            parents.setdefault(child, {})[parent] = None
        names = Names(parents)
        self._link(names, [tuple(map(names.index, own)) for own in parents.values()])
        self.hidden = self._named(sorted(set(self.positions(hidden))))

    def compare(self, other: "Graph") -> "GraphDifference":
        """The arcs that are `missing`, `extra` or `reversed` beside `other`, and the `shd`."""
        from priory.graphs.comparison import compare

        return compare(self, other)

    def adjustment_set(
        self, cause: OneOrMore, effect: OneOrMore, *, minimal: bool = False
    ) -> set[str]:
        """Observed variables to adjust for. It raises `NotIdentified` if no set will do.

        Args:
            cause: The variable that is set, or several.
            effect: The outcome, or several.
            minimal: Give a set with no variable to spare, in place of the one of least variance.
        """
        from priory.causes.adjustment import adjustment_set

        return adjustment_set(self, cause, effect, minimal)

    def check_adjustment(
        self, cause: OneOrMore, effect: OneOrMore, given: OneOrMore = ()
    ) -> "AdjustmentCheck":
        """Whether an adjustment is valid and, if not, the path or variable at fault.

        Args:
            cause: The variable that is set, or several.
            effect: The outcome, or several.
            given: The variables to adjust for.
        """
        from priory.causes.adjustment import check_adjustment

        return check_adjustment(self, cause, effect, given)

    def identify(self, effect: OneOrMore, do: OneOrMore, given: OneOrMore = ()) -> "Estimand":
        """P(effect | do(...), given) as a formula in what is observed, or `NotIdentified`.

        Args:
            effect: The outcome, or several.
            do: The variable that is set, or several.
            given: The variables to condition on, after the intervention.
        """
        from priory.causes.identification import identify

        return identify(self, effect, do, given)

    def explain_d_separation(self, x: OneOrMore, y: OneOrMore, given: OneOrMore = ()) -> "Worked":
        """Each path between `x` and `y`, and why it is active or blocked once `given` is known."""
        from priory.graphs.worked import explain_d_separation

        return explain_d_separation(self, x, y, given)

    def explain_markov_blanket(self, variable: Name) -> "Worked":
        """The parents, children and co-parents of `variable`."""
        from priory.graphs.worked import explain_markov_blanket

        return explain_markov_blanket(self, variable)

    def explain_factorisation(self) -> "Worked":
        """The joint distribution as a product. The answer maps each variable to its parents."""
        from priory.graphs.worked import explain_factorisation

        return explain_factorisation(self)

    def explain_free_parameters(self, states: int | Mapping[Any, Any] = 2) -> "Worked":
        """How many numbers each table takes, and the full joint.

        `states` is how many every variable has, or a mapping in which those left out have 2.
        """
        from priory.graphs.sizes import read_sizes
        from priory.graphs.worked import explain_free_parameters

        return explain_free_parameters(self, read_sizes(self.names, states))

    def explain_elimination(
        self,
        query: OneOrMore,
        given: OneOrMore = (),
        order: OneOrMore | None = None,
        states: int | Mapping[Any, Any] = 2,
    ) -> "Worked":
        """The factors that variable elimination makes: each `.variable`, `.scope` and `.size`.

        Args:
            query: The variable that is asked about, or several.
            given: The variables that are observed.
            order: The variables to eliminate first. The planner places any others.
            states: How many every variable has, or a mapping in which those left out have 2.
        """
        from priory.graphs.sizes import read_sizes
        from priory.graphs.worked_elimination import explain_elimination

        return explain_elimination(self, query, given, order, read_sizes(self.names, states))

    def blocks(self) -> list[Block]:
        """Each variable beside its parents."""
        rows = [(name, ", ".join(self.parents(name))) for name in self.variables[:SHOWN_ROWS]]
        hidden = [Paragraph(f"Hidden: {listing(self.hidden, 100)}.")] if self.hidden else []
        return [Grid(("Variable", "Parents"), rows, len(self.variables) - len(rows)), *hidden]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def _as_sets(self) -> tuple[frozenset[object], ...]:
        return frozenset(self.variables), frozenset(self.edges), frozenset(self.hidden)


def _read_name(name: object) -> str:
    return str(name) if type(plain(name)) is int else check_name(name)
