"""Drawing each variable given its parents, from the top of a network down."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Findings
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.inversion import exponentiate, pick_state, search_cumulative
from priory.inference.sampling.log_factors import (
    DENSE,
    Codes,
    Conditionals,
    LogFactors,
    conditionals,
    empty_codes,
    finding_logs,
    noisy_logs,
)
from priory.inference.sampling.uniforms import TAIL_BITS, SplitUniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.progress import progress
from priory.runtime.settings import thread_count
from priory.runtime.threads import map_threads

R = TypeVar("R")

_BLOCK_CELLS = 1_000_000
_BLOCK_DRAWS = (64, 16_000)
_FEW_STATES = 12
_Scratch = tuple[NDArray[np.uint32], NDArray[np.uint16], Floats]


class Walk(NamedTuple):
    """A pass down a network. Apart from `order` and `finding_logs`, each is by variable."""

    order: Ints
    slots: Ints
    """The row of uniform numbers that a variable takes."""
    observed: Ints
    """Its state, or -1 if it is drawn."""
    finding_starts: Ints
    """Where its likelihood starts in `finding_logs`, or -1 if it has none."""
    finding_logs: Floats


class Forward:
    """A pass down a network. An observed variable is fixed and weights the draw.

    A variable with any other finding is drawn from its row times the finding, and weights the draw
    by that product's sum. Each unobserved variable has a row of uniform numbers, in topological
    order, whether it is `wanted` or not: so the draws do not depend on the question.
    """

    def __init__(
        self, network: Network, findings: Findings, wanted: Iterable[int] | None = None
    ) -> None:
        self._tables = conditionals(network)
        self.sizes = self._tables.factors.sizes
        observed, finding_starts = np.full((2, len(self.sizes)), -1, np.int64)
        logs: list[float] = []
        for variable, finding in findings.items():
            if isinstance(finding, int):
                observed[variable] = finding
            else:
                finding_starts[variable] = len(logs)
                logs += finding_logs(finding, self.sizes[variable]).tolist()
        order = np.array(network.graph.topological_order, np.int64)
        slots = np.zeros_like(order)
        slots[order] = np.cumsum(observed[order] < 0) - 1
        self.rows = int((observed < 0).sum())
        if wanted is not None:
            order = order[np.isin(order, np.fromiter(wanted, np.int64), kind="table")]
        self._walk = Walk(order, slots, observed, finding_starts, np.array(logs, np.float64))
        self.drawn = int((observed[order] < 0).sum())
        self._most_states = int(self.sizes.max())
        self._steps = 4 * int(np.diff(self._tables.factors.scope_starts)[order].sum())

    def fill(
        self, uniforms: SplitUniforms, codes: Codes, start: int = 0, blend: float = 0.0
    ) -> Floats:
        """Fill a column of `codes` for each column of numbers, as `_walk_down` describes."""
        lanes = len(uniforms.column_tails)
        logs = np.zeros((2, lanes))
        run = _walk_side_by_side.sized(self._steps * lanes)
        run(self._tables, self._walk, uniforms, blend, codes, start, logs, self._scratch(lanes))
        return logs

    def fill_in_turn(self, uniforms: SplitUniforms, codes: Codes, carried: Ints) -> None:
        """Fill the columns after the first. In each, the first variable of each `carried` pair
        has the state that the second had in the column before."""
        run = _walk_in_turn.sized(4 * self._steps * len(uniforms.column_tails))
        run(self._tables, self._walk, uniforms, carried, codes, np.zeros((2, 1)), self._scratch(1))

    def draw(self, uniforms: SplitUniforms, blend: float = 0.0) -> tuple[Codes, Floats]:
        """New codes, and their two rows of logarithms."""
        codes = empty_codes(self.sizes, len(uniforms.column_tails))
        return codes, self.fill(uniforms, codes, 0, blend)

    def _scratch(self, lanes: int) -> _Scratch:
        return np.empty(lanes, np.uint32), np.empty(lanes, np.uint16), np.empty(self._most_states)


def block_size(network: Factorisation) -> int:
    """How many draws share a block of uniform numbers. It depends on the model alone."""
    least, most = _BLOCK_DRAWS
    return min(max(_BLOCK_CELLS // len(network.variables), least), most)


def in_blocks(n: int, size: int, job: Callable[[int, int], R], at_once: int = 8) -> Iterator[R]:
    """`job(number, length)` for each block of `n` draws, in order; `at_once` for each thread."""
    blocks: Sequence[int] = range(-(-n // size))
    wave = at_once * thread_count()
    with progress("Sampling", n) as report:
        for first in blocks[::wave]:
            report(first * size)
            yield from map_threads(
                lambda block: job(block, min(size, n - block * size)), blocks[first : first + wave]
            )


def _walk_down(
    tables: Conditionals,
    walk: Walk,
    uniforms: SplitUniforms,
    blend: float,
    codes: Codes,
    start: int,
    logs: Floats,
    scratch: _Scratch,
) -> None:
    """Fill columns of `codes` from `start` on, a variable at a time, and add to two rows of `logs`.

    The first is each draw's weight. With the chance `blend`, a variable takes any possible state
    alike; the second row is the factor that undoes this.
    """
    factors = tables.factors
    lanes = len(uniforms.column_tails)
    weights, (rows, limits, chances) = logs[0], scratch
    for variable in walk.order:
        size, seen = factors.sizes[variable], walk.observed[variable]
        first = factors.value_starts[variable]
        drawn = codes[variable, start : start + lanes]
        is_dense = factors.absent[variable] == DENSE
        if is_dense:
            _find_rows(factors, variable, codes, start, rows)
        if is_dense and seen >= 0:
            column = factors.logs[first + seen :]
            for lane in range(lanes):
                weights[lane] += column[rows[lane]]
                drawn[lane] = seen
            continue
        finding, slot = walk.finding_starts[variable], walk.slots[variable]
        if is_dense and finding < 0 and blend == 0:
            _draw_column(tables, first, size, rows, uniforms, slot, limits, drawn)
            continue
        for lane in range(lanes):
            if is_dense:
                for state in range(size):
                    chances[state] = factors.logs[first + int(rows[lane]) + state]
            else:
                noisy_logs(factors, variable, codes[:, start + lane], chances)
            if seen >= 0:
                weights[lane] += chances[seen]
                drawn[lane] = seen
                continue
            if finding >= 0:
                for state in range(size):
                    chances[state] += walk.finding_logs[finding + state]
            largest, total = exponentiate(chances, size)
            if finding >= 0:
                weights[lane] += largest + np.log(total)
            uniform = _uniform(uniforms, slot, lane)
            drawn[lane], undone = _pick_blended(chances, size, total, blend, uniform)
            logs[1, lane] += undone


_walk_side_by_side = lean_kernel(_walk_down)


@lean_kernel
def _walk_in_turn(
    tables: Conditionals,
    walk: Walk,
    uniforms: SplitUniforms,
    carried: Ints,
    codes: Codes,
    logs: Floats,
    scratch: _Scratch,
) -> None:
    factors, is_plain = tables.factors, True
    for variable in walk.order:
        is_free = walk.observed[variable] < 0 and walk.finding_starts[variable] < 0
        is_plain &= is_free and factors.absent[variable] == DENSE
    for lane in range(len(uniforms.column_tails)):
        for pair in range(len(carried)):
            codes[carried[pair, 0], lane + 1] = codes[carried[pair, 1], lane]
        if is_plain:  # For one lane, setting up the loops over lanes costs more than the draw.
            for variable in walk.order:
                row, size = 0, factors.sizes[variable]
                for place in range(
                    factors.scope_starts[variable], factors.scope_starts[variable + 1] - 1
                ):
                    parent = factors.scopes[place]
                    row = row * factors.sizes[parent] + int(codes[parent, lane + 1])
                codes[variable, lane + 1] = search_cumulative(
                    tables.cumulative,
                    factors.value_starts[variable] + row * size,
                    size,
                    _uniform(uniforms, walk.slots[variable], lane),
                )
            continue
        own = slice(lane, lane + 1)
        one = SplitUniforms(uniforms.heads[:, own], uniforms.row_tails, uniforms.column_tails[own])
        _walk_down(tables, walk, one, 0.0, codes, lane + 1, logs, scratch)


def _find_rows(
    factors: LogFactors, variable: int, codes: Codes, start: int, rows: NDArray[np.uint32]
) -> None:
    """Where each draw's row starts in the variable's table."""
    for lane in range(len(rows)):
        rows[lane] = 0
    stride = factors.sizes[variable]
    for place in range(
        factors.scope_starts[variable + 1] - 2, factors.scope_starts[variable] - 1, -1
    ):
        parent = factors.scopes[place]
        states, step = codes[parent, start : start + len(rows)], np.uint32(stride)
        for lane in range(len(rows)):
            rows[lane] += np.uint32(step * states[lane])
        stride *= factors.sizes[parent]


def _draw_column(
    tables: Conditionals,
    first: int,
    size: int,
    rows: NDArray[np.uint32],
    uniforms: SplitUniforms,
    slot: int,
    limits: NDArray[np.uint16],
    drawn: Codes,
) -> None:
    cumulative = tables.cumulative[first:]
    if size > _FEW_STATES:
        for lane in range(len(rows)):
            drawn[lane] = search_cumulative(
                cumulative, int(rows[lane]), size, _uniform(uniforms, slot, lane)
            )
        return
    heads = uniforms.heads[slot]
    for lane in range(len(rows)):
        drawn[lane] = 0
    is_tied = False
    for state in range(size - 1):
        column = tables.heads[first + state :]
        for lane in range(len(rows)):
            limits[lane] = column[rows[lane]]
        for lane in range(len(rows)):
            drawn[lane] += heads[lane] > limits[lane]
            is_tied |= heads[lane] == limits[lane]
    if is_tied:  # The leading bits leave a few draws undecided.
        column = tables.heads[first:]
        for lane in range(len(rows)):
            if heads[lane] == column[np.uint32(rows[lane] + drawn[lane])]:
                uniform = _uniform(uniforms, slot, lane)
                drawn[lane] = search_cumulative(cumulative, int(rows[lane]), size, uniform)


@inlined
def _uniform(uniforms: SplitUniforms, slot: int, lane: int) -> Any:
    tail = uniforms.row_tails[slot] ^ uniforms.column_tails[lane]
    return (np.int64(uniforms.heads[slot, lane]) << TAIL_BITS | tail) * 2.0**-53


def _pick_blended(
    chances: Floats, size: int, total: float, blend: float, uniform: float
) -> tuple[int, float]:
    if blend == 0 or total == 0:
        return pick_state(chances, size, uniform * total), 0.0
    possible = 0
    for state in range(size):
        possible += chances[state] > 0
    mark, picked, blended = uniform, 0, 1.0
    for state in range(size):
        if mark >= 0 and chances[state] > 0:
            picked, blended = state, (1 - blend) * chances[state] / total + blend / possible
            mark -= blended
    return picked, np.log(chances[picked] / total / blended)
