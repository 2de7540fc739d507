"""The worked solutions that a network gives. Their code is loaded only when one is asked for."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from priory.core.findings import Findings
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.runtime.errors import ModelError

if TYPE_CHECKING:
    from priory.display.worked import Worked


class Explaining:
    """A model with findings, which shows the steps to its answers."""

    __slots__ = ()

    _model: Factorisation
    _findings: Findings

    def explain(
        self,
        *variables: str,
        method: Method[Any] | None = None,
        samples: Any = None,
        uniforms: Any = None,
        state: Any = None,
    ) -> "Worked":
        """The steps to a query's answer, in exact fractions.

        Args:
            *variables: What is asked about. With none, it explains the probability of the evidence.
            method: The way to show, such as `Enumeration()`, `Elimination()` or a sampler.
            samples: Your own samples for a sampler to count: mappings, rows or a frame.
            uniforms: Your own random numbers for a sampler, one for each variable that is drawn.
            state: `{variable: state}`, from which Gibbs sampling shows one step or, with
                `uniforms`, a run.
        """
        from priory.networks.worked.choosing import explain, explain_mixed
        from priory.networks.worked.question import Question

        if not variables and samples is None and uniforms is None and state is None:
            return self.explain_probability(method)
        if self._model.continuous:
            options = (method, samples, uniforms, state)
            return explain_mixed(self._model, self._findings, self._asked(variables), *options)
        question = Question(self._model, self._findings, self._asked(variables))
        return explain(question, method, samples, uniforms, state)

    def explain_probability(self, method: Method[Any] | None = None) -> "Worked":
        """The steps to the probability of the evidence, by `method` if one is given."""
        from priory.networks.worked.choosing import explain_mixed, explain_probability
        from priory.networks.worked.question import Question

        if self._model.continuous:
            return explain_mixed(self._model, self._findings, (), method)
        return explain_probability(Question(self._model, self._findings, ()), method)

    def explain_gibbs_step(self, variable: str, state: Mapping[str, Any] | None = None) -> "Worked":
        """The distribution that `variable` is redrawn from, given the findings and `state`."""
        return self.explain(variable, state={} if state is None else state)

    def explain_probability_of(
        self, event: Mapping[str, Any], *or_events: Mapping[str, Any]
    ) -> "Worked":
        """The steps to the probability that `event` or any of `or_events` holds."""
        from priory.networks.worked.events import explain_events

        return explain_events(self._model, self._findings, (event, *or_events))

    def explain_gibbs_run(
        self,
        *variables: str,
        sweeps: int = 10,
        seed: int | None = None,
        uniforms: Any = None,
        state: Any = None,
        order: Sequence[str] | None = None,
        burn_in: int = 0,
    ) -> "Worked":
        """One chain that redraws a variable at a time, and the tally of its states.

        Args:
            *variables: What is asked about.
            sweeps: How many times each unobserved variable is redrawn.
            seed: Makes the run repeatable.
            uniforms: Your own random numbers, one for each redraw, in place of a seed.
            state: `{variable: state}`, where the chain starts.
            order: The order of the variables in a sweep; by default as declared.
            burn_in: How many sweeps at the start do not count.
        """
        from priory.networks.worked.gibbs_run import explain_run
        from priory.networks.worked.question import Question

        question = Question(self._model, self._findings, self._asked(variables))
        return explain_run(question, sweeps, seed, uniforms, state, order, burn_in)

    def _asked(self, variables: Sequence[object]) -> list[int]:
        targets = self._model.names.distinct_indexes(variables)
        if not targets:
            raise ModelError(
                "Name at least one variable. For all of them, use marginals() or mpe()."
            )
        return targets
