"""The probability of an event, or of a union of events."""

import math
from collections.abc import Sequence

import numpy as np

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
