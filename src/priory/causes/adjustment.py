"""Adjustment sets, by the complete criterion of Shpitser, VanderWeele and Robins (2010)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from priory.causes.projection import Projection, without_arcs
from priory.display.blocks import Block, Paragraph
from priory.display.showable import Showable
from priory.graphs.acyclic import AcyclicGraph, OneOrMore, closure
from priory.runtime.errors import ModelError, NotIdentified
from priory.runtime.wording import listing


@dataclass(frozen=True, repr=False)
class AdjustmentCheck(Showable):
    """Whether adjusting for some variables gives the effect. It is true if so."""

    is_valid: bool
    reason: str
    path: tuple[str, ...] = ()
    """A path that is left open, if there is one."""

    def __bool__(self) -> bool:
        return self.is_valid

    def blocks(self) -> list[Block]:
        """The verdict and its reason."""
        return [Paragraph(f"{'Valid' if self else 'Not valid'}: {self.reason}")]


def read_roles(graph: AcyclicGraph, **roles: OneOrMore) -> list[set[int]]:
    """The positions of the variables in each role. All must be observed, and in one role only."""
    found = [set(graph.positions(variables)) for variables in roles.values()]
    hidden, seen = Projection.of(graph).hidden, set[int]()
    for role, own in zip(roles, found, strict=True):
        if not own and role != "given":
            raise ModelError(f"Name at least one variable as the {role}.")
        if faulty := own & (hidden | seen):
            name = graph.variables[min(faulty)]
            fault = "is hidden" if min(faulty) in hidden else "has another part in the question"
            raise ModelError(f"{name} {fault}, so it cannot be {'the ' * (role != 'given')}{role}.")
        seen |= own
    return found


class BackDoors:
    """The paths between some causes and effects that are not the causes' doing."""

    def __init__(self, graph: AcyclicGraph, causes: set[int], effects: set[int]) -> None:
        self.graph, self.causes, self.effects = graph, causes, effects
        self._projection = Projection.of(graph)
        below = graph.with_descendants(causes) - causes
        self.on_the_way = closure(effects & below, graph.parent_indexes, below)
        """The variables on causal paths, the effects that they reach among them."""
        self.forbidden = closure(self.on_the_way, graph.child_indexes, below) | causes

    @cached_property
    def ancestors(self) -> set[int]:
        """All that leads to a cause or an effect."""
        return self.graph.with_ancestors(self.causes | self.effects)

    @cached_property
    def largest(self) -> set[int]:
        """The set that is valid if any is (van der Zander, Liśkiewicz and Textor, 2014)."""
        return self.ancestors - self.forbidden - self._projection.hidden

    @cached_property
    def only_back_doors(self) -> AcyclicGraph:
        """The graph without the first arc of each causal path."""
        return without_arcs(self.graph, self.causes, self.on_the_way)

    def are_blocked_by(self, adjusted: Collection[int]) -> bool:
        """Whether every one is."""
        return self.only_back_doors.d_connected(self.effects, adjusted).isdisjoint(self.causes)

    def optimal(self) -> set[int] | None:
        """The valid set of least variance, wherever the graph settles that; or None.

        It holds the other parents of what lies on the way (Henckel, Perković and Maathuis, 2022),
        and what hidden causes link to those, with its parents (Runge, 2021).
        """
        projection = self._projection
        linked = (self.on_the_way - projection.hidden) | self.effects
        is_plain = not any(v in projection.causes for v in linked)
        if not is_plain:
            near_causes = self.graph.d_connected(self.causes, self.largest) - self.largest
            harmless = set(projection.rank) - self.forbidden - near_causes
            linked = projection.district(linked, harmless)
        chosen = linked.union(*(projection.parents[v] for v in linked))
        chosen -= self.forbidden | self.effects
        if is_plain and len(self.causes) == 1 and self.effects <= self.on_the_way:
            return chosen  # All that enters the way comes through these or the cause.
        candidates = (chosen, self.largest - self.effects)
        return next(filter(self.are_blocked_by, candidates), None)

    def minimal(self) -> set[int] | None:
        """A valid set that has no variable to spare; or None."""
        chosen = self.largest - self.effects
        if not self.are_blocked_by(chosen):
            return None
        return self._first_met(self.causes, self._first_met(self.effects, chosen))

    def check(self, adjusted: set[int]) -> AdjustmentCheck:
        """Whether a set is valid, and why."""
        names = self.graph.variables
        causes, effects = (
            listing(names[v] for v in sorted(s)) for s in (self.causes, self.effects)
        )
        if faulty := adjusted & self.forbidden:
            v = min(faulty & self.on_the_way or faulty)
            place = "is" if v in self.on_the_way else "is an effect of a variable"
            reason = f"{names[v]} {place} on a causal path from {causes} to {effects}."
            return AdjustmentCheck(False, reason)
        if self.are_blocked_by(adjusted):
            return AdjustmentCheck(True, f"only causal paths from {causes} to {effects} are open.")
        return self._open_path(adjusted)

    def refusal(self) -> NotIdentified:
        """The error for a question with no valid set."""
        found = self._open_path(self.largest - self.effects)
        unseen = [name for name in found.path if name in self.graph.hidden]
        return NotIdentified(
            f"No set of observed variables can be adjusted for. At best, {found.reason} "
            "identify() finds a formula if any other exists.",
            unseen or found.path,
        )

    def _open_path(self, adjusted: set[int]) -> AdjustmentCheck:
        from priory.graphs.worked import PathFinder

        graph, names = self.only_back_doors, self.graph.variables
        finder = PathFinder(graph, sorted(self.causes), sorted(self.effects), sorted(adjusted))
        path = list(finder.active_path())
        is_forward = [a in graph.parent_indexes[b] for a, b in pairwise(path)]
        steps = (
            f" {'→' if on else '←'} {names[v]}" for v, on in zip(path[1:], is_forward, strict=True)
        )
        reason = f"the path {names[path[0]]}{''.join(steps)} is left open."
        for v, (into, out) in zip(path[1:], pairwise(is_forward), strict=False):
            if into and not out:
                opener = finder.openers[v]
                which = "it" if opener == v else f"its descendant {names[opener]}"
                reason += f" {names[v]} is a collider, and adjusting for {which} opens it."
        return AdjustmentCheck(False, reason, tuple(names[v] for v in path))

    def _first_met(self, sources: set[int], blockers: set[int]) -> set[int]:
        """The blockers that a walk through the ancestors' moral graph reaches."""
        graph = self.only_back_doors
        found, families, frontier = set(sources), set[int](), list(sources)
        while frontier:
            v = frontier.pop()
            for child in ({v, *graph.child_indexes[v]} & self.ancestors) - families:
                families.add(child)
                new = {child, *graph.parent_indexes[child]} - found
                found |= new
                frontier += new - blockers
        return found & blockers


def adjustment_set(
    graph: AcyclicGraph, cause: OneOrMore, effect: OneOrMore, minimal: bool
) -> set[str]:
    """See `Graph.adjustment_set`."""
    doors = BackDoors(graph, *read_roles(graph, cause=cause, effect=effect))
    if (chosen := doors.minimal() if minimal else doors.optimal()) is None:
        raise doors.refusal()
    return {graph.variables[v] for v in chosen}


def check_adjustment(
    graph: AcyclicGraph, cause: OneOrMore, effect: OneOrMore, given: OneOrMore
) -> AdjustmentCheck:
    """See `Graph.check_adjustment`."""
    causes, effects, adjusted = read_roles(graph, cause=cause, effect=effect, given=given)
    return BackDoors(graph, causes, effects).check(adjusted)
