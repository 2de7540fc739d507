"""Drawing slices, parents first: one long run, or one step for many particles."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from priory.data.distinct import code_type
from priory.inference.sampling.forward import Forward
from priory.inference.sampling.log_factors import Codes, empty_codes
from priory.inference.sampling.uniforms import Uniforms, split_uniforms
from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.dynamic.inference import StepCodes, allocate
from priory.temporal.dynamic.slices import Slice, Slices
from priory.temporal.particles.swarm import Particles, Swarm

_BLOCK_CELLS = 1 << 20
_KEPT_PASSES = 256


def draw_slices(model: Slices, steps: int, seed: int | None) -> Codes:
    """A run of the network, as variables by steps."""
    count, uniforms, later = len(model.variables), Uniforms(seed), model.later
    require_memory(10 * steps * count, f"A sample of {steps:,} steps")
    first, onward = (Forward(part.network, {}, range(count)) for part in (model.first, later))
    out = np.empty((count, steps), code_type(max(map(len, model.variables))))
    if steps:
        out[:, :1], _ = first.draw(uniforms.split_block(0, first.rows, 1))
    carried = np.array([later.before, later.after], np.int64).T.copy()
    for key, span in enumerate(spans(steps - 1, _BLOCK_CELLS // len(onward.sizes) + 1), 1):
        codes = empty_codes(onward.sizes, span.stop - span.start + 1)
        codes[:count, 0] = out[:, span.start]
        onward.fill_in_turn(
            uniforms.split_block(key, onward.rows, codes.shape[1] - 1), codes, carried
        )
        out[:, span.start + 1 : span.stop + 1] = codes[:count, 1:]
    return out


def particle_beliefs(
    model: Slices, steps: StepCodes, method: Particles, wanted: Sequence[int]
) -> Floats:
    """The wanted variables' states by steps. Each reading is set, and weighs its particle."""
    out, count, readings = (
        allocate(model, wanted, steps.codes.shape[1]),
        len(model.variables),
        steps.readings,
    )
    method.require_memory(len(model.later.network.variables))
    before, after = list(model.later.before), list(model.later.after)

    @lru_cache(maxsize=_KEPT_PASSES)
    def forward(part: Slice, read: tuple[int, ...]) -> Forward:
        findings = {v: code for v, code in zip(steps.read, read, strict=True) if code >= 0}
        return Forward(part.network, findings, range(count))

    for own, swarm in zip(readings.spans, Swarm.each(method, readings.sequences), strict=True):
        codes = empty_codes(model.later.network.flat.sizes[: count + len(before)], method.n)
        for step, position in enumerate(range(own.start, own.stop)):
            codes[before] = swarm.survivors(codes[after].T).T
            walk = forward(
                model.later if step else model.first, tuple(steps.codes[:, position].tolist())
            )
            swarm.weigh(
                walk.fill(split_uniforms(swarm.generator, walk.rows, method.n), codes)[0], step
            )
            shares = [swarm.shares(codes[v], len(model.variables[v])) for v in wanted]
            out[:, position] = np.concatenate(shares)
    return out
