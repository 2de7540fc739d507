"""Answers about many variables, labelled only when they are looked at."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Declared
from priory.core.framing import FrameColumns, Framed, by_rows
from priory.core.labels import Label
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.inference.estimated import EstimatedNumber, exponential, log_ratio, log_with_error
from priory.inference.factorisation import Factorisation
from priory.inference.method import D
from priory.runtime.arrays import Floats, Ints


class Marginals(Framed, Mapping[str, D]):
    """A mapping from every variable to its posterior.

    As an array it is variables by states, filled out with zeros. A continuous variable has its
    mean and its deviation.
    """

    __slots__ = ("_distributions", "_model")

    def __init__(self, model: Declared, distributions: Sequence[D]) -> None:
        self._model = model
        self._distributions = distributions

    def __getitem__(self, variable: str) -> D:
        position = self._model.names.positions.get(variable)
        return self._distributions[
            self._model.names.index(variable) if position is None else position
        ]

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.names.labels)

    def __len__(self) -> int:
        return len(self._model.variables)

    def __contains__(self, variable: object) -> bool:
        return self._model.names.find(variable) is not None

    def to_dict(self) -> dict[str, dict[Label, float]]:
        """Every posterior, as plain dictionaries."""
        return {name: self._distributions[v].to_dict() for v, name in enumerate(self)}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        at_once = getattr(self._distributions, "at_once", None)
        if at_once and (moments := at_once()) is not None:
            return np.asarray(moments, dtype)
        rows = [self._distributions[v]._summary() for v in range(len(self))]
        array = np.zeros((len(rows), max(map(len, rows))), dtype)
        for row, own in zip(array, rows, strict=True):
            row[: len(own)] = own
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return Marginals, (self._model, list(self.values()))

    def blocks(self) -> list[Block]:
        """One table of the posteriors, as many as are worth reading."""
        shown = range(min(len(self), SHOWN_ROWS))
        omitted = sum(len(each.states) or 1 for each in self._model.variables[len(shown) :])
        return posterior_blocks([self._distributions[v] for v in shown], omitted)

    def _frame_columns(self) -> FrameColumns:
        rows: list[dict[str, object]] = []
        for name, each in self.items():
            columns = dict(each._frame_columns()[1:])
            for entry, state in enumerate(each.axes[0].states or [None]):
                cells = {key: float(cells[entry]) for key, cells in columns.items()}  # type: ignore[arg-type]
                rows.append(
                    {"variable": name, "state": None if state is None else str(state), **cells}
                )
        order = ("variable", "state", "probability", "mean", "sd", "standard_error")
        headings = [key for key in order if any(key in row for row in rows)]
        return by_rows(headings, [[row.get(key) for key in headings] for row in rows])


def posterior_blocks(distributions: Sequence[Distribution], omitted: int = 0) -> list[Block]:
    """Several variables' distributions, aligned in one table for each kind of variable."""
    discrete = [each for each in distributions if not each.axes[0].is_continuous]
    continuous: list[Any] = [each for each in distributions if each.axes[0].is_continuous]
    blocks: list[Block] = [_state_grid(discrete, 0 if continuous else omitted)] if discrete else []
    if continuous:
        is_sampled = hasattr(continuous[0], "standard_error")
        header = ("Variable", "Mean", "SD", *["Standard error of the mean"] * is_sampled)
        rows = [
            (each.variables[0], each.mean, each.sd, *([each.standard_error] if is_sampled else []))
            for each in continuous
        ]
        blocks.append(Grid(header, rows, omitted))
    return blocks


def _state_grid(distributions: Sequence[Distribution], omitted: int) -> Grid:
    rows: list[tuple[object, ...]] = []
    for distribution in distributions:
        name: str | None = distribution.variables[0]
        for entry, state in enumerate(distribution):
            rows.append((name, state, *distribution._cells(entry)))
            name = None
    return Grid(("Variable", "State", *distributions[0]._titles()), rows, omitted)


class Assignment(Framed):
    """The likeliest states of some variables, and their probability jointly with the evidence."""

    def __init__(
        self,
        model: Factorisation,
        variables: Callable[[], Sequence[int]],
        codes: Ints,
        log_total: float,
        log_partition: Callable[[], float],
    ) -> None:
        self._model, self._variables, self._codes = model, variables, codes
        self._log_total, self._log_partition = log_total, log_partition

    @cached_property
    def log_probability(self) -> float:
        """Of the states and the evidence. A Markov network's partition function is found now."""
        total = EstimatedNumber.of(self._log_total)
        return log_ratio(total if total.standard_error else float(total), self._log_partition())

    @cached_property
    def upper_bound(self) -> float:
        """No other states have a higher `log_probability` than this."""
        return self.log_probability + (
            EstimatedNumber.of(self._log_total).bounds[1] - self._log_total
        )

    @cached_property
    def is_optimal(self) -> bool:
        """Whether these states are proved the likeliest."""
        low, high = EstimatedNumber.of(self._log_total).bounds
        return low == high

    @cached_property
    def states(self) -> dict[str, Label]:
        """The state of each variable."""
        variables, codes = self._model.variables, self._codes.tolist()
        return {variables[v].name: variables[v].states[codes[v]] for v in self._variables()}

    @property
    def probability(self) -> float:
        """The probability, which can underflow to 0 or, with large likelihoods, be infinite."""
        return exponential(self.log_probability)

    def _frame_columns(self) -> FrameColumns:
        return [("variable", list(self.states)), ("state", list(map(str, self.states.values())))]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self.states.values()), dtype or object)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("states", "log_probability", "upper_bound", "is_optimal")
        return {name: getattr(self, name) for name in kept}

    def blocks(self) -> list[Block]:
        """Each variable's state, and the probability."""
        rows, note = (
            list(self.states.items()),
            f"With the evidence, ln P = {log_with_error(self.log_probability)}.",
        )
        if not self.is_optimal:
            note += f" These are the best states found; none can exceed {self.upper_bound:.6g}."
        return [
            Grid(("Variable", "State"), rows[:SHOWN_ROWS], max(0, len(rows) - SHOWN_ROWS)),
            Paragraph(note),
        ]
