"""A dynamic network from arcs, some of which start in the slice before, and a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory.core.rows import rows_from_counts
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.data.columns import Bins, Columns, States, describe_columns, find_variables
from priory.data.examples import Source
from priory.data.frame_types import Missing, TableOptions
from priory.data.sequences import as_one
from priory.graphs.graph import Graph
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import TOLERANCE
from priory.learning.fewer_parents import from_fewer_parents
from priory.learning.tables import FitOptions
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.settings import require_memory
from priory.temporal.channels import Channel, Channels
from priory.temporal.dynamic.fitting import Fitting
from priory.temporal.dynamic.inference import StepCodes
from priory.temporal.dynamic.model import DynamicNet
from priory.temporal.dynamic.slices import BEFORE, Slices, earlier, looks_back, read_slices
from priory.temporal.reader import Reader
from priory.temporal.readings import Readings

_BLUR = 0.01  # EM keeps a zero, so where there are gaps to fill it must start from none.

Family = list[tuple[int, bool]]
"""A variable's parents and then itself: each one's position, and whether it is a step before."""


def fit_graph(
    graph: Graph,
    data: Any,
    options: FitOptions,
    states: States,
    bins: Bins,
    missing: Missing,
    **reading: Any,
) -> DynamicNet:
    """The network whose tables fit the data, by counting or by EM.

    A lone sequence starts only once, so then the first slice takes the frequencies of every step.
    """
    names = Names(dict.fromkeys(map(_in_this_slice, graph.variables)))
    families = _families(graph, names)
    missing = list(missing) if isinstance(missing, Iterator) else missing
    source, variables = _variables(data, names, states, bins, missing, reading)
    readings = Reader(Channels(map(Channel.of_labels, variables)), missing, **reading).read(data)
    if not (steps := StepCodes.of(readings)).read:
        raise DataError("There are no readings to fit to.")
    hidden = set(range(len(variables))).difference(steps.read)
    uniforms, restarts = Uniforms(options.seed), max(options.restarts, 1) if hidden else 1
    starts = [
        _start(variables, families, readings, hidden, uniforms.generator(restart))
        for restart in range(restarts)
    ]
    fitting = Fitting(starts[0], steps, (), options.pseudo_count, holds_first=readings.count == 1)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    first, later, report = fitting.run(
        starts[1:], max_iterations=options.max_iterations, tolerance=tolerance
    )
    blanks = [int(np.count_nonzero(codes < 0)) for codes in readings.values]
    columns = describe_columns(source, Columns(variables, {}), blanks)
    columns = {name: column for name, column in columns.items() if name in names.labels}
    return DynamicNet(first, later)._reporting(replace(report, columns=columns))


def has_column(data: Any, names: Sequence[str], reading: Mapping[str, Any]) -> bool:
    """Whether the data's first table has a column for any of these names."""
    headings = getattr(data, "columns", None)
    if headings is None or hasattr(data, "column_names"):
        headings = Reader(Channels([]), None, **reading).headings(data) or ()
    known = Names(names)
    return any(known.find(str(heading)) is not None for heading in headings)


def _in_this_slice(name: str) -> str:
    if looks_back([name]) and not name.rstrip().endswith(BEFORE):
        raise ModelError(
            f"{name} is more than one step back. Write Name{BEFORE} for the slice before; to "
            "reach further, add a column that holds the older value."
        )
    return name.rstrip().removesuffix(BEFORE).rstrip()


def _families(graph: Graph, names: Names) -> list[Family]:
    members = [(names.index(_in_this_slice(name)), looks_back([name])) for name in graph.variables]
    families: list[Family] = [[(v, False)] for v in range(len(names.labels))]
    for name, (v, is_before), parents in zip(
        graph.variables, members, graph.parent_indexes, strict=True
    ):
        if is_before and parents:
            raise ModelError(
                f"An arc leads into {name}, which can only be a parent. Turn it round."
            )
        families[v][:0] = [members[parent] for parent in parents]
    return families


def _variables(
    data: Any, names: Names, states: States, bins: Bins, missing: Missing, reading: dict[str, Any]
) -> tuple[Source, list[Variable]]:
    """The first table, and the variables that all the tables' columns become."""
    sequences = Channels(Channel(name, (name,)) for name in names.labels).split(data)
    whole = as_one(sequences) if sequences.are_several else None
    opening = {key: own for key, own in reading.items() if key in TableOptions.__optional_keys__}
    tables = [whole[0]] if whole else sequences.items
    sources = [Source(table, missing, None, names.labels, **opening) for table in tables]
    found = [find_variables(source, names, states, bins).variables for source in sources]
    return sources[0], list(map(_united, zip(*found, strict=True)))


def _united(versions: Sequence[Variable]) -> Variable:
    first = versions[0]
    if any(own.labels.intervals and own != first for own in versions):
        raise DataError(
            f"Each table would cut {first.name} at its own edges. Give the edges in bins=, or "
            "put the sequences in one table and tell them apart with by=.",
            column=first.name,
        )
    for own in versions:
        more = [state for state in own.states if first.labels.find(state) is None]
        first = Variable(first.name, [*first.states, *more])
    return first


def _start(
    variables: Sequence[Variable],
    families: Sequence[Family],
    readings: Readings,
    hidden: set[int],
    generator: "np.random.Generator",
) -> Slices:
    """Tables from the steps that show whole families; at random, where a member is hidden."""

    def table(family: Family) -> Table:
        *parents, own = (earlier(variables[v]) if back else variables[v] for v, back in family)
        shape = [len(variables[v]) for v, _ in family]
        require_memory(64 * np.prod(shape, dtype=float), f"The table of {own.name}")
        if hidden.isdisjoint(v for v, _ in family):
            rows = _estimate(family, shape, readings)
        else:
            rows = generator.dirichlet(np.full(shape[-1], 2), shape[:-1])
        return Table(own.name, own.states, parents, rows)

    first = [table([member for member in family if not member[1]]) for family in families]
    later = [table(family) for family in families if any(back for _, back in family)]
    return Slices(*read_slices(first, later))


def _estimate(family: Family, shape: list[int], readings: Readings) -> Floats:
    columns = [readings.values[v].astype(np.int64) for v, _ in family]
    has_gaps = min(column.min() for column in columns) < 0
    for place, (_, is_before) in enumerate(family):
        if is_before:
            columns[place] = np.roll(columns[place], 1)
            columns[place][readings.bounds[:-1][np.diff(readings.bounds) > 0]] = -1
    cells = np.ravel_multi_index(np.compress(np.min(columns, axis=0) >= 0, columns, 1), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)
    rows = rows_from_counts(counts, np.array(from_fewer_parents(counts)))
    return (rows + _BLUR / shape[-1]) / (1 + _BLUR) if has_gaps else rows
