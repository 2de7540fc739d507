"""The probability that at least one event holds, by inclusion and exclusion."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Finding, Findings, finding_weights, read_event
from priory.core.numbers import exact_array
from priory.core.tabulation import evidence as stated_findings
from priory.core.variable import Names, Variable
from priory.display.blocks import Equation
from priory.display.formulas import Math, Symbol, math
from priory.display.notation import phrase
from priory.display.worked import ROWS, Step, Worked, require, step
from priory.display.working import chance, commas, equation, plus
from priory.runtime.arrays import Numbers

_MOST_TERMS = ROWS - 1


class Overlap(NamedTuple):
    """Some of the events, all holding together."""

    events: int
    findings: Findings


def together(variables: Sequence[Variable], findings: Findings, event: Findings) -> Findings | None:
    """The findings with an event's added, or None if they contradict each other."""
    merged: dict[int, Finding] = dict(findings)
    for v, finding in event.items():
        size = len(variables[v])
        allowed, earlier = finding_weights(finding, size) > 0, merged.get(v)
        if isinstance(earlier, np.ndarray) and earlier.dtype != bool:
            merged[v] = exact_array(earlier) * allowed
            continue
        allowed &= earlier is None or finding_weights(earlier, size) > 0
        if not allowed.any():
            return None
        merged[v] = int(allowed.argmax()) if allowed.sum() == 1 else allowed
    return merged


class EventSum:
    """The terms of inclusion and exclusion, and the solution once each has its probability."""

    def __init__(
        self,
        names: Names,
        variables: tuple[Variable, ...],
        events: Iterable[Mapping[str, Any]],
        evidence: Sequence[str],
    ) -> None:
        self._variables, self._evidence = variables, evidence
        self._events = [read_event(names, variables, event) for event in events]
        self.mentioned = list(dict.fromkeys(v for event in self._events for v in event))
        overlaps = [Overlap(0, {})]
        for event in self._events:
            grown = ((count + 1, together(variables, own, event)) for count, own in overlaps)
            overlaps += [Overlap(count, own) for count, own in grown if own is not None]
            require(len(overlaps) - 1, _MOST_TERMS, "or more terms of inclusion and exclusion")
        self.terms = sorted(overlaps[1:], key=lambda overlap: overlap.events)

    def symbol(self, findings: Findings) -> Math:
        """The probability of one term, given the evidence."""
        return chance(stated_findings(self._variables, findings) or ["anything"], self._evidence)

    def from_table(self, steps: Iterable[Step], axes: Sequence[int], table: Numbers) -> Worked:
        """The solution, after steps that find the joint table of the variables at `axes`."""
        sums, values = [], []
        for _, findings in self.terms:
            kept = (
                np.flatnonzero(finding_weights(findings[v], size)) if v in findings else range(size)
                for v, size in zip(axes, table.shape, strict=True)
            )
            entries = table[np.ix_(*kept)]
            values.append(entries.sum())
            sums.append(equation(self.symbol(findings), plus(entries.flat), values[-1]))
        rule = "An event's probability is the sum of the entries in which it holds."
        return self.solution([*steps, step("Add up the entries", rule, *sums)], values)

    def solution(self, steps: Iterable[Step], values: Sequence[Any]) -> Worked:
        """The solution, after steps that find each term's value."""
        several = len(self._events) > 1
        whole = chance([self._either()], self._evidence)
        rule = self._signed([self.symbol(findings) for _, findings in self.terms])
        pairs = zip(self.terms, values, strict=True)
        answer = sum((value if count % 2 else -value for (count, _), value in pairs), Fraction(0))
        notes: list[Equation | str] = []
        if several:
            has_gaps = len(self.terms) < 2 ** len(self._events) - 1
            notes = [
                "By inclusion and exclusion: add the probability of each event, take away that of "
                "each pair, which was counted twice"
                + (", add that of each three, and so on." if len(self._events) > 2 else "."),
                "Events that contradict each other have 0, and are left out." if has_gaps else "",
                equation(whole, rule),
            ]
        question = step("Question", phrase("Find {}.", whole), *notes)
        result = step("Result", equation(whole, self._signed(values), answer))
        return Worked((question, *steps, result), answer)

    def _either(self) -> Math:
        parts: list[object] = []
        for event in self._events:
            listed = commas(stated_findings(self._variables, event) or ["anything"])
            is_bracketed = len(event) > 1 and len(self._events) > 1
            parts += [" or ", math("({})", listed) if is_bracketed else listed]
        return Math(tuple(parts[1:]))

    def _signed(self, items: Sequence[object]) -> Math:
        signs = (Symbol(" + " if count % 2 else " − ") for count, _ in self.terms)
        parts = [part for pair in zip(signs, items, strict=True) for part in pair]
        return Math(tuple(parts[1:] or [Fraction(0)]))
