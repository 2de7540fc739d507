"""Drawing each variable given its parents, from the top of a network down."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from priory.core.findings import Findings
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.kernels import Walk, walk_down
from priory.inference.sampling.log_factors import Codes, conditionals, empty_codes, finding_logs
from priory.inference.sampling.uniforms import SplitUniforms
from priory.runtime.arrays import Floats
from priory.runtime.progress import progress
from priory.runtime.settings import thread_count
from priory.runtime.threads import map_threads

R = TypeVar("R")

_BLOCK_CELLS = 1_000_000
_BLOCK_DRAWS = (64, 16_000)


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
            order = order[np.isin(order, list(wanted), kind="table")]
        self._walk = Walk(order, slots, observed, finding_starts, np.array(logs, np.float64))
        self.drawn = int((observed[order] < 0).sum())
        self._most_states = int(self.sizes.max())
        self._steps = 4 * int(np.diff(self._tables.factors.scope_starts)[order].sum())

    def fill(
        self, uniforms: SplitUniforms, codes: Codes, start: int = 0, blend: float = 0.0
    ) -> Floats:
        """Fill a column of `codes` for each column of numbers, as `walk_down` describes."""
        lanes = len(uniforms.column_tails)
        logs = np.zeros((2, lanes))
        scratch = (
            np.empty(lanes, np.uint32),
            np.empty(lanes, np.uint16),
            np.empty(self._most_states),
        )
        run = walk_down.sized(self._steps * lanes)
        run(self._tables, self._walk, uniforms, blend, codes, start, logs, scratch)
        return logs

    def draw(self, uniforms: SplitUniforms, blend: float = 0.0) -> tuple[Codes, Floats]:
        """New codes, and their two rows of logarithms."""
        codes = empty_codes(self.sizes, len(uniforms.column_tails))
        return codes, self.fill(uniforms, codes, 0, blend)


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
