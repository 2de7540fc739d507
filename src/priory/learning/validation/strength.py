"""`arc_strength`: how often each arc is learned from resamples (Friedman et al., 1999)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from priory.core.framing import FrameColumns, Framed, by_rows
from priory.core.numbers import read_count, read_number
from priory.core.variable import Names
from priory.data.examples import Examples, sizes_of
from priory.display.blocks import SHOWN_ROWS, Bar, Block, Grid, Paragraph
from priory.display.html import Illustration, write_page
from priory.graphs.graph import Graph
from priory.graphs.partly_directed import GrowingGraph, PartlyDirectedGraph
from priory.learning.resampling import bootstrap
from priory.learning.structure.learner import Learner
from priory.learning.structure.methods import Task, learn_structure, open_arcs
from priory.learning.structure.scores import Criterion
from priory.pictures.drawing import NOTEBOOK_NODES, Drawable
from priory.pictures.scene import Arc, Scene, graph_scene
from priory.runtime.arrays import Ints
from priory.runtime.errors import ModelError
from priory.runtime.whole_files import FilePath

_FAINTEST, _LIKELY = 0.2, 0.5
_CLEAR_DIRECTION = 0.6
_THINNEST, _THICKEST = 0.4, 4.0


class ArcStrength(NamedTuple):
    """Two variables that some resample linked, the commoner way round."""

    parent: str
    child: str
    strength: float
    """The share of resamples that link the two."""
    direction: float
    """The share of those in which the arc runs this way. One that could run either counts half."""


class ArcStrengths(Drawable, Framed, Sequence[ArcStrength]):
    """A row for each pair of variables that any resample linked, the strongest first."""

    def __init__(
        self, variables: Sequence[str], rows: Sequence[ArcStrength], resamples: int
    ) -> None:
        self.variables, self.resamples, self._rows = tuple(variables), resamples, list(rows)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, rank: int) -> ArcStrength: ...
    @overload
    def __getitem__(self, rank: slice) -> list[ArcStrength]: ...
    def __getitem__(self, rank: int | slice) -> ArcStrength | list[ArcStrength]:
        return self._rows[rank]

    def __iter__(self) -> Iterator[ArcStrength]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArcStrengths) and self._rows == other._rows

    def __hash__(self) -> int:
        return hash(tuple(self._rows))

    def consensus(self, threshold: float = _LIKELY) -> Graph:
        """The graph of the arcs whose strength is at least `threshold`, with no cycle.

        Where a cycle would close, the arc whose direction is least sure is turned round or, if
        no resample had it that way, left out. Arcs of unclear direction make no needless
        collider.
        """
        threshold = float(read_number(threshold, "The threshold"))
        if not 0 <= threshold <= 1:
            raise ModelError(f"The threshold is a share from 0 to 1, not {threshold:g}.")
        strong = [row for row in self if row.strength >= threshold]
        names, growing, edges = Names(self.variables), GrowingGraph(len(self.variables)), []
        for row in sorted(strong, key=lambda row: (-row.direction, -row.strength)):
            a, b = names.indexes(row[:2])
            if row.direction < _CLEAR_DIRECTION:
                edges.append((a, b))
            elif not growing.add(a, b) and row.direction < 1:
                growing.add(b, a)
        return PartlyDirectedGraph(names, growing.arcs, edges).extension(preferred=edges)

    def _frame_columns(self) -> FrameColumns:
        return by_rows(ArcStrength._fields, self._rows)

    def report(self, path: FilePath, title: str = "Arc strengths") -> None:
        """Write the picture and the table to `path`, as one whole HTML page headed `title`."""
        legend = (
            f"A thicker arc is stronger. One below {_LIKELY} is dashed, and one below {_FAINTEST} "
            f"is not drawn. An arc whose direction is below {_CLEAR_DIRECTION} has no head."
        )
        summary, *rest = self.blocks(len(self))
        picture = self.draw().svg()
        write_page(path, title, [summary, Illustration(picture), Paragraph(legend), *rest])

    def scene(self, bars: bool = True) -> Scene:
        """The variables, with each arc as thick as it is strong."""
        graph = Graph((), self.variables)
        arcs = [
            Arc(
                graph.names.index(row.parent),
                graph.names.index(row.child),
                is_dashed=row.strength < _LIKELY,
                has_head=row.direction >= _CLEAR_DIRECTION,
                width=_THINNEST + (_THICKEST - _THINNEST) * row.strength**2,
            )
            for row in self
            if row.strength >= _FAINTEST
        ]
        return graph_scene(graph)._replace(arcs=arcs)

    def blocks(self, most: int = SHOWN_ROWS) -> list[Block]:
        """The first rows."""
        summary = Paragraph(
            f"Of {self.resamples:,} resamples, the share that link two variables (strength), and "
            "of those the share that point this way (direction)."
        )
        rows = [(*row, Bar(row.strength)) for row in self[:most]]
        header = ("Parent", "Child", "Strength", "Direction", "")
        return [summary, Grid(header, rows, len(self) - len(rows))]

    def _suits_a_notebook(self) -> bool:
        return len(self.variables) <= NOTEBOOK_NODES


def arc_strength(
    data: Any, resamples: int = 200, seed: int | None = 0, **options: Any
) -> ArcStrengths:
    """Learn a structure from each of many resamples of the rows, and count the arcs.

    Every search starts afresh, so that none is drawn to the arcs of the whole table.

    Args:
        data: A frame, a mapping of columns, or the path of a table.
        resamples: How many structures to learn.
        seed: Of the resamples and the searches.
        **options: Those of `pr.learn`. States and bins are chosen once, from the whole table.
    """
    return strengths_of(Learner.from_keywords(data, options | {"seed": seed}), resamples)


def strengths_of(learner: Learner, resamples: int) -> ArcStrengths:
    """The strengths for a table that has been read."""
    count = read_count(resamples, "resamples", 1)
    examples, task, shown = learner.examples, learner.task, learner.columns.names
    sizes = np.array(sizes_of(learner.variables))
    votes = partial(_votes, learner.names, sizes, learner.criterion(examples), task)
    halves: Counter[tuple[str, str]] = Counter()
    for arcs in bootstrap(examples, votes, count, task.seed, on_dask=learner.source.is_distributed):
        halves.update(arcs)
    rows = [
        ArcStrength(a, b, (own + halves[b, a]) / (2 * count), own / (own + halves[b, a]))
        for (a, b), own in halves.items()
        if (own, shown.index(b)) > (halves[b, a], shown.index(a))
    ]
    rows.sort(key=lambda row: (-row.strength, -row.direction, shown.indexes(row[:2])))
    return ArcStrengths(shown.labels, rows, count)


def _votes(
    names: Names, sizes: Ints, criterion: Criterion, task: Task, examples: Examples
) -> list[tuple[str, str]]:
    """Two votes for each arc of a resample's graph: one each way, if it could run either."""
    graph = learn_structure(names, examples, sizes, criterion, task)[0]
    either = set(open_arcs(graph, names, task))
    return [*graph.edges, *(arc[::-1] if arc in either else arc for arc in graph.edges)]
