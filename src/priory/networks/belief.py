"""The questions that a network answers, with or without findings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, add_findings, describe_finding, label_finding, read_event
from priory.core.labels import Label
from priory.core.table import Table
from priory.display.blocks import Block, Paragraph
from priory.inference.exact import maximum
from priory.inference.exact import questions as exact
from priory.inference.exact.engine import engine_of
from priory.inference.exact.questions import Posteriors
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.networks.results import Assignment, Marginals
from priory.pictures.drawing import Drawable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.inference.exact.cost import Cost
    from priory.networks.diagnosis import Impact, NextTest, Ranking, Sensitivities


class Questions:
    """A model with findings, of which there may be none. Asking changes nothing."""

    __slots__ = ()

    _model: Factorisation
    _findings: Findings

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in the order declared."""
        return self._model.names.labels

    def states(self, variable: str) -> tuple[Label, ...]:
        """A variable's states, in the order declared."""
        return self._model.variables[self._model.names.index(variable)].states

    @property
    def evidence(self) -> dict[str, object]:
        """The findings."""
        variables = self._model.variables
        return {
            variables[v].name: label_finding(variables[v], f) for v, f in self._findings.items()
        }

    def given(self, findings: Mapping[str, Any] | None = None, /, **keywords: Any) -> "Belief":
        """The belief after more findings: each a state, a set of states or a `Likelihood`."""
        model = self._model
        return self._believing(
            add_findings(self._findings, model.names, model.variables, findings, keywords)
        )

    def without(self, *variables: str) -> "Belief":
        """The belief with the findings on these variables withdrawn."""
        withdrawn = {v for names in variables for v in self._model.names.indexes(names)}
        return self._believing({v: f for v, f in self._findings.items() if v not in withdrawn})

    def query(
        self, *variables: str, method: Method | None = None, by: Sequence[str] | str | None = None
    ) -> Any:
        """The `Distribution` of one variable, or the joint one of several.

        With `by`, the whole `Table` of one variable conditional on those.
        """
        targets = self._asked(variables)
        if by is not None:
            return self._conditional(variables, by, method)
        if method is not None:
            return self._by_method(method, [tuple(targets)])[0]
        engine = engine_of(self._model)
        if len(targets) == 1 and exact.is_small(engine):
            return self._posteriors().distribution(targets[0])
        axes = tuple(self._model.variables[target] for target in targets)
        return Distribution.from_array(axes, exact.joint(engine, self._findings, targets))

    def marginals(self, method: Method | None = None) -> Marginals:
        """Every variable's posterior."""
        if method is None:
            return Marginals(self._model, self._posteriors().distribution)
        answers = self._by_method(method, [(v,) for v in range(len(self._model.variables))])
        return Marginals(self._model, answers.__getitem__)

    def probability_of(self, event: Mapping[str, Any], *or_events: Mapping[str, Any]) -> float:
        """The probability that at least one event holds. Each maps variables to states or sets."""
        from priory.inference.exact.events import event_probability

        model = self._model
        events = [read_event(model.names, model.variables, each) for each in (event, *or_events)]
        return event_probability(model, self._findings, events)

    @property
    def log_probability(self) -> float:
        """The logarithm of the evidence's probability. Only -inf means that it is impossible."""
        if not self._findings:
            return 0.0
        engine = engine_of(self._model)
        log_probability = exact.log_total(engine, self._findings) - exact.log_partition(engine)
        may_exceed_one = any(np.max(self._findings[v]) > 1 for v in exact.weighted(self._findings))
        return log_probability if may_exceed_one else min(log_probability, 0.0)

    @property
    def probability(self) -> float:
        """The probability of the evidence, which can underflow to 0."""
        log_probability = self.log_probability
        return math.exp(log_probability) if log_probability < 709 else math.inf

    def mpe(self) -> Assignment:
        """The most probable explanation: the likeliest joint state of all that is not observed."""
        engine, findings = engine_of(self._model), self._findings
        codes, log_total = maximum.most_probable_explanation(engine, findings)

        def unobserved() -> list[int]:
            return [v for v in range(len(self.variables)) if not isinstance(findings.get(v), int)]

        return Assignment(self._model, unobserved, codes, log_total - exact.log_partition(engine))

    def marginal_map(self, *variables: str) -> Assignment:
        """The likeliest joint state of these variables, with all others summed out."""
        engine, targets = engine_of(self._model), self._asked(variables)
        codes, log_total = maximum.marginal_map(engine, self._findings, targets)
        return Assignment(self._model, targets.copy, codes, log_total - exact.log_partition(engine))

    def plan(self, *variables: str) -> "Cost":
        """The cost of all marginals, or of a query on these variables, without running it."""
        from priory.inference.exact.cost import Cost

        engine = engine_of(self._model)
        if variables:
            return Cost.of(
                engine.plan(exact.joint_problem(engine, self._findings, self._asked(variables)))
            )
        return Cost.of(exact.plan_everything(engine, self._findings)[0])

    def sample(self, n: int, seed: int | None = None, *, backend: str | None = None) -> Any:
        """A frame of `n` independent draws from the posterior: Polars, or `backend="pandas"`."""
        from priory.data.frames import check_backend, labelled_frame
        from priory.inference.sampling.draws import draw

        check_backend(backend)
        return labelled_frame(
            self._model.variables, draw(self._model, self._findings, n, seed), backend
        )

    def next_tests(
        self,
        target: str,
        among: Iterable[str] | None = None,
        costs: Mapping[str, float] | None = None,
    ) -> "Ranking[NextTest]":
        """The unobserved variables, by the bits that each would tell about the target.

        With `costs` they are ranked by bits for each unit of cost; one left out costs 1.
        """
        from priory.networks.diagnosis import next_tests

        return next_tests(self._model, self._findings, self._posteriors(), target, among, costs)

    def impact(self, target: str, state: object) -> "Ranking[Impact]":
        """P(target = state) with each finding withdrawn, the largest change first."""
        from priory.networks.diagnosis import impact

        return impact(self._model, self._findings, target, state)

    def sensitivity(self, target: str, state: object) -> "Sensitivities":
        """The derivative of P(target = state) by every parameter, the steepest first.

        The rest of the parameter's row moves in proportion, or in equal shares if it is all 0.
        """
        from priory.networks.diagnosis import sensitivity

        return sensitivity(self._model, self._findings, target, state)

    def explain(
        self,
        *variables: str,
        method: Method | None = None,
        samples: Any = None,
        uniforms: Any = None,
        state: Any = None,
    ) -> "Worked":
        """The steps to a query's answer, in exact fractions.

        A sampler can work from your own `samples` or `uniforms`, and a Gibbs step from a `state`.
        """
        from priory.networks.worked.choosing import explain
        from priory.networks.worked.question import Question

        if not variables and samples is None and uniforms is None and state is None:
            return self.explain_probability(method)
        question = Question(self._model, self._findings, self._asked(variables))
        return explain(question, method, samples, uniforms, state)

    def explain_probability(self, method: Method | None = None) -> "Worked":
        """The steps to the probability of the evidence, such as a full assignment."""
        from priory.networks.worked.choosing import explain_probability
        from priory.networks.worked.question import Question

        return explain_probability(Question(self._model, self._findings, ()), method)

    def explain_gibbs_step(self, variable: str, state: Mapping[str, Any] | None = None) -> "Worked":
        """The distribution that a variable is redrawn from, given the findings and this state."""
        return self.explain(variable, state={} if state is None else state)

    def _believing(self, findings: Findings) -> "Belief":
        raise NotImplementedError

    def _posteriors(self) -> exact.Posteriors:
        return exact.marginals(engine_of(self._model), self._findings)

    def _asked(self, variables: Sequence[object]) -> list[int]:
        targets = self._model.names.distinct_indexes(variables)
        if not targets:
            raise ModelError(
                "Name at least one variable. For all of them, use marginals() or mpe()."
            )
        return targets

    def _by_method(self, method: Method, questions: list[tuple[int, ...]]) -> list[Distribution]:
        if not isinstance(method, Method):
            raise ModelError(
                f"method= takes a value such as Elimination() or Gibbs(10_000), not {method!r}."
            )
        return method.posteriors(self._model, self._findings, questions)

    def _conditional(self, variables: Sequence[str], by: object, method: Method | None) -> Table:
        if len(self._asked(variables)) != 1:
            raise ModelError("A conditional table is for one variable. Ask for one with by=.")
        targets = self._asked([by, *variables])
        axes = [self._model.variables[target] for target in targets]
        if method is None:
            return Table.from_joint(
                axes, exact.conditional(engine_of(self._model), self._findings, targets)
            )
        if isinstance(method, Method) and not method.is_exact:
            raise ModelError(
                "A table has no error bars: query the joint distribution instead of by=."
            )
        return Table.from_joint(axes, self._by_method(method, [tuple(targets)])[0].array)


