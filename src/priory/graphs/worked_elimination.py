"""Variable elimination without numbers: what is irrelevant, and the factors that an order makes."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from fractions import Fraction
from math import inf, prod
from typing import NamedTuple

import numpy as np

from priory.display.blocks import Grid
from priory.display.formulas import Math, joined, math
from priory.display.worked import ROWS, STEPS, Step, Worked, require, step
from priory.display.working import chance, commas, equation, grid, times
from priory.graphs.acyclic import AcyclicGraph, OneOrMore
from priory.graphs.joins import joins
from priory.graphs.sizes import describe_sizes
from priory.inference.exact.order import Heuristic, greedy_order
from priory.runtime.arrays import starts
from priory.runtime.errors import ModelError
from priory.runtime.wording import format_count, listing

MOST_FACTORS = 2_000

Scopes = Sequence[Sequence[str]]


class NewFactor(NamedTuple):
    """What is left once a variable has been summed out of the product of its factors."""

    variable: str
    scope: tuple[str, ...]
    size: int


def relevant_tables(
    graph: AcyclicGraph, targets: Sequence[int], found: Iterable[int], observed: Collection[int]
) -> list[int]:
    """The tables that a chain of shared hidden variables ties to the targets, if there are any.

    `found` are the variables with a finding, and `observed` those that it fixes to one state.
    """
    ancestral = graph.with_ancestors([*targets, *found])
    if not targets:
        return sorted(ancestral)
    tables: set[int] = set()
    frontier = [v for v in targets if v not in observed]
    seen = {*frontier, *observed}
    for variable in frontier:
        for table in ancestral.intersection((variable, *graph.child_indexes[variable])) - tables:
            tables.add(table)
            family = (*graph.parent_indexes[table], table)
            frontier += [v for v in family if v not in seen]
            seen.update(family)
    return sorted(tables)


def irrelevance_steps(
    graph: AcyclicGraph, asked: Iterable[int], observed: Container[int], used: Collection[int]
) -> list[Step]:
    """The step that says why the other tables are not needed, if there are any."""
    ancestral, unused = graph.with_ancestors(asked), set(range(len(graph.variables))) - set(used)
    barren, apart = sorted(unused - ancestral), sorted(unused & ancestral)
    reasons = {
        "Drop {}: not asked about, not observed, and not an ancestor of a variable that is. "
        "Summing such a variable out gives 1.": barren,
        "Drop {}: d-separated from the question by the evidence, so normalising cancels "
        "what is there.": [v for v in apart if v not in observed],
        "Drop the table of {}: with the evidence applied it does not vary with the question, "
        "so normalising cancels it.": [v for v in apart if v in observed],
    }
    notes = [
        why.format(listing(graph.variables[v] for v in own)) for why, own in reasons.items() if own
    ]
    return [step("Irrelevant variables", *notes)] if notes else []


def product_sizes(scopes: Scopes, sizes: Mapping[str, int], order: Sequence[str]) -> list[int]:
    """The entries in each product."""
    return [prod(map(sizes.__getitem__, own)) for _, own in joins(scopes, order)]


def cost_step(
    scopes: Scopes, sizes: Mapping[str, int], order: list[str], planned: list[str]
) -> Step:
    """The largest product of an order, and its cost beside that of the planner's."""

    def row(title: str, order: list[str], entries: list[int]) -> tuple[object, ...]:
        return title, listing(order, STEPS), Fraction(max(entries)), Fraction(sum(entries))

    ours = product_sizes(scopes, sizes, order)
    largest = max(range(len(order)), key=ours.__getitem__)
    scope = [scope for _, scope in joins(scopes, order)][largest]
    rows, verdict = [row("This order", order, ours)], "This is the planner's order."
    if planned != order:
        theirs = product_sizes(scopes, sizes, planned)
        rows.append(row("The planner's", planned, theirs))
        excess = sum(ours) - sum(theirs)
        verdict = "This order costs the same as the planner's."
        if excess:
            gap = f"{format_count(abs(excess))} {'more' if excess > 0 else 'fewer'}"
            verdict = f"This order makes {gap} entries than the planner's."
    return step(
        "Cost of the order",
        f"The largest factor is the product made to eliminate {order[largest]}: it is over "
        f"{listing(scope)}, and has {format_count(ours[largest])} entries.",
        Grid(("", "Order", "Largest factor", "Entries in all"), rows),
        verdict,
    )


