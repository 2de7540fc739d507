"""Filtering and smoothing: messages along the sequence, and then every step's own beliefs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from priory.data.distinct import Codes
from priory.data.frames import FrameStyle, number_frame, state_columns
from priory.data.sequences import Sequences
from priory.runtime.arrays import Flags, Floats, Ints, starts
from priory.runtime.errors import ImpossibleEvidence
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.dynamic.messages import Direction, block_length, carry, first_messages
from priory.temporal.dynamic.plans import Messages, marginals
from priory.temporal.dynamic.slices import Slice, Slices
from priory.temporal.readings import Readings
from priory.temporal.residuals import label_scores, tie_breakers


class StepCodes(NamedTuple):
    """Readings as one array, of the variables that were observed at some step."""

    read: tuple[int, ...]
    codes: Codes
    """Those variables by steps, with -1 for a gap."""
    readings: Readings

    @classmethod
    def of(cls, readings: Readings) -> "StepCodes":
        """From readings that have a channel for each variable."""
        values = readings.values
        read = tuple(v for v, codes in enumerate(values) if codes.max(initial=-1) >= 0)
        stacked = (
            np.array([values[v] for v in read]) if read else np.empty((0, readings.steps), np.int8)
        )
        return cls(
            read,
            stacked,
            readings._replace(
                channels=tuple(readings.channels[v] for v in read), values=tuple(stacked)
            ),
        )

    def marks(self, span: slice) -> Flags:
        """Whether each of these steps starts a sequence, or lies just past the last."""
        is_marked, bounds = np.zeros(span.stop - span.start, bool), self.readings.bounds
        first, last = bounds.searchsorted([span.start, span.stop])
        is_marked[bounds[first:last] - span.start] = True
        return is_marked


class Stretch(NamedTuple):
    """Consecutive steps, with the messages that reach them."""

    span: slice
    past: Floats
    """The belief about the interface before each step, and then after the last."""
    log_likelihoods: Floats
    firsts: Ints
    """Which of the steps start a sequence."""
    future: Floats | None = None
    """The likelihood of the later readings, given the interface at each step."""

    def by_slice(self, model: Slices) -> Iterator[tuple[Slice, Ints | slice, Messages]]:
        """The steps that each slice's tables serve, and their messages."""
        count = len(self.log_likelihoods)
        is_plain = not self.firsts.any()  # Then the later steps need no copy.
        later = slice(len(self.firsts), count) if is_plain else np.delete(range(count), self.firsts)
        for part, steps, size in (
            (model.first, self.firsts, len(self.firsts)),
            (model.later, later, count - len(self.firsts)),
        ):
            if size:
                messages = {part.before: self.past[steps]} if part.before else {}
                if self.future is not None and part.after:
                    messages[part.after] = self.future[steps]
                yield part, steps, messages


def forward(
    model: Slices,
    steps: StepCodes,
    past: Floats | None = None,
    start: int = 0,
    *,
    openings: Floats | None = None,
) -> Iterator[Stretch]:
    """The steps in order. Given the `past`, they go on from it, as step number `start`.

    `openings` has a belief for each sequence, to take the place of that after its first step.
    """
    route = Direction(model.later, steps.read, model.later.before, model.later.after)
    goes_on = past is not None
    for span in spans(steps.codes.shape[1], block_length(model)):
        codes, is_first = steps.codes[:, span], steps.marks(span) & (not goes_on)
        firsts = np.flatnonzero(is_first)
        messages = np.empty((len(is_first) + 1, model.size))
        messages[0] = 0 if past is None else past
        if openings is not None:
            messages[firsts + 1] = openings[steps.readings.bounds.searchsorted(span.start + firsts)]
        elif len(firsts):
            messages[firsts + 1] = first_messages(model, steps.read, codes[:, firsts])
        logs = carry(route, codes, is_first, messages)
        if logs[-1] == -np.inf:
            raise steps.readings.impossible(span.start + int(logs.argmin()), start)
        past = messages[-1]
        yield Stretch(span, messages, logs, firsts)


