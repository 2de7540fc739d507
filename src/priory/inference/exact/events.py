"""The probability of an event, or of a union of events."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from priory.core.between import Between, Shares, states_between
from priory.core.findings import Findings, both, finding_weights
from priory.inference.exact.engine import Engine, engine_of
from priory.inference.exact.questions import contradiction, joint, log_total
from priory.inference.factorisation import Factorisation
from priory.inference.flat import FlatModel, flatten_factors
from priory.runtime.arrays import Flags, Floats

# The states of a watcher that reads the events' conditions one after another.
_HOLDING, _FAILED, _SATISFIED = range(3)


def event_probability(
    model: Factorisation, findings: Findings, events: Sequence[Findings]
) -> float:
    """The probability, given the findings, that at least one of the events holds."""
    if len(events) > 1 and any(isinstance(f, Shares) for e in events for f in e.values()):
        return _by_pieces(model, findings, events)
    if len(events) > 1 and all(events):
        watched = _Watched(model, events)
        last = len(watched.flat.sizes) - 1
        return float(joint(Engine(watched), findings, [last])[_SATISFIED])
    engine = engine_of(model)
    log_evidence = log_total(engine, findings)
    if log_evidence == -math.inf:
        raise contradiction(engine, findings)
    together = both(model.variables, findings, min(events, key=len))
    return min(1.0, math.exp(log_total(engine, together) - log_evidence))


def _by_pieces(model: Factorisation, findings: Findings, events: Sequence[Findings]) -> float:
    """Sum over the pieces that ranges cut one variable into. In each, a range holds or fails."""
    v = next(v for event in events for v, finding in event.items() if isinstance(finding, Shares))
    variable = model.variables[v]
    ranges = [f.between for each in (findings, *events) if isinstance(f := each.get(v), Shares)]
    assert variable.labels.intervals
    ends = {end for between in ranges for end in (between.low, between.high)}
    total = 0.0
    for low, high in pairwise(sorted({*ends, *variable.labels.intervals.cuts.tolist()})):
        piece = states_between(variable, Between(low, high))
        if not piece.any() or not (chance := event_probability(model, findings, [{v: piece}])):
            continue
        state, open_events = int(piece.argmax()), []
        for event in events:
            own = event.get(v, state)
            if isinstance(own, Shares):
                holds = own.between.low <= low and high <= own.between.high
            else:
                holds = bool(finding_weights(own, len(variable))[state])
            if holds:
                open_events.append({u: finding for u, finding in event.items() if u != v})
        if open_events:
            total += chance * event_probability(model, {**findings, v: state}, open_events)
    return min(total, 1.0)


class _Watched(Factorisation):
    """A model with a chain of watchers added, so a union costs no inclusion and exclusion."""

    def __init__(self, model: Factorisation, events: Sequence[Findings]) -> None:
        self.variables, self.names = model.variables, model.names
        self._model, self._events = model, events

    @property
    def no_effect_states(self) -> dict[int, int]:
        return self._model.no_effect_states

    def _flatten(self) -> FlatModel:
        flat = self._model.flat
        first = len(flat.sizes)
        scopes: list[tuple[int, ...]] = [(first,)]
        arrays = [np.eye(3)[_HOLDING]]
        for event in self._events:
            for place, (variable, finding) in enumerate(event.items(), start=1):
                allowed = finding_weights(finding, flat.sizes[variable]) > 0
                scopes.append((first + len(scopes) - 1, variable, first + len(scopes)))
                arrays.append(_watcher_table(allowed, ends_event=place == len(event)))
        added = flatten_factors([3] * len(scopes), scopes, arrays)
        watchers = np.arange(first, first + len(scopes)) if len(flat.order) else flat.order
        return flat._replace(
            sizes=np.append(flat.sizes, added.sizes),
            scope_starts=np.append(flat.scope_starts, len(flat.scopes) + added.scope_starts[1:]),
            scopes=np.append(flat.scopes, added.scopes),
            value_starts=np.append(flat.value_starts, len(flat.values) + added.value_starts[1:]),
            values=np.append(flat.values, added.values),
            order=np.append(flat.order, watchers),
        )


def _watcher_table(allowed: Flags, ends_event: bool) -> Floats:
    passed, failed = (_SATISFIED, _HOLDING) if ends_event else (_HOLDING, _FAILED)
    following = np.full((3, len(allowed)), failed)
    following[_HOLDING, allowed] = passed
    following[_SATISFIED] = _SATISFIED
    table: Floats = np.eye(3)[following]
    return table
