"""A probability for each state of one variable, or for each combination of several."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from priory.core.factor import Factor, Labelled
from priory.core.findings import (
    Finding,
    Findings,
    add_findings,
    finding_weights,
    impossible,
    minimal_conflict,
    read_event,
)
from priory.core.numbers import exact_array, floats
from priory.core.rows import Rows
from priory.core.table import Table
from priory.core.variable import Names
from priory.display.blocks import Bar
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    from priory.display.worked import Worked


class Distribution(Labelled):
    """The answer to a query, or a joint table typed by hand, which answers queries in turn.

    Args:
        entries: Probabilities by state: keyed by a tuple for several variables, or nested in their
            order.
        variables: The name of each variable.

    >>> joint = Distribution(
    ...     {("sun", "hot"): 0.3, ("sun", "cold"): 0.2,
    ...      ("rain", "hot"): 0.1, ("rain", "cold"): 0.4},
    ...     variables=["Sky", "Air"],
    ... )
    >>> joint.given(Air="hot").query("Sky")
    Sky   Probability
    sun        0.7500  ███████████████
    rain       0.2500  █████
    """

    __slots__ = ("_conditions", "_source", "_typed")

    # Only worked solutions read these, so a distribution that has none leaves them unset.
    _typed: Factor
    """The entries as they were typed, before any rounding in them was normalised away."""
    _source: "Distribution"
    """The distribution that `given` was first called on."""
    _conditions: tuple[tuple[int, Finding], ...]

    def __init__(self, entries: Mapping[Any, object], variables: Sequence[str] | str = "X") -> None:
        super().__init__(entries, variables)
        self._typed = self.factor
        rows = Rows(self._array.ravel(), "The distribution", lambda _: "the distribution")
        checked = rows.exact() if self._array.dtype == object else rows.probabilities
        self._array = checked.reshape(self._array.shape)

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, or the combinations of states, in order."""
        return tuple(self)

    @property
    def probabilities(self) -> Floats:
        """The probabilities, read-only, with an axis for each variable."""
        return floats(self.array)

    @property
    def mode(self) -> Any:
        """The likeliest state, or combination of states; the first, if several tie."""
        where = np.unravel_index(self._array.argmax(), self._array.shape)
        states = tuple(axis.states[i] for axis, i in zip(self._axes, where, strict=True))
        return states[0] if len(states) == 1 else states

    @property
    def factor(self) -> Factor:
        """The same numbers as a `Factor`."""
        return Factor.from_array(self._axes, self._array)

    def given(
        self, findings: Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> "Distribution":
        """The distribution over the same variables, conditioned on findings.

        Args:
            findings: `{variable: finding}`, which suits any name.
            **keywords: More findings, as in `Alarm=True`.
        """
        read = add_findings({}, Names(self.variables), self._axes, findings, keywords)
        weighted = self._weighted(read)
        if not weighted.array.any():
            conflict = minimal_conflict(read, lambda some: not self._weighted(some).array.any())
            raise impossible(self._axes, conflict)
        conditioned = Distribution.from_array(self._axes, weighted.normalized().array)
        conditioned._source = getattr(self, "_source", self)
        conditioned._conditions = (*getattr(self, "_conditions", ()), *read.items())
        return conditioned

    @overload
    def query(self, *variables: str, by: None = None) -> "Distribution": ...
    @overload
    def query(self, *variables: str, by: Sequence[str] | str) -> Table: ...
    def query(
        self, *variables: str, by: Sequence[str] | str | None = None
    ) -> "Distribution | Table":
        """The distribution of some `variables`; with `by`, their `Table` conditional on those."""
        names = Names(self.variables)
        conditions = [] if by is None else [by]
        asked = names.distinct_indexes([*conditions, *variables])
        if not variables:
            raise ModelError("Name at least one variable. For each of them, use marginals().")
        axes = tuple(self._axes[position] for position in asked)
        rest = set(self.variables) - {axis.name for axis in axes}
        array = self.factor.sum_out(*rest).aligned(axes)
        if by is None:
            return Distribution.from_array(axes, array)
        if len(asked) != len(names.indexes(by)) + 1:
            raise ModelError("A conditional table is for one variable. Ask for one with by=.")
        return Table.from_joint(axes, array)

    def marginals(self) -> dict[str, "Distribution"]:
        """Each variable's own distribution."""
        return {name: self.query(name) for name in self.variables}

    def probability_of(self, event: Mapping[str, Any], *or_events: Mapping[str, Any]) -> float:
        """The probability that at least one event holds.

        Args:
            event: `{variable: state}` for facts that all hold. A set of states, or a `Between`, may
                stand for a state.
            *or_events: Other events of the same form.
        """
        holds = np.zeros(self._array.shape, bool)
        for each in (event, *or_events):
            findings = read_event(Names(self.variables), self._axes, each)
            everywhere = Distribution.from_array(self._axes, np.ones(self._array.shape))
            holds |= everywhere._weighted(findings).array > 0
        probability: float = np.asarray((self._array * holds).sum()).item()
        return probability

    def independent(
        self, x: str | Iterable[str], y: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> bool:
        """Whether these numbers make `x` independent of `y` once `given` is known."""
        from priory.core.independence import compare, read_claim

        return not compare(self.factor, *read_claim(self.factor, x, y, given)).differs.any()

    def explain(self, *variables: str) -> "Worked":
        """The steps to a query on `variables`, from the table as typed.

        They condition, sum out, and normalise.
        """
        from priory.core.worked_joint import explain_joint

        return explain_joint(self._origin(), getattr(self, "_conditions", ()), variables)

    def explain_probability_of(
        self, event: Mapping[str, Any], *or_events: Mapping[str, Any]
    ) -> "Worked":
        """The steps to the probability that `event` or any of `or_events` holds."""
        from priory.core.worked_joint import explain_joint_events

        conditions = getattr(self, "_conditions", ())
        return explain_joint_events(self._origin(), conditions, (event, *or_events))

    def _origin(self) -> Factor:
        """The table before any findings, in fractions if it has them."""
        from priory.core.worked_joint import as_typed, in_fractions

        source = getattr(self, "_source", self)
        return in_fractions(source._typed) if hasattr(source, "_typed") else as_typed(source.factor)

    def _weighted(self, findings: Findings) -> Factor:
        factor = self.factor
        for position, finding in findings.items():
            axis = self._axes[position]
            weights = finding_weights(finding, len(axis))
            if self._array.dtype == object:
                weights = exact_array(weights if isinstance(finding, int) else finding)
            factor = factor.with_finding(axis, weights / (weights.max() or 1))
        return factor

    def _summary(self) -> Floats:
        """The numbers that stand for it in a row of results."""
        return self.probabilities

    def _titles(self) -> tuple[str, ...]:
        return ("Probability", "")

    def _cells(self, entry: int) -> tuple[object, ...]:
        probability = self._array.item(entry)
        return (probability, Bar(float(probability)))
