"""State reduction over the moves that exist, in numbers that never underflow.

Taking a state out links its neighbours to each other. States go in an order that adds few links,
and those links are counted on the elimination tree (Liu, 1990) before any is stored.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import expect_work, inlined, lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.moves import Matrix, Moves, as_sparse
from priory.temporal.wide import Wide, plus, tidied

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Index = int | np.uint64

_MOST_LINKS = 100_000_000
_STATES_A_CALL = 1_000  # An interrupt is noticed between calls.


class Links(NamedTuple):
    """For each state, the later ones that it is linked to when it is taken out, and the moves."""

    starts: Ints
    later: Ints
    onward: Wide
    """The chance of going to each of them, on leaving."""
    inward: Wide
    """The chance of the move from each of them."""


class _Front(NamedTuple):
    """The work in hand while states are taken out."""

    parents: Ints
    marks: Ints
    cursors: Ints
    """For each state that is out, its link to the next state that will need it."""
    places: Ints
    """For each later state, its link from the state in hand."""


class Reduction:
    """Some states of a chain, with their moves among themselves. `work` is the cost of the rest."""

    def __init__(self, inner: Matrix) -> None:
        moves = as_sparse(inner)
        expect_work(30 * moves.nnz)
        self._order = _order(moves)
        moves = as_sparse(moves[self._order][:, self._order])
        self._out, self._in = Moves.of(moves), Moves.of(as_sparse(moves.T))
        self._linked = Moves.of(as_sparse(moves + moves.T))
        self._parents, self._counts = np.full(len(self._order), -1), np.zeros_like(self._order)
        fits = self._link(self._counts, np.zeros(0, np.int64))
        self.work = float(np.square(self._counts, dtype=float).sum()) if fits else np.inf

    def stationary(self) -> Floats:
        """The distribution that a step leaves unchanged, if these states are a closed class."""
        size = len(self._order)
        weights = Wide.of(np.ones(size))
        links, leaving = self._reduce(np.zeros(size))
        _balance.sized(4 * len(links.later))(links, leaving, weights)
        shares = weights.floats(weights.depths.min())
        return self._as_given(shares / shares.sum())

    def totals(self, exits: Floats, gains: Floats) -> Floats:
        """From each state, the expected sum of each column of `gains` until the chain exits."""
        links, leaving = self._reduce(exits[self._order])
        columns = [Wide.of(column) for column in gains[self._order].T]
        for column in columns:
            _gather.sized(8 * len(links.later) * len(columns))(links, leaving, column)
        return self._as_given(np.column_stack([column.floats() for column in columns]))

    def _as_given(self, rows: Floats) -> Floats:
        return rows[self._order.argsort()]

    def _link(self, cursors: Ints, later: Ints) -> bool:
        front = _Front(self._parents, np.full(len(cursors), -1), cursors, cursors)
        return _link.sized(8 * len(self._linked.targets))(self._linked, front, later)

    def _reduce(self, exits: Floats) -> tuple[Links, Wide]:
        size, firsts = len(exits), starts(self._counts)
        count = int(firsts[-1])
        require_memory(40 * count, f"The long run of a chain of {size:,} states")
        links = Links(firsts, np.empty(count, np.int64), Wide.zeros(count), Wide.zeros(count))
        self._link(firsts[:-1].copy(), links.later)
        keys = np.repeat(np.arange(size) * size, self._counts) + links.later
        for moves, numbers in ((self._out, links.onward), (self._in, links.inward)):
            sources = moves.sources
            is_later = moves.targets > sources
            places = keys.searchsorted((sources * size + moves.targets)[is_later])
            numbers.mantissas[places], numbers.depths[places] = Wide.of(moves.chances[is_later])
        front = _Front(self._parents, np.full(size, -1), firsts[:-1].copy(), np.empty(size, int))
        ways_out, leaving = Wide.of(exits), Wide.zeros(size)
        for span in spans(size, _STATES_A_CALL):
            take_out = _take_out.sized(4 * self.work)
            take_out(span.start, span.stop, self._linked, front, links, ways_out, leaving)
        return links, leaving


def _order(moves: "csr_array") -> Ints:
    """The states by minimum degree, with hubs last because they would slow the search."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import spilu

    linked = as_sparse((moves + moves.T) > 0)
    degrees = np.diff(linked.indptr)
    is_hub = degrees > 10 * np.sqrt(len(degrees))
    if len(rest := np.flatnonzero(~is_hub)):
        # SciPy shows SuperLU's ordering only as part of a factorisation, so this one keeps nothing.
        dominant = (diags_array(degrees[rest] + 2.0) - linked[rest][:, rest]).tocsc()
        options = {"SymmetricMode": True}
        kept = spilu(dominant, 1, 1, permc_spec="MMD_AT_PLUS_A", options=options)
        rest = rest[kept.perm_c.argsort()]
    return np.append(rest, np.flatnonzero(is_hub))


