"""Filling blanks with draws from a model, so that structures can be scored on every row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.data.counting import Families
from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.inference.sampling.inversion import exponentiate, pick_state
from priory.runtime.arrays import Flags, Floats, Ints, starts
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans

_MOST_COPIES = 8
_ENOUGH_ROWS = 40_000
_JOB_CELLS = 1 << 18
_SMOOTHING = 0.1


class _Model(NamedTuple):
    """The logarithms of some tables and, for each variable, those that it is in."""

    families: Families
    logs: Floats
    blanket_starts: Ints
    blankets: Ints


class Completion:
    """Copies of each incomplete case, which share its weight and draw their own blanks."""

    def __init__(self, examples: Examples, sizes: Ints, seed: int) -> None:
        self._sizes, self._seed, self._sweeps = sizes, seed, 0
        weights = examples.repeats
        per_case = min(_MOST_COPIES, max(_ENOUGH_ROWS, len(weights)) / weights.sum())
        is_whole = examples.codes.min(axis=0) >= 0
        copies = np.where(is_whole, 1, np.ceil(weights * per_case)).astype(np.int64)
        advice = "Learn from a sample of the rows."
        require_memory(12 * len(sizes) * int(copies.sum()), "Filling in the blanks", advice)
        codes = np.repeat(examples.codes, copies, axis=1)
        self.examples = Examples(codes, np.repeat(weights / copies, copies))
        self._is_blank = codes < 0
        self._sweep([(v,) for v in range(len(sizes))])

    def redraw(self, parents: Sequence[Sequence[int]], sweeps: int) -> None:
        """Fit tables to the filled cases and draw the blanks from them, some times over."""
        for _ in range(sweeps):
            self._sweep([(*own, v) for v, own in enumerate(parents)])

    def _sweep(self, scopes: Sequence[Sequence[int]]) -> None:
        families, codes = Families.of(self._sizes.tolist(), scopes), self.examples.codes
        tables = np.split(families.tabulate(self.examples) + _SMOOTHING, families.starts[1:-1])
        rows = [table.reshape(-1, size) for table, size in zip(tables, self._sizes, strict=True)]
        logs = np.log(np.concatenate([r / r.sum(axis=1, keepdims=True) for r in rows], axis=None))
        blankets: list[list[int]] = [[] for _ in scopes]
        for table, scope in enumerate(scopes):
            for variable in scope:
                blankets[variable].append(table)
        model = _Model(
            families, logs, starts([len(own) for own in blankets]), np.concatenate(blankets)
        )
        draw = _draw.sized(10 * codes.size)
        self._sweeps += 1

        def run(span: slice) -> None:
            generator = np.random.default_rng([self._seed, self._sweeps, span.start])
            uniforms = generator.random(np.count_nonzero(self._is_blank[:, span]))
            draw(
                model,
                codes,
                self._is_blank,
                span.start,
                span.stop,
                uniforms,
                np.empty(self._sizes.max()),
            )

        map_threads(run, spans(codes.shape[1], _JOB_CELLS // len(codes) + 1))


@lean_kernel
def _draw(
    model: _Model,
    codes: Codes,
    is_blank: Flags,
    first: int,
    last: int,
    uniforms: Floats,
    weights: Floats,
) -> None:
    """One Gibbs sweep: each blank in turn, given the rest of its row."""
    (sizes, scope_starts, scopes, table_starts), logs, blanket_starts, blankets = model
    used = 0
    for variable in range(len(sizes)):
        size = sizes[variable]
        for row in range(first, last):
            if not is_blank[variable, row]:
                continue
            for state in range(size):
                weights[state] = 0.0
            for table in blankets[blanket_starts[variable] : blanket_starts[variable + 1]]:
                cell = stride = 0
                for member in scopes[scope_starts[table] : scope_starts[table + 1]]:
                    is_own = member == variable
                    cell = cell * sizes[member] + (0 if is_own else int(codes[member, row]))
                    stride = 1 if is_own else stride * sizes[member]
                for state in range(size):
                    weights[state] += logs[table_starts[table] + cell + state * stride]
            _, total = exponentiate(weights, size)
            codes[variable, row] = pick_state(weights, size, uniforms[used] * total)
            used += 1
