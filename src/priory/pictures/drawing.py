"""Drawing any model or belief, on request and in a notebook. Each says what its picture shows."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from priory.core.numbers import read_numbers
from priory.core.roles import Roles
from priory.core.variable import Names
from priory.display.showable import Showable
from priory.graphs.graph import Graph
from priory.runtime.errors import ModelError, PrioryError
from priory.runtime.whole_files import FilePath

if TYPE_CHECKING:
    from priory.pictures.picture import Picture
    from priory.pictures.scene import Scene

NOTEBOOK_NODES = 80
"""The most that can be read in a notebook's cell."""


def draw(subject: object, path: FilePath | None = None, *, bars: bool = True) -> "Picture":
    """A picture.

    Args:
        subject: A model, a belief or a `Graph`.
        path: A file to save it in too: `.svg`, `.png` or `.dot`.
        bars: If false, a network shows only its structure, and nothing is computed.
    """
    from priory.pictures.picture import Picture
    from priory.pictures.scene import graph_scene

    if not isinstance(subject, Drawable | Graph):
        raise ModelError(
            f"This {type(subject).__name__} has no picture. Draw a model, a belief or a Graph."
        )
    picture = Picture(graph_scene(subject) if isinstance(subject, Graph) else subject.scene(bars))
    if path is not None:
        picture.save(path)
    return picture


class Drawable(Showable):
    """Shows its picture in a notebook, where that is possible, quick and small enough to read."""

    __slots__ = ()

    def draw(self, path: FilePath | None = None, *, bars: bool = True) -> "Picture":
        """The picture.

        Args:
            path: A file to save it in too: `.svg`, `.png` or `.dot`.
            bars: If false, a network shows only its structure, and nothing is computed.
        """
        return draw(self, path, bars=bars)

    def scene(self, bars: bool = True) -> "Scene":
        """The nodes, arcs and numbers to draw."""
        raise NotImplementedError

    def _suits_a_notebook(self) -> bool:
        return False

    def _repr_html_(self) -> str:
        with suppress(PrioryError):
            if self._suits_a_notebook():
                return self.draw()._repr_html_()
        return super()._repr_html_()


class Appearance:
    """The titles and positions of a model's nodes, by their declared names."""

    @property
    def roles(self) -> Roles:
        """The `faults` and the `tests`, if it has any."""
        return Roles()

    @property
    def titles(self) -> dict[str, str]:
        """Longer names for display, of the nodes that have one."""
        return dict(self._titles)

    @property
    def positions(self) -> dict[str, tuple[float, float]]:
        """Where to draw the nodes that have a place."""
        return dict(self._positions)

    def appearance_of(self, name: str) -> tuple[str, tuple[float, float] | None]:
        """One node's title, which may be empty, and its position."""
        return self._titles.get(name, ""), self._positions.get(name)

    def unoriented_arcs(self) -> Collection[tuple[str, str]]:
        """Those to draw with no arrowhead."""
        return ()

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
