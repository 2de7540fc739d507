"""A hidden Markov model in the native file."""

from collections.abc import Mapping
from typing import Any

from priory.core.labels import Labels
from priory.core.numbers import read_numbers
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside,
    inside_entry,
    list_at,
    named_entries,
    write_numbers,
)
from priory.formats.native.rows import finding_row, read_distributions, read_rows, write_rows
from priory.formats.native.time_models import (
    CHOSEN,
    read_chosen,
    read_moves,
    write_chosen,
    write_moves,
)
from priory.runtime.errors import ModelError
from priory.temporal.hmm.model import HMM
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.gaussian import Gaussian
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.hmm.sensors.poisson import Poisson
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.sensors.spiked import SpikedGaussian
from priory.temporal.transitions import STATE

_TYPES: dict[str, type[Sensor]] = {
    "categorical": Categorical,
    "spiked_gaussian": SpikedGaussian,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "log_likelihoods": LogLikelihoods,
}
_SPREADS = ("sd", "variance", "covariance")
_SPIKE = ("spikes", "spike_width")


def write_hmm(model: HMM) -> Document:
    """The states, where they start, how they move, and an entry for each sensor."""
    return {
        "states": list(model.states),
        **write_chosen(model),
        "initial": write_numbers(model.initial_table.as_given()),
        "transition": write_moves(model.transition),
        "sensors": [_write_sensor(sensor) for sensor in model.sensors.values()],
    }


def read_hmm(document: Document) -> HMM:
    """The model that `write_hmm` describes."""
    check_keys(document, "an hmm file", ("states", "initial", "transition", "sensors"), (CHOSEN,))
    state = Variable(STATE, list_at(document, "states", "an hmm file"))
    entries = named_entries(document, "sensors")
    Names(entry["name"] for entry in entries)
    transition = read_moves(state, document["transition"])
    sensors = {entry["name"]: _read_sensor(entry, state) for entry in entries}
    with inside("initial"):
        initial = read_distributions(state, [document["initial"]])[0]
        Table("initial", state.states, [], initial)
    return read_chosen(HMM(initial, transition, sensors=sensors), document)


def _rows(table: Table) -> list[Document]:
    return write_rows(table.parent_variables, write_numbers(table.as_given()), "p")


def _write_sensor(sensor: Sensor) -> Document:
    kind = next(name for name, known in _TYPES.items() if isinstance(sensor, known))
    entry: Document = {"name": sensor.name, "type": kind}
    if isinstance(sensor, Categorical):
        return entry | {"symbols": list(sensor.symbols), "rows": _rows(sensor.table)}
    if "columns" in sensor.given:
        entry["columns"] = list(sensor.columns)
    if isinstance(sensor, SpikedGaussian):
        entry |= {key: write_numbers(getattr(sensor, key)) for key in _SPIKE}
    if numbers := sensor.arguments():
        entry["rows"] = [
            {"given": [state], **{key: write_numbers(array[i]) for key, array in numbers.items()}}
            for i, state in enumerate(sensor.state.states)
        ]
    return entry


def _read_sensor(entry: Document, state: Variable) -> Sensor:
    with inside_entry(entry):
        types = Labels(_TYPES)
        kind = entry.get("type", "categorical")
        if (position := types.find(kind)) is None:
            raise types.unknown(kind, "a type of sensor")
        build = list(_TYPES.values())[position]
        return _build(build, entry, state)


def _spread(rows: list[Any], what: str) -> str:
    first = rows[0] if rows and isinstance(rows[0], Mapping) else {}
    for key in _SPREADS:
        if key in first:
            return key
    raise ModelError(f"Each row of {what} needs a mean, and one of {', '.join(_SPREADS)}.")


def _column(name: str, state: Variable, rows: list[Document], key: str) -> Any:
    own = [{"given": row["given"], key: row[key]} for row in rows]
    return read_numbers(read_rows(name, [state], own, key), f"The {key} of {name}")


def _build(kind: type[Sensor], entry: Document, state: Variable) -> Sensor:
    name = entry["name"]
    what = f"the sensor {name}"
    if kind is LogLikelihoods:
        check_keys(entry, what, ("name", "type"))
        return LogLikelihoods().under(name, state)
    if kind is Categorical:
        check_keys(entry, what, ("name", "symbols", "rows"), ("type",))
        symbols = Variable(name, list_at(entry, "symbols", what))
        rows = read_rows(name, [state], entry["rows"], "p")
        with finding_row(symbols, [state], entry["rows"]):
            return Categorical(read_distributions(symbols, rows), symbols.states).under(name, state)
    shared = _SPIKE if kind is SpikedGaussian else ()
    check_keys(
        entry, what, ("name", "type", "rows", *shared), ("columns",) if kind is Gaussian else ()
    )
    rows = list_at(entry, "rows", what)
    keys = ["rate"] if kind is Poisson else ["mean", _spread(rows, what)]
    keys = ["mean", "variance", "shares"] if shared else keys
    for row in rows:
        check_keys(row, f"a row of {name}", ("given", *keys))
    arguments = {key: _column(name, state, rows, key) for key in keys}
    columns = {key: entry[key] for key in entry.keys() & {"columns", *shared}}
    return kind(**arguments, **columns).under(name, state)
