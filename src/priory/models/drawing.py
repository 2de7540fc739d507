"""Drawing any model or belief, on request and in a notebook."""

from contextlib import suppress
from typing import TYPE_CHECKING

from priory.core.errors import PrioryError
from priory.core.files import FilePath
from priory.display.showable import Showable

if TYPE_CHECKING:
    from priory.pictures.picture import Picture


def draw(subject: object, path: FilePath | None = None, *, bars: bool = True) -> "Picture":
    """The picture of a model, a belief or a `Graph`, saved as SVG, PNG or DOT if `path` is given.

    With `bars=False` a network shows only its structure, and nothing is computed.
    """
    from priory.models.scenes import scene_of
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
        from priory.models.scenes import suits_a_notebook

        with suppress(PrioryError):
            if suits_a_notebook(self):
                return self.draw()._repr_html_()
        return super()._repr_html_()
