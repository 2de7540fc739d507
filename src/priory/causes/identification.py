"""Complete identification: Shpitser and Pearl's ID and IDC (2006), on Tian's c-factors."""

from collections import Counter
from collections.abc import Collection

from priory.causes.adjustment import BackDoors, read_roles
from priory.causes.estimand import Estimand, Expression, Quotient, SumProduct, Term
from priory.causes.projection import Projection, intervened, without_arcs
from priory.graphs.acyclic import AcyclicGraph, OneOrMore
from priory.runtime.errors import NotIdentified
from priory.runtime.wording import listing

_Conditionals = dict[int, Expression]
"""A distribution as a conditional for each variable given those before it, parents first."""


def identify(
    graph: AcyclicGraph,
    effect: OneOrMore,
    do: OneOrMore,
    given: OneOrMore,
    *,
    minimal: bool = False,
) -> Estimand:
    """See `Graph.identify`. Adjustment and the front door come first, being the simplest."""
    causes, effects, known = read_roles(graph, cause=do, effect=effect, given=given)
    y, x, z = roles = tuple(sorted(effects)), tuple(sorted(causes)), tuple(sorted(known))
    doors = BackDoors(graph, causes, effects)
    are_before = not known or known.isdisjoint(graph.with_descendants(causes))
    if are_before and not doors.on_the_way:
        return Estimand(graph.variables, roles, Term(y, z), "no path")
    adjusted = (doors.minimal() if minimal else doors.optimal()) if are_before else None
    if adjusted is not None and (not known or doors.are_blocked_by(adjusted | known)):
        over = tuple(sorted(adjusted - known))
        terms = [Term(y, x + over + z), *([Term(over, z)] if over else [])]
        return Estimand(graph.variables, roles, SumProduct(over, terms), "adjustment", over)
    if not known and (door := _front_door(doors)):
        inner = SumProduct(x, [Term(y, x + door), Term(x)])
        formula = SumProduct(door, [Term(door, x), inner])
        return Estimand(graph.variables, roles, formula, "front door", door)
    return Estimand(graph.variables, roles, _general(graph, causes, effects, known), "general")


def _front_door(doors: BackDoors) -> tuple[int, ...]:
    """The first variables on the causal paths, if they meet Pearl's front-door criterion."""
    graph, causes, effects = doors.graph, doors.causes, doors.effects
    projection = Projection.of(graph)
    on_the_way = doors.on_the_way - projection.hidden
    door = {v for v in on_the_way if not causes.isdisjoint(projection.parents[v])}
    if len(causes) > 1 or not door or door & effects:
        return ()
    is_unconfounded = without_arcs(graph, causes).d_connected(causes, ()).isdisjoint(door)
    is_shielded = without_arcs(graph, door).d_connected(door, causes).isdisjoint(effects)
    return tuple(sorted(door)) if is_unconfounded and is_shielded else ()


def _general(
    graph: AcyclicGraph, causes: set[int], effects: set[int], known: set[int]
) -> Expression:
    asked, causes, known = causes | effects | known, set(causes), set(known)
    for v in sorted(known):  # Seeing is setting, for a condition with no back door to the effects.
        cut = without_arcs(intervened(graph, causes), {v})
        if cut.d_connected([v], causes | (known - {v})).isdisjoint(effects):
            known.remove(v)
            causes.add(v)
    projection = Projection.of(graph)
    relevant = projection.ancestors(effects | known)
    free = projection.ancestors(effects | known, relevant - causes)
    conditionals: _Conditionals = {}
    wholes: dict[int, _Conditionals] = {}
    for v in free:
        if v not in conditionals:
            if v not in wholes:
                whole = _observed(projection, projection.district([v], relevant))
                wholes.update(dict.fromkeys(whole, whole))
            conditionals |= _isolated(graph, projection.district([v], free), wholes[v])
    ordered = {v: conditionals[v] for v in projection.in_order(free)}
    formula = _summed(ordered, free - effects - known)
    if known:
        formula = Quotient(formula, _summed(ordered, free - known))
    # The formula has one value whatever these are, so any average over them serves.
    spare = tuple(sorted(formula.free - asked))
    return SumProduct(spare, [Term(spare), formula]) if spare else formula


def _observed(projection: Projection, district: set[int]) -> _Conditionals:
    """A district's c-factor: each variable given its part of the district so far, and parents."""
    conditionals: _Conditionals = {}
    for v in projection.in_order(district):
        linked = projection.district([v], conditionals)
        given = linked.union(*(projection.parents[u] for u in linked)) - {v}
        conditionals[v] = Term((v,), tuple(sorted(given)))
    return conditionals


def _isolated(graph: AcyclicGraph, wanted: set[int], conditionals: _Conditionals) -> _Conditionals:
    """The c-factor of part of a district, from that of the whole."""
    projection = Projection.of(graph)
    while len(conditionals) > len(wanted):
        ancestors = projection.ancestors(wanted, conditionals)
        if len(ancestors) == len(conditionals):
            raise _hedge(graph, wanted, ancestors)
        kept = projection.district(wanted, ancestors)
        dropped = conditionals.keys() - ancestors
        conditionals = {v: _without(conditionals, v, dropped) for v in conditionals if v in kept}
    return conditionals


def _without(conditionals: _Conditionals, v: int, dropped: set[int]) -> Expression:
    """A variable's conditional once some of those before it are summed out."""
    if not (summed := set(conditionals[v].free & dropped)):
        return conditionals[v]
    earlier = list(conditionals)[: list(conditionals).index(v)]
    linked: set[int] = set()
    while new := [
        u for u in earlier if u not in linked and not summed.isdisjoint(conditionals[u].free)
    ]:
        linked.update(new)
        summed.update(*(conditionals[u].free & dropped for u in new))
    before = {u: conditionals[u] for u in earlier if u in linked}
    top, bottom = _summed(before | {v: conditionals[v]}, summed), _summed(before, summed)
    return Quotient(top, bottom) if bottom.size else top


def _summed(conditionals: _Conditionals, over: Collection[int]) -> Expression:
    """The product, summed. A conditional that nothing else reads sums to 1, and is left out."""
    readers = Counter(u for part in conditionals.values() for u in part.free)
    kept = dict(conditionals)
    for v in reversed(conditionals):
        if v in over and readers[v] == 1:
            readers.subtract(kept.pop(v).free)
    factors = list(reversed(kept.values()))
    factors.sort(key=lambda part: not isinstance(part, Term))  # Sums read best at the end.
    summed = sorted(v for v in over if v in kept)
    return factors[0] if len(factors) == 1 and not summed else SumProduct(summed, factors)


def _hedge(graph: AcyclicGraph, wanted: set[int], district: set[int]) -> NotIdentified:
    projection, names = Projection.of(graph), graph.variables
    shared = Counter(cause for v in district for cause in projection.causes.get(v, ()))
    hidden = [names[cause] for cause in sorted(shared) if shared[cause] > 1]
    upstream, downstream = ([names[v] for v in sorted(s)] for s in (district - wanted, wanted))
    return NotIdentified(
        f"No amount of data on what is observed settles this effect. {listing(upstream)} and "
        f"{listing(downstream)} are linked both by arcs and through the hidden {listing(hidden)}, "
        "and the two cannot be told apart. Observe a hidden cause, or run an experiment.",
        [*hidden, *upstream, *downstream],
    )
