"""The base of values that never change."""

from typing import TYPE_CHECKING


class Immutable:
    """Each public attribute is set once, by the constructor."""

    __slots__ = ()

    if not TYPE_CHECKING:  # A type checker would take this to allow any attribute.

        def __setattr__(self, name: str, value: object) -> None:
            if name[0] != "_" and name in self.__dict__:
                raise AttributeError(f"A {type(self).__name__} cannot be changed: build a new one.")
            object.__setattr__(self, name, value)

        def __delattr__(self, name: str) -> None:
            raise AttributeError(f"A {type(self).__name__} cannot be changed: build a new one.")