def explain_elimination(
    graph: AcyclicGraph,
    query: OneOrMore,
    given: OneOrMore,
    order: OneOrMore | None,
    counts: list[int],
) -> Worked:
    """Each factor's scope and size. The answer has a `NewFactor` for each variable eliminated."""
    names = graph.variables
    targets, known, first = map(graph.positions, (query, given, order))
    graph.names.distinct_indexes(names[v] for v in (*targets, *known))
    graph.names.distinct_indexes(names[v] for v in first)
    if not targets and not known:
        raise ModelError("There is nothing to explain. Name a variable to ask about.")
    observed, shown = set(known), {*targets, *known}
    first = [v for v in first if v not in shown]
    needed = relevant_tables(graph, targets, known, observed)
    # An exam's order may list a variable that could be dropped, and expects to see its factor.
    tables = sorted({*needed, *(relevant_tables(graph, first, known, observed) if first else ())})
    require(len(tables), MOST_FACTORS, "factors", "Ask about a smaller graph.")
    families = [[v for v in (*graph.parent_indexes[t], t) if v not in observed] for t in tables]
    scopes = [[names[v] for v in family] for family in families]
    sizes = dict(zip(names, counts, strict=True))
    chosen, planned = (
        [names[v] for v in _planned(families, counts, own, targets)] for own in (first, [])
    )

    symbols = [chance([names[t]], graph.parents(names[t])) for t in tables]
    asked, seen = ([names[v] for v in own] for own in (targets, known))
    symbol = chance(asked, seen) if asked else chance(seen)
    whole = math("Σ_{} {}", commas(chosen), times(symbols)) if chosen else times(symbols)
    spare = listing(names[v] for v in first if v not in needed)
    made, last = _eliminated(graph, scopes, sizes, chosen)
    rows = (
        (_name(key, scope), own, _entries(scope, sizes))
        for key, (scope, own) in enumerate(zip(scopes, symbols, strict=True))
    )
    steps = [
        step(
            "Question",
            f"Find the factors that variable elimination makes for {symbol}. "
            + describe_sizes(names, counts),
            equation(symbol, math("α {}", whole) if asked else whole),
        ),
        *irrelevance_steps(graph, shown, observed, tables),
        step(
            "Factors",
            "Each table becomes a factor. An observed variable is fixed, so it is in no scope.",
            spare and f"The answer does not need {spare}, which the order names all the same.",
            grid(("Factor", "Table", "Entries"), rows, len(tables)),
        ),
        *last,
    ]
    if chosen:
        steps.append(cost_step(scopes, sizes, chosen, planned))
    return Worked(tuple(steps), made)


def _planned(
    families: list[list[int]], counts: list[int], first: list[int], kept: list[int]
) -> list[int]:
    """The hidden variables: those of `first`, and then the others by weighted min-fill."""
    present = sorted({v for family in families for v in family})
    if not present:
        return []
    stage_of = {v: turn for turn, v in enumerate(first)} | dict.fromkeys(kept, len(first) + 1)
    order = greedy_order(
        np.array(counts, np.int64)[present],
        starts(list(map(len, families))),
        np.searchsorted(present, [v for family in families for v in family]),
        np.array([stage_of.get(v, len(first)) for v in present]),
        Heuristic(is_weighted=True, size_share=0.01, noise=np.zeros(len(present))),
        inf,
    )
    return [present[i] for i in order.variables if present[i] not in kept]


def _eliminated(
    graph: AcyclicGraph, scopes: Scopes, sizes: Mapping[str, int], order: list[str]
) -> tuple[list[NewFactor], list[Step]]:
    """The new factors, and the steps that make them and multiply what remains."""
    remaining = {key: _name(key, scope) for key, scope in enumerate(scopes)}
    made: list[NewFactor] = []
    rows = []
    for variable, (keys, product) in zip(order, joins(scopes, order), strict=True):
        scope = tuple(sorted(set(product) - {variable}, key=graph.names.index))
        summed = math("Σ_{} {}", variable, times(remaining.pop(key) for key in keys))
        key = len(scopes) + len(made)
        remaining[key] = _name(key, scope)
        made.append(NewFactor(variable, scope, int(_entries(scope, sizes))))
        entries = _entries(product, sizes), _entries(scope, sizes)
        rows.append((variable, summed, entries[0], remaining[key], entries[1]))
    header = ("Eliminate", "Sum of the product", "Entries", "New factor", "Entries")
    result: list[Grid | str] = ["No variable is hidden, so no factor is made."]
    if made:
        largest = max(made, key=lambda factor: factor.size)
        size = f"{format_count(largest.size)} {'entry' if largest.size == 1 else 'entries'}"
        note = f"The largest new factor comes from eliminating {largest.variable}, and has {size}."
        result = [grid(header, rows), note]
    return made, [
        step("Eliminate", *result),
        step("Multiply what remains", equation("Product", times(remaining.values()))),
    ]


def _name(key: int, scope: Sequence[str]) -> Math:
    return math("f_{}({})", key + 1, joined(", ", scope, ROWS))


def _entries(scope: Iterable[str], sizes: Mapping[str, int]) -> Fraction:
    return Fraction(prod(map(sizes.__getitem__, scope)))