@lean_kernel
def _link(linked: Moves, front: _Front, later: Ints) -> bool:
    """Count each state's links in `cursors`, and list them if `later` has room."""
    parents, marks, cursors, _ = front
    total = 0
    for state in range(len(parents)):
        marks[state] = state
        for earlier in linked.targets[linked.starts[state] : linked.starts[state + 1]]:
            while earlier < state and marks[earlier] != state:
                marks[earlier] = state
                if len(later):
                    later[cursors[earlier]] = state
                cursors[earlier] += 1
                total += 1
                if parents[earlier] < 0:
                    parents[earlier] = state
                earlier = parents[earlier]
        if total > _MOST_LINKS:
            return False
    return True


@lean_kernel
def _take_out(
    first: int, stop: int, linked: Moves, front: _Front, links: Links, exits: Wide, leaving: Wide
) -> None:
    """Add to each state's moves those that went through earlier states, and then take it out."""
    parents, marks, cursors, places = front
    firsts, later, onward, inward = links
    for state in range(first, stop):
        marks[state] = state
        for link in range(firsts[state], firsts[state + 1]):
            places[later[link]] = link
        for earlier in linked.targets[linked.starts[state] : linked.starts[state + 1]]:
            while earlier < state and marks[earlier] != state:
                marks[earlier] = state
                own = cursors[earlier]
                cursors[earlier] += 1
                _add_product(exits, state, inward, own, exits, earlier)
                for link in range(np.uint64(own + 1), np.uint64(firsts[earlier + 1])):
                    place = np.uint64(places[np.uint64(later[link])])
                    _add_product(onward, place, inward, np.uint64(own), onward, link)
                    _add_product(inward, place, inward, link, onward, np.uint64(own))
                earlier = parents[earlier]
        total, depth = tidied(exits.mantissas[state], exits.depths[state])
        for link in range(firsts[state], firsts[state + 1]):
            total, depth = plus(total, depth, onward.mantissas[link], onward.depths[link])
        leaving.mantissas[state], leaving.depths[state] = tidied(total, depth)
        _divide(exits, state, leaving, state)
        for link in range(firsts[state], firsts[state + 1]):
            _divide(onward, link, leaving, state)
            _tidy(inward, link)


@lean_kernel
def _balance(links: Links, leaving: Wide, weights: Wide) -> None:
    """What flows out of a state is what flows in from the later ones."""
    for state in range(len(leaving.depths) - 2, -1, -1):
        weights.depths[state] = np.inf
        for link in range(links.starts[state], links.starts[state + 1]):
            _add_product(weights, state, links.inward, link, weights, links.later[link])
        _divide(weights, state, leaving, state)


@lean_kernel
def _gather(links: Links, leaving: Wide, gains: Wide) -> None:
    """Turn the gain of a step in each state into the whole gain from there on."""
    size = len(leaving.depths)
    for state in range(size):
        _divide(gains, state, leaving, state)
        for link in range(links.starts[state], links.starts[state + 1]):
            _add_product(gains, links.later[link], links.inward, link, gains, state)
    for state in range(size - 1, -1, -1):
        for link in range(links.starts[state], links.starts[state + 1]):
            _add_product(gains, state, links.onward, link, gains, links.later[link])
        _tidy(gains, state)


@inlined
def _add_product(
    sums: Wide, at: Index, left: Wide, left_at: Index, right: Wide, right_at: Index
) -> None:
    product = left.mantissas[left_at] * right.mantissas[right_at]
    depth = left.depths[left_at] + right.depths[right_at]
    sums.mantissas[at], sums.depths[at] = plus(sums.mantissas[at], sums.depths[at], product, depth)


@inlined
def _tidy(numbers: Wide, at: int) -> None:
    numbers.mantissas[at], numbers.depths[at] = tidied(numbers.mantissas[at], numbers.depths[at])


@inlined
def _divide(numbers: Wide, at: int, by: Wide, by_at: int) -> None:
    if numbers.depths[at] < np.inf:
        numbers.mantissas[at] /= by.mantissas[by_at]
        numbers.depths[at] -= by.depths[by_at]
        _tidy(numbers, at)
