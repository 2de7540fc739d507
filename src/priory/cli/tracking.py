"""The tables that `priory track` adds to a file of readings."""

from typing import Any

from priory.core.variable import Variable
from priory.data.cases import Cases
from priory.data.frames import labelled_frame
from priory.data.matching import Missing
from priory.runtime.arrays import Ints
from priory.temporal.beliefs import Beliefs, StatePath
from priory.temporal.dynamic import inference
from priory.temporal.dynamic.intake import read_steps
from priory.temporal.dynamic.model import DynamicNet
from priory.temporal.dynamic.results import belief_frame
from priory.temporal.hmm.forward_backward import filter_states, smooth_states
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.model import HMM
from priory.temporal.hmm.viterbi import best_paths
from priory.temporal.kalman.model import Kalman

_DECODED = "likeliest_state"


def column_names(model: HMM | Kalman | DynamicNet) -> list[str]:
    """The headings that a model reads."""
    if isinstance(model, HMM):
        return [column for sensor in model.sensors.values() for column in sensor.columns]
    return [*model.readings, *model.inputs] if isinstance(model, Kalman) else [*model.variables]


def result_frame(model: HMM | Kalman | DynamicNet, result: Any) -> Any:
    """One sequence's result, as a Polars frame."""
    if isinstance(model, DynamicNet):
        return result
    if isinstance(model, Kalman):  # A state often has the name of the column that reads it.
        return result.to_frame().rename({name: f"{name}_mean" for name in model.states})
    if isinstance(result, StatePath):
        return labelled_frame([Variable(_DECODED, model.states)], result.positions[None])
    return result.to_frame()


def all_at_once(
    model: HMM | DynamicNet, task: str, cases: Cases, bounds: Ints, missing: Missing
) -> Any:
    """One frame for sequences that lie end to end, with no Python for each of them."""
    if isinstance(model, DynamicNet):
        slices, wanted = model._model, range(len(model.variables))
        steps = read_steps(slices, cases, missing)._replace(bounds=bounds)
        sweep = inference.both_ways if task == "smooth" else inference.forward
        beliefs = inference.beliefs(slices, steps, sweep(slices, steps), wanted)
        return belief_frame(slices, beliefs, wanted)
    numbers = model._model
    readings = read_readings(numbers.sensors, cases, missing)._replace(bounds=bounds)
    if task == "viterbi":
        return result_frame(model, StatePath(numbers.state, best_paths(numbers, readings)[0], 0))
    rows, _ = (smooth_states if task == "smooth" else filter_states)(numbers, readings)
    return Beliefs(numbers.state, rows).to_frame()
