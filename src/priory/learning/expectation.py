"""What one part of the data adds to the counts: directly where it can, and by inference if not.

A case is plain if every variable that it shows has all its parents shown. Its blanks then have
nothing observed below them and sum out, so counting the families that it shows is exact.
"""

from typing import NamedTuple

import numpy as np

from priory.core.table import Table
from priory.data.counting import Families
from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.graphs.graph import Graph
from priory.inference.exact.batch import RowCounter
from priory.inference.factorisation import Network
from priory.runtime.arrays import Flags, Floats, Ints

IMPOSSIBLE_UNDER_FIXED = (
    "Some rows are impossible under the tables that are kept as they are, gates too. Correct "
    "those rows (predict gives them a log_likelihood of -inf), or fit those tables too."
)


class Tally(NamedTuple):
    """What counting alone tells."""

    plain: Floats
    """The counts from plain cases."""
    others: Floats
    """The counts of the families that the other cases show whole."""
    shown: Ints
    """For each variable, how many rows show it."""
    rows: int
    other_rows: int
    weight: float

    def plus(self, other: "Tally") -> "Tally":
        """The tally of both parts."""
        return Tally._make(a + b for a, b in zip(self, other, strict=True))  # type: ignore[operator]

    @property
    def unit(self) -> float:
        """The weight of one case, which is less than 1 if the weights are shares."""
        return min(1.0, self.weight / self.rows) if self.rows else 1.0


def tally(graph: Graph, families: Families, examples: Examples) -> Tally:
    """Count a part."""
    codes, rows = examples.codes, examples.codes.shape[1]
    weight = float(rows if examples.weights is None else examples.weights.sum())
    shown, is_open = np.full(len(codes), rows), np.zeros(0, bool)
    if rows and codes.min() < 0:
        shown = np.array([np.count_nonzero(column >= 0) for column in codes])
        is_open = needs_inference(graph, codes)
    if not is_open.any():
        plain = families.tabulate(examples)
        return Tally(plain, np.zeros(len(plain)), shown, rows, 0, weight)
    plain, others = (
        families.tabulate(examples.only(~is_open)),
        families.tabulate(examples.only(is_open)),
    )
    return Tally(plain, others, shown, rows, int(is_open.sum()), weight)


class Batch(NamedTuple):
    """Distinct cases for the engine, on the whole network or on one noisy family."""

    network: Network
    observed: list[int]
    examples: Examples
    places: Ints | None
    """Where a family's last values lie among the whole network's. The rest are its parents'."""


def chained_families(network: Network) -> dict[int, tuple[Network, Ints]]:
    """Each node that counting cannot fit, with only its parents, which is all that a case needs
    if it shows them."""
    families = {}
    for v in network.parameters.chained:
        table = network.tables[v]
        parents = table.parent_variables
        roots = [Table(p.name, p.states, (), np.full(len(p), 1 / len(p))) for p in parents]
        *inner, last = network.parameters.factor_entries(v)
        families[v] = Network([*roots, table]), np.concatenate((last, *inner))
    return families


def batches(
    network: Network,
    families: dict[int, tuple[Network, Ints]],
    observed: list[int],
    examples: Examples,
) -> list[Batch]:
    """The work that a part leaves for each iteration."""
    is_open = needs_inference(network.graph, examples.codes)

    def cases(variables: list[int], rows: Flags) -> Examples:
        return Examples(examples.codes[variables], examples.weights).only(rows).merged()

    found = [Batch(network, observed, cases(observed, is_open), None)]
    for v, (family, places) in families.items():
        scope = list(network.scopes[v])
        plain = cases(scope, ~is_open & (examples.codes[v] >= 0))
        found.append(Batch(family, list(range(len(scope))), plain, places))
    return [batch for batch in found if batch.examples.codes.shape[1]]


def expect(values: Floats, work: list[Batch]) -> Floats:
    """The expected count of each of the network's values, and last the log-likelihood."""
    totals = np.zeros(len(values) + 1)
    for network, observed, examples, places in work:
        own = values
        if places is not None:
            own = np.ones(len(network.flat.values))
            own[-len(places) :] = values[places]
        counts, logs = RowCounter(network, observed).count(own, examples.codes, examples.repeats)
        if places is None:
            totals[:-1] += counts
        else:
            totals[places] += counts[-len(places) :]
        totals[-1] += (logs * examples.repeats).sum()
    return totals


def needs_inference(graph: Graph, codes: Codes) -> Flags:
    """Which cases are not plain."""
    is_open = np.zeros(codes.shape[1], bool)
    for parent, children in enumerate(graph.child_indexes):
        if children and (is_blank := codes[parent] < 0).any():
            is_open |= is_blank & (codes[list(children)].max(axis=0) >= 0)
    return is_open
