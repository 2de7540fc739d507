"""A dynamic network's beliefs, as frames of `"Variable=state"` columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from priory.data.frames import number_frame, state_columns
from priory.runtime.arrays import Floats
from priory.temporal.dynamic.intake import Steps
from priory.temporal.dynamic.slices import Slices


def belief_frame(
    model: Slices,
    beliefs: Floats,
    wanted: Sequence[int],
    backend: str | None = None,
    index: Any = None,
) -> Any:
    """A row for each step, from the wanted variables' states by steps."""
    headings = state_columns([model.variables[v] for v in wanted])
    return number_frame(dict(zip(headings, beliefs, strict=True)), backend, index=index)


def belief_frames(
    model: Slices, steps: Steps, beliefs: Floats, wanted: Sequence[int], backend: str | None
) -> Any:
    """A frame for each sequence, by default of the kind that it came as."""
    pairs = zip(steps.sequences.items, pairwise(steps.bounds.tolist()), strict=True)
    frames = [
        belief_frame(model, beliefs[:, start:stop], wanted, backend or cases.backend, cases.index)
        for cases, (start, stop) in pairs
    ]
    return steps.sequences.answer(frames)
