"""Improving a joint state by holding some variables, and maximising over the rest exactly."""

import numpy as np

from priory.core.findings import Findings, weighted
from priory.inference.exact.descent import best_states
from priory.inference.exact.engine import engine_of
from priory.inference.exact.passes import MAXIMA
from priory.inference.exact.plan import Plan
from priory.inference.exact.problem import restrict
from priory.inference.exact.search import try_order
from priory.inference.exact.tree import build_tree
from priory.inference.factorisation import Factorisation
from priory.runtime.arrays import Flags, Ints

_ENTRIES_A_VARIABLE = 50  # In the largest table, which keeps running as cheap as planning.
_LEAST_ENTRIES = 2e4


class Neighbourhoods:
    """Holds as few variables as leave the rest cheap, and other ones each time."""

    def __init__(self, network: Factorisation, findings: Findings) -> None:
        self._engine = engine = engine_of(network)
        self._findings, self._observed = findings, engine.states(findings)
        self._whole = whole = restrict(engine.flat, engine.all_factors, self._observed)
        self._factors = np.repeat(np.arange(len(whole.bases)), np.diff(whole.scope_starts))
        self._is_inner = whole.variables >= len(network.variables)
        is_chain = np.bincount(self._factors, self._is_inner[whole.scopes], len(whole.bases)) > 0
        self._is_plain = ~is_chain[self._factors]  # A noisy chain's own variables are never held.
        self._is_link = np.bincount(whole.scopes, minlength=len(whole.sizes)) <= 2
        self._largest = max(_LEAST_ENTRIES, _ENTRIES_A_VARIABLE * len(whole.sizes))
        self._held_share = 0.2

    def improved(
        self, states: Ints, generator: "np.random.Generator", kicks: int = 0
    ) -> Ints | None:
        """States that are at least as likely, unless some held variables are first kicked.

        None means that this try held too few, or that the kicks met a zero.
        """
        engine, whole = self._engine, self._whole
        # Holding a link in a chain saves nothing. One that zeros tie to others is in use, and any
        # change that matters must be free to drop it.
        ranks = (
            generator.random(len(whole.sizes))
            + self._is_link
            + self._is_tied(states, generator) / 2
        )
        count = round(self._held_share * len(ranks))
        held = whole.variables[np.argsort(ranks + 2 * self._is_inner)[:count]]
        given, inputs = self._observed.copy(), weighted(self._findings)
        held = held[held < len(engine.variables)]
        given[held] = states[held]
        kicked = generator.permutation(held)[:kicks]
        given[kicked] = generator.integers(engine.flat.sizes[kicked])
        problem = restrict(engine.flat, engine.all_factors, given, inputs=inputs)
        order = try_order(problem, 0, self._largest)
        is_cheap = len(order.variables) == len(problem.sizes)
        plan = Plan(problem, build_tree(problem, order), keeps_all=True) if is_cheap else None
        if plan is None or not plan.fits:
            self._held_share = min(1.0, 1.1 * self._held_share + 0.001)
            return None
        self._held_share *= 0.98
        run = engine.run(plan, problem, self._findings, MAXIMA)
        if run.log_total == -np.inf:
            return None
        chosen = best_states(plan.layout, run.workspace.memory, only_maximised=False)
        given[problem.variables] = chosen[:-1]
        return given

    def _is_tied(self, states: Ints, generator: "np.random.Generator") -> Flags:
        """Whether changing a variable alone, to a state picked at random, meets a zero."""
        whole, now = self._whole, states[self._whole.variables]
        other = (now + generator.integers(1, np.maximum(whole.sizes, 2))) % whole.sizes
        places = whole.bases.copy()
        np.add.at(places, self._factors, whole.strides * now[whole.scopes])
        moved = places[self._factors] + whole.strides * (other - now)[whole.scopes]
        is_zero = (self._engine.flat.values[moved] == 0) & self._is_plain
        return np.bincount(whole.scopes, is_zero, len(now)) > 0
