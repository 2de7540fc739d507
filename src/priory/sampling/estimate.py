"""A distribution estimated from draws, with its error bars."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from priory.core.arrays import Flags, Floats, Ints, starts
from priory.core.distribution import Distribution
from priory.core.errors import TooLarge
from priory.core.evidence import Findings, finding_weights
from priory.core.labelled import Labelled
from priory.core.network import Factorisation
from priory.core.settings import require_memory
from priory.display.blocks import Bar, Block, Paragraph
from priory.display.numbers import format_count
from priory.sampling.kernels import tally
from priory.sampling.tables import Codes, LogFactors

MOST_CELLS = 50_000_000


class StandardErrors(Labelled):
    """The standard error of each entry of an estimate."""

    __slots__ = ()

    def _titles(self) -> tuple[str, ...]:
        return ("Standard error",)


class Estimate(Distribution):
    """A `Distribution` that was estimated by sampling."""

    __slots__ = ("_draws", "_effective", "_errors", "_r_hat")

    _draws: int
    _effective: float
    _errors: Floats
    _r_hat: float | None

    @property
    def standard_error(self) -> StandardErrors:
        """For each state, about how far its estimate is from the truth."""
        return StandardErrors.from_array(self._axes, self._errors)

    @property
    def effective_samples(self) -> float:
        """How many independent draws from the posterior would be as good."""
        return self._effective

    @property
    def r_hat(self) -> float | None:
        """For Gibbs sampling, the worst split R-hat of any state: near 1 if the chains agree."""
        return self._r_hat

    def blocks(self) -> list[Block]:
        """A row for each state, and then how good the sample was."""
        note = f"{format_count(self._effective)} effective samples from {self._draws:,} draws"
        note += "." if self._r_hat is None else f"; R-hat {self._r_hat:.3f}."
        return [*super().blocks(), Paragraph(note)]

    def _titles(self) -> tuple[str, ...]:
        return ("Probability", "Standard error", "")

    def _cells(self, entry: int) -> tuple[object, ...]:
        probability = self._array.item(entry)
        return (probability, self._errors.item(entry), Bar(probability))


class Questions:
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
        self._layout = LogFactors(
            np.array([len(variable) for variable in network.variables], np.int64),
            starts([len(scope) for scope in questions]),
            np.array(self.variables, np.int64),
            self.starts,
            np.empty(0),
            np.zeros(len(questions), np.int64),
        )

    def tally(self, codes: Codes, weights: Floats, edges: Ints | None = None) -> Floats:
        """Sums of weights and of their squares, shaped (runs of draws between edges, cells, 2)."""
        edges = np.array([0, len(weights)], np.int64) if edges is None else edges
        sums = np.zeros((len(edges) - 1, self.cells, 2))
        run = tally.sized(6 * len(weights) * len(self.variables))
        run(codes, self._layout, weights, edges, sums)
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
    ) -> list[Distribution]:
        """Label the answers. `effective` and `r_hats` are by question, and the rest by cell."""
        # One more draw could have fallen anywhere, so a state never drawn is not ruled out.
        errors = np.sqrt(np.minimum(variances + self.spread(1 / (effective + 1)) ** 2, 0.25))
        answers: list[Distribution] = []
        for i, axes in enumerate(self.axes):
            cells, shape = slice(self.starts[i], self.starts[i + 1]), tuple(map(len, axes))
            answer = Estimate.from_array(axes, probabilities[cells].reshape(shape))
            answer._errors = errors[cells].reshape(shape) * _is_open(
                self.scopes[i], shape, findings
            )
            answer._draws, answer._effective = draws, float(effective[i])
            answer._r_hat = None if r_hats is None else float(r_hats[i])
            answers.append(answer)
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
