"""Independent draws from a model: from its prior, or exactly from its posterior."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from priory.core.findings import Findings
from priory.core.numbers import read_count
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.forward import Forward, block_size, in_blocks
from priory.inference.sampling.log_factors import Codes, empty_codes
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.settings import require_memory

_BYTES_PER_CELL = 6  # The code, and its cell in the frame that is made from it.
_STREAMED_CELLS = 4_000_000


def draw(network: Factorisation, findings: Findings, n: int, seed: int | None = None) -> Codes:
    """`n` draws, shaped (variables, draws)."""
    n = read_sample_size(network, n)
    return _Source(network, findings, seed).draw(0, n)


def read_sample_size(network: Factorisation, n: int) -> int:
    """A number of draws that there is room for."""
    n = read_count(n, "The number of draws")
    require_memory(
        _BYTES_PER_CELL * n * len(network.variables),
        f"A sample of {n:,} draws",
        "Draw fewer, or write them to a file with `priory sample`.",
    )
    return n


def draw_blocks(
    network: Factorisation, findings: Findings, n: int, seed: int | None = None
) -> Iterator[Codes]:
    """The same draws as `draw`, a few megabytes at a time. There is always at least one block."""
    n = read_count(n, "The number of draws")
    source = _Source(network, findings, seed)
    size = source.size * max(1, _STREAMED_CELLS // (source.size * len(network.variables)))
    return (source.draw(first, min(size, n - first)) for first in range(0, max(n, 1), size))


class _Source:
    """An endless, numbered sequence of draws."""

    def __init__(self, network: Factorisation, findings: Findings, seed: int | None) -> None:
        self._uniforms = Uniforms(seed)
        self._sizes = np.array([len(variable) for variable in network.variables], np.int64)
        self.size = block_size(network)
        self._posterior = self._forward = None
        if findings or not isinstance(network, Network):
            from priory.inference.exact.posterior_draws import PosteriorSampler

            self._posterior = PosteriorSampler(network, findings)
        if isinstance(network, Network):
            # What leads to no finding is drawn from its own table, however large the network.
            rest = set(range(len(self._sizes))) - network.graph.with_ancestors(findings)
            self._forward = Forward(network, {}, rest if findings else None) if rest else None

    def draw(self, first: int, n: int) -> Codes:
        """`n` draws from `first` on, which is the start of a block."""
        codes = empty_codes(self._sizes, n)

        def fill(block: int, length: int) -> None:
            key, start = first // self.size + block, block * self.size
            if self._posterior:
                floats = self._uniforms.block((key, 0), (self._posterior.uniforms_per_draw, length))
                self._posterior.fill(floats, codes[:, start : start + length])
            if self._forward:
                numbers = self._uniforms.split_block(key, self._forward.rows, length)
                self._forward.fill(numbers, codes, start)

        deque(in_blocks(n, self.size, fill, at_once=64), maxlen=0)
        return codes
