"""Worked solutions on a graph alone: d-separation, a Markov blanket, and the factored joint."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, pairwise
from math import prod

from priory.display.blocks import Equation
from priory.display.formulas import Math, Symbol, joined, math
from priory.display.worked import ROWS, STEPS, Step, Worked, step
from priory.display.working import chance, commas, equation, grid, plus, times
from priory.graphs.acyclic import AcyclicGraph, Name, OneOrMore
from priory.graphs.sizes import describe_sizes
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

Path = tuple[int, ...]

_MOST_PATHS = 40
_MOST_MOVES = 100_000


def check_graph(graph: object) -> None:
    """Refuse a network, or anything else, in the place of a graph."""
    if not isinstance(graph, AcyclicGraph):
        raise ModelError("Give a Graph first, such as Graph(edges) or net.graph.")


def explain_d_separation(
    graph: AcyclicGraph, x: OneOrMore, y: OneOrMore, given: OneOrMore = ()
) -> Worked:
    """Each path between two variables, and why it is active or blocked. The answer is a bool.

    Args:
        graph: A `Graph`, such as `net.graph`.
        x: A variable, or several.
        y: The other variable, or several.
        given: The variables that are known.
    """
    check_graph(graph)
    sources, targets, known = map(graph.positions, (x, y, given))
    one, other, condition = ([graph.variables[v] for v in vs] for vs in (sources, targets, known))
    answer = graph.d_separated(one, other, condition)
    claim = math("{} ⊥ {}", commas(one), commas(other))
    steps = [
        step(
            "Question",
            "Does the graph assert this independence?",
            equation(math("{} | {}", claim, commas(condition)) if known else claim),
            "It does if every path between them is blocked. A chain or a common cause blocks a "
            "path when its middle is observed. A collider blocks it unless the middle, or a "
            "descendant of that, is observed.",
        )
    ]
    search = PathFinder(graph, sources, targets, known)
    paths = list(islice(search.paths(), _MOST_PATHS + 1))
    is_whole = len(paths) <= _MOST_PATHS and search.moves <= _MOST_MOVES
    paths = sorted(paths, key=len)[: _MOST_PATHS if is_whole else _MOST_PATHS // 8]
    if not answer and not any(map(search.is_active, paths)):
        paths.insert(0, search.active_path())
    steps += [search.explain(number, path) for number, path in enumerate(paths, 1)]

    pair = f"{listing(one)} and {listing(other)}"
    where = f" given {listing(condition)}" if known else ""
    if answer:
        reason = "Every path is blocked" if paths or not is_whole else "There is no path"
        verdict = f"{reason}, so {pair} are d-separated{where}. They are independent."
    else:
        first = next(number for number, path in enumerate(paths, 1) if search.is_active(path))
        verdict = (
            f"Path {first} is active, so {pair} are d-connected{where}. "
            "The graph does not assert that they are independent."
        )
    fixed = [graph.variables[v] for v in dict.fromkeys(sources + targets) if v in search.observed]
    result = step(
        "Result",
        f"What is given is independent of everything: {listing(fixed)}." if fixed else "",
        "" if is_whole else "There are too many paths to list. The result holds for all of them.",
        verdict,
    )
    return Worked((*steps, result), answer)


class PathFinder:
    """The paths between two sets of variables, given a third."""

    def __init__(
        self, graph: AcyclicGraph, sources: list[int], targets: list[int], known: list[int]
    ):
        self.graph, self.observed, self.moves = graph, set(known), 0
        self.sources = [v for v in dict.fromkeys(sources) if v not in self.observed]
        self.targets = set(targets) - self.observed
        self.openers = {v: v for v in known}
        """For each variable at or above an observed one, the nearest such."""
        frontier = list(known)
        for node in frontier:
            for parent in graph.parent_indexes[node]:
                if parent not in self.openers:
                    self.openers[parent] = self.openers[node]
                    frontier.append(parent)

    def paths(self) -> Iterator[Path]:
        """Every path that repeats no variable, until the search has run too long."""
        for source in self.sources:
            if source in self.targets:
                yield (source,)
                continue
            trail = {source: self._neighbours(source)}
            while trail and self.moves <= _MOST_MOVES:
                self.moves += 1
                node = next(trail[next(reversed(trail))], None)
                if node is None:
                    trail.popitem()
                elif node in self.targets:
                    yield (*trail, node)
                elif node not in trail:
                    trail[node] = self._neighbours(node)

    def active_path(self) -> Path:
        """A shortest active path, when there is known to be one."""
        came: dict[tuple[int, int], tuple[int, int] | None] = {(v, v): None for v in self.sources}
        frontier, arrived = list(came), set()
        for arc in frontier:
            before, node = arc
            if node in self.targets:
                break
            for after in self._neighbours(node):
                way = (after, node in self.graph.parent_indexes[after])
                is_open = before == node or self._triple(before, node, after)[1]
                if is_open and after != before and way not in arrived:
                    arrived.add(way)
                    came[node, after] = arc
                    frontier.append((node, after))
        path = [arc[1]]
        while (earlier := came[arc]) is not None:
            arc = earlier
            path.append(arc[1])
        return tuple(reversed(path))

    def is_active(self, path: Path) -> bool:
        """Whether nothing on a path blocks it."""
        return all(self._triple(*path[i : i + 3])[1] for i in range(len(path) - 2))

    def explain(self, number: int, path: Path) -> Step:
        """A path, and what each variable on it does."""
        rows = []
        for i in range(len(path) - 2):
            kind, is_active, why = self._triple(*path[i : i + 3])
            rows.append((self._drawn(path[i : i + 3]), kind, _status(is_active), why))
        count = len(rows)
        if count > STEPS:  # What blocks the path matters most, and then what opens a collider.
            rows = sorted(rows, key=lambda row: (row[2] == "active", row[1] != "collider"))[:STEPS]
        direct = "An arc cannot be blocked." if path[1:] else "A variable depends on itself."
        return step(
            f"Path {number}: {_status(self.is_active(path))}",
            equation(self._drawn(path)),
            grid(("Triple", "Kind", "Status", "Why"), rows, count) if rows else direct,
        )

    def _neighbours(self, node: int) -> Iterator[int]:
        return iter((*self.graph.parent_indexes[node], *self.graph.child_indexes[node]))

    def _triple(self, before: int, middle: int, after: int) -> tuple[str, bool, str]:
        names, parents = self.graph.variables, self.graph.parent_indexes[middle]
        kind = ("common cause", "chain", "collider")[(before in parents) + (after in parents)]
        if middle in self.observed:
            return kind, kind == "collider", f"{names[middle]} is observed"
        if kind != "collider":
            return kind, True, f"{names[middle]} is not observed"
        if middle in self.openers:
            return kind, True, f"its descendant {names[self.openers[middle]]} is observed"
        return kind, False, f"neither {names[middle]} nor a descendant is observed"

    def _drawn(self, path: Path) -> Math:
        parts: list[object] = [self.graph.variables[path[0]]]
        for before, node in pairwise(path):
            arrow = " → " if before in self.graph.parent_indexes[node] else " ← "
            parts += [Symbol(arrow), self.graph.variables[node]]
        if len(parts) > 60:
            parts[40:-10] = [Symbol("…")]
        return Math(tuple(parts))


def _status(is_active: bool) -> str:
    return "active" if is_active else "blocked"


def explain_markov_blanket(graph: AcyclicGraph, variable: Name) -> Worked:
    """The parents, children and co-parents of `variable` in `graph`. The answer is their set."""
    check_graph(graph)
    name = graph.variables[graph.names.index(variable)]
    children, answer = graph.children(name), graph.markov_blanket(name)
    rows = [("Parents", graph.parents(name)), ("Children", children)]
    for child in children:
        if others := tuple(parent for parent in graph.parents(child) if parent != name):
            rows.append((f"Co-parents, through {child}", others))
    members = listing(sorted(answer, key=graph.names.index), ROWS)
    steps = (
        step(
            "Question",
            f"Find the Markov blanket of {name}: its parents, its children, and its children's "
            f"other parents. Given those, {name} is independent of every other variable.",
        ),
        step(
            "Members",
            grid(("Role", "Variables"), [(role, listing(own) or "none") for role, own in rows]),
        ),
        step("Result", f"The Markov blanket of {name} is {members or 'empty'}."),
    )
    return Worked(steps, answer)


def explain_factorisation(graph: AcyclicGraph) -> Worked:
    """The chain rule, cut down to the parents. The answer maps each variable to its parents."""
    order = [graph.variables[v] for v in graph.topological_order]
    answer = {name: graph.parents(name) for name in order}
    terms = [_conditional(name, parents) for name, parents in answer.items()]
    full = [chance([name], order[:place]) for place, name in enumerate(order[:ROWS])]
    rows = (
        (whole, listing(v for v in order[:place] if v not in answer[name]) or "nothing", term)
        for place, (name, whole, term) in enumerate(zip(order, full, terms, strict=False))
    )
    steps = (
        step(
            "Question",
            "Factorise the joint distribution. The chain rule holds for any distribution, in any "
            "order. Take one in which parents come before their children.",
            equation(chance(order), times(full)) if len(order) <= STEPS else "",
        ),
        step(
            "Keep only the parents",
            "Given its parents, a variable is independent of the others that come before it.",
            grid(("Chain rule", "Drop", "Term"), rows, len(order)),
        ),
        step("Result", Equation([chance(order), joined(" × ", terms or [1], ROWS)])),
    )
    return Worked(steps, answer)


def _conditional(name: str, parents: Sequence[str]) -> Math:
    """A table's symbol, with all of its parents if they can be read."""
    return math("P({} | {})", name, joined(", ", parents, ROWS)) if parents else chance([name])


