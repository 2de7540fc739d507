"""Exact draws from a posterior."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Findings, weighted
from priory.inference.exact.descent import choice_count, drawn_states
from priory.inference.exact.engine import engine_of
from priory.inference.exact.problem import UNOBSERVED, restrict
from priory.inference.exact.questions import possible
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.factorisation import Factorisation
from priory.runtime.arrays import Floats
from priory.runtime.errors import TooLarge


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
        self._run = possible(engine, engine.run(plan, problem, findings), findings)
        self._is_declared = problem.variables < len(model.variables)
        self.uniforms_per_draw = choice_count(plan.layout)

    def fill(self, uniforms: Floats, codes: NDArray[Any]) -> None:
        """Fill a column of `codes`, which has a row for each variable, for each of `uniforms`."""
        plan, workspace = self._run.plan, self._run.workspace
        observed = np.flatnonzero(self._states[: len(codes)] != UNOBSERVED)
        codes[observed] = self._states[observed, None]
        drawn = drawn_states(plan.layout, workspace.memory, workspace.in_logs, uniforms)
        codes[plan.problem.variables[self._is_declared]] = drawn[:-1][self._is_declared]


def refuse_impossible(network: Factorisation, findings: Findings) -> None:
    """Raise `ImpossibleEvidence`, with a minimal conflict, if exact inference can show it."""

    with suppress(TooLarge):
        PosteriorSampler(network, findings)
