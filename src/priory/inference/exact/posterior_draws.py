"""Exact draws from a posterior."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Findings, weighted
from priory.inference.exact.descent import choice_count, drawn_states
from priory.inference.exact.engine import ForwardPass, engine_of
from priory.inference.exact.problem import UNOBSERVED, restrict
from priory.inference.exact.questions import in_slices, possible, require_possible
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.factorisation import Factorisation
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import TooLarge
from priory.runtime.settings import hurried, time_limit

if TYPE_CHECKING:
    from priory.inference.exact.sliced import SlicedDraws

_SECONDS_FOR_A_PROOF = 5


class PosteriorSampler:
    """One forward pass, from which any number of threads may draw downward.

    It draws the findings' ancestors, or every variable of a network that is not directed.
    """

    def __init__(self, model: Factorisation, findings: Findings) -> None:
        engine = engine_of(model)
        self._states = engine.states(findings)
        factors = ancestral_factors(engine.flat, list(findings))
        problem = restrict(engine.flat, factors, self._states, inputs=weighted(findings))
        plan = engine.plan(problem, keeps_all=True)
        self._draws: _WholeDraws | SlicedDraws
        if plan.is_large and (question := in_slices(engine, plan, problem, findings)):
            self._draws, log_total = question.draws()
            require_possible(engine, log_total, findings)
        else:
            self._draws = _WholeDraws(
                possible(engine, engine.run(plan, problem, findings), findings)
            )
        self._is_declared = problem.variables < len(model.variables)
        self._declared = problem.variables[self._is_declared]
        self.uniforms_per_draw = self._draws.uniforms_per_draw

    def fill(self, uniforms: Floats, codes: NDArray[Any]) -> None:
        """Fill a column of `codes`, which has a row for each variable, for each of `uniforms`."""
        observed = np.flatnonzero(self._states[: len(codes)] != UNOBSERVED)
        codes[observed] = self._states[observed, None]
        codes[self._declared] = self._draws.states(uniforms)[:-1][self._is_declared]


class _WholeDraws:
    def __init__(self, run: ForwardPass) -> None:
        self._layout, self._workspace = run.plan.layout, run.workspace
        self.uniforms_per_draw = choice_count(self._layout)

    def states(self, uniforms: Floats) -> Ints:
        return drawn_states(self._layout, self._workspace.memory, self._workspace.in_logs, uniforms)


def refuse_impossible(network: Factorisation, findings: Findings) -> None:
    """Raise `ImpossibleEvidence`, with a minimal conflict, if exact inference soon shows it."""
    with suppress(TooLarge), hurried(min(time_limit(), _SECONDS_FOR_A_PROOF)):
        PosteriorSampler(network, findings)
