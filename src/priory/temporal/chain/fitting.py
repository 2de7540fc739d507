"""A chain from paths: by counting, and by EM where they have gaps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import Number, exact, read_number
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Variable
from priory.display.worked import Worked, require, step
from priory.learning.em import FitReport, Improvement, run_em
from priory.runtime.arrays import Floats, Ints, logarithm
from priory.runtime.errors import DataError, ModelError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing
from priory.temporal.chain.paths import Bridges, Hops, first_and_last_seen, log_probability
from priory.temporal.channels import Channel, Channels
from priory.temporal.moves import MOST_DENSE, Matrix, are_few, as_sparse
from priory.temporal.reader import Reader
from priory.temporal.transitions import STATE, require_matrix
from priory.temporal.worked_transitions import MOST_STATES

_UNSEEN = 0.1  # What EM starts by counting, in each row, for all the moves that no path shows.
_NEGLIGIBLE = 1e-6  # An expected count that EM would have taken to 0 in the end.


def channels_of_chain(state: Variable) -> Channels:
    """A chain reads its own state."""
    return Channels([Channel.of_labels(state, is_named=False)])


class ChainFit:
    """Some paths, and the moves that a chain fitted to them may make."""

    def __init__(
        self, sequences: Any, states: Iterable[object] | None, pseudo_count: float, **reading: Any
    ) -> None:
        self.pseudo_count: Number = read_number(pseudo_count, "pseudo_count")
        if self.pseudo_count < 0:
            raise ModelError(f"pseudo_count cannot be negative, as {pseudo_count} is.")
        sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
        self.state = Variable(STATE, _seen(sequences, reading) if states is None else states)
        self._size = size = len(self.state)
        self._paths = Reader(channels_of_chain(self.state), **reading).read(sequences)
        hops = self._hops = Hops.of(self._paths, size)
        self._is_sparse = (
            size > MOST_DENSE and not self.pseudo_count and are_few(len(hops.counts), size)
        )
        if not self._is_sparse:
            require_matrix(size)
        self._is_empty = np.bincount(hops.sources, minlength=size) == 0
        self._is_left = np.bincount(hops.sources, hops.sources != hops.targets, size) > 0
        self._is_mostly_gaps = bool(hops.counts @ hops.lengths > 4 * hops.counts.sum())
        self._has_gaps = bool((hops.lengths > 1).any())

    def _counts(self) -> Any:
        """How often each state is seen right after each."""
        moves = self._hops.where(self._hops.lengths == 1)
        return self._matrix(moves.counts, moves.sources, moves.targets)

    def _stand_ins(self) -> Any:
        """Counts for the states that the paths show no move from, if no pseudo-count serves.

        One that ends several paths is final. Of any other, only the states' frequencies are known.
        """
        (codes,), size = self._paths.values, self._size
        empty = np.flatnonzero(self._is_empty & (not self.pseudo_count))
        ends = np.bincount(codes[first_and_last_seen(self._paths)[1]], minlength=size)
        final, others = empty[ends[empty] > 1], empty[ends[empty] <= 1]
        frequencies = np.bincount(codes[codes >= 0], minlength=size) if len(others) else ends
        frequencies = frequencies if frequencies.any() else frequencies + 1
        seen = np.flatnonzero(frequencies)
        require_memory(
            64 * len(others) * len(seen),
            f"Filling the rows of {len(others):,} states that are never left",
            "Merge the rare states, or end each path in a state of its own, such as 'end'.",
        )
        return self._matrix(
            np.append(ends[final], np.tile(frequencies[seen], len(others))),
            np.append(final, np.repeat(others, len(seen))),
            np.append(final, np.tile(seen, len(others))),
        )

    def run(self, **stopping: Any) -> tuple[Matrix, FitReport, int]:
        """The transitions, how they were found, and how many of them were free."""
        known, report = self._counts() + self._stand_ins(), FitReport(0.0)
        if self._has_gaps:
            start, gaps = self._start(known), self._hops.where(self._hops.lengths > 1)
            matrix, report = run_em(
                [start], lambda own: self._improve(own, known, gaps), **stopping
            )
            counts = known + self._expected(matrix, gaps)[0]
            known = counts * (counts > _NEGLIGIBLE) if report.converged else counts
        matrix = self._rows(known)
        empty = tuple(f"{STATE}={state}" for state in self._empty_states())
        log_likelihood = log_probability(self.state, matrix, None, self._paths)
        free = (matrix.size if self._is_sparse else self._size**2) - self._size
        return matrix, replace(report, log_likelihood=log_likelihood, empty_rows=empty), free

    def explain(self, build: Callable[[Table], object]) -> Worked:
        """The counts and ratios. The answer is what `build` makes of the table, in fractions."""
        from priory.learning.worked import Counted, explain_counts

        if self._has_gaps:
            raise DataError(
                "A path has a gap, so counting alone does not give this chain. See fit_report for "
                "EM's result, or cut the path at its gaps to count only the moves that are seen."
            )
        require(self._size, MOST_STATES, "states")
        axes, stand_ins = (self.state, Variable("Next", self.state.states)), self._stand_ins()
        counted = Counted(axes, self._counts() + stand_ins, exact(self.pseudo_count))
        worked = explain_counts([counted], "the transitions", lambda tables: build(tables[0]))
        if not stand_ins.any():
            return worked
        rule = step(
            "States that are never left",
            f"No move is seen from {listing(self._empty_states())}. If such a state ends several "
            "paths, each counts as a move to itself. Otherwise its row counts how often each state "
            "is seen.",
        )
        return Worked((worked.steps[0], rule, *worked.steps[1:]), worked.answer)

    def _empty_states(self) -> list[Label]:
        return [self.state.states[i] for i in np.flatnonzero(self._is_empty)]

    def _start(self, known: Any) -> Matrix:
        """As if each gap were one move, with some weight on the other moves that may cross it."""
        gaps = self._hops.where(self._hops.lengths > 1)
        counts = known + self._matrix(gaps.counts / gaps.lengths, gaps.sources, gaps.targets)
        if not self._is_sparse:
            # A state that is never seen to leave is given no way out, nor an unseen one a way in.
            is_seen = np.bincount(self._hops.targets, minlength=self._size) > 0
            return self._rows(counts + _UNSEEN / self._size * np.outer(self._is_left, is_seen))
        stays = self._matrix(np.full(len(gaps.counts), _UNSEEN), gaps.sources, gaps.sources)
        return self._rows(counts + stays)

    def _improve(self, matrix: Matrix, known: Any, gaps: Hops) -> Improvement[Matrix]:
        expected, log_likelihood = self._expected(matrix, gaps)
        better = self._rows(known + expected)
        if isinstance(better, np.ndarray) and self._is_mostly_gaps:
            better = self._further(np.asarray(matrix), better)
        moves = self._hops.where(self._hops.lengths == 1)
        if len(moves.counts):
            log_likelihood += float(moves.counts @ logarithm(matrix[moves.sources, moves.targets]))
        return Improvement(log_likelihood, better, log_prior=self._log_prior(matrix))

    def _further(self, old: Floats, new: Floats) -> Floats:
        """EM's step, lengthened while that helps. Long gaps echo the old chain, and shorten it."""

        def objective(matrix: Floats) -> float:
            logs = logarithm(Bridges(matrix).chances(self._hops))
            return float(self._hops.counts @ logs) + self._log_prior(matrix)

        step = logarithm(np.divide(new, old, out=np.ones(old.shape), where=old > 0))
        best, stretch = objective(new), 2.0
        while stretch * np.abs(step[new > _NEGLIGIBLE]).max() < 1:
            further = old * np.exp(np.minimum(stretch * step, 1))
            further /= further.sum(axis=1, keepdims=True)
            if not (score := objective(further)) > best:
                break
            new, best, stretch = further, score, 2 * stretch
        return new

    def _log_prior(self, matrix: Matrix) -> float:
        if not self.pseudo_count:
            return 0.0
        return float(self.pseudo_count) * float(logarithm(np.asarray(matrix)).sum())

    def _expected(self, matrix: Matrix, gaps: Hops) -> tuple[Any, float]:
        expected, log_likelihood = Bridges(matrix).expected_moves(gaps)
        is_fitted = ~self._is_empty | bool(self.pseudo_count)
        return expected * is_fitted[:, None], log_likelihood

    def _rows(self, counts: Any) -> Matrix:
        counts = counts + float(self.pseudo_count) if self.pseudo_count else counts
        rows = counts / counts.sum(axis=1)[:, None]
        return as_sparse(rows) if self._is_sparse else np.asarray(rows)

    def _matrix(self, entries: Floats | Ints, sources: Ints, targets: Ints) -> Any:
        size = self._size
        if self._is_sparse:
            return as_sparse((entries, (sources, targets)), (size, size))
        return np.bincount(sources * size + targets, entries, size**2).reshape(size, size)


def _seen(sequences: Any, reading: dict[str, Any]) -> Iterable[object]:
    reader = Reader(channels_of_chain(Variable(STATE, BOOLEAN)), **reading)
    if not (states := reader.labels_seen(sequences, 0, "Give text, whole numbers or booleans.")):
        raise DataError("There are no states to count. Give a path, such as ['A', 'B', 'A'].")
    return states
