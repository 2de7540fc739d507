"""A run drawn from a linear Gaussian model."""

import numpy as np

from priory.core.numbers import read_count
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.kalman.passes import refusal
from priory.temporal.kalman.recursions import OVERFLOW
from priory.temporal.kalman.system import System, apply, at

_SIMULATED_NUMBERS = 1 << 26


def draw_normals(system: System, steps: int, seed: int | None) -> Floats:
    """A standard normal number for each state and reading at each step."""
    steps = read_count(steps, "steps")
    require_memory(32 * steps * (system.n + system.m), f"A sample of {steps:,} steps")
    return Uniforms(seed).generator().standard_normal((steps, system.n + system.m))


def simulate(system: System, normals: Floats, inputs: Floats | None) -> tuple[Floats, Floats]:
    """The states and the readings of a run of the model."""
    n, parts, steps, moves = system.n, system.parts, slice(len(normals)), slice(len(normals) - 1)
    states = np.empty((len(normals), n))
    if not len(normals):
        return states, np.empty((0, system.m))
    process, sensor, prior = system.noises.values()
    states[0] = parts["mean"] + (0 if system.is_diffuse else normals[0, :n] @ prior.scaled_rows())
    states[1:] = apply(at(process.scaled_rows(), moves).mT, normals[1:, :n])
    if inputs is not None:
        states[1:] += apply(at(parts["control"], moves), inputs[moves])
    for span in spans(len(states) - 1, max(1, _SIMULATED_NUMBERS // n**2)):
        transitions = at(parts["transition"], span).reshape(-1, n, n).copy()
        _carry.sized(states.size * n)(transitions, states[span.start : span.stop + 1])
    if not np.isfinite(states).all():
        raise refusal(OVERFLOW, int(np.isfinite(states).all(axis=1).argmin()))
    noise = apply(at(sensor.scaled_rows(), steps).mT, normals[:, n:])
    return states, apply(at(parts["observation"], steps), states) + noise


@lean_kernel
def _carry(transitions: Floats, states: Floats) -> None:
    for t in range(len(states) - 1):
        transition = transitions[min(t, len(transitions) - 1)]
        for i in range(states.shape[1]):
            total = 0.0
            for j in range(states.shape[1]):
                total += transition[i, j] * states[t, j]
            states[t + 1, i] += total
