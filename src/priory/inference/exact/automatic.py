"""Exact inference as a method, which answers every question unless another is asked for."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.inference.exact import questions as exact
from priory.inference.exact.engine import engine_of
from priory.inference.exact.maximum import marginal_map, most_probable_explanation
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import CaseScorer, Method
from priory.inference.ranked import Scored
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import TooLarge

if TYPE_CHECKING:
    from priory.inference.exact.cost import Cost


class Exact(Method[Distribution]):
    """The engine, with whichever plan suits the question. Rarer questions load on first use."""

    is_exact = True

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """A forward pass for each question, over what is relevant to it."""
        engine, variables = engine_of(network), network.variables
        return [
            Distribution.from_array(
                tuple([variables[v] for v in targets]), exact.joint(engine, findings, targets)
            )
            for targets in questions
        ]

    def marginals(self, network: Factorisation, findings: Findings) -> Sequence[Distribution]:
        """Forward, then backward."""
        return exact.marginals(engine_of(network), findings)

    def prefers_all_marginals(self, network: Factorisation) -> bool:
        """A small model runs its one plan sooner than another could be made."""
        return exact.is_small(engine_of(network))

    def conditional(self, network: Factorisation, findings: Findings, family: list[int]) -> Floats:
        """In logarithms, so that no row underflows."""
        return exact.conditional(engine_of(network), findings, family)

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """A ratio of two totals or, for a union, the posterior of an added variable."""
        from priory.inference.exact.events import event_probability

        return event_probability(network, findings, events)

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """A forward pass."""
        return exact.log_total(engine_of(network), findings)

    def log_partition(self, network: Factorisation) -> float:
        """Found once for each model."""
        return exact.log_partition(engine_of(network))

    def likeliest(
        self, network: Factorisation, findings: Findings, targets: list[int] | None
    ) -> tuple[Ints, float]:
        """Maxima of logarithms, and then the way back."""
        if targets is None:
            return most_probable_explanation(engine_of(network), findings)
        return marginal_map(engine_of(network), findings, targets)

    def ranked(self, network: Factorisation, findings: Findings, k: int) -> list[Scored]:
        """From one pass of maxima, unless a large noisy table has to be summed over."""
        from priory.inference.exact.runners_up import runners_up

        return runners_up(network, findings, k) or super().ranked(network, findings, k)

    def draws(
        self, network: Factorisation, findings: Findings, n: int, seed: int | None
    ) -> NDArray[Any]:
        """The findings' ancestors after a forward pass, and the rest from their own tables."""
        from priory.inference.sampling.draws import draw

        return draw(network, findings, n, seed)

    def case_scorer(
        self, network: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> CaseScorer:
        """Both passes, on many cases side by side; or, past the memory limit, a row at a time."""
        from priory.inference.exact.batch import RowScorer

        with suppress(TooLarge):
            return RowScorer(network, observed, targets).score
        from priory.inference.rows import RowByRow

        def answer(findings: Findings, rows: int) -> tuple[list[Distribution], float]:
            log_total = (
                self.log_total(network, findings) - self.log_partition(network) if findings else 0.0
            )
            return self.posteriors(network, findings, list(zip(targets))), min(log_total, 0.0)

        return RowByRow(network, observed, targets, answer, has_errors=False)

    def information(
        self, network: Factorisation, findings: Findings, target: int, now: Sequence[Distribution]
    ) -> Floats:
        """All the marginals again, for each state of the target."""
        engine = engine_of(network)
        known = now if isinstance(now, exact.Posteriors) else exact.marginals(engine, findings)
        return exact.mutual_information(engine, findings, known, target)

    def withdrawals(
        self, network: Factorisation, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """From the derivatives by the findings' weights or, past the limit, a question for each."""
        from priory.inference.exact.derivatives import withdrawals

        with suppress(TooLarge):
            return withdrawals(engine_of(network), findings, target, state)
        from priory.inference.sampling.estimating import withdrawn

        return withdrawn(self, network, findings, target, state)

    def slopes(
        self, network: Network, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """From the derivatives by the tables' entries."""
        from priory.inference.exact.derivatives import slopes

        return slopes(network, findings, target, state)

    def cost(self, network: Factorisation, findings: Findings, targets: list[int] | None) -> "Cost":
        """That of the plan that would run."""
        from priory.inference.exact.cost import Cost

        engine = engine_of(network)
        if targets is None:
            return Cost.of(exact.plan_everything(engine, findings)[0])
        return Cost.of(engine.plan(exact.joint_problem(engine, findings, targets)))


EXACT = Exact()
