"""Exact draws from a posterior."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats
from priory.core.evidence import Findings
from priory.core.network import Factorisation
from priory.exact.descent import choice_count, drawn_states
from priory.exact.engine import engine_of
from priory.exact.problem import UNOBSERVED, restrict
from priory.exact.questions import possible, weighted
from priory.exact.relevance import ancestral_factors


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
