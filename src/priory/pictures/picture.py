"""A drawing that can be shown or saved."""

import os
from collections.abc import Callable
from functools import cached_property

from priory.pictures.dot import to_dot
from priory.pictures.layout import Placement, lay_out
from priory.pictures.scene import Scene
from priory.pictures.shapes import FONTS
from priory.pictures.svg import to_svg
from priory.runtime.errors import FormatError
from priory.runtime.extras import optional
from priory.runtime.whole_files import FilePath, writing_whole

MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 30_000


class Picture:
    """A model or a belief, drawn. It shows itself in a notebook."""

    def __init__(self, scene: Scene, layout: Placement | None = None) -> None:
        self.scene, self._given_layout = scene, layout

    @cached_property
    def layout(self) -> Placement:
        """Where everything goes."""
        return self._given_layout or lay_out(self.scene)

    def svg(self) -> str:
        """The picture as an SVG document."""
        return to_svg(self.scene, self.layout)

    def png(self) -> bytes:
        """The picture at two pixels to the point, or fewer if that would be too many."""
        resvg = optional("resvg_py", "draw")
        # Matplotlib's own font serves on a machine that has none of the others.
        fonts = os.path.join(optional("matplotlib", "draw").get_data_path(), "fonts", "ttf")
        _, _, width, height = self.layout.box
        zoom = min(2, (MOST_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
        return bytes(
            resvg.svg_to_bytes(
                svg_string=self.svg().replace(FONTS, f"{FONTS}, 'DejaVu Sans'", 1),
                width=max(1, int(width * zoom)),
                font_files=[os.path.join(fonts, f"DejaVuSans{cut}.ttf") for cut in ("", "-Bold")],
            )
        )

    def dot(self) -> str:
        """The picture in Graphviz's DOT language."""
        return to_dot(self.scene)

    def save(self, path: FilePath) -> None:
        """Write SVG, PNG or DOT, as the suffix of `path` says."""
        writers: dict[str, Callable[[], str | bytes]]
        writers = {".svg": self.svg, ".png": self.png, ".dot": self.dot, ".gv": self.dot}
        write = writers.get(os.path.splitext(path)[1].lower())
        if write is None:
            raise FormatError("A picture's name must end in .svg, .png or .dot.", path)
        content = write()
        with writing_whole(path) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)

    def __repr__(self) -> str:
        return f"<Picture of {len(self.scene.nodes):,} nodes: use save(), svg(), png() or dot()>"

    def _repr_html_(self) -> str:
        svg = self.svg().replace("<svg ", '<svg style="max-width:100%;height:auto" ', 1)
        return f'<div class="tex2jax_ignore mathjax_ignore">{svg}</div>'
