"""Exact inference in a network with continuous variables, as a method."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.findings import Findings, both, intersection
from priory.inference.continuous.groups import find_groups
from priory.inference.continuous.posterior import (
    MixedMarginals,
    MixedPosterior,
    sort_findings,
)
from priory.inference.continuous.system import regressions_of
from priory.inference.exact import questions as exact
from priory.inference.exact.automatic import EXACT
from priory.inference.exact.maximum import marginal_map
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError, TooLarge

if TYPE_CHECKING:
    from priory.inference.exact.cost import Cost

_MOST_EVENTS = 12

_SECONDS_A_STEP = 2e-9


class ExactMixed(Method[Distribution]):
    """Each group of continuous variables is conditioned, and the engine does the rest."""

    is_exact = True

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """A `Mixture` for a question with a continuous variable, and a table for any other."""
        return [_answer(directed(network), findings, targets) for targets in questions]

    def marginals(self, network: Factorisation, findings: Findings) -> MixedMarginals:
        """Every group once, but a variable alone if its group's mixture is very large."""
        return MixedMarginals(MixedPosterior(directed(network), findings, None).possible())

    def conditional(self, network: Factorisation, findings: Findings, family: list[int]) -> Floats:
        """For discrete variables only."""
        advice = "Query them jointly and read the components, or give each state in turn."
        require_discrete(network, family, "A conditional table", advice)
        posterior = MixedPosterior(directed(network), findings).possible()
        weighed = posterior.discrete
        assert weighed
        return exact.conditional(weighed.engine, weighed.findings, posterior.in_part(family))

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """Ratios of totals, by inclusion and exclusion."""
        if len(events) > _MOST_EVENTS:
            raise TooLarge(
                f"With continuous variables, a union has at most {_MOST_EVENTS} events. "
                "Join those on one variable into a set or a range.",
                len(events),
                _MOST_EVENTS,
            )
        given, total = MixedPosterior(directed(network), findings).possible(), 0.0
        for count in range(1, len(events) + 1):
            for some in combinations(events, count):
                total -= (-1) ** count * _chance_of_all(given, some)
        return min(max(total, 0.0), 1.0)

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """With a number among the findings, it is that of a density."""
        return MixedPosterior(directed(network), findings).log_total

    def likeliest(
        self, network: Factorisation, findings: Findings, targets: list[int] | None
    ) -> tuple[Ints, float]:
        """Of discrete variables, with the continuous ones integrated out."""
        own = directed(network)
        asked = own.discrete if targets is None else targets
        if not asked:
            raise ModelError(
                "Every variable here is continuous, so there is no state to choose. "
                "The likeliest values are the means that marginals() gives."
            )
        require_discrete(own, asked, "A likeliest state", "Query it, and read its mean.")
        posterior = MixedPosterior(own, findings).possible()
        weighed = posterior.discrete
        assert weighed
        chosen, log_total = marginal_map(weighed.engine, weighed.findings, posterior.in_part(asked))
        codes = np.full(len(own.variables), -1)
        codes[list(own.discrete)] = chosen[: len(own.discrete)]
        return codes, log_total + weighed.log_scale + posterior.log_scale

    def draws(
        self, network: Factorisation, findings: Findings, n: int, seed: int | None
    ) -> NDArray[Any]:
        """As floats: a continuous variable's values, and a discrete one's codes."""
        from priory.inference.continuous.draws import draw

        return draw(directed(network), findings, n, seed)

    def information(
        self, network: Factorisation, findings: Findings, target: int, now: Sequence[Distribution]
    ) -> Floats:
        """All the marginals again, for each state of the target."""
        from priory.inference.continuous.information import mutual_information

        require_discrete(network, [target], "Ranking the next tests", "Choose a discrete target.")
        weights = now[target].probabilities
        states = np.flatnonzero(weights).tolist()
        given = [self.marginals(network, {**findings, target: state}) for state in states]
        return np.array(
            [
                mutual_information(weights[states], [each[v] for each in given])
                for v in range(len(network.variables))
            ]
        )

    def withdrawals(
        self, network: Factorisation, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """The question again, without each finding."""

        def answer(withdrawn: int | None) -> float:
            kept = {v: finding for v, finding in findings.items() if v != withdrawn}
            return float(_answer(directed(network), kept, (target,)).probabilities[state])

        return answer(None), np.array([answer(v) for v in findings])

    def cost(self, network: Factorisation, findings: Findings, targets: list[int] | None) -> "Cost":
        """That of the whole groups, and of the discrete marginals before those weigh them."""
        from priory.inference.exact.cost import Cost

        own = directed(network)
        known, asked = sort_findings(own, findings), own.continuous if targets is None else targets
        wanted = [v for v in asked if own.variables[v].is_continuous and v not in known.numbers]
        groups = find_groups(regressions_of(own), known, wanted, bool(targets))
        discrete = Cost(0, 0, 0, seconds=0)
        if own.discrete_part:
            discrete = EXACT.cost(own.discrete_part, {}, None)
        steps = sum(group.combinations * group.system.steps_a_case for group in groups)
        return Cost(
            discrete.operations + steps,
            discrete.memory + sum(group.memory for group in groups),
            max([discrete.largest_table, *(group.combinations for group in groups)]),
            discrete.slices,
            discrete.seconds + steps * _SECONDS_A_STEP,
        )

    def _cannot(self, what: str) -> ModelError:
        return ModelError(
            f"A network with continuous variables cannot give {what}. Cut them into bins."
        )


EXACT_MIXED = ExactMixed()


def directed(network: Factorisation) -> Network:
    """Only a Bayesian network has continuous variables."""
    assert isinstance(network, Network)
    return network


def require_discrete(network: Factorisation, asked: Sequence[int], what: str, advice: str) -> None:
    """Refuse a question about a continuous variable that only states make sense of."""
    for v in asked:
        if (variable := network.variables[v]).is_continuous:
            raise ModelError(f"{what} needs states, and {variable.name} is continuous. {advice}")


def _answer(network: Network, findings: Findings, targets: tuple[int, ...]) -> Distribution:
    axes = tuple([network.variables[v] for v in targets])
    wanted = [v for v, axis in zip(targets, axes, strict=True) if axis.is_continuous]
    posterior = MixedPosterior(network, findings, wanted, len(targets) > 1).possible()
    if not wanted:
        return Distribution.from_array(axes, posterior.joint(targets))
    return posterior.mixture(targets) if len(targets) > 1 else posterior.marginal(targets[0])


def _chance_of_all(given: MixedPosterior, events: Sequence[Findings]) -> float:
    variables, together = given.network.variables, dict(given.findings)
    for event in events:
        for v, finding in event.items():
            if not variables[v].is_continuous:
                together.update(
                    both(variables, {v: together[v]} if v in together else {}, {v: finding})
                )
            elif (common := intersection(together.get(v, finding), finding)) is None:
                return 0.0
            else:
                together[v] = common
    posterior = MixedPosterior(given.network, together)
    if posterior.certainties < given.certainties:
        return 0.0
    return math.exp(posterior.log_total - given.log_total)
