"""Draws from a network, as frames."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from priory.core.findings import Findings
from priory.data.frames import check_backend, labelled_frame, number_frame
from priory.inference.factorisation import Factorisation, Network


def drawn_frame(model: Factorisation, draws: NDArray[Any], backend: str | None = None) -> Any:
    """A column for each row of draws: states or, for a continuous variable, numbers."""
    variables, names = model.variables, list(model.names.labels)
    if not (model.continuous and isinstance(model, Network)):
        return labelled_frame(variables, draws, backend)
    backend = check_backend(backend)
    own = "pandas" if backend == "pandas" else "polars"
    frame = number_frame({names[v]: draws[v] for v in model.continuous}, own)
    if model.discrete:
        codes = draws[list(model.discrete)].astype(int)
        states = labelled_frame([variables[v] for v in model.discrete], codes, own)
        frame = (frame.join(states) if own == "pandas" else frame.hstack(states))[names]
    return frame.to_arrow() if backend == "pyarrow" else frame


def drawn_frames(
    model: Factorisation, findings: Findings, n: int, seed: int | None
) -> Iterator[Any]:
    """Exact draws as Polars frames of a few megabytes each. There is always at least one."""
    blocks: Iterator[NDArray[Any]]
    if model.continuous and isinstance(model, Network):
        from priory.inference.continuous import draws as mixed

        blocks = mixed.draw_blocks(model, findings, n, seed)
    else:
        from priory.inference.sampling import draws

        blocks = draws.draw_blocks(model, findings, n, seed)
    return (drawn_frame(model, block) for block in blocks)
