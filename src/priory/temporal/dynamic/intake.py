"""What a user gave as a dynamic network's readings, as codes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import is_blank, text_key
from priory.data.cases import Cases
from priory.data.distinct import Codes, code_type
from priory.data.encode import Encoded, encode
from priory.data.matching import Missing
from priory.data.source import is_frame, open_cases
from priory.runtime.arrays import Flags, Ints, starts
from priory.runtime.errors import DataError, ImpossibleEvidence
from priory.temporal.dynamic.slices import Slices
from priory.temporal.hmm.readings import impossible_step
from priory.temporal.sequences import Sequences, name_sequence

_ALIKE = 0.85


class Steps(NamedTuple):
    """Sequences laid end to end."""

    read: tuple[int, ...]
    """The variables that were observed at some step."""
    codes: Codes
    """Those variables by steps, with -1 for a gap."""
    bounds: Ints
    """Where each sequence starts, and then the number of steps."""
    sequences: Sequences

    def marks(self, span: slice) -> Flags:
        """Whether each of these steps starts a sequence, or lies just past the last."""
        is_marked = np.zeros(span.stop - span.start, bool)
        first, last = self.bounds.searchsorted([span.start, span.stop])
        is_marked[self.bounds[first:last] - span.start] = True
        return is_marked

    def impossible(self, model: Slices, position: int, start: int = 0) -> ImpossibleEvidence:
        """The error for the step at this position, if the first is numbered `start`."""
        sequence = int(self.bounds.searchsorted(position, side="right")) - 1
        step = start + position - int(self.bounds[sequence])
        findings: dict[str, object] = {
            model.variables[v].name: model.variables[v].states[code]
            for v, code in zip(self.read, self.codes[:, position].tolist(), strict=True)
            if code >= 0
        }
        return impossible_step(findings, self.sequences.place(sequence, step), step)


def one_sequence(read: tuple[int, ...], codes: Codes) -> Steps:
    """Codes that are known to be sound."""
    return Steps(read, codes, starts([codes.shape[1]]), Sequences([None], False))


def read_steps(model: Slices, data: Any, missing: Missing = None) -> Steps:
    """A frame, a file, a mapping of columns or a list of `{variable: state}`; or a list of them."""
    data = list(data) if isinstance(data, Iterator) else data
    are_several = isinstance(data, list | tuple) and not _are_steps(data)
    opened, parts = [], []
    for number, item in enumerate(data if are_several else [data]):
        try:
            opened.append(_open(model, item))
            parts.append(encode(opened[-1], model.variables, missing))
        except DataError as fault:
            if are_several:
                name_sequence(fault, number)
            raise
    bounds = starts([part.rows for part in parts])
    read = tuple(sorted({v for part in parts for v, _ in _observed(part)}))
    rows = {variable: row for row, variable in enumerate(read)}
    codes = np.full((len(read), bounds[-1]), -1, code_type(max(map(len, model.variables))))
    for part, start in zip(parts, bounds.tolist(), strict=False):
        for variable, column in _observed(part):
            codes[rows[variable], start : start + part.rows] = column
    return Steps(read, codes, bounds, Sequences(opened, are_several))


def _observed(part: Encoded) -> list[tuple[int, Codes]]:
    highest = part.codes.max(axis=1, initial=-1).tolist()
    return [(v, part.codes[i]) for i, v in enumerate(part.positions) if highest[i] >= 0]


def _are_steps(items: Any) -> bool:
    first: Any = next((item for item in items if not is_blank(item) and not _is_empty(item)), {})
    if isinstance(first, Mapping):
        return not any(np.ndim(value) for value in first.values())
    return False


def _is_empty(item: Any) -> bool:
    return isinstance(item, Mapping) and not item


def _open(model: Slices, item: Any) -> Cases:
    if isinstance(item, list | tuple):
        item = _columns(model, item)
    elif hasattr(item, "to_frame") and not is_frame(item):  # A series, named by its variable.
        item = item.to_frame()
    elif isinstance(item, int | float) or (isinstance(item, str) and _is_label(item)):
        raise DataError(
            f"{item!r} is neither a file nor a sequence. Give a frame with a column for each "
            "variable that was read, or a {variable: state} for each step."
        )
    cases = open_cases(item, keep_empty_rows=True, expected=model.names.labels)
    _check_spelling(model, cases)
    return cases


def _is_label(text: str) -> bool:
    return not os.path.splitext(text)[1] and not os.path.exists(text)


def _check_spelling(model: Slices, cases: Cases) -> None:
    """Other columns are passed over, which must not happen to a variable's own, misspelt."""
    found = [model.names.find(heading) for heading in cases.columns]
    if None not in found:
        return
    absent = {text_key(name): name for v, name in enumerate(model.names.labels) if v not in found}
    for heading in (
        h for h, position in zip(cases.columns, found, strict=True) if position is None
    ):
        for close in get_close_matches(text_key(heading), absent, cutoff=_ALIKE):
            if re.findall(r"\d+", close) == re.findall(r"\d+", heading):
                raise DataError(
                    f"The column {heading!r} is not a variable. Did you mean {absent[close]!r}? "
                    "Rename it or, if it is something else, add an empty column of that name.",
                    column=heading,
                )


def _columns(model: Slices, steps: Any) -> dict[str, list[Any]]:
    names = model.names
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(steps))
    for number, step in enumerate(steps):
        if is_blank(step):
            continue
        if not isinstance(step, Mapping):
            raise DataError(
                f"Step {number} is {step!r}. Give {{variable: state}}, or None.", number
            )
        for position, value in zip(names.distinct_indexes(step), step.values(), strict=True):
            columns[names.labels[position]][number] = value
    return columns or {names.labels[0]: [None] * len(steps)}
