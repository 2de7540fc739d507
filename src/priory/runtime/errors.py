"""Every refusal. Each message says what to change."""

import os
from collections.abc import Iterable, Mapping


class PrioryError(Exception):
    """The base of every refusal."""


class ModelError(PrioryError, ValueError):
    """A model, or a question put to it, does not make sense.

    `variable` names the node at fault, if the model's structure is.
    """

    def __init__(self, message: str, *, variable: str | None = None) -> None:
        super().__init__(message)
        self.variable = variable


class UnknownName(ModelError, KeyError):
    """No variable, state or example has that name. `nearest` is the closest that does."""

    def __init__(self, message: str, nearest: object = None) -> None:
        super().__init__(message)
        self.nearest = nearest

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around it.


class DataError(PrioryError, ValueError):
    """Data cannot be used. `row` and `column` say where, if one place is at fault."""

    def __init__(self, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.row = row
        self.column = column


class UnknownInData(DataError, UnknownName):
    """A heading, a key or a cell is not one of the model's names."""

    nearest: object = None


class FormatError(PrioryError, ValueError):
    """A model file cannot be read or written. `file` and `line` say where."""

    def __init__(
        self, message: str, file: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = [str(self.file)] if self.file else []
        place += [f"line {self.line}"] if self.line else []
        return f"{', '.join(place)}: {self.args[0]}" if place else str(self.args[0])


class ImpossibleEvidence(PrioryError):
    """The evidence has probability zero. `findings` contradict each other.

    In a sequence of readings, `step` is the first one that cannot happen, and `sequence` says which
    of several it is in. Both are counted from 0.
    """

    sequence: int | None = None

    def __init__(
        self, message: str, findings: Mapping[str, object] | None = None, step: int | None = None
    ) -> None:
        super().__init__(message)
        self.findings = dict(findings or {})
        self.step = step


class TooLarge(PrioryError):
    """A job is past a limit. `needed` and `limit` are in the unit that the message names."""

    def __init__(
        self, message: str, needed: float | None = None, limit: float | None = None
    ) -> None:
        super().__init__(message)
        self.needed = needed
        self.limit = limit


class NotIdentified(PrioryError):
    """What is known does not settle a causal question. `variables` stand in the way."""

    def __init__(self, message: str, variables: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.variables = tuple(variables)


class NotConverged(PrioryError):
    """An approximate method did not reach an answer that can be trusted.

    For a particle filter, `step` and `sequence` are as for `ImpossibleEvidence`.
    """

    step: int | None = None
    sequence: int | None = None
