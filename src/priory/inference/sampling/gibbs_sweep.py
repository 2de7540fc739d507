"""The loop of a Gibbs sweep, which is handed its random numbers."""

from typing import NamedTuple

import numpy as np

from priory.inference.sampling.inversion import exponentiate, pick_state
from priory.inference.sampling.log_factors import DENSE, Codes, LogFactors, noisy_logs
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel


class SweepSteps(NamedTuple):
    """A Gibbs sweep. Each step multiplies some factors along one variable."""

    variables: Ints
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    """The factor that takes the sum over the variable, or -1 to draw the variable instead."""


@lean_kernel
def sweep(
    factors: LogFactors,
    steps: SweepSteps,
    uniforms: Floats,
    state: Ints,
    codes: Codes,
    scratch: Floats,
) -> bool:
    """Run a sweep for each row of `uniforms`, and record each in a column of `codes`.

    It changes `state` and the output factors. False means that no state has any probability.
    """
    chances, noisy_row = scratch[0], scratch[1]
    for turn in range(len(uniforms)):
        used = 0
        for step in range(len(steps.variables)):
            variable, output = steps.variables[step], steps.outputs[step]
            size = factors.sizes[variable]
            first, stop = 0, 1
            if output >= 0:
                first, stop = factors.value_starts[output], factors.value_starts[output + 1]
                for place in range(factors.scope_starts[output], factors.scope_starts[output + 1]):
                    state[factors.scopes[place]] = 0
            for entry in range(first, stop):
                _multiply_along(factors, steps, step, state, chances, noisy_row)
                largest, total = exponentiate(chances, size)
                if output >= 0:
                    factors.logs[entry] = largest + np.log(total)
                    _next_combination(factors, output, state)
                elif total > 0:
                    state[variable] = pick_state(chances, size, uniforms[turn, used] * total)
                    used += 1
                else:
                    return False
        for variable in range(len(codes)):
            codes[variable, turn] = state[variable]
    return True


@inlined
def _multiply_along(
    factors: LogFactors, steps: SweepSteps, step: int, state: Ints, logs: Floats, noisy_row: Floats
) -> None:
    variable = steps.variables[step]
    size = factors.sizes[variable]
    for own in range(size):
        logs[own] = 0.0
    for use in range(steps.input_starts[step], steps.input_starts[step + 1]):
        factor = steps.inputs[use]
        stop = factors.scope_starts[factor + 1]
        if factors.absent[factor] != DENSE:
            for own in range(size):
                state[variable] = own
                noisy_logs(factors, factor, state, noisy_row)
                logs[own] += noisy_row[state[factors.scopes[stop - 1]]]
            continue
        state[variable] = entry = stride = 0
        for place in range(factors.scope_starts[factor], stop):
            other = np.uint64(factors.scopes[np.uint64(place)])
            entry = entry * factors.sizes[other] + state[other]
            stride = stride * factors.sizes[other] + (other == np.uint64(variable))
        entry += factors.value_starts[factor]
        for own in range(size):
            logs[own] += factors.logs[np.uint64(entry + own * stride)]


@inlined
def _next_combination(factors: LogFactors, factor: int, state: Ints) -> None:
    for place in range(factors.scope_starts[factor + 1] - 1, factors.scope_starts[factor] - 1, -1):
        variable = factors.scopes[place]
        state[variable] += 1
        if state[variable] < factors.sizes[variable]:
            return
        state[variable] = 0