class Belief(Questions, Drawable):
    """What a network says once some findings are known. Get one from `given`."""

    __slots__ = ("_findings", "_known_posteriors", "_model", "_source")

    def __init__(self, model: Factorisation, findings: Findings, source: object = None) -> None:
        self._model = model
        self._source = source  # The network, for its titles and positions.
        self._findings = findings
        self._known_posteriors: Posteriors | None = None

    def blocks(self) -> list[Block]:
        """The findings. Nothing is computed until a question is asked."""
        variables = self._model.variables
        named = listing((describe_finding(variables[v], f) for v, f in self._findings.items()), 40)
        return [Paragraph(f"Belief given {named or 'nothing'}")]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._findings, self._source)

    def _believing(self, findings: Findings) -> "Belief":
        return type(self)(self._model, findings, self._source)

    def _posteriors(self) -> Posteriors:
        if self._known_posteriors is None:
            self._known_posteriors = super()._posteriors()
        return self._known_posteriors


class NetworkModel(Questions, Immutable, Drawable):
    """A network, which answers questions as the belief with no evidence."""

    def __init__(self, model: Factorisation) -> None:
        self._model = model
        self._findings = {}

    def predict(
        self,
        frame: Any,
        targets: Sequence[str] | str = (),
        *,
        missing: Sequence[str] | None = None,
        backend: str | None = None,
    ) -> Any:
        """For each row, the targets' posteriors and the log-likelihood of the row's evidence."""
        from priory.data.parts import is_dask_frame
        from priory.networks.predicting import predict

        if is_dask_frame(frame):
            from priory.networks.predicting import predict_partitions

            return predict_partitions(self._model, frame, targets, missing=missing, backend=backend)
        return predict(self._model, frame, targets, missing=missing, backend=backend)

    def _believing(self, findings: Findings) -> Belief:
        return Belief(self._model, findings, self)
