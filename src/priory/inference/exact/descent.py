"""After a forward pass, choose states from the root down: the best ones, or at random."""

import numpy as np

from priory.inference.exact.layout import Layout, Steps
from priory.inference.exact.problem import MAXIMISED
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel

_NO_UNIFORMS = np.empty((0, 1))


def best_states(layout: Layout, memory: Floats, *, only_maximised: bool) -> Ints:
    """The states behind the maximum, from memory that holds logarithms."""
    steps = layout.steps[layout.steps["group"] == MAXIMISED] if only_maximised else layout.steps
    states: Ints = _descend_steps(layout, steps, memory, True, _NO_UNIFORMS)[:, 0]
    return states


def choice_count(layout: Layout) -> int:
    """How many uniform numbers one draw takes."""
    return int((layout.steps["terms"] > 1).sum())


def drawn_states(layout: Layout, memory: Floats, in_logs: bool, uniforms: Floats) -> Ints:
    """A draw from the normalised product for each column of uniform numbers."""
    return _descend_steps(layout, layout.steps, memory, in_logs, np.ascontiguousarray(uniforms))


def _descend_steps(
    layout: Layout, steps: Steps, memory: Floats, in_logs: bool, uniforms: Floats
) -> Ints:
    states = np.zeros((len(layout.sizes), uniforms.shape[1]), np.int64)
    _descend.sized(20 * len(steps) * uniforms.shape[1])(
        steps, layout.axes, layout.arities, layout.sizes, memory, in_logs, uniforms, states
    )
    return states


@lean_kernel
def _descend(
    steps: Steps,
    axes: Ints,
    arities: Ints,
    sizes: Ints,
    memory: Floats,
    in_logs: bool,
    uniforms: Floats,
    states: Ints,
) -> None:
    choices = 0
    for place in range(len(steps) - 1, -1, -1):
        step = steps[place]
        terms, run = step["terms"], step["run"]
        if terms == 1:
            continue
        left_axes = axes[step["left_node"], : arities[step["left_node"]]]
        right_axes = axes[step["right_node"], : arities[step["right_node"]]]
        left_gap = run if step["is_paired"] else 1
        for draw in range(states.shape[1]):
            # The variables of this step are still in state 0, so these are the first terms.
            left = step["left"] + _entry(left_axes, sizes, states, draw)
            right = step["right"] + _entry(right_axes, sizes, states, draw)
            lefts = memory[left : left + terms * left_gap : left_gap]
            rights = memory[right : right + terms * run : run]
            chosen = _largest(lefts, rights) if in_logs else 0
            if len(uniforms):
                shift = lefts[chosen] + rights[chosen]
                chosen = _pick(lefts, rights, in_logs, shift, uniforms[choices, draw])
            rest = chosen * run
            for variable in right_axes[::-1]:
                states[variable, draw] += rest % sizes[variable]
                rest //= sizes[variable]
                if rest == 0:
                    break
        choices += 1


def _entry(axes: Ints, sizes: Ints, states: Ints, draw: int) -> int:
    entry = 0
    for variable in axes:
        entry = entry * sizes[variable] + states[variable, draw]
    return entry


def _largest(lefts: Floats, rights: Floats) -> int:
    best = 0
    for term in range(1, len(lefts)):
        if lefts[term] + rights[term] > lefts[best] + rights[best]:
            best = term
    return best


def _pick(lefts: Floats, rights: Floats, in_logs: bool, shift: float, uniform: float) -> int:
    """The first term whose running sum passes that share of the total; never a term of 0."""
    total = 0.0
    for term in range(len(lefts)):
        total += _weight(lefts[term], rights[term], in_logs, shift)
    chosen, remaining = 0, uniform * total
    for term in range(len(lefts)):
        weight = _weight(lefts[term], rights[term], in_logs, shift)
        if weight > 0:
            chosen, remaining = term, remaining - weight
            if remaining < 0:
                break
    return chosen


def _weight(left: float, right: float, in_logs: bool, shift: float) -> float:
    return float(np.exp(left + right - shift)) if in_logs else left * right
