"""What a model keeps only for drawing."""

from collections.abc import Mapping, Sequence

from priory.core.errors import ModelError
from priory.core.numbers import read_numbers
from priory.core.variable import Names


class Appearance:
    """The titles and positions of a model's nodes, by their declared names."""

    @property
    def titles(self) -> dict[str, str]:
        """Longer names for display, of the nodes that have one."""
        return dict(self._titles)

    @property
    def positions(self) -> dict[str, tuple[float, float]]:
        """Where to draw the nodes that have a place."""
        return dict(self._positions)

    def _keep_appearance(
        self,
        names: Names,
        titles: Mapping[str, str] | None,
        positions: Mapping[str, Sequence[float]] | None,
    ) -> None:
        self._titles = {
            names.labels[names.index(name)]: str(title) for name, title in (titles or {}).items()
        }
        self._positions: dict[str, tuple[float, float]] = {}
        for name, position in (positions or {}).items():
            point = read_numbers(position, f"The position of {name}")
            if point.shape != (2,):
                raise ModelError(f"The position of {name} must be a pair (x, y), not {position!r}.")
            self._positions[names.labels[names.index(name)]] = (float(point[0]), float(point[1]))
