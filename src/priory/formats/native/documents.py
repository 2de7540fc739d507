"""Checks on the shape of a document, and numbers as documents hold them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from priory.core.labels import Labels
from priory.runtime.errors import ModelError

Document = dict[str, Any]

TrailStep = str | tuple[str] | int
"""The way to a part of a document: a key, the (name,) of an entry, or the number of a row."""


def check_keys(
    section: object, what: str, required: Sequence[str], optional: Sequence[str] = ()
) -> Document:
    """A section that has each required key and no unknown one. `what` reads like "a row of X"."""
    if not isinstance(section, dict):
        keys = ", ".join(required or optional)
        raise ModelError(f"Write {what} as keys and values ({keys}), not as {section!r:.60}.")
    for key in section:
        if key not in required and key not in optional:
            known = Labels((*required, *optional), are_states=False)
            nearest = known.nearest(key)
            hint = f" Did you mean {nearest!r}?" if nearest else ""
            with inside(key):
                raise ModelError(
                    f"{key!r} is not a key of {what}.{hint} "
                    f"Choose from: {', '.join((*required, *optional))}."
                )
    for key in required:
        if key not in section:
            raise ModelError(f"The key {key!r} is missing from {what}. Add it.")
    return section


def list_at(section: Document, key: str, what: str) -> list[Any]:
    """The list under a key, which is empty if the key is absent."""
    values = section.get(key, [])
    if not isinstance(values, list):
        with inside(key):
            raise ModelError(f"In {what}, {key} must be a list, not {values!r:.60}.")
    return values


def names_at(section: Document, key: str, what: str) -> list[str]:
    """The list of names under a key, which is empty if the key is absent."""
    names = list_at(section, key, what)
    if not all(isinstance(name, str) for name in names):
        raise ModelError(f"In {what}, {key} must be names in quotes, not {names!r:.60}.")
    return names


def named_entries(section: Document, key: str) -> list[Document]:
    """The entries under a key, such as each `[[variables]]`. Every one has a name."""
    entries = section.get(key, [])
    with inside(key):
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise ModelError(f"{key} must be a list of entries: in TOML, head each [[{key}]].")
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry.get("name"), str):
                raise ModelError(f'Entry {number} of {key} needs a name, as in name = "Rain".')
    return entries


def inside_entry(entry: Document) -> Any:
    """A `with` block in which a refusal gets the line of this named entry."""
    return inside((entry["name"],))


def write_numbers(numbers: Any) -> Any:
    """An array or a number as plain data, with fractions as text.

    >>> write_numbers([Fraction(1, 3), Fraction(1)]), write_numbers(np.eye(1))
    (['1/3', '1/1'], [[1.0]])
    """
    array = np.asarray(numbers)
    if array.dtype == object:
        texts = [f"{n.numerator}/{n.denominator}" for n in map(Fraction, array.flat)]
        array = np.array(texts, object).reshape(array.shape)
    return array.tolist()


def without_empty(pairs: Iterable[tuple[str, Any]]) -> Document:
    """A section that leaves out what has no value."""
    return {key: value for key, value in pairs if value is not None and value != []}


@contextmanager
def inside(step: TrailStep) -> Iterator[None]:
    """A `with` block in which a refusal gets the line of this part of the document."""
    try:
        yield
    except ModelError as fault:
        fault.__dict__.setdefault("trail", []).insert(0, step)
        raise
