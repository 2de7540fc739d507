"""The answer to `solve`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from priory.core.arrays import Numbers
from priory.core.variable import Names
from priory.decisions.appraisal import Appraisal
from priory.decisions.lottery import Lottery
from priory.decisions.policy import Policy
from priory.decisions.totals import total_distribution
from priory.display.blocks import Block, Grid, Heading, Paragraph
from priory.display.showable import Showable

_SHOWN_POLICIES = 50


class Policies(Showable, Mapping[str, Policy]):
    """Each decision's `Policy`, in order. A decision that was given keeps its option."""

    def __init__(self, appraisal: Appraisal) -> None:
        self._appraisal = appraisal
        self._names = Names(decision.name for decision in appraisal.diagram.decisions)
        self._made: dict[int, Policy] = {}

    def __getitem__(self, decision: str) -> Policy:
        turn = self._names.find(decision)
        if turn is None:
            raise self._names.unknown(decision, "a decision")
        if turn not in self._made:
            self._made[turn] = Policy(self._appraisal, self._appraisal.diagram.choices[turn])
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


class Solution(Showable):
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
