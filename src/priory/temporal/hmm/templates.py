"""Sensors of the right shape for some data, when a user names only their kinds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priory.core.labels import Label, text_key
from priory.core.variable import Variable
from priory.data.matching import Missing
from priory.data.source import open_cases
from priory.data.spellings import labels_seen
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing
from priory.temporal.hmm.forms import READING, is_table, joined, open_sequence, split
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.gaussian import Gaussian
from priory.temporal.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.sensors.poisson import Poisson
from priory.temporal.sensors.sensor import Sensor

_MOST_FOUND = 1_000  # Symbols or states. Beyond it, they are surely measurements or identifiers.


def only_sensor(data: Any, kind: Any, labels: str | None = None) -> dict[Any, Any]:
    """The entry of `sensors=` that data with one sensor stands for."""
    first = data[0] if isinstance(data, list | tuple) and len(data) else data
    if isinstance(first, np.ndarray) and first.ndim == 2 and first.shape[1] > 1:
        return {(READING, first.shape[1]) if kind is Gaussian else READING: kind}
    if isinstance(first, str) and first is data:
        first = split([], data).items[0]
    if not is_table(first):
        return {READING: kind}
    headings = first if isinstance(first, Mapping) else open_cases(first).columns
    columns = [c for c in headings if labels is None or text_key(c) != text_key(labels)]
    if len(columns) != 1:
        raise DataError(
            f"Say which of the columns {listing(columns)} are sensors, and of what kind, as in "
            'sensors={"noise": pr.Categorical, "heat": pr.Gaussian}.'
        )
    return {columns[0]: kind}


def templates(
    kinds: Mapping[Any, Any], state: Variable, data: Any, missing: Missing
) -> list[Sensor]:
    """A sensor for each entry, the same in every state."""
    sensors = [_template(key, kind, state) for key, kind in kinds.items()]
    for position, kind in enumerate(kinds.values()):
        if kind is Categorical:
            symbols = find_symbols(sensors, position, data, missing)
            sensors[position] = _template(sensors[position].name, symbols, state)
    return sensors


def find_symbols(
    sensors: Sequence[Sensor], position: int, data: Any, missing: Missing
) -> list[Label]:
    """What one sensor's column holds."""
    items, name = split(sensors, data).items, sensors[position].name
    steps = joined(items)
    opened = (open_sequence(sensors, item) for item in (items if steps is None else [steps]))
    columns = ((cases, column) for cases, found in opened for column in found[position])
    advice = (
        f"The values of {name} do not look like labels. For measurements give the kind "
        "pr.Gaussian or pr.Poisson; for labels, list them."
    )
    labels = labels_seen(columns, missing, are_tables=any(map(is_table, items)), advice=advice)
    if not labels:
        raise DataError(f"There are no readings of {name} to learn from.", column=name)
    if len(labels) > _MOST_FOUND:
        raise DataError(f"There are {len(labels):,} different values. {advice}", column=name)
    return labels


def _template(key: Any, kind: Any, state: Variable) -> Sensor:
    count = len(state)
    if isinstance(key, tuple) and kind is Gaussian:
        is_named = all(isinstance(part, str) for part in key)
        name, width = (", ".join(key), len(key)) if is_named else key
        columns = list(key) if is_named else None
        joint = Gaussian(np.zeros((count, width)), covariance=np.eye(width), columns=columns)
        return joint.under(name, state)
    sensor: Sensor
    if kind is Gaussian:
        sensor = Gaussian(0, variance=1)
    elif kind is Poisson:
        sensor = Poisson(1)
    elif kind is LogLikelihoods:
        sensor = LogLikelihoods()
    elif kind is Categorical:
        sensor = Categorical(np.ones((count, 1)))
    elif isinstance(kind, list | tuple | range) and len(kind):
        sensor = Categorical(np.full((count, len(kind)), 1 / len(kind)), kind)
    else:
        raise ModelError(
            f"The kind of {key} is pr.Categorical, pr.Gaussian or pr.Poisson, with no brackets, "
            "or a list of its symbols. To start from given numbers, build an HMM and call fit."
        )
    return sensor.under(key, state)
