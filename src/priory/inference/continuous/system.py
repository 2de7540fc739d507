"""Some of a network's regressions as the arrays that the kernel takes, and what it finds."""

import math
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.inference.continuous.conditioning import FIRST_PARENT, Equations, condition
from priory.inference.continuous.triangle import ROOM_ROWS, Room, Triangle
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.settings import require_memory

T = TypeVar("T")

NO_VARIABLES = np.empty(0, np.int64)
NO_PAIRS = np.empty((0, 2), np.int64)
TOO_LARGE_ADVICE = (
    "Observe more of the discrete variables, ask about fewer, or estimate the answer with "
    "method=LikelihoodWeighting(n)."
)

_DENSE = Triangle(NO_VARIABLES, NO_VARIABLES, NO_VARIABLES, NO_VARIABLES)
_NO_NORMALS = np.empty((0, 0))
_ALWAYS_DENSE, _EVER_DENSE = 128, 2000
_CELLS_IN_CACHE = 1 << 13
_CACHED, _CACHED_VARIABLES = 64, 1_000_000


class Regressions:
    """All of a network's regressions end to end, and whatever has been prepared from them."""

    def __init__(self, network: Network) -> None:
        self.order = [
            v for v in network.graph.topological_order if network.variables[v].is_continuous
        ]
        self.rank = {v: place for place, v in enumerate(self.order)}
        self.sizes = {v: len(network.variables[v]) for v in network.discrete}
        self.discrete_place = {v: place for place, v in enumerate(network.discrete)}
        """Each discrete variable's position in the network's `discrete_part`."""
        self.tables: dict[int, GaussianTable] = {}
        self.parents: dict[int, list[int]] = {}
        self.switches: dict[int, list[int]] = {}
        """Each continuous variable's discrete parents."""
        for v in self.order:
            table, family = network.tables[v], network.graph.parent_indexes[v]
            assert isinstance(table, GaussianTable)
            self.tables[v] = table
            self.parents[v] = [parent for parent in family if parent in self.rank]
            self.switches[v] = [parent for parent in family if parent not in self.rank]
        intercepts, slopes, variances = zip(
            *(table.parameters for table in self.tables.values()), strict=True
        )
        self.first_rows: list[int] = starts([each.size for each in intercepts]).tolist()
        self.first_slopes: list[int] = starts([each.size for each in slopes]).tolist()
        self.slopes = np.concatenate(slopes, axis=None)
        spread = np.concatenate(variances, axis=None)
        spread[spread < 1e-300] = 0  # It has no reciprocal.
        self.has_exact = not spread.all()
        divisors = np.where(spread > 0, spread, 1)
        peaks = -np.log(2 * np.pi * divisors) / 2
        self.rows = np.column_stack(
            [np.concatenate(intercepts, axis=None), spread, 0.5 / divisors, peaks]
        )
        self._cache: dict[Hashable, Any] = {}

    @cached_property
    def whole(self) -> "Subnetwork":
        """Every regression."""
        return Subnetwork(self, self.order)

    def with_ancestors(self, variables: Iterable[int]) -> set[int]:
        """The continuous ones among these variables, and their continuous ancestors."""
        pending = [v for v in variables if v in self.rank]
        found = set(pending)
        while pending:
            for parent in self.parents[pending.pop()]:
                if parent not in found:
                    found.add(parent)
                    pending.append(parent)
        return found

    def system(self, members: Collection[int]) -> "Subnetwork":
        """The regressions of these variables."""
        return self.whole if len(members) == len(self.order) else Subnetwork(self, members)

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """What is kept under this key, which is made if it is not there."""
        found: T | None = self._cache.pop(key, None)
        if found is None:
            found = make()
            kept = min(_CACHED, _CACHED_VARIABLES // len(self.order) + 2)
            for old in list(self._cache)[:-kept]:
                self._cache.pop(old, None)
        self._cache[key] = found
        return found


class CaseMoments(NamedTuple):
    """What conditioning gives. Cases lie along the last axis."""

    log_likelihoods: Floats
    certainties: Floats
    """How many of the numbers had a probability of their own, and so no density."""
    means: Floats
    covariances: Floats


class Subnetwork:
    """The regressions of some variables. Any parent that is not among them must be observed."""

    def __init__(self, regressions: Regressions, members: Collection[int]) -> None:
        own, rank = set(members), regressions.rank
        self.members = sorted(own)
        mentioned = own.union(*(regressions.parents[v] for v in own))
        self.variables = sorted(mentioned, key=rank.__getitem__)
        """The network's positions of the rows of `numbers`."""
        self.place = {v: place for place, v in enumerate(self.variables)}
        self.switches = sorted({s for v in own for s in regressions.switches[v]})
        """The network's positions of the rows of `codes`."""
        row_of = {s: row for row, s in enumerate(self.switches)}
        layout: list[tuple[int, ...]] = []
        parents: list[int] = []
        switches: list[tuple[int, int]] = []
        for v in self.variables:
            row = regressions.first_rows[rank[v]] if v in own else -1
            layout.append((row, regressions.first_slopes[rank[v]], len(parents), len(switches)))
            if v in own:
                parents += [self.place[parent] for parent in regressions.parents[v]]
                shape = regressions.tables[v].shape
                for axis, s in enumerate(regressions.switches[v]):
                    switches.append((row_of[s], math.prod(shape[axis + 1 :])))
        layout.append((0, 0, len(parents), len(switches)))
        self._equations = Equations(
            np.array(layout, np.int64),
            np.array(parents, np.int64),
            np.array(switches, np.int64).reshape(-1, 2),
            regressions.rows,
            regressions.slopes,
            regressions.has_exact,
        )
        self.steps_a_case = 12 * (len(layout) + len(parents) + len(switches))
        self._idle: deque[Room] = deque(maxlen=16)
        self._last_triangle: tuple[bytes, Triangle] = (b"", _DENSE)

    def places(self, variables: Iterable[int]) -> Ints:
        """The rows of `numbers` that these variables have."""
        return np.array([self.place[v] for v in variables], np.int64)

    def solve(
        self,
        codes: Ints,
        numbers: Floats,
        wanted: Ints = NO_VARIABLES,
        pairs: Ints = NO_PAIRS,
        normals: Floats = _NO_NORMALS,
    ) -> CaseMoments:
        """For each case, the means of `wanted` and the covariances of `pairs`, by their places.

        No code is blank. With standard `normals`, shaped as `numbers`, it draws in place of means.
        """
        count, cases = numbers.shape
        triangle, size = _DENSE, count
        if count > _ALWAYS_DENSE:
            triangle, size = self._triangle(np.isnan(numbers), pairs)
        is_dense = triangle is _DENSE
        entries = size * size if is_dense else len(triangle.columns)
        results = np.empty((2 + len(wanted) + len(pairs), cases))
        kernel = condition.sized(cases * (self.steps_a_case + 2 * entries))
        room = self._borrow(min(cases, _CELLS_IN_CACHE // count + 1), entries)
        while not kernel(
            self._equations, triangle, room, codes, numbers, normals, wanted, pairs, results
        ):
            length = 4 * len(room.steps)
            require_memory(32 * length, "Exact inference for this question", TOO_LARGE_ADVICE)
            room = room._replace(pivots=np.empty(length, np.int64), steps=np.empty((length, 3)))
        self._idle.append(room)
        return CaseMoments(
            results[0], results[1], results[2 : 2 + len(wanted)], results[2 + len(wanted) :]
        )

    def _triangle(self, is_blank: Any, pairs: Ints) -> tuple[Triangle, int]:
        """The triangle that serves every case, and the most blanks that any has."""
        from priory.inference.continuous.ordering import sparse_triangle

        size = int(is_blank.sum(axis=0).max(initial=0))
        if size <= _ALWAYS_DENSE:
            return _DENSE, size
        is_ever_blank, apart = is_blank.any(axis=1), pairs[pairs[:, 0] != pairs[:, 1]]
        key = is_ever_blank.tobytes() + apart.tobytes()
        known, triangle = self._last_triangle
        if known != key:
            flags, parents = is_ever_blank.tolist(), self._equations.parents.tolist()
            bounds = self._equations.layout[:, FIRST_PARENT].tolist()

            def blanks(family: Sequence[int]) -> list[int]:
                return [v for v in family if flags[v]]

            families = [blanks([v, *parents[bounds[v] : bounds[v + 1]]]) for v in range(len(flags))]
            most_work = size**2 if size <= _EVER_DENSE else math.inf
            triangle = sparse_triangle(families, map(blanks, apart.tolist()), most_work) or _DENSE
            self._last_triangle = key, triangle
        return triangle, size

    def _borrow(self, lanes: int, entries: int) -> Room:
        try:
            room = self._idle.pop()
            if room.residuals.shape[1] >= lanes and len(room.entries) >= entries:
                return room
        except IndexError:
            pass
        count, lanes = len(self.variables), max(lanes, 1)
        require_memory(16 * entries, "Exact inference for this question", TOO_LARGE_ADVICE)
        return Room(
            np.empty((count, lanes)),
            np.empty((count, lanes), np.int64),
            np.zeros((ROOM_ROWS, count + 1), np.int64),
            np.empty((ROOM_ROWS, count)),
            np.empty(entries),
            np.empty(entries),
            np.empty(8 * count, np.int64),
            np.empty((8 * count, 3)),
        )


_REGRESSIONS: WeakKeyDictionary[Network, Regressions] = WeakKeyDictionary()


def regressions_of(network: Network) -> Regressions:
    """The network's regressions, which live as long as it does."""
    return _REGRESSIONS.get(network) or _REGRESSIONS.setdefault(network, Regressions(network))
