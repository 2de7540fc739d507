"""Drawing slices, parents first: one long run, or one step for many particles."""

from collections.abc import Sequence

import numpy as np

from priory.data.distinct import Codes, code_type
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.dynamic.inference import allocate
from priory.temporal.dynamic.intake import Steps
from priory.temporal.dynamic.slices import Slice, Slices
from priory.temporal.particles.swarm import Particles, Swarm

_BLOCK_CELLS = 1 << 18


def draw(model: Slices, steps: int, seed: int | None) -> Codes:
    """A run of the network, as variables by steps."""
    count, uniforms = len(model.variables), Uniforms(seed)
    require_memory(10 * steps * count, f"A sample of {steps:,} steps")
    out = np.empty((count, steps), code_type(max(map(len, model.variables))))
    last, unread = np.zeros((1, count), np.int64), np.full(count, -1)
    later = spans(steps - 1, _BLOCK_CELLS // len(model.later.network.flat.sizes) + 1)
    for key, span in enumerate([slice(-1, 0), *later] if steps else []):
        part, length = model.later if key else model.first, span.stop - span.start
        drawn, _ = _draw_slices(part, last, length, unread, uniforms.generator(key))
        out[:, span.start + 1 : span.stop + 1], last = drawn.T, drawn[-1:]
    return out


def particle_beliefs(
    model: Slices, steps: Steps, method: Particles, wanted: Sequence[int]
) -> Floats:
    """The wanted variables' states by steps. Each reading is set, and weighs its particle."""
    out = allocate(model, wanted, steps.codes.shape[1])
    count = len(model.variables)
    method.require_memory(len(model.later.network.flat.sizes) + len(model.first.network.flat.sizes))
    codes, read = np.full(count, -1), list(steps.read)
    for number, swarm in enumerate(Swarm.each(method, steps.sequences)):
        states = np.zeros((method.n, count), np.int64)
        for step, position in enumerate(range(*steps.bounds[number : number + 2])):
            codes[read] = steps.codes[:, position]
            part = model.later if step else model.first
            survivors = swarm.survivors(states)
            states, logs = _draw_slices(part, survivors, method.n, codes, swarm.generator)
            swarm.weigh(logs, step)
            shares = [swarm.shares(states[:, v], len(model.variables[v])) for v in wanted]
            out[:, position] = np.concatenate(shares)
    return out


def _draw_slices(
    part: Slice, last: Ints, count: int, codes: Ints, generator: "np.random.Generator"
) -> tuple[Ints, Floats]:
    """A slice after each row of `last`, and any more after each other; and their log weights."""
    flat = part.network.flat
    order = flat.order[(flat.order < len(codes)) | (flat.order >= len(codes) + len(part.before))]
    states, logs = np.empty((count, len(flat.sizes)), np.int64), np.zeros(count)
    _draw.sized(8 * count * len(flat.scopes))(
        *(flat.sizes, flat.scope_starts, flat.scopes, flat.value_starts, part.values),
        *(part.log_values, order, np.array(part.after[: len(part.before)], np.int64), codes),
        *(np.ascontiguousarray(last), generator.random((count, len(order))), states, logs),
    )
    return states[:, : len(codes)], logs


@lean_kernel
def _draw(
    sizes: Ints,
    scope_starts: Ints,
    scopes: Ints,
    value_starts: Ints,
    values: Floats,
    log_values: Floats,
    order: Ints,
    carried: Ints,
    codes: Ints,
    last: Ints,
    uniforms: Floats,
    states: Ints,
    logs: Floats,
) -> None:
    for case in range(len(states)):
        own, previous = states[case], last[case] if case < len(last) else states[case - 1]
        for place in range(len(carried)):
            own[len(codes) + place] = previous[carried[place]]
        for place in range(len(order)):
            variable, row = order[place], 0
            for entry in range(scope_starts[variable], scope_starts[variable + 1] - 1):
                row = row * sizes[scopes[entry]] + own[scopes[entry]]
            start = value_starts[variable] + row * sizes[variable]
            if variable < len(codes) and codes[variable] >= 0:
                own[variable] = codes[variable]
                logs[case] += log_values[start + codes[variable]]
                continue
            left = uniforms[case, place]
            for state in range(sizes[variable]):
                if values[start + state] > 0:  # Rounding must not lead to an impossible state.
                    own[variable] = state
                    left -= values[start + state]
                    if left < 0:
                        break
