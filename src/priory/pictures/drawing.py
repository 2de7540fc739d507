"""Drawing any model or belief, on request and in a notebook."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from priory.core.numbers import read_numbers
from priory.core.variable import Names
from priory.display.showable import Showable
from priory.runtime.errors import ModelError, PrioryError
from priory.runtime.whole_files import FilePath

if TYPE_CHECKING:
    from priory.pictures.picture import Picture


def draw(subject: object, path: FilePath | None = None, *, bars: bool = True) -> "Picture":
    """The picture of a model, a belief or a `Graph`, saved as SVG, PNG or DOT if `path` is given.

    With `bars=False` a network shows only its structure, and nothing is computed.
    """
    from priory.networks.scenes import scene_of
    from priory.pictures.picture import Picture

    picture = Picture(scene_of(subject, bars))
    if path is not None:
        picture.save(path)
    return picture


class Drawable(Showable):
    """Shows its picture in a notebook, where that is possible, quick and small enough to read."""

    __slots__ = ()

    def draw(self, path: FilePath | None = None, *, bars: bool = True) -> "Picture":
        """The picture, saved as SVG, PNG or DOT if `path` is given. Bars need inference."""
        return draw(self, path, bars=bars)

    def _repr_html_(self) -> str:
        from priory.networks.scenes import suits_a_notebook

        with suppress(PrioryError):
            if suits_a_notebook(self):
                return self.draw()._repr_html_()
        return super()._repr_html_()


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
