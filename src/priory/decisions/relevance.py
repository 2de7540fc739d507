"""What each decision depends on, found from the last decision back to the first.

Only the utilities that a decision influences matter to it, and only the observations that are
not d-separated from those. Once it is solved, its best value over those observations stands in
for those utilities.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from priory.decisions.structure import Scope, Structure


class Subproblem(NamedTuple):
    """One sum: multiply `tables`, add up `terms`, and sum out all but `keep`.

    If `decision` is not None, it comes last in `keep`. Its best value over the rest of `keep`
    is then a new term, numbered after all before it.
    """

    keep: Scope
    tables: Sequence[int]
    terms: Sequence[int]
    decision: int | None = None


class Outline(NamedTuple):
    """A problem without its numbers or observed states, which is all that a plan depends on."""

    structure: Structure
    term_scopes: tuple[Scope, ...]
    fixed: Scope
    """The variables that are known to be in one state, and the decisions that have been made."""
    weighted: Scope
    """The variables with any other finding."""

    @property
    def open_decisions(self) -> list[int]:
        """The decisions still to be made, in order."""
        fixed = set(self.fixed)
        return [decision for decision in self.structure.decisions if decision not in fixed]

    def whole(self, keep: Scope, also: Iterable[int] = ()) -> Subproblem:
        """The sum over every term, whose weights are the joint probability with the evidence."""
        needed = chain(keep, also, self.fixed, self.weighted, *self.term_scopes)
        return Subproblem(keep, self.structure.tables_behind(needed), range(len(self.term_scopes)))

    def bearing_on(self, decision: int, variables: Iterable[int]) -> Scope:
        """What `decision` sees that tells it something about these variables, and then itself."""
        return _RequisiteSearch(self, []).around(decision, variables, ()).keep


def subproblems(outline: Outline, *, multiplies: bool) -> Iterator[Subproblem]:
    """A subproblem for each open decision, last first. The final one takes in all the evidence.

    Exponential utility `multiplies` its terms, so a term that a decision cannot influence
    still matters to it, if it shares an unknown cause with one that it can.
    """
    structure = outline.structure
    scopes = list(outline.term_scopes)
    search = _RequisiteSearch(outline, scopes)
    waiting: defaultdict[int, list[int]] = defaultdict(list)

    def enter(term: int) -> None:
        waiting[max([structure.last_cause[v] for v in scopes[term]], default=-1)].append(term)
        for variable in scopes[term] if multiplies else ():
            search.terms_over[variable].append(term)

    def final(*keep: int) -> Subproblem:
        terms = [term for term in range(len(scopes)) if term not in search.used]
        rest = outline._replace(term_scopes=tuple(scopes[term] for term in terms))
        return Subproblem(keep, rest.whole(keep).tables, terms, *keep)

    for term in range(len(scopes)):
        enter(term)
    decisions = outline.open_decisions
    for decision in reversed(decisions):
        if decision == decisions[0] and not unseen(outline, decision):
            yield final(decision)
            return
        subproblem = search.around(decision, (), waiting[decision])
        yield subproblem
        scopes.append(subproblem.keep[:-1])
        enter(len(scopes) - 1)
    yield final()


def unseen(outline: Outline, decision: int) -> list[int]:
    """What a decision sees, or remembers, that has not been given."""
    seen = (v for d, own in outline.structure.sights if d <= decision for v in own)
    return sorted(set(seen).difference(outline.fixed))


class _RequisiteSearch:
    """Walks outward from some variables, through all that is unknown when a decision is made."""

    def __init__(self, outline: Outline, scopes: Sequence[Scope]) -> None:
        self.structure = outline.structure
        self.fixed = set(outline.fixed)
        self.given = self.fixed.union(outline.weighted)
        self.scopes = scopes
        self.terms_over: defaultdict[int, list[int]] = defaultdict(list)
        self.used: set[int] = set()

    def around(self, decision: int, variables: Iterable[int], terms: Iterable[int]) -> Subproblem:
        structure = self.structure
        reached: set[int] = set()
        frontier = list(variables)
        tables: set[int] = set()
        taken: list[int] = []
        informs: dict[int, bool] = {}

        def take(terms: Iterable[int]) -> None:
            for term in terms:
                if term not in self.used:
                    self.used.add(term)
                    taken.append(term)
                    frontier.extend(self.scopes[term])

        take(terms)
        for variable in frontier:
            if variable in reached or variable in self.fixed:
                continue
            reached.add(variable)
            if structure.seen_at[variable] > decision:
                take(self.terms_over.get(variable, ()))
                children = structure.children[variable]
                for own in (
                    variable,
                    *(c for c in children if self._informs(c, decision, informs)),
                ):
                    if own not in tables:
                        tables.add(own)
                        frontier += structure.families[own]
        seen = sorted(v for v in reached if structure.seen_at[v] <= decision and v != decision)
        return Subproblem((*seen, decision), sorted(tables), taken, decision)

    def _informs(self, variable: int, decision: int, answers: dict[int, bool]) -> bool:
        """Whether anything is known, by this decision, of the variable or of what it leads to."""
        structure = self.structure
        pending = [variable]
        while pending:
            node = pending[-1]
            if node in answers:
                pending.pop()
            elif structure.last_cause[node] >= decision:
                answers[node] = False
            elif (
                node in self.given
                or structure.seen_at[node] <= decision
                or not self.used.issuperset(self.terms_over.get(node, ()))
            ):
                answers[node] = True
            elif undecided := [c for c in structure.children[node] if c not in answers]:
                pending += undecided
            else:
                answers[node] = any(answers[child] for child in structure.children[node])
        return answers[variable]