def both_ways(model: Slices, steps: StepCodes) -> Iterator[Stretch]:
    """The stretches from last to first, with messages from the future too."""
    total = steps.codes.shape[1]
    block_length(model)
    advice = "Filtering keeps no belief for each step."
    require_memory(8 * total * (model.size + 1), f"Smoothing {total:,} steps", advice)
    route = Direction(model.later, steps.read, model.later.after, model.later.before)
    stretches = list(forward(model, steps))
    future = np.zeros(model.size)
    while stretches:
        stretch = stretches.pop()
        start, stop = stretch.span.start, stretch.span.stop
        following = np.minimum(np.arange(stop, start, -1), total - 1)
        messages = np.zeros((stop - start + 1, model.size))
        messages[0] = future
        is_last = steps.marks(slice(start + 1, stop + 1))[::-1]
        carry(route, steps.codes[:, following], is_last, messages)
        future = messages[-1]
        yield stretch._replace(future=messages[:0:-1])


def allocate(model: Slices, wanted: Sequence[int], count: int) -> Floats:
    """An array of the wanted variables' states by steps, if there is room for it."""
    _require_answer(model, wanted, count)
    return np.empty((sum(len(model.variables[v]) for v in wanted), count))


def _require_answer(model: Slices, wanted: Sequence[int], count: int) -> None:
    size = 8 * count * sum(len(model.variables[v]) for v in wanted)
    advice = "Ask for fewer variables=, or use a tracker."
    require_memory(size, f"An answer for {count:,} steps", advice)


def beliefs(
    model: Slices, steps: StepCodes, stretches: Iterable[Stretch], wanted: Sequence[int]
) -> Floats:
    """The wanted variables' states by steps."""
    out = allocate(model, wanted, steps.codes.shape[1])
    for stretch in stretches:
        codes = steps.codes[:, stretch.span]
        for part, own, messages in stretch.by_slice(model):
            out[:, stretch.span][:, own] = marginals(
                part, steps.read, codes[:, own], messages, wanted
            )
    return out


def normal_scores(model: Slices, steps: StepCodes, seed: int | None) -> Floats:
    """Steps by the variables that were read: each against its prediction from the steps before."""
    scores, first = np.empty(steps.codes.shape[::-1]), 0
    if steps.read:
        unread = steps._replace(read=(), codes=steps.codes[:0])
        predicted = beliefs(model, unread, forward(model, steps), steps.read).T
    for column, (v, codes) in enumerate(zip(steps.read, steps.codes, strict=True)):
        own = predicted[:, first : (first := first + len(model.variables[v]))]
        scores[:, column] = label_scores(own, codes, tie_breakers(seed, v, len(codes)))
    return scores


def log_likelihood(model: Slices, steps: StepCodes) -> float:
    """Of all the sequences together, and -inf if one is impossible."""
    try:
        return min(0.0, math.fsum(s.log_likelihoods.sum() for s in forward(model, steps)))
    except ImpossibleEvidence:
        return -math.inf


def last_messages(model: Slices, steps: StepCodes) -> list[Floats | None]:
    """The belief about the interface at the end of each sequence; None for an empty one."""
    ends: dict[int, Floats] = {}
    for span, past, *_ in forward(model, steps):
        for row in np.flatnonzero(steps.marks(slice(span.start + 1, span.stop + 1))) + 1:
            ends[span.start + int(row)] = past[row].copy()
    bounds = steps.readings.bounds.tolist()
    return [ends[stop] if stop > start else None for start, stop in pairwise(bounds)]


def forecast(
    model: Slices, pasts: Sequence[Floats | None], count: int, wanted: Sequence[int]
) -> Floats:
    """The steps after each of these beliefs in turn or, for a None, from the first step on."""
    _require_answer(model, wanted, len(pasts) * count)
    if not count:
        return allocate(model, wanted, 0)
    # A belief stands as a first step, which is then dropped, so that all go through in one pass.
    is_begun = np.array([past is not None for past in pasts])
    bounds = starts(is_begun + count)
    blank = StepCodes.of(Readings((), (), bounds, Sequences([()], False)))
    block_length(model)
    fresh = None if is_begun.all() else first_messages(model, (), blank.codes[:, :1])[0]
    openings = np.array([fresh if past is None else past for past in pasts])
    rows = beliefs(model, blank, forward(model, blank, openings=openings), wanted)
    return np.delete(rows, bounds[:-1][is_begun], axis=1)


def belief_frame(model: Slices, beliefs: Floats, wanted: Sequence[int], style: FrameStyle) -> Any:
    """A row for each step, from the wanted variables' states by steps."""
    headings = state_columns([model.variables[v] for v in wanted])
    columns = dict(zip(headings, beliefs, strict=True))
    return style.dressed(number_frame(columns, style.backend, index=style.labels))
