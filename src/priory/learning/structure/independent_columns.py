"""`independence_test`: whether two columns are independent, given some others."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from priory.core.variable import Names
from priory.data.columns import Bins, States, find_variables
from priory.data.examples import Source, sizes_of
from priory.data.frame_types import Missing, TableOptions
from priory.data.matching import as_names
from priory.display.blocks import Block, Grid, Paragraph
from priory.display.numbers import counted
from priory.display.showable import Showable
from priory.learning.structure.independence import IndependenceTests
from priory.learning.structure.methods import gather
from priory.runtime.errors import DataError
from priory.runtime.wording import listing


@dataclass(frozen=True, repr=False)
class IndependenceTest(Showable):
    """A small `p_value` speaks against independence."""

    x: str
    y: str
    given: tuple[str, ...]
    kind: str
    """One of "G²", "Fisher's z" and "Likelihood ratio"."""
    statistic: float
    degrees_of_freedom: float
    p_value: float
    cases: float
    """How many showed all of the columns."""

    def blocks(self) -> list[Block]:
        """The question, and the figures."""
        given = f", given {listing(self.given)}" * bool(self.given)
        header = (self.kind, "Degrees of freedom", "p-value", "Cases")
        row = (self.statistic, counted(self.degrees_of_freedom), self.p_value, counted(self.cases))
        return [Paragraph(f"Is {self.x} independent of {self.y}{given}?"), Grid(header, [row])]


def independence_test(
    data: Any,
    x: str,
    y: str,
    given: Iterable[str] | str = (),
    *,
    weights: Any = None,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    **reading: Unpack[TableOptions],
) -> IndependenceTest:
    """Test whether two columns are independent, on the rows that show all the columns named.

    The test is G² if both are discrete, Fisher's z if all are measurements, and otherwise the
    likelihood ratio of two regressions.

    Args:
        data: A frame, a mapping of columns, or the path of a table.
        x: One column.
        y: The other.
        given: The columns to condition on.
        weights: A column's name, or a number for each row: how many cases it stands for.
        missing: The cells that mean "not observed", in place of the usual ones.
        states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
        bins: A number of bins for every measurement or, for some columns, a number or the edges.
        **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.

    >>> log = {"Fault": [1, 1, 0, 0], "Alarm": [1, 0, 1, 0], "n": [8, 2, 18, 72]}
    >>> round(independence_test(log, "Fault", "Alarm", weights="n").statistic, 4)
    14.5309
    """
    asked = as_names([x, y]) + as_names(given)
    source = Source(data, missing, weights, asked, **reading)
    headings = Names(source.names)
    names = Names(headings.labels[v] for v in headings.distinct_indexes(asked))
    variables = find_variables(source, names, states, bins, continuous=True).variables
    examples, _ = gather(source.examples(variables))
    examples = examples.only(examples.codes.min(axis=0) >= 0)
    if not examples.codes.size:
        raise DataError(
            f"No row shows all of {listing(names.labels)}, so there is nothing to test."
        )
    tests, scope = IndependenceTests(examples, np.array(sizes_of(variables))), range(len(asked))
    statistic, degrees, p_value = tests.run(np.array([scope]))[:, 0].tolist()
    x, y, *others = names.labels
    degrees = int(degrees) if degrees.is_integer() else degrees
    cases = float(examples.repeats.sum())
    return IndependenceTest(
        x, y, tuple(others), tests.kind(scope), statistic, degrees, p_value, cases
    )
