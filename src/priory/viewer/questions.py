"""What the page sends: one JSON object, whose fields are checked as they are read."""

from collections.abc import Mapping
from typing import Any, TypeVar

from priory.runtime.errors import ModelError

T = TypeVar("T")

Question = Mapping[str, Any]
Reply = dict[str, Any]


def field(question: Question, key: str, kind: type[T], default: T | None = None) -> T:
    """One field, which may be absent if it has a default."""
    value = question.get(key)
    value = default if value is None else value
    if not isinstance(value, kind):
        raise ModelError(f"The question's {key} must be of the type {kind.__name__}.")
    return value


def texts(question: Question, key: str) -> list[str]:
    """A list of strings, which is empty if it is absent."""
    values: list[Any] = field(question, key, list, [])
    if not all(isinstance(value, str) for value in values):
        raise ModelError(f"The question's {key} must be a list of strings.")
    return values
