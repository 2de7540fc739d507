"""Filling blanks with draws from a model, so that structures can be scored on every row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.data.counting import Families
from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.inference.sampling.inversion import exponentiate, pick_state
from priory.learning.structure.blankets import Blankets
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
        row_bytes = 12 * len(sizes) + 24 * len(examples.continuous)
        require_memory(row_bytes * int(copies.sum()), "Filling in the blanks", advice)
        self.firsts = starts(copies)[:-1]
        """Where each case's copies start."""
        shared = examples._replace(weights=weights / copies)
        self.examples = shared.taken(np.repeat(np.arange(len(copies)), copies))
        self._is_blank = self.examples.codes < 0
        generator = np.random.default_rng(seed)
        for v, numbers in zip(examples.continuous, self.examples.numbers, strict=True):
            shown, blanks = numbers[~self._is_blank[v]], np.count_nonzero(self._is_blank[v])
            numbers[self._is_blank[v]] = generator.choice(shown, blanks) if len(shown) else 0
            self.examples.codes[v] = 0
        self._sweep([(v,) for v in range(len(sizes))], self._is_blank)

    def redraw(self, parents: Sequence[Sequence[int]], sweeps: int) -> None:
        """Fit tables to the filled cases and draw the blanks from them, some times over."""
        continuous = self.examples.continuous
        mixed = sorted({u for v in continuous for u in (v, *parents[v])})
        scopes = [(v,) if v in continuous else (*own, v) for v, own in enumerate(parents)]
        is_tabled = self._is_blank.copy() if mixed else self._is_blank
        is_tabled[mixed] = False
        for _ in range(sweeps):
            self._sweep(scopes, is_tabled)
            if mixed:
                self._sweep_mixed(parents, mixed)

    def _sweep_mixed(self, parents: Sequence[Sequence[int]], variables: Sequence[int]) -> None:
        """Draw the blanks of the variables that are in a regression."""
        cases, generator = self.examples, np.random.default_rng([self._seed, self._sweeps, 0, 1])
        model = Blankets(cases, self._sizes.tolist(), parents, [_SMOOTHING] * len(parents))
        for v in variables:
            if not len(rows := np.flatnonzero(self._is_blank[v])):
                continue
            if v in cases.continuous:
                drawn = generator.normal(*model.normal(v, cases, rows))
                cases.numbers[cases.continuous.index(v), rows] = drawn
            else:
                logs = model.log_posterior(v, cases, rows)
                cases.codes[v, rows] = (logs + generator.gumbel(size=logs.shape)).argmax(axis=0)

    def _sweep(self, scopes: Sequence[Sequence[int]], is_blank: Flags) -> None:
        self._sweeps += 1
        if not is_blank.any():
            return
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

        def run(span: slice) -> None:
            generator = np.random.default_rng([self._seed, self._sweeps, span.start])
            uniforms = generator.random(np.count_nonzero(is_blank[:, span]))
            draw(
                model,
                codes,
                is_blank,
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
