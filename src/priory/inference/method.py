"""The method protocol: every question that a network is asked, by positions and arrays."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.inference.factorisation import Factorisation, Network
from priory.inference.ranked import Scored, ranked_by_splitting
from priory.runtime.arrays import Floats, Ints, Numbers
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    from priory.inference.exact.cost import Cost

D = TypeVar("D", bound=Distribution, covariant=True)

CaseScorer = Callable[[NDArray[Any]], tuple[Floats, Floats]]
"""From codes (variables by cases) to the targets' states by cases, and log-likelihoods."""


class Method(Generic[D]):
    """A way to answer questions, whose distributions are of the kind `D`.

    A method must give `posteriors`. Marginals follow from those, and so does a conditional table
    if they are exact. It refuses any other question that it does not define.
    """

    is_exact: ClassVar[bool] = False
    """Only an exact method can give a conditional table, which has no error bars."""

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[D]:
        """For each question, the joint distribution of the variables at those positions."""
        raise NotImplementedError

    def marginals(self, network: Factorisation, findings: Findings) -> Sequence[D]:
        """Every variable's posterior."""
        return self.posteriors(network, findings, list(zip(range(len(network.variables)))))

    def prefers_all_marginals(self, network: Factorisation) -> bool:
        """Whether `marginals` is the quickest way to any one of them."""
        return False

    def conditional(self, network: Factorisation, findings: Findings, family: list[int]) -> Numbers:
        """Weights over these variables, in which each row along the last axis is in proportion."""
        if not self.is_exact:
            raise ModelError(
                "A table has no error bars: query the joint distribution instead of by=."
            )
        return self.posteriors(network, findings, [tuple(family)])[0].array

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """The probability, given the findings, that at least one of the events holds."""
        raise self._cannot("the probability of an event")

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """The logarithm of the summed product of the factors and the findings."""
        raise self._cannot("the probability of the evidence")

    def log_partition(self, network: Factorisation) -> float:
        """The same with no findings, which is what turns that product into a probability."""
        return 0.0 if isinstance(network, Network) else self.log_total(network, {})

    def likeliest(
        self, network: Factorisation, findings: Findings, targets: list[int] | None
    ) -> tuple[Ints, float]:
        """States that are the likeliest for the targets, or else for all; and their log total."""
        raise self._cannot("the likeliest states")

    def ranked(self, network: Factorisation, findings: Findings, k: int) -> list[Scored]:
        """As `likeliest` for all, but the best `k`, or as many as are possible."""
        return ranked_by_splitting(
            lambda given: self.likeliest(network, given, None), network.variables, findings, k
        )

    def draws(
        self, network: Factorisation, findings: Findings, n: int, seed: int | None
    ) -> NDArray[Any]:
        """Independent draws from the posterior, as variables by draws."""
        raise self._cannot("independent draws")

    def case_scorer(
        self, network: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> CaseScorer:
        """What scores cases of the `observed` variables, each with its own blanks."""
        raise self._cannot("an answer for each row of a table")

    def information(
        self, network: Factorisation, findings: Findings, target: int, now: Sequence[Distribution]
    ) -> Floats:
        """Each variable's mutual information with the target, in bits. `now` is `marginals`."""
        raise self._cannot("the information in a test")

    def withdrawals(
        self, network: Factorisation, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """P(target = state) under all the findings, and then without each in turn."""
        raise self._cannot("the impact of a finding")

    def slopes(
        self, network: Network, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """P(target = state), and its derivative by each of the network's `parameters`."""
        raise self._cannot("the sensitivity of an answer")

    def cost(self, network: Factorisation, findings: Findings, targets: list[int] | None) -> "Cost":
        """What the targets' joint posterior, or else all the marginals, would cost."""
        raise self._cannot("its cost beforehand")

    def _cannot(self, what: str) -> ModelError:
        return ModelError(
            f"{type(self).__name__} cannot give {what}. Leave out the method, or use Anytime()."
        )


def check_method(method: object) -> None:
    """Refuse a `method=` that is not one."""
    if not isinstance(method, Method):
        raise ModelError(
            f"method= takes a value such as Elimination() or Gibbs(10_000), not {method!r}."
        )
