"""Counting weighted draws into the cells of the questions asked."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from priory.core.findings import Findings, finding_weights
from priory.inference.factorisation import Factorisation
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Flags, Floats, Ints, starts
from priory.runtime.errors import TooLarge
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.wording import format_count

MOST_CELLS = 50_000_000
_FEW_CELLS = 5


class JointCells:
    """The cells of several questions laid end to end, so that all are estimated at once."""

    def __init__(
        self, network: Factorisation, questions: Sequence[tuple[int, ...]], bytes_per_cell: int
    ) -> None:
        self.scopes = questions
        self.axes = [tuple(network.variables[v] for v in scope) for scope in questions]
        counts = [math.prod(map(len, axes)) for axes in self.axes]
        self.cells = sum(counts)
        advice = "Ask for fewer variables at once."
        if self.cells > MOST_CELLS:
            message = f"The answer has {format_count(self.cells)} entries, and the limit is "
            raise TooLarge(f"{message}{MOST_CELLS:,}. {advice}", self.cells, MOST_CELLS)
        require_memory(bytes_per_cell * self.cells, "Estimating this answer", advice)
        self.starts = starts(counts)
        self.variables = [variable for scope in questions for variable in scope]
        self._rows = np.array(self.variables, np.int64)

    def tally(self, codes: Codes, weights: Floats, edges: Ints | None = None) -> Floats:
        """Sums of weights and of their squares, shaped (runs of draws between edges, cells, 2)."""
        edges = np.array([0, len(weights)], np.int64) if edges is None else edges
        sums = np.zeros((len(edges) - 1, self.cells, 2))
        rows = self._rows
        if len(rows) > len(
            self.scopes
        ):  # A joint question counts as one variable with many states.
            cells = [
                np.ravel_multi_index(tuple(codes[v] for v in scope), tuple(map(len, axes)))
                for scope, axes in zip(self.scopes, self.axes, strict=True)
            ]
            codes, rows = np.array(cells, np.uint32), np.arange(len(cells))
        _tally.sized(6 * len(weights) * len(rows))(codes, rows, self.starts, weights, edges, sums)
        return sums

    def totals(self, values: Floats) -> Floats:
        """Each question's sum over its cells."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def spread(self, values: Floats) -> Floats:
        """Each question's value, repeated for each of its cells."""
        return np.repeat(values, np.diff(self.starts), axis=-1)

    def estimates(
        self,
        findings: Findings,
        draws: int,
        probabilities: Floats,
        variances: Floats,
        effective: Floats,
        r_hats: Floats | None = None,
    ) -> list[Estimate]:
        """Label the answers. `effective` and `r_hats` are by question, and the rest by cell."""
        # One more draw could have fallen anywhere, so a state never drawn is not ruled out.
        errors = np.sqrt(np.minimum(variances + self.spread(1 / (effective + 1)) ** 2, 0.25))
        answers: list[Estimate] = []
        for i, axes in enumerate(self.axes):
            cells, shape = slice(self.starts[i], self.starts[i + 1]), tuple(map(len, axes))
            own = errors[cells].reshape(shape) * _is_open(self.scopes[i], shape, findings)
            r_hat = None if r_hats is None else float(r_hats[i])
            shares = probabilities[cells].reshape(shape)
            answers.append(Estimate.of(axes, shares, own, draws, float(effective[i]), r_hat))
        return answers


def _is_open(scope: tuple[int, ...], shape: tuple[int, ...], findings: Findings) -> Flags | bool:
    """Which cells the findings leave in doubt."""
    if not any(variable in findings for variable in scope):
        return math.prod(shape) > 1
    allowed = [
        finding_weights(findings[variable], size) > 0
        if variable in findings
        else np.ones(size, bool)
        for variable, size in zip(scope, shape, strict=True)
    ]
    cells: Flags = reduce(np.logical_and.outer, allowed)
    return cells if cells.sum() > 1 else False


@lean_kernel
def _tally(
    codes: Codes, rows: Ints, cell_starts: Ints, weights: Floats, edges: Ints, sums: Floats
) -> None:
    for question in range(len(rows)):
        for run in range(len(edges) - 1):
            cells = codes[rows[question], edges[run] : edges[run + 1]]
            own = weights[edges[run] : edges[run + 1]]
            into = sums[run, cell_starts[question] : cell_starts[question + 1]]
            if len(into) > _FEW_CELLS:
                for lane in range(len(cells)):
                    into[cells[lane], 0] += own[lane]
                    into[cells[lane], 1] += own[lane] * own[lane]
                continue
            for cell in range(len(into)):  # Unlike additions to scattered places, these vectorise.
                total = squares = 0.0
                for lane in range(len(cells)):
                    weight = own[lane] * (cells[lane] == cell)
                    total += weight
                    squares += weight * weight
                into[cell, 0], into[cell, 1] = total, squares
