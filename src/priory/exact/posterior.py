"""Exact draws from a posterior."""

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.evidence import Findings
from priory.core.network import Factorisation
from priory.exact.descent import choice_count, drawn_states
from priory.exact.engine import engine_of
from priory.exact.problem import restrict
from priory.exact.questions import possible, weighted


class PosteriorSampler:
    """One forward pass, from which any number of threads may draw downward."""

    def __init__(self, model: Factorisation, findings: Findings) -> None:
        engine = engine_of(model)
        self._declared = len(model.variables)
        self._states = engine.states(findings)
        problem = restrict(engine.flat, engine.all_factors, self._states, inputs=weighted(findings))
        plan = engine.plan(problem, keeps_all=True)
        self._run = possible(engine, engine.run(plan, problem, findings), findings)
        self.uniforms_per_draw = choice_count(plan.layout)

    def draw(self, uniforms: Floats) -> Ints:
        """The state of each declared variable, for each column of uniform numbers."""
        plan, workspace = self._run.plan, self._run.workspace
        codes = np.repeat(self._states[:, None], uniforms.shape[1], axis=1)
        drawn = drawn_states(plan.layout, workspace.memory, workspace.in_logs, uniforms)
        codes[plan.problem.variables] = drawn[:-1]
        return codes[: self._declared]
