"""The answer to `solve`: the options of the decision at hand, and a policy for each decision."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from priory.core.factor import Labelled
from priory.core.findings import add_findings, describe_finding, finding_weights
from priory.core.framing import FrameColumns, Framed, StateCodes, by_rows, by_states
from priory.core.labels import Label
from priory.core.ranking import written_cell
from priory.core.variable import Names, Variable
from priory.decisions.appraisal import Appraisal
from priory.decisions.induction import can_arise
from priory.decisions.lottery import Lottery
from priory.decisions.structure import Scope
from priory.decisions.totals import total_distribution
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.runtime.arrays import Flags, Floats, Numbers
from priory.runtime.errors import ModelError, TooLarge

_SHOWN_POLICIES = 50


class Options(Labelled):
    """Each option's expected utility, with the later decisions played best."""

    def __init__(self, appraisal: Appraisal, decision: int) -> None:
        self._appraisal, self._decision = appraisal, decision
        self._axes = (appraisal.diagram.variables[decision],)
        self._array = self._values = appraisal.solved.values(decision)
        if appraisal.utility is not None:
            self._array = np.array(list(map(appraisal.as_utility, self._values.tolist())))

    @property
    def decision(self) -> str:
        """The decision's name."""
        return self._axes[0].name

    @property
    def best(self) -> tuple[Label, ...]:
        """The best option, or all that tie for best, in the order declared."""
        return _without_regret(self._axes[0], self._appraisal.solved.regrets(self._decision))

    @property
    def certainty_equivalents(self) -> dict[Label, float]:
        """The sure total that each option is worth."""
        return dict(zip(self, map(self._appraisal.as_money, self._values.tolist()), strict=True))

    def blocks(self) -> list[Block]:
        """A row for each option, with the best marked."""
        columns = {"Expected utility": self.to_dict()}
        if self._appraisal.utility is not None:
            columns["Certainty equivalent"] = self.certainty_equivalents
        best = self.best
        mark = "best" if len(best) == 1 else "tie for best"
        rows = [
            (option, *(column[option] for column in columns.values()), mark * (option in best))
            for option in islice(self, SHOWN_ROWS)
        ]
        return [Grid((self.decision, *columns, ""), rows, len(self) - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        columns = by_states(self._axes, expected_utility=self._array)
        if self._appraisal.utility is not None:
            columns.append(("certainty_equivalent", list(self.certainty_equivalents.values())))
        best = self.best
        return [*columns, ("is_best", [option in best for option in self])]


class Rule(NamedTuple):
    """What to do in one situation."""

    situation: dict[str, Label]
    choice: Label
    """The first of `best`."""
    best: tuple[Label, ...]
    is_possible: bool
    """False if no earlier choices can lead here, given the evidence. Then the choice is moot."""


class _Situations:
    """Which situations can arise, found for a run of decisions at once.

    Each pass crosses all the stages before it, so one for each decision would take quadratic time.
    """

    def __init__(self, appraisal: Appraisal) -> None:
        self._problem = appraisal.problem
        self._scopes = [choice.keep[:-1] for choice in appraisal.solved.choices.values()]
        self._found: dict[Scope, Flags] = {(): np.array(True)}

    def of(self, seen: Scope) -> Flags:
        if seen not in self._found:
            first = self._scopes.index(seen)
            scopes = self._scopes[first : max(2 * first, first + _SHOWN_POLICIES)]
            try:
                self._found.update(zip(scopes, can_arise(self._problem, scopes), strict=True))
            except TooLarge:  # Each alone may still be within reach.
                (self._found[seen],) = can_arise(self._problem, [seen])
        return self._found[seen]


class Policy(Framed):
    """One decision's best option in each situation. Call it with what is known.

    `.depends_on` names all that matters to it. Iterating gives a `Rule` for each situation.
    """

    def __init__(self, appraisal: Appraisal, decision: int, situations: _Situations) -> None:
        self._diagram, self._problem = appraisal.diagram, appraisal.problem
        self._situations = situations
        self._variable = self._diagram.variables[decision]
        if decision in appraisal.solved.choices:
            self._seen = appraisal.solved.choices[decision].keep[:-1]
            self._regrets = appraisal.solved.regrets(decision)
        else:
            self._seen = ()
            self._regrets = 1 - finding_weights(
                self._problem.findings[decision], len(self._variable)
            )
        self.decision = self._variable.name
        self.depends_on = tuple(axis.name for axis in self._diagram.axes(self._seen))

    def __call__(self, known: Mapping[str, Any] | None = None, /, **keywords: Any) -> Label:
        """The option to take: the first declared, if several tie."""
        return self._variable.states[int(self._regrets[self._find(known, keywords)].argmin())]

    def rule(self, known: Mapping[str, Any] | None = None, /, **keywords: Any) -> Rule:
        """As a call, but with any ties, and whether the situation can arise.

        Args:
            known: `{variable: state}`, for at least all of `depends_on`.
            **keywords: More states, as in `Survey=True`.
        """
        return self._rule(self._find(known, keywords))

    def __iter__(self) -> Iterator[Rule]:
        return map(self._rule, np.ndindex(self._regrets.shape[:-1]))

    def __len__(self) -> int:
        return self._regrets.size // len(self._variable)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(np.array(self._variable.states, object)[self._regrets.argmin(-1)], dtype)

    def blocks(self) -> list[Block]:
        """A row for each situation."""
        rows = [(*rule.situation.values(), _advice(rule)) for rule in islice(self, SHOWN_ROWS)]
        return [Grid((*self.depends_on, self.decision), rows, len(self) - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        return [
            *by_states(self._diagram.axes(self._seen)),
            (self.decision, StateCodes(self._variable, self._regrets.argmin(-1).ravel())),
            ("is_tie", ((self._regrets == 0).sum(axis=-1) > 1).ravel()),
            ("is_possible", self._is_possible.ravel()),
        ]

    @cached_property
    def _is_possible(self) -> Flags:
        return self._situations.of(self._seen)

    def _rule(self, where: tuple[int, ...]) -> Rule:
        axes = self._diagram.axes(self._seen)
        situation = {axis.name: axis.states[i] for axis, i in zip(axes, where, strict=True)}
        best = _without_regret(self._variable, self._regrets[where])
        return Rule(situation, best[0], best, bool(self._is_possible[where]))

    def _find(self, known: Mapping[str, Any] | None, keywords: dict[str, Any]) -> tuple[int, ...]:
        diagram, given = self._diagram, self._problem.findings
        findings = add_findings({}, diagram.names, diagram.variables, known, keywords)
        for variable, finding in findings.items():
            earlier = given.get(variable)
            if isinstance(earlier, int) and isinstance(finding, int) and earlier != finding:
                fact = describe_finding(diagram.variables[variable], earlier)
                raise ModelError(f"This policy was solved given {fact}. Solve again without that.")
        states = [findings.get(variable) for variable in self._seen]
        missing = [v for v, s in zip(self._seen, states, strict=True) if not isinstance(s, int)]
        if missing:
            raise ModelError(
                f"The policy for {self.decision} depends on {diagram.listed(missing)}. "
                "Give one state for each."
            )
        return tuple(state for state in states if isinstance(state, int))


class Policies(Framed, Mapping[str, Policy]):
    """Each decision's `Policy`, in order. A decision that was given keeps its option."""

    def __init__(self, appraisal: Appraisal) -> None:
        self._appraisal = appraisal
        self._names = Names(decision.name for decision in appraisal.diagram.decisions)
        self._made: dict[int, Policy] = {}
        self._situations = _Situations(appraisal)

    def __getitem__(self, decision: str) -> Policy:
        turn = self._names.find(decision)
        if turn is None:
            raise self._names.unknown(decision, "a decision")
        if turn not in self._made:
            position = self._appraisal.diagram.choices[turn]
            self._made[turn] = Policy(self._appraisal, position, self._situations)
        return self._made[turn]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.labels)

    def __len__(self) -> int:
        return len(self._names.labels)

    def blocks(self) -> list[Block]:
        """Each policy under its name."""
        blocks: list[Block] = []
        for name in islice(self, _SHOWN_POLICIES):
            blocks += [Heading(f"Policy for {name}"), *self[name].blocks()]
        if len(self) > _SHOWN_POLICIES:
            blocks.append(Paragraph(f"... and {len(self) - _SHOWN_POLICIES:,} more decisions"))
        return blocks

    def _frame_columns(self) -> FrameColumns:
        rows = [
            (name, written_cell(rule.situation), rule.choice, len(rule.best) > 1, rule.is_possible)
            for name, policy in self.items()
            for rule in policy
        ]
        return by_rows(("decision", "situation", "choice", "is_tie", "is_possible"), rows)


class Solution(Framed):
    """The best policies, and what following them is worth."""

    def __init__(self, appraisal: Appraisal) -> None:
        self._appraisal = appraisal

    @property
    def expected_utility(self) -> float:
        """The maximum expected utility, given the evidence."""
        return self._appraisal.as_utility(self._appraisal.solved.value)

    @property
    def certainty_equivalent(self) -> float:
        """The sure total that is worth as much. With no utility function, the expected total."""
        return self._appraisal.as_money(self._appraisal.solved.value)

    @cached_property
    def policy(self) -> Policies:
        """The policy for each decision, by name."""
        return Policies(self._appraisal)

    @cached_property
    def risk_profile(self) -> Lottery:
        """The probability of each total under these policies. It may raise `TooLarge`."""
        appraisal = self._appraisal
        followed = appraisal.problem.following(appraisal.solved.policies())
        totals = total_distribution(followed, appraisal.diagram.utilities, ())
        return Lottery.from_arrays(totals.outcomes[totals.ranks], totals.probabilities)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(self.expected_utility, dtype)

    def blocks(self) -> list[Block]:
        """The value, and then the policies."""
        rows = [("Expected utility", self.expected_utility)]
        if self._appraisal.utility is not None:
            rows.append(("Certainty equivalent", self.certainty_equivalent))
        return [Grid(("", ""), rows), *self.policy.blocks()]

    def _frame_columns(self) -> FrameColumns:
        return self.policy._frame_columns()


def _without_regret(decision: Variable, regrets: Floats) -> tuple[Label, ...]:
    return tuple(decision.states[option] for option in np.flatnonzero(regrets == 0))


def _advice(rule: Rule) -> str:
    if not rule.is_possible:
        return "(cannot arise)"
    others = ", ".join(map(str, rule.best[1:]))
    return f"{rule.choice} (tie with {others})" if others else str(rule.choice)
