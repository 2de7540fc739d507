"""What a model keeps only for drawing."""

from collections.abc import Mapping, Sequence

from priory.core.errors import ModelError
from priory.core.numbers import read_numbers
from priory.core.variable import Names


def read_titles(names: Names, titles: Mapping[str, str] | None) -> dict[str, str]:
    """Titles by the declared name of their variable."""
    return {names.labels[names.index(name)]: str(title) for name, title in (titles or {}).items()}


def read_positions(
    names: Names, positions: Mapping[str, Sequence[float]] | None
) -> dict[str, tuple[float, float]]:
    """Positions by the declared name of their variable."""
    read = {}
    for name, position in (positions or {}).items():
        point = read_numbers(position, f"The position of {name}")
        if point.shape != (2,):
            raise ModelError(f"The position of {name} must be a pair (x, y), not {position!r}.")
        read[names.labels[names.index(name)]] = (float(point[0]), float(point[1]))
    return read
