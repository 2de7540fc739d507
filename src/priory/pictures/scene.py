"""What a picture shows. Every string here is text, never markup."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from priory.graphs.graph import Graph
from priory.runtime.arrays import Floats
from priory.runtime.errors import TooLarge

MOST_NODES = 20_000
MOST_ARCS = 100_000

Kind = Literal["chance", "decision", "utility", "state", "hidden", "sensor"]
Point = tuple[float, float]

_PERCENTAGES = np.array(
    ["", *(f"{tenth / 10:.1f}%" for tenth in range(1, 1000)), ">99.9%", "0%", "100%"], object
)


class SceneNode(NamedTuple):
    """A shape with a title, and a row for each label."""

    name: str
    title: str
    kind: Kind
    labels: Sequence[str] = ()
    position: Point | None = None
    """The centre, with y running down."""
    has_density: bool = False
    """Whether it shows a curve in place of rows."""
    is_dashed: bool = False


class Arc(NamedTuple):
    """A line between the nodes at two positions."""

    tail: int
    head: int
    label: str = ""
    is_dashed: bool = False
    has_head: bool = True
    width: float | None = None
    """The thickness of the line, if it is not the usual one."""


class Density(NamedTuple):
    """A continuous variable's distribution, in a box of side 100 with y running down."""

    path: str
    """The outline, as SVG writes it."""
    text: str
    low: str
    high: str


class Readout(NamedTuple):
    """All that evidence changes. Rows are counted through the nodes, end to end."""

    shares: Sequence[float | None] = ()
    """The length of each row's bar, from 0 to 1, or None for no bar."""
    texts: Sequence[str] = ()
    marked: Collection[int] = ()
    """The rows that were observed or chosen."""
    best: Collection[int] = ()
    observed: Collection[int] = ()
    """The nodes that have a finding."""
    notes: Mapping[int, str] = {}
    """A line of its own, by node."""
    densities: Mapping[int, Density] = {}


class Scene(NamedTuple):
    """Nodes, the arcs between them and their numbers."""

    nodes: Sequence[SceneNode]
    arcs: Sequence[Arc]
    readout: Readout = Readout()
    is_directed: bool = True

    @property
    def first_rows(self) -> list[int]:
        """Where each node's rows start, and then where the last end."""
        return [0, *accumulate(len(node.labels) for node in self.nodes)]

    @property
    def is_state_diagram(self) -> bool:
        """Whether the arcs are moves, which have labels and may form cycles."""
        return any(node.kind in ("state", "hidden") for node in self.nodes)


def graph_scene(graph: Graph) -> Scene:
    """A graph's variables and arcs. Hidden variables are dashed, and so are their arcs."""
    hidden, names = set(graph.hidden), graph.variables
    nodes = [SceneNode(name, name, "chance", is_dashed=name in hidden) for name in names]
    arcs = [arc._replace(is_dashed=names[arc.tail] in hidden) for arc in arcs_of(graph)]
    return Scene(nodes, arcs)


def arcs_of(graph: Graph) -> list[Arc]:
    """A graph's arcs, by the positions of its variables."""
    return [Arc(p, child) for child, parents in enumerate(graph.parent_indexes) for p in parents]


def written(states: Sequence[object]) -> list[str]:
    """States as text, with quotes only where 1 and "1" would otherwise read alike."""
    labels = list(map(str, states))
    return labels if len(set(labels)) == len(labels) else list(map(repr, states))


def percentages(probabilities: Floats) -> list[str]:
    """To a tenth of a percent, or else two digits. Only the impossible is 0%, and the sure 100%.

    >>> percentages(np.array([0, 1e-9, 0.2842, 0.99999, 1]))
    ['0%', '1.0e-9', '28.4%', '>99.9%', '100%']
    """
    codes = np.rint(probabilities * 1000).astype(np.intp)
    codes[probabilities == 0] = -2
    codes[probabilities >= 1 - 1e-15] = -1
    texts: list[str] = _PERCENTAGES[codes].tolist()
    for place in np.flatnonzero((probabilities > 0) & (probabilities < 0.00095)).tolist():
        texts[place] = f"{probabilities[place]:.1e}".replace("e-0", "e-")
    return texts


def amount(value: float) -> str:
    """A utility or a parameter, short enough for a node.

    >>> [amount(value) for value in (22.5, -1234567.8, 0.000123456, -0.0)]
    ['22.5', '-1,234,568', '0.0001235', '0']
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e8 else f"{value + 0.0:.4g}"


def density_of(
    mean: float, sd: float, places: Floats, heights: Floats, values: Floats, masses: Floats
) -> Density:
    """A curve with these heights, and a bar at each value that has a probability of its own."""
    low, high = min([places[0], *values]), max([places[-1], *values])
    span, path = high - low, ""
    if heights.any():
        across, down = 100 * (places - low) / span, 100 - 100 * heights / heights.max()
        corners = " ".join(map("{:.1f} {:.0f}".format, across.tolist(), down.tolist()))
        path = f"M{across[0]:.1f} 100L{corners}V100Z"
    for value, mass in zip(values[:50].tolist(), masses.tolist(), strict=False):
        left = 98 * (value - low) / span if span else 49
        path += f"M{left:.1f} 100v{-100 * mass / masses.max():.0f}h2V100Z"
    if not span:
        return Density(path, f"{mean + 0.0:.10g}", "", "")
    text = f"{_measure(mean, sd / 10)} ± {_measure(sd, sd / 10)}"
    return Density(path, text, _measure(low, span / 10), _measure(high, span / 10))


def _measure(value: float, grain: float) -> str:
    """With enough digits to tell it from a number that is `grain` away.

    >>> _measure(2024.37, 0.3), _measure(-3.2536, 0.07), _measure(1e-17, 0.1), _measure(2.4e9, 1e8)
    ('2,024.4', '-3.25', '0.0', '2.4e+09')
    """
    decimals = -math.floor(math.log10(grain)) if grain > 0 else 6
    if decimals <= 6 and abs(value) < 1e7:
        return f"{round(value, max(decimals, 0)) + 0.0:,.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(abs(value) or 1)) + 1
    return f"{value:.{min(max(digits, 1), 7)}g}"


def require_size(count: int, limit: int, what: str) -> None:
    """Refuse a picture that nobody could read."""
    if count > limit:
        raise TooLarge(
            f"The picture would have {count:,} {what}, and the limit is {limit:,}. "
            "Draw a smaller part of the model.",
            count,
            limit,
        )