def explain_free_parameters(graph: AcyclicGraph, sizes: Sequence[int]) -> Worked:
    """The count for each variable's table, if it has this many states. The answer is their sum."""
    shapes = [[sizes[u] for u in (*own, v)] for v, own in enumerate(graph.parent_indexes)]
    tables = [(rows_by_numbers(shape), prod(shape[:-1]) * (shape[-1] - 1)) for shape in shapes]
    return count_parameters(graph, sizes, tables, prod(sizes) - 1)


def rows_by_numbers(shape: Sequence[int]) -> Math:
    """The working for a plain table's free parameters."""
    return math("{} × ({} − 1)", times(shape[:-1] if prod(shape[:-1]) > 1 else [1]), shape[-1])


def count_parameters(
    graph: AcyclicGraph, sizes: Sequence[int], tables: Sequence[tuple[object, int]], in_joint: int
) -> Worked:
    """The solution, from the working and the count for each table."""
    counts = [Fraction(count) for _, count in tables]
    rows = (
        (chance([name], graph.parents(name)), working, Fraction(count))
        for name, (working, count) in zip(graph.variables, tables, strict=True)
    )
    steps = (
        step(
            "Question",
            "Count the free parameters. A table has a row for each combination of its parents' "
            "states. Each row sums to 1, so it takes one number fewer than there are states.",
            describe_sizes(graph.variables, sizes),
        ),
        step("Tables", grid(("Table", "Rows × numbers", "Parameters"), rows, len(counts))),
        step(
            "Result",
            equation("Network", plus(counts), sum(counts, Fraction(0))),
            equation("Full joint", math("{} − 1", times(sizes)), Fraction(in_joint)),
        ),
    )
    return Worked(steps, int(sum(counts)))
